"""Small pictures of examples."""

import numpy as np

from streamshape.arrays import Image, Points
from streamshape.display.overlay import TRACK_COLOURS, draw_rings, rescaled
from streamshape.display.shot import fitted, resized

THUMBNAIL_WH = (200, 200)
MARGIN = 0.1  # share of the object's longer side


def thumbnail_of(picture: Image, rings: list[Points]) -> Image:
    """The part of the picture that holds the rings, with them drawn on it."""
    if rings:
        corners = np.concatenate(rings)
        margin = MARGIN * np.ptp(corners, axis=0).max()
        start, end = (corners.min(0) - margin).clip(0).astype(int), (corners.max(0) + margin).astype(int)
        picture = picture[start[1] : end[1] + 1, start[0] : end[0] + 1]
    thumbnail = resized(picture, fitted((picture.shape[1], picture.shape[0]), THUMBNAIL_WH)).copy()
    if rings:
        scale = thumbnail.shape[1] / picture.shape[1]
        draw_rings(thumbnail, [rescaled(ring - start, scale) for ring in rings], TRACK_COLOURS[0])
    return thumbnail
