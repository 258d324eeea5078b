"""Cutting things out of a frozen frame: the object in a box, or a piece of clutter."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.errors import InputError
from streamshape.geometry.morphology import pieces
from streamshape.labels.masks import split_instances
from streamshape.learning.examples.cutout import cut_out
from streamshape.learning.examples.photos import size_problem
from streamshape.outline import Outline

Box = tuple[float, float, float, float]  # two opposite corners

NARROWEST_BOX = 6  # pixels
CLUTTER_SURROUND = 0.4  # the search looks at what lies round a shape too
CLEARANCE = 7  # pixels round a real object that are painted out with it


def propose_mask(image: Image, box: Box) -> Mask:
    """The thing in the box, as training finds it. It is empty where nothing there stands out."""
    window = _window(image, box, 0)
    boxed = np.zeros(image.shape[:2], bool)
    boxed[window] = True
    if min(boxed[window].shape) < NARROWEST_BOX or size_problem(boxed):
        raise InputError("That box is too small, or off the picture. Drag one round the whole object.")
    return one_object(cut_out(image, boxed), box)


def one_object(mask: Mask, box: Box) -> Mask:
    """Without the marks outside the box, or far from the rest, which training would take for more objects."""
    piece_of, _ = pieces(mask)
    boxed = mask & np.isin(piece_of, np.unique(piece_of[_window(mask, box, 0)]))
    return next(iter(split_instances(boxed if boxed.any() else mask)), mask)


def clutter_patch(image: Image, wrong: Outline, others: Sequence[Outline]) -> Image:
    """The scene round a wrong outline. The others may be the real object, so they are painted out."""
    window = _window(image, wrong.box, CLUTTER_SURROUND)
    patch = image[window].copy()
    for other in others:
        covered = cv2.dilate(other.mask()[window].astype(np.uint8), np.ones((2 * CLEARANCE + 1,) * 2))
        patch = cv2.inpaint(patch, covered, 3, cv2.INPAINT_TELEA)
    return patch


def _window(image: Image, box: Box, surround: float) -> tuple[slice, slice]:
    corners = np.sort(np.nan_to_num(box).reshape(2, 2), axis=0).clip(0, image.shape[1::-1])
    margin = surround * np.ptp(corners, axis=0).max()
    (left, top), (right, bottom) = (
        np.rint([corners[0] - margin, corners[1] + margin]).clip(0).astype(int).tolist()
    )
    return slice(top, bottom), slice(left, right)
