"""A mesh file, as a `Solid`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from streamshape.extras import import_extra
from streamshape.model.solid import Mesh, Solid, Symmetries


def read_solid(
    path: Path, *, unit: str | None, up: str | None, points: Mapping[str, tuple[float, float, float]]
) -> Solid:
    loaded = import_extra("trimesh", "mesh", path).load_mesh(path)
    metres = {"mm": 0.001, "m": 1.0}[unit or "mm"]
    colours = np.array(loaded.visual.vertex_colors[:, 2::-1]) if loaded.visual.kind == "vertex" else None
    mesh = Mesh(np.array(loaded.vertices * metres, np.float32), np.array(loaded.faces, np.int32), colours)
    x, y, z = np.eye(3)["xyz".index(up[-1])] * (-1 if up[0] == "-" else 1) if up else (0, 0, 0)
    return Solid(
        mesh,
        Symmetries(np.array(loaded.bounds.mean(axis=0) * metres), np.eye(3)[None], None),
        (float(x), float(y), float(z)) if up else None,
        {name: (x * metres, y * metres, z * metres) for name, (x, y, z) in points.items()},
    )
