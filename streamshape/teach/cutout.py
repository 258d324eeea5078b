"""Cutting things out of a frozen frame: the object in a box, or a piece of clutter."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from streamshape.arrays import Array, Image, Mask
from streamshape.display.shot import fitted, resized
from streamshape.errors import InputError
from streamshape.geometry.morphology import pieces, without_holes
from streamshape.labels.masks import split_instances
from streamshape.outline import Outline

Box = tuple[float, float, float, float]  # two opposite corners

LEAST_BOX = 12  # pixels
BOX_SURROUND = 0.2  # share of a box's longer side, round it, from which the background's colours are learned
CUT_SIDE = 360  # pixels: GrabCut works at no more than this, to answer in about half a second
CUT_ROUNDS = 4
HOLE_ROUNDS = 2
GRAIN = 1.5  # grey levels of added noise, or a video's ripples on a flat ground count as another colour
SPECK = 0.05  # pieces smaller than this share of the largest are dropped
PINHOLE = 16  # pixels: smaller holes are filled
COLOUR_STEP = 8  # grey levels to a bin of the colour histograms
GROUND_ODDS = 0.3  # a colour that is this common round the box, against in it, starts as background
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
    noise = np.random.default_rng(0).normal(0, GRAIN, (small_wh[1], small_wh[0], 3))
    small = (resized(crop, small_wh) + noise).round().clip(0, 255).astype(np.uint8)
    found = _cut(small, labels, CUT_ROUNDS) & ~_see_through(small, labels)
    found = ~_without_specks(~_without_specks(found, SPECK * _areas(found).max()), PINHOLE)
    mask = np.zeros(image.shape[:2], bool)
    mask[window] = boxed & (
        cv2.resize(cv2.GaussianBlur(found.astype(np.float32), (0, 0), 0.7), size_wh) > 0.5
    )
    return one_object(mask, box)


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


def _cut(image: Image, labels: Array, rounds: int) -> Mask:
    if (labels == cv2.GC_PR_FGD).sum() < PINHOLE:  # too few for GrabCut to learn from
        return np.zeros(labels.shape, bool)
    labels, colour_models = labels.copy(), (np.zeros((1, 65)), np.zeros((1, 65)))
    cv2.setRNGSeed(0)
    cv2.grabCut(image, labels, (0, 0, 0, 0), *colour_models, rounds, cv2.GC_INIT_WITH_MASK)
    return labels == cv2.GC_PR_FGD


def _see_through(image: Image, labels: Array) -> Mask:
    """Holes in which the ground shows. A cut from the whole box learns that as a colour of the object.

    This cut starts without the ground's colours. It eats into objects that share them, so only what it
    encloses is trusted.
    """
    is_ground = (labels == cv2.GC_PR_FGD) & _looks_like(image, labels == cv2.GC_BGD)
    strict = _cut(image, np.where(is_ground, np.uint8(cv2.GC_PR_BGD), labels), HOLE_ROUNDS)
    return without_holes(strict) & ~strict


def _looks_like(image: Image, ground: Mask) -> Mask:
    """The pixels whose colours are common in the `ground`, when set against the rest."""
    sides = (256 // COLOUR_STEP,) * 3
    bins = np.ravel_multi_index(tuple(np.moveaxis(image // COLOUR_STEP, 2, 0)), sides)

    def density(where: Mask) -> Array:
        counts = np.bincount(bins[where], minlength=np.prod(sides)).reshape(sides)
        return gaussian_filter(counts / max(where.sum(), 1), 1).ravel()

    return (density(ground) > GROUND_ODDS * density(~ground))[bins]


def _areas(mask: Mask) -> Array:
    """For each pixel of the mask, the area of its piece."""
    piece_of, statistics = pieces(mask)
    return statistics[piece_of, cv2.CC_STAT_AREA] * mask


def _without_specks(mask: Mask, least_area: float) -> Mask:
    return mask & (_areas(mask) >= least_area)
