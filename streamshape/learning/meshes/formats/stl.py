"""STL, binary and text."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from streamshape.arrays import Array
from streamshape.learning.meshes.formats.refusals import broken, check_count, cut_off, no_triangles
from streamshape.learning.meshes.formats.scenes import load_scene
from streamshape.learning.meshes.formats.text import text_lines
from streamshape.learning.meshes.surface import PLAIN_GREY, Surface

HEADER_BYTES = 84
TRIANGLE_BYTES = 50


def read_stl(path: Path) -> Surface:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        count = int.from_bytes(header[80:], "little")
        spare = path.stat().st_size - HEADER_BYTES - count * TRIANGLE_BYTES
        # A binary header may start with "solid" too. Text, read as a count, is far more than any file holds.
        if spare >= 0:
            return _read_binary(header, count, path)
        file.seek(0)
        with text_lines(file) as lines:
            start = lines.read(4096).lower()
            if "\0" in start:
                raise cut_off()
            if "solid" not in start and "facet" not in start:
                raise broken("it is not an STL file")
            lines.seek(0)
            # trimesh holds seven copies of the text, which is 250 MB for a million triangles.
            vertices = np.fromiter(_coordinates(lines), np.float64).reshape(-1, 3)
    return Surface(vertices, np.arange(len(vertices)).reshape(-1, 3))


def _coordinates(lines: TextIO) -> Iterator[float]:
    count, last = 0, ""
    for number, line in enumerate(lines, 1):
        if not (words := line.split()):
            continue
        keyword = words[0].lower()
        if keyword == "vertex":
            count += 1
            try:
                _, x, y, z = words
                yield from (float(x), float(y), float(z))
            except ValueError:
                if not line.endswith("\n"):
                    raise cut_off() from None
                raise broken(f"line {number} needs three numbers, written like 1.5") from None
        elif keyword == "endloop":
            if count % 3:
                raise broken(f"the facet that ends on line {number} is not a triangle")
            check_count(count // 3)
        if keyword in ("solid", "facet", "vertex", "endsolid", "end"):
            last = keyword
    if not last.startswith("end"):
        raise cut_off()


def _read_binary(header: bytes, count: int, path: Path) -> Surface:
    check_count(count)
    if not count:
        raise no_triangles(has_points=False)
    with path.open("rb") as file:
        # Some programs pad the file, and trimesh then takes it for text.
        content = file.read(HEADER_BYTES + count * TRIANGLE_BYTES)
        if len(file.read(1 << 16).strip(b"\0")) >= TRIANGLE_BYTES:
            raise broken("it has more triangles than its header says")
    (mesh,) = load_scene(content, "stl").geometry.values()
    return Surface(
        np.asarray(mesh.vertices), np.asarray(mesh.faces), _tints(header, mesh.face_attributes["stl"])
    )


def _tints(header: bytes, spare: Array) -> Array | None:
    """From each triangle's two spare bytes, as Magics or VisCAM fill them."""
    _, is_magics, overall = header[:80].partition(b"COLOR=")
    is_own = (spare >> 15) != bool(is_magics)
    # One colour all over is the CAD program's default, and says nothing of the part.
    if not is_own.any() or (spare == spare[0]).all():
        return None
    fifths = spare[:, None] >> np.array([10, 5, 0] if is_magics else [0, 5, 10]) & 31
    default = tuple(overall[2::-1]) if len(overall) >= 3 else PLAIN_GREY
    colours = np.where(is_own[:, None], fifths * 255 // 31, default).astype(np.uint8)
    return np.repeat(colours[:, None], 3, axis=1)
