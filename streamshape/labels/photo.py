"""A labelled photo, whatever the format of its labels. Pixels are read only when they are asked for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from streamshape.arrays import Image, Mask, Points
from streamshape.errors import InputError, StreamshapeError
from streamshape.geometry.polygons import fill_rings
from streamshape.media.pictures import read_picture

SizeWH = tuple[int, int]
CORNER_TO_CENTRE = 0.5  # label formats count from a pixel's corner, and we count from its centre
INSTANCE_GAP = 0.3  # pieces further apart than this share of the largest one's length are not one object
MAX_LABEL_BYTES = 1_000_000_000  # twice the whole of COCO's training set


@dataclass(frozen=True)
class Region:
    """One label on a photo."""

    name: str | None  # None in a plain mask, which names no class
    draw: Callable[[SizeWH], Mask]
    # A "mask" may hold several instances. A "box" or "crowd" says where instances are, but not their shape.
    kind: Literal["instance", "mask", "box", "crowd"] = "instance"
    gap: float = INSTANCE_GAP  # between the instances of a "mask"

    @property
    def is_outline(self) -> bool:
        return self.kind in ("instance", "mask")


@dataclass(frozen=True)
class Photo:
    path: Path
    label_file: Path
    regions: list[Region]
    size_wh: SizeWH | None = None  # as the label file has it
    read_embedded: Callable[[], Image] | None = None  # for a picture that is only inside its label file

    def read(self) -> Image:
        picture = self.read_embedded() if self.read_embedded else read_picture(self.path)
        height, width = picture.shape[:2]
        if self.size_wh not in (None, (width, height)):
            raise size_mismatch(str(self.label_file), self.size_wh, str(self.path), (width, height))
        return picture


def size_mismatch(labels: str, labels_wh: Any, picture: str, picture_wh: SizeWH) -> InputError:
    remedy = (
        "label the upright picture" if tuple(labels_wh) == picture_wh[::-1] else "make them the same size"
    )
    sizes = ["{}x{}".format(*size) for size in (labels_wh, picture_wh)]
    return InputError(f"{labels} is for a size of {sizes[0]}, but {picture} is {sizes[1]}; {remedy}")


def as_points(numbers: Any) -> Points:
    points = np.array(numbers, float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is not a number")
    return points


def box_corners(one: Points, opposite: Points) -> Points:
    return np.array([one, (opposite[0], one[1]), opposite, (one[0], opposite[1])])


def fill_polygons(polygons: Sequence[Points], size_wh: SizeWH) -> Mask:
    """The union of polygons that count from the picture's corner."""
    mask = np.zeros(size_wh[::-1], bool)
    for polygon in polygons:
        mask |= fill_rings([polygon - CORNER_TO_CENTRE], size_wh)
    return mask


def some_of(names: Sequence[Any]) -> str:
    return ", ".join(map(str, names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def read_label_bytes(path: Path, limit: int = MAX_LABEL_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise InputError(f"{path}: past the limit of {limit:,} bytes; export less at a time")
    return path.read_bytes()


def read_label_lines(path: Path) -> list[str]:
    with reading(path, "text"):
        return read_label_bytes(path).decode("utf-8-sig").splitlines()


@contextmanager
def reading(place: Path | str, kind: str) -> Iterator[None]:
    """Blame the file, and not the program, for a value that is missing or of the wrong kind."""
    try:
        yield
    except StreamshapeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        if isinstance(error, UnicodeError):
            raise InputError(f"{place}: not UTF-8 text; save it as UTF-8") from None
        raise InputError(f"{place}: not valid {kind} ({cause}); correct it or write it again") from None
