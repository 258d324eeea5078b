"""YOLO's text file for one picture. Each line is a class number and a polygon, in fractions of its size."""

from functools import partial
from pathlib import Path

import yaml

from streamshape.arrays import Mask, Points
from streamshape.errors import InputError
from streamshape.labels.photo import (
    Photo,
    Region,
    SizeWH,
    as_points,
    box_corners,
    fill_polygons,
    read_label_bytes,
    reading,
)

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt", "labels/classes.txt")
OVERHANG = 0.5  # how far outside the picture a point may lie before it can't be a fraction at all


def yolo_label_file(picture: Path, folder: Path) -> Path:
    """Where Ultralytics would look: `labels` in place of the last `images`, or else beside the picture."""
    parts = list(picture.relative_to(folder).with_suffix(".txt").parts)
    if "images" in parts:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    apart = folder.joinpath(*parts)
    if len(parts) == 1:
        apart = folder / "labels" / parts[0]
    return apart if apart.is_file() else picture.with_suffix(".txt")


def class_names(folder: Path) -> dict[int, str]:
    """From the data set's YAML file or list of names; `folder` may be one split of the data set."""
    for place in folder, folder.resolve().parent:
        for path in sorted([*place.glob("[!.]*.yaml"), *place.glob("[!.]*.yml")]):
            with reading(path, "YAML"):
                try:
                    settings = yaml.load(
                        read_label_bytes(path), yaml.BaseLoader
                    )  # a class may be called "no"
                except yaml.YAMLError as error:
                    if place != folder:
                        continue
                    raise ValueError(" ".join(str(error).split())[:200]) from None
                names = settings.get("names") if isinstance(settings, dict) else None
                if isinstance(names, list):
                    return dict(enumerate(map(str, names)))
                if names:
                    return {int(number): str(name) for number, name in names.items()}
        for path in filter(Path.is_file, (place / name for name in NAME_LISTS)):
            with reading(path, "text"):
                return dict(enumerate(line.strip() for line in _lines(path) if line.strip()))
    return {}


def yolo_photo(picture: Path, path: Path, names: dict[int, str]) -> Photo:
    with reading(path, "text"):
        rows = [line.split() for line in _lines(path)]
    regions = []
    for number, row in enumerate(rows, 1):
        if not row or row[0].startswith("#"):
            continue
        with reading(f"{path}, line {number}", "YOLO"):
            index, *numbers = map(float, row)
            if len(numbers) < 4 or not index.is_integer():
                raise ValueError("a line is a class number, then the x and y of three or more points")
            name = names.get(int(index), str(int(index)))
            points = as_points(numbers[: len(numbers) // 2 * 2])  # a prediction ends with its confidence
        if abs(points - 0.5).max() > 0.5 + OVERHANG:
            raise InputError(
                f"{path}, line {number}: coordinates must be from 0 to 1; divide by the picture's size"
            )
        if len(points) == 2:
            centre, size = points
            regions.append(
                Region(name, partial(_draw, box_corners(centre - size / 2, centre + size / 2)), "box")
            )
        else:
            regions.append(Region(name, partial(_draw, points)))
    return Photo(picture, path, regions)


def _lines(path: Path) -> list[str]:
    return read_label_bytes(path).decode("utf-8-sig").splitlines()


def _draw(fractions: Points, size_wh: SizeWH) -> Mask:
    return fill_polygons([fractions * size_wh], size_wh)
