"""A flat part's pose in metres, from its outline.

An outline's affine pose knows nothing of perspective or the lens, and fits two opposite tilts equally well.
So both are tried: the part's contour is projected through the lens, and moved on to the frame's edges.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length
from streamshape.ros.camera import Camera

CONTOUR_SAMPLES = 128
SEARCH_STEPS = 6  # either way along a normal
PERSPECTIVE_SHARE = 0.05  # of the part's size: how far its contour may be from the affine one
EDGE_CONTRAST = 6.0  # grey levels across two steps; less is noise
ON_EDGE = 0.5  # search steps; an edge further from the contour counts for less and less
LEAST_SUPPORT = 0.4  # share of the contour that must end on an edge
EDGE_NOISE = 0.1  # pixels; the least that the covariance assumes
ITERATIONS = 3  # of Gauss-Newton, after each search
# Holds the turns that a contour doesn't fix, such as a disc's spin. Square pixels for a square radian.
_DAMPING = np.diag([0.0, 0.0, 0.0, 10.0, 10.0, 10.0]) + 1e-6 * np.eye(6)
_OFFSETS = np.arange(-SEARCH_STEPS - 2, SEARCH_STEPS + 3, dtype=np.float32)
_NEARNESS = np.exp(-0.5 * (_OFFSETS[2:-2] / (0.6 * SEARCH_STEPS)) ** 2)


@dataclass(frozen=True, eq=False)
class MetricPose:
    """The part's frame in the camera's. Its x and y are the taught picture's, from the centroid."""

    rotation: Array  # (3, 3)
    position: Array  # metres
    covariance: Array  # (6, 6): position, then turns round the camera's axes
    support: float  # share of the contour that lies on edges, weighted by closeness


@dataclass(frozen=True, eq=False)
class _Edges:
    """For each contour sample, a line in the frame: `normal . pixel = distance`."""

    normals: Points
    distances: Array
    found: Array  # bool
    step: float  # pixels


class FlatPart:
    def __init__(
        self, rings: Sequence[Points], points: dict[str, tuple[float, float]], metres_per_pixel: float
    ) -> None:
        """The rings and named points come in a view's own coordinates, and are kept in metres."""
        self._metres_per_pixel = metres_per_pixel
        self.points = {name: np.multiply(point, metres_per_pixel) for name, point in points.items()}
        self.rings = [np.asarray(ring, float) * metres_per_pixel for ring in rings]
        spacing = sum(map(ring_length, self.rings)) / CONTOUR_SAMPLES
        sampled = [resample_ring(ring, max(round(ring_length(ring) / spacing), 4)) for ring in self.rings]
        self._contour = np.concatenate(sampled)
        self._tangents = np.concatenate([outward_normals(ring) for ring in sampled])[:, ::-1] * (-1, 1)

    def locate(self, matrix: Affine, image: Image, camera: Camera) -> MetricPose | None:
        """The pose of the part that `matrix` maps into `image`, or None if the edges fit no flat part."""
        linear = matrix[:, :2] / self._metres_per_pixel
        pixels = self._contour @ linear.T + matrix[:, 2]
        step = max(PERSPECTIVE_SHARE * float(np.ptp(pixels, axis=0).max()) / SEARCH_STEPS, 1.0)
        rough = _find_edges(image, pixels, self._tangents @ linear.T, step)
        poses = []
        for rotation, position in _both_tilts(self._contour, camera.rays(pixels)):
            pose = self._fit(rotation, position, rough, camera)
            pixels, slopes = camera.project(self._contour @ pose.rotation[:, :2].T, pose.position)
            tangents = np.einsum("nij,nj->ni", slopes[..., :3], self._tangents @ pose.rotation[:, :2].T)
            poses.append(
                self._fit(pose.rotation, pose.position, _find_edges(image, pixels, tangents, 1), camera)
            )
        usable = [pose for pose in poses if pose.support >= LEAST_SUPPORT and pose.position[2] > 0]
        return _in_named_frame(max(usable, key=lambda pose: pose.support), camera) if usable else None

    def _fit(self, rotation: Array, position: Array, edges: _Edges, camera: Camera) -> MetricPose:
        for iteration in range(ITERATIONS):
            pixels, slopes = camera.project(self._contour @ rotation[:, :2].T, position)
            misses = edges.distances - np.einsum("ni,ni->n", edges.normals, pixels)
            slopes = np.einsum("ni,nij->nj", edges.normals, slopes)
            # Tolerant at first, while a large miss may be the pose's fault.
            tolerance = ON_EDGE * edges.step * (ITERATIONS - iteration)
            weights = edges.found / (1 + (misses / tolerance) ** 2) ** 2
            weighted = slopes.T * weights
            inverse = np.linalg.inv(weighted @ slopes + _DAMPING)
            move = inverse @ (weighted @ misses)
            position, rotation = position + move[:3], cv2.Rodrigues(move[3:])[0] @ rotation
        variance = max(weights @ misses**2 / (weights.sum() + 1e-9), EDGE_NOISE**2)
        return MetricPose(rotation, position, variance * inverse, float(weights.mean()))


def _in_named_frame(pose: MetricPose, camera: Camera) -> MetricPose:
    """From the lens's own frame to the one that its images name."""
    turn = np.kron(np.eye(2), camera.rotation)
    position = camera.rotation @ pose.position + camera.position
    return MetricPose(
        camera.rotation @ pose.rotation, position, turn @ pose.covariance @ turn.T, pose.support
    )


def _both_tilts(contour: Points, rays: Array) -> list[tuple[Array, Array]]:
    """The two poses under which a distant contour would lie on these rays."""
    # OpenCV's IPPE does this too, but fails at half turns, which a flipped part always has.
    x, y, _ = rays.mean(axis=0).tolist()
    facing = np.array([(1, 0, -x), (-x * y, 1 + x * x, -y), (x, y, 1)])
    facing /= np.linalg.norm(facing, axis=1, keepdims=True)
    seen = rays @ facing.T
    terms = np.column_stack([contour, np.ones(len(contour))])
    affine = np.linalg.solve(terms.T @ terms, terms.T @ (seen[:, :2] / seen[:, 2:])).T
    _, (longest, shortest), directions = np.linalg.svd(affine[:, :2])
    depth_slope = np.sqrt(1 - (shortest / longest) ** 2) * directions[1]
    position = np.append(affine[:, 2], 1) @ facing / longest
    planes = [np.vstack([affine[:, :2] / longest, sign * depth_slope]).T @ facing for sign in (1, -1)]
    return [(np.column_stack([*axes, np.cross(*axes)]), position) for axes in planes]


def _find_edges(image: Image, pixels: Points, tangents: Points, step: float) -> _Edges:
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
    return _Edges(normals, np.einsum("ni,ni->n", normals, pixels) + along, found, step)
