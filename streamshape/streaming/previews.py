"""Pairs outline messages with their previews, which come on another socket, and not for every frame."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from streamshape.outline import Message, Result

KEPT_PREVIEWS = 64  # of a source, while they wait for their outlines
KEPT_SOURCES = 64
PATIENCE_SECONDS = 2.0  # for which outlines wait for a preview
PATIENCE_FRAMES = 1000  # and how many may


class Pair(NamedTuple):
    outlines: Message
    jpeg: bytes | None

    def result(self, source: str) -> Result:
        from streamshape.streaming.transport.planes import decompress

        image = decompress(self.jpeg) if self.jpeg else None
        is_colour = image is not None and image.shape[2:] == (3,)
        return Result.from_message({**self.outlines, "source": source}, image if is_colour else None)


class Previews:
    """Those that have come, from any publisher. One of an early release names no run."""

    def __init__(self) -> None:
        self._jpegs: dict[tuple[str | None, str], dict[int, bytes]] = {}

    def add(self, preview: Message) -> None:
        key = str(preview["run"]) if preview.get("run") else None, preview["source"]
        jpegs = self._jpegs[key] = self._jpegs.pop(key, {})  # now the last to be pushed out
        jpegs[preview["frame"]] = preview["jpeg"]
        if len(jpegs) > KEPT_PREVIEWS:
            del jpegs[next(iter(jpegs))]
        if len(self._jpegs) > KEPT_SOURCES:
            del self._jpegs[next(iter(self._jpegs))]

    def of(self, run: str | None, source: str) -> dict[int, bytes]:
        """By frame. The caller takes out what it is done with."""
        return self._jpegs.get((run, source)) or self._jpegs.get((None, source), {})

    def forget(self, run: str) -> None:
        self._jpegs = {key: jpegs for key, jpegs in self._jpegs.items() if key[0] not in (run, None)}


class Pairing:
    """One source of one run. While previews come, a frame without one is left out; otherwise none is."""

    def __init__(self, source: str, previews: Previews | None) -> None:
        self._source, self._previews = source, previews
        self._waiting: deque[tuple[float, Message]] = deque()
        self._expects_previews = previews is not None
        self._has_had_previews = False
        self._last_frame = -1  # that is done with

    def add(self, outlines: Message, now: float) -> None:
        self._waiting.append((now, outlines))

    def ready(self, run: str | None, now: float | None) -> list[Pair]:
        """What can be shown, in order. Without `now`, no wait is too long."""
        pairs = self._paired(self._previews.of(run, self._source)) if self._previews else []
        is_overdue = now is not None and self._waiting and now - self._waiting[0][0] > PATIENCE_SECONDS
        if is_overdue or len(self._waiting) > PATIENCE_FRAMES:
            self._expects_previews = False
        while self._waiting and not self._expects_previews:
            pairs.append(Pair(self._next(), None))
        return pairs

    def last(self, run: str | None) -> list[Pair]:
        """What is left to show of a source that has ended."""
        pairs = self.ready(run, None)
        while self._waiting:
            outlines = self._next()
            if not self._has_had_previews:
                pairs.append(Pair(outlines, None))
        return pairs

    def _paired(self, jpegs: dict[int, bytes]) -> list[Pair]:
        if not jpegs:
            return []
        self._expects_previews = self._has_had_previews = True
        pairs, newest = [], max(jpegs)
        # Previews come in order, so an earlier frame that has none never will.
        while self._waiting and self._waiting[0][1]["frame"] <= newest:
            outlines = self._next()
            if outlines["frame"] in jpegs:
                pairs.append(Pair(outlines, jpegs[outlines["frame"]]))
        for frame in [frame for frame in jpegs if frame <= self._last_frame]:
            del jpegs[frame]
        return pairs

    def _next(self) -> Message:
        _, outlines = self._waiting.popleft()
        self._last_frame = outlines["frame"]
        return outlines
