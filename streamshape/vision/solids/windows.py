"""Judging all the probes round a peak of the votes at once, by a small convolutional network.

A vote sees one edge pixel's surroundings, so parts that don't belong together add up like those that do.
"""

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.model.solid import BLOCK_CELLS, WINDOW_BLOCKS, Layer
from streamshape.model.types import CHANNELS, ORIENTATIONS
from streamshape.vision.features.edge_pixels import Grids
from streamshape.vision.kernel import f32, occasional_kernel

GRID, CELL_PX = 1, 4  # which of an octave's grids is read, and the side of its cells there
OUTPUT_UNITS = np.array([1.0, 8.0, 8.0, 0.25])  # nats; pixels across and down; log of the size
_LEVELS = np.arange(256.0)
# What each channel's values are read as: about 0 on average, and seldom beyond 2.
_READINGS = np.array(
    [1.5 * (np.sqrt(_LEVELS / 40) - 0.45)] * ORIENTATIONS
    + [2 * np.log((_LEVELS + 20) / 130)]
    + [3 * (_LEVELS - 128) / (np.abs(_LEVELS - 128) + 14)] * 2,
    f32,
)


def judge_windows(layers: list[Layer], grids: Grids, places: Points) -> tuple[Array, Points, Array]:
    """For places in an octave: the log-odds of the solid being there; its centre; and its relative size."""
    windows, middles = read_windows(grids, np.zeros(len(places), np.int64), places)
    outputs = activations(layers, windows)[-1][:, 0] * OUTPUT_UNITS
    return outputs[:, 0], middles + outputs[:, 1:3], np.exp(outputs[:, 3])


def read_windows(grids: Grids, pictures: Array, places: Points) -> tuple[Array, Points]:
    """float32 (places, blocks, values): the cells round each place in its picture; and their exact middle."""
    layout = grids.layout[pictures, GRID]
    corners = 2 * layout[:, 3:]  # in the places' pixels
    cells = np.rint((places + 0.5 - corners) / CELL_PX).astype(np.int64)
    firsts = cells + 1 - WINDOW_BLOCKS * BLOCK_CELLS // 2  # a grid has a border of one cell
    return _read(grids.cells, layout, firsts, _READINGS), cells * CELL_PX + corners - 0.5


def activations(layers: list[Layer], windows: Array) -> list[Array]:
    """What each layer takes in, (windows, places, inputs), and then what the last gives.

    Each window has products of its own, which are too small for BLAS to start threads on.
    """
    found = [windows]
    for layer in layers:
        shape = (
            len(windows),
            found[-1].shape[1] * found[-1].shape[2] // len(layer.weights),
            len(layer.weights),
        )
        found[-1] = found[-1].reshape(shape)
        sums = found[-1] @ layer.weights
        sums += layer.biases
        found.append(sums if layer is layers[-1] else np.maximum(sums, 0, out=sums))
    return found


@occasional_kernel
def _read(cells: Array, layout: Array, firsts: Array, readings: Array) -> Array:
    """Each square of four blocks comes together, so that a layer gathers them by reshaping alone."""
    windows = np.empty((len(firsts), WINDOW_BLOCKS**2, BLOCK_CELLS**2 * CHANNELS), f32)
    out, at = windows.reshape(-1), np.uint64(0)
    for n in range(len(firsts)):
        start, columns, rows = layout[n, 0], layout[n, 1], layout[n, 2]
        for block in range(WINDOW_BLOCKS**2):
            down, across = divmod(block // 4, WINDOW_BLOCKS // 2)
            left = firsts[n, 0] + BLOCK_CELLS * (2 * across + block % 2)
            top = firsts[n, 1] + BLOCK_CELLS * (2 * down + block // 2 % 2)
            for y in range(top, top + BLOCK_CELLS):
                for x in range(left, left + BLOCK_CELLS):
                    cell = (
                        start + (min(max(y, 0), rows - 1) * columns + min(max(x, 0), columns - 1)) * CHANNELS
                    )
                    for channel in range(CHANNELS):
                        out[at] = readings[channel, cells[np.uint64(cell + channel)]]
                        at += np.uint64(1)
    return windows
