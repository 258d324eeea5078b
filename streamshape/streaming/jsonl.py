"""Outline messages as lines of JSON."""

import os
from collections.abc import Iterable

import msgspec

from streamshape.outline import Message
from streamshape.streaming.line_file import LineFile


class JsonLines(LineFile):
    def __init__(self, name: str, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        super().__init__(name, "--jsonl", inputs)

    def write(self, message: Message) -> None:
        self.write_line(msgspec.json.encode(message) + b"\n")
