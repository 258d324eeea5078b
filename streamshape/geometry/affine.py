"""Affine maps as 2x3 arrays."""

import math

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Points


def transform(matrix: Affine, points: Points) -> Points:
    """float64, in the shape of `points`. Twice as fast as NumPy's product and sum."""
    row = np.asarray(points, float).reshape(1, -1, 2)
    return (cv2.transform(row, matrix) if row.size else row).reshape(np.shape(points))


def compose(outer: Affine, inner: Affine) -> Affine:
    """The map that applies `inner`, then `outer`."""
    (a, b, x), (c, d, y) = outer.tolist()
    (e, f, u), (g, h, v) = inner.tolist()
    return np.array(
        [[a * e + b * g, a * f + b * h, a * u + b * v + x], [c * e + d * g, c * f + d * h, c * u + d * v + y]]
    )


def compose_each(outer: Array, inner: Array) -> Array:
    """`compose` for arrays of maps (..., 2, 3), which broadcast."""
    both = outer[..., :2] @ inner
    both[..., 2] += outer[..., 2]
    return both


def invert(matrix: Affine) -> Affine:
    (a, b, x), (c, d, y) = matrix.tolist()
    return np.array([[d, -b, b * y - d * x], [-c, a, c * x - a * y]]) / (a * d - b * c)


def about(linear: Array, source: Array, target: Array) -> Affine:
    """The map with this linear part that takes the point `source` to `target`."""
    matrix = np.empty((2, 3))
    matrix[:, :2], matrix[:, 2] = linear, target - linear @ source
    return matrix


def turn(degrees: float) -> Array:
    """The 2x2 matrix that turns clockwise on screen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def zoom(factor: float) -> Affine:
    """From a picture's pixels to those of a copy `factor` times as large."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift]])


def rescaled_poses(poses: Array, factor: float) -> Array:
    """Maps (n, 2, 3) into a picture, as maps into a copy `factor` times as large."""
    scaled = poses * factor
    scaled[..., 2] += (factor - 1) / 2
    return scaled


def scale_of(matrix: Affine) -> float:
    (a, b, _), (c, d, _) = matrix.tolist()
    return math.sqrt(abs(a * d - b * c))


def stretch_of(matrix: Affine) -> float:
    """Log of the ratio of the longest to the shortest axis; 0 for a similarity."""
    (a, b, _), (c, d, _) = matrix.tolist()
    keeping, flipping = math.hypot(a + d, c - b), math.hypot(a - d, c + b)
    return math.log((keeping + flipping) / max(abs(keeping - flipping), 1e-9))
