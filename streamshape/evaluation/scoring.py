"""Runs a model over a labelled folder."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from streamshape.arrays import Image, Mask
from streamshape.detector import Detector
from streamshape.errors import InputError
from streamshape.evaluation.figures import Case, match, summarise
from streamshape.evaluation.inspection import KINDS, Inspection, inspect_parts, sorted_folders
from streamshape.evaluation.plots import SHEET_CASES, case_tile, roc_plot, worst_sheet
from streamshape.labels.dataset import read_dataset
from streamshape.labels.photo import Photo
from streamshape.learning.examples.folders import background_files
from streamshape.learning.examples.photos import Marks
from streamshape.media.pictures import PICTURE_SUFFIXES, write_picture

if TYPE_CHECKING:
    from streamshape.model.types import Model

LEAST_SCORE = 0.01  # where the ROC curve ends


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    cases: list[Case]  # worst first
    roc: Image
    worst: Image
    notes: list[str]

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_picture(Path(folder, "roc.png"), self.roc)
        write_picture(Path(folder, "worst.png"), self.worst)


def evaluate(
    folder: str | os.PathLike[str],
    model: "Model",
    *,
    label: str | None = None,
    threshold: float = 0.5,
    size: tuple[float, float] | None = None,
    region: tuple[float, float, float, float] | None = None,
    max_outlines: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation | Inspection:
    """Score the model on the folder's labelled photos, of the class `label` or else the model's own.

    If the folder holds `good/` and `flawed/`, score a rigid model's tolerances on their pictures instead.
    """
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold must be from 0 to 1, not {threshold}")
    search: dict[str, Any] = {"size": size, "region": region, "max_outlines": max_outlines}
    folders = sorted_folders(Path(folder))
    if len(folders) == len(KINDS):
        return inspect_parts(folders, model, {"threshold": threshold, **search}, progress)
    dataset = read_dataset(Path(folder))
    if folders and not dataset.photos:
        raise InputError(f"{folder} needs both good/ and flawed/ for a tolerance to be chosen; add the other")
    if not dataset.photos:
        advice = "\n".join(
            ["give photos in images/ with masks/, or LabelMe, COCO or YOLO labels", *dataset.notes[:1]]
        )
        raise InputError(f"{folder} has no labelled pictures; {advice}")
    name = dataset.choose_class(label or model.label)
    empty_scenes = [
        path for path in background_files(dataset.folder) if path.suffix.lower() in PICTURE_SUFFIXES
    ]
    photos = dataset.split(training=False) + [Photo(path, path, []) for path in empty_scenes]
    detector = Detector(model, threshold=min(threshold, LEAST_SCORE), **search)

    cases: list[Case] = []
    tiles: list[tuple[float, Image]] = []
    for photo in photos:
        picture = photo.read()
        objects, unscored = _truth(photo, name, picture)
        outlines = detector.detect(picture)
        case = Case(str(photo.path), len(objects), match(outlines, objects, unscored))
        cases.append(case)
        badness = case.badness(threshold)
        if len(tiles) < SHEET_CASES or badness > tiles[-1][0]:
            tiles.append((badness, case_tile(case, picture, objects, outlines, threshold)))
            tiles = sorted(tiles, key=lambda tile: -tile[0])[:SHEET_CASES]
        if progress:
            progress(len(cases), len(photos))
    return Evaluation(
        figures={"label": name or model.label, **summarise(cases, threshold)},
        cases=sorted(cases, key=lambda case: -case.badness(threshold)),
        roc=roc_plot(cases, threshold, model.label),
        worst=worst_sheet([tile for _, tile in tiles]),
        notes=dataset.notes,
    )


def _truth(photo: Photo, name: str | None, picture: Image) -> tuple[list[Mask], Mask]:
    """The objects, as outlined or as found in their boxes; and where there are crowds of others."""
    marks = Marks.of(photo, name, picture)
    unscored = np.logical_or.reduce([np.zeros(picture.shape[:2], bool), *marks.crowds])
    return [mask for mask, _ in marks.objects(str(photo.path), picture, [])], unscored
