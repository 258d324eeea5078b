"""Where good examples of a rigid part always show material, and where always ground."""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Affine, Array, Mask, Points
from streamshape.geometry.affine import about, compose, invert, scale_of, transform
from streamshape.geometry.morphology import grown, pieces, thicker_than
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length, trace_rings
from streamshape.learning.example import Example
from streamshape.learning.examples.normalised import NormalisedExample, as_photo
from streamshape.learning.shape.edge_models import exact_border
from streamshape.learning.shape.symmetry import unevenness
from streamshape.model.landmarks import GAUGE_STEPS, Gauge
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.differences import material_in
from streamshape.vision.inspection.flaws import LEAST_DEPTH_PX, grounds_of
from streamshape.vision.refinement.border_reader import SIZE_ERROR
from streamshape.vision.refinement.placing import steady_poses

MARGIN = 0.15  # of the part's mean side: how far extra material is followed
MOST_CELLS = 300_000
BORDER_POINTS, STEADY_POINTS = 32, 300
MASK_ERROR_PX = 2
DEVIATIONS = 3.0  # of the examples' outlines, within which a good part's may lie
STEADY = 1.2  # a stretch is steady if it varies less than this many times the median one
MOSTLY = 0.6  # share of the examples
GLINT_MARGIN, UNEVEN_MARGIN = 1.5, 1.5  # factors over what the examples show
UNCLEAR_PX = 6  # round a place where the examples' colours belie their masks, nothing is judged


def learn_gauge(
    first: NormalisedExample, to_view: Affine, placed: list[tuple[Example, Affine]]
) -> tuple[Gauge, list[Affine]]:
    """The gauge, and better maps than those beside the examples.

    All the maps start from the picture of the view's `first` example.
    """
    corners = np.concatenate(first.fine_rings)
    margin = MARGIN * math.sqrt(np.ptp(corners, axis=0).prod()) + 4 * LEAST_DEPTH_PX
    low, extent = np.floor(corners.min(0) - margin), np.ptp(corners, axis=0) + 2 * margin
    cell = max(math.sqrt(extent.prod() / MOST_CELLS), 1)
    to_picture = np.column_stack([np.eye(2) * cell, low])
    border = _edges_along([(first.fine_rings[0] - low) / cell], BORDER_POINTS)
    to_view = compose(to_view, to_picture)
    noise = UNEVEN_MARGIN * unevenness(exact_border(first)[0], first.taught_size)
    tolerance = max(LEAST_DEPTH_PX * scale_of(to_view), noise)
    gauge = Gauge(
        np.zeros(np.ceil(extent[::-1] / cell).astype(int), np.int16),
        to_view,
        border,
        border[:0],
        0.0,
        tolerance,
    )
    examples, poses = [example for example, _ in placed], [compose(pose, to_picture) for _, pose in placed]
    if len(examples) > 1:
        poses = [
            _by_centroid(gauge, example, pose, transform(invert(poses[0]), _centroid(examples[0])))
            for example, pose in zip(examples, poses, strict=True)
        ]
        for _ in range(2):
            gauge = _fitted(gauge, examples, poses)
            poses = [_steadied(gauge, example, pose) for example, pose in zip(examples, poses, strict=True)]
        # The view's coordinates are its first example's.
        gauge = replace(gauge, to_view=compose(compose(to_view, invert(to_picture)), poses[0]))
    return _fitted(gauge, examples, poses), [compose(pose, invert(poses[0])) for pose in poses]


def _by_centroid(gauge: Gauge, example: Example, pose: Affine, centroid: Points) -> Affine:
    """A start that no varying stretch has pulled, as it does a fit to the nearest edges."""
    growth = scale_of(pose) / scale_of(_in_file(gauge, example).to_view)
    return about(
        pose[:, :2] / (growth if abs(math.log(growth)) < SIZE_ERROR / 2 else 1), centroid, _centroid(example)
    )


def _steadied(gauge: Gauge, example: Example, pose: Affine) -> Affine:
    return steady_poses(_in_file(gauge, example), Pyramid(as_photo(example)), pose[None])[0]


def _in_file(gauge: Gauge, example: Example) -> Gauge:
    """With the taught size in the pixels of the example's picture, which may have been reduced."""
    return replace(gauge, to_view=gauge.to_view / scale_of(example.to_source))


def _centroid(example: Example) -> Points:
    return np.argwhere(example.mask).mean(0)[::-1]


def _fitted(gauge: Gauge, examples: list[Example], poses: list[Affine]) -> Gauge:
    inner, outer, unclear, glints = zip(
        *(_depths(gauge, *each) for each in zip(examples, poses, strict=True)), strict=True
    )
    inside = np.minimum(np.min(inner, 0), np.mean(inner, 0) - DEVIATIONS * np.std(inner, 0))
    mean, spread = np.mean(outer, 0), np.std(outer, 0)
    outside = np.maximum(np.max(outer, 0), mean + DEVIATIONS * spread)
    edges = gauge.border[:0]
    if len(examples) > 1:
        edges = _edges_along(trace_rings(mean > 0), STEADY_POINTS)
        edges[:, :2] += edges[:, 2:4] * ndimage.map_coordinates(mean, edges[:, 1::-1].T, order=1)[:, None]
        spreads = ndimage.map_coordinates(spread, edges[:, 1::-1].T, order=1)
        edges = edges[spreads <= max(STEADY * np.median(spreads), 0.7)]
    is_judged = np.mean(unclear, 0) < MOSTLY
    depths = np.rint(is_judged * np.where(inside > 0, inside, np.minimum(outside, 0)) * GAUGE_STEPS).astype(
        np.int16
    )
    return replace(gauge, depths=depths, steady_edges=edges, glint=GLINT_MARGIN * max(glints))


def _edges_along(rings: list[Points], count: int) -> Array:
    spacing, edges = sum(map(ring_length, rings)) / count, []
    for ring in rings:
        dense = resample_ring(ring, 8 * math.ceil(ring_length(ring) / spacing))
        dense = ndimage.gaussian_filter1d(dense, 8 / spacing, axis=0, mode="wrap")
        edges.append(np.column_stack([dense, outward_normals(dense), np.ones(len(dense))])[::8])
    return np.concatenate(edges).astype(np.float32)


def _depths(gauge: Gauge, example: Example, pose: Affine) -> tuple[Array, Array, Mask, float]:
    """How far each cell lies within what the ground doesn't run into, and within the outline.

    Both are negative outside. Also where its colours belie its mask, as a solder pad or a pale face does;
    and the radius of the largest patch within it that looks like ground.
    """
    size_wh = gauge.depths.shape[::-1]
    picture = Pyramid(as_photo(example)).crop(pose, size_wh)
    ground = grounds_of(picture, gauge, np.eye(2, 3)[None])[0]
    within = _signed_depths(
        cv2.warpAffine(example.mask.view(np.uint8), pose, size_wh, flags=cv2.WARP_INVERSE_MAP) > 0
    )
    material = material_in(picture, ground)
    belied = thicker_than(material != (within > 0), 2 * MASK_ERROR_PX)
    material &= within > -MASK_ERROR_PX
    labels, _ = pieces(~material, connectivity=4)
    glints = ~material & ~np.isin(labels, labels[within < 0])
    return (
        _signed_depths(material | glints),
        _signed_depths(material | (within > MASK_ERROR_PX)),
        grown(belied, UNCLEAR_PX),
        max(float(_signed_depths(glints).max()) + 0.5, 0),
    )


def _signed_depths(mask: Mask) -> Array:
    inside, outside = (
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for side in (mask, ~mask)
    )
    return np.where(mask, inside - 0.5, 0.5 - outside).clip(-1000, 1000)
