"""Finding the object in a box, for training from boxes and for the teach page.

No one cut suits every scene: GrabCut shrinks thin parts away, and a threshold on colour takes in shadows.
So several are made, and the one that best follows edges and reaches the box's sides is kept.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from streamshape.arrays import Array, Image, Mask
from streamshape.geometry.morphology import (
    border_of,
    bounds,
    distance_to,
    grown,
    pieces,
    shrunk,
    thicker_than,
    without_holes,
)

SURROUND = 0.2  # share of a box's longer side, round it, from which the ground's colours are learned
OVERHANG_PX = 2  # a box drawn on the object's edge cuts off a rim, which must not be learned as ground
WORKING_SIDES = 120, 220  # pixels: the box and its surround are cut at a size within these
FINEST_SIDE = 1200  # pixels: the border is then placed at no more than this
GRAIN = 1.5  # grey levels of added noise, or a video's ripples on a flat ground count as another colour
COLOUR_STEP = 8  # grey levels to a bin of the colour histograms
CUT_ROUNDS = 3
REFINED = 3  # of the thresholds, the best this many are a start for GrabCut
ROUGH_LEAD = 1.12  # a threshold's border is ragged, so it needs this many times a cut's merit
SLACK_PX, SLACK = 8, 0.05  # an object may be this much shorter than its box: pixels, and a share of it
RARITIES = 0.15, 0.5  # a colour at most this common in the ground, against in the box, may be the object's
LEVELS = 0.5, 0.75, 1.0  # shares of Otsu's threshold on the difference from the ground's colour
CORNER = 0.04  # share of a crop's side, at each corner, that may be all there is of its ground
RIM_COST = 0.3  # share of its merit that a cut loses by taking the whole rim of a crop
SKIN = 0.08  # of the box's longer side: the ground's colours count against a cut only this near its border
LEAST_CONTRAST = 4.0  # grey levels a pixel across the border, beneath which nothing stands out
OVER_TEXTURE = 2.0  # and it must be this many times the ground's own
PIECE_GAP = 0.12  # of the box's longer side: between the pieces of one object
NECKS = 0.015, 0.03, 0.06, 0.12  # the same: half widths at which a touching neighbour may part from it
SAME_REACH = 0.9  # parting from a neighbour must leave this much of the object's reach
HOLE_ODDS = 0.5  # a colour that is this common in the ground, against in the object, may be a hole's
HOLE_WIDTH = 0.025  # of the box's longer side, and at least `LEAST_HOLE_PX`; a narrower one is a glint
LEAST_HOLE_PX = 4
HOLE_CONTRAST = 0.35  # of the outline's: most of the way round a hole, its edge is this clear


@dataclass(frozen=True)
class _Crop:
    """The box and its surround, at the working size."""

    image: Image
    boxed: Mask
    zoom: float  # its pixels to one of the picture's

    @cached_property
    def length(self) -> int:
        return max(self.boxed[bounds(self.boxed)].shape)

    @cached_property
    def is_tight(self) -> bool:
        """Whether there is too little round the box to learn the ground from."""
        return bool((~self.boxed).sum() < 2 * self.length)

    @cached_property
    def ground(self) -> Mask:
        return ~np.pad(self.boxed[2:-2, 2:-2], 2) if self.is_tight else ~self.boxed

    @cached_property
    def colours(self) -> Array:
        return cv2.GaussianBlur(self.image.astype(np.float32), (0, 0), 0.8)

    @cached_property
    def slopes(self) -> Array:
        """Rows x columns x channels x (down, across)."""
        return np.stack([np.gradient(self.colours, axis=axis) for axis in (0, 1)], axis=-1)

    @cached_property
    def ground_odds(self) -> Array:
        return self.rarity(self.ground, ~self.ground)

    @cached_property
    def foreignness(self) -> Array:
        """How far each colour in the box is from any that the ground has; a shadow counts for little."""
        apart = self.colours - np.median(self.colours[self.ground], axis=0)
        return (apart**2).sum(2) * (self.boxed & (self.ground_odds < RARITIES[1]))

    def rarity(self, ground: Mask, rest: Mask) -> Array:
        """For each pixel, how common its colour is in the `ground`, against in the `rest`."""
        sides = (256 // COLOUR_STEP,) * 3
        bins = np.ravel_multi_index(tuple(np.moveaxis(self.image // COLOUR_STEP, 2, 0)), sides)

        def density(where: Mask) -> Array:
            counts = np.bincount(bins[where], minlength=math.prod(sides)).reshape(sides)
            return gaussian_filter(counts / max(where.sum(), 1), 1).ravel()

        return (density(ground) / (density(rest) + 1e-9))[bins]

    def reach(self, mask: Mask) -> float:
        """The share of the box that the mask's own box fills, allowing for a loosely drawn one."""
        own, whole = (np.array(each[bounds(each)].shape) for each in (mask & self.boxed, self.boxed))
        needed = np.maximum((1 - SLACK) * whole - SLACK_PX * self.zoom, whole / 2)
        return float(np.minimum(own / needed, 1).prod())

    def contrasts(self, mask: Mask) -> Array:
        """The change of colour across each pixel of the mask's border, except along the picture's."""
        border = mask & ~shrunk(mask, 1)
        normals = np.stack(np.gradient(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.2)), -1)[border]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-6
        return np.linalg.norm(np.einsum("ncd,nd->nc", self.slopes[border], normals), axis=1)

    def merit(self, mask: Mask) -> float:
        filled = without_holes(mask)
        contrasts = self.contrasts(filled)
        if len(contrasts) < self.length / 4:
            return 0.0
        # In a tight crop the ground has the same border as the object, but more of the rim.
        apart = 1 - RIM_COST * border_of(filled).mean()
        # A glint has sharp edges too, but leaves the rest of the object unexplained.
        explained = (self.foreignness[filled].sum() + 1) / (self.foreignness.sum() + 1)
        pure = (self.ground_odds[filled & ~shrunk(filled, SKIN * self.length)] < RARITIES[1]).mean()
        # The root favours a border that is an edge all the way round over one with a few strong stretches.
        return float(np.sqrt(contrasts * explained * pure).mean() * self.reach(mask) * apart)


def cut_out(image: Image, box: Mask) -> Mask:
    """The object within `box`, which may be turned. It is empty where nothing stands out from the ground."""
    length = max(box[bounds(box)].shape)
    window = bounds(box, round(SURROUND * length) + 2 * OVERHANG_PX)
    picture = image[window]
    boxed = cv2.dilate(box[window].astype(np.uint8), np.ones((2 * OVERHANG_PX + 1,) * 2)) > 0
    side = max(boxed.shape)
    zoom = np.clip(side, *WORKING_SIDES) / side
    small = _resized(picture, zoom)
    noise = np.random.default_rng(0).normal(0, GRAIN, small.shape)
    crop = _Crop((small + noise).round().clip(0, 255).astype(np.uint8), _stretched(boxed, small), zoom)
    mask = np.zeros_like(box)
    if min(crop.boxed[bounds(crop.boxed)].shape) > 4 and _stands_out(crop, found := _best_cut(crop)):
        found = _with_holes(crop, found)
        fine = _resized(picture, min(FINEST_SIDE / side, 1))
        found = _on_edges(fine, _stretched(found, fine), max(fine.shape) / max(small.shape))
        mask[window] = boxed & _stretched(found, picture)
    return mask


def _best_cut(crop: _Crop) -> Mask:
    rough = sorted((_main_object(crop, marked) for marked in _thresholds(crop)), key=crop.merit)[-REFINED:]
    cuts = [_grab_cut(crop, crop.boxed, held=False), *(_grab_cut(crop, each, held=True) for each in rough)]
    best = max((_main_object(crop, cut) for cut in cuts), key=crop.merit)
    return rough[-1] if crop.merit(rough[-1]) > ROUGH_LEAD * crop.merit(best) else best


def _thresholds(crop: _Crop) -> Iterator[Mask]:
    """Ways to mark what is unlike the ground, also outside the box."""
    for most in RARITIES:
        yield cv2.GaussianBlur((crop.ground_odds < most).astype(np.float32), (0, 0), 1) > 0.5
    grounds = [crop.colours[crop.ground]]
    if crop.is_tight:  # the object may then have most of the rim
        side = math.ceil(CORNER * crop.length)
        ends = np.s_[:side], np.s_[-side:]
        grounds += [crop.colours[rows, columns].reshape(-1, 3) for rows in ends for columns in ends]
    for ground in grounds:
        apart = np.linalg.norm(crop.colours - np.median(ground, axis=0), axis=2).clip(0, 255)
        otsu = cv2.threshold(apart[crop.boxed].astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0]
        for level in LEVELS:
            yield apart > level * (otsu + 1)


def _grab_cut(crop: _Crop, start: Mask, held: bool) -> Mask:
    """With the middle of the `start` held, a thin part can't be shrunk away."""
    labels = np.where(start, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    if held:
        depth = distance_to(~start)
        labels[(depth > 1) & (depth >= 0.7 * cv2.dilate(depth, np.ones((9, 9))))] = cv2.GC_FGD
    labels[crop.ground if not held else ~crop.boxed] = cv2.GC_BGD
    if min((labels & 1).sum(), (~labels & 1).sum()) < 16:  # too few to learn colours from
        return np.zeros_like(start)
    cv2.setRNGSeed(0)
    colour_models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(crop.image, labels, (0, 0, 0, 0), *colour_models, CUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    cut = (labels & 1).astype(bool)
    # What has its colours outside the box shows which of its pieces are neighbours.
    return cut | (~crop.boxed & (crop.rarity(~cut & crop.boxed, cut) < 1))


def _main_object(crop: _Crop, marked: Mask) -> Mask:
    """The piece that reaches furthest across the box, with those near it that take it further."""
    beyond = marked & ~grown(crop.boxed, NECKS[1] * crop.length)
    labels, stats = pieces(marked & crop.boxed)
    if len(stats) == 1:
        return np.zeros_like(marked)
    first, *others = 1 + np.argsort(-stats[1:, 2] * stats[1:, 3] - stats[1:, 4], kind="stable")[:8]
    whole = labels == first
    linked, _ = pieces(marked)
    is_neighbour = np.isin(linked, linked[beyond])
    for label in others:
        piece = labels == label
        if (
            stats[label, 4] > 0.05 * stats[first, 4]
            and not is_neighbour[piece].any()
            and SAME_REACH * crop.reach(whole | piece) > crop.reach(whole)
            and distance_to(whole)[piece].min() < PIECE_GAP * crop.length
        ):
            whole |= piece
    return _parted(crop, whole, marked, beyond) if is_neighbour[whole].any() else whole


def _parted(crop: _Crop, whole: Mask, marked: Mask, beyond: Mask) -> Mask:
    """Without what hangs on by a neck and goes on outside the box."""
    depth = distance_to(~((marked & ~crop.boxed) | without_holes(whole)))
    for neck in NECKS:
        radius = neck * crop.length
        cores, _ = pieces(depth > radius)
        theirs = np.isin(cores, cores[beyond]) & (cores > 0)
        ours = (cores > 0) & ~theirs & without_holes(whole)
        if ours.any() and theirs.any():
            kept = whole & (distance_to(ours) < distance_to(theirs))
            if crop.reach(kept) > SAME_REACH * crop.reach(whole):
                return _largest_piece(kept)
    return whole


def _largest_piece(mask: Mask) -> Mask:
    labels, stats = pieces(mask)
    return labels == 1 + stats[1:, 4].argmax()


def _stands_out(crop: _Crop, mask: Mask) -> bool:
    if not crop.merit(mask):
        return False
    around = ~grown(without_holes(mask), 3)
    texture = np.median(np.linalg.norm(crop.slopes[around], axis=1)) if around.any() else 0
    return bool(np.median(crop.contrasts(without_holes(mask))) > max(LEAST_CONTRAST, OVER_TEXTURE * texture))


def _with_holes(crop: _Crop, mask: Mask) -> Mask:
    """Open where the ground's colours show within a clear edge, and nowhere else."""
    filled = without_holes(mask)
    shows = filled & (crop.rarity(~grown(filled, 2), filled) > HOLE_ODDS)
    wide = thicker_than(shows, max(HOLE_WIDTH * crop.length, LEAST_HOLE_PX * crop.zoom))
    labels, _ = pieces(shows | (filled & ~mask), connectivity=4)
    is_rim = filled & ~shrunk(np.pad(filled, 1), 1)[1:-1, 1:-1]
    least_contrast = HOLE_CONTRAST * np.median(crop.contrasts(filled))
    for label in np.setdiff1d(labels[wide], labels[is_rim]):
        hole = without_holes(labels == label)
        if shows[hole].mean() > 0.5 and np.percentile(crop.contrasts(hole), 25) > least_contrast:
            filled &= ~hole
    return filled


def _on_edges(picture: Image, mask: Mask, coarseness: float) -> Mask:
    """Each pixel near the border joins the side whose colour, close by, it is more like."""
    band = max(coarseness, 1)
    colours = picture.astype(np.float32)
    inside, outside = shrunk(mask, band), ~grown(mask, band)
    distances, is_known = [], ~inside & ~outside
    for side in inside, outside:
        weight = cv2.GaussianBlur(side.astype(np.float32), (0, 0), 1.5 * band)
        near = cv2.GaussianBlur(colours * side[..., None], (0, 0), 1.5 * band) / (weight[..., None] + 1e-6)
        distances.append(np.linalg.norm(colours - near, axis=2))
        is_known &= weight > 0.01
    # Where the sides are alike, or a pixel is like neither, the border stays where it is.
    lead = (distances[1] - distances[0]) / (distances[0] + distances[1] + 4 * LEAST_CONTRAST)
    prior = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), band) - 0.5
    moved = np.where(is_known, cv2.GaussianBlur(lead, (0, 0), 0.6) + 0.5 * prior > 0, mask)
    return _without_specks(~_without_specks(~moved, ~mask & outside), mask & inside if inside.any() else mask)


def _without_specks(mask: Mask, sure: Mask) -> Mask:
    labels, stats = pieces(mask)
    return mask & (np.isin(labels, labels[sure]) | (stats[labels, 4] >= LEAST_HOLE_PX**2))


def _resized(picture: Image, zoom: float) -> Image:
    size_wh = [max(round(side * zoom), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size_wh, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _stretched(mask: Mask, like: Image) -> Mask:
    return cv2.resize(mask.astype(np.uint8) * 255, like.shape[1::-1]) > 127
