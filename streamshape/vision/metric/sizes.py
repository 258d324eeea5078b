"""Which views have a size in metres: from the user's `part_size`, or else a DXF drawing's millimetres."""

import logging
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from streamshape.errors import InputError
from streamshape.model.landmarks import View
from streamshape.model.types import Model
from streamshape.vision.metric.flat_part import FlatPart
from streamshape.vision.options import SearchOptions

log = logging.getLogger(__name__)


def flat_part(model: Model, view: int, part_size: float) -> FlatPart | None:
    """None if the view's size is unknown. `part_size` is in metres, or 0 where none was given."""
    if model.solid:
        return None
    if part_size:
        # Other views were taken from other sides or distances, and the size says nothing of them.
        return None if view else _part(model.views[0], part_size / _longer_side(model.views[0]))
    return (
        _part(model.views[view], model.millimetres_per_pixel / 1000) if model.millimetres_per_pixel else None
    )


def check_sizes(models: Sequence[Model], options: SearchOptions) -> None:
    """Refuse sizes that don't match the models, and say which outlines will go without a pose."""
    if options.part_size and len(options.part_size) != len(models):
        raise InputError(
            f"{len(options.part_size)} part size(s) for {len(models)} model(s); "
            "give one for each model, in their order, with 0 for none"
        )
    for number, model in enumerate(models):
        size = options.size_of(number)
        if model.solid:
            continue
        if size and len(model.views) > 1:
            log.warning("%s has several views, and only the first gets a pose in metres", model.label)
        elif options.camera and not (options.part_size or flat_part(model, 0, size)):
            log.warning("%s gets no pose in metres, as its size is unknown; add --part-size", model.label)


@lru_cache(maxsize=256)
def _longer_side(view: View) -> float:
    return float(np.ptp(np.concatenate(view.rings), axis=0).max())


@lru_cache(maxsize=256)
def _part(view: View, metres_per_pixel: float) -> FlatPart:
    return FlatPart(view.rings, view.points, metres_per_pixel)
