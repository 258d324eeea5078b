"""Vector drawings: SVG art, and the DXF drawing of a part."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from streamshape.arrays import Points
from streamshape.errors import InputError
from streamshape.extras import import_extra
from streamshape.geometry.morphology import pieces, without_holes
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.example import Example, cut_example
from streamshape.media.frames import as_bgr
from streamshape.media.pictures import open_upright

SVG_SIDE = 1600  # pixels along the longer side of the page, which the drawing may not fill
PART_SIDE, PART_MARGIN = 600, 50  # pixels of a part's picture
TRACING_SIDE = 3000  # a part's curves are joined on a grid this fine, so ends need not meet exactly
LARGEST_PART = 20_000  # millimetres; a larger one has kept its CAD program's default unit
TITLE_BLOCK_TEXTS = 4  # a drawing with this many texts may be a whole sheet
SHEET_LENGTH, SHEET_ASPECTS = 240, (1.25, 1.6)  # millimetres: from A4 and Letter up, less their margins
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
_ANNOTATION_LAYER = re.compile(
    r"(?i)defpoints|(^|[^a-z])(dim|cent(er|re)|hidden|border|title|annot|constr|bend)"
)


def render_svg(path: Path) -> PIL.Image.Image:
    """The drawing without its text, which is a caption."""
    resvg = import_extra("resvg_py", "svg", path)
    try:
        png = resvg.svg_to_bytes(
            svg_path=str(path), width=SVG_SIDE, height=SVG_SIDE, dpi=96, skip_system_fonts=True
        )
    except ValueError as error:
        raise InputError(f"{path}: not valid SVG ({error}); save it again, or as PNG") from None
    return open_upright(path, bytes(png))


def read_part(path: Path, notes: list[str]) -> Example:
    """The largest closed shape in a DXF file's model space, with the loops inside it as holes."""
    ezdxf = import_extra("ezdxf", "dxf", path)
    try:
        document = ezdxf.readfile(path)
        entities = list(_visible(document.modelspace(), document))
        curves = _flattened([entity for entity in entities if entity.dxftype() in _CURVES] or entities)
    except (
        OSError,
        ValueError,
        LookupError,
        ArithmeticError,
        StopIteration,
        RecursionError,
        ezdxf.DXFError,
    ) as error:
        raise InputError(f"{path}: not valid DXF ({error or 'cut off'}); export it again") from None
    loops = _closed_loops(curves)
    is_sheet = len(document.modelspace().query("TEXT MTEXT")) >= TITLE_BLOCK_TEXTS
    while is_sheet and len(loops) > 1 and _is_sheet_frame(loops[0], loops[1]):
        notes.append(f"{path}: a rectangle round the drawing was taken for the sheet's frame")
        del loops[0]
    if not loops:
        raise InputError(f"{path}: it has no closed outline; join the part's lines, in model space")
    rings = _nested_in_first(loops)
    if len(rings) < len(loops):
        notes.append(f"{path}: it has several shapes, and only the largest was used")
    low, extent = rings[0].min(0), np.ptp(rings[0], axis=0)
    unit = 1.0
    if document.units:
        unit = ezdxf.units.conversion_factor(document.units, ezdxf.units.MM)
    if not document.units or extent.max() * unit > LARGEST_PART:
        unit = 1.0
        notes.append(f"{path}: its unit is unset or unlikely, so it was read in millimetres")
    zoom = PART_SIDE / extent.max()
    rings = [(ring - low) * zoom + PART_MARGIN - 0.5 for ring in rings]
    width, height = (np.round(extent * zoom).astype(int) + 2 * PART_MARGIN).tolist()
    picture = as_bgr(np.where(fill_rings(rings, (width, height)), 90, 255).astype(np.uint8))
    return cut_example(str(path), picture, rings, is_drawing=True, millimetres_per_pixel=float(unit / zoom))


def _visible(entities: Iterable[Any], document: Any, inherited: str = "0") -> Iterator[Any]:
    """Solid curves and hatches, out of their blocks. Centre lines, hidden edges and dimensions are left."""
    for entity in entities:
        if entity.dxftype() not in (*_CURVES, "INSERT", "HATCH") or entity.dxf.invisible:
            continue
        name = inherited if entity.dxf.layer == "0" else entity.dxf.layer
        layer = document.layers.get(name) if document.layers.has_entry(name) else None
        if _ANNOTATION_LAYER.search(name) or (layer is not None and (layer.is_off() or layer.is_frozen())):
            continue
        style = entity.dxf.linetype.upper()
        if style == "BYLAYER" and layer is not None:
            style = layer.dxf.linetype.upper()
        if entity.dxftype() == "INSERT":
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _visible(copy.virtual_entities(), document, name)
        elif not re.search("CENT|DASH|DOT|HIDDEN|PHANTOM|DIVIDE|ISO", style):
            yield entity


def _flattened(entities: list[Any]) -> list[Points]:
    """The curves as polylines, with y downwards."""
    from ezdxf import path as paths

    is_flat = [e for e in entities if e.dxftype() != "POLYLINE" or e.is_2d_polyline or e.is_3d_polyline]
    drawn = [part for entity in is_flat for part in paths.make_path(entity).sub_paths() if len(part)]
    if not drawn or not (size := max(paths.bbox(drawn, fast=True).size)):
        return []
    return [np.array([(x, -y) for x, y, _ in part.flattening(size / TRACING_SIDE / 10)]) for part in drawn]


def _closed_loops(curves: list[Points]) -> list[Points]:
    """The border of each connected set of curves that encloses something, largest first."""
    if not curves or not (size := np.ptp(np.concatenate(curves), axis=0).max()):
        return []
    origin = np.concatenate(curves).min(0) - 4 * size / TRACING_SIDE
    cells = [np.round((curve - origin) * TRACING_SIDE / size).astype(np.int32) for curve in curves]
    grid = np.zeros(np.concatenate(cells).max(0)[::-1] + 5, np.uint8)
    # Lines three cells wide join ends that nearly meet; the erosion then returns to their centres.
    labels, stats = pieces(cv2.dilate(cv2.polylines(grid, cells, False, 1), np.ones((3, 3))))
    loops = []
    for label, (x, y, width, height, _) in enumerate(stats[1:], 1):
        filled = np.pad(without_holes(labels[y : y + height, x : x + width] == label), 1).view(np.uint8)
        enclosed = cv2.dilate(cv2.erode(filled, np.ones((7, 7))), np.ones((5, 5)))  # without loose lines
        contours = cv2.findContours(enclosed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        loops += [(contour.reshape(-1, 2) + np.array([x, y]) - 1).astype(np.float32) for contour in contours]
    loops.sort(key=cv2.contourArea, reverse=True)
    if not loops or cv2.contourArea(loops[0]) < (TRACING_SIDE / 50) ** 2:
        return []
    corners = (cv2.approxPolyDP(loop, 0.8, True).reshape(-1, 2).astype(float) for loop in loops)
    return [loop * size / TRACING_SIDE + origin for loop in corners if len(loop) >= 3]


def _is_sheet_frame(loop: Points, next_largest: Points) -> bool:
    short, long = sorted(np.ptp(loop, axis=0))
    is_paper_size = long >= SHEET_LENGTH and SHEET_ASPECTS[0] < long / short < SHEET_ASPECTS[1]
    return len(loop) <= 8 and is_paper_size and np.ptp(next_largest, axis=0).max() > 0.15 * long


def _nested_in_first(loops: list[Points]) -> list[Points]:
    """The first loop and those inside it, each with the object on its right."""
    local = [(loop - loops[0][0]).astype(np.float32) for loop in loops]
    rings = [loops[0][::-1]]
    for index, loop in enumerate(loops[1:], 1):
        within = [cv2.pointPolygonTest(outer, local[index][0].tolist(), False) > 0 for outer in local[:index]]
        if within[0]:
            rings.append(loop if sum(within) % 2 else loop[::-1])
    return rings
