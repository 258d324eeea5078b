"""How each source is doing, as a message and as a line in the log when that changes."""

from __future__ import annotations

import logging
from collections import Counter, deque
from statistics import fmean

from streamshape.outline import Message
from streamshape.streaming.ingest.dispatch import Answer, Lane
from streamshape.streaming.ingest.feed import Feed

log = logging.getLogger(__name__)

STALL_SECONDS = 3.0  # without a result
STALL_GAPS = 3  # or this many of a slow camera's own
RECENT_SECONDS = 3.0  # rate, latency and the registered share look back this far


class SourceHealth:
    def __init__(self, feed: Feed, lane: Lane) -> None:
        self.feed, self.lane = feed, lane
        self.frames = self.failed = 0
        self.ended = False
        self._counters: Counter[str] = Counter()
        self._recent: deque[tuple[float, float, bool]] = deque()  # when, latency, registered
        self._last_result: float | None = None
        self._gaps: deque[float] = deque(maxlen=2)  # two, so that one outage isn't taken for the rate
        self._trouble: str | None = None

    def expect_results(self, now: float) -> None:
        """From now on, silence is a stall."""
        self._last_result = self._last_result or now

    def record(self, answer: Answer, now: float) -> None:
        reply = answer.reply
        self.frames += 1
        self.failed += reply.error is not None
        self._counters.update(reply.counters)
        self._recent.append((now, now - answer.frame.decoded_at, reply.counters.get("registrations", 0) > 0))
        if self._last_result and self.frames > 1:
            self._gaps.append(now - self._last_result)
        self._last_result = now

    def report(self, now: float, workers: int) -> Message:
        recent = self._recent
        while recent and recent[0][0] < now - RECENT_SECONDS:
            recent.popleft()
        span = recent[-1][0] - recent[0][0] if recent else 0
        state, error = self._state(now, workers)
        self._log_change(state, error)
        return {
            "source": self.feed.source.name,
            "state": state,
            "live": self.feed.live,
            "frames": self.frames,
            "total": self.feed.total,
            "rate": round((len(recent) - 1) / span, 2) if span else 0.0,
            "latency": round(fmean(entry[1] for entry in recent), 4) if recent else 0.0,
            "dropped": self.feed.dropped,
            "failed": self.failed,
            "registered": round(fmean(entry[2] for entry in recent), 3) if recent else 0.0,
            "error": error,
            "counters": dict(self._counters),
        }

    def _state(self, now: float, workers: int) -> tuple[str, str | None]:
        error = self.feed.error and str(self.feed.error)
        if self.ended:
            return ("failed", error) if error else ("ended", None)
        if error and self.feed.live:
            return "reconnecting", error
        patience = max(STALL_SECONDS, STALL_GAPS * min(self._gaps, default=0))
        if self.feed.connected and self._last_result and now - self._last_result > patience:
            if self.lane.frame is None and not self.feed.waiting:
                cause = "no frames arrive"
            elif self.lane.frame or not workers:
                cause = "no worker answers"
            else:
                cause = "the workers, or whatever takes the results, can't keep up"
            return "stalled", f"{self.feed.source.name}: {cause}"
        return "running" if self.frames else "starting", None

    def _log_change(self, state: str, error: str | None) -> None:
        if state in ("reconnecting", "stalled") and error != self._trouble:
            log.warning("%s (%s)", error, state)
            self._trouble = error
        elif state == "running" and self._trouble:
            log.info("%s: running again", self.feed.source.name)
            self._trouble = None
