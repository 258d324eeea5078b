"""An object's own box, cut upright out of a frame."""

import math
from numbers import Real
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.errors import InputError
from streamshape.geometry.affine import about, compose, scale_of, zoom

LONGEST_SIDE = 16_384  # pixels of a crop; OpenCV warps nothing much larger
ALIASING = 1.25  # frame pixels to one of the crop, past which they are averaged
_WARPED_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


def upright_crop(
    frame: Any,
    frame_size_wh: tuple[int, int],
    pose: Affine,
    box: tuple[float, float, float, float],
    margin: float,
    scale: float,
) -> Array:
    """The `box` that `pose` maps into a frame of `frame_size_wh`, from that frame at any size."""
    frame = np.asarray(frame)
    if frame.ndim not in (2, 3) or not frame.size or frame.dtype not in _WARPED_TYPES:
        raise InputError(
            f"crop() takes the outline's frame, as an array of pixels, not {frame.dtype} {frame.shape}; "
            "a subscriber's results have no image"
        )
    if not (isinstance(margin, Real) and 0 <= margin < math.inf):
        raise InputError(f"the margin is a share of the part's longer side, such as 0.1, not {margin!r}")
    if not (isinstance(scale, Real) and 0 < scale < math.inf):
        raise InputError(f"the scale is pixels of the crop to a taught pixel, such as 2, not {scale!r}")
    corners = np.reshape(box, (2, 2))
    sides = corners[1] - corners[0]
    size_wh = np.maximum(np.rint(scale * (sides + 2 * margin * sides.max())), 1)
    if size_wh.max() > LONGEST_SIDE:
        raise InputError(
            f"a crop {size_wh.max():.0f} pixels long is too large; use a smaller scale or margin"
        )
    resizing = about(
        np.diag(np.divide(frame.shape[1::-1], frame_size_wh)), np.full(2, -0.5), np.full(2, -0.5)
    )
    to_view = about(np.eye(2) / scale, (size_wh - 1) / 2, corners.mean(axis=0))
    to_frame = compose(resizing, compose(pose, to_view))
    # A warp only samples, so a part that is to shrink is warped larger and then averaged.
    finer = min(math.ceil(scale_of(to_frame) / ALIASING), int(LONGEST_SIDE / size_wh.max()))
    width, height = size_wh.astype(int).tolist()
    crop = cv2.warpAffine(
        frame,
        compose(to_frame, zoom(1 / finer)),
        (finer * width, finer * height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    if finer > 1:
        crop = cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA)
    return crop.reshape(height, width, *frame.shape[2:])
