"""A flat part's pose in metres, from its outline.

An outline's affine pose knows nothing of perspective or the lens, and fits two opposite tilts equally well.
So both are tried: the part's contour is projected through the lens, and moved on to the frame's edges.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length
from streamshape.geometry.projection import project, rays
from streamshape.outline import Pose3d
from streamshape.vision.metric.contour_fit import SEARCH_STEPS, edges_at, find_edges, fit_contour

CONTOUR_SAMPLES = 128
PERSPECTIVE_SHARE = 0.05  # of the part's size: how far its contour may be from the affine one
LEAST_SUPPORT = 0.4  # share of the contour that must end on an edge
AXIS_SHARE = 0.4  # of the part's size: the length of the axes that are drawn


class FlatPart:
    """Its x and y are the taught picture's, from the centroid, and z points into that picture."""

    def __init__(
        self, rings: Sequence[Points], points: dict[str, tuple[float, float]], metres_per_pixel: float
    ) -> None:
        """The rings and named points come in a view's own coordinates, and are kept in metres."""
        self._metres_per_pixel = metres_per_pixel
        self.points = {name: np.multiply(point, metres_per_pixel) for name, point in points.items()}
        self.rings = [np.asarray(ring, float) * metres_per_pixel for ring in rings]
        self.size = float(np.ptp(np.concatenate(self.rings), axis=0).max())
        spacing = sum(map(ring_length, self.rings)) / CONTOUR_SAMPLES
        sampled = [resample_ring(ring, max(round(ring_length(ring) / spacing), 4)) for ring in self.rings]
        tangents = np.concatenate([outward_normals(ring) for ring in sampled])[:, ::-1] * (-1, 1)
        self._contour, self._tangents = np.concatenate(sampled) @ np.eye(2, 3), tangents @ np.eye(2, 3)
        self._axes = AXIS_SHARE * self.size * np.eye(4, 3, -1)

    def locate(self, matrix: Affine, image: Image, camera: Camera) -> Pose3d | None:
        """The pose of the part that `matrix` maps into `image`, or None if the edges fit no flat part."""
        contour, linear = self._contour, matrix[:, :2] / self._metres_per_pixel
        pixels = contour[:, :2] @ linear.T + matrix[:, 2]
        step = max(PERSPECTIVE_SHARE * float(np.ptp(pixels, axis=0).max()) / SEARCH_STEPS, 1.0)
        rough = find_edges(image, pixels, self._tangents[:, :2] @ linear.T, step)
        fits = []
        for start in _both_tilts(contour[:, :2], rays(camera, pixels)):
            pose, _ = fit_contour(contour, start, rough, camera)
            fine = edges_at(image, contour, self._tangents, pose, camera)
            pose, support = fit_contour(contour, pose, fine, camera)
            if support >= LEAST_SUPPORT and pose.translation[2] > 0:
                fits.append((pose, support))
        if not fits:
            return None
        pose, _ = max(fits, key=lambda fit: fit[1])
        return replace(pose, axes=project(camera, self._axes @ pose.rotation.T, pose.translation)[0])


def _both_tilts(contour: Points, sights: Array) -> list[Pose3d]:
    """The two poses under which a distant contour would lie on these rays."""
    # OpenCV's IPPE does this too, but fails at half turns, which a flipped part always has.
    x, y, _ = sights.mean(axis=0).tolist()
    facing = np.array([(1, 0, -x), (-x * y, 1 + x * x, -y), (x, y, 1)])
    facing /= np.linalg.norm(facing, axis=1, keepdims=True)
    seen = sights @ facing.T
    terms = np.column_stack([contour, np.ones(len(contour))])
    affine = np.linalg.solve(terms.T @ terms, terms.T @ (seen[:, :2] / seen[:, 2:])).T
    _, (longest, shortest), directions = np.linalg.svd(affine[:, :2])
    depth_slope = np.sqrt(1 - (shortest / longest) ** 2) * directions[1]
    position = np.append(affine[:, 2], 1) @ facing / longest
    planes = [np.vstack([affine[:, :2] / longest, sign * depth_slope]).T @ facing for sign in (1, -1)]
    return [Pose3d(np.column_stack([*axes, np.cross(*axes)]), position) for axes in planes]
