"""Operations on masks, with round structuring elements whose cost doesn't grow with their radius."""

import cv2
import numpy as np

from streamshape.arrays import Array, Mask


def distance_to(mask: Mask) -> Array:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def grown(mask: Mask, radius: float) -> Mask:
    return distance_to(mask) <= radius


def shrunk(mask: Mask, radius: float) -> Mask:
    return distance_to(~mask) > radius


def thicker_than(mask: Mask, width: float) -> Mask:
    """The parts of the mask that a disc of this diameter can reach."""
    return grown(shrunk(mask, width / 2), width / 2 + 1) & mask


def pieces(mask: Mask, connectivity: int = 8) -> tuple[Array, Array]:
    """Each pixel's piece, from 1, and a row for each piece: x, y, width, height, area. Row 0 is the rest."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=connectivity)
    return labels, stats


def without_holes(mask: Mask) -> Mask:
    labels, _ = pieces(np.pad(~mask, 1, constant_values=True), connectivity=4)
    return labels[1:-1, 1:-1] != labels[0, 0]


def bounds(mask: Mask, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold the mask."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]


def border_of(values: Array) -> Array:
    return np.concatenate([values[0], values[:, -1], values[-1], values[:, 0]])


def longer_side(mask: Mask) -> int:
    return max(mask[bounds(mask)].shape)


def convex_hull(mask: Mask) -> Mask:
    hull = np.zeros(mask.shape, np.uint8)
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(contours)), 1)
    return hull.view(bool)


def lump_of(cover: Array, blur: float) -> Array:
    """float32: a rounded region with the area and build of the float32 `cover`."""
    soft = cv2.GaussianBlur(cover, (0, 0), blur)
    return (soft > np.quantile(soft, 1 - float(cover.mean()))).astype(np.float32)
