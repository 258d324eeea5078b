"""Boxes as a caller writes them, and the outline that is learned from one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.errors import InputError
from streamshape.geometry.morphology import bounds
from streamshape.learning.examples.cutout import cut_out
from streamshape.vision.options import finite_numbers

WHOLE_PICTURE = "all"
LEAST_INSIDE = 0.5  # share of a box that must be in its picture
LEAST_SPAN = 0.45  # of the box, each way; anything shorter is a mark on the object, and not the object


def boxes_by_picture(boxes: Any, pictures: int) -> list[list[Any]]:
    """An entry for each picture, which is one box or several. A lone picture needs no outer list."""
    if _is_one(boxes):
        return [[boxes]] * pictures
    entries = [[entry] if _is_one(entry) else list(entry) for entry in boxes]
    if pictures == 1:
        entries = [[box for entry in entries for box in entry]]
    if len(entries) != pictures:
        raise InputError(f"got {pictures} pictures and boxes for {len(entries)}; give an entry for each")
    if not all(entries):
        raise InputError(f"picture {entries.index([])} has no box; give one round the object")
    return entries


def _is_one(box: Any) -> bool:
    """Anything but a list of boxes, so that a malformed box is refused as one."""
    if isinstance(box, str) or not isinstance(box, Iterable):
        return True
    return any(not isinstance(part, Iterable) for part in box)


def box_mask(box: Any, picture: Image, source: str) -> Mask:
    """The pixels whose centres are in the box, or on its edge."""
    height, width = picture.shape[:2]
    if isinstance(box, str) and box == WHOLE_PICTURE:
        return np.ones((height, width), bool)
    if not (corners := finite_numbers(box, 4)):
        raise InputError(f"{source}: a box is (x0, y0, x1, y1) in pixels, or {WHOLE_PICTURE!r}, not {box!r}")
    x0, y0, x1, y1 = corners
    named = f"{source}: the box {x0:g},{y0:g},{x1:g},{y1:g}"
    if x0 >= x1 or y0 >= y1:
        raise InputError(f"{named} is empty; give the top-left corner, then the bottom-right, and not a size")
    if max(map(abs, corners)) <= 1:
        raise InputError(f"{named} is in fractions; give it in pixels of the {width}x{height} picture")
    inside = np.diff(np.clip([(x0, y0), (x1, y1)], -0.5, (width, height)), axis=0).prod()
    if inside < LEAST_INSIDE * (x1 - x0) * (y1 - y0):
        where = "mostly outside" if inside else "outside"
        raise InputError(f"{named} is {where} the picture; give pixels of it upright, at {width}x{height}")
    rows, columns = np.ogrid[:height, :width]
    mask = ((rows >= y0) & (rows <= y1)) & ((columns >= x0) & (columns <= x1))
    if not mask.any():
        raise InputError(f"{named} covers no pixel; draw it round the whole object")
    return mask


def object_in_box(picture: Image, box: Mask) -> Mask | None:
    """None where the object can't be told from its ground."""
    found = cut_out(picture, box)
    spans = np.divide(found[bounds(found)].shape, box[bounds(box)].shape)
    return found if spans.min() >= LEAST_SPAN else None
