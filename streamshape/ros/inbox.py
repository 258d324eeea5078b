"""The newest image that waits for the detector, and how the two are doing."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from streamshape.media.newest import Newest

STALL_SECONDS = 3.0  # without an image, or on one image


@dataclass(frozen=True)
class Health:
    state: str  # starting, running, no images, stalled or failing
    error: str | None
    figures: dict[str, float]


class Inbox:
    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._newest: Newest[tuple[Any, float]] = Newest()
        self._started = False
        self._last_arrival = self._last_report = self._in_hand_arrival = clock()
        self._busy_since: float | None = None
        self._frames = self._dropped = self._failed = 0
        self._error: str | None = None
        self._recent: list[tuple[float, bool]] = []  # latency, and whether it was registered

    def put(self, image: Any) -> None:
        with self._lock:
            self._last_arrival = self._clock()
            self._dropped += self._newest.put((image, self._last_arrival)) and self._started

    def take(self, timeout: float) -> Any:
        """The newest image, or None. Follow an image with `done` or `failed`."""
        self._started = True
        if (waiting := self._newest.take(timeout)) is None:
            return None
        with self._lock:
            image, self._in_hand_arrival = waiting
            self._busy_since = self._clock()
            return image

    def done(self, registered: bool) -> None:
        with self._lock:
            self._frames += 1
            self._busy_since = self._error = None
            self._recent.append((self._clock() - self._in_hand_arrival, registered))

    def failed(self, error: str) -> None:
        with self._lock:
            self._failed += 1
            self._busy_since, self._error = None, error

    def report(self) -> Health:
        """The counts are since the start, and the other figures since the last report."""
        with self._lock:
            now = self._clock()
            count = max(len(self._recent), 1)
            figures = {
                "frames": self._frames,
                "dropped": self._dropped,
                "failed": self._failed,
                "rate": len(self._recent) / max(now - self._last_report, 1e-6),
                "latency": sum(latency for latency, _ in self._recent) / count,
                "registered": sum(registered for _, registered in self._recent) / count,
            }
            self._recent, self._last_report = [], now
            return Health(self._state(now), self._error, figures)

    def _state(self, now: float) -> str:
        if not self._started:
            return "starting"
        if self._busy_since is not None and now - self._busy_since > STALL_SECONDS:
            return "stalled"
        if now - self._last_arrival > STALL_SECONDS or not (self._frames or self._failed):
            return "no images"
        return "failing" if self._error else "running"
