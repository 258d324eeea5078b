"""Who works on which frame: a state machine with no socket, thread or clock of its own.

A source has one frame in flight, and its track state goes out with the job and comes back with the reply.
So a source's results are in order, and don't depend on which worker made them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from streamshape.outline import Message
from streamshape.streaming.options import JOB_SECONDS
from streamshape.streaming.transport.wire import Reply

if TYPE_CHECKING:
    from streamshape.streaming.ingest.feed import Frame

ORDINARY_PIXELS = 1920 * 1080  # a larger frame gets longer
TRIES = 3  # workers that one frame may cost


class FrameQueue(Protocol):
    def take(self, instead_of: Frame | None = None) -> Frame | None: ...


class TrackIds:
    """Spreads each source's own ids, which count from 1, so that no two sources of a run share one."""

    def __init__(self, index: int, sources: int) -> None:
        self._index, self._sources = index, sources
        self._used = self._skipped = 0

    def renumber(self, outlines: list[Message]) -> None:
        for outline in outlines:
            if outline["track"] is not None:
                own = outline["track"] + self._skipped
                self._used = max(self._used, own)
                outline["track"] = (own - 1) * self._sources + self._index + 1

    def restart(self) -> None:
        """The source's own ids are about to count from 1 again."""
        self._skipped = self._used


@dataclass(eq=False)
class Lane:
    """One source's place in the dispatch."""

    queue: FrameQueue
    ids: TrackIds
    state: bytes | None = None
    frame: Frame | None = None  # taken from the queue and not yet answered
    in_flight: bool = False
    tries: int = 0
    last_failed: bool = False


@dataclass(frozen=True)
class Assignment:
    id: int
    worker: bytes
    lane: Lane
    frame: Frame
    sent: float
    deadline: float


@dataclass(frozen=True)
class Answer:
    lane: Lane
    frame: Frame
    reply: Reply  # has an `error` if the frame was given up
    sent: float


class Dispatcher:
    def __init__(self, timeout: float = JOB_SECONDS, first_id: int = 0) -> None:
        self.lanes: list[Lane] = []  # the open ones; the one that was served longest ago comes first
        self.busy: dict[bytes, Assignment] = {}
        self._idle: dict[bytes, float] = {}  # when each was last heard
        self._timeout, self._last_id = timeout, first_id

    @property
    def workers(self) -> int:
        return len(self._idle) + len(self.busy)

    def ready(self, worker: bytes, now: float) -> None:
        # From a busy worker, this crossed its job on the way.
        if worker not in self.busy:
            self._idle[worker] = now

    def assign(self, now: float, has_room: Callable[[], bool] = lambda: True) -> Iterator[Assignment]:
        """Give idle workers to the sources in turn, while there is room for another job."""
        for lane in [lane for lane in self.lanes if not lane.in_flight]:
            if not (self._idle and has_room()):
                return
            lane.frame = frame = lane.queue.take(instead_of=lane.frame)
            if frame is not None:
                worker = self._idle.popitem()[0]  # the last one in has the warmest caches
                # Each try gets longer, in case the frame is only slow.
                allowed = self._timeout * (1 + lane.tries) * max(1, frame.pixels / ORDINARY_PIXELS)
                self._last_id += 1
                self.busy[worker] = Assignment(self._last_id, worker, lane, frame, now, now + allowed)
                lane.in_flight = True
                self.lanes.remove(lane)
                self.lanes.append(lane)
                yield self.busy[worker]

    def serve_next(self, lane: Lane) -> None:
        self.lanes.remove(lane)
        self.lanes.insert(0, lane)

    def accept(self, worker: bytes, reply: Reply, now: float) -> Answer | None:
        """A frame takes one reply, from the worker that has it. Any other is late, and is ignored."""
        assignment = self.busy.get(worker)
        if assignment is None or assignment.id != reply.id:
            return None
        del self.busy[worker]
        self._idle[worker] = now
        return self._answer(assignment, reply)

    def overdue(self, now: float) -> list[bytes]:
        """The workers that have missed a deadline, or fallen silent while idle."""
        late = [worker for worker, assignment in self.busy.items() if now > assignment.deadline]
        return late + [worker for worker, heard in self._idle.items() if now > heard + self._timeout]

    def lose(self, worker: bytes, reached: bool = True) -> Answer | None:
        """Forget a worker. Its frame goes out again, unless it has `reached` too many that were lost."""
        self._idle.pop(worker, None)
        assignment = self.busy.pop(worker, None)
        if assignment is None:
            return None
        assignment.lane.in_flight = False
        assignment.lane.tries += reached
        if assignment.lane.tries < TRIES:
            return None
        error = f"given up: {TRIES} workers died or hung on this frame"
        return self._answer(assignment, Reply(assignment.id, error=error))

    def _answer(self, assignment: Assignment, reply: Reply) -> Answer:
        lane = assignment.lane
        if reply.error is None:
            lane.state = reply.state
        elif lane.last_failed:
            # Two frames running point at the state, which would otherwise stop this source for good.
            lane.state = None
            lane.ids.restart()
        lane.ids.renumber(reply.outlines)
        lane.frame, lane.in_flight, lane.tries, lane.last_failed = None, False, 0, reply.error is not None
        return Answer(lane, assignment.frame, reply, assignment.sent)
