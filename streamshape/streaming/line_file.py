"""A file of lines that others read while it grows."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

from streamshape.errors import InputError, StreamshapeError, is_closed_pipe

STANDARD_OUTPUT = "-"
_LOCKED_BYTE = 1 << 42  # past any end, since Windows keeps readers out of what is locked
File = TypeVar("File", bound="LineFile")


class LineFile:
    """Writes each line at once and whole. An existing file stays as it is until the first line comes."""

    def __init__(self, name: str, option: str, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        """`option` gave the name. `inputs` are being read, and may not be replaced."""
        self._name, self.lines = name, 0
        self.path = path = None if name == STANDARD_OUTPUT else Path(name)
        if path is None:
            self._file = os.fdopen(sys.stdout.fileno(), "wb", buffering=0, closefd=False)
            self._new = False
            return
        self._new = not path.exists()
        if path.is_file() and any(Path(read).exists() and path.samefile(read) for read in inputs):
            raise InputError(f"{name}: this file is being read; give {option} another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)
        if path.is_file() and _is_taken(self._file):
            self._file.close()
            raise InputError(
                f"{name}: another run is writing this file; stop it, or give {option} another name"
            )

    def __enter__(self: File) -> File:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self.path and self._new and not self.lines:
            self.path.unlink(missing_ok=True)

    def write_line(self, line: bytes) -> None:
        if not self.lines and self.path and self.path.is_file():
            self._file.truncate(0)
        written = 0
        try:
            while written < len(line):
                written += os.write(self._file.fileno(), line[written:])
        except OSError as error:
            if is_closed_pipe(error):
                raise
            with suppress(OSError):
                self._file.truncate(self._file.tell() - written)
            place = self._name if self.path else "standard output"
            raise StreamshapeError(
                f"{place}: {error.strerror} after {self.lines} lines; make room, or write somewhere else"
            ) from None
        self.lines += 1


def _is_taken(file: IO[bytes]) -> bool:
    """Otherwise lock it, until it is closed or this process dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(_LOCKED_BYTE)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # some network file systems have no locks
        return isinstance(error, BlockingIOError | PermissionError)
    return False
