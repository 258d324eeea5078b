"""`--events`: a CSV file with a row for each event."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from streamshape.outline import Message
from streamshape.streaming.line_file import LineFile

# The first is none that a program would look up, since some readers take the byte order mark for part of it.
COLUMNS = (
    *("clock", "source", "frame", "time", "type", "name", "direction", "track", "label", "score"),
    *("x", "y", "angle", "scale", "mirrored", "area", "length", "width", "unit", "flaws", "flaw_depth"),
    *("lost", "id"),
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# What a spreadsheet would take for a formula, an error, a truth value, a number, a date or a time.
_NOT_TEXT = re.compile(
    rf"[\t\r\n'].*|\s*([-=+@#].*|true|false|(?=.*\d)([-\d\s.,:/%$€£()+]|(?<=\d)(e|\s?[ap]m)|{_MONTH})+)",
    re.IGNORECASE | re.DOTALL,
)


class EventTable:
    def __init__(self, file: LineFile) -> None:
        self._file = file

    def write(self, events: Sequence[Message]) -> None:
        """Call it for every frame: the first brings the header, also where no event ever comes."""
        if not self._file.lines:
            # Without the mark, Excel reads accents in the system's old code page.
            mark = codecs.BOM_UTF8 if self._file.path else b""
            self._file.write_line(mark + ",".join(COLUMNS).encode() + b"\r\n")
        for event in events:
            row = io.StringIO()
            # Quoted, so that a name stays whole where a spreadsheet splits at semicolons.
            writer = csv.DictWriter(row, COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow(_cells(event))
            self._file.write_line(row.getvalue().encode(errors="replace"))


def _cells(event: Message) -> dict[str, Any]:
    clock = datetime.fromtimestamp(event["captured"] / 1e9) if "captured" in event else datetime.now()
    flaws = event.get("flaws")
    return {
        **event,
        **event["pose"],
        **event.get("measured", {}),
        **{key: _as_text(event[key]) for key in ("source", "name", "label")},
        "clock": clock.isoformat(" ", "milliseconds"),
        "mirrored": int(event["pose"].get("mirrored", False)),
        "flaws": None if flaws is None else len(flaws),
        "flaw_depth": max((flaw["depth"] for flaw in flaws or ()), default=None),
        "lost": int("lost" in event),
    }


def _as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text
