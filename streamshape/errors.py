"""Errors that a user can act on. Each message names the file, the cause and the remedy."""

import errno
import os


class StreamshapeError(Exception):
    """The command line prints these in a line or two, and exits 1."""


class InputError(StreamshapeError, ValueError):
    """A picture, mask, model, frame or option that can't be used."""


class MissingFileError(StreamshapeError, FileNotFoundError):
    """A path that leads nowhere."""


class MissingExtraError(StreamshapeError, ImportError):
    """An optional dependency that isn't installed."""


class KeptAsideError(StreamshapeError, OSError):
    """A file was written whole, but could not take the place of the old one."""


def is_closed_pipe(error: BaseException) -> bool:
    """Whether a write failed because its reader has gone. Windows calls that an invalid argument."""
    if os.name == "nt" and type(error) is OSError:
        return error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError)
