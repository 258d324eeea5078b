"""COCO's JSON file for a whole data set: polygons, and run-length masks of both kinds."""

import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from streamshape.arrays import Mask
from streamshape.labels.masks import split_instances
from streamshape.labels.photo import (
    Photo,
    Region,
    SizeWH,
    as_points,
    box_corners,
    fill_polygons,
    reading,
    size_mismatch,
    some_of,
)
from streamshape.labels.pictures_by_name import PicturesByName

CROWDED = 5  # individuals of a class in a picture; beside this many, `iscrowd` is believed
CROWD_AREA = 3  # beside fewer, a crowd has several pieces, or this many times the largest one's area
_OTHER_TASKS = {"captions": "caption", "panoptic segments": "segments_info"}
_BAD_RUNS = "a mask's run lengths don't add up to its size"


def coco_photos(
    path: Path, document: dict[str, Any], pictures: PicturesByName, notes: list[str]
) -> list[Photo]:
    """No photos, if the file is for one of COCO's other tasks."""
    with reading(path, "COCO"):
        annotations = document["annotations"]
        for task, key in _OTHER_TASKS.items():
            if annotations and all(key in one and "category_id" not in one for one in annotations):
                notes.append(f"passed over {path}: it holds COCO's {task}; only instances are read")
                return []
        names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
        groups = defaultdict(list)
        for annotation in annotations:
            groups[str(annotation["image_id"]), str(annotation["category_id"])].append(annotation)
        regions: dict[str, list[Region]] = defaultdict(list)
        for (image_id, category), group in groups.items():
            individuals = [one for one in group if not one.get("iscrowd")]
            regions[image_id] += [
                _region(path, names.get(category, category), one, individuals) for one in group
            ]
        photos, missing = [], []
        for image in document["images"]:
            if picture := pictures.find(image["file_name"], path):
                size_wh = (int(image["width"]), int(image["height"])) if image.get("width") else None
                photos.append(Photo(picture, path, regions[str(image["id"])], size_wh))
            else:
                missing.append(image["file_name"])
    if missing:
        notes.append(f"{path} labels pictures that are not in the folder: {some_of(missing)}")
    return photos


def merged(photos: list[Photo]) -> list[Photo]:
    """Where several files label a picture, each class comes from the one that has most outlines of it."""
    versions = defaultdict(list)
    for photo in photos:
        versions[photo.path].append(photo)
    found = []
    for same in versions.values():
        best: dict[str | None, list[Region]] = {}
        for photo in same:
            for name in dict.fromkeys(region.name for region in photo.regions):
                regions = [region for region in photo.regions if region.name == name]
                best[name] = max(best.get(name, regions), regions, key=_outlines)
        fullest = max(same, key=lambda photo: _outlines(photo.regions))
        found.append(replace(fullest, regions=[region for regions in best.values() for region in regions]))
    return found


def _outlines(regions: list[Region]) -> int:
    return sum(region.is_outline for region in regions)


def _region(path: Path, name: str, annotation: dict[str, Any], individuals: list[dict[str, Any]]) -> Region:
    segmentation = annotation.get("segmentation")
    if not segmentation or segmentation == [[]]:
        corner, size = as_points(annotation["bbox"])
        return Region(name, partial(fill_polygons, [box_corners(corner, corner + size)]), "box")
    draw = partial(_draw, path, segmentation)
    if not annotation.get("iscrowd"):
        return Region(name, draw)
    return Region(name, draw, "crowd" if _is_crowd(path, annotation, individuals) else "mask")


def _is_crowd(path: Path, annotation: dict[str, Any], individuals: list[dict[str, Any]]) -> bool:
    """Some tools set `iscrowd` on every run-length mask. A true crowd is what is left after individuals."""
    segmentation = annotation["segmentation"]
    if not individuals or (isinstance(segmentation, dict) and "occluded" in annotation.get("attributes", ())):
        return False  # that attribute is CVAT's
    if isinstance(segmentation, list) or len(individuals) >= CROWDED:
        return True
    height, width = segmentation["size"]
    mask = _draw(path, segmentation, (width, height))
    largest = max(_region(path, "", one, []).draw((width, height)).sum() for one in individuals)
    return len(split_instances(mask, gap=0)) > 1 or bool(mask.sum() > CROWD_AREA * largest)


def _draw(path: Path, segmentation: Any, size_wh: SizeWH) -> Mask:
    from pycocotools import mask as run_lengths

    with reading(path, "COCO"):
        if isinstance(segmentation, list):
            polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
            return fill_polygons([as_points(polygon) for polygon in polygons], size_wh)
        height, width = segmentation["size"]
        if (width, height) != size_wh:
            raise size_mismatch(f"a mask in {path}", (width, height), "its picture", size_wh)
        if isinstance(segmentation["counts"], list):
            if sum(segmentation["counts"]) != width * height or min(segmentation["counts"]) < 0:
                raise ValueError(_BAD_RUNS)
            segmentation = run_lengths.frPyObjects(segmentation, height, width)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools' own use of NumPy 2
            mask = run_lengths.decode(segmentation)
        if mask.sum() != run_lengths.area(segmentation):  # runs that stop short leave the rest unset
            raise ValueError(_BAD_RUNS)
        return mask.astype(bool, order="C")
