"""Edge probes: Gaussian means of the edge map, split by orientation, on grids of many sizes."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy import float32 as f32

from streamshape.arrays import Array, Image
from streamshape.model.types import CHANNELS, ORIENTATIONS, PAD
from streamshape.vision.kernel import kernel

SIGMA = 0.45  # a probe's radius, in cells
FULL_SCALE = 127.0  # probes lie between 0 and this
NEUTRAL = np.array([10.0] * ORIENTATIONS + [64.0] * 3, f32)  # what is read outside the frame
SATURATION = 0.7  # share of a full edge through a cell at which its probes start to level off


@dataclass(frozen=True)
class Level:
    """Probes on one grid. Cell (row, column) is centred on `origin + cell * (column, row)` of the frame."""

    probes: Array  # float32 (rows, columns, CHANNELS), padding included
    cell: float
    origin: tuple[float, float]

    @cached_property
    def planes(self) -> Array:
        """The same as int16 (CHANNELS, rows, columns), for scanning many windows at once."""
        return _split(self.probes)


def tally(edges: Array, image: Image) -> Array:
    """float32 (height / 2, width / 2, CHANNELS): edge strength by orientation, and colour, for 2x2 blocks."""
    return _tally(edges, image)


def probe_grid(tallies: Array, cell: float, pad: int = PAD) -> Array:
    """Probes on cells of `cell` edge-map pixels, the first of which starts at the map's corner."""
    rows, columns = (_taps(length, cell / 2) for length in tallies.shape[:2])
    return _pool(tallies, *rows, *columns, f32(cell / (4 * 255)), pad, NEUTRAL)


@lru_cache(maxsize=512)
def _taps(length: int, step: float) -> tuple[Array, Array]:
    """For each cell along one axis: the first block that it reads, and the weights from there."""
    centres = (np.arange(max(round(length / step), 1)) + 0.5) * step - 0.5
    count = min(int(np.ceil(4 * SIGMA * step)), length)
    first = np.clip(np.round(centres - (count - 1) / 2), 0, length - count).astype(np.int64)
    weights = np.exp(-0.5 * ((first[:, None] + np.arange(count) - centres[:, None]) / (SIGMA * step)) ** 2)
    return first, (weights / weights.sum(1, keepdims=True)).astype(f32)


@kernel
def _tally(edges: Array, image: Array) -> Array:
    height, width = max(edges.shape[0] // 2, 1), max(edges.shape[1] // 2, 1)
    tallies = np.zeros((height, width, CHANNELS), f32)
    for y in range(edges.shape[0] // 2 * 2):
        out, edge_row = tallies[y >> 1], edges[y]
        for x in range(edges.shape[1] // 2 * 2):
            strength = f32(edge_row[x, 0])
            if strength > 0:
                lower = edge_row[x, 1] >> 5
                upper_share = f32(edge_row[x, 1] & 31) * f32(1 / 32)
                out[x >> 1, lower] += strength - strength * upper_share
                out[x >> 1, (lower + 1) & 7] += strength * upper_share
        if y & 1:
            above, below = image[y - 1], image[y]
            for x in range(edges.shape[1] // 2):
                for channel in range(3):
                    out[x, ORIENTATIONS + channel] = above[2 * x, channel] + below[2 * x + 1, channel]
    return tallies


@kernel
def _pool(
    tallies: Array,
    top: Array,
    down: Array,
    left: Array,
    across: Array,
    gain: float,
    pad: int,
    neutral: Array,
) -> Array:
    rows, columns = len(top), len(left)
    probes = np.empty((rows + 2 * pad, columns + 2 * pad, CHANNELS), f32)
    border = probes[0].reshape(-1)
    for i in range(len(border)):
        border[i] = neutral[i % CHANNELS]
    blocks = tallies.reshape(len(tallies), -1)
    line, cell = np.empty(blocks.shape[1], f32), np.empty(CHANNELS, f32)
    for y in range(1, len(probes)):
        out = probes[y].reshape(-1)
        for i in range(len(border)):
            out[i] = border[i]
    for y in range(rows):
        line[:] = 0
        for tap in range(down.shape[1]):
            weight, source = down[y, tap], blocks[top[y] + tap]
            for i in range(len(line)):
                line[i] += weight * source[i]
        for x in range(columns):
            cell[:] = 0
            for tap in range(across.shape[1]):
                weight, start = across[x, tap], np.uint64((left[x] + tap) * CHANNELS)
                for channel in range(CHANNELS):
                    cell[channel] += weight * line[start + np.uint64(channel)]
            out = probes[y + pad, x + pad]
            energy = f32(0)
            for channel in range(ORIENTATIONS):
                energy += cell[channel] * cell[channel]
            scale = f32(FULL_SCALE**2) * gain / np.sqrt(energy * gain * gain + f32(SATURATION**2))
            for channel in range(ORIENTATIONS):
                out[channel] = np.sqrt(cell[channel] * scale)
            blue, green, red = cell[ORIENTATIONS], cell[ORIENTATIONS + 1], cell[ORIENTATIONS + 2]
            total = blue + green + red
            # Ratios, so that a brighter light changes lightness alone; the constant calms dark pixels.
            chroma = f32(90.0) / (total + f32(120.0))
            out[ORIENTATIONS] = np.sqrt(total * f32(FULL_SCALE**2 / 1530))
            out[ORIENTATIONS + 1] = min(max(f32(64) + (red - green) * chroma, f32(0)), f32(FULL_SCALE))
            out[ORIENTATIONS + 2] = min(max(f32(64) + (blue - f32(0.5) * (red + green)) * chroma, f32(0)), f32(FULL_SCALE))
    return probes


@kernel
def _split(probes: Array) -> Array:
    cells = probes.reshape(-1)
    planes = np.empty((CHANNELS, len(cells) // CHANNELS), np.int16)
    for i in range(planes.shape[1]):
        for channel in range(CHANNELS):
            planes[channel, i] = np.int32(cells[i * CHANNELS + channel] + f32(0.5))
    return planes.reshape(CHANNELS, probes.shape[0], probes.shape[1])
