"""Odds that a pixel is the object's, from the colours on and off the object in its own part of the window."""

import numpy as np

from streamshape.arrays import Affine, Array, Image
from streamshape.vision.kernel import f32, kernel

PARTS = 4  # a side, each with histograms of its own
LIGHT_BINS, CHROMA_BINS = 16, 10
CHROMA_BIN_LEVELS = 12.0  # of the difference between two channels
WHOLE_SHARE = 0.2  # of a part's histograms that comes from the whole window
TAUGHT_WEIGHT = 5.0  # of the taught photo, against the frame itself
MOST_ODDS = 3.0
_BINS = LIGHT_BINS * CHROMA_BINS**2
_STRIDE = 2  # histograms count one pixel in this many, each way


def local_colour_odds(image: Image, region: Array, taught: tuple[Image, Array, Affine] | None) -> Array:
    """`region` is the object's so far, from 0 to 1. `taught` is a photo, its region and its place."""
    height, width = region.shape
    counts = np.zeros((2, PARTS, PARTS, _BINS), f32)
    bins = _bins(image)
    _count(counts, bins, region, np.eye(2, 3), width, height, 1.0)
    if taught is not None:
        photo, cover, to_window = taught
        weight = TAUGHT_WEIGHT * abs(float(np.linalg.det(to_window[:, :2])))
        _count(counts, _bins(photo), cover, to_window, width, height, weight)
    return _look_up(_odds(counts), bins)


@kernel
def _bins(image: Array) -> Array:
    flat = image.reshape(-1)
    bins = np.empty(len(flat) // 3, np.uint16)
    for i in range(len(bins)):
        blue, green, red = f32(flat[3 * i]), f32(flat[3 * i + 1]), f32(flat[3 * i + 2])
        light = (blue + green + green + red) * f32(1 / 1021)
        # Finer among the darks, where black things differ from their shadows.
        light = np.int32((light + np.sqrt(light)) * f32(LIGHT_BINS / 2))
        u = min(
            max((red - green) * f32(1 / CHROMA_BIN_LEVELS) + f32(CHROMA_BINS / 2 - 0.5), f32(0)),
            f32(CHROMA_BINS - 1),
        )
        v = min(
            max((green - blue) * f32(1 / CHROMA_BIN_LEVELS) + f32(CHROMA_BINS / 2 - 0.5), f32(0)),
            f32(CHROMA_BINS - 1),
        )
        bins[i] = (light * CHROMA_BINS + np.int32(u)) * CHROMA_BINS + np.int32(v)
    return bins.reshape(image.shape[0], image.shape[1])


@kernel
def _count(
    counts: Array, bins: Array, region: Array, to_window: Array, width: int, height: int, weight: float
) -> None:
    for y in range(0, bins.shape[0], _STRIDE):
        for x in range(y // _STRIDE % _STRIDE, bins.shape[1], _STRIDE):
            u = (to_window[0, 0] * x + to_window[0, 1] * y + to_window[0, 2]) * (PARTS / width)
            v = (to_window[1, 0] * x + to_window[1, 1] * y + to_window[1, 2]) * (PARTS / height)
            column, row = min(max(int(u), 0), PARTS - 1), min(max(int(v), 0), PARTS - 1)
            counts[0, row, column, bins[y, x]] += weight * (1 - region[y, x])
            counts[1, row, column, bins[y, x]] += weight * region[y, x]


@kernel
def _odds(counts: Array) -> Array:
    flat, spare = counts.reshape(-1), np.empty(counts.size, f32)
    # Each bin shares with its neighbours in colour. Those at the ends of a row are too rare to matter.
    for step, share in ((1, f32(0.2)), (CHROMA_BINS, f32(0.2)), (CHROMA_BINS**2, f32(0.35))):
        middle, after = flat[step:], flat[2 * step :]
        for i in range(len(after)):
            spare[i] = middle[i] + share * (flat[i] + after[i])
        for i in range(len(after)):
            middle[i] = spare[i]
    density = np.zeros((2, PARTS, PARTS, _BINS), f32)
    for side in range(2):
        masses = np.zeros((PARTS, PARTS))
        whole = np.zeros(_BINS, f32)
        for row in range(PARTS):
            for column in range(PARTS):
                part, mass = counts[side, row, column], f32(0)
                for i in range(_BINS):
                    whole[i] += part[i]
                    mass += part[i]
                masses[row, column] = mass
        total = masses.sum() + 1e-6
        for row in range(PARTS):
            for column in range(PARTS):
                borrowed = WHOLE_SHARE / PARTS**2 * 2
                unit = f32(1 / (masses[row, column] + borrowed * total))
                out, part = density[side, row, column], counts[side, row, column]
                for i in range(_BINS):
                    out[i] = unit * (part[i] + f32(borrowed) * whole[i]) + f32(2e-4)
    odds = np.empty((PARTS, PARTS, _BINS), f32)
    on, off, out = density[1].reshape(-1), density[0].reshape(-1), odds.reshape(-1)
    for i in range(len(out)):
        # A bounded stand-in for the log of the ratio, which vectorises.
        a, b = np.sqrt(on[i]), np.sqrt(off[i])
        out[i] = f32(MOST_ODDS * 4 / 3) * (a - b) / (a + b)
    return odds


@kernel
def _look_up(odds: Array, bins: Array) -> Array:
    height, width = bins.shape
    found = np.empty((height, width), f32)
    lefts, shares = np.empty(width, np.uint32), np.empty(width, f32)
    for x in range(width):
        u = min(max((x + 0.5) * PARTS / width - 0.5, 0.0), PARTS - 1.001)
        lefts[x], shares[x] = int(u) * _BINS, u - int(u)
    for y in range(height):
        v = min(max((y + 0.5) * PARTS / height - 0.5, 0.0), PARTS - 1.001)
        upper, lower, share = odds[int(v)].reshape(-1), odds[int(v) + 1].reshape(-1), f32(v - int(v))
        for x in range(width):
            left = np.uint64(lefts[x] + bins[y, x])
            right = left + np.uint64(_BINS)
            above = upper[left] + shares[x] * (upper[right] - upper[left])
            below = lower[left] + shares[x] * (lower[right] - lower[left])
            found[y, x] = above + share * (below - above)
    return found
