"""A training folder, or pictures in memory, as examples."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.errors import InputError, MissingFileError
from streamshape.geometry.morphology import bounds
from streamshape.geometry.polygons import fill_rings
from streamshape.labels.dataset import read_dataset, some_of
from streamshape.labels.masks import mask_from_array, split_instances
from streamshape.labels.photo import Photo, size_mismatch
from streamshape.learning.drawings.contour import find_contour
from streamshape.learning.drawings.vector import read_part, render_svg
from streamshape.learning.example import Example, TrainingSet, cut_example
from streamshape.learning.examples.boxes import box_mask, boxes_by_picture, object_in_box
from streamshape.learning.examples.footage import FOOTAGE_SUFFIXES, sample_footage, sample_frames
from streamshape.learning.examples.photos import Marks, photo_example, size_problem, unclear_notes
from streamshape.media.frames import as_bgr
from streamshape.media.pictures import (
    PICTURE_SUFFIXES,
    colour_and_alpha,
    list_files,
    on_white,
    open_upright,
    read_picture,
)

DRAWING_SUFFIXES = PICTURE_SUFFIXES | {".svg", ".svgz", ".dxf"}
UNREAD_SUFFIXES = frozenset({".ai", ".dwg", ".eps", ".heic", ".heif", ".pdf", ".psd", ".xcf"})
MAX_EXAMPLES = 300  # an even sample of this many is taken from more
ROOM_PX = 4  # round the rough outline of a part in a photo, within which it is cut out
RIVAL_SHAPE = 0.3  # a second shape with this share of the object's area is worth a note

PathLike = str | os.PathLike[str]


def read_training_set(
    source: PathLike | Sequence[Array],
    masks: Sequence[Array] | None = None,
    label: str | None = None,
    backgrounds: PathLike | Iterable[Array] | None = None,
    boxes: Any = None,
) -> TrainingSet:
    """From a folder, one picture's file, or pictures in memory, which may have `masks` or `boxes`."""
    check_label(label)
    notes: list[str] = []
    if boxes is not None:
        if masks is not None:
            raise InputError("give `masks` or `boxes`, and not both")
        name, examples = _examples_in_boxes(source, boxes, notes)
    elif not isinstance(source, str | os.PathLike):
        name, examples = "object", _examples_in_memory(source, masks, notes)
    elif masks is not None:
        raise InputError("`masks` goes with pictures in memory; in a folder, put them in masks/")
    elif (path := Path(source)).is_dir():
        name, examples = _examples_in_folder(path, label, notes)
    elif path.suffix.lower() in DRAWING_SUFFIXES and path.exists():
        name, examples = path.stem, [read_drawing(path, notes)]
    else:
        raise MissingFileError(
            f"{path}: no such folder or picture; give drawings, labelled photos, a mesh, or a photo and --box"
        )
    return TrainingSet(label or name, examples, read_backgrounds(source, backgrounds), notes)


def check_label(label: str | None) -> None:
    if label is not None and not label.strip():
        raise InputError("the label is empty; give a name")


def read_backgrounds(source: Any, given: PathLike | Iterable[Array] | None) -> list[Image]:
    """Frames from the source's `backgrounds/`, if it is a folder, and from those given."""
    scenery = background_files(Path(source)) if isinstance(source, str | os.PathLike) else []
    if isinstance(given, str | os.PathLike):
        scenery, given = [*scenery, Path(given)], None
    return sample_footage(scenery) + sample_frames([] if given is None else _several(given))


def folder_label(folder: Path) -> str:
    folder = folder.resolve()
    return (folder.parent.name if folder.name == "train" else folder.name) or "object"


def read_drawing(path: Path, notes: list[str] | None = None) -> Example:
    """A drawing of any kind, or a photo of a part on a plain ground. It may add to `notes`."""
    notes = [] if notes is None else notes
    if path.suffix.lower() == ".dxf":
        return read_part(path, notes)
    is_vector = path.suffix.lower() in (".svg", ".svgz")
    picture, alpha = colour_and_alpha(render_svg(path) if is_vector else open_upright(path))
    is_drawn = is_vector or path.absolute().parent.name == "drawings"
    return _unmarked_example(str(path), picture, alpha, notes, may_be_photo=not is_drawn)


def background_files(folder: Path) -> list[Path]:
    scenes = folder / "backgrounds"
    return list_files(scenes, FOOTAGE_SUFFIXES, nested=True) if scenes.is_dir() else []


def _examples_in_folder(folder: Path, label: str | None, notes: list[str]) -> tuple[str, list[Example]]:
    dataset = read_dataset(folder)
    name = dataset.choose_class(label)
    photos = {*(photo.path for photo in dataset.photos), *dataset.unlabelled}
    homes = [home for home in (folder, folder / "drawings") if home.is_dir()]
    drawings = [path for home in homes for path in list_files(home, DRAWING_SUFFIXES) if path not in photos]
    examples, problems = [], []
    for path in _sample(drawings, len(drawings), notes):
        try:
            examples.append(read_drawing(path, notes))
        except InputError as error:
            problems.append(str(error))
    examples += _photo_examples(dataset.split(training=True), name, problems, notes)
    problems += dataset.notes
    if unread := list_files(folder, UNREAD_SUFFIXES, nested=True):
        problems.append(f"passed over until saved as PNG, JPEG, SVG or DXF: {some_of(unread)}")
    if not examples:
        advice = "put drawings in it, or photos in images/ with their masks in masks/"
        more = f" (and {len(problems) - 1} more like this)" if len(problems) > 1 else ""
        raise InputError(
            f"{folder} has nothing to learn from" + (f":\n{problems[0]}{more}" if problems else f"; {advice}")
        )
    notes += problems
    return folder_label(folder) if name is None or name.isdecimal() else name, examples


def _sample(items: list[Any], examples: int, notes: list[str]) -> list[Any]:
    if examples <= MAX_EXAMPLES:
        return items
    notes.append(f"there are {examples} examples, so an even sample of up to {MAX_EXAMPLES} was used")
    count = math.ceil(len(items) * MAX_EXAMPLES / examples)
    return [items[index * len(items) // count] for index in range(count)]


def _photo_examples(
    photos: list[Photo], name: str | None, problems: list[str], notes: list[str]
) -> list[Example]:
    marked, count, has_boxes = [], 0, False
    for photo in photos:
        if not photo.regions and photo.label_file.suffix.lower() in PICTURE_SUFFIXES:
            raise InputError(f"{photo.label_file}: the mask is blank; paint the object white on black")
        kinds = [region.kind for region in photo.regions if region.name in (None, name)]
        if objects := len(kinds) - kinds.count("crowd"):
            marked.append(photo)
            count += objects
            has_boxes |= "box" in kinds
    if photos and not marked:
        problems.append(
            f"{photos[0].label_file} marks no {name or 'object'}; draw a box or polygon round one"
        )
    unclear: list[str] = []

    def each_example() -> Iterator[Example]:
        for photo in _sample(marked, count, notes):
            picture = photo.read()
            marks = Marks.of(photo, name, picture)
            if not marks.outlines and not marks.boxes:
                problems.append(
                    f"{photo.label_file}: its label covers no pixel of {photo.path}; draw it again"
                )
            for mask, others in marks.objects(str(photo.path), picture, unclear):
                if problem := (size_problem if marks.boxes else _mask_problem)(mask):
                    problems.append(f"{photo.label_file}: {problem}")
                else:
                    yield photo_example(str(photo.path), picture, mask, others)

    examples = list(islice(each_example(), MAX_EXAMPLES))
    notes += unclear_notes(unclear)
    if examples and not has_boxes and all(example.mask[bounds(example.mask)].all() for example in examples):
        notes.append("every outline is an upright rectangle; if these are boxes, export them as boxes")
    return examples


def _examples_in_boxes(source: Any, boxes: Any, notes: list[str]) -> tuple[str, list[Example]]:
    if not isinstance(source, str | os.PathLike):
        name, pictures = "object", _named(source)
    elif (path := Path(source)).is_dir():
        raise InputError(
            f"{path} is a folder, and a box goes with one picture; "
            "name the picture, or put the boxes in COCO, YOLO or LabelMe files"
        )
    else:
        name, pictures = path.stem, [(str(path), read_picture(path))]
    if not pictures:
        raise InputError("got no pictures; give one or more")
    entries = list(zip(pictures, boxes_by_picture(boxes, len(pictures)), strict=True))
    unclear: list[str] = []

    def each_example() -> Iterator[Example]:
        for (place, given), own in _sample(entries, sum(len(own) for _, own in entries), notes):
            picture = _as_picture(given)
            marks = Marks([], [box_mask(box, picture, place) for box in own], [])
            for mask, others in marks.objects(place, picture, unclear):
                if problem := size_problem(mask):
                    raise InputError(f"{place}: {problem}")
                yield photo_example(place, picture, mask, others)

    examples = list(islice(each_example(), MAX_EXAMPLES))
    notes += unclear_notes(unclear)
    return name, examples


def _named(pictures: Any) -> list[tuple[str, Array]]:
    return [(f"picture {index}", np.asarray(picture)) for index, picture in enumerate(_several(pictures))]


def _as_picture(given: Array) -> Image:
    return as_bgr(given.astype(np.uint8) * 255 if given.dtype == bool else given)


def _several(pictures: Any) -> Any:
    """One array stands for a list of itself."""
    is_one = isinstance(pictures, np.ndarray) and (
        pictures.ndim == 2 or (pictures.ndim == 3 and pictures.shape[2] <= 4)
    )
    return [pictures] if is_one else pictures


def _examples_in_memory(pictures: Any, masks: Any, notes: list[str]) -> list[Example]:
    pictures = _named(pictures)
    masks = [None] * len(pictures) if masks is None else list(_several(masks))
    if not pictures or len(masks) != len(pictures):
        raise InputError(
            f"got {len(pictures)} pictures and {len(masks)} masks; give one or more of each, in pairs"
        )
    examples = []
    for index in _sample(list(range(len(pictures))), len(pictures), notes):
        source, given = pictures[index]
        picture = _as_picture(given)
        if masks[index] is None:
            has_alpha = given.shape[2:] == (4,) and given[..., 3].min() < given[..., 3].max()
            alpha = as_bgr(given[..., 3])[..., 0].copy() if has_alpha else None
            examples.append(_unmarked_example(source, picture, alpha, notes))
            continue
        mask = mask_from_array(masks[index], f"mask {index}")
        if mask.shape != picture.shape[:2]:
            raise size_mismatch(
                f"mask {index}", mask.shape[::-1], source, (picture.shape[1], picture.shape[0])
            )
        for instance in split_instances(mask) or [mask]:
            if problem := _mask_problem(instance):
                raise InputError(f"mask {index}: {problem}")
            examples.append(photo_example(source, picture, instance, mask & ~instance))
    return examples


def _mask_problem(mask: Mask) -> str | None:
    if not mask.any() or mask.all():
        return "the mask is blank, all one value; paint the object white on black"
    return size_problem(mask)


def _unmarked_example(
    source: str, picture: Image, alpha: Array | None, notes: list[str], may_be_photo: bool = True
) -> Example:
    picture = picture if alpha is None else on_white(picture, alpha)
    try:
        contour = find_contour(picture, alpha)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if contour.left_out > RIVAL_SHAPE:
        notes.append(f"{source}: it has several shapes, and only the largest was used")
    if not (contour.is_photo and may_be_photo):
        return cut_example(source, picture, contour.rings, is_drawing=True)
    notes.append(f"{source}: taken as a photo; if it is a drawing, put it in a folder named drawings")
    rough = fill_rings(contour.rings, (picture.shape[1], picture.shape[0]))
    box = np.zeros_like(rough)
    box[bounds(rough, ROOM_PX)] = True
    found = object_in_box(picture, box)
    mask = rough if found is None else found
    if problem := size_problem(mask):
        raise InputError(f"{source}: {problem}")
    return photo_example(source, picture, mask)
