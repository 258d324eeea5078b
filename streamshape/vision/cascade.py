"""The edge-probe cascade: trees of probe thresholds that sort edge pixels into object and clutter."""

from collections.abc import Sequence

import numpy as np
from numpy import float32 as f32

from streamshape.arrays import Array
from streamshape.model.types import ORIENTATIONS, PAD, Phase
from streamshape.vision.kernel import kernel
from streamshape.vision.probes import Level
from streamshape.vision.scene import Scene

SAMPLING = 4  # a search sorts one edge pixel in this many, as neighbours say much the same


def edge_pixels(scene: Scene, level: int, sampling: int = SAMPLING) -> Array:
    """float32 (n, 3): frame position, and direction of the normal in radians, of the edges behind a level."""
    octave = scene.octave_for(level)
    rows, columns = scene.window(octave)
    return _list_edges(scene.edges(octave), sampling, columns.start, rows.start, float(2**octave))


def phases_passed(phases: Sequence[Phase], level: Level, pixels: Array) -> Array:
    """For each edge pixel, how many phases in a row leave it ambiguous."""
    passed = np.zeros(len(pixels), np.int64)
    for number, phase in enumerate(phases):
        alive = np.flatnonzero(passed == number)
        passed[alive[phase_sums(phase, level, pixels[alive]) >= phase.cut]] += 1
    return passed


def survivors(phases: Sequence[Phase], level: Level, pixels: Array) -> Array:
    for phase in phases:
        pixels = pixels[phase_sums(phase, level, pixels) >= phase.cut]
    return pixels


def phase_sums(phase: Phase, level: Level, pixels: Array) -> Array:
    anchors = _anchor(pixels, *level.origin, level.cell, *level.probes.shape[:2])
    return _descend(level.probes, anchors, phase.probes, phase.thresholds, phase.leaves)


def read_probes(level: Level, pixels: Array, probes: Array) -> Array:
    """float32 (pixels, probes): what each of `probes` reads for each pixel."""
    anchors = _anchor(pixels, *level.origin, level.cell, *level.probes.shape[:2])
    return _read_all(level.probes, anchors, probes)


@kernel
def _list_edges(edges: Array, sampling: int, left: int, top: int, step: float) -> Array:
    height, width = edges.shape[:2]
    pixels = np.empty((height * (width // sampling + 1) + 1, 3), f32)
    count = 0
    for y in range(height):
        # Staggered by a sequence with no short period, so that no straight edge is missed.
        for x in range(int(y * 0.618034 % 1 * sampling), width, sampling):
            pixels[count, 0] = (x + left + 0.5) * step - 0.5
            pixels[count, 1] = (y + top + 0.5) * step - 0.5
            pixels[count, 2] = edges[y, x, 1] * (np.pi / 256)
            count += edges[y, x, 0] > 0
    return pixels[:count].copy()


@kernel
def _anchor(pixels: Array, left: float, top: float, cell: float, rows: int, columns: int) -> Array:
    """Each pixel's place in the padded grid, its normal, and its orientation's channel."""
    anchors = np.empty((len(pixels), 5), f32)
    for i in range(len(pixels)):
        anchors[i, 0] = min(max((pixels[i, 0] - left) / cell + PAD + 0.5, PAD), columns - PAD - 0.01)
        anchors[i, 1] = min(max((pixels[i, 1] - top) / cell + PAD + 0.5, PAD), rows - PAD - 0.01)
        anchors[i, 2], anchors[i, 3] = np.cos(pixels[i, 2]), np.sin(pixels[i, 2])
        anchors[i, 4] = pixels[i, 2] * (ORIENTATIONS / np.pi) + 0.5
    return anchors


@kernel
def _read(grid: Array, anchors: Array, i: int, across: float, along: float, channel: float) -> float:
    """A probe's offset and orientation turn with the pixel's own edge."""
    cos, sin = anchors[i, 2], anchors[i, 3]
    x = np.uint32(anchors[i, 0] + across * cos - along * sin)
    y = np.uint32(anchors[i, 1] + across * sin + along * cos)
    turned = np.uint32(channel + anchors[i, 4]) & np.uint32(ORIENTATIONS - 1)
    return grid[y, x, np.uint32(turned if channel < ORIENTATIONS else np.uint32(channel))]


@kernel
def _descend(grid: Array, anchors: Array, probes: Array, thresholds: Array, leaves: Array) -> Array:
    sums, nodes = np.zeros(len(anchors), f32), np.empty(len(anchors), np.uint32)
    inner = thresholds.shape[1]
    for tree in range(len(probes)):
        nodes[:] = 0
        # A depth at a time over all pixels, so that their reads overlap instead of waiting in turn.
        for _ in range(round(np.log2(inner + 1))):
            for i in range(len(anchors)):
                node = nodes[i]
                across, along, channel = probes[tree, node, 0], probes[tree, node, 1], probes[tree, node, 2]
                value = _read(grid, anchors, i, across, along, channel)
                nodes[i] = 2 * node + 1 + (value > thresholds[tree, node])
        for i in range(len(anchors)):
            sums[i] += leaves[tree, nodes[i] - inner]
    return sums


@kernel
def _read_all(grid: Array, anchors: Array, probes: Array) -> Array:
    values = np.empty((len(anchors), len(probes)), f32)
    for i in range(len(anchors)):
        for j in range(len(probes)):
            values[i, j] = _read(grid, anchors, i, probes[j, 0], probes[j, 1], probes[j, 2])
    return values
