"""The ink of the object in a drawing: not the paper, a caption, or a shadow on the ground."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.geometry.morphology import (
    border_of,
    bounds,
    grown,
    longer_side,
    pieces,
    shrunk,
    thicker_than,
)
from streamshape.learning.drawings.paper import LEAST_CONTRAST, PALE, WHITE, contrast_with_paper

SPECK_AREA = 12  # pixels
LETTER_HEIGHTS = 0.02, 0.35  # as shares of the drawing's longer side
SHADOW_FLATNESS = 3.5  # the least width of a shadow on the ground, in its own heights


def marks_the_object(alpha: Array, picture: Image) -> bool:
    """Whether transparency surrounds the object itself, and not a card that it is drawn on."""
    opaque = alpha > alpha.max() / 2
    if not opaque.any() or opaque.mean() > 0.95 or border_of(opaque).mean() > 0.9:
        return False
    card = bounds(shrunk(opaque, 3))
    is_white_card = opaque[card].size and opaque[card].all() and np.median(border_of(picture[card])) > WHITE
    return not (is_white_card and picture[card].min() < PALE)


def ink_cover(picture: Image, alpha: Array | None) -> Array:
    """How much of each pixel is covered by ink, from 0 to 1."""
    if alpha is not None:
        # A hairline is faint but is ink; a wide, faint patch is a shadow.
        wide = cv2.dilate(cv2.morphologyEx(alpha, cv2.MORPH_OPEN, np.ones((3, 3))), np.ones((5, 5)))
        full = np.where(wide < LEAST_CONTRAST, cv2.dilate(alpha, np.ones((3, 3))), alpha.max())
        return alpha / np.maximum(full, 4 * LEAST_CONTRAST).astype(np.float32)
    contrast = contrast_with_paper(picture)
    # An edge lies halfway between the paper and the ink beside it, however pale that ink is.
    cover = contrast / np.maximum(cv2.dilate(contrast, np.ones((5, 5))), 2)
    cover[cv2.erode(contrast, np.ones((5, 5))) > 1.5] = 1
    return cover


def object_ink(ink: Mask, picture: Image) -> Mask:
    labels, stats = pieces(ink)
    ink = ink & (stats[:, 4] >= SPECK_AREA)[labels]
    if ink.any():
        ink &= ~_captions(ink)
        ink &= ~_ground_shadow(ink, picture)
    return ink


def _captions(ink: Mask) -> Mask:
    """Rows of letters, clear above or below the rest."""
    bands = np.flatnonzero(np.diff(ink.any(1), prepend=False, append=False)).reshape(-1, 2)
    top, bottom = bands[np.diff(bands).argmax()]
    size = longer_side(ink[top:bottom])
    captions = np.zeros_like(ink)
    for start, end in bands[bands[:, 0] != top]:
        marks = pieces(ink[start:end])[1][1:]
        letters = marks[(marks[:, 3] > 0.35 * (end - start)) & (marks[:, 2] < 2.5 * marks[:, 3])]
        if len(letters) >= 3 and LETTER_HEIGHTS[0] < (end - start) / size < LETTER_HEIGHTS[1]:
            # Wheels and feet stand further apart than letters do.
            captions[start:end] = np.median(np.diff(np.sort(letters[:, 0]))) < 1.5 * (end - start)
    return captions


def _ground_shadow(ink: Mask, picture: Image) -> Mask:
    """A flat ellipse of one grey at the bottom, in a grey that the object itself doesn't have."""
    rows, columns = bounds(ink)
    nothing = np.zeros_like(ink)
    lowest = picture[max(rows.stop - 5, 0) : rows.stop][ink[max(rows.stop - 5, 0) : rows.stop]]
    grey = np.median(lowest, axis=0)
    if np.ptp(grey) > LEAST_CONTRAST:
        return nothing
    same = cv2.inRange(picture, grey - LEAST_CONTRAST, grey + LEAST_CONTRAST) > 0
    patch = thicker_than(ink & same, 3)
    labels, stats = pieces(patch)
    patch &= (stats[:, 1] + stats[:, 3] > rows.stop - 0.2 * (rows.stop - rows.start))[labels]
    x, y, width, height = cv2.boundingRect(patch.view(np.uint8))
    if (
        width < max(SHADOW_FLATNESS * height, 0.3 * (columns.stop - columns.start))
        or patch.sum() > 0.4 * ink.sum()
    ):
        return nothing
    ellipse = np.zeros(ink.shape, np.uint8)
    cv2.ellipse(ellipse, ((x + width / 2, y + height / 2), (width, height), 0), 1, -1)
    oval = ellipse.view(bool)
    if ink[oval].mean() < 0.9 or grown(oval, 0.15 * height + 2)[patch].mean() < 0.97:
        return nothing
    return grown(patch, 2.5) & ~grown(shrunk(ink & ~patch, 2), 2)
