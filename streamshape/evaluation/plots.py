"""The ROC plot and the sheet of worst cases."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask
from streamshape.display.lettering import paste, tag
from streamshape.display.overlay import draw_rings
from streamshape.evaluation.figures import Case, operating_points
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
    plot = np.full((PLOT_WH[1], PLOT_WH[0], 3), 255, np.uint8)

    def pixels(points: Array) -> Array:
        return np.rint(AXES[0] + points / (span, 1) * (AXES[1] - AXES[0])).astype(np.int32)

    for step in np.linspace(0, 1, 6):
        upright, level = pixels(np.array([[(step * span, 0), (step * span, 1)], [(0, step), (span, step)]]))
        cv2.polylines(plot, [upright, level], False, GRID if step else INK)
        _write(plot, f"{step * span:g}", upright[0, 0], upright[0, 1] + 6, anchor=0.5)
        _write(plot, f"{step:.0%}", level[0, 0] - 4, level[0, 1] - LINE / 2, anchor=1)
    curve = np.vstack([curve, (max(span, curve[-1, 0]), curve[-1, 1])])
    cv2.polylines(plot[:, : AXES[1, 0] + 1], [pixels(curve)], False, BLUE, 2, cv2.LINE_AA)
    cv2.circle(plot, pixels(chosen).tolist(), 6, ORANGE, cv2.FILLED, cv2.LINE_AA)
    _write(plot, f"ROC of {label}. The dot is the threshold of {threshold:g}.", 10, 8)
    _write(plot, "Objects found", 10, 36)
    _write(plot, "False outlines a picture", AXES[:, 0].mean(), AXES[0, 1] + 34, anchor=0.5)
    return plot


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
    tile = np.full((TILE_WH[1] + 2 * LINE + 10, TILE_WH[0] + 8, 3), 255, np.uint8)
    paste(tile, small, 4, TILE_WH[1] - small_wh[1])
    _write(tile, Path(case.source).name, 0, TILE_WH[1])
    _write(tile, ", ".join([f"{missed} missed", f"{false} false", *overlaps]), 0, TILE_WH[1] + LINE)
    return tile


def worst_sheet(tiles: list[Image]) -> Image:
    tiles = tiles + [np.full_like(tiles[0], 255)] * (-len(tiles) % SHEET_COLUMNS)
    rows = [np.hstack(tiles[start : start + SHEET_COLUMNS]) for start in range(0, len(tiles), SHEET_COLUMNS)]
    key = np.full((2 * LINE, rows[0].shape[1], 3), 255, np.uint8)
    meanings = ("labelled", BLUE), ("reported", ORANGE), ("best below the threshold", YELLOW)
    paste(key, np.hstack([tag(text, LINE, colour, (0, 0, 0)) for text, colour in meanings]), 4, LINE / 2)
    return np.vstack([key, *rows])


def _write(picture: Image, text: str, x: float, y: float, anchor: float = 0) -> None:
    patch = tag(text, LINE, WHITE, INK)
    paste(picture, patch, x - anchor * patch.shape[1], y)
