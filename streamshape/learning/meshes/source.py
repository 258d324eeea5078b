"""Whether what `train` was given is a mesh."""

import os
from pathlib import Path
from typing import Any

from streamshape.errors import InputError
from streamshape.labels.dataset import some_of
from streamshape.learning.examples.folders import DRAWING_SUFFIXES
from streamshape.learning.meshes.formats.kinds import MESH_SUFFIXES, UNREAD_SOLID_SUFFIXES
from streamshape.media.pictures import list_files

_EXAMPLE_FOLDERS = ("drawings", "images", "masks")
_HEAD_BYTES = 1 << 20  # of a file, in which it names its textures


def mesh_file(source: Any) -> Path | None:
    """The source itself, or the one mesh in its folder. It may be of a kind that reading then refuses."""
    if not isinstance(source, str | os.PathLike):
        return None
    if not (path := Path(source)).is_dir():
        return path if path.suffix.lower() in MESH_SUFFIXES | UNREAD_SOLID_SUFFIXES else None
    if not (meshes := list_files(path, MESH_SUFFIXES)):
        unread = list_files(path, UNREAD_SOLID_SUFFIXES)
        if not unread:
            return None
        pictures = list_files(path, DRAWING_SUFFIXES, nested=True)
        return None if any(not file.is_relative_to(path / "backgrounds") for file in pictures) else unread[0]
    if len(meshes) > 1:
        raise InputError(
            f"{path} has {len(meshes)} meshes ({some_of(meshes)}), and a model is of one; "
            "name one file, or give each a folder"
        )
    if pictures := _other_examples(path, meshes[0]):
        raise InputError(
            f"{path} has the mesh {meshes[0].name} and also pictures ({some_of(pictures)}), and a model "
            "learns from one or the other; name the mesh's file, or move either out"
        )
    return meshes[0]


def _other_examples(folder: Path, mesh: Path) -> list[Path]:
    """Drawings and photos, as against the mesh's own textures."""
    pictures = list_files(folder, DRAWING_SUFFIXES)
    for name in _EXAMPLE_FOLDERS:
        if (folder / name).is_dir():
            pictures += list_files(folder / name, DRAWING_SUFFIXES, nested=True)
    named = b""
    for path in [mesh, *list_files(folder, frozenset({".mtl"}), nested=True)] if pictures else []:
        with path.open("rb") as file:
            named += file.read(_HEAD_BYTES).lower()
    return [picture for picture in pictures if os.fsencode(picture.name).lower() not in named]
