"""Closing an abandoned stream as the program exits, whichever thread is reading it."""

import atexit
import threading
from collections.abc import Generator
from typing import TypeVar

import zmq.utils.garbage  # noqa: F401  its exit handler must be older than ours, so as to run later

from streamshape.errors import StreamshapeError
from streamshape.streaming.forks import OwnStack

Event = TypeVar("Event")


def closed_at_exit(events: Generator[Event, None, None]) -> Generator[Event, None, None]:
    """Otherwise it would be closed too late, in a dying interpreter. `events` must yield often."""
    turn, closing = threading.RLock(), threading.Event()

    def close() -> None:
        if not stack.is_inherited:
            closing.set()
            with turn:
                events.close()
            atexit.unregister(close)

    with OwnStack() as stack:
        stack.callback(close)
        atexit.register(close)
        while not stack.is_inherited:
            with turn:
                if closing.is_set():
                    raise SystemExit  # only a daemon thread is still here, and this ends it quietly
                event = next(events, None)
            if event is None:
                return
            yield event
        raise StreamshapeError("a stream can't go on in a forked process; start another one there")
