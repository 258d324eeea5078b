"""Outline messages of objects on known paths, and a belt to count parts on."""

from dataclasses import replace

import numpy as np
from made_outlines import outline_of
from scenes import BRACKET, backdrop, paint, placed

from streamshape.outline import Pose, Result

SQUARE = np.array([(-50, -50), (50, -50), (50, 50), (-50, 50)], float)


def square_at(x, y, track=1, **more):
    """100 pixels long, so its margin is 10."""
    pose = Pose(np.array([[1, 0, x], [0, 1, y]], float))
    return replace(outline_of([SQUARE + np.array([x, y])], track=track), pose=pose, **more)


def message_of(frame, outlines, source="belt", size_wh=(640, 480), **more):
    return Result(source, frame, frame / 10, *size_wh, outlines, **more).to_message()


def belt(count=30):
    """640x480 frames of brackets that go to the right, 20 pixels a frame and 300 apart."""
    ground = backdrop(shapes=0)
    for number in range(count):
        xs = [x for part in range(count) if -80 < (x := 200 + 20 * number - 300 * part) < 720]
        yield paint(ground, [ring for x in xs for ring in placed(BRACKET, x, 240)])
