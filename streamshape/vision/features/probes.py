"""Edge probes: Gaussian means of the edge map, split by orientation, on grids of many sizes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.types import CHANNELS, ORIENTATIONS, PAD
from streamshape.vision.features.edges import find_edges
from streamshape.vision.kernel import f32, kernel

SIGMA = 0.45  # a probe's radius, in cells
FULL_SCALE = 127.0  # probes lie between 0 and this
NEUTRAL = np.array([10] * ORIENTATIONS + [64] * 3, np.int16)  # what is read outside the frame
SATURATION = 0.7  # share of a full edge through a cell at which its probes start to level off
_BLANK = np.array([0] * ORIENTATIONS + [128] * 3, np.uint8)


@dataclass(frozen=True)
class Level:
    """Probes on one grid. Cell (row, column) is centred on `origin + cell * (column, row)` of the frame."""

    probes: Array  # int16 (CHANNELS, rows, columns), padding included
    cell: float
    origin: tuple[float, float]


def tally(edges: Array, image: Image) -> Array:
    """uint16 (height / 2, width / 2, CHANNELS): edge strength by orientation, and colour, for 2x2 blocks."""
    return _tally(edges, image)


def probe_planes(tallies: Array, cell: float, pad: int = PAD) -> Array:
    """int16 (CHANNELS, rows, columns): probes on cells of `cell` edge-map pixels, from the map's corner."""
    (top, down), (left, across) = (_taps(length, cell / 2) for length in tallies.shape[:2])
    planes = np.empty((CHANNELS, len(top) + 2 * pad, len(left) + 2 * pad), np.int16)
    if pad:
        planes[:] = NEUTRAL[:, None, None]
    _pool(tallies, top, down, left, across, f32(cell / (4 * 255)), planes)
    return planes


def picture_probes(picture: Image, cell: float, edges: Array | None = None) -> Array:
    """float32 (rows, columns, CHANNELS): the probes of a whole small picture, as templates take them."""
    tallies = tally(find_edges(picture) if edges is None else edges, picture)
    return probe_planes(tallies, cell, pad=0).transpose(1, 2, 0).astype(f32, order="C")


def probe_grid(tallies: Array) -> Array:
    """uint8 (rows + 2, columns + 2, CHANNELS): what the cascade reads, with a neutral border.

    Trees only compare, so these skip the compression that linear templates need, and cost a third as much.
    """
    grid = np.empty((tallies.shape[0] + 2, tallies.shape[1] + 2, CHANNELS), np.uint8)
    grid[0] = grid[-1] = grid[:, 0] = grid[:, -1] = _BLANK
    _fill_grid(tallies, grid)
    return grid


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
    height, width = edges.shape[0] // 2, edges.shape[1] // 2
    tallies = np.zeros((max(height, 1), max(width, 1), CHANNELS), np.uint16)
    listed = np.empty(2 * width + 1, np.uint32)
    for y in range(2 * height):
        out, row, count = tallies[y >> 1], edges[y], np.uint32(0)
        # Listed first, as a branch on each pixel would be mispredicted at every edge.
        for x in range(2 * width):
            listed[count] = x
            count += np.uint32(row[x, 0] > 0)
        for i in range(count):
            at = listed[i]
            lower, upper_part = row[at, 1] >> 5, (row[at, 0] * (row[at, 1] & 31) + 16) >> 5
            out[at >> 1, lower] += row[at, 0] - upper_part
            out[at >> 1, (lower + 1) & 7] += upper_part
        if y & 1:
            above, below = image[y - 1], image[y]
            for x in range(width):
                for channel in range(3):
                    out[x, ORIENTATIONS + channel] = above[2 * x, channel] + below[2 * x + 1, channel]
    return tallies


@kernel
def _fill_grid(tallies: Array, grid: Array) -> None:
    """Edges are blurred by a binomial, as whole rows so that it vectorises. Colours stay sharp."""
    rows, columns = tallies.shape[:2]
    lines, length = tallies.reshape(rows, -1), columns * CHANNELS
    padded = np.zeros(length + 2 * CHANNELS, np.uint16)
    middle, right = padded[CHANNELS:], padded[2 * CHANNELS :]
    for y in range(rows):
        above, row, below = lines[max(y - 1, 0)], lines[y], lines[min(y + 1, rows - 1)]
        out = grid[y + 1].reshape(-1)[CHANNELS:]
        for i in range(length):
            middle[i] = above[i] + 2 * row[i] + below[i]
        for i in range(length):
            out[i] = min(np.uint16(padded[i] + 2 * middle[i] + right[i]) >> 4, 255)
        for x in range(columns):
            at = np.uint32(x * CHANNELS + ORIENTATIONS)
            blue, green, red = f32(row[at]), f32(row[at + 1]), f32(row[at + 2])
            chroma = f32(127) / (blue + green + red + f32(120))
            out[at] = np.int32((blue + green + red) * f32(1 / 6))
            out[at + 1] = np.int32(f32(128.5) + (red - green) * chroma)
            out[at + 2] = np.int32(f32(128.5) + (blue - f32(0.5) * (red + green)) * chroma)


@kernel
def _pool(
    tallies: Array, top: Array, down: Array, left: Array, across: Array, gain: float, planes: Array
) -> None:
    """Fills the middle of `planes`."""
    rows, columns, pad = len(top), len(left), (planes.shape[1] - len(top)) // 2
    blocks = tallies.reshape(len(tallies), -1)
    line, cells = np.empty(blocks.shape[1], f32), np.empty((CHANNELS, columns), f32)
    for y in range(rows):
        line[:] = 0
        for tap in range(down.shape[1]):
            weight, source = down[y, tap], blocks[top[y] + tap]
            for i in range(len(line)):
                line[i] += weight * f32(source[i])
        for x in range(columns):
            # Named sums stay in registers, where an array's would go through memory at every tap.
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = f32(0)
            for tap in range(across.shape[1]):
                w, at = across[x, tap], np.uint32((left[x] + tap) * CHANNELS)
                s0, s1, s2 = s0 + w * line[at], s1 + w * line[at + 1], s2 + w * line[at + 2]
                s3, s4, s5 = s3 + w * line[at + 3], s4 + w * line[at + 4], s5 + w * line[at + 5]
                s6, s7, s8 = s6 + w * line[at + 6], s7 + w * line[at + 7], s8 + w * line[at + 8]
                s9, s10 = s9 + w * line[at + 9], s10 + w * line[at + 10]
            sums = s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10
            for channel in range(CHANNELS):
                cells[channel, x] = sums[channel]
        _level_off(cells, gain)
        for channel in range(CHANNELS):
            out, row = planes[channel, y + pad, pad:], cells[channel]
            for x in range(columns):
                out[x] = np.int32(row[x] + f32(0.5))


@kernel
def _level_off(cells: Array, gain: float) -> None:
    """In place, for one row (CHANNELS, columns): compress the edges, and turn colour into opponents."""
    scales = np.empty(cells.shape[1], f32)
    scales[:] = SATURATION**2
    for channel in range(ORIENTATIONS):
        row = cells[channel]
        for x in range(len(row)):
            scales[x] += (gain * row[x]) * (gain * row[x])
    for x in range(len(scales)):
        scales[x] = f32(FULL_SCALE**2) * gain / np.sqrt(scales[x])
    for channel in range(ORIENTATIONS):
        row = cells[channel]
        for x in range(len(row)):
            row[x] = np.sqrt(row[x] * scales[x])
    blues, greens, reds = cells[ORIENTATIONS], cells[ORIENTATIONS + 1], cells[ORIENTATIONS + 2]
    for x in range(len(scales)):
        blue, green, red = blues[x], greens[x], reds[x]
        # Ratios, so that a brighter light changes lightness alone; the constant calms dark pixels.
        chroma = f32(90) / (blue + green + red + f32(120))
        blues[x] = np.sqrt((blue + green + red) * f32(FULL_SCALE**2 / 1530))
        greens[x] = min(max(f32(64) + (red - green) * chroma, f32(0)), f32(FULL_SCALE))
        reds[x] = min(max(f32(64) + (blue - f32(0.5) * (red + green)) * chroma, f32(0)), f32(FULL_SCALE))
