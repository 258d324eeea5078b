"""trimesh's scenes, as one surface."""

import io
import logging
from dataclasses import replace
from typing import Any

import numpy as np
import PIL.Image

from streamshape.arrays import Array, Image
from streamshape.extras import import_extra
from streamshape.learning.meshes.formats.companions import Companions
from streamshape.learning.meshes.formats.refusals import broken, check_count, no_triangles
from streamshape.learning.meshes.surface import PLAIN_GREY, Surface, Texture, joined
from streamshape.media.frames import MAX_PIXELS

TEXTURE_SIDE = 1024  # pixels: the vertices can't hold finer detail
# Pillow goes by content, and would hand PostScript to Ghostscript.
_TEXTURE_FORMATS = {"BMP", "GIF", "JPEG", "MPO", "PNG", "TGA", "TIFF", "WEBP"}

logger = logging.getLogger(__name__)


def load_scene(content: bytes, kind: str, companions: Companions | None = None) -> Any:
    trimesh = import_extra("trimesh", "mesh", "a mesh")
    # From bytes it can open nothing by itself. Processing would drop bad vertices without a word.
    return trimesh.load_scene(io.BytesIO(content), file_type=kind, resolver=companions, process=False)


def surface_of(scene: Any, companions: Companions, is_linear: bool = False) -> Surface:
    """Every placed mesh of the scene. `is_linear` if its colours, apart from textures, are linear light."""
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    meshes = {name: mesh for name, mesh in scene.geometry.items() if len(getattr(mesh, "faces", ()))}
    placed = [(matrix, name) for matrix, name in placed if name in meshes]
    if not placed:
        raise no_triangles(any(len(geometry.vertices) for geometry in scene.geometry.values()))
    check_count(sum(len(meshes[name].faces) for _, name in placed))
    pictures = _Pictures(companions)
    parts = {name: _part(meshes[name], pictures, is_linear) for name in dict.fromkeys(n for _, n in placed)}
    surface = joined(
        [
            replace(parts[name], vertices=parts[name].vertices @ matrix[:3, :3].T + matrix[:3, 3])
            for matrix, name in placed
        ]
    )
    if not companions.missing:
        return surface
    # Half of the colours would mislead more than none.
    logger.warning(
        "note: the mesh's colours are not used, as it needs %s, which can't be read from its own folder",
        companions.missing[0],
    )
    return Surface(surface.vertices, surface.triangles)


class _Pictures:
    """Textures, each decoded once."""

    def __init__(self, companions: Companions) -> None:
        self._companions = companions
        self._decoded: dict[int, Image | None] = {}

    def decoded(self, picture: PIL.Image.Image) -> Image | None:
        if id(picture) not in self._decoded:
            self._decoded[id(picture)] = None
            try:
                if picture.format not in _TEXTURE_FORMATS or picture.width * picture.height > MAX_PIXELS:
                    raise OSError
                small = picture.convert("RGB")
                picture.close()
                small.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE), PIL.Image.Resampling.BOX)
                self._decoded[id(picture)] = np.asarray(small)[..., ::-1]
            except OSError:
                self._companions.missing.append("a texture")
        return self._decoded[id(picture)]


def _part(mesh: Any, pictures: _Pictures, is_linear: bool) -> Surface:
    vertices, triangles, visual = np.asarray(mesh.vertices), np.asarray(mesh.faces), mesh.visual
    if triangles.min() < 0 or triangles.max() >= len(vertices):
        raise broken("a face uses a vertex that isn't there")
    textures = []
    if visual.kind == "vertex":
        colours = _levels(visual.vertex_colors, is_linear)[triangles]
    elif visual.kind == "face":
        colours = _levels(visual.face_colors, is_linear)[:, None]
    elif visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        # An image with no format is trimesh's stand-in for a missing one.
        has_image = image is not None and image.format is not None and visual.uv is not None
        if has_image and image and (picture := pictures.decoded(image)) is not None:
            textures = [
                Texture(
                    picture,
                    0,
                    np.nan_to_num(np.asarray(visual.uv, np.float32), posinf=0, neginf=0)[triangles],
                )
            ]
        colours = _material_colours(mesh, bool(textures), is_linear)
    else:
        return Surface(vertices, triangles)
    return Surface(vertices, triangles, np.broadcast_to(colours, (len(triangles), 3, 3)), textures)


def _material_colours(mesh: Any, has_texture: bool, is_linear: bool) -> Array:
    material, own = mesh.visual.material, mesh.visual.vertex_attributes
    # Exporters leave an OBJ's Kd at some grey under a texture, where glTF's factor is meant.
    base = getattr(material, "baseColorFactor", None if has_texture else getattr(material, "diffuse", None))
    if base is not None and (base[:3] == PLAIN_GREY).all():
        base = None
    if "color" not in own and base is None:
        return np.full(3, 255 if has_texture else PLAIN_GREY, np.uint8)
    shares = np.ones(3) if base is None else base[:3] / 255
    if "color" in own:
        levels = np.asarray(own["color"])[:, :3]
        shares = shares * levels / (1 if levels.dtype.kind == "f" else np.iinfo(levels.dtype).max)
        return _levels(shares * 255, is_linear)[mesh.faces]
    return _levels(shares * 255, is_linear)


def _levels(rgb: Array, is_linear: bool) -> Array:
    """BGR as a screen shows it, from RGB of 0 to 255."""
    shares = np.nan_to_num(np.asarray(rgb)[..., 2::-1] / 255).clip(0, 1)
    if is_linear:
        shares = import_extra("trimesh.visual.color", "mesh", "a mesh").linear_to_srgb(shares)
    return np.rint(shares * 255).astype(np.uint8)
