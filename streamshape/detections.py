"""Outlines for the `supervision` library."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streamshape.arrays import Array
from streamshape.errors import InputError
from streamshape.extras import import_extra

if TYPE_CHECKING:
    from supervision import Detections

    from streamshape.outline import Outline

# Annotators and trackers go by class id, so a label's id must not depend on what else is in the frame.
_ids_by_first_sight: dict[str, int] = {}


def to_supervision(outlines: Sequence["Outline"], classes: Sequence[str] | None = None) -> "Detections":
    """One frame's outlines. A class id is the label's place in `classes`, or else in order of first sight."""
    supervision = import_extra("supervision", "supervision", "to_supervision()")
    labels = [outline.label for outline in outlines]
    if classes is None:
        ids = [_ids_by_first_sight.setdefault(label, len(_ids_by_first_sight)) for label in labels]
    elif unknown := set(labels) - set(classes):
        raise InputError(f"`classes` lacks {', '.join(sorted(unknown))}; list every model's label")
    else:
        ids = [classes.index(label) for label in labels]
    tracks = [outline.track for outline in outlines]
    return supervision.Detections(
        xyxy=np.array([outline.box for outline in outlines], np.float32).reshape(-1, 4),
        mask=np.stack([outline.mask() for outline in outlines]) if outlines else None,
        confidence=np.array([outline.score for outline in outlines], np.float32),
        class_id=np.array(ids, int),
        tracker_id=None if None in tracks else np.array(tracks, int),
        data={"class_name": np.array(labels, str), **_measurements(outlines)},
    )


def _measurements(outlines: Sequence["Outline"]) -> dict[str, Array]:
    """The same keys in every frame, or supervision won't merge them. What an outline lacks is NaN."""
    rows = [
        (
            *((one.measured.area, one.measured.length, one.measured.width) if one.measured else [np.nan] * 3),
            np.nan if one.flaws is None else len(one.flaws),
            np.nan if one.flaws is None else max((flaw.depth for flaw in one.flaws), default=0.0),
        )
        for one in outlines
    ]
    # supervision has an `area` of its own, which counts the mask's pixels.
    names = "measured_area", "measured_length", "measured_width", "flaws", "flaw_depth"
    return dict(zip(names, np.array(rows, float).reshape(-1, len(names)).T, strict=True))
