"""The newest frame and health of each source, for viewers that may skip frames."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from statistics import median_low

from streamshape.display.shot import Shot
from streamshape.outline import Message

RATE_FRAMES = 30  # the rate shown is the mean over this many, so that it can be read
RATE_SECONDS = 3.0  # or over this long, if that is less
STALE_SECONDS = 2.0  # a picture older than this, and than three of its source's frames, is marked


class _Pace:
    """How often one source's frames come."""

    def __init__(self) -> None:
        self._gaps: deque[float] = deque(maxlen=RATE_FRAMES)  # seconds, the newest first
        self._last: float | None = None

    def add(self, arrival: float) -> None:
        if self._last is not None:
            self._gaps.appendleft(arrival - self._last)
        self._last = arrival

    @property
    def patience(self) -> float:
        """Seconds without a frame that make an outage. One long gap is that; two show a slow camera."""
        return max(STALE_SECONDS, 3 * median_low(list(self._gaps)[:3] or [0]))

    @property
    def rate(self) -> float | None:
        """Frames a second, outages apart."""
        frames, seconds, patience = 0, 0.0, self.patience
        for gap in self._gaps:
            if gap <= patience and seconds < RATE_SECONDS:
                frames, seconds = frames + 1, seconds + gap
        return frames / seconds if seconds > 0 else None


class Board:
    def __init__(
        self, sources: Sequence[str] = (), keep: bool = True, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """With `keep` off, shots are only numbered and timed. `clock` is that of `Shot.posted`."""
        self.closed = False
        self.layers: frozenset[str] = frozenset()  # that its shots have had to draw
        self._lock = threading.RLock()
        self._serial = 0
        self._keep, self._clock = keep, clock
        self._shots: dict[str, Shot | None] = dict.fromkeys(sources)
        self._health: dict[str, Message] = {}
        self._paces: dict[str, _Pace] = {}

    def post(self, shot: Shot) -> Shot:
        """Make this its source's newest shot. It comes back numbered, with its rate and latency."""
        result, latency = shot.result, shot.latency
        if latency is None and result.captured is not None:
            latency = max(time.time() - result.captured / 1e9, 0.0)
        with self._lock:
            pace = self._paces.setdefault(result.source, _Pace())
            pace.add(shot.posted)
            self._serial += 1
            rate = pace.rate if shot.rate is None else shot.rate
            shot = replace(shot, rate=rate, latency=latency, serial=self._serial)
            if self._keep:
                self._shots[result.source] = shot
                self.layers |= shot.layers
            health = self._health.get(result.source, {})
            if health.get("state") in ("starting", "stalled", "reconnecting"):
                # A frame says so sooner than the next report.
                self._health[result.source] = _running(health)
        return shot

    def report(self, message: Message) -> None:
        with self._lock:
            for entry in message["sources"]:
                self._shots.setdefault(entry["source"], None)
                self._health[entry["source"]] = entry

    def start_run(self, old_sources: Collection[str], sources: Collection[str]) -> None:
        with self._lock:
            for source in old_sources:
                self._health.pop(source, None)
                self._paces.pop(source, None)
                if source in sources:
                    self._shots[source] = None
                else:
                    self._shots.pop(source, None)

    def newest(self) -> dict[str, Shot | None]:
        """By source, in a steady order; None for one that has given no frame yet."""
        with self._lock:
            for source, shot in self._shots.items():
                if shot and (shot.rate, shot.latency) != (None, None) and self.trouble(source):
                    self._shots[source] = replace(shot, rate=None, latency=None)  # they no longer hold
            return dict(self._shots)

    def health(self, source: str) -> Message:
        with self._lock:
            health = self._health.get(source, {})
            # The wait between a slow camera's frames is no stall.
            is_on_time = self._shots.get(source) and not self._overdue(source)
            return _running(health) if health.get("state") == "stalled" and is_on_time else health

    def trouble(self, source: str) -> str:
        """Why this source's picture isn't a current one, so that a stall never passes for a still scene."""
        with self._lock:
            if (state := self.health(source).get("state", "running")) != "running":
                return str(state)
            if not self._shots.get(source):
                return "starting"
            age = self._overdue(source)
            return f"no frame for {age:.0f} s" if age else ""

    def _overdue(self, source: str) -> float:
        """The age of the newest shot if the next should have come by now, or else 0."""
        shot = self._shots[source]
        age = self._clock() - shot.posted if shot else 0.0
        return age if age > self._paces[source].patience else 0.0


def _running(health: Message) -> Message:
    return {**health, "state": "running", "error": None}
