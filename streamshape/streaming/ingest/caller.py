"""How long the caller holds on to results, so that live frames don't grow old waiting for it."""

import time
from collections.abc import Iterator
from typing import TypeVar

from streamshape.streaming.ingest.dispatch import Answer, Assignment, Lane

Item = TypeVar("Item")
STALE_SECONDS = 0.1  # that a live frame's answer may wait for the caller


class Caller:
    def __init__(self) -> None:
        self._away = 0.0  # seconds, in all
        self._pace = 0.0  # seconds that it spent on the last result
        self._away_when_sent: dict[Lane, float] = {}

    def give(self, item: Item, is_result: bool = True) -> Iterator[Item]:
        """Yield the item, and time the caller's return."""
        began = time.monotonic()
        yield item
        seconds = time.monotonic() - began
        self._away += seconds
        self._pace = seconds if is_result else self._pace

    def note(self, assignment: Assignment) -> None:
        self._away_when_sent[assignment.lane] = self._away

    def has_room(self, in_flight: list[Assignment], now: float) -> bool:
        """Whether the answer to one more job would be taken in time. A slow caller's jobs go out singly."""
        # One that a worker has had for longer than the pace, while we were there to hear, is no rival.
        rivals = sum(now - job.sent - self._away_since_sent(job.lane) < self._pace for job in in_flight)
        return rivals * self._pace <= STALE_SECONDS

    def kept_waiting(self, answer: Answer, now: float) -> bool:
        idle = now - answer.sent - answer.reply.seconds
        return min(self._away_since_sent(answer.lane), idle) > STALE_SECONDS

    def _away_since_sent(self, lane: Lane) -> float:
        return self._away - self._away_when_sent[lane]
