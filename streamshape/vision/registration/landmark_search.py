"""Where in a crop each landmark may be, by the edges along its arms and the colours on its flanks."""

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import ORIENTATIONS
from streamshape.vision.kernel import f32, kernel

REACH = 10  # crop pixels that a landmark may move in one pass
CANDIDATES = 7
UNUSED = -1e4  # the merit of a candidate that doesn't exist
FULL_SUPPORT = 85.0  # what the oriented planes read on a strong, straight edge
TURN_TOLERANCE = 20.0  # degrees: the deviation of the Gaussian by which an edge serves other orientations

_turns = (np.arange(256)[:, None] / 256 - np.arange(ORIENTATIONS) / ORIENTATIONS + 0.5) % 1 - 0.5
_SHARES = np.round(256 * np.exp(-0.5 * (_turns * 180 / TURN_TOLERANCE) ** 2)).astype(np.uint16)
_NO_FIGURE, _NO_FLANKS = np.zeros((0, 0), np.uint8), np.zeros((0, 2, 0, 2), f32)


def oriented_planes(edges: Array) -> Array:
    """uint8 (ORIENTATIONS, height, width): how near each pixel is to an edge of each orientation."""
    return _split_and_blur(edges, _SHARES)


def best_candidates(
    planes: Array,
    arms: Array,
    weight: float,
    expected: Array,
    stiffness: Array,
    figure: Array | None = None,
    flanks: Array = _NO_FLANKS,
    figure_weight: float = 0.0,
) -> tuple[Array, Array, Array]:
    """Merits (landmarks, CANDIDATES), shifts (..., 2) and the arms' support from 0 to 1, best first.

    A merit is `weight` times the support, less the location prior: half of `stiffness` (landmarks, 2)
    times the squared distance from the `expected` shift. To that is added `figure_weight` times the
    amount, from -1 to 1, by which the uint8 `figure` is higher on the inner `flanks` than on the outer.
    """
    figure = _NO_FIGURE if figure is None else figure
    return _search(planes, arms, f32(weight), expected, stiffness, figure, flanks, f32(figure_weight))


@kernel
def _split_and_blur(edges: Array, shares: Array) -> Array:
    height, width = edges.shape[:2]
    area, slack = height * width, 2 * width + 2
    planes = np.zeros(ORIENTATIONS * area + 2 * slack, np.uint8)
    flat = edges.reshape(-1, 2)
    listed, count = np.empty(height * width + 1, np.uint32), 0
    for i in range(height * width):
        listed[count] = i
        count += flat[i, 0] > 0
    for i in listed[:count]:
        for plane in range(ORIENTATIONS):
            planes[slack + plane * area + i] = (flat[i, 0] * shares[flat[i, 1], plane]) >> 8
    # Binomial, over all planes as one line: several times as fast as OpenCV on pictures this small.
    across = np.empty(len(planes) - 4, np.uint16)
    for i in range(len(across)):
        across[i] = planes[i] + planes[i + 4] + 4 * (planes[i + 1] + planes[i + 3]) + 6 * planes[i + 2]
    blurred = np.empty(ORIENTATIONS * area, np.uint8)
    a, b, c, d = across[width:], across[2 * width :], across[3 * width :], across[4 * width :]
    for i in range(len(blurred)):
        blurred[i] = np.uint16(across[i] + d[i] + 4 * (a[i] + c[i]) + 6 * b[i] + 128) >> 8
    return blurred.reshape(ORIENTATIONS, height, width)


@kernel
def _search(
    planes: Array,
    arms: Array,
    weight: float,
    expected: Array,
    stiffness: Array,
    figure: Array,
    flanks: Array,
    figure_weight: float,
) -> tuple[Array, Array, Array]:
    _, height, width = planes.shape
    flat, side = planes.reshape(-1), 2 * REACH + 1
    merits = np.empty((len(arms), CANDIDATES), f32)
    merits.fill(UNUSED)
    shifts, supports = np.zeros((len(arms), CANDIDATES, 2), f32), np.zeros((len(arms), CANDIDATES), f32)
    run = (side - 1) * width + side
    sums, merit = np.empty(run, np.uint16), np.zeros(side * side, f32)
    starts, shares = np.zeros(arms.shape[1] + 3, np.uint64), np.zeros(arms.shape[1] + 3, np.uint16)
    is_peak, across = np.zeros(side * side, np.uint8), np.empty(side, f32)
    odds, steps, places = figure.reshape(-1), np.zeros(run, np.int16), np.zeros(2, np.int64)
    step_unit = f32(figure_weight / (255 * max(flanks.shape[2], 1)))
    for n in range(len(arms)):
        used, total = 0, 0
        shares[:] = 0
        for k in range(arms.shape[1]):
            x, y = int(arms[n, k, 0] + 0.5) - REACH, int(arms[n, k, 1] + 0.5) - REACH
            plane = int(arms[n, k, 2] * (ORIENTATIONS / np.pi) + 0.5) % ORIENTATIONS
            start = (plane * height + y) * width + x
            if arms[n, k, 3] > 0 and 0 <= start <= len(flat) - run:
                starts[used], shares[used] = start, arms[n, k, 3] * 200 + 0.5
                used, total = used + 1, total + shares[used]
        # Whole rows of the crop are summed, wanted or not: one long loop beats many short ones.
        sums[:] = 0
        for k in range(0, used, 4):
            a, b, c, d = starts[k], starts[k + 1], starts[k + 2], starts[k + 3]
            wa, wb, wc, wd = shares[k], shares[k + 1], shares[k + 2], shares[k + 3]
            for i in range(np.uint64(run)):
                sums[i] += wa * flat[a + i] + wb * flat[b + i] + wc * flat[c + i] + wd * flat[d + i]
        steps[:] = 0
        for k in range(flanks.shape[2] * (figure_weight > 0)):
            for flank in range(2):
                x, y = int(flanks[n, flank, k, 0] + 0.5), int(flanks[n, flank, k, 1] + 0.5)
                places[flank] = (y - REACH) * width + x - REACH
            if min(places[0], places[1]) >= 0 and max(places[0], places[1]) <= len(odds) - run:
                a, b = np.uint64(places[0]), np.uint64(places[1])
                for i in range(np.uint64(run)):
                    steps[i] += np.int16(odds[a + i]) - np.int16(odds[b + i])
        unit = f32(1 / (FULL_SUPPORT * max(total, 1)))
        for column in range(side):
            across[column] = 0.5 * stiffness[n, 0] * (column - REACH - expected[n, 0]) ** 2
        for row in range(side):
            down = f32(0.5 * stiffness[n, 1] * (row - REACH - expected[n, 1]) ** 2)
            source, target = np.uint64(row * width), np.uint64(row * side)
            for i in range(np.uint64(side)):
                evidence = weight * unit * f32(sums[source + i]) + step_unit * f32(steps[source + i])
                merit[target + i] = evidence - across[i] - down
        for j in range((side - 2) * side - 2):
            above = max(max(merit[j], merit[j + 1]), merit[j + 2])
            below = max(max(merit[j + 2 * side], merit[j + 2 * side + 1]), merit[j + 2 * side + 2])
            beside = max(merit[j + side], merit[j + side + 2])
            is_peak[j + side + 1] = merit[j + side + 1] >= max(max(above, below), beside)
        for row in range(1, side - 1):
            for column in range(1, side - 1):
                at = row * side + column
                if not is_peak[at] or merit[at] <= merits[n, CANDIDATES - 1]:
                    continue
                slot = CANDIDATES - 1
                while slot > 0 and merits[n, slot - 1] < merit[at]:
                    merits[n, slot], supports[n, slot] = merits[n, slot - 1], supports[n, slot - 1]
                    shifts[n, slot, 0], shifts[n, slot, 1] = shifts[n, slot - 1, 0], shifts[n, slot - 1, 1]
                    slot -= 1
                merits[n, slot], supports[n, slot] = merit[at], sums[row * width + column] * unit
                shifts[n, slot, 0] = column - REACH + _vertex(merit[at - 1], merit[at], merit[at + 1])
                shifts[n, slot, 1] = row - REACH + _vertex(merit[at - side], merit[at], merit[at + side])
    return merits, shifts, supports


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    return 0.5 * (after - before) / max(2 * peak - before - after, 1e-6)
