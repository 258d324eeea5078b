"""The solid curves in a DXF file's model space, out of their blocks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np
from ezdxf import path as paths
from ezdxf.enums import InsertUnits
from ezdxf.math import Matrix44

from streamshape.arrays import Points
from streamshape.errors import InputError

MAX_BYTES = 50_000_000
MAX_SEGMENTS = 200_000  # entities and their vertices, with every block counted as often as it is inserted
MAX_BLOCK_DEPTH = 32
FLATNESS = 1 / 30_000  # how far a polyline strays from its curve, as a share of the largest curve's size
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
_DASH_LENGTH = 49  # the group code of a linetype's dashes, which is negative for a gap
_DASHED_NAME = re.compile("(?i)cent|dash|dot|hidden|phantom|divide|acad_iso")
_US_SURVEY_FOOT = 1_200_000 / 3937
# By $INSUNITS, in millimetres. ezdxf converts the others.
_RARE_UNITS = {8: 0.0000254, 9: 0.0254} | {
    code: feet * _US_SURVEY_FOOT for code, feet in {21: 1, 22: 1 / 12, 23: 3, 24: 5280}.items()
}


@dataclass(frozen=True)
class Drawing:
    layers: dict[str, list[Points]]  # polylines, with y downwards
    texts: int
    millimetres_per_unit: float | None


def read_dxf(path: Path) -> Drawing:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"past the limit of {MAX_BYTES:,} bytes; export the part alone")
    try:
        document = ezdxf.readfile(path)
        if _segments(document.modelspace(), {}, 0) > MAX_SEGMENTS:
            raise InputError(
                f"past the limit of {MAX_SEGMENTS:,} segments, with blocks expanded; export the part alone"
            )
        shown = list(_shown(document.modelspace(), Matrix44(), "0", "Continuous"))
        texts = sum(entity.dxftype() in ("TEXT", "MTEXT", "ATTRIB") for entity, *_ in shown)
        return Drawing(_flattened(shown), texts, _millimetres_per_unit(document.units))
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        StopIteration,
        ezdxf.DXFError,
    ) as error:
        raise InputError(f"not valid DXF ({str(error).strip() or 'cut off'}); export it again") from None


def _millimetres_per_unit(code: int) -> float | None:
    if code in _RARE_UNITS:
        return _RARE_UNITS[code]
    if code not in range(1, 21):
        return None
    return ezdxf.units.conversion_factor(InsertUnits(code), InsertUnits.Millimeters)


def _segments(entities: Iterable[Any], counted: dict[tuple[str, int], int], depth: int) -> int:
    """How much there would be to draw, found without drawing any block twice."""
    if depth > MAX_BLOCK_DEPTH:
        raise InputError(f"past the limit of {MAX_BLOCK_DEPTH} blocks, one in another; explode them")
    total = 0
    for entity in entities:
        if entity.dxftype() == "INSERT":
            if (key := (entity.dxf.name, depth)) not in counted:
                counted[key] = _segments(_block(entity), counted, depth + 1)
            total += max(entity.dxf.row_count * entity.dxf.column_count, 1) * (1 + counted[key])
        elif entity.dxftype() == "SPLINE":
            total += 1 + entity.control_point_count() + entity.fit_point_count()
        else:
            total += 1 + (len(entity) if entity.dxftype().endswith("POLYLINE") else 0)
    return total


def _block(insert: Any) -> Any:
    if (block := insert.block()) is None:
        raise ValueError(f"the block {insert.dxf.name!r} is missing")
    return block


def _shown(
    entities: Iterable[Any], matrix: Matrix44, block_layer: str, block_linetype: str
) -> Iterator[tuple[Any, Matrix44, str]]:
    """Each entity that is visible and not dashed, with its map to model space and its layer."""
    for entity in entities:
        if not entity.dxf.is_supported("invisible") or entity.dxf.invisible:
            continue
        name = block_layer if entity.dxf.layer == "0" else entity.dxf.layer
        layer = entity.doc.layers.get(name) if entity.doc.layers.has_entry(name) else None
        if layer is not None and (layer.is_off() or layer.is_frozen()):
            continue
        linetype = entity.dxf.linetype
        if linetype.upper() == "BYBLOCK":
            linetype = block_linetype
        elif linetype.upper() == "BYLAYER" and layer is not None:
            linetype = layer.dxf.linetype
        if entity.dxftype() == "INSERT":
            yield from ((attribute, matrix, name) for attribute in entity.attribs)
            for copy in entity.multi_insert() if entity.mcount > 1 else [entity]:
                yield from _shown(_block(entity), copy.matrix44() @ matrix, name, linetype)
        elif not _is_dashed(linetype, entity.doc.linetypes):
            yield entity, matrix, name


def _is_dashed(name: str, linetypes: Any) -> bool:
    pattern = linetypes.get(name).pattern_tags.tags.find_all(_DASH_LENGTH) if name in linetypes else []
    # Small exporters name a standard linetype, and leave its pattern to the reader.
    return any(tag.value < 0 for tag in pattern) if pattern else bool(_DASHED_NAME.search(name))


def _flattened(shown: list[tuple[Any, Matrix44, str]]) -> dict[str, list[Points]]:
    """The curves; or, in a drawing with none, the borders of its hatches."""
    curves = [one for one in shown if one[0].dxftype() in _CURVES]
    drawn = [
        (layer, part)
        for entity, matrix, layer in curves or [one for one in shown if one[0].dxftype() == "HATCH"]
        if entity.dxftype() != "POLYLINE" or entity.is_2d_polyline or entity.is_3d_polyline
        for part in paths.make_path(entity).transform(matrix).sub_paths()
        if len(part)
    ]
    corners = [np.array([vertex.xyz[:2] for vertex in part.control_vertices()]) for _, part in drawn]
    if not all(np.isfinite(points).all() for points in corners):
        raise ValueError("a coordinate is not a number")
    layers = defaultdict(list)
    if size := max((np.ptp(points, axis=0).max() for points in corners), default=0):
        for layer, part in drawn:
            layers[layer].append(np.array([(x, -y) for x, y, _ in part.flattening(FLATNESS * size)]))
    return dict(layers)
