"""Which reader a file needs, and why some have none."""

from pathlib import Path

import numpy as np

from streamshape.errors import InputError, StreamshapeError
from streamshape.learning.meshes.formats.glb import read_glb
from streamshape.learning.meshes.formats.obj import read_obj
from streamshape.learning.meshes.formats.ply import read_ply
from streamshape.learning.meshes.formats.refusals import MAX_MEGABYTES, broken, no_triangles
from streamshape.learning.meshes.formats.stl import read_stl
from streamshape.learning.meshes.surface import Surface

_READERS = {".stl": read_stl, ".ply": read_ply, ".obj": read_obj, ".glb": read_glb}
_CAD_KINDS = {".step": "a STEP", ".stp": "a STEP", ".iges": "an IGES", ".igs": "an IGES"}
MESH_SUFFIXES = frozenset(_READERS)
UNREAD_SOLID_SUFFIXES = frozenset(
    {*_CAD_KINDS, ".3ds", ".3mf", ".blend", ".dae", ".f3d", ".fbx", ".fcstd", ".gltf", ".ipt", ".off"}
    | {".pcd", ".sldasm", ".sldprt", ".usdz", ".wrl", ".x_t"}
)


def read_surface(path: Path) -> Surface:
    """In the file's own unit, with finite vertices. Errors leave the file's name to the caller."""
    _check_kind(path)
    try:
        with np.errstate(all="ignore"):
            surface = _READERS[path.suffix.lower()](path)
    except (StreamshapeError, MemoryError, OSError):
        raise
    except Exception as error:  # on a damaged file, trimesh raises whatever it runs into
        raise broken(f"{type(error).__name__}: {str(error)[:80]}") from None
    if not len(surface.triangles):
        raise no_triangles(has_points=False)
    is_used = np.zeros(len(surface.vertices), bool)
    is_used[surface.triangles] = True
    if count := np.count_nonzero(is_used & ~np.isfinite(surface.vertices).all(axis=1)):
        raise broken(f"{count} of its vertices {'is' if count == 1 else 'are'} not finite: NaN or infinity")
    # A stray vertex that no face uses must not count towards the size.
    vertices = np.where(is_used[:, None], surface.vertices, surface.vertices[surface.triangles[0, 0]])
    return Surface(vertices, surface.triangles, surface.tints, surface.textures)


def _check_kind(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(200)
    suffix = ".step" if b"ISO-10303-21;" in start else path.suffix.lower()
    if suffix in _CAD_KINDS:
        raise InputError(
            f"{_CAD_KINDS[suffix]} file holds curved surfaces, not a mesh; "
            "export it as STL from your CAD program, or from FreeCAD"
        )
    if suffix not in _READERS:
        raise InputError("this kind of file is not read; export it as STL, PLY, OBJ or GLB")
    if not start:
        raise InputError("the file is empty; copy or export it again")
    if start.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the mesh itself; run `git lfs pull`")
    if (megabytes := path.stat().st_size / 1e6) > MAX_MEGABYTES:
        raise InputError(
            f"it is {megabytes:,.0f} MB, and the limit is {MAX_MEGABYTES}; "
            "export it more coarsely, or as binary STL"
        )
