"""Cameras, through OpenCV."""

import logging
import sys
import threading
import time

import cv2

from streamshape.errors import InputError
from streamshape.media.footage import Footage, TimedFrames, Timeline, holding
from streamshape.media.frames import as_bgr
from streamshape.media.sources import Reading, Source

log = logging.getLogger(__name__)

PERMISSION_TRIES = 15
PERMISSION_PAUSE_SECONDS = 2.0
# Over USB 2, only compressed frames reach the full rate at large sizes, or a high rate at any.
_COMPRESSED = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")


def open_camera(source: Source, reading: Reading) -> Footage:
    camera = _connect(source, reading)
    if asks_permission() and threading.current_thread() is threading.main_thread():
        camera = _once_permitted(camera, source, reading)
    if not camera.isOpened():
        raise InputError(
            f"{source.name}: can't open the camera; check that it is plugged in, "
            "that you may use it, and that no other program has it"
        )

    def frames() -> TimedFrames:
        timeline = Timeline(reading.fps)
        # An unplugged camera fails at once and for ever, so one failure is enough.
        while (image := camera.read()[1]) is not None:
            yield as_bgr(image), timeline.place(time.perf_counter())
        raise InputError(f"{source.name}: the camera gives no frames; check its cable")

    return Footage(holding(frames(), camera.release), live=True)


def asks_permission() -> bool:
    """macOS asks the user, though only when a camera is opened on the main thread."""
    return sys.platform == "darwin"


def _once_permitted(camera: cv2.VideoCapture, source: Source, reading: Reading) -> cv2.VideoCapture:
    """OpenCV puts up the question and fails at once, just as it does where there is no camera."""
    for attempt in range(PERMISSION_TRIES):
        if camera.isOpened():
            break
        if attempt == 0:
            log.warning("%s: waiting for permission; allow it if macOS asks", source.name)
        time.sleep(PERMISSION_PAUSE_SECONDS)
        camera = _connect(source, reading)
    return camera


def _connect(source: Source, reading: Reading) -> cv2.VideoCapture:
    sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    size = list(zip(sides, reading.camera_size or (), strict=False))
    rate = [(cv2.CAP_PROP_FPS, reading.fps)] if reading.fps else []
    if sys.platform == "win32" and (size or rate):
        # Media Foundation starts the camera anew for each setting, which can take 4 s. DirectShow opens it
        # at its size, but forgets the compression when the rate is set.
        opening = [number for setting in (*size, _COMPRESSED) for number in setting] if size else []
        camera = cv2.VideoCapture(source.location, cv2.CAP_DSHOW, opening)
        settings = [*rate, _COMPRESSED] if rate else []
    else:
        device = str(source.location).startswith("/dev/")
        camera = cv2.VideoCapture(source.location, cv2.CAP_V4L2 if device else cv2.CAP_ANY)
        settings = [_COMPRESSED, *size, *rate] if size or rate else []
    for setting in settings:
        camera.set(*setting)
    return camera
