"""Runs a rigid model over pictures of good parts and of flawed ones."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from streamshape.arrays import Image
from streamshape.detector import Detector
from streamshape.errors import InputError
from streamshape.evaluation.plots import SHEET_CASES, inspected_tile, sheet, tolerance_plot
from streamshape.evaluation.tolerances import LEAST_TOLERANCE, Inspected, summarise
from streamshape.media.pictures import PICTURE_SUFFIXES, list_files, read_picture, write_picture
from streamshape.model.types import Model
from streamshape.outline import Outline

KINDS = "good", "flawed"


@dataclass(frozen=True)
class Inspection:
    figures: dict[str, Any]
    cases: list[Inspected]  # good, deepest first; then flawed, shallowest first; in each, the unfound lead
    plot: Image
    worst: Image
    notes: list[str]

    def save(self, folder: str | os.PathLike[str]) -> None:
        write_picture(Path(folder, "tolerance.png"), self.plot)
        write_picture(Path(folder, "worst.png"), self.worst)


def sorted_folders(folder: Path) -> dict[str, Path]:
    """Its `good/` and `flawed/`, in either case, as far as it has them."""
    inside = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path.name.lower(): path for path in inside if path.name.lower() in KINDS and path.is_dir()}


def inspect_parts(
    folders: dict[str, Path],
    model: Model,
    search: dict[str, Any],
    progress: Callable[[int, int], None] | None,
) -> Inspection:
    """`search` has keywords of `Detector`."""
    if not model.options.rigid:
        raise InputError(f"only a rigid model finds flaws; train {model.label} again with --rigid")
    pictures = [(kind, path) for kind in KINDS for path in _pictures_in(folders[kind])]
    as_it_is = Detector(model, **search)
    strictest = Detector(replace(model, options=replace(model.options, tolerance=LEAST_TOLERANCE)), **search)
    cases: list[Inspected] = []
    tiles: dict[str, list[tuple[Inspected, Image]]] = {kind: [] for kind in KINDS}
    for kind, path in pictures:
        picture = read_picture(path)
        outlines = sorted(strictest.detect(picture), key=_deepest, reverse=True)
        rejected = any(outline.flaws for outline in as_it_is.detect(picture))
        depth = _deepest(outlines[0]) if outlines else 0.0
        case = Inspected(str(path), kind == "flawed", len(outlines), depth, rejected)
        cases.append(case)
        tiles[kind].append((case, inspected_tile(case, picture, outlines[0] if outlines else None)))
        tiles[kind] = sorted(tiles[kind], key=lambda tile: _order(tile[0]))[: SHEET_CASES // 2]
        if progress:
            progress(len(cases), len(pictures))
    figures = {"label": model.label, **summarise(cases, model.options.tolerance)}
    return Inspection(
        figures=figures,
        cases=sorted(cases, key=_order),
        plot=tolerance_plot(cases, figures["suggested_tolerance"], model.label),
        worst=sheet([tile for kind in KINDS for _, tile in tiles[kind]], SHEET_CASES // 4),
        notes=_notes(cases),
    )


def _pictures_in(folder: Path) -> list[Path]:
    if pictures := list_files(folder, PICTURE_SUFFIXES, nested=True):
        return pictures
    raise InputError(f"{folder} has no pictures; a tolerance is chosen from both good and flawed parts")


def _deepest(outline: Outline) -> float:
    return max((flaw.depth for flaw in outline.flaws or ()), default=0.0) / outline.pose.scale


def _order(case: Inspected) -> tuple[bool, bool, float]:
    return case.is_flawed, case.parts > 0, case.depth if case.is_flawed else -case.depth


def _notes(cases: list[Inspected]) -> list[str]:
    unfound = [case.source for case in cases if not case.parts]
    if not unfound:
        return []
    return [
        f"no part was found in {len(unfound)} picture(s), such as {unfound[0]}; "
        "no tolerance passes or rejects those. Try a lower --threshold"
    ]
