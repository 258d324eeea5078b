"""The command line's standard output and error: always there, fit for any name, and free of secrets."""

import io
import sys
from collections.abc import Sequence
from typing import Any, TextIO

from streamshape.children import open_closed_streams
from streamshape.media.urls import Secrets


def prepare_streams(arguments: Sequence[str]) -> None:
    open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a file or a pipe its old code page, which has no room for most scripts.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Any command may be given a URL by mistake, and quote it in an error.
    if secrets := Secrets(arguments):
        sys.stderr = _Discreet(sys.stderr, secrets)


class _Discreet:
    def __init__(self, stream: TextIO, secrets: Secrets) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        return self._stream.write(self._secrets.removed_from(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
