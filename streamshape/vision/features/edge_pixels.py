"""Edge pixels, listed with their normals, and the probe grids that are read about them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import ORIENTATIONS, SAMPLING
from streamshape.vision.kernel import f32, kernel

_TILE = 64
_DOUBLED = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64).view(f32).reshape(256, 2)


class Grids(NamedTuple):
    """The probe grids of one or more pictures, end to end."""

    cells: Array  # uint8, flat
    # int64 (pictures, GRIDS, 5): where a grid starts, its columns and rows, and its corner in its own octave.
    layout: Array


def list_edge_pixels(edges: Array, corner: tuple[int, int], sampling: int = SAMPLING) -> Array:
    """float32 (n, 6): position in the octave, unit normal, orientation channel and picture (0).

    `edges` starts at `corner` of its octave.
    """
    return _list(edges, _needed(sampling), *corner, _DOUBLED)


@cache
def _needed(sampling: int) -> Array:
    """The strength that each pixel must exceed. With no short period, so that no straight edge is missed."""
    rows, columns = np.indices((_TILE, _TILE))
    return ((rows * 0.5698403 + columns * 0.7548777) % 1 * sampling).clip(0, 255).astype(np.uint8)


def in_frame(pixels: Array, octave: int) -> Array:
    """float32 (n, 2): their positions in the frame's own pixels."""
    return (pixels[:, :2] + f32(0.5)) * f32(2**octave) - f32(0.5)


@kernel
def on_cells(pixels: Array, cells: Array, shrink: float) -> Array:
    """Those that lie on a cell that is not 0. `shrink` is the cells to one of their octave's pixels."""
    kept, count = np.empty_like(pixels), 0
    for i in range(len(pixels)):
        row = min(int((pixels[i, 1] + 0.5) * shrink - 1e-3), cells.shape[0] - 1)
        column = min(int((pixels[i, 0] + 0.5) * shrink - 1e-3), cells.shape[1] - 1)
        for at in range(pixels.shape[1]):
            kept[count, at] = pixels[i, at]
        count += cells[row, column] > 0
    return kept[:count]


@kernel
def _list(edges: Array, needed: Array, left: int, top: int, doubled: Array) -> Array:
    height, width = edges.shape[:2]
    places, count = np.empty(height * width, np.int32), 0
    for y in range(height):
        row, least = edges[y].reshape(-1), needed[y % _TILE]
        for x in range(width):
            if row[2 * x] > least[x & _TILE - 1]:
                places[count] = y * width + x
                count += 1
    pixels = np.zeros((count, 6), f32)
    for i in range(count):
        y, x = divmod(places[i], width)
        # A structure tensor over its neighbours: one pixel's own normal is too noisy to vote by.
        a, b = f32(1e-3), f32(0)
        for v in range(max(y - 1, 0), min(y + 2, height)):
            for u in range(max(x - 1, 0), min(x + 2, width)):
                a += f32(edges[v, u, 0]) * doubled[edges[v, u, 1], 0]
                b += f32(edges[v, u, 0]) * doubled[edges[v, u, 1], 1]
        twice = a / np.sqrt(a * a + b * b)
        cos, sin = np.sqrt(max(f32(0.5) + f32(0.5) * twice, 0)), np.sqrt(max(f32(0.5) - f32(0.5) * twice, 0))
        channel = (twice < 0.924) + (twice < 0.383) + (twice < -0.383) + (twice < -0.924)
        pixels[i, 0], pixels[i, 1], pixels[i, 2], pixels[i, 3] = (
            x + left,
            y + top,
            cos if b >= 0 else -cos,
            sin,
        )
        pixels[i, 4] = channel if b >= 0 else ORIENTATIONS - channel
    return pixels
