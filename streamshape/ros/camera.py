"""The camera that a `CameraInfo` describes, and its place in a stereo pair."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from streamshape.arrays import Array
from streamshape.errors import InputError
from streamshape.geometry.camera import Camera
from streamshape.outline import Pose3d


def camera_from_info(info: Any, size_wh: tuple[int, int], rectified: bool) -> Camera:
    """The camera behind images of this size, which `image_proc` may have rectified."""
    matrix = (
        np.array(info.p, float).reshape(3, 4)[:, :3] if rectified else np.array(info.k, float).reshape(3, 3)
    )
    binning = max(info.binning_x, 1), max(info.binning_y, 1)
    described = (info.roi.width or info.width) // binning[0], (info.roi.height or info.height) // binning[1]
    # As in ROS's image_geometry, so that we agree with its rectified images.
    matrix[:2, 2] -= info.roi.x_offset, info.roi.y_offset
    matrix[:2] /= np.array(binning)[:, None]
    matrix[2] = 0, 0, 1  # which some drivers leave out
    distortion, lens = ((), "") if rectified else (info.d, info.distortion_model)
    if any(distortion) and not lens:
        raise InputError("CameraInfo has distortion but no distortion_model; subscribe to a rectified image")
    return Camera.from_matrix(matrix, distortion, described, lens, "CameraInfo").for_frame(size_wh)


@dataclass(frozen=True, eq=False)
class Mount:
    """Where a lens is in the frame that its images name. A stereo pair shares the left one's, rectified."""

    rotation: Array = field(default_factory=lambda: np.eye(3))
    position: Array = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_info(cls, info: Any, rectified: bool) -> Mount:
        # Drivers of a single camera often leave R, and even P, as zeros.
        rotation, position = np.array(info.r, float).reshape(3, 3), np.zeros(3)
        if rectified or not np.isclose(np.linalg.det(rotation), 1, atol=0.01):
            rotation = np.eye(3)
        projection = np.array(info.p, float).reshape(3, 4)
        if np.isfinite(projection).all() and (projection.diagonal()[:2] > 0).all():
            position[:2] = -projection[:2, 3] / projection.diagonal()[:2]
        return cls(rotation, position)

    def in_named_frame(self, pose: Pose3d) -> Pose3d:
        turn = np.kron(np.eye(2), self.rotation)
        return replace(
            pose,
            rotation=self.rotation @ pose.rotation,
            translation=self.rotation @ pose.translation + self.position,
            covariance=None if pose.covariance is None else turn @ pose.covariance @ turn.T,
        )
