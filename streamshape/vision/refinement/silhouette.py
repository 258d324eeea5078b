"""A solid's silhouette at its pose, and that pose in metres."""

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.polygons import clipped, split_rings, trace_rings
from streamshape.geometry.projection import project
from streamshape.model.solid import CROP_CORNERS, Solid
from streamshape.outline import Pose3d
from streamshape.vision.inspection.measuring import measure_rings
from streamshape.vision.refinement.tracing import hide_landmarks
from streamshape.vision.solids.close_up import facing
from streamshape.vision.solids.locating import Located
from streamshape.vision.solids.raster import rasterise
from streamshape.vision.traced import Traced

DRAWN_RADII = (60.0, 200.0)  # pixels: the frame's own resolution, within these
AXIS_RADII = 0.8
_AXES = AXIS_RADII * np.eye(4, 3, -1)
# Information that leaves a turn which nothing fixes, as about an axis of symmetry, a deviation of a radian.
_PRIOR = np.diag([1e-6] * 3 + [1.0] * 3)


def pixels_of(points: Array, pose: Array, camera: Camera) -> Points:
    return project(camera, points @ pose[:, :3].T, pose[:, 3].copy())[0]


def nearest_shape(solid: Solid, pose: Array, camera: Camera) -> tuple[int, Affine]:
    """The taught view that is most like this one, and the map from its crop to the frame."""
    assert solid.views
    number = int((solid.views.shape_rotations[:, 2] @ (pose[:, 3] @ pose[:, :3])).argmax())
    corners = pixels_of(solid.views.planes[number], pose, camera)
    return number, cv2.getAffineTransform(CROP_CORNERS, corners.astype(np.float32))


def cover_of(solid: Solid, located: Located) -> tuple[Array, Affine, float]:
    """Its silhouette, 1 or 0; the map into that from the frame; and its thickness there, in pixels."""
    mask, turn, focal = _drawn(solid, located)
    corners = np.array([(0.5, 0.5), (0.75, 0.5), (0.5, 0.75)], np.float32) * (len(mask) - 1)
    sights = (corners - (len(mask) - 1) / 2) @ (turn[:2] / focal)
    pixels, cover = project(located.close_up.camera, sights, turn[2])[0], mask.view(np.uint8)
    thickness = (
        2 * float(mask.sum()) / max(cv2.countNonZero(cover - cv2.erode(cover, np.ones((3, 3), np.uint8))), 1)
    )
    return cover.astype(np.float32), cv2.getAffineTransform(pixels.astype(np.float32), corners), thickness


def _drawn(solid: Solid, located: Located) -> tuple[Array, Array, float]:
    """Its mask as a pinhole camera aimed at it sees it; the turn to that camera; and its focal length."""
    pose, camera = located.pose, located.close_up.camera
    turn, distance = facing(pose[:, 3]), float(np.linalg.norm(pose[:, 3]))
    radius = min(max(camera.focal[0] / distance, DRAWN_RADII[0]), DRAWN_RADII[1])
    focal, side = radius * max(distance**2 - 1, 0.5) ** 0.5, 2 * int(radius) + 6
    return rasterise(solid.unit_vertices, solid.mesh.triangles, turn @ pose, focal, side)[0] >= 0, turn, focal


def outline_solid(
    solid: Solid, shape: int, affine: Affine, located: Located, frame_wh: tuple[int, int]
) -> Traced:
    assert solid.views
    pose, camera = located.pose, located.close_up.camera
    mask, turn, focal = _drawn(solid, located)
    traced = [_smoothed(ring) for ring in trace_rings(mask) if len(ring) > 12]
    named = (np.array([(0, 0, 0), *solid.points.values()]) - solid.symmetries.centre) / solid.radius
    points = np.concatenate([named[:1] + _AXES, named[1:], solid.views.landmarks[shape]])
    sights = [(ring - (len(mask) - 1) / 2) @ (turn[:2] / focal) + turn[2] for ring in traced]
    # All through the lens at once, as each call costs more than its points do.
    parts = [points @ pose[:, :3].T + pose[:, 3], *sights]
    pixels = project(camera, np.concatenate(parts), np.zeros(3))[0]
    own, *rings = split_rings(pixels, np.cumsum([len(part) for part in parts]))
    rings = rings or [located.contour[:, :2].astype(float)]  # of a sheet, seen edge on
    axes, named, landmarks = split_rings(
        own, np.array([len(_AXES), len(_AXES) + len(solid.points), len(own)])
    )
    contour = located.contour[:, :2]
    nearest = (np.einsum("ij,ij->i", contour, contour) / 2 - landmarks @ contour.T).argmin(1)
    hide_landmarks(landmarks, located.contour[nearest, 4], frame_wh)
    return Traced(
        affine,
        rings,
        clipped(rings, frame_wh),
        None,
        landmarks,
        located.coverage,
        located.fit_error,
        measure_rings(rings),
        points=dict(zip(solid.points, named, strict=True)),
        pose3d=_in_metres(solid, located, axes),
    )


def _smoothed(ring: Points) -> Points:
    """Means of five points, at every third."""
    return cv2.blur(np.concatenate([ring[-2:], ring, ring[:2]]), (1, 5))[2:-2:3]


def _in_metres(solid: Solid, located: Located, axes: Points) -> Pose3d:
    rotation = located.pose[:, :3]
    x, y, z = centre = rotation @ solid.symmetries.centre
    # A turn about the centre also shifts the mesh's origin.
    slopes = np.diag([solid.radius] * 3 + [1.0] * 3)
    slopes[:3, 3:] = (0, -z, y), (z, 0, -x), (-y, x, 0)
    covariance = slopes @ np.linalg.inv(located.information + _PRIOR) @ slopes.T
    return Pose3d(rotation, solid.radius * located.pose[:, 3] - centre, (covariance + covariance.T) / 2, axes)
