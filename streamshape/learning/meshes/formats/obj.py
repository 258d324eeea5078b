"""OBJ, with its MTL files."""

import io
import re
from array import array
from collections.abc import Iterator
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

_MAP_OPTIONS = re.compile(r"^(-\w+(\s+([-+.\d]+|on|off)(?=\s))+\s+)+")
_MATERIALS = "materials"  # the name under which trimesh finds the one library that is made of them all
_BATCH = 20_000  # polygons that wait to be cut


def read_obj(path: Path) -> Surface:
    plain = _PlainObj()
    for number, line in _statements(path):
        try:
            plain.add(line)
        except (ValueError, IndexError) as error:
            if type(error) not in (ValueError, IndexError):
                raise
            if not line.endswith("\n"):
                raise cut_off() from None
            raise broken(f"line {number} can't be read: {line.strip()[:60]!r}") from None
    content = plain.finish()
    companions = Companions(path)
    library = "".join(
        line for names in plain.libraries for line in _material_lines(names, companions, plain.materials)
    )
    companions.given[_MATERIALS] = library.encode()
    return surface_of(load_scene(content, "obj", companions), companions)


def _statements(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file, text_lines(file) as lines:
        held = ""
        for number, line in enumerate(lines, 1):
            if line.endswith("\\\n") and not line.startswith("#"):
                held += line[:-2] + " "
            else:
                yield number, held + line
                held = ""


class _PlainObj:
    """The file again in the one form that trimesh reads rightly: triangles, counted from the start."""

    def __init__(self) -> None:
        self.libraries: list[str] = []
        self.materials: dict[str, int] = {}
        self._text = io.BytesIO()
        self._coordinates = array("d")
        self._polygons: list[tuple[list[int], list[str]]] = []
        self._vertices = self._places = self._triangles = self._highest = 0
        self._write(f"mtllib {_MATERIALS}")

    def add(self, line: str) -> None:
        keyword, *words = line.partition("#")[0].split() or [""]
        if keyword == "v":
            self._add_vertex(words)
        elif keyword == "f":
            self._add_face(words)
        elif keyword == "vt":
            self._places += 1
            self._write(f"vt {float(words[0])} {float([*words, '0'][1])}")
        elif keyword == "mtllib":
            self.libraries.append(_argument(line))
        elif keyword == "usemtl":
            self._cut_polygons()
            self._write(f"usemtl m{self.materials.setdefault(_argument(line), len(self.materials))}")

    def finish(self) -> bytes:
        if not self._triangles:
            raise no_triangles(self._vertices > 0)
        self._cut_polygons()
        if self._highest > self._vertices:
            raise broken(f"a face uses vertex {self._highest}, and there are {self._vertices}")
        content = self._text.getvalue()
        self._text.close()
        return content

    def _add_vertex(self, words: list[str]) -> None:
        x, y, z, *colour = map(float, words)
        self._coordinates.extend((x, y, z))
        self._vertices += 1
        check_vertex_count(self._vertices)
        # Colours are shares of 1, but some scanners write whole numbers to 255.
        levels = [word for word in words[3:6] if word.isdecimal()]
        if len(levels) == 3 and max(colour[:3]) > 1:
            words[3:6] = (f"{level / 255:.3f}" for level in colour[:3])
        self._write("v " + " ".join(words[: 6 if len(colour) >= 3 else 3]))

    def _add_face(self, words: list[str]) -> None:
        vertices, corners = [], []
        for word in words:
            first, _, rest = word.partition("/")
            vertex = _from_start(int(first), self._vertices)
            place = rest.partition("/")[0]
            vertices.append(vertex - 1)
            corners.append(f"{vertex}/{_from_start(int(place), self._places)}" if place else str(vertex))
        if len(corners) < 3:
            raise ValueError
        self._highest = max(self._highest, max(vertices) + 1)
        self._triangles += len(corners) - 2
        check_count(self._triangles)
        if len(corners) == 3:
            self._write("f " + " ".join(corners))
        else:
            self._polygons.append((vertices, corners))
            if len(self._polygons) >= _BATCH and self._highest <= self._vertices:
                self._cut_polygons()

    def _cut_polygons(self) -> None:
        if not self._polygons or self._highest > self._vertices:
            return
        vertices = np.frombuffer(self._coordinates).reshape(-1, 3)
        cuts = cut_into_triangles(vertices, [polygon for polygon, _ in self._polygons])
        for (_, corners), triangles in zip(self._polygons, cuts, strict=True):
            for a, b, c in triangles:
                self._write(f"f {corners[a]} {corners[b]} {corners[c]}")
        self._polygons = []

    def _write(self, line: str) -> None:
        self._text.write(f"{line}\n".encode())


def _from_start(index: int, so_far: int) -> int:
    if index == 0 or index < -so_far:
        raise IndexError
    return index if index > 0 else so_far + 1 + index


def _argument(line: str) -> str:
    return "".join(line.split(maxsplit=1)[1:]).strip().strip('"')


def _material_lines(names: str, companions: Companions, materials: dict[str, int]) -> Iterator[str]:
    # A line may list several files, or one with spaces in its name.
    for name in [names] if companions.find(names) else re.split(r"(?i)(?<=\.mtl)\s+", names):
        if (path := companions.require(name)) is None:
            continue
        is_used = False
        for _, line in _statements(path):
            keyword, *words = line.partition("#")[0].lower().split() or [""]
            if keyword == "newmtl" and (is_used := _argument(line) in materials):
                yield f"newmtl m{materials[_argument(line)]}\n"
            elif keyword == "kd" and is_used and words[:1] not in (["spectral"], ["xyz"]):
                try:
                    red, green, blue = map(float, (words * 3)[:3])
                except ValueError:
                    raise broken(f"{path.name} has a colour that can't be read: {line.strip()!r}") from None
                yield f"Kd {red} {green} {blue}\n"
            elif keyword == "map_kd" and is_used:
                picture = _MAP_OPTIONS.sub("", _argument(line)).strip('"')
                yield f"map_Kd {companions.alias(picture, path.parent)}\n"
