"""An object's area, length and width."""

import math
from itertools import accumulate

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.outline import Measured
from streamshape.vision.kernel import kernel

SIDE_PX = 0.2  # points this near a side of the box, or within twice their noise, lie along it


def measure(points: Points, area: float, noise: float = 0.0) -> Measured:
    """From points on its edges. The outermost of noisy ones lies too far out, so each side is a mean."""
    points = np.ascontiguousarray(points, np.float32)
    sides = _extents(points, math.radians(cv2.minAreaRect(points)[2]), max(SIDE_PX, 2 * noise))
    return Measured(area, max(sides), min(sides))


@kernel
def _extents(points: Array, angle: float, band: float) -> tuple[float, float]:
    extents, places = np.zeros(2), np.empty(len(points))
    for side in range(4):
        cos, sin, most = np.cos(angle + side * np.pi / 2), np.sin(angle + side * np.pi / 2), -np.inf
        for i in range(len(points)):
            places[i] = points[i, 0] * cos + points[i, 1] * sin
            most = max(most, places[i])
        total = count = 0.0
        for place in places:
            total, count = total + place * (place > most - band), count + (place > most - band)
        extents[side % 2] += total / count
    return extents[0], extents[1]


@kernel
def area_within(points: Array, ring_ends: Array) -> float:
    """For float32 points that make rings, of which the holes run the other way round."""
    twice, start, x0, y0 = 0.0, 0, np.float64(points[0, 0]), np.float64(points[0, 1])
    for end in ring_ends:
        for i in range(start, end):
            before = i - 1 if i > start else end - 1
            twice += (points[before, 0] - x0) * (points[i, 1] - y0)
            twice -= (points[before, 1] - y0) * (points[i, 0] - x0)
        start = end
    return abs(twice) / 2


def measure_rings(rings: list[Points]) -> Measured:
    points = np.concatenate(rings, dtype=np.float32)
    return measure(points, area_within(points, np.array([*accumulate(map(len, rings))], np.int64)))
