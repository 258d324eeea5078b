"""A thread for each source: it reads ahead in a recording, and keeps only the newest of a live feed."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.errors import InputError, StreamshapeError
from streamshape.media.cameras import asks_permission
from streamshape.media.footage import Footage, TimedFrames
from streamshape.media.newest import Newest
from streamshape.media.opening import open_source
from streamshape.media.sources import Reading, Source
from streamshape.media.urls import Secrets
from streamshape.streaming.transport import planes
from streamshape.streaming.transport.wire import Plane
from streamshape.vision.features.edges import edge_map

AHEAD_FRAMES = 8
AHEAD_BYTES = 16 << 20
FIRST_RETRY_SECONDS = 0.25  # doubles with each failure
LONGEST_RETRY_SECONDS = 4.0


@dataclass(eq=False)
class Frame:
    number: int
    time: Any  # seconds; a caller's own number stays as it came
    image: Image
    decoded_at: float = field(default_factory=time.monotonic)
    captured: int = field(default_factory=time.time_ns)
    edges: Array | None = None
    parts: tuple[tuple[Plane, Array], ...] = ()  # the edge map and the image, ready to send

    @property
    def pixels(self) -> int:
        return int(self.image.shape[0] * self.image.shape[1])


def warm_up() -> None:
    """Load the edge kernel, so that the first live frames aren't dropped while it loads."""
    edge_map(np.zeros((48, 64, 3), np.uint8))


class Feed:
    """`wake` is called from the feed's thread, when there is news for the thread that takes frames."""

    def __init__(self, source: Source, reading: Reading, compress: bool, wake: Callable[[], None]) -> None:
        self.source = source
        self.live = reading.realtime or source.may_be_live(reading)
        self.total: int | None = None
        self.decoded = self.dropped = 0
        self.connected = False  # whether it has ever given a frame
        self.error: BaseException | None = None  # why it ended, or why it is being opened again
        self._reading, self._compress, self._wake = reading, compress, wake
        self._ahead: deque[Frame] = deque()
        self._newest: Newest[Frame] = Newest()
        self._changed = threading.Condition()
        self._released, self._stopped = threading.Event(), threading.Event()
        self._wanted = self._read_out = False
        self._taken = 0
        self._last_time, self._last_arrival = 0.0, 0.0
        # A blocked read can't be cancelled, so this must not keep the process alive.
        self._thread = threading.Thread(target=self._read, name=f"feed {source.name}", daemon=True)

    @property
    def waiting(self) -> bool:
        """Whether a frame is there to be taken."""
        return bool(self._ahead or self._newest)

    @property
    def exhausted(self) -> bool:
        return (self._read_out and not self.waiting) or self._taken == self._reading.frames

    def start(self) -> None:
        if self.source.kind == "camera" and asks_permission():
            with suppress(StreamshapeError):
                open_source(self.source, self._reading).frames.close()
        self._thread.start()

    def release(self) -> None:
        """Say that workers are ready. A live source's frames count from now."""
        self._released.set()

    def stop(self) -> None:
        self._stopped.set()
        self._released.set()
        with self._changed:
            self._ahead.clear()
            self._newest.take()
            self._changed.notify()

    def join(self, deadline: float) -> None:
        if self._thread.is_alive():
            self._thread.join(max(0, deadline - time.monotonic()))

    def take(self, instead_of: Frame | None = None) -> Frame | None:
        """The next frame, if any. One that is to go out again yields only to a newer live one."""
        with self._changed:
            if instead_of and not self._newest:
                return instead_of
            if not instead_of and (not self.waiting or self.exhausted):
                self._wanted = True
                return None
            frame = self._newest.take() or self._ahead.popleft()
            self._taken += instead_of is None
            self.dropped += instead_of is not None
            # Refilling in batches saves switches between threads.
            if len(self._ahead) <= self._room(frame) // 2:
                self._changed.notify()
        return self._prepare(frame)

    def supersede(self) -> bool:
        """Count the frame that was taken last as dropped, if a newer live one is waiting."""
        with self._changed:
            is_superseded = bool(self._newest)
            self._taken -= is_superseded
            self.dropped += is_superseded
            return is_superseded

    def _prepare(self, frame: Frame) -> Frame:
        if frame.edges is None:
            frame.edges = edge_map(frame.image)
            lossless: planes.Encoding = "png" if self._compress else "raw"
            encoding: planes.Encoding = "jpeg" if self._compress and self.live else lossless
            frame.parts = planes.encode(frame.edges, lossless), planes.encode(frame.image, encoding)
        return frame

    def _room(self, frame: Frame) -> int:
        if self.source.kind == "frames":
            return 1  # the caller's own frames may come from a camera, where reading ahead means lag
        return max(1, min(AHEAD_FRAMES, AHEAD_BYTES // frame.image.nbytes))

    def _read(self) -> None:
        reopens, pause = self.source.kind in ("camera", "url"), 0.0
        while not self._stopped.wait(pause):
            try:
                footage = open_source(self.source, self._reading)
                reopens &= footage.live
                self._play(footage)
                break
            except BaseException as error:  # the thread that takes the frames reports it
                pause = min(2 * pause, LONGEST_RETRY_SECONDS) if self.error else FIRST_RETRY_SECONDS
                self.error = self._explained(error)
                if not reopens:
                    break
                self._wake()
        self._read_out = True
        self._wake()

    def _explained(self, error: BaseException) -> BaseException:
        if isinstance(error, StreamshapeError) or self.source.kind == "frames":
            return error
        cause = Secrets([str(self.source.location)]).removed_from(repr(error))
        return InputError(f"{self.source.name}: can't be read ({cause})")

    def _play(self, footage: Footage) -> None:
        paced = self._reading.realtime and not footage.live
        self.live, self.total = footage.live or paced, footage.total
        if limit := self._reading.frames:
            self.total = min(self.total or limit, limit)
        own = self.source.kind == "frames"
        if paced or own:
            self._released.wait()
        with closing(footage.frames) as frames:
            if self._stopped.is_set():
                return
            if paced:
                frames = self._paced(frames)
            elif self.live and not own:
                frames = self._resumed(frames)
            for image, stamp in frames:
                self.connected, self.error = True, None
                self._offer(Frame(self.decoded, stamp, image))
                if self._stopped.is_set() or (not self.live and self.decoded == limit):
                    return

    def _paced(self, frames: TimedFrames) -> TimedFrames:
        """A recording's frames, each when its time has come."""
        began = None
        for image, stamp in frames:
            began = began or time.monotonic() - stamp
            self._stopped.wait(began + stamp - time.monotonic())
            yield image, stamp

    def _resumed(self, frames: TimedFrames) -> TimedFrames:
        """One connection's frames. Time starts at 0, and runs on through the breaks between connections."""
        offset = None
        for image, stamp in frames:
            self.connected, self.error = True, None
            if self._stopped.is_set():
                return
            if self._released.is_set():
                if offset is None:
                    gap = max(time.monotonic() - self._last_arrival, 1e-3) if self.decoded else 0
                    offset = self._last_time + gap - stamp
                self._last_time, self._last_arrival = round(stamp + offset, 6), time.monotonic()
                yield image, self._last_time

    def _offer(self, frame: Frame) -> None:
        if not self.live:
            self._prepare(frame)  # a live frame may yet be dropped, so it is prepared when taken
        with self._changed:
            if self.live:
                self.dropped += self._newest.put(frame)
            else:
                self._ahead.append(frame)
            self.decoded += 1
            if self._wanted:
                self._wanted = False
                self._wake()
            if not self.live and len(self._ahead) >= self._room(frame) and not self._stopped.is_set():
                self._changed.wait()
