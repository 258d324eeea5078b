"""Telling a drawing's ink from its paper, whatever the paper's colour, ruling or lighting."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.errors import InputError
from streamshape.learning.morphology import grown, pieces

LEAST_CONTRAST = 14.0  # grey levels between ink and paper; JPEG ringing stays below it
LEAST_EDGE = 2.5  # grey levels a pixel; anything softer is lighting or a shadow
NOISE_MARGIN = 4.0  # times the median, for both of the above on grainy paper
PAPER_TINT = 0.12  # how far the paper's chromaticity wanders under uneven light
LEAST_PAPER_AT_BORDER = 0.4  # share of the picture's border


def find_ink(picture: Image, alpha: Array | None) -> Array:
    """How much of each pixel is covered by ink, from 0 to 1."""
    if alpha is not None and np.mean(_border(alpha) < 128) > LEAST_PAPER_AT_BORDER / 4:
        return np.minimum(alpha / np.float32(max(alpha.max(), 1)), 1)
    colours = picture.astype(np.float32)
    paper = _bare_paper(colours)
    contrast = _strongest_channel(cv2.absdiff(colours, _spread(colours, paper)))
    floor = max(LEAST_CONTRAST, NOISE_MARGIN * float(np.median(contrast[paper])))
    # An edge lies halfway between the paper and the ink beside it, however pale that ink is.
    nearby = cv2.dilate(contrast, np.ones((5, 5), np.uint8))
    cover = np.minimum(contrast / np.maximum(nearby, 2 * floor), 1)
    cover[cv2.erode(contrast, np.ones((3, 3), np.uint8)) > 2 * floor] = 1
    return cover


def _strongest_channel(values: Array) -> Array:
    return np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2])


def _border(values: Array) -> Array:
    return np.concatenate([values[0], values[:, -1], values[-1, ::-1], values[::-1, 0]])


def _bare_paper(colours: Array) -> Mask:
    """Pixels of the border's tint that can be reached from it without crossing an edge."""
    smooth = cv2.GaussianBlur(colours, (0, 0), 1)
    slope = _strongest_channel(cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))) / 8
    flat = slope < max(LEAST_EDGE, NOISE_MARGIN * float(np.percentile(slope[::4, ::4], 25)))
    labels, _ = pieces(flat, connectivity=4)
    usual = np.median(_border(colours), axis=0)
    shares = np.bincount(_border(labels))
    shares[0] = 0
    if shares.sum() < LEAST_PAPER_AT_BORDER * len(_border(labels)):
        raise InputError("it has no plain paper round it; if it is a photo, put it in images/ with a mask")
    return (labels == shares.argmax()) & ~grown(~flat, 1) if usual is not None else flat


def _spread(colours: Array, known: Mask) -> Array:
    """The colours of the known pixels, carried smoothly over the rest."""

    def fill(weighted: Array) -> Array:
        height, width = weighted.shape[:2]
        if max(height, width) <= 2:
            return np.broadcast_to(weighted.sum((0, 1)) / max(weighted[..., 3].sum(), 1e-9), weighted.shape)
        coarse = np.ascontiguousarray(fill(cv2.pyrDown(weighted)))
        return weighted + (1 - weighted[..., 3:]) * cv2.pyrUp(coarse, dstsize=(width, height))

    weight = known.astype(np.float32)[..., None]
    coarse = np.ascontiguousarray(fill(cv2.pyrDown(cv2.pyrDown(np.dstack([colours * weight, weight]))))[..., :3])
    return cv2.resize(coarse, known.shape[::-1], interpolation=cv2.INTER_LINEAR)
