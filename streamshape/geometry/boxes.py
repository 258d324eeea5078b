"""Upright boxes, as x0, y0, x1, y1."""

from collections.abc import Sequence

from streamshape.arrays import Array

SAME_PLACE = 0.5  # overlap at which two boxes hold one object


def box_overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - width * height)


def holds(box: Sequence[float], point: Sequence[float] | Array) -> bool:
    return bool(box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3])
