"""The source, played for the teach page and searched with the newest model."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NoReturn

from streamshape.arrays import Image
from streamshape.detector import Detector
from streamshape.display.board import Board
from streamshape.display.shot import Shot
from streamshape.errors import InputError, StreamshapeError
from streamshape.media.footage import USUAL_FPS
from streamshape.media.newest import Newest
from streamshape.media.opening import open_source
from streamshape.media.sources import Reading, Source
from streamshape.outline import Result
from streamshape.vision.features.edges import edge_map

RECENT_SHOTS = 12  # kept, so that the frame frozen is the one that the user saw
ATTENTION_SECONDS = 0.5  # after a browser last looked, a recording rests and nothing is searched
RETRY_SECONDS = 1.0
GATHER_SECONDS = 10.0  # long enough to show the object from a few sides


class Player:
    """A recording plays at its own pace, round and round."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self.board = Board([source.name])
        self.detector: Detector | None = None
        self._source, self._reading = source, reading
        self._footage = open_source(source, reading)
        self._has_played = False
        self._watched_until = 0.0
        self._frames: Newest[tuple[int, Image, float]] = Newest()
        self._gathered: Newest[tuple[int, Image]] = Newest()
        self._recent: deque[Shot] = deque(maxlen=RECENT_SHOTS)

    def watch(self) -> None:
        self._watched_until = time.monotonic() + ATTENTION_SECONDS

    def freeze(self, serial: int) -> Shot:
        """Rest, and return this shot, or the newest if it has gone."""
        self._watched_until = 0.0
        shots = list(self._recent)
        if not shots:
            raise InputError("There is no frame to freeze yet.")
        return next((shot for shot in shots if shot.serial == serial), shots[-1])

    def gather(self, progress: Callable[[float], None]) -> Iterator[Image]:
        """The frames of the next seconds, even with the page frozen or closed. A recording's come once."""
        began, numbers = time.monotonic(), set()
        self._gathered.take()  # it may have waited there for long
        while (share := (time.monotonic() - began) / GATHER_SECONDS) < 1:
            progress(share)
            self.watch()
            if frame := self._gathered.take(timeout=ATTENTION_SECONDS / 2):
                number, image = frame
                if number in numbers and not self._footage.live:
                    return
                numbers.add(number)
                yield image
        if not numbers:
            raise InputError(f"No frames came from {self._source.name}. Adapt again once it is playing.")

    def play(self) -> NoReturn:
        """Read the source for ever. macOS wants cameras on the main thread, so the search takes another."""
        threading.Thread(target=self._search, name="search", daemon=True).start()
        while True:
            try:
                if self._has_played:
                    self._footage = open_source(self._source, self._reading)
                self._play_once()
            except StreamshapeError as error:
                if not self._has_played:
                    raise
                self._report("reconnecting" if self._footage.live else "damaged", str(error))
                time.sleep(RETRY_SECONDS)
            if not self._has_played:
                raise InputError(f"{self._source.name}: no frames in it; name another source")

    def _play_once(self) -> None:
        due, previous = time.monotonic(), -1 / USUAL_FPS
        with closing(self._footage.frames) as frames:
            for number, (image, seconds) in enumerate(frames):
                if number == 0:
                    self._has_played = True
                    self._report("running")
                if not self._footage.live:
                    due, previous = max(due + seconds - previous, time.monotonic()), seconds
                    while not due <= time.monotonic() < self._watched_until:
                        time.sleep(0.005)
                if time.monotonic() < self._watched_until:
                    self._frames.put((number, image, time.monotonic()))
                    self._gathered.put((number, image))

    def _report(self, state: str, error: str | None = None) -> None:
        self.board.report({"sources": [{"source": self._source.name, "state": state, "error": error}]})

    def _search(self) -> None:
        detector, state = None, None
        while frame := self._frames.take(timeout=None):
            number, image, read_at = frame
            if detector is not self.detector:
                detector, state = self.detector, None
            outlines, edges, survivors = [], None, None
            if detector:
                edges = edge_map(image)
                step = detector.advance(image, edges, state, read_at)
                outlines, state, survivors = step.outlines, step.state, step.survivors
            result = Result(
                self._source.name, number, read_at, image.shape[1], image.shape[0], outlines, image
            )
            shot = Shot(result, edges, survivors, latency=time.monotonic() - read_at)
            self._recent.append(self.board.post(shot))
