"""What to count, and where its events go."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from streamshape.errors import InputError
from streamshape.streaming.counting.broker import Broker, parse_broker
from streamshape.streaming.counting.places import Places, Written, places_by_source


@dataclass(frozen=True)
class CountingOptions:
    places: dict[str, Places] = field(default_factory=dict)  # by source
    events: str | None = None  # the CSV file
    broker: Broker | None = None
    inputs: Sequence[str | os.PathLike[str]] = ()  # which the file may not replace

    @classmethod
    def checked(
        cls,
        sources: Sequence[str],
        inputs: Sequence[str | os.PathLike[str]],
        line: Written = None,
        zone: Written = None,
        events: str | os.PathLike[str] | None = None,
        mqtt: str | None = None,
    ) -> CountingOptions:
        places = places_by_source(line, zone, sources)
        if events and not places:
            raise InputError("there can be no events without a line or a zone; add --line or --zone")
        broker = None if mqtt is None else parse_broker(mqtt)
        return cls(places, os.fspath(events) if events else None, broker, inputs)
