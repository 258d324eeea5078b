"""Finding and loading models."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from streamshape.errors import InputError, MissingFileError
from streamshape.model.checks import check_model
from streamshape.model.container import read_container
from streamshape.model.migrations import migrated
from streamshape.model.packing import unpack
from streamshape.model.types import Model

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
    version, body = read_container(path)
    try:
        loaded = unpack(migrated(version, body), Model)
        check_model(loaded)
    except ValueError as error:
        raise InputError(f"{path}: the model is not valid ({error}); retrain it") from None
    vars(loaded)["stored"] = version, body
    return loaded
