"""What a search is asked for. Importing this needs neither OpenCV nor numba."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from streamshape.errors import InputError

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class SearchOptions:
    threshold: float = 0.5  # the least score reported
    size: tuple[float, float] | None = None  # roughly, the range of the object's longer side, in pixels
    region: Box | None = None  # x0, y0, x1, y1: where new objects are sought
    max_outlines: int | None = None

    @classmethod
    def checked(
        cls, threshold: Any = 0.5, size: Any = None, region: Any = None, max_outlines: Any = None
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
        return cls(float(threshold), sides, box, None if max_outlines is None else int(max_outlines))

    @property
    def least_odds(self) -> float:
        """The threshold, as log-odds."""
        if self.threshold in (0, 1):
            return math.inf if self.threshold else -math.inf
        return math.log(self.threshold / (1 - self.threshold))


def finite_numbers(values: Any, count: int) -> Any:
    """A tuple of `count` finite floats, or None if the values are anything else."""
    try:
        numbers = () if isinstance(values, str) else tuple(map(float, values))
    except (TypeError, ValueError):
        return None
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None
