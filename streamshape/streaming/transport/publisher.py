"""Results and previews for subscribers. One that is slow loses messages, and holds up nobody."""

import time
from contextlib import ExitStack
from typing import Any

import cv2
import zmq

from streamshape.arrays import Image
from streamshape.streaming.transport import planes
from streamshape.streaming.transport.sockets import Endpoint, Listener, has_message
from streamshape.streaming.transport.wire import Preview, pack

JOIN_SECONDS = 0.35  # a waiting subscriber tries to connect every 0.1 to 0.2 s
LINGER_MILLISECONDS = 500  # for the last messages to leave
SUBSCRIPTION_BYTES = 4096
PREVIEW_SIDE = 960  # pixels, at most
PREVIEW_GAP_SECONDS = 1 / 40  # lets through every frame of an ordinary camera
PREVIEWS_QUEUED = 8


class _PreviewOfRun(Preview, tag="preview"):
    run: str | None  # source and frame alone recur, in the next run and at other publishers


class Publisher:
    """Either endpoint may be None, and then nothing is done for it."""

    def __init__(self, results: Endpoint | None, previews: Endpoint | None) -> None:
        self._results: Listener | None = None
        self._previews: Listener | None = None
        with ExitStack() as stack:
            if results:
                listener = Listener(zmq.XPUB, results, SUBSCRIPTION_BYTES, linger=LINGER_MILLISECONDS)
                self._results = stack.enter_context(listener)
            if previews:
                listener = Listener(zmq.XPUB, previews, SUBSCRIPTION_BYTES, sndhwm=PREVIEWS_QUEUED)
                self._previews = stack.enter_context(listener)
            self._open = stack.pop_all()
        self.joined_at = time.monotonic() + JOIN_SECONDS * bool(results or previews)
        self._run: str | None = None
        self._previews_wanted = False
        self._previewed_at: dict[str, float] = {}

    def __enter__(self) -> "Publisher":
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def send(self, message: Any) -> None:
        if isinstance(message, dict):
            self._run = message.get("run", self._run)  # a run's first message is its health
        if self._results:
            self._results.socket.send(pack(message))

    def preview(self, source: str, frame: int, image: Image, now: float) -> None:
        if self._previews and not self._previews_wanted:
            self.tend()  # a new subscriber has pictures from its first frame
        if not (self._previews and self._previews_wanted):
            return
        if now - self._previewed_at.get(source, 0) >= PREVIEW_GAP_SECONDS:
            self._previewed_at[source] = now
            if (scale := PREVIEW_SIDE / max(image.shape)) < 1:
                size_wh = [max(1, round(scale * side)) for side in image.shape[1::-1]]
                image = cv2.resize(image, size_wh, interpolation=cv2.INTER_LINEAR)
            jpeg = planes.encode(image, "jpeg")[1].tobytes()
            self._previews.socket.send(pack(_PreviewOfRun(source, frame, jpeg, self._run)))

    def tend(self) -> int:
        """Take in the subscriptions, and return how many subscribers have been disconnected so far."""
        listeners = [listener for listener in (self._results, self._previews) if listener]
        for listener in listeners:
            while has_message(listener.socket):
                # XPUB passes on only the first subscription to a topic, and the last withdrawal.
                notice = listener.socket.recv()
                if listener is self._previews and notice in (b"\0", b"\1"):
                    self._previews_wanted = notice == b"\1"
        return sum(listener.count_disconnected() for listener in listeners)
