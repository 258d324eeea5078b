"""Results made from a scene's truth, for testing viewers without a detector."""

import numpy as np
from scenes import BRACKET, paint, placed

from streamshape.geometry.polygons import resample_ring
from streamshape.outline import Outline, Pose, Result

WALL = (185, 190, 195)


def outline_at(x, y, size_wh=(640, 480), label="bracket", score=0.9, track=1, **more):
    rings = placed(BRACKET, x, y)
    pose = Pose(np.array([[1, 0, x], [0, 1, y]], float))
    return Outline(
        label, score, track, rings, resample_ring(rings[0], 16), pose, 0, 1.0, 0.0, size_wh, **more
    )


def result_of(frame, source="belt.mp4", size_wh=(640, 480), time=None, outlines=None, **more):
    """The part moves 8 pixels to the right each frame, and then starts again."""
    if outlines is None:
        outlines = [outline_at(100 + 8 * (frame % 16), 120, size_wh)]
    image = np.full((size_wh[1], size_wh[0], 3), WALL, np.uint8)
    for outline in outlines:
        image = paint(image, outline.rings)
    return Result(source, frame, frame / 25 if time is None else time, *size_wh, outlines, image, **more)


def where_colour(picture, colour, tolerance=30):
    return np.abs(picture.astype(int) - colour).max(axis=2) <= tolerance
