"""Each example's edges and surface, as alignment reads them."""

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import compose, invert, scale_of, transform
from streamshape.geometry.polygons import resample_ring, ring_length
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.shape.evidence import contour_normals
from streamshape.learning.shape.symmetry import is_round, near_symmetries, slips
from streamshape.learning.synthesis.scenes import Variation
from streamshape.model.types import EdgeModels
from streamshape.vision.alignment.edge_fit import place_edges
from streamshape.vision.features.profiles import edge_support, locate_edges
from streamshape.vision.proposal.sizes import octave_of
from streamshape.vision.scoring.colour_cues import tones_at

BORDER_POINTS = 80
INNER_POINTS = 32
INSIDE_POINTS = 80
MOST_EXACT_POINTS = 400
EXACT_SPACING_PX = 2.0
TURNING_SHARE = 0.4  # of the border's points, which go where it turns: a needle's ends place it lengthwise
STIFFNESS = 3e-4  # over the variance of the stretch
UNSEEN_WEIGHT = 0.25  # of a stretch of the outline that has no edge even in the example


def learn_edge_models(examples: list[NormalisedExample], variation: Variation) -> EdgeModels:
    exact, exact_ends = zip(*map(exact_border, examples), strict=True)
    symmetries = [
        near_symmetries(edges, scale_of(compose(example.to_picture, example.to_crop)), variation.rotation)
        for edges, example in zip(exact, examples, strict=True)
    ]
    border, inner, inside, tones, texture = (
        np.array(part, np.float32) for part in zip(*map(_read, examples), strict=True)
    )
    own_slips = [slips(edges, variation.rotation) for edges in exact]
    sizes = np.array([example.taught_size for example in examples])
    return EdgeModels(
        to_crop=np.array([example.to_crop for example in examples]),
        taught_sizes=sizes,
        size_limits=np.outer(sizes, variation.scale or (0, 1e6)),
        stiffness=STIFFNESS / variation.stretch**2,
        rough=np.array([_located_border(example, 0)[::2] for example in examples], np.float32),
        slips=np.array([np.resize(maps, (max(map(len, own_slips)), 2, 3)) for maps in own_slips]),
        border=border,
        inner=inner,
        inside=inside,
        tones=tones,
        texture=texture,
        exact=list(exact),
        exact_ends=list(exact_ends),
        is_round=np.array(list(map(is_round, exact, sizes)), np.uint8),
        near_symmetries=[turns for turns, _ in symmetries],
        distinctive=[edges for _, edges in symmetries],
    )


def _seen_at(example: NormalisedExample, finer: int) -> tuple[Image, Affine]:
    """The example, this many octaves finer than the cascade reads it; and its pose there."""
    to_picture = compose(example.to_picture, example.to_crop)
    image, to_image = example.pyramid.sampled_at(2 ** max(octave_of(scale_of(to_picture)) - finer, 0))
    return image, compose(to_image, to_picture)


def _located_border(example: NormalisedExample, finer: int) -> Array:
    """On the edges that a fit to the example itself would choose, such as a bright face within a dark rim."""
    image, to_image = _seen_at(example, finer)
    from_crop = compose(to_image, invert(example.to_crop))
    points, normals, lengths = _border([transform(from_crop, ring) for ring in example.rings])
    normals *= np.sign(np.linalg.det(to_image[:, :2]))
    if not example.example.is_drawing:
        offsets, _ = locate_edges(image, points, normals, 2, 1.0)
        points = points + normals * offsets[:, None]
        support = edge_support(image, points, normals, 1.0, example.pyramid.faint)[0]
        lengths = lengths * np.interp(support, (0.1, 0.4), (UNSEEN_WEIGHT, 1))
    return _as_edges(invert(to_image), points, normals, lengths / scale_of(to_image)).astype(np.float32)


def _read(example: NormalisedExample) -> tuple[Array, Array, Array, Array, float]:
    """From the example at the resolution at which an alignment of it is scored."""
    (image, to_image), border = _seen_at(example, 1), _located_border(example, 1)
    to_model, size, faint = invert(to_image), scale_of(to_image), example.pyramid.faint
    gradients = edge_support(
        image, *place_edges(border[None], np.zeros(1, np.int64), to_image[None]), 1.0, faint
    )[3]
    contrast = np.exp(np.average(np.log(gradients[:, 0] + faint), weights=border[:, 4]))

    depths = ndimage.distance_transform_edt(example.mask) * size / example.size
    deep = np.argwhere(depths >= min(1.5, 0.6 * depths.max()))[:, ::-1]
    inside = transform(invert(example.to_crop), deep[_spread_out(deep, INSIDE_POINTS)])
    places = transform(to_image, inside).astype(np.float32)

    grey = image.sum(2, dtype=np.float32) / np.sqrt(3, dtype=np.float32)
    slopes = np.dstack([cv2.Sobel(grey, -1, *order, ksize=1) for order in ((1, 0), (0, 1))])

    def slope_at(where: Points) -> Array:
        columns, rows = np.clip(where + 0.5, 0, np.array(image.shape[1::-1]) - 1).astype(int).T
        return slopes[rows, columns] * (not example.example.is_drawing)

    everywhere = np.round(transform(compose(to_image, invert(example.to_crop)), deep))
    slope = slope_at(everywhere)
    steepness = np.hypot(*slope.T)
    chosen = _spread_out(everywhere, INNER_POINTS, steepness)
    weights = np.interp(steepness[chosen], np.array([3, 8]) * example.pyramid.faint, (0, 1))
    inner = _as_edges(to_model, everywhere[chosen], slope[chosen], weights)
    coarse, to_coarse = _seen_at(example, 0)
    return (
        border,
        inner,
        inside,
        tones_at(coarse, transform(to_coarse, inside).astype(np.float32)),
        np.hypot(*slope_at(places).T).mean() / contrast,
    )


def _border(rings: list[Points]) -> tuple[Points, Points, Array]:
    """Points along the rings, closer where they turn; their normals; and the length that each stands for."""
    rings = [resample_ring(ring, max(round(2 * ring_length(ring)), 8)) for ring in rings]
    steps = np.concatenate([np.full(len(ring), ring_length(ring) / len(ring)) for ring in rings])
    smooth = [contour_normals([ndimage.gaussian_filter1d(ring, 2, axis=0, mode="wrap")]) for ring in rings]
    # Turning is measured over several pixels, so that a thread's teeth don't count as corners.
    turning = np.concatenate(
        [
            np.hypot(*ndimage.gaussian_filter1d(normals, 6, axis=0, order=1, mode="wrap").T)
            for normals in smooth
        ]
    )
    density = (1 - TURNING_SHARE) * steps / steps.sum() + TURNING_SHARE * turning / turning.sum()
    chosen = np.searchsorted(np.cumsum(density), (np.arange(BORDER_POINTS) + 0.5) / BORDER_POINTS)
    lengths = steps[chosen] / density[chosen] / BORDER_POINTS
    return np.concatenate(rings)[chosen], np.concatenate(smooth)[chosen], lengths


def exact_border(example: NormalisedExample) -> tuple[Array, Array]:
    """Edges where the example has them, so that a mask's half pixel doesn't bias the pose; and ring ends."""
    to_picture = compose(example.to_picture, example.to_crop)
    spacing = max(EXACT_SPACING_PX, sum(map(ring_length, example.fine_rings)) / MOST_EXACT_POINTS)
    rings = [
        ndimage.gaussian_filter1d(
            resample_ring(ring, 4 * round(ring_length(ring) / spacing)), 2, axis=0, mode="wrap"
        )
        for ring in example.fine_rings
        if ring_length(ring) > 4 * spacing
    ] or example.fine_rings[:1]
    points, normals = np.concatenate(rings)[::4], contour_normals(rings)[::4]
    weights = np.full(len(points), spacing / scale_of(to_picture))
    if not example.example.is_drawing:
        step = max(scale_of(example.to_picture) / 3, 1)
        offsets, contrasts = locate_edges(example.example.picture, points, normals, 2, step)
        points, weights = (
            points + normals * offsets[:, None],
            weights * (contrasts > 0.2 * np.median(contrasts)),
        )
    ends = -(-np.cumsum([len(ring) for ring in rings], dtype=np.int64) // 4)
    return _as_edges(invert(to_picture), points, normals, weights).astype(np.float32), ends


def _as_edges(to_model: Array, points: Points, normals: Points, weights: Array) -> Array:
    normals = normals @ to_model[:, :2].T
    return np.column_stack(
        [transform(to_model, points), normals / (np.hypot(*normals.T)[:, None] + 1e-12), weights]
    )


def _spread_out(points: Points, count: int, merits: Array | float = 1.0) -> list[int]:
    """Farthest-point sampling, which favours points of more merit."""
    chosen, gaps = [], np.hypot(*(points - points.mean(0)).T) + 1
    for _ in range(count):
        chosen.append(int((gaps * merits).argmax()))
        distances = np.hypot(*(points - points[chosen[-1]]).T)
        gaps = np.minimum(gaps, distances) if len(chosen) > 1 else distances
    return chosen
