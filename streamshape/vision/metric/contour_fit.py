"""All six degrees of freedom, fitted through the lens so that points in space lie on a frame's edges.

Nothing here takes the points to be in a plane.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import project
from streamshape.outline import Pose3d

SEARCH_STEPS = 6  # either way along a normal
EDGE_CONTRAST = 6.0  # grey levels across two steps; less is noise
ON_EDGE = 0.5  # search steps; an edge further from the contour counts for less and less
EDGE_NOISE = 0.1  # pixels; the least that the covariance assumes
ITERATIONS = 3  # of Gauss-Newton, after each search
# Holds the turns that a contour doesn't fix, such as a disc's spin. Square pixels for a square radian.
_DAMPING = np.diag([0.0, 0.0, 0.0, 10.0, 10.0, 10.0]) + 1e-6 * np.eye(6)
_OFFSETS = np.arange(-SEARCH_STEPS - 2, SEARCH_STEPS + 3, dtype=np.float32)
_NEARNESS = np.exp(-0.5 * (_OFFSETS[2:-2] / (0.6 * SEARCH_STEPS)) ** 2)


@dataclass(frozen=True, eq=False)
class EdgeLines:
    """For each point of a contour, a line in the frame: `normal . pixel = distance`."""

    normals: Points
    distances: Array
    found: Array  # bool
    step: float  # pixels


def fit_contour(contour: Array, start: Pose3d, edges: EdgeLines, camera: Camera) -> tuple[Pose3d, float]:
    """The pose of `contour` (n, 3), and the share of it that then lies on edges, weighted by closeness."""
    rotation, translation = start.rotation, start.translation
    for iteration in range(ITERATIONS):
        pixels, slopes = project(camera, contour @ rotation.T, translation)
        misses = edges.distances - np.einsum("ni,ni->n", edges.normals, pixels)
        slopes = np.einsum("ni,nij->nj", edges.normals, slopes)
        # Tolerant at first, while a large miss may be the pose's fault.
        tolerance = ON_EDGE * edges.step * (ITERATIONS - iteration)
        weights = edges.found / (1 + (misses / tolerance) ** 2) ** 2
        weighted = slopes.T * weights
        inverse = np.linalg.inv(weighted @ slopes + _DAMPING)
        move = inverse @ (weighted @ misses)
        translation, rotation = translation + move[:3], cv2.Rodrigues(move[3:])[0] @ rotation
    variance = max(weights @ misses**2 / (weights.sum() + 1e-9), EDGE_NOISE**2)
    return Pose3d(rotation, translation, variance * inverse), float(weights.mean())


def edges_at(image: Image, contour: Array, tangents: Array, pose: Pose3d, camera: Camera) -> EdgeLines:
    """The edges within a few pixels of where `contour` and its `tangents`, both (n, 3), are seen."""
    pixels, slopes = project(camera, contour @ pose.rotation.T, pose.translation)
    return find_edges(image, pixels, np.einsum("nij,nj->ni", slopes[..., :3], tangents @ pose.rotation.T), 1)


def find_edges(image: Image, pixels: Points, tangents: Points, step: float) -> EdgeLines:
    """The strongest edge near each pixel, across its tangent, to a fraction of a step."""
    normals = tangents[:, ::-1] * (1, -1) / (np.hypot(*tangents.T)[:, None] + 1e-9)
    x, y = (pixels.T[..., None] + step * normals.T[..., None] * _OFFSETS).astype(np.float32)
    profiles = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    changes = profiles[:, 2:] - profiles[:, :-2]
    contrast = np.sqrt(np.einsum("nkc,nkc->nk", changes, changes))
    before, middle, after = contrast[:, :-2], contrast[:, 1:-1], contrast[:, 2:]
    peaks = middle * ((middle >= before) & (middle > after))
    best = np.arange(len(pixels)), (peaks * _NEARNESS).argmax(axis=1)
    before, peak, after = before[best], peaks[best], after[best]
    found = (peak > EDGE_CONTRAST) & ((pixels >= 0) & (pixels <= np.array(image.shape[1::-1]) - 1)).all(
        axis=1
    )
    between = 0.5 * (after - before) / np.where(found, 2 * peak - before - after, np.inf)
    along = step * (best[1] - SEARCH_STEPS + between)
    return EdgeLines(normals, np.einsum("ni,ni->n", normals, pixels) + along, found, step)
