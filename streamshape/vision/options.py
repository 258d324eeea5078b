"""What a search is asked for. Importing this needs neither OpenCV nor numba."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.geometry.camera import Camera

Box = tuple[float, float, float, float]
CameraOrFile = Camera | str | os.PathLike[str]
PartSize = float | Sequence[float]


@dataclass(frozen=True)
class SearchOptions:
    threshold: float = 0.5  # the least score reported
    size: tuple[float, float] | None = None  # roughly, the range of the object's longer side, in pixels
    region: Box | None = None  # x0, y0, x1, y1: where new objects are sought
    max_outlines: int | None = None
    mm_per_pixel: float | None = None  # of the frame, for a camera square on to a plane
    camera: Camera | None = None
    part_size: tuple[float, ...] | None = None  # metres, for each model; 0 where none is given

    @classmethod
    def checked(
        cls,
        threshold: Any = 0.5,
        size: Any = None,
        region: Any = None,
        max_outlines: Any = None,
        mm_per_pixel: Any = None,
        camera: Any = None,
        part_size: Any = None,
    ) -> "SearchOptions":
        """From a user's numbers of any type, such as NumPy's."""
        if not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
            raise InputError(f"the threshold is a score from 0 to 1, not {threshold!r}")
        sides, box = finite_numbers(size, 2), finite_numbers(region, 4)
        if size is not None and not (sides and 0 < sides[0] <= sides[1]):
            raise InputError(
                f"the size is a least and a greatest number of pixels, such as (80, 300), not {size!r}"
            )
        if region is not None and not (box and box[0] < box[2] and box[1] < box[3]):
            raise InputError(f"the region is x0, y0, x1, y1 with x0 < x1 and y0 < y1, not {region!r}")
        if max_outlines is not None and not (isinstance(max_outlines, Integral) and int(max_outlines) > 0):
            raise InputError(f"max_outlines is a whole number above 0, not {max_outlines!r}")
        if mm_per_pixel is not None and not (
            isinstance(mm_per_pixel, Real) and 0 < float(mm_per_pixel) < math.inf
        ):
            raise InputError(f"mm_per_pixel is a number above 0, not {mm_per_pixel!r}")
        if part_size is not None and camera is None:
            raise InputError(
                "a part's size gives a pose in metres only with a calibration; add --camera FILE"
            )
        return cls(
            threshold=float(threshold),
            size=sides,
            region=box,
            max_outlines=None if max_outlines is None else int(max_outlines),
            mm_per_pixel=None if mm_per_pixel is None else float(mm_per_pixel),
            camera=_camera(camera),
            part_size=_part_sizes(part_size),
        )

    def keywords(self) -> dict[str, Any]:
        """As `checked` and `Detector` take them."""
        return {field.name: getattr(self, field.name) for field in fields(SearchOptions)}

    def check_frame(self, image: Image) -> None:
        """Refuse a frame that the calibration is not for, whether or not anything is in it."""
        if self.camera:
            self.camera.for_frame((image.shape[1], image.shape[0]))

    def size_of(self, model: int) -> float:
        """Metres, or 0."""
        return self.part_size[model] if self.part_size else 0.0

    @property
    def least_odds(self) -> float:
        """The threshold, as log-odds."""
        if self.threshold in (0, 1):
            return math.inf if self.threshold else -math.inf
        return math.log(self.threshold / (1 - self.threshold))


def _camera(camera: Any) -> Camera | None:
    if camera is None or isinstance(camera, Camera):
        return camera
    if not isinstance(camera, str | os.PathLike):
        raise InputError(
            f"the camera is a calibration's file or Camera.from_matrix(...), not a {type(camera).__name__}"
        )
    from streamshape.media.calibration import read_calibration

    return read_calibration(camera)


def _part_sizes(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    listed = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    sizes: tuple[float, ...] | None = finite_numbers(listed, len(listed))
    if not sizes or min(sizes) < 0:
        raise InputError(f"part_size is metres, such as 0.145, or a list with one a model, not {given!r}")
    return sizes


def finite_numbers(values: Any, count: int) -> Any:
    """A tuple of `count` finite floats, or None if the values are anything else."""
    try:
        numbers = () if isinstance(values, str) else tuple(map(float, values))
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None
