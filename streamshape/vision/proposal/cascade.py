"""The edge-probe cascade: trees of probe thresholds that sort edge pixels into object and clutter."""

from collections.abc import Sequence

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import CHANNELS, ORIENTATIONS, RELATIVE, Phase
from streamshape.vision.features.edge_pixels import Grids
from streamshape.vision.kernel import f32, inlined, kernel

_BLOCK = 256  # pixels that descend together: their reads overlap, and their cells stay in the cache


def survivors(phases: Sequence[Phase], grids: Grids, pixels: Array) -> list[Array]:
    """The edge pixels, and then what each phase in turn leaves ambiguous."""
    left = [pixels]
    for phase in phases:
        left.append(left[-1].compress(chances(phase, descend(phase, grids, left[-1])) >= phase.cut, axis=0))
    return left


def descend(phase: Phase, grids: Grids, pixels: Array) -> Array:
    """int32 (trees, pixels): the leaves that each pixel reaches."""
    return _descend(*grids, pixels, phase.roots, phase.probes, phase.children)


def chances(phase: Phase, leaves: Array) -> Array:
    """Each pixel's chance of being the object's."""
    return phase.chances.take(leaves).sum(0) / f32(len(leaves))


@kernel
def read_probes(cells: Array, layout: Array, pixels: Array, rows: Array, probes: Array, sets: Array) -> Array:
    """int16 (rows, n): for each of these `rows` of `pixels`, its set of `probes` (sets, n, 4)."""
    values = np.empty((len(rows), probes.shape[1]), np.int16)
    for i in range(len(rows)):
        for j in range(probes.shape[1]):
            across, along, code = probes[sets[i], j, 0], probes[sets[i], j, 1], probes[sets[i], j, 2]
            values[i, j] = _read(cells, layout, pixels, np.uint32(rows[i]), across, along, np.uint32(code))
    return values


@inlined
def _read(cells: Array, layout: Array, pixels: Array, i: int, across: float, along: float, code: int) -> int:
    """A probe's offset and orientation turn with the pixel's own edge."""
    picture, grid, channel = np.uint32(pixels[i, 5]), (code >> 4) & 3, code & 15
    if channel < ORIENTATIONS:
        channel = (channel + np.uint32(pixels[i, 4])) & (ORIENTATIONS - 1)
    start, columns, rows = (
        layout[picture, grid, 0] + channel,
        layout[picture, grid, 1],
        layout[picture, grid, 2],
    )
    shrink = f32(0.5) if grid == 0 else f32(0.25) if grid == 1 else f32(0.125)
    x = (pixels[i, 0] + f32(0.5)) * shrink + f32(1) - f32(0.5) * f32(layout[picture, grid, 3])
    y = (pixels[i, 1] + f32(0.5)) * shrink + f32(1) - f32(0.5) * f32(layout[picture, grid, 4])
    cos, sin = pixels[i, 2] * shrink, pixels[i, 3] * shrink
    column = min(max(np.int64(x + across * cos - along * sin), 0), columns - 1)
    row = min(max(np.int64(y + across * sin + along * cos), 0), rows - 1)
    value = np.int64(cells[np.uint64(start + (row * columns + column) * CHANNELS)])
    if code & RELATIVE:
        column, row = min(max(np.int64(x), 0), columns - 1), min(max(np.int64(y), 0), rows - 1)
        value -= np.int64(cells[np.uint64(start + (row * columns + column) * CHANNELS)])
    return value


@kernel
def _descend(
    cells: Array, layout: Array, pixels: Array, roots: Array, probes: Array, children: Array
) -> Array:
    leaves = np.empty((len(roots), len(pixels)), np.int32)
    active, nodes = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(pixels), _BLOCK):
        for tree in range(len(roots)):
            count = min(_BLOCK, len(pixels) - first)
            for k in range(count):
                active[k], nodes[k] = first + k, roots[tree]
            while count:
                going = 0
                for k in range(count):
                    i, node = active[k], nodes[k]
                    value = _read(
                        cells, layout, pixels, i, probes[node, 0], probes[node, 1], np.uint32(probes[node, 2])
                    )
                    child = children[node]
                    leaves[tree, i] = -1 - child
                    active[going], nodes[going] = i, child + (value > probes[node, 3])
                    going += child >= 0
                count = going
    return leaves
