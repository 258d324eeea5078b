"""Opened sources as timed frames: cameras, folders and the caller's own. Videos have a file of their own."""

import math
import time
from collections.abc import Generator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.media.frames import as_bgr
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


def open_camera(source: Source, reading: Reading) -> Footage:
    camera = _connect_camera(source, reading)

    def frames() -> TimedFrames:
        timeline = Timeline(reading.fps)
        try:
            # An unplugged camera fails at once and for ever, so one failure is enough.
            while (image := camera.read()[1]) is not None:
                yield as_bgr(image), timeline.place(time.monotonic())
        finally:
            camera.release()
        raise InputError(f"{source.name}: the camera gives no frames; check its cable")

    return Footage(frames(), live=True)


def _connect_camera(source: Source, reading: Reading) -> cv2.VideoCapture:
    # Otherwise each of OpenCV's back ends prints its own complaint, at every try.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # its place differs between OpenCV versions
    device = str(source.location).startswith("/dev/")
    camera = cv2.VideoCapture(source.location, cv2.CAP_V4L2 if device else cv2.CAP_ANY)
    if not camera.isOpened():
        raise InputError(
            f"{source.name}: can't open the camera; check that it is plugged in, "
            "that you may use it, and that no other program has it"
        )
    if reading.camera_size:
        # Over USB 2, only compressed frames reach the full rate at large sizes.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, reading.camera_size[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, reading.camera_size[1])
    if reading.fps:
        camera.set(cv2.CAP_PROP_FPS, reading.fps)
    return camera


def is_still(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES - {".gif"}


def open_pictures(source: Source, reading: Reading) -> Footage:
    paths = list_pictures(source.location) if source.kind == "folder" else [source.location]
    if not paths:
        raise InputError(
            f"{source.name}: no pictures in this folder; name a video file, or a folder of frames"
        )

    def frames() -> TimedFrames:
        errors = []
        for place, path in enumerate(paths):
            try:
                image = read_picture(path)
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
        timeline = Timeline(reading.fps)
        for item in source.location:
            frame, stamp = item if isinstance(item, tuple | list) and len(item) == 2 else (item, None)
            if stamp is None:
                stamp = timeline.place(time.monotonic() if reading.live else None)
            elif not isinstance(stamp, Real) or not math.isfinite(stamp):
                raise InputError(f"a frame's time must be a number of seconds, not {stamp!r}")
            image = as_bgr(frame, reading.rgb)
            # The caller may fill the same buffer again while this frame is still on its way.
            yield (image.copy() if np.may_share_memory(image, frame) else image), stamp

    return Footage(frames(), live=reading.live)
