"""LabelMe's JSON file for one picture."""

import base64
import json
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.errors import MissingFileError
from streamshape.labels.photo import Photo, Region, SizeWH, as_points, box_corners, fill_polygons, reading
from streamshape.labels.pictures_by_name import PicturesByName
from streamshape.media.pictures import open_upright, read_picture

Shape = dict[str, Any]
CUT_OUT, IGNORED = "_background_", "__ignore__"  # LabelMe's own names
_BOXES = ("rectangle", "oriented_rectangle", "rotation")
_AREAS = (None, "polygon", "circle", "mask", *_BOXES)
_MARKS = ("point", "points", "line", "linestrip")


def labelme_photo(path: Path, document: dict[str, Any], pictures: PicturesByName) -> Photo:
    with reading(path, "LabelMe"):
        named = PureWindowsPath(document.get("imagePath") or path.stem).as_posix()
        # Files get renamed in pairs, and `imagePath` then goes stale.
        picture = pictures.beside(path) or pictures.find(named, path) or pictures.with_stem(path.stem, path)
        if picture is None and not document.get("imageData"):
            raise MissingFileError(f"{path}: its picture {named} is missing; put it beside this file")
        shapes = [shape for shape in document["shapes"] if shape.get("shape_type") not in _MARKS]
        groups = defaultdict(list)
        for index, shape in enumerate(shapes):
            if shape.get("shape_type") not in _AREAS:
                raise ValueError(f"{shape['shape_type']!r} is not a shape type")
            if shape["label"] in (None, ""):
                raise ValueError("a shape has no label")
            if shape["label"] != CUT_OUT:
                group = shape.get("group_id")
                groups[shape["label"], group, index if group is None else None].append(index)
        regions = [
            Region(None, partial(_draw, path, shapes, members), "crowd")
            if name == IGNORED
            else Region(
                str(name),
                partial(_draw, path, shapes, members),
                "box" if _is_box(shapes, members) else "instance",
            )
            for (name, *_), members in groups.items()
        ]
        size_wh = None
        if document.get("imageWidth"):
            size_wh = int(document["imageWidth"]), int(document["imageHeight"])
    return Photo(picture or path, path, regions, size_wh, None if picture else partial(_embedded, path))


def _is_box(shapes: list[Shape], members: list[int]) -> bool:
    """A rectangle that is joined to other shapes, or has a hole cut in it, was meant as an outline."""
    shape = shapes[members[0]]
    if len(members) > 1 or shape.get("shape_type") not in _BOXES:
        return False
    corners = as_points(shape["points"])
    cuts = [as_points(later["points"]) for later in shapes[members[0] :] if later["label"] == CUT_OUT]
    return not any(((cut.max(0) > corners.min(0)) & (cut.min(0) < corners.max(0))).all() for cut in cuts)


def _embedded(path: Path) -> Image:
    with reading(path, "LabelMe"):
        return read_picture(path, base64.b64decode(json.loads(path.read_bytes())["imageData"]))


def _draw(path: Path, shapes: list[Shape], members: list[int], size_wh: SizeWH) -> Mask:
    mask = np.zeros(size_wh[::-1], bool)
    with reading(path, "LabelMe"):
        for index, shape in enumerate(shapes):
            if index in members:
                mask |= _draw_shape(path, shape, size_wh)
            elif shape["label"] == CUT_OUT and index > members[0]:
                mask &= ~_draw_shape(path, shape, size_wh)
    return mask


def _draw_shape(path: Path, shape: Shape, size_wh: SizeWH) -> Mask:
    points, kind = as_points(shape["points"]), shape.get("shape_type")
    if kind == "mask":
        patch = open_upright(path, base64.b64decode(shape["mask"])).convert("L")
        x, y = points.min(0).astype(int).tolist()
        return np.asarray(patch.crop((-x, -y, size_wh[0] - x, size_wh[1] - y))) > 0
    if kind == "circle":
        turns = np.linspace(0, 2 * np.pi, 360, endpoint=False)
        points = points[0] + np.hypot(*(points[1] - points[0])) * np.column_stack(
            [np.cos(turns), np.sin(turns)]
        )
    elif kind == "rectangle" and len(points) == 2:
        points = box_corners(*points)
    return fill_polygons([points], size_wh)
