"""The `.shape` file: a signature, a format version, a SHA-256 of the body, and the body."""

import hashlib
import struct
from pathlib import Path

from streamshape.atomic import replacing
from streamshape.errors import InputError

FORMAT_VERSION = 2
MAX_FILE_BYTES = 256 * 2**20  # a model of 300 photos takes about a quarter of this
_SIGNATURE = b"streamshape\n"
_HEADER = struct.Struct(f"<{len(_SIGNATURE)}sI32s")


def read_container(path: Path) -> tuple[int, bytes]:
    """The format version, and the body."""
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
    return version, body


def write_container(path: Path, version: int, body: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(_HEADER.pack(_SIGNATURE, version, hashlib.sha256(body).digest()) + body)
