"""Triangles as a file gives them, with their paint; and points on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Array, Image

PLAIN_GREY = 102  # what trimesh gives, and saves, for no colour
SLIVER_WIDTH = 3e-4  # of the size: a triangle gets points as if this much wider, so that thin wires have some


@dataclass(frozen=True, eq=False)
class Texture:
    picture: Image
    first: int  # it covers a run of triangles from this one
    places: Array  # float32 (triangles, 3, 2): each corner's u and v, with v up


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Array  # float64 (n, 3)
    triangles: Array  # int (n, 3)
    tints: Array | None = None  # uint8 (triangles, 3, 3): each corner's BGR, which multiplies a texture's
    textures: Sequence[Texture] = ()

    def colours_at(self, triangles: Array, weights: Array) -> Array:
        """The BGR, as floats, at barycentric `weights` in these triangles."""
        assert self.tints is not None
        colours = blend(self.tints[triangles], weights)
        for texture in self.textures:
            own = (triangles >= texture.first) & (triangles < texture.first + len(texture.places))
            # Just inside the triangle, since a corner on the picture's edge would wrap to the far side.
            inside = 0.9997 * weights[own] + 0.0001
            u, v = blend(texture.places[triangles[own] - texture.first], inside).T
            height, width = texture.picture.shape[:2]
            rows, columns = np.floor(-v * height) % height, np.floor(u * width) % width
            colours[own] *= texture.picture[rows.astype(int), columns.astype(int)] / 255
        return colours


def joined(parts: Sequence[Surface]) -> Surface:
    vertex_starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    starts = np.cumsum([0, *(len(part.triangles) for part in parts)])
    tints = np.full((starts[-1], 3, 3), PLAIN_GREY, np.uint8)
    textures = []
    for part, start in zip(parts, starts, strict=False):
        if part.tints is not None:
            tints[start : start + len(part.tints)] = part.tints
        textures += [Texture(own.picture, own.first + start, own.places) for own in part.textures]
    return Surface(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.triangles + start for part, start in zip(parts, vertex_starts, strict=False)]),
        tints if textures or (tints != PLAIN_GREY).any() else None,
        textures,
    )


def blend(corners: Array, weights: Array) -> Array:
    """Values at triangles' corners, (n, 3, k), at barycentric weights, (n, 3)."""
    return np.einsum("nck,nc->nk", corners, weights)


def areas(vertices: Array, triangles: Array) -> Array:
    a, b, c = (vertices[corner] for corner in triangles.T)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def scatter(vertices: Array, triangles: Array, density: float, most: int) -> tuple[Array, Array, float]:
    """Points spread over a mesh of size about 1, always the same.

    Gives their triangles, their barycentric weights, and the density to a unit of area that `most` allowed.
    """
    lengths = np.linalg.norm(vertices[triangles[:, 0]] - vertices[triangles[:, 1]], axis=1)
    shares = np.cumsum(areas(vertices, triangles) + SLIVER_WIDTH * lengths)
    count = int(np.clip(shares[-1] * density, most // 20, most))
    chosen = np.searchsorted(shares, (np.arange(count) + 0.5) * shares[-1] / count)
    return chosen, np.random.default_rng(0).dirichlet((1, 1, 1), count), count / shares[-1]


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each different row first occurs, and which of them each row is. Quicker than `np.unique`."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    is_new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])[: len(rows)]
    inverse = np.empty(len(rows), np.int32)
    inverse[order] = np.cumsum(is_new) - 1
    return order[is_new], inverse
