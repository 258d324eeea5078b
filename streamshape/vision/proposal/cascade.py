"""The edge-probe cascade: trees of probe thresholds that sort edge pixels into object and clutter."""

from collections.abc import Sequence

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import ORIENTATIONS, PAD, Phase
from streamshape.vision.features.probes import Level
from streamshape.vision.kernel import f32, kernel

_DIRECTIONS = np.arange(256) * (np.pi / 256)
_NORMALS = np.column_stack(
    [np.cos(_DIRECTIONS), np.sin(_DIRECTIONS), _DIRECTIONS * (ORIENTATIONS / np.pi) + 0.5]
).astype(f32)


def list_edge_pixels(edges: Array, sampling: int, corner: tuple[int, int], step: int) -> Array:
    """float32 (n, 5): frame position, unit normal and orientation channel of one edge pixel in `sampling`.

    `edges` starts at `corner` of a picture whose pixels are `step` of the frame's.
    """
    return _list(edges, sampling, *corner, float(step), _NORMALS)


def survivors(phases: Sequence[Phase], level: Level, pixels: Array) -> Array:
    """The edge pixels that every phase leaves ambiguous."""
    for phase in phases:
        pixels = pixels.compress(phase_sums(phase, level, pixels) >= phase.cut, axis=0)
    return pixels


def phase_sums(phase: Phase, level: Level, pixels: Array) -> Array:
    """Each pixel's log odds of being the object's."""
    return _descend(
        level.probes, *level.origin, level.cell, pixels, phase.probes, phase.thresholds, phase.leaves
    )


def read_probes(level: Level, pixels: Array, probes: Array) -> Array:
    """float32 (pixels, probes): what each of `probes` reads for each pixel."""
    return _read_all(level.probes, *level.origin, level.cell, pixels, probes)


@kernel
def _list(edges: Array, sampling: int, left: int, top: int, step: float, normals: Array) -> Array:
    height, width = edges.shape[:2]
    pixels, count = np.empty((height * (width // sampling + 1) + 1, 5), f32), 0
    for y in range(height):
        # Staggered by a sequence with no short period, so that no straight edge is missed.
        for x in range(int(y * 0.618034 % 1 * sampling), width, sampling):
            pixels[count, 0], pixels[count, 1] = (x + left + 0.5) * step - 0.5, (y + top + 0.5) * step - 0.5
            for column in range(3):
                pixels[count, 2 + column] = normals[edges[y, x, 1], column]
            count += edges[y, x, 0] > 0
    return pixels[:count]


@kernel
def _cells(grid: Array, left: float, top: float, cell: float, pixels: Array) -> Array:
    """Each pixel's place in the padded grid."""
    cells = np.empty((len(pixels), 2), f32)
    for i in range(len(pixels)):
        cells[i, 0] = min(max((pixels[i, 0] - left) / cell + PAD + 0.5, PAD), grid.shape[2] - PAD - 0.01)
        cells[i, 1] = min(max((pixels[i, 1] - top) / cell + PAD + 0.5, PAD), grid.shape[1] - PAD - 0.01)
    return cells


@kernel
def _read(
    grid: Array, cells: Array, pixels: Array, i: int, across: float, along: float, channel: float
) -> float:
    """A probe's offset and orientation turn with the pixel's own edge."""
    cos, sin = pixels[i, 2], pixels[i, 3]
    x, y = (
        np.uint32(cells[i, 0] + across * cos - along * sin),
        np.uint32(cells[i, 1] + across * sin + along * cos),
    )
    turned = np.uint32(channel + pixels[i, 4]) & np.uint32(ORIENTATIONS - 1)
    return grid[np.uint32(turned if channel < ORIENTATIONS else np.uint32(channel)), y, x]


@kernel
def _descend(
    grid: Array,
    left: float,
    top: float,
    cell: float,
    pixels: Array,
    probes: Array,
    thresholds: Array,
    leaves: Array,
) -> Array:
    cells = _cells(grid, left, top, cell, pixels)
    sums, nodes = np.zeros(len(pixels), f32), np.empty(len(pixels), np.uint32)
    inner = thresholds.shape[1]
    for tree in range(len(probes)):
        nodes[:] = 0
        # A depth at a time over all pixels, so that their reads overlap instead of waiting in turn.
        for _ in range(round(np.log2(inner + 1))):
            for i in range(len(pixels)):
                node = nodes[i]
                across, along, channel = probes[tree, node, 0], probes[tree, node, 1], probes[tree, node, 2]
                nodes[i] = (
                    2 * node
                    + 1
                    + (_read(grid, cells, pixels, i, across, along, channel) > thresholds[tree, node])
                )
        for i in range(len(pixels)):
            sums[i] += leaves[tree, nodes[i] - inner]
    return sums


@kernel
def _read_all(grid: Array, left: float, top: float, cell: float, pixels: Array, probes: Array) -> Array:
    cells = _cells(grid, left, top, cell, pixels)
    values = np.empty((len(pixels), len(probes)), f32)
    for i in range(len(pixels)):
        for j in range(len(probes)):
            values[i, j] = _read(grid, cells, pixels, i, probes[j, 0], probes[j, 1], probes[j, 2])
    return values
