"""Outlines with what ROS's messages need of their poses in metres."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamshape.errors import InputError
from streamshape.model.types import Model
from streamshape.outline import Outline, Pose3d
from streamshape.ros.camera import Mount
from streamshape.vision.metric.flat_part import FlatPart
from streamshape.vision.metric.sizes import flat_part
from streamshape.vision.options import SearchOptions

Parts = dict[tuple[str, int], FlatPart]  # by label and view


@dataclass(frozen=True, eq=False)
class Placed:
    part: FlatPart
    pose: Pose3d  # in the frame that the image names


@dataclass(frozen=True, eq=False)
class Located:
    outline: Outline
    placed: Placed | None


def flat_parts(models: Sequence[Model], options: SearchOptions) -> Parts:
    """The views whose size in metres is known."""
    parts = {
        (model.label, view): part
        for number, model in enumerate(models)
        for view in range(len(model.views))
        if (part := flat_part(model, view, options.size_of(number)))
    }
    for label, _ in parts:
        if sum(model.label == label for model in models) > 1:
            raise InputError(f"two models are labelled {label!r}; train one with another --label")
    return parts


def locate(outline: Outline, parts: Parts, mount: Mount) -> Located:
    if outline.pose3d is None:
        return Located(outline, None)
    return Located(outline, Placed(parts[outline.label, outline.view], mount.in_named_frame(outline.pose3d)))
