"""A calibrated camera, as plain numbers that travel with a job. Importing this needs NumPy alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamshape.arrays import Array
from streamshape.errors import InputError

# By ROS's names. OpenCV's thin prism and tilted sensor terms follow those of the rational model.
COEFFICIENT_COUNTS = {"plumb_bob": 5, "rational_polynomial": 14, "equidistant": 4}
ROUNDING_PX = 1.0  # 854x480 has the shape of 1920x1080
OFF_CENTRE = 0.1  # of a frame's side: a lens's axis is nearer the middle than this


@dataclass(frozen=True)
class Camera:
    """Lengths are metres in the lens's optical frame: x right, y down, z ahead."""

    focal: tuple[float, float]  # pixels, across and down
    centre: tuple[float, float]  # the pixel on the lens's axis
    distortion: tuple[float, ...] = (0.0,) * 5
    fisheye: bool = False
    size_wh: tuple[int, int] | None = None  # of the frames that were calibrated
    source: str = "the calibration"  # what errors call it

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        distortion: Any = (),
        size_wh: tuple[int, int] | None = None,
        lens: str = "",
        source: str = "the calibration",
    ) -> Camera:
        """From what `cv2.calibrateCamera` returns. `lens` is ROS's name for the model of distortion."""
        try:
            numbers, terms = (np.asarray(values, float).ravel() for values in (matrix, distortion))
        except (TypeError, ValueError):
            raise InputError(f"{source}: the camera matrix and the distortion must be numbers") from None
        if len(numbers) != 9:
            raise InputError(f"{source}: a camera matrix has 9 numbers, and this has {len(numbers)}")
        fx, _, cx, _, fy, cy, *last_row = numbers.tolist()
        if not (np.isfinite(numbers).all() and fx > 0 and fy > 0):
            raise InputError(f"{source} has no focal length; calibrate the camera")
        if last_row != [0, 0, 1]:
            raise InputError(f"{source}: a camera matrix ends in 0, 0, 1; write this one by rows")
        if size_wh and min(size_wh) < 1:
            raise InputError("{} is for {}x{} frames; calibrate the camera".format(source, *size_wh))
        size_wh = size_wh and (int(size_wh[0]), int(size_wh[1]))
        coefficients = _coefficients(terms.tolist(), lens, source)
        return cls((fx, fy), (cx, cy), coefficients, lens == "equidistant", size_wh, source)

    @property
    def matrix(self) -> Array:
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def for_frame(self, size_wh: tuple[int, int]) -> Camera:
        """The same camera, with its frames resized to this. A frame of another shape was cropped, somehow."""
        if size_wh == self.size_wh:
            return self
        width, height = size_wh
        if self.size_wh is None:
            if np.abs(np.divide(self.centre, size_wh) - 0.5).max() > OFF_CENTRE:
                raise InputError(
                    f"{self.source} gives no frame size, and its centre is not that of a {width}x{height} "
                    "frame; add the image_width and image_height at which it was calibrated"
                )
            return replace(self, size_wh=size_wh)
        across, down = width / self.size_wh[0], height / self.size_wh[1]
        if abs(across - down) * min(self.size_wh) > ROUNDING_PX * max(across, down, 1):
            raise InputError(
                "{} is for {}x{} frames, and {}x{} is another shape; ".format(
                    self.source, *self.size_wh, *size_wh
                )
                + "calibrate at this size"
            )
        (fx, fy), (cx, cy) = self.focal, self.centre
        centre = (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5
        return replace(self, focal=(fx * across, fy * down), centre=centre, size_wh=size_wh)


def _coefficients(terms: list[float], lens: str, source: str) -> tuple[float, ...]:
    """As many as OpenCV takes for this lens."""
    if not any(terms) and lens != "equidistant":
        return (0.0,) * 5
    if not lens and len(terms) == 4:
        raise InputError(
            f"{source}: four coefficients of distortion may be a fisheye's or a plain lens's; "
            "give the distortion_model, `equidistant` or `plumb_bob`"
        )
    by_count = {5: 5, 8: 14, 12: 14, 14: 14}
    count = COEFFICIENT_COUNTS.get(lens) if lens else by_count.get(len(terms))
    if not count or any(terms[count:]) or not np.isfinite(terms).all() or (any(terms) and len(terms) < 4):
        raise InputError(
            f"{source}: can't use this distortion ({lens or 'no model'}, {len(terms)} coefficients); "
            f"use rectified frames, or calibrate with one of {', '.join(COEFFICIENT_COUNTS)}"
        )
    return (*terms, *[0.0] * count)[:count]
