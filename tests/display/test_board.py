import numpy as np
import pytest
from true_results import result_of

from streamshape.display.board import Board
from streamshape.display.shot import Shot

RESULT = result_of(0, "door")
STALLED = {"sources": [{"source": "door", "state": "stalled", "error": "door: no frames arrive"}]}


class Camera:
    def __init__(self):
        self.now = 0.0
        self.board = Board(clock=lambda: self.now)

    def play(self, *gaps):
        """Returns the rate shown with each frame."""
        times = self.now + np.cumsum(gaps)
        self.now = times[-1]
        return [self.board.post(Shot(RESULT, latency=0.01, posted=time)).rate for time in times]

    def wait(self, seconds):
        self.now += seconds
        return self.board.trouble("door")


def test_an_outage_is_no_part_of_the_rate():
    camera = Camera()
    camera.play(*[0.04] * 40)
    assert camera.play(9, 0.04, 0.04) == pytest.approx([25] * 3)


def test_a_camera_that_slows_down_soon_shows_its_new_rate():
    camera = Camera()
    camera.play(*[0.04] * 40)
    assert camera.play(4, 4)[-1] == pytest.approx(0.25)


def test_a_slow_camera_is_not_stalled_between_its_frames_but_is_when_they_stop():
    camera = Camera()
    camera.play(0, 4)
    camera.board.report(STALLED)
    assert camera.wait(3.9) == ""
    assert camera.board.health("door")["state"] == "running"
    assert camera.wait(10) == "stalled"


def test_an_old_picture_has_no_rate_or_latency():
    camera = Camera()
    camera.play(0, 0.04)
    assert camera.board.newest()["door"].caption == "frame 0 · 25 fps · 10 ms"
    assert camera.wait(3) == "no frame for 3 s"
    assert camera.board.newest()["door"].caption == "frame 0"
