"""Which of a technical drawing's loops are the part."""

import re

import numpy as np

from streamshape.arrays import Points
from streamshape.errors import InputError
from streamshape.learning.drawings.dxf_file import Drawing
from streamshape.learning.drawings.loops import Linework, Loop

LARGEST_PART = 20_000  # millimetres; a larger one has kept its CAD program's default unit
TITLE_BLOCK_TEXTS = 4  # a drawing with this many texts may be a whole sheet
SHEET_LENGTH, SHEET_ASPECTS = 240, (1.25, 1.6)  # millimetres: from A4 and Letter up, less their margins
LEAST_VIEW = 0.15  # of the sheet's length; a smaller, plain loop in a rectangle is a hole in a plate
# Whole words, so that "Dimple" and "Bender" are parts; and a "centre hole" or "bend relief" is cut.
_ANNOTATION_LAYER = re.compile(
    r"(?i)(?<![a-z])(defpoints|dim(ension\w*)?|cent(er|re)|hidden|title|annot\w*|constr(uction)?|bend(ing)?"
    r"|engrav\w*|etch(ing)?|bema(ß|ss)ung\w*|mittellinien?|biegelinien?|verdeckt\w*|schriftfeld"
    r"|cot(e|a|ation)|cartouche)([ _-]?(line|mark|block))?s?(?![a-z])(?![ _-]*(hole|bore|cut|relief))"
)
_BORDER_LAYER = re.compile("(?i)border")
_CUT_LAYER = re.compile("(?i)outer|inner|part|cut")


def find_part(drawing: Drawing, notes: list[str]) -> tuple[list[Points], float]:
    """The part's rings in the drawing's units, and the millimetres in one of those."""
    layers = {name: curves for name, curves in drawing.layers.items() if not _ANNOTATION_LAYER.search(name)}
    linework = _linework(layers)
    if not linework.loops:  # so the names mislead
        layers, linework = drawing.layers, _linework(drawing.layers)
    borders = {name for name in layers if _BORDER_LAYER.search(name) and not _CUT_LAYER.search(name)}
    if borders and linework.loops and _may_be_frame(linework.loops[0]):
        within = {name: curves for name, curves in layers.items() if name not in borders}
        if (unframed := _linework(within)).loops:
            layers, linework = within, unframed
    if left_out := sorted(drawing.layers.keys() - layers.keys()):
        notes.append(f"these layers were left out for their names: {', '.join(left_out)}")

    loops = linework.loops
    while drawing.texts >= TITLE_BLOCK_TEXTS and loops and _is_sheet_frame(loops[0], drawing):
        loops = loops[0].inner
    if loops is not linework.loops:
        notes.append("a rectangle round the drawing was taken for the sheet's frame")
    if not loops:
        raise InputError("it has no closed outline; join the part's lines, in model space")
    part = loops[0]
    if (gap := linework.gap_round(part)) is not None:
        start, end = (f"({x + 0:g}, {0 - y:g})" for x, y in gap.round(3))
        raise InputError(f"its outline is open from {start} to {end}; join those ends")
    if len(loops) > 1:
        notes.append("it has several shapes, and only the largest was used")
    if linework.loose_lines_extend(part):
        notes.append("lines with a free end were taken for dimensions; trim any that are the part's own")
    unit = drawing.millimetres_per_unit
    if not unit or _sides(part)[1] * unit > LARGEST_PART:
        unit = 1.0
        notes.append("its unit is unset or unlikely, so it was read in millimetres")
    return part.rings(), unit


def _linework(layers: dict[str, list[Points]]) -> Linework:
    return Linework([curve for curves in layers.values() for curve in curves])


def _sides(loop: Loop) -> list[float]:
    """Of its box, the shorter first."""
    return sorted(np.ptp(np.reshape(loop.polygon.bounds, (2, 2)), axis=0))


def _is_rectangle(loop: Loop) -> bool:
    return bool(loop.polygon.area > 0.99 * np.prod(_sides(loop)))


def _may_be_frame(loop: Loop) -> bool:
    """A rectangle round one thing, or round something with holes. A plate has several plain loops."""
    return _is_rectangle(loop) and (len(loop.inner) == 1 or any(inner.inner for inner in loop.inner))


def _is_sheet_frame(loop: Loop, drawing: Drawing) -> bool:
    short, long = _sides(loop)
    # The unit may be a default that was never changed, so the bare number counts too.
    is_paper_size = long * max(drawing.millimetres_per_unit or 1, 1) >= SHEET_LENGTH
    has_view = any(inner.inner or _sides(inner)[1] > LEAST_VIEW * long for inner in loop.inner)
    return (
        _is_rectangle(loop)
        and is_paper_size
        and SHEET_ASPECTS[0] < long / short < SHEET_ASPECTS[1]
        and has_view
    )
