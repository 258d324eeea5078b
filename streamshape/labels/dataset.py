"""The labelled photos in a folder, in whichever of the usual layouts it has."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from streamshape.arrays import Mask
from streamshape.errors import InputError
from streamshape.labels.coco import coco_photos, merged
from streamshape.labels.labelme import labelme_photo
from streamshape.labels.masks import masked_photo, split_instances
from streamshape.labels.photo import Photo, Region, SizeWH, read_label_bytes, reading
from streamshape.labels.photo import some_of as some_of
from streamshape.labels.pictures_by_name import PicturesByName
from streamshape.labels.yolo import yolo_label_file, yolo_photos
from streamshape.media.pictures import PICTURE_SUFFIXES, list_files

MOST_LISTED = 30  # classes in one message
_MASK_ENDING = re.compile(r"(?i)[-_. ]mask$")
_SPLIT = re.compile(r"(train|val|test)(ing|id|idation)?[-_]?\d*", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset:
    folder: Path
    photos: list[Photo]
    unlabelled: list[Path]  # other pictures that lie among the labelled ones or in images/, masks included
    notes: list[str]

    def split(self, training: bool) -> list[Photo]:
        """The photos for training, or those held out. All of them, unless there are folders for both."""

        def is_held_out(photo: Photo) -> bool:
            folders = photo.path.parts[len(self.folder.parts) : -1]
            return any(_SPLIT.fullmatch(name) and not name.lower().startswith("train") for name in folders)

        return [photo for photo in self.photos if is_held_out(photo) != training] or self.photos

    def choose_class(self, label: str | None) -> str | None:
        """The class that `label` picks, or the only one. None if the labels name no class."""
        counts = Counter(region.name for photo in self.photos for region in photo.regions if region.name)
        if label in counts:
            return label
        alike = [name for name in counts if label and name.strip().casefold() == label.strip().casefold()]
        if len(alike) == 1 or len(counts) <= 1:
            return next(iter(alike or counts), None)
        listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(MOST_LISTED))
        more = f" and {len(counts) - MOST_LISTED} more" if len(counts) > MOST_LISTED else ""
        problem = "several classes" if label is None else f"no class {label!r}"
        raise InputError(f"{self.folder} has {problem}; choose one with --label: {listed}{more}")


def region_instances(region: Region, size_wh: SizeWH) -> list[Mask]:
    mask = region.draw(size_wh)
    return split_instances(mask, region.gap) if region.kind == "mask" else [mask] * bool(mask.any())


def read_dataset(folder: Path) -> Dataset:
    """Where a picture is labelled in several ways, masks come first, then LabelMe, COCO and YOLO."""
    pictures: list[Path] = []
    masks: list[Path] = []
    documents: list[Path] = []
    for path in list_files(folder, PICTURE_SUFFIXES | {".json"}, nested=True):
        within = [name.lower() for name in path.relative_to(folder).parts[:-1]]
        if "backgrounds" not in within:
            (
                documents if path.suffix.lower() == ".json" else masks if "masks" in within else pictures
            ).append(path)
    beside = _masks_beside(pictures)
    pictures = [path for path in pictures if path not in beside]
    in_images = [path for path in pictures if "images" in map(str.lower, path.relative_to(folder).parts)]
    notes: list[str] = []
    found = _masked_photos(PicturesByName(in_images or pictures), masks, notes)
    found += [masked_photo(picture, mask) for mask, picture in beside.items()]
    found += _documented_photos(PicturesByName(pictures), documents, notes)
    photos = {photo.path: photo for photo in reversed(found)}
    texts = {path: yolo_label_file(path, folder) for path in pictures if path not in photos}
    texts = {path: text for path, text in texts.items() if text.is_file() and _may_be_yolo(path, text)}
    photos.update({photo.path: photo for photo in yolo_photos(texts, folder, notes)})

    homes = {path.parent for path in [*photos, *in_images]}
    unlabelled = [path for path in pictures if path.parent in homes and path not in photos]
    if unlabelled:
        notes.append(f"passed over for want of a mask or labels: {some_of(unlabelled)}")
    order = {path: index for index, path in enumerate([*pictures, *documents])}
    ordered = sorted(photos.values(), key=lambda photo: order.get(photo.path, 0))
    return Dataset(folder, ordered, [*unlabelled, *beside], notes)


def _masks_beside(pictures: list[Path]) -> dict[Path, Path]:
    """Each `NAME_mask` that has a picture `NAME` in its folder, and that picture."""
    by_stem = {(path.parent, path.stem): path for path in pictures}
    owners = {
        path: by_stem.get((path.parent, _MASK_ENDING.sub("", path.stem)), path)
        for path in pictures
        if _MASK_ENDING.search(path.stem)
    }
    return {mask: picture for mask, picture in owners.items() if picture != mask}


def _may_be_yolo(picture: Path, text: Path) -> bool:
    """Beside a picture, a text with no number in its first word is a caption or a credit."""
    return text.parent != picture.parent or not re.match(rb"\s*[A-Za-z]", read_label_bytes(text))


def _masked_photos(pictures: PicturesByName, masks: list[Path], notes: list[str]) -> list[Photo]:
    found: dict[Path, Path] = {}
    strays = []
    for mask in masks:
        stems = mask.stem, re.sub(r"(?i)\.(jpe?g|png)$", "", _MASK_ENDING.sub("", mask.stem))
        picture = pictures.with_stem(stems[0], mask) or pictures.with_stem(stems[1], mask)
        if picture is None:
            strays.append(mask)
        elif found.setdefault(picture, mask) != mask:
            raise InputError(f"{picture} has two masks, {found[picture]} and {mask}; remove one")
    if strays:
        notes.append(f"passed over for want of a picture of the same name in images/: {some_of(strays)}")
    return [masked_photo(picture, mask) for picture, mask in found.items()]


def _documented_photos(pictures: PicturesByName, paths: list[Path], notes: list[str]) -> list[Photo]:
    labelme, coco = [], []
    for path in paths:
        content = read_label_bytes(path)
        try:
            with reading(path, "JSON"):
                document = json.loads(content)
        except InputError as error:
            if re.search(rb'"(shapes|images|annotations)"', content):
                raise
            notes.append(f"passed over {error}")
            continue
        keys = document.keys() if isinstance(document, dict) else set()
        if "shapes" in keys:
            labelme.append(labelme_photo(path, document, pictures))
        elif {"images", "annotations", "categories"} <= keys:
            coco += coco_photos(path, document, pictures, notes)
    return labelme + merged(coco)
