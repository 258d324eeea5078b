"""`streamshape.subscribe`: published results, with neither OpenCV nor numba."""

import math
import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack

import zmq

from streamshape.errors import StreamshapeError
from streamshape.outline import Message, Result
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.sockets import Endpoint, Link, has_message, parse_endpoint

POLL_SECONDS = 0.25
MESSAGES_A_TURN = 5000  # more than ZeroMQ queues for one link


class SilenceError(StreamshapeError, TimeoutError):
    """No result came in the time allowed."""


class Subscription:
    """Iterating yields what has arrived since the last item: a list of messages, empty after a short wait.

    It ends when every publisher of `results` has run out of sources, unless it is to `follow` their next
    runs. A publisher that was stopped or killed is always waited for.
    """

    def __init__(
        self, results: Sequence[Endpoint], previews: Sequence[Endpoint] = (), follow: bool = False
    ) -> None:
        with ExitStack() as stack:
            self._links: list[Link] = [
                stack.enter_context(Link(zmq.SUB, endpoint, wire.MAX_MESSAGE_BYTES))
                for endpoint in (*results, *previews)
            ]
            self._open = stack.pop_all()
        self._unfinished = set(self._links[: len(results)])
        self._follow = follow
        self.rejected = 0

    def __enter__(self) -> "Subscription":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def __iter__(self) -> Iterator[list[Message]]:
        while self._unfinished or self._follow:
            for link in self._links:
                link.mend(time.monotonic())
            zmq.select([link.socket for link in self._links], [], [], POLL_SECONDS)
            yield [message for link in self._links for message in self._receive(link)]

    def _receive(self, link: Link) -> Iterator[Message]:
        for _ in range(MESSAGES_A_TURN):
            if not has_message(link.socket):
                return
            try:
                message = wire.from_publisher(link.socket.recv_multipart())
            except wire.MalformedError as error:
                self.rejected += 1
                wire.log_rejection(error, self.rejected)
                continue
            if message["type"] == "end" and not message["remaining"] and message["reason"] != "stopped":
                self._unfinished.discard(link)
            yield message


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
    `newest` skips results that a later one of the same source has overtaken while the caller was busy.
    After `timeout` seconds without a result, `TimeoutError` is raised.
    `on_health` is given each health message.
    """
    texts = [endpoint] if isinstance(endpoint, str | int) else endpoint
    # Connected here, because a generator's body waits for the first `next`.
    subscription = Subscription([parse_endpoint(text, keys, insecure) for text in texts], follow=follow)

    def results() -> Generator[Result, None, None]:
        with subscription:
            heard_at = time.monotonic()
            for messages in subscription:
                found = [message for message in messages if message["type"] == "outlines"]
                for message in messages:
                    if on_health and message["type"] == "health":
                        on_health(message)
                for message in {m["source"]: m for m in found}.values() if newest else found:
                    yield Result.from_message(message)
                    heard_at = time.monotonic()
                if time.monotonic() - heard_at > (timeout or math.inf):
                    raise SilenceError(f"{', '.join(map(str, texts))}: no result for {timeout} s")

    return results()
