"""The `.shape` file: a signature, a format version, a SHA-256 of the body, and the body as msgpack."""

import hashlib
import struct
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from streamshape.atomic import replacing
from streamshape.errors import InputError, MissingFileError
from streamshape.model.checks import check_model
from streamshape.model.packing import pack, unpack
from streamshape.model.types import Model

FORMAT_VERSION = 1
MAX_FILE_BYTES = 256 * 2**20  # a model of many views at any turn takes about a tenth of this
_SIGNATURE = b"streamshape\n"
_HEADER = struct.Struct(f"<{len(_SIGNATURE)}sI32s")
_PACKAGE = Path(__file__).parents[1]
# A wheel has the models inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"

ModelOrName = Model | str | PathLike[str]


def listed_models(models: ModelOrName | Sequence[ModelOrName]) -> list[ModelOrName]:
    listed: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    if not listed or not all(isinstance(model, Model | str | PathLike) for model in listed):
        raise InputError("give one or more models: each a `Model`, a .shape file or a shipped model's name")
    return listed


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.shape"))


def model_path(model: str | PathLike[str]) -> Path:
    """The file that a path, or a shipped model's name, stands for."""
    path = Path(model)
    if path.is_file():
        return path
    if str(model) in shipped_names():
        return _SHIPPED / f"{model}.shape"
    cause = "is a folder, not a model" if path.is_dir() else "no such model file"
    shipped = ", ".join(shipped_names())
    raise MissingFileError(f"{model}: {cause}; make one with `streamshape train`, or name one of: {shipped}")


def load(model: str | PathLike[str]) -> Model:
    """Read a `.shape` file, or a shipped model by name."""
    path = model_path(model)
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if not header or not _SIGNATURE.startswith(header[: len(_SIGNATURE)]):
            raise InputError(f"{path}: not a streamshape model; make one with `streamshape train`")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB for a model")
        body = file.read()
    damaged = InputError(f"{path}: the model file is cut off or damaged; copy it again, or retrain")
    if len(header) < _HEADER.size:
        raise damaged
    _, version, checksum = _HEADER.unpack(header)
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: model format {version} is newer than this streamshape reads ({FORMAT_VERSION}); "
            "upgrade streamshape"
        )
    if hashlib.sha256(body).digest() != checksum:
        raise damaged
    try:
        loaded = unpack(body, Model)
        check_model(loaded)
    except ValueError as error:
        raise InputError(f"{path}: the model is not valid ({error}); retrain it") from None
    return loaded


def save(model: Model, path: Path) -> None:
    body = pack(model)
    with replacing(path) as partial:
        partial.write_bytes(_HEADER.pack(_SIGNATURE, FORMAT_VERSION, hashlib.sha256(body).digest()) + body)


def digest(model: Model) -> str:
    return hashlib.sha256(pack(model)).hexdigest()
