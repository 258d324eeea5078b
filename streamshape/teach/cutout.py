"""Cutting things out of a frozen frame: the object in a box, or a piece of clutter."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.display.shot import fitted, resized
from streamshape.errors import InputError
from streamshape.outline import Outline

Box = tuple[float, float, float, float]  # two opposite corners

LEAST_BOX = 12  # pixels
BOX_SURROUND = 0.2  # share of a box's longer side, round it, from which the background's colours are learned
CUT_SIDE = 360  # pixels: GrabCut works at no more than this, to answer in about half a second
CUT_ROUNDS = 4
SPECK = 0.05  # pieces smaller than this share of the largest are dropped
PINHOLE = 0.004  # and holes smaller than this share are filled
CLUTTER_SURROUND = 0.4  # the search looks at what lies round a shape too
CLEARANCE = 7  # pixels round a real object that are painted out with it


def propose_mask(image: Image, box: Box) -> Mask:
    """The thing in the box, by GrabCut. It is empty where nothing there differs from the surround."""
    rows, columns = _window(image, box, 0)
    if min(image[rows, columns].shape[:2]) < LEAST_BOX:
        raise InputError("That box is too small, or off the picture. Drag one round the whole object.")
    window = _window(image, box, BOX_SURROUND)
    labels: Array = np.full(image.shape[:2], cv2.GC_BGD, np.uint8)
    labels[rows, columns] = cv2.GC_PR_FGD
    crop, boxed = image[window], labels[window] == cv2.GC_PR_FGD
    size_wh = crop.shape[1], crop.shape[0]
    small_wh = min(fitted(size_wh, (CUT_SIDE, CUT_SIDE)), size_wh)
    labels = cv2.resize(labels[window], small_wh, interpolation=cv2.INTER_NEAREST)
    if labels.all():  # the box holds the whole frame, whose rim must then stand for the background
        labels[[0, -1]] = labels[:, [0, -1]] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    colour_models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(
        resized(crop, small_wh), labels, (0, 0, 0, 0), *colour_models, CUT_ROUNDS, cv2.GC_INIT_WITH_MASK
    )
    found = _without_specks(labels == cv2.GC_PR_FGD, SPECK)
    found = ~_without_specks(~found, PINHOLE)
    mask = np.zeros(image.shape[:2], bool)
    mask[window] = boxed & (
        cv2.resize(cv2.GaussianBlur(found.astype(np.float32), (0, 0), 0.7), size_wh) > 0.5
    )
    return mask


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


def _without_specks(mask: Mask, share: float) -> Mask:
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    return mask & (areas >= share * areas[1:].max(initial=0))[pieces]
