"""Outlines with what ROS's messages need of their poses in metres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.errors import InputError
from streamshape.model.solid import Solid
from streamshape.model.types import Model
from streamshape.outline import Outline, Pose3d
from streamshape.ros.camera import Mount
from streamshape.vision.metric.flat_part import FlatPart
from streamshape.vision.metric.sizes import flat_part
from streamshape.vision.options import SearchOptions


@dataclass(frozen=True, eq=False)
class Part:
    """A flat part or a mesh, in metres, in its own coordinates."""

    centre: Array  # (3,), of its box
    sides: Array  # (3,)
    points: dict[str, Array]
    rings: list[Points]  # in the plane z = 0; a mesh has none

    @classmethod
    def round(cls, vertices: Array, points: dict[str, Array], rings: list[Points]) -> "Part":
        low, high = vertices.min(axis=0).astype(float), vertices.max(axis=0).astype(float)
        return cls((low + high) / 2, high - low, points, rings)


Parts = dict[tuple[str, int | None], Part]  # by label and view; a mesh is the same in every view


@dataclass(frozen=True, eq=False)
class Placed:
    part: Part
    pose: Pose3d  # in the frame that the image names


@dataclass(frozen=True, eq=False)
class Located:
    outline: Outline
    placed: Placed | None


def sized_parts(models: Sequence[Model], options: SearchOptions) -> Parts:
    """The meshes, and the views whose size in metres is known."""
    parts: Parts = {}
    for number, model in enumerate(models):
        if model.solid:
            parts[model.label, None] = _from_solid(model.solid)
            continue
        for view in range(len(model.views)):
            if flat := flat_part(model, view, options.size_of(number)):
                parts[model.label, view] = _from_flat(flat)
    for label, _ in parts:
        if sum(model.label == label for model in models) > 1:
            raise InputError(f"two models are labelled {label!r}; train one with another --label")
    return parts


def _from_solid(solid: Solid) -> Part:
    return Part.round(solid.mesh.vertices, {name: np.array(at) for name, at in solid.points.items()}, [])


def _from_flat(flat: FlatPart) -> Part:
    in_space = np.eye(2, 3)
    points = {name: at @ in_space for name, at in flat.points.items()}
    return Part.round(np.concatenate(flat.rings) @ in_space, points, flat.rings)


def locate(outline: Outline, parts: Parts, mount: Mount) -> Located:
    if outline.pose3d is None:
        return Located(outline, None)
    part = parts.get((outline.label, None)) or parts[outline.label, outline.view]
    return Located(outline, Placed(part, mount.in_named_frame(outline.pose3d)))
