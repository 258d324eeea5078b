"""What a model from a mesh knows of it."""

from dataclasses import dataclass

from streamshape.arrays import Array


@dataclass(frozen=True, eq=False)
class Mesh:
    """In metres, in its file's own coordinates."""

    vertices: Array  # float32 (n, 3)
    triangles: Array  # int32 (n, 3)
    colours: Array | None  # uint8 (vertices, 3), BGR


@dataclass(frozen=True, eq=False)
class Symmetries:
    """The turns about `centre` after which a mesh looks the same."""

    centre: Array  # float64 (3,)
    turns: Array  # float64 (n, 3, 3), the identity first
    axis: Array | None  # float64 (3,): any turn about it, after one of those, does too


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    symmetries: Symmetries
    up: tuple[float, float, float] | None  # it is seen only from this side, and from beside it
    points: dict[str, tuple[float, float, float]]
