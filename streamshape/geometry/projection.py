"""From space to a camera's pixels, and back to rays."""

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.camera import Camera

_NO_TURN = np.zeros(3)


def project(camera: Camera, offsets: Array, origin: Array) -> tuple[Points, Array]:
    """The pixels of `origin + offsets`, and their (n, 2, 6) derivatives.

    Those are by a shift of the origin, then by a turn about it round the camera's axes, in radians.
    """
    arguments = offsets.reshape(-1, 1, 3), _NO_TURN, origin, camera.matrix, np.array(camera.distortion)
    if camera.fisheye:
        pixels, slopes = cv2.fisheye.projectPoints(*arguments)
        slopes = slopes[:, (11, 12, 13, 8, 9, 10)]
    else:
        pixels, slopes = cv2.projectPoints(*arguments)
        slopes = slopes[:, (3, 4, 5, 0, 1, 2)]
    return pixels.reshape(-1, 2), slopes.reshape(-1, 2, 6)


def rays(camera: Camera, pixels: Points) -> Array:
    """Where the pixels' rays are 1 m ahead, (n, 3)."""
    undistort = cv2.fisheye.undistortPoints if camera.fisheye else cv2.undistortPoints
    ahead = undistort(pixels.reshape(-1, 1, 2), camera.matrix, np.array(camera.distortion)).reshape(-1, 2)
    return np.column_stack([ahead, np.ones(len(ahead))])
