"""Names for the arrays that cross module borders."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Image: TypeAlias = Array  # uint8 (height, width, 3), BGR, contiguous
Mask: TypeAlias = Array  # bool (height, width)
Points: TypeAlias = Array  # float (n, 2), as x and y
Affine: TypeAlias = Array  # float (2, 3)
