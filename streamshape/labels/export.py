"""Results as a data set that labelling and training tools open: COCO or YOLO, with its pictures."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import yaml
from scipy.spatial import KDTree

from streamshape.arrays import Image, Points
from streamshape.errors import InputError, MissingFileError
from streamshape.geometry.polygons import split_rings
from streamshape.labels.photo import CORNER_TO_CENTRE, reading, size_mismatch
from streamshape.media.pictures import PICTURE_SUFFIXES, is_plain, read_picture, write_picture
from streamshape.outline import MESSAGE_VERSION, Message, Outline, Result

TOLERANCE = 0.25  # pixels that a polygon may stray from its ring, so that there are few points to edit
Sources = Mapping[str, str | os.PathLike[str]]  # the file or folder behind each name that a run gave
_NOT_IN_NAMES = re.compile(r"[^\w-]+")


def read_results(path: Path, every: int = 1) -> Iterator[Result]:
    """The results in a file that `--jsonl` wrote, or those of every Nth frame."""
    if not path.exists():
        raise MissingFileError(f"{path}: no such file; write one with `detect --jsonl` or `run --jsonl`")
    with reading(path, "text"), path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                with reading(f"{path}, line {number}", "as an outline message"):
                    result = _checked_result(json.loads(line))
                if result.frame % every == 0:
                    yield result


def _checked_result(message: Message) -> Result:
    if message["version"] != MESSAGE_VERSION:
        raise ValueError(f"its version is {message['version']!r}, and this program reads {MESSAGE_VERSION}")
    result = Result.from_message(
        {**message, **{key: int(message[key]) for key in ("frame", "width", "height")}}
    )
    json.dumps(result.to_message(), allow_nan=False)  # raises at anything that isn't a finite number
    if not all(isinstance(text, str) for text in (result.source, *(one.label for one in result.outlines))):
        raise ValueError("a source or label is not text")
    return result


def export_coco(
    results: Iterable[Result],
    folder: str | os.PathLike[str],
    classes: Sequence[str] = (),
    sources: Sources | None = None,
) -> None:
    """Write `images/` and `annotations.json` in a new folder. Category ids run from 1, `classes` first."""
    names, images = list(classes), []
    annotations: list[dict[str, object]] = []
    with _new_folder(Path(folder)) as partial:
        for image_id, (name, result) in enumerate(
            _save_pictures(results, partial / "images", sources or {}), 1
        ):
            images.append({"id": image_id, "file_name": name, "width": result.width, "height": result.height})
            for outline in result.outlines:
                polygon = _polygon(outline)
                annotation = {
                    "image_id": image_id,
                    "category_id": _class_index(names, outline.label) + 1,
                    "segmentation": [polygon.round(2).ravel().tolist()],
                    "area": int(outline.mask().sum()),
                    "bbox": np.round([*polygon.min(0), *np.ptp(polygon, axis=0)], 2).tolist(),
                    "iscrowd": 0,
                    "score": outline.score,
                }
                track = {} if outline.track is None else {"track_id": outline.track}
                annotations.append({"id": len(annotations) + 1, **annotation, **track})
        document = {
            "info": {"description": "Labelled by streamshape"},
            "licenses": [],
            "categories": [
                {"id": index, "name": name, "supercategory": ""} for index, name in enumerate(names, 1)
            ],
            "images": images,
            "annotations": annotations,
        }
        (partial / "annotations.json").write_text(json.dumps(document), encoding="ascii")


def export_yolo(
    results: Iterable[Result],
    folder: str | os.PathLike[str],
    classes: Sequence[str] = (),
    sources: Sources | None = None,
) -> None:
    """Write `images/`, `labels/` and `data.yaml` in a new folder. Classes count from 0, `classes` first."""
    names = list(classes)
    with _new_folder(Path(folder)) as partial:
        (partial / "labels").mkdir()
        for name, result in _save_pictures(results, partial / "images", sources or {}):
            with (partial / "labels" / name).with_suffix(".txt").open("w", encoding="ascii") as file:
                for outline in result.outlines:
                    fractions = (_polygon(outline) / (result.width, result.height)).ravel()
                    print(_class_index(names, outline.label), *(f"{x:.6f}" for x in fractions), file=file)
        settings = {"train": "images", "val": "images", "nc": len(names), "names": names}
        (partial / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), encoding="ascii")


def _class_index(names: list[str], label: str) -> int:
    if label not in names:
        names.append(label)
    return names.index(label)


def _polygon(outline: Outline) -> Points:
    """All the rings as one polygon. Neither format has holes, so each is reached by a slit of no width."""
    rings = []
    for ring in outline.rings:
        fewer = cv2.approxPolyDP(ring.astype(np.float32), TOLERANCE, True).reshape(-1, 2)
        rings.append((fewer if len(fewer) >= 3 else ring).astype(float))
    return (_slit_together(rings) + CORNER_TO_CENTRE).clip(0, outline.frame_size_wh)


def _slit_together(rings: list[Points]) -> Points:
    """Nearest first, so that no slit crosses another ring."""
    points = np.concatenate(rings)
    members = split_rings(np.arange(len(points)), np.cumsum([len(ring) for ring in rings]))
    owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    # For each point of a ring that is still apart, the nearest point of the polygon so far.
    gaps, nearest, apart = np.full(len(points), np.inf), np.zeros(len(points), int), owners > 0
    order, added = members[0].tolist(), members[0]
    while apart.any():
        distances, indices = KDTree(points[added]).query(points)
        nearest, gaps = np.where(distances < gaps, added[indices], nearest), np.minimum(distances, gaps)
        entry = int(np.where(apart, gaps, np.inf).argmin())
        added = members[owners[entry]]
        apart[added] = False
        at = order.index(nearest[entry]) + 1
        order[at:at] = [*np.roll(added, added[0] - entry).tolist(), entry, order[at - 1]]
    return points[order]


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """A place to write, which becomes `folder` only if the block succeeds."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and may hold corrected labels; name a new folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as partial:
        yield Path(partial)
        folder.mkdir(exist_ok=True)
        for path in list(Path(partial).iterdir()):
            path.rename(folder / path.name)


def _save_pictures(results: Iterable[Result], images: Path, sources: Sources) -> Iterator[tuple[str, Result]]:
    """Each result that was really searched, with the name under which its picture is now in `images`."""
    images.mkdir()
    taken: set[str] = set()
    videos: dict[str, Iterator[tuple[int, Image]]] = {}
    for result in results:
        if result.error:
            continue
        source = Path(sources.get(result.source, result.source))
        is_still = source.suffix.lower() in PICTURE_SUFFIXES and source.is_file()
        title = result.source if result.source in sources else source.stem
        base = source.stem if is_still else f"{_NOT_IN_NAMES.sub('-', title)}-{result.frame:06d}"
        stem = next(s for n in count(1) if (s := base if n == 1 else f"{base}-{n}").casefold() not in taken)
        taken.add(stem.casefold())
        picture = result.image
        if picture is None:
            picture = read_picture(source) if is_still else _frame(result, source, videos)
        if picture.shape[:2] != (result.height, result.width):
            size_wh = picture.shape[1], picture.shape[0]
            raise size_mismatch("a result", (result.width, result.height), result.source, size_wh)
        if is_still and is_plain(source):
            name = stem + source.suffix
            shutil.copyfile(source, images / name)
        else:
            name = f"{stem}.jpg"
            write_picture(images / name, picture)
        yield name, result
    if not taken:
        raise InputError("there are no results to export; run `detect` or `run` with --jsonl first")


def _frame(result: Result, source: Path, videos: dict[str, Iterator[tuple[int, Image]]]) -> Image:
    from streamshape.media.opening import read_frames

    if not (source.is_file() or source.is_dir()):
        raise MissingFileError(
            f"{source}: no such file, so its pictures can't be exported; work in the folder where the "
            f'results were made, or name the recording with --source "{result.source}=FILE"'
        )
    if result.source not in videos:
        videos[result.source] = enumerate(read_frames(source))
    for number, frame in videos[result.source]:
        if number == result.frame:
            return frame
    raise InputError(
        f"{result.source}: frame {result.frame} is missing or out of order; export one run at a time"
    )
