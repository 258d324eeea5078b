"""COCO's JSON file for a whole data set: polygons, and run-length masks of both kinds."""

import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from streamshape.arrays import Mask
from streamshape.labels.photo import (
    Photo,
    Region,
    SizeWH,
    as_points,
    box_corners,
    fill_polygons,
    reading,
    size_mismatch,
)
from streamshape.labels.pictures_by_name import PicturesByName

_BAD_RUNS = "a mask's run lengths don't add up to its size"


def coco_photos(
    path: Path, document: dict[str, Any], pictures: PicturesByName
) -> tuple[list[Photo], list[str]]:
    """The photos, and the names of those whose pictures are missing."""
    with reading(path, "COCO"):
        names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
        regions = defaultdict(list)
        annotations = document["annotations"]
        singled_out = {(one["image_id"], one["category_id"]) for one in annotations if not one.get("iscrowd")}
        for annotation in annotations:
            image_id, category = annotation["image_id"], annotation["category_id"]
            name = names.get(str(category), str(category))
            regions[str(image_id)].append(
                _region(path, name, annotation, (image_id, category) in singled_out)
            )
        photos, missing = [], []
        for image in document["images"]:
            if picture := pictures.find(image["file_name"], path):
                size_wh = (int(image["width"]), int(image["height"])) if image.get("width") else None
                photos.append(Photo(picture, path, regions[str(image["id"])], size_wh))
            else:
                missing.append(image["file_name"])
    return photos, missing


def _region(path: Path, name: str, annotation: dict[str, Any], has_individuals: bool) -> Region:
    segmentation = annotation.get("segmentation")
    if not segmentation or segmentation == [[]]:
        corner, size = as_points(annotation["bbox"])
        return Region(name, partial(fill_polygons, [box_corners(corner, corner + size)]), "box")
    draw = partial(_draw, path, segmentation)
    if not annotation.get("iscrowd"):
        return Region(name, draw)
    # Some tools set `iscrowd` on every run-length mask. A true crowd is what is left after the individuals.
    return Region(name, draw, "crowd" if has_individuals else "mask")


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
