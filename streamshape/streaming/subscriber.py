"""`streamshape.subscribe`: published results, with neither OpenCV nor numba."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import zmq

from streamshape.errors import StreamshapeError
from streamshape.outline import Message, Result
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.sockets import Endpoint, Link, has_message, parse_endpoint

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
# What doesn't fit ZeroMQ's queue stays with the publisher, and is lost when that ends.
QUEUED_MESSAGES = 100_000
BACKLOG_BYTES = 256 << 20
MESSAGES_A_TURN = 100  # so few that the queue can't fill while a slow caller works through them


class SilenceError(StreamshapeError, TimeoutError):
    """No result came in the time allowed."""


class Received(NamedTuple):
    link: int  # counts the endpoints of results, and then those of previews
    message: Message


class Subscription:
    """Iterating yields the next messages: a list, which is empty after a short wait for some.

    It ends when every publisher of `results` has run out of sources, unless it is to `follow` their next
    runs. A publisher that was stopped or killed is always waited for. With `newest`, each list is all that
    has arrived, less the results that later ones have overtaken.
    """

    def __init__(
        self,
        results: Sequence[Endpoint],
        previews: Sequence[Endpoint] = (),
        follow: bool = False,
        newest: bool = False,
    ) -> None:
        with ExitStack() as stack:
            self._links: list[Link] = [
                stack.enter_context(Link(zmq.SUB, endpoint, wire.MAX_MESSAGE_BYTES))
                for endpoint in (*results, *previews)
            ]
            self._open = stack.pop_all()
        self._result_links = self._links[: len(results)]
        self._unfinished = set(range(len(results)))
        self._follow, self._newest = follow, newest
        self._backlog: deque[tuple[int, list[bytes]]] = deque()  # undecoded, which is far smaller
        self._backlog_bytes = 0
        self.rejections, self.skipped = wire.Rejections(), 0
        self._mend()

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def behind(self) -> bool:
        """Whether more has arrived than was yielded."""
        return bool(self._backlog) or any(has_message(link.socket) for link in self._links)

    def __iter__(self) -> Iterator[list[Received]]:
        while self._unfinished or self._follow:
            self._mend()
            if not self._backlog:
                zmq.select([link.socket for link in self._links], [], [], POLL_SECONDS)
            ends = self._take_in()
            if self._newest:
                yield ends + _without_overtaken(self._oldest(len(self._backlog)))
            else:
                yield ends + list(self._oldest(min(len(self._backlog), MESSAGES_A_TURN)))

    def _mend(self) -> None:
        for link in self._links:
            link.mend(time.monotonic())
        for link in self._result_links:
            if link.socket.rcvhwm != QUEUED_MESSAGES:  # the socket is a new one
                link.socket.rcvhwm = QUEUED_MESSAGES

    def _take_in(self) -> list[Received]:
        """Empty the links into the backlog, in turns. Returns the `end`s among what that pushed out."""
        ends = []
        for _ in range(QUEUED_MESSAGES):
            ready = [(number, link) for number, link in enumerate(self._links) if has_message(link.socket)]
            if not ready:
                break
            for number, link in ready:
                parts = link.socket.recv_multipart()
                self._backlog.append((number, parts))
                self._backlog_bytes += sum(map(len, parts))
            while self._backlog_bytes > BACKLOG_BYTES:
                ends += self._skip_oldest()
        return ends

    def _skip_oldest(self) -> list[Received]:
        ends = [received for received in self._oldest(1) if received.message["type"] == "end"]
        if not (ends or self._newest):
            self.skipped += 1
            if self.skipped.bit_count() == 1:
                log.warning("too far behind the publisher: skipped a message (%d so far)", self.skipped)
        return ends

    def _oldest(self, count: int) -> Iterator[Received]:
        for _ in range(count):
            link, parts = self._backlog.popleft()
            self._backlog_bytes -= sum(map(len, parts))
            with self.rejections:
                message = wire.from_publisher(parts)
                if message["type"] == "end" and not message["remaining"] and message["reason"] != "stopped":
                    self._unfinished.discard(link)
                yield Received(link, message)


def _without_overtaken(arrivals: Iterator[Received]) -> list[Received]:
    others: list[Received] = []
    newest: dict[tuple[int, str], Received] = {}
    for received in arrivals:
        if received.message["type"] == "outlines":
            key = received.link, received.message["source"]
            if key in newest and (events := newest[key].message.get("events")):
                events += received.message.get("events", ())  # unlike outlines, these don't go stale
                received.message["events"] = events
            newest[key] = received
        else:
            others.append(received)
    return [*others, *newest.values()]


def subscribe(
    endpoint: str | Sequence[str],
    *,
    keys: str | os.PathLike[str] | None = None,
    insecure: bool = False,
    newest: bool = False,
    follow: bool = False,
    timeout: float | None = None,
    on_health: Callable[[Message], object] | None = None,
) -> Generator[Result, None, None]:
    """The results that `run --publish` or `ingest` publishes at one endpoint or several, from now on.

    The loop ends when the publishers' sources have; with `follow`, it waits for their next runs.
    `newest` skips results that a later one of the same source has overtaken while the caller was busy;
    their events come with that one.
    After `timeout` seconds without a result, `TimeoutError` is raised.
    `on_health` is given each health message.
    """
    texts = [endpoint] if isinstance(endpoint, str | int) else endpoint
    # Connected here, because a generator's body waits for the first `next`.
    subscription = Subscription(
        [parse_endpoint(text, keys, insecure) for text in texts], follow=follow, newest=newest
    )

    def results() -> Generator[Result, None, None]:
        with subscription:
            heard_at = time.monotonic()
            for arrivals in subscription:
                for _, message in arrivals:
                    if message["type"] == "outlines":
                        yield Result.from_message(message)
                        heard_at = time.monotonic()
                    elif on_health and message["type"] == "health":
                        on_health(message)
                if time.monotonic() - heard_at > (timeout or math.inf):
                    raise SilenceError(f"{', '.join(map(str, texts))}: no result for {timeout} s")

    return results()
