"""Opened sources as timed frames: folders and the caller's own. Videos and cameras have their own files."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.media.frames import as_bgr
from streamshape.media.levels import Levels
from streamshape.media.pictures import PICTURE_SUFFIXES, list_pictures, read_picture
from streamshape.media.sources import Reading, Source

USUAL_FPS = 30.0
TimedFrames = Generator[tuple[Image, Any], None, None]


@dataclass(frozen=True)
class Footage:
    frames: TimedFrames  # each with its time in seconds, which strictly increases
    live: bool = False
    total: int | None = None  # frames expected; only good enough for a progress bar


class Timeline:
    """Turns timestamps that may be missing, repeated or reset into seconds from 0 that strictly increase."""

    def __init__(self, fps: float | None) -> None:
        self._step = 1 / (fps or USUAL_FPS)
        self._offset: float | None = None
        self._last = -self._step

    def place(self, stamp: float | None) -> float:
        if stamp is not None and self._offset is not None and round(stamp + self._offset, 6) > self._last:
            self._last = stamp + self._offset
        else:
            self._last += self._step
            if stamp is not None:
                self._offset = self._last - stamp
        seconds = round(self._last, 6)
        self._last = max(self._last, seconds)
        return seconds


def holding(frames: TimedFrames, release: Callable[[], object]) -> TimedFrames:
    """The same frames. `release` is called when they end or are closed, even if none was asked for."""

    def held() -> Generator[tuple[Image, Any] | None, None, None]:
        try:
            yield None  # a generator that has not started would skip its `finally`
            yield from frames
        finally:
            release()

    started = held()
    next(started)
    return cast(TimedFrames, started)


def is_still(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES - {".gif"}


def open_pictures(source: Source, reading: Reading) -> Footage:
    paths = list_pictures(source.location) if source.kind == "folder" else [source.location]
    if not paths:
        raise InputError(
            f"{source.name}: no pictures in this folder; name a video file, or a folder of frames"
        )

    def frames() -> TimedFrames:
        errors, levels = [], Levels()
        for place, path in enumerate(paths):
            try:
                image = read_picture(path, levels=levels)
            except (InputError, FileNotFoundError) as error:
                errors.append(str(error))
            else:
                yield image, round(place / (reading.fps or USUAL_FPS), 6)
        if errors:
            count = f"{source.name}: {len(errors)} of {len(paths)} pictures could not be read. The first:\n"
            raise InputError(count * (len(paths) > 1) + errors[0])

    return Footage(frames(), total=len(paths))


def open_frames(source: Source, reading: Reading) -> Footage:
    """Each item is a frame, or a frame and its time."""

    def frames() -> TimedFrames:
        timeline, levels = Timeline(reading.fps), Levels()
        for item in source.location:
            frame, stamp = item if isinstance(item, tuple | list) and len(item) == 2 else (item, None)
            if stamp is None:
                stamp = timeline.place(time.perf_counter() if reading.live else None)
            elif not isinstance(stamp, Real) or not math.isfinite(stamp):
                raise InputError(f"a frame's time must be a number of seconds, not {stamp!r}")
            image = as_bgr(frame, reading.rgb, levels)
            # The caller may fill the same buffer again while this frame is still on its way.
            yield (image.copy() if np.may_share_memory(image, frame) else image), stamp

    return Footage(frames(), live=reading.live)
