"""Ingest's loop: frames go from the feeds to the workers, and outlines to subscribers and the caller."""

from __future__ import annotations

import logging
import secrets
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamshape.arrays import Points
from streamshape.errors import InputError
from streamshape.media.sources import Source
from streamshape.outline import MESSAGE_VERSION, Message, Result
from streamshape.streaming.counting.counters import Counters
from streamshape.streaming.ingest.caller import Caller
from streamshape.streaming.ingest.dispatch import Answer, Dispatcher, Lane, TrackIds
from streamshape.streaming.ingest.feed import Feed, Frame
from streamshape.streaming.ingest.health import SourceHealth
from streamshape.streaming.ingest.worker_socket import WorkerSocket
from streamshape.streaming.options import PipelineOptions
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.publisher import Publisher

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1  # between looks at deadlines and processes
HEALTH_SECONDS = 0.5
STRAGGLER_SECONDS = 2.0  # that the start waits for the other workers, once the first is ready
RECORDINGS_AT_ONCE = 32  # each holds a decoder and the frames it has read ahead
JOIN_SECONDS = 0.3  # for the feeds' threads to end


@dataclass(frozen=True)
class Delivery:
    """One frame's outline message, with what the overlay needs."""

    message: Message
    frame: Frame
    survivors: Points | None

    def result(self) -> Result:
        own_time = {"time": self.frame.time}
        events = [event | own_time for event in self.message.get("events", ())]
        return Result.from_message({**self.message, **own_time, "events": events}, self.frame.image)


class Ingest:
    """Iterating runs the sources to their ends, and yields deliveries, health messages and each source's end.

    Nothing is handed out while the caller holds on to an item, which is a recording's back-pressure.
    A source that failed raises once the others have ended.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        search: wire.Search,
        settings: PipelineOptions,
        worker_socket: WorkerSocket,
        publisher: Publisher,
        counters: Counters,
    ) -> None:
        self.run = secrets.token_hex(6)
        self._search, self._settings = search, settings
        self._worker_socket, self._publisher, self._counters = worker_socket, publisher, counters
        # Job ids start anywhere, so that a reply meant for an earlier ingest matches none.
        self._dispatcher = Dispatcher(settings.timeout, first_id=secrets.randbits(52))
        self._health: dict[Lane, SourceHealth] = {}
        for index, source in enumerate(sources):
            feed = Feed(
                source, settings.reading, not worker_socket.listener.endpoint.local, worker_socket.wake
            )
            lane = Lane(feed, TrackIds(index, len(sources)))
            self._health[lane] = SourceHealth(feed, lane)
        self._queued = deque(sorted(self._health.values(), key=lambda source: not source.feed.live))
        self._running: list[SourceHealth] = []
        self._errors: list[BaseException] = []
        self._first_worker_at: float | None = None
        self._released = False
        self._totals: Message = {}
        self._caller = Caller()
        self._superseded: set[Lane] = set()  # whose last answer was dropped

    def __iter__(self) -> Iterator[Delivery | Message | wire.End]:
        worker_socket, dispatcher = self._worker_socket, self._dispatcher
        next_tick = next_health = 0.0
        while self._running or self._queued:
            self._hand_out()
            worker_socket.wait(next_tick - time.monotonic())
            now = time.monotonic()
            answers = list(worker_socket.receive(dispatcher, now))
            if now >= next_tick or not self._released:
                next_tick = now + TICK_SECONDS
                answers += worker_socket.drop_the_lost(dispatcher, now)
                worker_socket.supervisor.tend(now)
                self._admit_sources(now)
            # A worker need not wait for the caller; but a live frame would grow stale meanwhile.
            if answers and not self._has_live_source():
                self._hand_out()
            for answer in answers:
                if not self._supersede(answer):
                    yield from self._caller.give(self._deliver(answer))
            yield from self._retire_sources()
            if self._running and now >= next_health:
                yield from self._caller.give(self._report(now), is_result=False)
                next_health = time.monotonic() + HEALTH_SECONDS
        yield self._totals
        if self._errors:
            raise self._errors[0] if len(self._errors) == 1 else InputError("\n".join(map(str, self._errors)))

    def close(self) -> None:
        self._running += self._queued
        self._queued.clear()
        for source in self._running[:]:
            self._end(source, "stopped")
        deadline = time.monotonic() + JOIN_SECONDS
        for source in self._health.values():
            source.feed.join(deadline)

    def _admit_sources(self, now: float) -> None:
        """Start feeds while there is room, and release them once workers and subscribers are there."""
        if self._dispatcher.workers and not self._released:
            self._first_worker_at = self._first_worker_at or now
            all_there = self._dispatcher.workers >= self._worker_socket.supervisor.count
            waited = now - self._first_worker_at > STRAGGLER_SECONDS
            self._released = (all_there or waited) and now >= self._publisher.joined_at
        recordings = sum(not source.feed.live for source in self._running)
        while self._queued and recordings < RECORDINGS_AT_ONCE:
            source = self._queued.popleft()
            recordings += not source.feed.live
            self._running.append(source)
            self._dispatcher.lanes.append(source.lane)
            source.feed.start()
        for source in self._running if self._released else ():
            source.feed.release()
            source.expect_results(now)

    def _has_live_source(self) -> bool:
        return any(source.feed.live for source in self._running)

    def _hand_out(self) -> None:
        dispatcher, now = self._dispatcher, time.monotonic()

        def has_room() -> bool:
            return not self._has_live_source() or self._caller.has_room(list(dispatcher.busy.values()), now)

        for assignment in dispatcher.assign(now, has_room) if self._released else ():
            self._caller.note(assignment)
            frame, lane = assignment.frame, assignment.lane
            self._check_first_frame(self._health[lane], frame)
            job = wire.Job(
                id=assignment.id,
                source=self._health[lane].feed.source.name,
                frame=frame.number,
                time=float(frame.time),
                search=self._search,
                state=lane.state,
                survivors=self._settings.survivors,
                edges=frame.parts[0][0],
                image=frame.parts[1][0],
            )
            self._worker_socket.hand_over(assignment, job, dispatcher)

    def _check_first_frame(self, source: SourceHealth, frame: Frame) -> None:
        """A wrong calibration, line or zone ends the run at once. After a change of shape, frames fail."""
        try:
            if not source.frames:
                self._search.check_frame(frame.image)
                height, width = frame.image.shape[:2]
                self._counters.check_first_frame(source.feed.source.name, (width, height))
        except InputError as error:
            raise InputError(f"{source.feed.source.name}: {error}") from None

    def _supersede(self, answer: Answer) -> bool:
        """Drop a live frame that grew old while the caller was busy; not twice running, lest none get by."""
        lane = answer.lane
        is_stale = answer.reply.error is None and self._caller.kept_waiting(answer, time.monotonic())
        if is_stale and lane not in self._superseded and self._health[lane].feed.supersede():
            self._superseded.add(lane)
            self._dispatcher.serve_next(lane)
        else:
            self._superseded.discard(lane)
        return lane in self._superseded

    def _deliver(self, answer: Answer) -> Delivery:
        source, frame, reply = self._health[answer.lane], answer.frame, answer.reply
        name, (height, width) = source.feed.source.name, frame.image.shape[:2]
        live = {"captured": frame.captured, "run": self.run, "dropped": frame.number - source.frames}
        message = Result(
            name, frame.number, float(frame.time), width, height, [], error=reply.error
        ).to_message()
        message.update(live if source.feed.live else {}, outlines=reply.outlines)
        self._counters.count(message)
        now = time.monotonic()
        self._publisher.send(message)
        self._publisher.preview(name, frame.number, frame.image, now)
        source.record(answer, now)
        if reply.error and source.failed.bit_count() == 1:
            log.warning("%s, frame %d: %s (%d so far)", name, frame.number, reply.error, source.failed)
        survivors = None if reply.survivors is None else np.frombuffer(reply.survivors, "<f4").reshape(-1, 2)
        return Delivery(message, frame, survivors)

    def _retire_sources(self) -> Iterator[wire.End]:
        ended = [source for source in self._running if source.lane.frame is None and source.feed.exhausted]
        # With nothing else to do, a source that was never there is more likely a slip than an outage.
        absent = all(source.feed.error and not source.feed.connected for source in self._running)
        if absent and not (self._queued or self._settings.reading.wait):
            ended = self._running[:]
        for source in ended:
            self._dispatcher.lanes.remove(source.lane)
            yield self._end(source, "failed" if source.feed.error else "finished")
            if error := source.feed.error:
                self._errors.append(error)
                if any(other.feed.live and other not in ended for other in self._running):
                    log.warning("%s", error)  # the end of the run may be weeks away

    def _end(self, source: SourceHealth, reason: Literal["finished", "failed", "stopped"]) -> wire.End:
        source.feed.stop()
        source.ended = True
        self._running.remove(source)
        remaining = len(self._running) + len(self._queued)
        if not remaining:
            self._totals = self._report(time.monotonic())  # before the end, where subscribers stop reading
        error = str(source.feed.error) if reason == "failed" else None
        end = wire.End(self.run, source.feed.source.name, source.frames, reason, error, remaining)
        self._publisher.send(end)
        return end

    def _report(self, now: float) -> Message:
        message = {
            "version": MESSAGE_VERSION,
            "type": "health",
            "run": self.run,
            "sent": time.time_ns(),
            "workers": self._dispatcher.workers,
            "rejected": self._worker_socket.rejections.count,
            "disconnected": self._worker_socket.listener.count_disconnected() + self._publisher.tend(),
            "sources": [source.report(now, self._dispatcher.workers) for source in self._health.values()],
        }
        self._publisher.send(message)
        self._counters.report(message)
        return message
