"""YOLO's text file for one picture: a class number and a polygon or box a line, in fractions of its size."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from streamshape.arrays import Array, Mask, Points
from streamshape.errors import InputError
from streamshape.labels.photo import (
    Photo,
    Region,
    SizeWH,
    as_points,
    box_corners,
    fill_polygons,
    read_label_bytes,
    read_label_lines,
    reading,
)

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt", "labels/classes.txt")
OVERHANG = 0.5  # how far outside the picture a point may lie before it can't be a fraction at all
ROUNDING = 5e-4  # of a fraction, as labels are written
MAX_YAML_BYTES = 1_000_000  # room for 30,000 classes
_KEYPOINTS = "keypoints are not outlines; export the labels for segmentation"


class _Row(NamedTuple):
    place: str
    class_number: int
    numbers: Array


def yolo_label_file(picture: Path, folder: Path) -> Path:
    """Where Ultralytics would look: `labels` in place of the last `images`, or else beside the picture."""
    parts = list(picture.relative_to(folder).with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    apart = folder.joinpath(*parts)
    if len(parts) == 1:
        apart = folder / "labels" / parts[0]
    return apart if apart.is_file() else picture.with_suffix(".txt")


def yolo_photos(label_files: dict[Path, Path], folder: Path, notes: list[str]) -> list[Photo]:
    """From each picture's label file. `folder` may be one split of the data set."""
    if not label_files:
        return []
    names = _class_names(folder)
    rows = {picture: _rows(path) for picture, path in label_files.items()}
    # A last 1 may be a track's id, or a point on the bottom edge. Labels made by hand have neither extra.
    paired = [row for some in rows.values() for row in some if len(row.numbers) % 2 == 0]
    is_tracked = all(_may_end_in_track(row.numbers) for row in paired)
    if is_tracked and paired and all(row.numbers[-1] == 1 for row in paired):
        notes.append(f"{paired[0].place}: the last two numbers were taken for a confidence and a track's id")
    points = {row.place: _points(row, is_tracked) for some in rows.values() for row in some}
    are_boxes = _are_turned_boxes(list(points.values()))
    return [
        Photo(picture, path, [_region(row, points[row.place], names, are_boxes) for row in rows[picture]])
        for picture, path in label_files.items()
    ]


def _class_names(folder: Path) -> dict[int, str]:
    """From the data set's YAML file or list of names."""
    for place in folder, folder.resolve().parent:
        for path in sorted([*place.glob("[!.]*.yaml"), *place.glob("[!.]*.yml")]):
            try:
                settings = _settings(path)
            except InputError:
                if place == folder:
                    raise
                continue  # the parent may hold anything
            if names := settings.get("names"):
                if "kpt_shape" in settings:
                    raise InputError(f"{path} has `kpt_shape`, and {_KEYPOINTS}")
                with reading(path, "YAML"):
                    return _numbered(names)
        for path in filter(Path.is_file, (place / name for name in NAME_LISTS)):
            return dict(enumerate(line.strip() for line in read_label_lines(path) if line.strip()))
    return {}


def _settings(path: Path) -> dict[str, Any]:
    with reading(path, "YAML"):
        try:
            # Every value stays text, since a class may be called "no".
            settings = yaml.load(read_label_bytes(path, MAX_YAML_BYTES), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())[:200]) from None
    return settings if isinstance(settings, dict) else {}


def _numbered(names: Any) -> dict[int, str]:
    numbered = dict(enumerate(names)) if isinstance(names, list) else names
    # Nothing nested is ever spelled out, for aliases can make it as large as they like.
    if not isinstance(numbered, dict) or not all(isinstance(name, str) for name in numbered.values()):
        raise ValueError("`names` must be a list of names, or a map from number to name")
    return {int(number): name for number, name in numbered.items()}


def _rows(path: Path) -> list[_Row]:
    rows = []
    for number, line in enumerate(read_label_lines(path), 1):
        if words := line.partition("#")[0].split():
            place = f"{path}, line {number}"
            with reading(place, "YOLO"):
                index, *numbers = map(float, words)
                if len(numbers) < 4 or not index.is_integer():
                    raise ValueError("a line is a class number, then a box, or three or more points")
            rows.append(_Row(place, int(index), np.array(numbers)))
    return rows


def _may_end_in_track(numbers: Array) -> bool:
    confidence, track = numbers[-2:]
    if len(numbers) < 6 or not (0 < confidence <= 1 and track >= 1 and track.is_integer()):
        return False
    return bool(track > 1 or (confidence < 1 and 1 not in numbers[1:-2:2]))


def _points(row: _Row, is_tracked: bool) -> Points:
    numbers, visibilities = row.numbers, row.numbers[6::3]
    if (
        len(numbers) % 3 == 1
        and len(visibilities) > 1
        and 2 in visibilities
        and set(visibilities) <= {0, 1, 2}
    ):
        raise InputError(f"{row.place} has a visibility after each point, and {_KEYPOINTS}")
    # A prediction ends with its confidence, its track's id, or both.
    extras = len(numbers) % 2 or 2 * (_may_end_in_track(numbers) and (is_tracked or numbers[-1] > 1))
    with reading(row.place, "YOLO"):
        points = as_points(numbers[: len(numbers) - extras])
    if abs(points - 0.5).max() > 0.5 + OVERHANG:
        raise InputError(f"{row.place}: coordinates must be from 0 to 1; divide by the picture's size")
    return points


def _are_turned_boxes(shapes: list[Points]) -> bool:
    """They are written as polygons. In fractions they are parallelograms, as no traced outline is."""
    if not all(len(points) == 4 for points in shapes):
        return False
    corners = np.reshape(shapes, (-1, 4, 2))
    skews = np.abs(corners[:, 0] + corners[:, 2] - corners[:, 1] - corners[:, 3]).max(1)
    is_cut = ((corners <= 0) | (corners >= 1)).any((1, 2))  # some tools clip corners to the picture
    is_turned = np.abs(corners[:, 1] - corners[:, 0]).min(1) > ROUNDING
    return bool((is_cut | (skews < ROUNDING)).all() and (is_turned & (skews < ROUNDING)).any())


def _region(row: _Row, points: Points, names: dict[int, str], is_turned_box: bool) -> Region:
    name = names.get(row.class_number, str(row.class_number))
    if len(points) > 2:
        return Region(name, partial(_draw, points), "box" if is_turned_box else "instance")
    centre, size = points
    return Region(name, partial(_draw, box_corners(centre - size / 2, centre + size / 2)), "box")


def _draw(fractions: Points, size_wh: SizeWH) -> Mask:
    return fill_polygons([fractions * size_wh], size_wh)
