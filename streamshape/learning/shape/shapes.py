"""From corresponded examples to a view and its mixture of shapes."""

from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import invert, transform
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape import evidence, landmarks
from streamshape.model.landmarks import Shape, Template, View
from streamshape.model.types import CHANNELS
from streamshape.vision.registration.deformation import bend

NO_EDGES = np.zeros((0, 4), np.float32)
NO_TEMPLATE = Template(np.zeros((0, 0, CHANNELS), np.float32), 0.0)


@dataclass(frozen=True)
class Prior:
    """Deviations, in crop pixels, that the imaginary example of the Normal-Wishart prior has."""

    location: float
    pair: float
    pair_growth: float  # for each pixel between the pair
    bending_kept: float = 0.0  # these two are as `View` has them
    figure_nats: float = 0.0


PHOTOS = Prior(2.0, 0.8, 0.08)
# A real object's limbs are seldom where an artist put them. Its colours keep so loose a fit off clutter.
DRAWINGS = Prior(9.0, 2.8, 0.18, bending_kept=0.8, figure_nats=6.0)
PRIOR_PERSISTENCE = 0.4
ARM_PRIOR_PX = 1.5
VARIATION_KEPT = 0.6  # of the examples' differences; the mixture of shapes accounts for the rest


@dataclass(frozen=True)
class Form:
    """A shape before it has landmarks. `anchors` correspond, one by one, between the forms of a view."""

    rings: list[Points]
    size_wh: tuple[int, int]
    anchors: Points
    specimen: NormalisedExample | None  # None for a view's mean


def affine_between(source: Points, target: Points) -> Affine:
    return np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target, rcond=None)[0].T.copy()


def carry(points: Points, source: Points, target: Points) -> Points:
    """The points, moved as the `source` points near them must move to become `target`."""
    matrix = affine_between(source, target)
    rest = transform(invert(matrix), target) - source
    points, source, rest = (np.ascontiguousarray(array, np.float32) for array in (points, source, rest))
    return bend(points, source, rest, matrix).astype(float)


def build_view(forms: list[Form], ring_ends: Array, prior: Prior) -> tuple[View, list[Shape]]:
    """`ring_ends` divide the anchors into rings. Templates and the view's own coordinates are added later."""
    inner = [
        evidence.inner_edges(f.specimen.picture, f.specimen.mask) if f.specimen else NO_EDGES for f in forms
    ]
    places, on_outline = _place_landmarks(forms, inner, ring_ends)
    pairs, is_opposite = landmarks.choose_pairs(places[0], on_outline)
    aligned = _as_each_example_has(places[0], forms[0], forms)
    offsets = aligned[:, pairs[:, 0]] - aligned[:, pairs[:, 1]]
    pair_prior = prior.pair + prior.pair_growth * np.linalg.norm(offsets[0], axis=1, keepdims=True)
    # Clip art agrees with itself more than with the world, so the prior must not fade as fast as 1 / n.
    persistence = len(aligned) ** PRIOR_PERSISTENCE
    view = View(
        rings=forms[0].rings,
        spread=landmarks.posterior_variance(aligned, prior.location * persistence),
        pairs=pairs,
        pair_spread=landmarks.posterior_variance(offsets, pair_prior * persistence),
        is_opposite=is_opposite,
        points={},
        bending_kept=prior.bending_kept,
        figure_nats=prior.figure_nats,
    )
    return view, [_build_shape(*parts, forms) for parts in zip(forms, places, inner, strict=True)]


def _place_landmarks(forms: list[Form], inner: list[Array], ring_ends: Array) -> tuple[Array, int]:
    """Landmarks (forms, n, 2), and how many of them, from the first, run round the outer ring."""
    anchors = np.array([form.anchors for form in forms])
    rings = zip([0, *ring_ends[:-1]], ring_ends, strict=True)
    indices = np.concatenate([a + landmarks.prune_by_description_length(anchors[:, a:b]) for a, b in rings])
    indices = indices[landmarks.spaced_out(anchors.mean(0)[indices], landmarks.MOST_LANDMARKS * 7 // 8)]
    places = anchors[:, indices]
    for number, form in enumerate(forms):
        points = np.concatenate([*form.rings, inner[number][:, :2]])
        extra = points[
            landmarks.uncovered(points, places[number], landmarks.MOST_LANDMARKS - places.shape[1])
        ]
        places = np.concatenate(
            [places, [carry(extra, form.anchors, other.anchors) for other in forms]], axis=1
        )
    return places.astype(np.float32), int((indices < ring_ends[0]).sum())


def _as_each_example_has(points: Points, form: Form, forms: list[Form]) -> Array:
    """(examples, n, 2): where each example has these points of `form`, less its affine difference."""
    found = [
        transform(
            invert(affine_between(form.anchors, other.anchors)), carry(points, form.anchors, other.anchors)
        )
        for other in forms
        if other.specimen or other is form
    ]
    return points + VARIATION_KEPT * (np.array(found) - points)


def _build_shape(form: Form, places: Points, inner: Array, forms: list[Form]) -> Shape:
    arms, flanks = landmarks.arms_and_flanks(places, form.rings, inner)
    reached = _as_each_example_has(arms[..., :2].reshape(-1, 2), form, forms).reshape(-1, *arms.shape[:2], 2)
    offsets = reached - _as_each_example_has(places, form, forms)[:, :, None]
    arms[..., 3] /= np.sqrt(landmarks.posterior_variance(offsets, ARM_PRIOR_PX).sum(2))
    arms[..., 3] /= np.maximum(arms[..., 3].sum(1, keepdims=True), 1e-6)
    mask = fill_rings(form.rings, form.size_wh)
    border = evidence.border_edges(form.rings)
    inside, outside = evidence.colour_samples(mask)
    return Shape(
        view=0,
        to_view=affine_between(form.anchors, forms[0].anchors),
        picture=form.specimen.picture if form.specimen else silhouette(form.rings, form.size_wh),
        contour=np.concatenate(form.rings).astype(np.float32),
        ring_ends=np.cumsum([len(ring) for ring in form.rings], dtype=np.int64),
        margin=form.specimen.margin if form.specimen else 0.0,
        border_edges=border,
        inner_edges=inner,
        exact_edges=evidence.exact_edges(form.specimen, border, inner) if form.specimen else border,
        inside=inside,
        outside=outside,
        landmarks=np.ascontiguousarray(places),
        arms=arms,
        flanks=flanks,
        fine=NO_TEMPLATE,
        blob=NO_TEMPLATE,
    )


def silhouette(rings: list[Points], size_wh: tuple[int, int]) -> Array:
    """The paper's ideal image: the shape, and nothing else."""
    return np.repeat(np.where(fill_rings(rings, size_wh), 40, 230).astype(np.uint8)[..., None], 3, axis=2)
