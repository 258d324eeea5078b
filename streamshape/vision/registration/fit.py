"""Fitting a shape's landmarks to a frame, on a crop of fixed size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import compose
from streamshape.geometry.polygons import split_rings
from streamshape.model.landmarks import Shape, Terms, View
from streamshape.model.types import Model
from streamshape.vision.features.edges import find_edges
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.registration.appearance import figure_of, flank_contrast
from streamshape.vision.registration.deformation import bend, complete_shifts, fit_affine
from streamshape.vision.registration.landmark_search import best_candidates, oriented_planes
from streamshape.vision.registration.mrf import ABSENT, most_likely

PASSES = 2
ARM_NATS = 8.0  # merit of arms that lie wholly on strong edges
CONTRAST_NATS = 0.3  # merit of one bin of earth mover's distance between a landmark's sides
ABSENT_SUPPORT = 0.1  # the arms' support that is no better than being absent
POSE_SLACK_PX = 3.0  # how far off a region's first guess usually is
FOLLOW_SLACK_PX = 2.5  # and a track's prediction
AFFINE_TOLERANCE_PX = 3.0
AFFINE_STIFFNESS = 0.03
NEIGHBOUR_TRUST = 0.06
_STILL = np.eye(2, 3)


@dataclass(frozen=True)
class Crop:
    """A frame, seen from a pose."""

    pose: Affine
    image: Image

    @classmethod
    def at(cls, pyramid: Pyramid, pose: Affine, size_wh: tuple[int, int]) -> "Crop":
        return cls(pose, pyramid.crop(pose, size_wh))

    @cached_property
    def edges(self) -> Array:
        return find_edges(self.image)

    @cached_property
    def planes(self) -> Array:
        return oriented_planes(self.edges)


@dataclass(frozen=True)
class Registration:
    """A shape's points lie in the crop at `correction` of where `bending` moves them."""

    shape: Shape
    crop: Crop
    correction: Affine
    bending: Array  # float32 (landmarks, 2)
    support: Array  # float32 (landmarks,), 0 where absent
    figure: Array | None = None  # of the crop, if the view has a use for it

    @cached_property
    def pose(self) -> Affine:
        """From the shape's own crop to the frame."""
        return compose(self.crop.pose, self.correction)

    @cached_property
    def contour(self) -> Points:
        return self.in_frame(self.shape.contour)

    @cached_property
    def box(self) -> Array:
        return _bounds(self.contour)

    @property
    def rings(self) -> list[Points]:
        return split_rings(self.contour, self.shape.ring_ends)

    def in_frame(self, points: Points) -> Points:
        return bend(points, self.shape.landmarks, self.bending, self.pose)


class _Candidates(NamedTuple):
    """Each array but the figure has a row for each landmark."""

    merits: Array
    shifts: Array  # from where the search began
    supports: Array
    start: Array  # that place, as a shift from where the shape has the landmark
    arms: Array
    figure: Array | None


def register_at(model: Model, pyramid: Pyramid, number: int, pose: Affine) -> Registration:
    """Full registration of one of the model's shapes."""
    return list(passes_at(model, pyramid, number, pose))[-1]


def passes_at(model: Model, pyramid: Pyramid, number: int, pose: Affine) -> Iterator[Registration]:
    """The fit after each pass, which starts from the one before."""
    shape, bending = model.shapes[number], None
    for _ in range(PASSES):
        crop = Crop.at(pyramid, pose, shape.size_wh)
        yield (fit := register(shape, model.views[shape.view], model.options.terms, crop, bending))
        pose, bending = fit.pose, fit.bending


def register(
    shape: Shape, view: View, terms: Terms, crop: Crop, bending: Array | None = None
) -> Registration:
    """One pass: the most likely candidates of all landmarks together."""
    still, stiffness, pair_stiffness = _priors(view, terms)
    start = still if bending is None else bending * f32(view.bending_kept)
    found = _candidates(shape, view, terms, crop, start, still, stiffness)
    absent = ARM_NATS * ABSENT_SUPPORT * terms.absent if terms.absent else -1e3
    return _settle(
        shape, crop, found, most_likely(found.merits, found.shifts, absent, view.pairs, pair_stiffness)
    )


def refit(model: Model, shape: Shape, crop: Crop, bending: Array) -> Registration:
    """The cheap local refit: each landmark takes the best place near where it was, with no pairs."""
    view, terms = model.views[shape.view], model.options.terms
    start = bending * f32(view.bending_kept)
    stiffness = np.full_like(bending, terms.location / FOLLOW_SLACK_PX**2)
    found = _candidates(shape, view, terms, crop, start, bending - start, stiffness)
    is_absent = terms.arms * found.supports[:, 0] < ABSENT_SUPPORT * terms.absent
    return _settle(shape, crop, found, np.where(is_absent, ABSENT, found.merits.argmax(1)))


def support_at(fit: Registration, bending: Array) -> Array:
    """The support that each landmark has within a pixel or two of where another bending puts it."""
    arms, _, shifts = _swung(fit.shape, bending, fit.correction)
    still, stiffness = np.zeros_like(shifts), np.ones_like(shifts)
    _, _, supports = best_candidates(fit.crop.planes, arms, ARM_NATS, still, stiffness)
    return supports[:, 0]


@lru_cache(maxsize=512)
def _priors(view: View, terms: Terms) -> tuple[Array, Array, Array]:
    """Each landmark's expected shift and its stiffness there, and each pair's stiffness."""
    weights = np.where(view.is_opposite, f32(terms.opposites), f32(terms.neighbours))[:, None]
    stiffness = terms.location / (view.spread + f32(POSE_SLACK_PX**2))
    return np.zeros_like(view.spread), stiffness, weights / view.pair_spread


def _candidates(
    shape: Shape, view: View, terms: Terms, crop: Crop, start: Array, expected: Array, stiffness: Array
) -> _Candidates:
    arms, flanks = shape.arms, shape.flanks
    if view.bending_kept and start.any():
        arms, flanks, start = _swung(shape, start, _STILL)
    figure_nats = view.figure_nats * terms.figure
    figure = figure_of(crop.image, shape) if figure_nats else None
    merits, shifts, supports = best_candidates(
        crop.planes, arms, ARM_NATS * terms.arms, expected, stiffness, figure, flanks, figure_nats
    )
    if terms.luminance or terms.hue:
        merits += CONTRAST_NATS * flank_contrast(crop.image, flanks, shifts, terms.luminance, terms.hue)
    return _Candidates(merits, shifts, supports, start, arms, figure)


def _swung(shape: Shape, bending: Array, matrix: Affine) -> tuple[Array, Array, Array]:
    """The arms, flanks and landmarks' shifts of the bent shape. A limb's edges turn as it swings."""
    moved, count = bend(shape.arm_points, shape.landmarks, bending, matrix), shape.arms[..., 0].size
    first, last = moved[: 2 * count].reshape(2, *shape.arms.shape[:2], 2)
    arms, along = shape.arms.copy(), last - first
    arms[..., :2], arms[..., 2] = (first + last) / 2, np.arctan2(along[..., 0], -along[..., 1]) + f32(np.pi)
    shifts = bend(shape.landmarks, shape.landmarks, bending, matrix) - shape.landmarks
    return arms, moved[2 * count :].reshape(shape.flanks.shape), shifts


def _settle(shape: Shape, crop: Crop, found: _Candidates, chosen: Array) -> Registration:
    shift, support, certainty = _choices(found.arms, found.shifts, found.supports, chosen)
    shift += found.start
    correction = fit_affine(shape.landmarks, shift, certainty, AFFINE_TOLERANCE_PX, AFFINE_STIFFNESS)
    bending = complete_shifts(shape.landmarks, shift, certainty, correction, NEIGHBOUR_TRUST)
    return Registration(shape, crop, correction, bending, support, found.figure)


@kernel
def _bounds(points: Points) -> Array:
    box = np.empty(4)
    for axis in range(2):
        box[axis] = box[axis + 2] = points[0, axis]
        for i in range(len(points)):
            box[axis], box[axis + 2] = min(box[axis], points[i, axis]), max(box[axis + 2], points[i, axis])
    return box


@kernel
def _choices(arms: Array, shifts: Array, supports: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """The chosen shifts, their support, and how certain each is: across its arms' edges, not along them."""
    shift, support = np.zeros((len(arms), 2), f32), np.zeros(len(arms), f32)
    certainty = np.zeros((len(arms), 3), f32)
    for n in range(len(arms)):
        if chosen[n] == ABSENT:
            continue
        shift[n, 0], shift[n, 1] = shifts[n, chosen[n], 0], shifts[n, chosen[n], 1]
        support[n] = supports[n, chosen[n]]
        for k in range(arms.shape[1]):
            cos, sin, weight = np.cos(arms[n, k, 2]), np.sin(arms[n, k, 2]), arms[n, k, 3] * support[n]
            certainty[n, 0] += weight * cos * cos
            certainty[n, 1] += weight * cos * sin
            certainty[n, 2] += weight * sin * sin
    return shift, support, certainty
