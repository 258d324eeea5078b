"""Pictures of a mesh at a known pose, through a lens."""

import cv2
import numpy as np
from scenes import backdrop
from scipy.spatial.transform import Rotation

from streamshape.geometry.camera import Camera

CAMERA = Camera((600.0, 600.0), (319.5, 239.5), (-0.2, 0.05, 0.0, 0.0, 0.0), size_wh=(640, 480))
UPRIGHT = np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)], float)


def pose_of(mesh, azimuth, elevation=35, roll=0, centre=(0.03, -0.02, 0.42)):
    rotation = Rotation.from_euler("xz", (elevation, roll), degrees=True).as_matrix() @ UPRIGHT
    rotation = rotation @ Rotation.from_euler("z", azimuth, degrees=True).as_matrix()
    return rotation, centre - rotation @ mesh.bounds.mean(0) / 1000


def pixels(points, rotation, translation):
    moved = np.asarray(points, float).reshape(-1, 3) / 1000 @ rotation.T + translation
    return cv2.projectPoints(moved, np.zeros(3), np.zeros(3), CAMERA.matrix, np.array(CAMERA.distortion))[0][
        :, 0
    ]


def photo(mesh, rotation, translation):
    """By the painter's algorithm, which shares nothing with the product's renderer; and the true mask."""
    mesh = mesh.subdivide_to_size(8)
    corners = ((pixels(mesh.vertices, rotation, translation) + 0.5) * 3 - 0.5)[mesh.faces]
    shades = 0.45 + 0.55 * np.abs(mesh.face_normals @ rotation.T @ (0.45, -0.7, -0.55))
    layer = np.zeros((1440, 1920, 4), np.uint8)
    for n in np.argsort(-(mesh.triangles_center @ rotation[2])):
        cv2.fillConvexPoly(
            layer, (corners[n] * 16).astype(np.int32), (*(shades[n] * np.array([130, 70, 40])), 255), 8, 4
        )
    layer = cv2.resize(layer, (640, 480), interpolation=cv2.INTER_AREA)
    return cv2.add(
        cv2.convertScaleAbs(backdrop() * (1 - layer[..., 3:] / 255)), layer[..., :3].copy()
    ), layer[..., 3] > 127
