"""A solid's silhouette at its pose, and that pose in metres."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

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


def pixels_of(points: Array, pose: Array, camera: Camera) -> Points:
    return project(camera, points @ pose[:, :3].T, pose[:, 3].copy())[0]


def nearest_shape(solid: Solid, pose: Array, camera: Camera) -> tuple[int, Affine]:
    """The taught view that is most like this one, and the map from its crop to the frame."""
    assert solid.views
    number = int((solid.views.shape_rotations[:, 2] @ (pose[:, 3] @ pose[:, :3])).argmax())
    corners = pixels_of(solid.views.planes[number], pose, camera)
    return number, cv2.getAffineTransform(CROP_CORNERS, corners.astype(np.float32))


def outline_solid(
    solid: Solid, shape: int, affine: Affine, located: Located, frame_wh: tuple[int, int]
) -> Traced:
    assert solid.views
    pose, camera = located.pose, located.camera
    turn, distance = facing(pose[:, 3]), float(np.linalg.norm(pose[:, 3]))
    radius = min(max(camera.focal[0] / distance, DRAWN_RADII[0]), DRAWN_RADII[1])
    focal, side = radius * max(distance**2 - 1, 0.5) ** 0.5, 2 * int(radius) + 6
    traced = trace_rings(
        rasterise(solid.unit_vertices, solid.mesh.triangles, turn @ pose, focal, side)[0] >= 0
    )
    traced = [
        ndimage.uniform_filter1d(ring, 5, axis=0, mode="wrap")[::3] for ring in traced if len(ring) > 12
    ]
    rings = [located.contour[:, :2].astype(float)]  # of a sheet, seen edge on
    if traced:
        sights = (np.concatenate(traced) - (side - 1) / 2) / focal
        pixels = project(camera, sights @ turn[:2] + turn[2], np.zeros(3))[0]
        rings = split_rings(pixels, np.cumsum([len(ring) for ring in traced]))

    named = (np.array(list(solid.points.values())).reshape(-1, 3) - solid.symmetries.centre) / solid.radius
    axes = AXIS_RADII * np.eye(4, 3, -1) - solid.symmetries.centre / solid.radius
    own = pixels_of(np.concatenate([axes, named, solid.views.landmarks[shape]]), pose, camera)
    axes, named, landmarks = np.split(own, [4, 4 + len(named)])
    nearest = ((landmarks[:, None] - located.contour[:, :2]) ** 2).sum(2).argmin(1)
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
        pose3d=replace(_in_metres(solid, located), axes=axes),
    )


def _in_metres(solid: Solid, located: Located) -> Pose3d:
    rotation = located.pose[:, :3]
    x, y, z = centre = rotation @ solid.symmetries.centre
    # A turn about the centre also shifts the mesh's origin.
    slopes = np.eye(6)
    slopes[:3] = np.hstack([solid.radius * np.eye(3), [(0, -z, y), (z, 0, -x), (-y, x, 0)]])
    # A turn that nothing fixes, as about an axis of symmetry, is left with a deviation of a radian.
    covariance = slopes @ np.linalg.inv(located.information + np.diag([1e-6] * 3 + [1.0] * 3)) @ slopes.T
    return Pose3d(rotation, solid.radius * located.pose[:, 3] - centre, (covariance + covariance.T) / 2)
