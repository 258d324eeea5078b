"""An object's area, length and width."""

import math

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


def areas_within(points: Array, ring_ends: Array) -> Array:
    """For points (..., n, 2) that make rings, of which the holes run the other way round."""
    following = np.arange(1, ring_ends[-1] + 1)
    following[ring_ends - 1] = [0, *ring_ends[:-1]]
    x, y = (points[..., axis] - points[..., :1, axis] for axis in (0, 1))
    return np.abs((x * y[..., following] - y * x[..., following]).sum(-1)) / 2


def measure_rings(rings: list[Points]) -> Measured:
    points = np.concatenate(rings)
    return measure(points, float(areas_within(points, np.cumsum([len(ring) for ring in rings]))))
