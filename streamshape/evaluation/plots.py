"""The plots, and the sheets of worst cases."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.display.lettering import Colour, paste, tag
from streamshape.display.overlay import draw, draw_rings
from streamshape.display.shot import fitted, resized
from streamshape.evaluation.figures import Case, operating_points
from streamshape.evaluation.tolerances import LEAST_TOLERANCE, Inspected
from streamshape.geometry.polygons import trace_rings
from streamshape.outline import Outline

SHEET_CASES, SHEET_COLUMNS = 12, 4
TILE_WH = 400, 300
PLOT_WH = 720, 540
AXES = np.array([(70, 470), (690, 70)])  # the pixels of the origin, and of the far corner
LINE = 22  # pixels of a line of text
WHITE, GRID, INK = (255, 255, 255), (225, 225, 225), (40, 40, 40)
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, YELLOW = (233, 180, 86), (0, 94, 213), (66, 228, 240)


def roc_plot(cases: Sequence[Case], threshold: float, label: str) -> Image:
    """The share of objects found against false outlines a picture, as the threshold falls."""
    thresholds, found, false = operating_points(cases)
    objects = max(sum(case.objects for case in cases), 1)
    curve = np.column_stack([np.append(0, false) / len(cases), np.append(0, found) / objects])
    chosen = curve[np.count_nonzero(thresholds >= threshold)]
    span = max(math.ceil(chosen[0]), 1)
    plot = _axes(
        span, f"ROC of {label}. The dot is the threshold of {threshold:g}.", "False outlines a picture"
    )
    curve = np.vstack([curve, (max(span, curve[-1, 0]), curve[-1, 1])])
    cv2.polylines(plot[:, : AXES[1, 0] + 1], [_pixels(curve, span)], False, BLUE, 2, cv2.LINE_AA)
    cv2.circle(plot, _pixels(chosen, span).tolist(), 6, ORANGE, cv2.FILLED, cv2.LINE_AA)
    _write(plot, "Objects found", 10, 36)
    return plot


def tolerance_plot(cases: Sequence[Inspected], suggested: float | None, label: str) -> Image:
    """The shares of good and of flawed pictures that are rejected, as the tolerance grows."""
    span = 5 * (max(case.depth for case in cases) // 5 + 1)
    advice = f"The line is the suggested {suggested:g}." if suggested else "None tells good from flawed."
    plot = _axes(span, f"Tolerances of {label}. {advice}", "Tolerance, in taught pixels")
    if suggested:
        cv2.polylines(plot, [_pixels(np.array([(suggested, 0), (suggested, 1)]), span)], False, INK)
    tolerances = np.linspace(LEAST_TOLERANCE, span, PLOT_WH[0])
    for is_flawed, colour in (True, ORANGE), (False, BLUE):
        if depths := [case.depth for case in cases if case.parts and case.is_flawed == is_flawed]:
            curve = np.column_stack([tolerances, (np.array(depths) >= tolerances[:, None]).mean(axis=1)])
            cv2.polylines(plot, [_pixels(curve, span)], False, colour, 2, cv2.LINE_AA)
    paste(plot, _key([("flawed, caught", ORANGE), ("good, rejected", BLUE)]), AXES[0, 0], 38)
    return plot


def _axes(span: float, title: str, across: str) -> Image:
    """An empty plot, from 0 to `span` across and to 100% up."""
    plot = np.full((PLOT_WH[1], PLOT_WH[0], 3), 255, np.uint8)
    for step in np.linspace(0, 1, 6):
        lines = np.array([[(step * span, 0), (step * span, 1)], [(0, step), (span, step)]])
        upright, level = _pixels(lines, span)
        cv2.polylines(plot, [upright, level], False, GRID if step else INK)
        _write(plot, f"{step * span:g}", upright[0, 0], upright[0, 1] + 6, anchor=0.5)
        _write(plot, f"{step:.0%}", level[0, 0] - 4, level[0, 1] - LINE / 2, anchor=1)
    _write(plot, title, 10, 8)
    _write(plot, across, AXES[:, 0].mean(), AXES[0, 1] + 34, anchor=0.5)
    return plot


def _pixels(points: Array, span: float) -> Array:
    return np.rint(AXES[0] + points / (span, 1) * (AXES[1] - AXES[0])).astype(np.int32)


def case_tile(
    case: Case, picture: Image, objects: Sequence[Mask], outlines: Sequence[Outline], threshold: float
) -> Image:
    """The picture with its labels and outlines, over its name and what went wrong."""
    size_wh = np.array(picture.shape[1::-1])
    small_wh = np.maximum((size_wh * min(TILE_WH / size_wh)).astype(int), 1)
    small = cv2.resize(picture, small_wh.tolist(), interpolation=cv2.INTER_AREA)
    shown = [outline for outline in outlines if outline.score >= threshold]
    missed, false = case.errors(threshold)
    nearly = [outline for outline in outlines if outline.score < threshold][:1] if missed else []
    for mask in objects:
        if rings := trace_rings(cv2.resize(mask.view(np.uint8), small_wh.tolist()) > 0):
            draw_rings(small, rings, BLUE)
    for outline in nearly + shown:
        colour = ORANGE if outline.score >= threshold else YELLOW
        rings = [(ring + 0.5) * small_wh / size_wh - 0.5 for ring in outline.rings]
        draw_rings(small, rings, colour)
        x, y = rings[0].min(0)
        paste(small, tag(f"{outline.score:.2f}", 16, INK, WHITE), x, y - 16)
    overlaps = [
        f"overlap {one.overlap:.2f}" for one in case.candidates if one.overlap and one.score >= threshold
    ]
    return _tile(small, case.source, ", ".join([f"{missed} missed", f"{false} false", *overlaps]))


def inspected_tile(case: Inspected, picture: Image, worst: Outline | None) -> Image:
    """The picture's worst part with its deepest flaw, over its name and that flaw's depth."""
    small = resized(picture, fitted((picture.shape[1], picture.shape[0]), TILE_WH))
    verdict = "no part found"
    if worst:
        # In taught pixels, as the tolerance is.
        flaws = sorted(worst.flaws or (), key=lambda flaw: -flaw.depth)[:1]
        small = draw(small, [replace(worst, flaws=[replace(flaw, depth=case.depth) for flaw in flaws])])
        verdict = f"deepest flaw {case.depth:.2f}" if flaws else f"no flaw of {LEAST_TOLERANCE:g} or more"
    return _tile(small, case.source, f"{'flawed' if case.is_flawed else 'good'}: {verdict}")


def _tile(small: Image, source: str, verdict: str) -> Image:
    tile = np.full((TILE_WH[1] + 2 * LINE + 10, TILE_WH[0] + 8, 3), 255, np.uint8)
    paste(tile, small, 4, TILE_WH[1] - small.shape[0])
    _write(tile, Path(source).name, 0, TILE_WH[1])
    _write(tile, verdict, 0, TILE_WH[1] + LINE)
    return tile


def sheet(tiles: list[Image], columns: int) -> Image:
    tiles = tiles + [np.full_like(tiles[0], 255)] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def worst_sheet(tiles: list[Image]) -> Image:
    rows = sheet(tiles, SHEET_COLUMNS)
    top = np.full((2 * LINE, rows.shape[1], 3), 255, np.uint8)
    meanings = [("labelled", BLUE), ("reported", ORANGE), ("best below the threshold", YELLOW)]
    paste(top, _key(meanings), 4, LINE / 2)
    return np.vstack([top, rows])


def _key(meanings: list[tuple[str, Colour]]) -> Image:
    return np.hstack([tag(text, LINE, colour, (0, 0, 0)) for text, colour in meanings])


def _write(picture: Image, text: str, x: float, y: float, anchor: float = 0) -> None:
    patch = tag(text, LINE, WHITE, INK)
    paste(picture, patch, x - anchor * patch.shape[1], y)
