"""The edge-probe cascade: trees of probe thresholds that sort edge pixels into object and clutter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import CHANNELS, GRIDS, ORIENTATIONS, RELATIVE, Phase
from streamshape.vision.features.edge_pixels import Grids
from streamshape.vision.kernel import f32, inlined, kernel

_BLOCK = 128  # pixels that descend together: their reads overlap, and their cells stay in the cache
_COLUMN = GRIDS * _BLOCK
# Where the columns that only `_take` and `_locate` use begin, after those that `_read` does.
_POSITIONS, _CORNERS, _PICTURES = 2 * _BLOCK + 4 * _COLUMN, 4 * _BLOCK + 4 * _COLUMN, _BLOCK + 3 * _COLUMN


def survivors(phases: Sequence[Phase], grids: Grids, pixels: Array) -> list[Array]:
    """The edge pixels, and then what each phase in turn leaves ambiguous."""
    left = [pixels]
    for phase in phases:
        left.append(_passing(left[-1], descend(phase, grids, left[-1]), phase.chances, float(phase.cut)))
    return left


def descend(phase: Phase, grids: Grids, pixels: Array) -> Array:
    """int32 (trees, pixels): the leaves that each pixel reaches."""
    return _descend(*grids, pixels, phase.roots, phase.probes, phase.children)


def chances(phase: Phase, leaves: Array) -> Array:
    """Each pixel's chance of being the object's."""
    return _chances(leaves, phase.chances)


@kernel
def _chances(leaves: Array, of_leaves: Array) -> Array:
    mean = np.zeros(leaves.shape[1], f32)
    for tree in range(len(leaves)):
        for i in range(len(mean)):
            mean[i] += of_leaves[np.uint32(leaves[tree, i])] / f32(len(leaves))
    return mean


@kernel
def _passing(pixels: Array, leaves: Array, of_leaves: Array, cut: float) -> Array:
    """Each is written, and the next overwrites it unless it passed: a branch would be mispredicted."""
    mean, kept, count = _chances(leaves, of_leaves), np.empty_like(pixels), np.uint32(0)
    for i in range(len(pixels)):
        for column in range(6):
            kept[count, column] = pixels[i, column]
        count = np.uint32(count + (mean[i] >= f32(cut)))
    return kept[:count]


@kernel
def read_probes(cells: Array, layout: Array, pixels: Array, rows: Array, probes: Array, sets: Array) -> Array:
    """int16 (rows, n): for each of these `rows` of `pixels`, its set of `probes` (sets, n, 4)."""
    values, flat = np.empty((len(rows), probes.shape[1]), np.int16), probes.reshape(-1)
    places, starts, asked, read = _scratch()
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for k in range(count):
            _take(layout, pixels, rows[first + k], places, starts, k)
        _locate(places, starts, count)
        for j in range(probes.shape[1]):
            for k in range(count):
                at = np.uint32(4 * (sets[first + k] * probes.shape[1] + j))
                asked[k], asked[_BLOCK + k], asked[2 * _BLOCK + k] = flat[at], flat[at + 1], flat[at + 2]
            _read(cells, places, starts, asked, read, count)
            for k in range(count):
                values[first + k, j] = read[k]
    return values


@kernel
def _descend(
    cells: Array, layout: Array, pixels: Array, roots: Array, probes: Array, children: Array
) -> Array:
    """A depth at a time, in short loops with no branch and no computed store, so that the reads overlap."""
    leaves, flat = np.empty((len(roots), len(pixels)), np.int32), probes.reshape(-1)
    places, starts, asked, read = _scratch()
    nodes, firsts = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    for first in range(0, len(pixels), _BLOCK):
        count = min(_BLOCK, len(pixels) - first)
        for k in range(count):
            _take(layout, pixels, first + k, places, starts, k)
        _locate(places, starts, count)
        for tree in range(len(roots)):
            nodes[:] = roots[tree]
            while True:
                deepest = -1
                for k in range(count):
                    node = np.uint32(nodes[k])
                    asked[k], asked[_BLOCK + k] = flat[4 * node], flat[4 * node + 1]
                    asked[2 * _BLOCK + k], asked[3 * _BLOCK + k] = flat[4 * node + 2], flat[4 * node + 3]
                    firsts[k] = children[node]
                    deepest = max(deepest, children[node])
                if deepest < 0:
                    break
                _read(cells, places, starts, asked, read, count)
                for k in range(count):
                    child = firsts[k] + np.int32(f32(read[k]) > asked[3 * _BLOCK + k])
                    nodes[k] = child if firsts[k] >= 0 else nodes[k]
            for k in range(count):
                leaves[tree, first + k] = -1 - firsts[k]
    return leaves


@kernel
def _scratch() -> tuple[Array, Array, Array, Array]:
    """Columns of `_BLOCK` values, end to end: two for `_locate`, the probes asked for, and their values."""
    places, starts = np.empty(_CORNERS + 2 * _COLUMN, f32), np.empty(_PICTURES + _BLOCK, np.int32)
    starts[_PICTURES:] = -1
    return places, starts, np.empty(4 * _BLOCK, f32), np.empty(2 * _BLOCK, np.int32)


@inlined
def _take(layout: Array, pixels: Array, i: int, places: Array, starts: Array, k: int) -> None:
    """Pixel `i` into row `k`; and the layout of its picture's grids, unless the row has that already."""
    places[k], places[_BLOCK + k], starts[k] = pixels[i, 2], pixels[i, 3], pixels[i, 4]
    places[_POSITIONS + k], places[_POSITIONS + _BLOCK + k] = pixels[i, 0], pixels[i, 1]
    picture = np.int32(pixels[i, 5])
    if picture != starts[_PICTURES + k]:
        starts[_PICTURES + k] = picture
        for grid in range(GRIDS):
            at = grid * _BLOCK + k
            starts[_BLOCK + at] = layout[picture, grid, 0]
            starts[_BLOCK + _COLUMN + at] = layout[picture, grid, 1]
            for axis in range(2):
                places[2 * _BLOCK + (2 + axis) * _COLUMN + at] = layout[picture, grid, 1 + axis] - 1
                places[_CORNERS + axis * _COLUMN + at] = 1 - 0.5 * layout[picture, grid, 3 + axis]


@inlined
def _locate(places: Array, starts: Array, count: int) -> None:
    """Where each pixel of a block lies in each grid, and which cell is its own."""
    for grid in range(GRIDS):
        shrink = f32(0.5) / f32(1 << grid)
        for k in range(count):
            at = grid * _BLOCK + k
            x = (places[_POSITIONS + k] + f32(0.5)) * shrink + places[_CORNERS + at]
            y = (places[_POSITIONS + _BLOCK + k] + f32(0.5)) * shrink + places[_CORNERS + _COLUMN + at]
            places[2 * _BLOCK + at], places[2 * _BLOCK + _COLUMN + at] = x, y
            column = np.int32(max(min(x, places[2 * _BLOCK + 2 * _COLUMN + at]), f32(0)))
            row = np.int32(max(min(y, places[2 * _BLOCK + 3 * _COLUMN + at]), f32(0)))
            own = row * starts[_BLOCK + _COLUMN + at] + column
            starts[_BLOCK + 2 * _COLUMN + at] = starts[_BLOCK + at] + own * CHANNELS


@inlined
def _pick(grid: Any, first: Any, second: Any, third: Any) -> Any:
    later = second if grid == 1 else third
    return first if grid == 0 else later


@inlined
def _read(cells: Array, places: Array, starts: Array, asked: Array, read: Array, count: int) -> None:
    """One probe for each pixel of a block. Its offset and orientation turn with the pixel's own edge."""
    for k in range(count):
        code, at = np.int32(asked[2 * _BLOCK + k]), 2 * _BLOCK + k
        grid = np.int32(code >> 4 & 3)
        shrink = _pick(grid, f32(0.5), f32(0.25), f32(0.125))
        across, along, cos, sin = asked[k] * shrink, asked[_BLOCK + k] * shrink, places[k], places[_BLOCK + k]
        x = _pick(grid, places[at], places[at + _BLOCK], places[at + 2 * _BLOCK]) + across * cos - along * sin
        at += _COLUMN
        y = _pick(grid, places[at], places[at + _BLOCK], places[at + 2 * _BLOCK]) + across * sin + along * cos
        at += _COLUMN
        x = max(min(x, _pick(grid, places[at], places[at + _BLOCK], places[at + 2 * _BLOCK])), f32(0))
        at += _COLUMN
        y = max(min(y, _pick(grid, places[at], places[at + _BLOCK], places[at + 2 * _BLOCK])), f32(0))
        at, turned = _BLOCK + k, np.int32(code + starts[k] & ORIENTATIONS - 1)
        channel = np.int32(code & 15) if code & ORIENTATIONS else turned
        start = _pick(grid, starts[at], starts[at + _BLOCK], starts[at + 2 * _BLOCK])
        at += _COLUMN
        columns = _pick(grid, starts[at], starts[at + _BLOCK], starts[at + 2 * _BLOCK])
        at += _COLUMN
        own = np.int32(_pick(grid, starts[at], starts[at + _BLOCK], starts[at + 2 * _BLOCK]) + channel)
        read[k] = start + (np.int32(y) * columns + np.int32(x)) * CHANNELS + channel
        read[_BLOCK + k] = own if code & RELATIVE else np.int32(0)  # the first cell of a grid reads 0
    for k in range(count):
        read[k] = np.int32(cells[np.uint32(read[k])]) - np.int32(cells[np.uint32(read[_BLOCK + k])])
