"""GLB: glTF 2 in one file."""

import json
from pathlib import Path

from streamshape.errors import InputError
from streamshape.learning.meshes.formats.companions import Companions
from streamshape.learning.meshes.formats.refusals import broken, check_count, cut_off
from streamshape.learning.meshes.formats.scenes import load_scene, surface_of
from streamshape.learning.meshes.surface import Surface

HEADER_BYTES = 20
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read_glb(path: Path) -> Surface:
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
        version, length, text_length = (int.from_bytes(header[at : at + 4], "little") for at in (4, 8, 12))
        if not header.startswith(b"glTF"):
            raise broken("it is not a GLB file")
        if path.stat().st_size < max(length, HEADER_BYTES):
            raise cut_off()
        if version != 2:
            raise InputError(f"it is glTF version {version}; export it as glTF 2")
        contents = json.loads(file.read(text_length))
    # trimesh gives zeros for what it can't unpack.
    if _COMPRESSIONS & set(contents.get("extensionsRequired", ())):
        raise InputError("the mesh is compressed, by Draco or meshopt; export it without compression")
    corners = (
        contents["accessors"][part.get("indices", part["attributes"].get("POSITION"))]["count"]
        for mesh in contents.get("meshes", ())
        for part in mesh["primitives"]
    )
    check_count(sum(corners) // 3)
    companions = Companions(path)
    for buffer in contents.get("buffers", ()):
        if "base64," not in (name := buffer.get("uri", "base64,")) and not companions.find(name):
            raise InputError(f"its data are in {name!r}, which is not in its folder; put that beside it")
    # glTF's colours are linear light, but trimesh saves a screen's levels as they are.
    is_linear = "trimesh" not in contents.get("asset", {}).get("generator", "")
    return surface_of(load_scene(path.read_bytes(), "glb", companions), companions, is_linear)
