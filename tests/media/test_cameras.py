"""There is no camera here, so OpenCV reads a file in its place, and what it is asked is written down."""

import logging
import sys

import cv2
import pytest

from streamshape.errors import InputError
from streamshape.media import cameras
from streamshape.media.sources import Reading, Source

COMPRESSED = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
SIZE = [(cv2.CAP_PROP_FRAME_WIDTH, 1280), (cv2.CAP_PROP_FRAME_HEIGHT, 720)]
RATE = cv2.CAP_PROP_FPS, 60
CAMERA = Source("webcam", "camera", 0)


@pytest.fixture
def device(clip, monkeypatch):
    class Device:
        refusals = 0

        def __init__(self, _number, *opening, real=cv2.VideoCapture):
            Device.refusals -= 1
            Device.opening, Device.settings = opening, []
            Device.capture = capture = real(str(clip)) if Device.refusals < 0 else real()
            self.isOpened, self.read, self.release = capture.isOpened, capture.read, capture.release
            self.set = lambda *setting: Device.settings.append(setting)

    monkeypatch.setattr(cv2, "VideoCapture", Device)
    return Device


@pytest.mark.parametrize(
    ("platform", "reading", "opening", "settings"),
    [
        ("linux", Reading(), (cv2.CAP_ANY,), []),
        ("linux", Reading(fps=60), (cv2.CAP_ANY,), [COMPRESSED, RATE]),
        ("linux", Reading(camera_size=(1280, 720), fps=60), (cv2.CAP_ANY,), [COMPRESSED, *SIZE, RATE]),
        ("win32", Reading(), (cv2.CAP_ANY,), []),
        ("win32", Reading(camera_size=(1280, 720)), (cv2.CAP_DSHOW, [*SIZE[0], *SIZE[1], *COMPRESSED]), []),
        ("win32", Reading(fps=60), (cv2.CAP_DSHOW, []), [RATE, COMPRESSED]),
    ],
)
def test_a_camera_is_asked_for_its_mode(device, monkeypatch, platform, reading, opening, settings):
    monkeypatch.setattr(sys, "platform", platform)
    footage = cameras.open_camera(CAMERA, reading)
    assert footage.live and next(footage.frames)[0].shape == (240, 320, 3)
    assert (device.opening, device.settings) == (opening, settings)


def test_a_camera_that_was_never_read_is_released(device):
    footage = cameras.open_camera(CAMERA, Reading())
    footage.frames.close()
    assert not device.capture.isOpened()


def test_macos_is_given_time_to_ask_for_permission(device, monkeypatch, caplog):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(cameras, "PERMISSION_PAUSE_SECONDS", 0)
    device.refusals = 3
    with caplog.at_level(logging.WARNING):
        assert next(cameras.open_camera(CAMERA, Reading()).frames)[0].shape == (240, 320, 3)
    assert caplog.text.count("waiting for permission") == 1
    device.refusals = 999
    with pytest.raises(InputError, match="that you may use it"):
        cameras.open_camera(CAMERA, Reading())


def test_opencvs_log_level_stays_the_hosts(device):
    settings = getattr(cv2.utils, "logging", cv2)  # its place differs between OpenCV versions
    before = settings.setLogLevel(2)
    cameras.open_camera(CAMERA, Reading())
    assert settings.setLogLevel(before) == 2
