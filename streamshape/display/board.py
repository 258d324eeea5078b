"""The newest frame and health of each source, for viewers that may skip frames."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from streamshape.display.shot import Shot
from streamshape.outline import Message

RATE_FRAMES = 30  # the rate shown is the mean over this many, so that it can be read
STALE_SECONDS = 2.0  # a picture older than this, and than three of its source's frames, is marked


class Board:
    def __init__(self, sources: Sequence[str] = (), keep: bool = True) -> None:
        """With `keep` off, shots are only numbered and timed."""
        self.closed = False
        self._lock = threading.Lock()
        self._serial = 0
        self._keep = keep
        self._shots: dict[str, Shot | None] = dict.fromkeys(sources)
        self._health: dict[str, Message] = {}
        self._arrivals: dict[str, deque[float]] = {}

    def post(self, shot: Shot) -> Shot:
        """Make this its source's newest shot. It comes back numbered, with its rate and latency."""
        result, rate, latency = shot.result, shot.rate, shot.latency
        if latency is None and result.captured is not None:
            latency = max(time.time() - result.captured / 1e9, 0.0)
        with self._lock:
            arrivals = self._arrivals.setdefault(result.source, deque(maxlen=RATE_FRAMES))
            arrivals.append(shot.posted)
            if rate is None and arrivals[-1] > arrivals[0]:
                rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
            self._serial += 1
            shot = replace(shot, rate=rate, latency=latency, serial=self._serial)
            if self._keep:
                self._shots[result.source] = shot
            if self.health(result.source).get("state") in ("starting", "stalled", "reconnecting"):
                # A frame says so sooner than the next report.
                self._health[result.source] = {**self.health(result.source), "state": "running"}
        return shot

    def report(self, message: Message) -> None:
        with self._lock:
            for entry in message["sources"]:
                self._shots.setdefault(entry["source"], None)
                self._health[entry["source"]] = entry

    def newest(self) -> dict[str, Shot | None]:
        """By source, in a steady order; None for one that has given no frame yet."""
        with self._lock:
            return dict(self._shots)

    def health(self, source: str) -> Message:
        return self._health.get(source, {})

    def trouble(self, source: str) -> str:
        """Why this source's picture isn't a current one, so that a stall never passes for a still scene."""
        shot, state = self._shots[source], self.health(source).get("state", "running")
        if state != "running":
            return str(state)
        if shot is None:
            return "starting"
        age = time.monotonic() - shot.posted
        return f"no frame for {age:.0f} s" if age > max(STALE_SECONDS, 3 / (shot.rate or 30)) else ""
