"""The newest frame and health of each source, for viewers that may skip frames."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from streamshape.arrays import Array, Points
from streamshape.outline import Message, Result

RATE_FRAMES = 30  # the rate shown is the mean over this many, so that it can be read


@dataclass(frozen=True, eq=False)
class Shot:
    """All that is drawn of one frame. It travels whole, so an outline never meets another frame."""

    result: Result
    edges: Array | None = None
    survivors: Points | None = None
    rate: float | None = None  # frames a second
    latency: float | None = None  # seconds
    serial: int = 0  # counts the board's shots from 1
    posted: float = field(default_factory=time.monotonic)


class Board:
    def __init__(self, sources: Sequence[str] = (), keep: bool = True) -> None:
        """With `keep` off, shots are only numbered and timed."""
        self.changed = threading.Condition()
        self.closed = False
        self.serial = 0
        self.health: dict[str, Message] = {}
        self._keep = keep
        self._shots: dict[str, Shot | None] = dict.fromkeys(sources)
        self._arrivals: dict[str, deque[float]] = {}

    def post(self, shot: Shot) -> Shot:
        """Make this its source's newest shot. It comes back numbered, with its rate and latency."""
        result, rate, latency = shot.result, shot.rate, shot.latency
        arrivals = self._arrivals.setdefault(result.source, deque(maxlen=RATE_FRAMES))
        arrivals.append(shot.posted)
        if rate is None and arrivals[-1] > arrivals[0]:
            rate = (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])
        if latency is None and result.captured is not None:
            latency = max(time.time() - result.captured / 1e9, 0.0)
        with self.changed:
            self.serial += 1
            shot = replace(shot, rate=rate, latency=latency, serial=self.serial)
            if self._keep:
                self._shots[result.source] = shot
            self.changed.notify_all()
        return shot

    def report(self, message: Message) -> None:
        pass

    def newest(self) -> dict[str, Shot | None]:
        """By source, in a steady order; None for one that has given no frame yet."""
        with self.changed:
            return dict(self._shots)

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
