"""Rings to masks and back. A pixel's centre has whole coordinates."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from streamshape.arrays import Array, Mask, Points

SIMPLIFY_PX = 0.25  # how far a ring may move in losing needless points


def fill_rings(rings: Sequence[Points], size_wh: tuple[int, int]) -> Mask:
    """The pixels whose centres are inside the rings, even-odd."""
    # OpenCV's fill includes every pixel that the border touches, which fattens thin parts.
    width, height = size_wh
    if not len(rings):
        return np.zeros((height, width), bool)
    start = np.concatenate(rings).astype(np.float64)
    end = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings]).astype(np.float64)
    first, last = np.clip(np.ceil(np.sort([start[:, 1], end[:, 1]], axis=0)), 0, height).astype(int)
    counts = last - first
    side = np.repeat(np.arange(len(start)), counts)
    rows = np.arange(len(side)) - np.repeat(np.cumsum(counts) - counts, counts) + first[side]
    along = (rows - start[side, 1]) / (end[side, 1] - start[side, 1])
    columns = np.ceil(start[side, 0] + along * (end[side, 0] - start[side, 0])).clip(0, width).astype(int)
    crossings = np.zeros((height, width + 1), np.uint8)
    np.bitwise_xor.at(crossings, (rows, columns), 1)
    return np.bitwise_xor.accumulate(crossings[:, :width], axis=1).view(bool)


def trace_rings(mask: Mask) -> list[Points]:
    """Rings along the borders of the mask's pixels, longest first, with the object on the right."""
    doubled = cv2.resize(mask.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    rings = [(contour.reshape(-1, 2)[::-1] + 0.5) / 2 - 0.5 for contour in contours]
    # The contour runs through the centres of the half pixels just inside.
    return sorted((ring + 0.25 * outward_normals(ring) for ring in rings), key=len, reverse=True)


def outward_normals(ring: Points) -> Points:
    """Unit normals of a ring that has the object on its right, on screen."""
    lapped = np.concatenate([ring[-1:], ring, ring[:1]])
    tangents = lapped[2:] - lapped[:-2]
    return tangents[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangents.T), 1e-9)[:, None]


def ring_length(ring: Points) -> float:
    return float(np.hypot(*(np.roll(ring, -1, axis=0) - ring).T).sum())


def resample_ring(ring: Points, count: int) -> Points:
    """`count` points evenly spaced along the ring, from its first."""
    closed = np.vstack([ring, ring[:1]])
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(closed, axis=0).T))])
    wanted = np.arange(count) * along[-1] / count
    return np.column_stack([np.interp(wanted, along, closed[:, axis]) for axis in (0, 1)])


def split_rings(points: Points, ends: Array) -> list[Points]:
    """Rings that lie one after another. Several times as fast as `np.split`."""
    return [points[start:end] for start, end in pairwise([0, *ends.tolist()])]


def simplified(rings: Sequence[Points], tolerance: float = SIMPLIFY_PX) -> list[Points]:
    """float32, without needless points, or rings that are left with no area."""
    fewer = [cv2.approxPolyDP(ring.astype(np.float32), tolerance, True).reshape(-1, 2) for ring in rings]
    return [ring for ring in fewer if len(ring) > 2] or [rings[0].astype(np.float32)]


def clipped(rings: Sequence[Points], size_wh: tuple[int, int]) -> list[Points]:
    """To a frame, and simplified. The points must be dense, so that clamping them is clipping."""
    limit = np.array(size_wh) - 0.5
    return simplified([np.minimum(np.maximum(ring, -0.5), limit) for ring in rings])
