"""Outlines with their poses in metres, where the camera and the part's size are known."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.ros.camera import Camera
from streamshape.ros.flat_part import FlatPart, MetricPose

log = logging.getLogger(__name__)
Parts = dict[tuple[str, int], FlatPart]  # by label and view


@dataclass(frozen=True, eq=False)
class Placed:
    part: FlatPart
    pose: MetricPose


@dataclass(frozen=True, eq=False)
class Located:
    outline: Outline
    placed: Placed | None


def flat_parts(models: Sequence[Model], sizes: Sequence[float]) -> Parts:
    """The views whose size in metres is known: from `sizes`, or else from a DXF drawing's millimetres."""
    parts: Parts = {}
    for model, size in zip(models, sizes, strict=True):
        if size:
            # Other views were taken from other sides or distances, and the size says nothing of them.
            views, scale = model.views[:1], size / np.ptp(np.concatenate(model.views[0].rings), axis=0).max()
            if len(model.views) > 1:
                log.warning("%s has several views, and only the first gets a pose in metres", model.label)
        elif model.millimetres_per_pixel:
            views, scale = model.views, model.millimetres_per_pixel / 1000
        else:
            continue
        if sum(other.label == model.label for other in models) > 1:
            raise InputError(f"two models are labelled {model.label!r}; train one with another --label")
        parts |= {
            (model.label, number): FlatPart(view.rings, view.points, scale)
            for number, view in enumerate(views)
        }
    return parts


def locate(outline: Outline, parts: Parts, image: Image, camera: Camera | None) -> Located:
    part = parts.get((outline.label, outline.view))
    pose = part.locate(outline.pose.matrix, image, camera) if part and camera else None
    return Located(outline, Placed(part, pose) if part and pose else None)
