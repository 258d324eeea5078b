"""PLY, binary and text."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from streamshape.learning.meshes.formats.companions import Companions
from streamshape.learning.meshes.formats.polygons import cut_into_triangles
from streamshape.learning.meshes.formats.refusals import (
    broken,
    check_count,
    check_vertex_count,
    cut_off,
    no_triangles,
)
from streamshape.learning.meshes.formats.scenes import load_scene, surface_of
from streamshape.learning.meshes.formats.text import text_lines
from streamshape.learning.meshes.surface import Surface

_TYPES = "char uchar short ushort int uint float double int8 uint8 int16 uint16 int32 uint32 float32 float64"
_CODES = dict(zip(_TYPES.split(), "bBhHiIfd" * 2, strict=True))
_CORNERS = ("vertex_indices", "vertex_index")
_OF_A_TRIANGLE = dict.fromkeys(_CORNERS, 3) | {"texcoord": 6}  # the lengths of a face's lists
_BATCH = 20_000  # rows at a time

Row = list[list[float]]  # a list of numbers for each property


@dataclass(frozen=True)
class _Property:
    name: str
    kind: str
    length_kind: str | None  # for a list


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(path: Path) -> Surface:
    companions = Companions(path)
    return surface_of(load_scene(_plain_ply(path, companions), "ply", companions), companions)


def _plain_ply(path: Path, companions: Companions) -> bytes:
    """The file as binary triangles. trimesh can't read mixed polygons, nor tell that text is cut off."""
    with path.open("rb") as file, text_lines(file) as lines:
        layout, elements, pictures = _read_header(lines)
        counts = {element.name: element.count for element in elements}
        if not counts.get("face"):
            if counts.get("tristrips"):
                raise broken("it has triangle strips in place of faces")
            raise no_triangles(bool(counts.get("vertex")))
        check_count(counts["face"])
        check_vertex_count(counts.get("vertex", 0))
        if layout == "ascii":
            order, (elements, body) = "<", _as_triangles(elements, _text_rows(elements, lines))
        else:
            order = ">" if "big" in layout else "<"
            body = re.split(rb"(?m)^end_header[ \t]*\r?\n", path.read_bytes(), maxsplit=1)[-1]
            size = sum(element.count * struct.calcsize(_packing(element)) for element in elements)
            if len(body) != size or list(counts) != ["vertex", "face"]:
                order, (elements, body) = "<", _as_triangles(elements, _binary_rows(elements, body, order))
    header = ["ply", f"format binary_{'big' if order == '>' else 'little'}_endian 1.0"]
    if len(pictures) == 1:
        header.append(f"comment TextureFile {companions.alias(pictures[0], path.parent)}")
    elif pictures:
        companions.missing.append("more than one texture")
    for element in elements:
        header.append(f"element {element.name} {element.count}")
        for own in element.properties:
            kind = f"list {own.length_kind} {own.kind}" if own.length_kind else own.kind
            header.append(f"property {kind} {own.name.removeprefix('diffuse_')}")
    return "\n".join([*header, "end_header\n"]).encode(errors="replace") + body


def _read_header(lines: Iterator[str]) -> tuple[str, list[_Element], list[str]]:
    layout = ""
    pictures: list[str] = []
    elements: list[_Element] = []
    for line in lines:
        match line.split():
            case ["end_header"]:
                return layout, elements, pictures
            case ["format", given, *_]:
                layout = given.lower()
            case ["comment", keyword, _, *_] if keyword.lower() == "texturefile":
                pictures.append(line.split(maxsplit=2)[2].strip())
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _CODES:
                elements[-1].properties.append(_Property(name, kind, None))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= _CODES.keys():
                elements[-1].properties.append(_Property(name, kind, length))
            case [] | ["ply" | "PLY"] | ["comment" | "obj_info", *_]:
                pass
            case _ if layout and not line.endswith("\n"):
                break
            case _:
                raise broken(f"its header has {line.strip()[:60]!r}" if layout else "it is not a PLY file")
    raise cut_off()


def _packing(element: _Element) -> str:
    """Of a row, if it is a vertex or a triangle."""
    return "<" + "".join(
        f"{_CODES[own.length_kind]}{_OF_A_TRIANGLE.get(own.name, 0)}{_CODES[own.kind]}"
        if own.length_kind
        else _CODES[own.kind]
        for own in element.properties
    )


def _text_rows(elements: list[_Element], lines: Iterator[str]) -> Iterator[Row]:
    filled = (line for line in lines if not line.isspace())
    for element in elements:
        for number in range(element.count):
            line = next(filled, "")
            try:
                values, row, at = list(map(float, line.split())), [], 0
                for own in element.properties:
                    start = at + bool(own.length_kind)
                    at = start + (int(values[at]) if own.length_kind else 1)
                    row.append(values[start:at])
                if at > len(values):
                    raise ValueError
            except (ValueError, IndexError):
                if not line.endswith("\n"):
                    raise cut_off() from None
                raise broken(f"{element.name} {number} can't be read: {line.strip()[:60]!r}") from None
            yield row


def _binary_rows(elements: list[_Element], body: bytes, order: str) -> Iterator[Row]:
    stream = io.BytesIO(body)

    def take(kind: str, count: int = 1) -> list[float]:
        packing = f"{order}{count}{_CODES[kind]}"
        try:
            return list(struct.unpack(packing, stream.read(struct.calcsize(packing))))
        except struct.error:
            raise cut_off() from None

    for element in elements:
        for _ in range(element.count if element.properties else 0):
            yield [
                take(own.kind, int(take(own.length_kind)[0]) if own.length_kind else 1)
                for own in element.properties
            ]


def _as_triangles(elements: list[_Element], rows: Iterator[Row]) -> tuple[list[_Element], bytes]:
    kept, blocks, vertices = [], [], np.empty((0, 3))
    for element in elements:
        names = [own.name for own in element.properties]
        used = [
            (index, own)
            for index, own in enumerate(element.properties)
            if not own.length_kind or own.name in _OF_A_TRIANGLE
        ]
        tables, count, positions = [], 0, [vertices[:0]]
        for start in range(0, element.count if names else 0, _BATCH):
            batch = list(islice(rows, min(_BATCH, element.count - start)))
            if element.name == "vertex":
                positions.append(np.array([[row[names.index(axis)][0] for axis in "xyz"] for row in batch]))
            elif element.name == "face":
                batch = _triangle_rows(batch, names, vertices)
                check_count(count + len(batch))
            else:
                continue
            count += len(batch)
            tables.append(_packed(batch, used))
        if element.name == "vertex":
            vertices = np.concatenate(positions)
        if tables:
            kept.append(_Element(element.name, count, [own for _, own in used]))
            blocks += tables
    return kept, b"".join(blocks)


def _triangle_rows(faces: list[Row], names: list[str], vertices: np.ndarray) -> list[Row]:
    corners = next((names.index(name) for name in _CORNERS if name in names), None)
    if corners is None:
        raise broken("its faces list no vertices")
    rows = [row for row in faces if len(row[corners]) == 3]
    polygons = [row for row in faces if len(row[corners]) > 3]
    cuts = cut_into_triangles(vertices, [list(map(int, row[corners])) for row in polygons])
    for polygon, triangles in zip(polygons, cuts, strict=True):
        for triangle in triangles:
            row = list(polygon)
            row[corners] = [polygon[corners][place] for place in triangle]
            if "texcoord" in names and (places := polygon[names.index("texcoord")]):
                row[names.index("texcoord")] = [places[2 * place + k] for place in triangle for k in (0, 1)]
            rows.append(row)
    return rows


def _packed(rows: list[Row], properties: list[tuple[int, _Property]]) -> bytes:
    columns = []
    for index, own in properties:
        length = _OF_A_TRIANGLE[own.name] if own.length_kind else 1
        if own.length_kind:
            columns.append(np.full((len(rows), 1), length, "<" + _CODES[own.length_kind]))
        values = np.array([row[index] or [0] * length for row in rows], np.float64).reshape(-1, length)
        columns.append(values.astype("<" + _CODES[own.kind]))
    return np.hstack([column.view(np.uint8) for column in columns]).tobytes()
