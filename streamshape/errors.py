"""Errors that a user can act on. Each message names the file, the cause and the remedy."""


class StreamshapeError(Exception):
    """The command line prints these in a line or two, and exits 1."""


class InputError(StreamshapeError, ValueError):
    """A picture, mask, model, frame or option that can't be used."""


class MissingFileError(StreamshapeError, FileNotFoundError):
    """A path that leads nowhere."""


class MissingExtraError(StreamshapeError, ImportError):
    """An optional dependency that isn't installed."""
