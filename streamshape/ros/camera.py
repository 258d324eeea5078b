"""The lens that a `CameraInfo` describes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Array, Points
from streamshape.errors import InputError

_COEFFICIENT_COUNTS = {"plumb_bob": 5, "rational_polynomial": 14, "equidistant": 4}
_NO_TURN = np.zeros(3)


def _has_focal_length(matrix: Array) -> bool:
    return bool(np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0)


@dataclass(frozen=True, eq=False)
class Camera:
    """Lengths are metres in this lens's optical frame: x right, y down, z ahead."""

    matrix: Array  # (3, 3), in the pixels of the published image
    distortion: Array
    fisheye: bool = False
    # Where this lens is in the frame that its images name. A stereo pair shares the left one's, rectified.
    rotation: Array = field(default_factory=lambda: np.eye(3))
    position: Array = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_info(cls, info: Any, size_wh: tuple[int, int], rectified: bool) -> Camera:
        """The camera behind images of this size, which `image_proc` may have rectified."""
        projection = np.array(info.p, float).reshape(3, 4)
        matrix = projection[:, :3].copy() if rectified else np.array(info.k, float).reshape(3, 3)
        if not _has_focal_length(matrix):
            raise InputError("CameraInfo has no focal length; calibrate the camera")
        binning = max(info.binning_x, 1), max(info.binning_y, 1)
        described = (
            (info.roi.width or info.width) // binning[0],
            (info.roi.height or info.height) // binning[1],
        )
        if described != size_wh:
            raise InputError(
                "CameraInfo is for {}x{} images, and these are {}x{}; ".format(*described, *size_wh)
                + "calibrate at this size"
            )
        # As in ROS's image_geometry, so that we agree with its rectified images.
        matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
        matrix[:2] /= np.array(binning)[:, None]
        # Drivers of a single camera often leave R, and even P, as zeros.
        rotation, position = np.array(info.r, float).reshape(3, 3), np.zeros(3)
        if rectified or not np.isclose(np.linalg.det(rotation), 1, atol=0.01):
            rotation = np.eye(3)
        if _has_focal_length(projection):
            position[:2] = -projection[:2, 3] / projection.diagonal()[:2]
        if rectified or not (any(info.d) or info.distortion_model == "equidistant"):
            return cls(matrix, np.zeros(5), False, rotation, position)
        count = _COEFFICIENT_COUNTS.get(info.distortion_model, 0)
        if not count or any(info.d[count:]) or not np.isfinite(info.d).all():
            raise InputError(
                f"can't use CameraInfo's distortion ({info.distortion_model!r}, {len(info.d)} coefficients); "
                "subscribe to a rectified image"
            )
        distortion = np.array([*info.d, *[0.0] * count][:count])
        return cls(matrix, distortion, info.distortion_model == "equidistant", rotation, position)

    def project(self, offsets: Array, origin: Array) -> tuple[Points, Array]:
        """The pixels of `origin + offsets`, and their (n, 2, 6) derivatives.

        Those are by a shift of the origin, then by a turn about it round the camera's axes, in radians.
        """
        offsets = offsets.reshape(-1, 1, 3)
        if self.fisheye:
            pixels, slopes = cv2.fisheye.projectPoints(
                offsets, _NO_TURN, origin, self.matrix, self.distortion
            )
            slopes = slopes[:, (11, 12, 13, 8, 9, 10)]
        else:
            pixels, slopes = cv2.projectPoints(offsets, _NO_TURN, origin, self.matrix, self.distortion)
            slopes = slopes[:, (3, 4, 5, 0, 1, 2)]
        return pixels.reshape(-1, 2), slopes.reshape(-1, 2, 6)

    def rays(self, pixels: Points) -> Array:
        """Where the pixels' rays are 1 m ahead, (n, 3)."""
        undistort = cv2.fisheye.undistortPoints if self.fisheye else cv2.undistortPoints
        ahead = undistort(pixels.reshape(-1, 1, 2), self.matrix, self.distortion).reshape(-1, 2)
        return np.column_stack([ahead, np.ones(len(ahead))])
