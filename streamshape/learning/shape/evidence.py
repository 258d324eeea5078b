"""The points at which a shape is compared with a frame."""

import numpy as np
from scipy import ndimage

from streamshape.arrays import Array, Image, Mask, Points
from streamshape.geometry.affine import scale_of, transform
from streamshape.geometry.polygons import outward_normals
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.vision.features.edges import find_edges
from streamshape.vision.features.profiles import locate_edges

MOST_BORDER_EDGES = 400
MOST_INNER_EDGES = 160
MOST_EXACT_EDGES = 144
COLOUR_SAMPLES = 200
EDGE_SPACING = 2.0  # crop pixels between neighbouring points of evidence
INNER_DEPTH = 2.5  # crop pixels inside the outline at which an edge is no longer the outline itself
SURROUND_DEPTH = (1.5, 9.0)  # crop pixels outside it that are the surroundings


def contour_normals(rings: list[Points]) -> Points:
    return np.concatenate(
        [outward_normals(ndimage.gaussian_filter1d(ring, 1, axis=0, mode="wrap")) for ring in rings]
    )


def as_edges(points: Points, normals: Points, weights: Array | float = 1.0) -> Array:
    directions = np.arctan2(normals[:, 1], normals[:, 0]) % np.pi
    return np.column_stack([points, directions, np.broadcast_to(weights, len(points))]).astype(np.float32)


def contour_edges(rings: list[Points]) -> Array:
    return as_edges(np.concatenate(rings), contour_normals(rings))


def border_edges(rings: list[Points]) -> Array:
    edges = contour_edges(rings)
    return _every(edges, min(MOST_BORDER_EDGES, round(len(edges) / EDGE_SPACING)))


def inner_edges(picture: Image, mask: Mask) -> Array:
    """The strongest edges well inside the mask, spaced out."""
    edges = find_edges(picture)
    strength = np.where(ndimage.distance_transform_edt(mask) > INNER_DEPTH, edges[..., 0], 0)
    rows, columns = np.nonzero(strength > 25)
    order = np.argsort(-strength[rows, columns].astype(int), kind="stable")
    blocks = (rows // int(EDGE_SPACING) * mask.shape[1] + columns // int(EDGE_SPACING))[order]
    order = order[np.sort(np.unique(blocks, return_index=True)[1])][:MOST_INNER_EDGES]
    rows, columns = rows[order], columns[order]
    weights = np.sqrt(strength[rows, columns] / 255)
    return np.column_stack([columns, rows, edges[rows, columns, 1] * (np.pi / 256), weights]).astype(
        np.float32
    )


def exact_edges(specimen: NormalisedExample, border: Array, inner: Array) -> Array:
    """Edges where the example itself has them, so that a mask's half pixel doesn't bias the pose."""
    if specimen.example.is_drawing:
        return _every(border, MOST_EXACT_EDGES)
    edges = _every(np.concatenate([border, inner]), MOST_EXACT_EDGES).copy()
    scale = scale_of(specimen.to_picture)
    normals = np.column_stack([np.cos(edges[:, 2]), np.sin(edges[:, 2])])
    normals_there = normals @ specimen.to_picture[:, :2].T / scale
    places = transform(specimen.to_picture, edges[:, :2])
    offsets, strengths = locate_edges(specimen.example.picture, places, normals_there, 2, max(scale / 3, 1))
    edges[:, :2] += normals * (offsets / scale)[:, None]
    edges[:, 3] = np.where(strengths > 0, 1, 0.1)
    return edges


def colour_samples(mask: Mask) -> tuple[Points, Points]:
    """Points spread over the inside, and over the surroundings."""
    depth, distance = ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask)
    inside = depth > 1.2 if (depth > 1.2).sum() > 0.4 * mask.sum() else mask
    outside = (distance > SURROUND_DEPTH[0]) & (distance < SURROUND_DEPTH[1])
    return _spread_over(inside), _spread_over(outside)


def _spread_over(mask: Mask) -> Points:
    points = np.argwhere(mask)[:, ::-1] if mask.any() else np.array([mask.shape[::-1]]) / 2
    chosen = np.sort(np.random.default_rng(0).permutation(len(points))[:COLOUR_SAMPLES])
    return np.ascontiguousarray(points[chosen], np.float32)


def _every(rows: Array, count: int) -> Array:
    return rows[np.linspace(0, len(rows), max(min(count, len(rows)), 1), endpoint=False).astype(int)]
