"""The lines of a text file, however it was saved."""

import io
import json
from typing import BinaryIO, TextIO


def text_lines(file: BinaryIO) -> TextIO:
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    # Names in an old code page stay distinct, so a material's still matches its use.
    return io.TextIOWrapper(file, encoding, errors="backslashreplace")
