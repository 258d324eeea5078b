"""The newest image that waits for the detector, and how the two are doing."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

STALL_SECONDS = 3.0  # without an image, or on one image


@dataclass(frozen=True)
class Health:
    state: str  # starting, running, no images, stalled or failing
    error: str | None
    figures: dict[str, float]


class Inbox:
    """Holds one image. A newer one takes its place, so a slow detector never works through a backlog."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._waiting: tuple[Any, float] | None = None
        self._started = False
        self._last_arrival = self._last_report = self._in_hand_arrival = clock()
        self._busy_since: float | None = None
        self._frames = self._dropped = self._failed = 0
        self._error: str | None = None
        self._recent: list[tuple[float, bool]] = []  # latency, and whether it was registered

    def put(self, image: Any) -> None:
        with self._changed:
            self._dropped += self._started and self._waiting is not None
            self._last_arrival = self._clock()
            self._waiting = image, self._last_arrival
            self._changed.notify()

    def take(self, timeout: float) -> Any:
        """The newest image, or None. Follow an image with `done` or `failed`."""
        with self._changed:
            self._started = True
            waiting = self._changed.wait_for(lambda: self._waiting, timeout)
            if waiting is None:
                return None
            image, self._in_hand_arrival = waiting
            self._waiting, self._busy_since = None, self._clock()
            return image

    def done(self, registered: bool) -> None:
        with self._changed:
            self._frames += 1
            self._busy_since = self._error = None
            self._recent.append((self._clock() - self._in_hand_arrival, registered))

    def failed(self, error: str) -> None:
        with self._changed:
            self._failed += 1
            self._busy_since, self._error = None, error

    def report(self) -> Health:
        """The counts are since the start, and the other figures since the last report."""
        with self._changed:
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
