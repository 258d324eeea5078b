"""A mesh file, as a `Solid`."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from streamshape.errors import InputError, MissingFileError
from streamshape.extras import import_extra
from streamshape.learning.meshes.formats.kinds import MESH_SUFFIXES, read_surface
from streamshape.learning.meshes.formats.refusals import broken
from streamshape.learning.meshes.painting import painted, painted_like
from streamshape.learning.meshes.simplifying import simplified
from streamshape.learning.meshes.surface import Surface, areas, distinct_rows
from streamshape.learning.meshes.symmetry import find_symmetries
from streamshape.learning.meshes.units import METRES, check_size, unit_named, up_vector
from streamshape.model.solid import Mesh, Solid

MOST_TRIANGLES = 20_000
SHAPE_SHARE = 0.8  # of them, when a mesh that is simplified has colours to keep too
FURTHEST_ORIGIN = 10_000  # sizes away; further, float32 blurs the shape by over a thousandth

logger = logging.getLogger(__name__)


def read_solid(
    path: str | os.PathLike[str],
    *,
    unit: str | None,
    up: str | None,
    points: Mapping[str, tuple[float, float, float]],
    colour: bool = True,
) -> Solid:
    """In metres, in the file's own coordinates. `points` are in its unit. `colour=False` drops colours."""
    path = Path(path)
    if not path.is_file():
        raise MissingFileError(f"{path}: no such mesh file; check the path")
    if path.suffix.lower() in MESH_SUFFIXES:
        for module in ("trimesh", "fast_simplification", "mapbox_earcut"):
            import_extra(module, "mesh", path)
    try:
        upward = None if up is None else up_vector(up)
        own_unit = "m" if path.suffix.lower() == ".glb" else "mm"
        own_unit = own_unit if unit is None else unit_named(unit)
        surface = read_surface(path)
        if not colour:
            surface = Surface(surface.vertices, surface.triangles)
        low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
        middle, side = low / 2 + high / 2, 2 * float((high / 2 - low / 2).max())
        surface = replace(surface, vertices=(surface.vertices - middle) / (side or 1))
        if areas(surface.vertices, surface.triangles).sum() < 1e-7:
            raise broken("its triangles have no area")
        check_size(side, own_unit, is_given=unit is not None)
        if np.abs(middle).max() > FURTHEST_ORIGIN * side:
            raise InputError("it is very far from its origin; move it there, and export it again")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    metres = METRES[own_unit]
    mesh = _reduced(surface)
    vertices = ((mesh.vertices * side + middle) * metres).astype(np.float32)
    # A triangle with no area has no normal.
    mesh = Mesh(
        vertices, mesh.triangles[areas(vertices.astype(np.float64), mesh.triangles) > 0], mesh.colours
    )
    named = {name: (x * metres, y * metres, z * metres) for name, (x, y, z) in points.items()}
    for name, point in points.items():
        if np.abs(point - middle).max() > 3 * side:
            logger.warning("note: the point %r is far from the mesh; is it in %s?", name, own_unit)
    return Solid(mesh, find_symmetries(mesh), upward, named)


def _reduced(surface: Surface) -> Mesh:
    """Few enough triangles, with their colours at their vertices."""
    tints = surface.tints
    if tints is None or (not surface.textures and (tints == tints[0, 0]).all()):
        vertices, triangles = _simplified(surface, MOST_TRIANGLES)
        return Mesh(vertices, triangles, None if tints is None else np.tile(tints[0, 0], (len(vertices), 1)))
    if len(surface.triangles) <= MOST_TRIANGLES:
        corners, colours = painted(surface, MOST_TRIANGLES)
    else:
        vertices, triangles = _simplified(surface, int(SHAPE_SHARE * MOST_TRIANGLES))
        corners, colours = painted_like(surface, vertices[triangles], MOST_TRIANGLES)
    corners, colours = corners.reshape(-1, 3), colours.reshape(-1, 3)
    firsts, numbers = distinct_rows(np.hstack([corners, colours]))
    return Mesh(corners[firsts], numbers.reshape(-1, 3), colours[firsts])


def _simplified(surface: Surface, most: int) -> tuple[np.ndarray, np.ndarray]:
    vertices, triangles, is_whole = simplified(surface.vertices, surface.triangles, most)
    if not is_whole:
        logger.warning("note: the mesh is too intricate for %d triangles, and some fine parts are lost", most)
    return vertices, triangles
