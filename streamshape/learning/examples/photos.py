"""Examples from a photo whose objects are outlined, or only boxed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.geometry.morphology import bounds, longer_side
from streamshape.geometry.polygons import trace_rings
from streamshape.labels.dataset import region_instances
from streamshape.labels.photo import Photo, some_of
from streamshape.learning.example import Example, cut_example
from streamshape.learning.examples.boxes import object_in_box

LEAST_SIDE = 12  # pixels along an object's longer side


@dataclass(frozen=True)
class Marks:
    """What is marked on one photo."""

    outlines: list[Mask]
    boxes: list[Mask]
    crowds: list[Mask]

    @classmethod
    def of(cls, photo: Photo, name: str | None, picture: Image) -> "Marks":
        """The labels of one class. A box round something that is also outlined adds nothing."""
        marks = cls([], [], [])
        for region in photo.regions:
            if region.name in (None, name):
                home = (
                    marks.outlines
                    if region.is_outline
                    else marks.boxes
                    if region.kind == "box"
                    else marks.crowds
                )
                home += region_instances(region, (picture.shape[1], picture.shape[0]))
        outlined = list(map(_corners, marks.outlines))
        boxes = [
            box for box in marks.boxes if all(box_overlap(_corners(box), o) < SAME_PLACE for o in outlined)
        ]
        return cls(marks.outlines, boxes, marks.crowds)

    def objects(self, source: str, picture: Image, unclear: list[str]) -> Iterator[tuple[Mask, Mask]]:
        """Each object, and where the others are. A box that has to stand for its object joins `unclear`."""
        occupied = np.zeros(picture.shape[:2], bool)
        for mask in *self.outlines, *self.boxes, *self.crowds:
            occupied |= mask
        for outline in self.outlines:
            yield outline, occupied & ~outline
        for box in self.boxes:
            found = box if size_problem(box) else object_in_box(picture, box)
            if found is None or (size_problem(found) and not size_problem(box)):
                unclear.append("{} at {},{},{},{}".format(source, *_corners(box)))
                found = box
            yield found, occupied & ~box


def _corners(mask: Mask) -> tuple[int, int, int, int]:
    rows, columns = bounds(mask)
    return columns.start, rows.start, columns.stop - 1, rows.stop - 1


def unclear_notes(unclear: list[str]) -> list[str]:
    note = (
        f"the object can't be told from its ground in {some_of(unclear)}, so the box's own edges are its "
        "outline; unless it is a rectangle that fills the box, use a plainer ground or a mask"
    )
    return [note] if unclear else []


def size_problem(mask: Mask) -> str | None:
    if longer_side(mask) < LEAST_SIDE:
        return f"an object is under {LEAST_SIDE} pixels long; use a closer photo"
    return None


def photo_example(source: str, picture: Image, mask: Mask, others: Mask | None = None) -> Example:
    rows, columns = bounds(mask, 1)
    rings = [ring + np.array([columns.start, rows.start]) for ring in trace_rings(mask[rows, columns])]
    others = others if others is not None and others.any() else None
    return cut_example(source, picture, rings, is_drawing=False, others=others)
