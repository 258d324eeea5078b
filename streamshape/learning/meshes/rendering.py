"""Pictures of a mesh."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Mask, Points
from streamshape.model.solid import Solid
from streamshape.vision.solids.raster import rasterise

PLAIN_GREY = 170


class Renderer:
    """Of a mesh about its centre, in units of its radius."""

    def __init__(self, solid: Solid, vertices: Array | None = None) -> None:
        self.vertices = solid.unit_vertices if vertices is None else vertices
        self.triangles = solid.mesh.triangles
        corners = self.vertices[self.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self.normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + np.float32(1e-20))
        colours = solid.mesh.colours
        self.colours = (
            np.full((len(corners), 3), PLAIN_GREY, np.float32)
            if colours is None
            else colours[self.triangles].mean(1, dtype=np.float32)
        )

    def render(self, pose: Array, focal: float, side: int) -> "Rendering":
        return Rendering(self, pose, focal, *rasterise(self.vertices, self.triangles, pose, focal, side))


@dataclass(frozen=True)
class Rendering:
    renderer: Renderer
    pose: Array
    focal: float
    owners: Array
    nearness: Array

    @cached_property
    def mask(self) -> Mask:
        return self.owners >= 0

    @cached_property
    def normals(self) -> Array:
        """In the camera's axes, facing it; zero off the object."""
        return self._drawn(self._face_normals())

    @cached_property
    def colours(self) -> Array:
        return self._drawn(self.renderer.colours)

    def lit(self, light: Array, ambient: float) -> Image:
        """BGRA. `light` is a unit vector towards it. Facing it half way, a surface has its own colour."""
        gains = ambient + (1 - ambient) * 1.6 * np.maximum(self._face_normals() @ light.astype(np.float32), 0)
        shades = cv2.convertScaleAbs(self.renderer.colours * gains[:, None])
        return self._drawn(cv2.copyMakeBorder(shades, 0, 0, 0, 1, cv2.BORDER_CONSTANT, value=(255,)))

    def in_space(self, places: Points, pixels: Array) -> Array:
        """The mesh's points that are seen at these places, at the depths of those whole pixels."""
        depths = 1 / self.nearness[pixels[:, 1], pixels[:, 0]].astype(float)
        sights = np.column_stack([(places - (len(self.owners) - 1) / 2) / self.focal, np.ones(len(places))])
        return (sights * depths[:, None] - self.pose[:, 3]) @ self.pose[:, :3]

    def _face_normals(self) -> Array:
        normals = self.renderer.normals @ self.pose[:, :3].T.astype(np.float32)
        return normals * -np.sign(normals[:, 2:])

    def _drawn(self, values: Array) -> Array:
        """Each pixel's triangle's row of `values`; zero off the object."""
        return np.vstack([values, np.zeros_like(values[:1])]).take(self.owners, axis=0)
