"""How much each pixel of a close-up has the object's colours, rather than those round it."""

import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.model.types import COLOUR_LEVELS
from streamshape.vision.kernel import f32, inlined, occasional_kernel

LIGHTS, HUES = 8, 20  # bins of brightness, and of each chromaticity
TAUGHT_SHARE = 0.35  # of the verdict, from the mesh's own colours
_STEP, _ONE = np.uint64(256 // COLOUR_LEVELS), np.uint64(1)  # unsigned, so that no index is tested
NO_COLOURS = np.zeros((COLOUR_LEVELS,) * 3, f32)


@occasional_kernel
def colour_bins(picture: Image, taught: Array) -> tuple[Array, Array]:
    """Each pixel's bin, and its taught log-odds."""
    bins, odds = np.empty(picture.shape[:2], np.uint16), np.empty(picture.shape[:2], f32)
    flat, out, known = picture.reshape(-1), bins.reshape(-1), odds.reshape(-1)
    for i in range(len(out)):
        blue, green, red = f32(flat[3 * i]), f32(flat[3 * i + 1]), f32(flat[3 * i + 2])
        total = blue + green + red
        unit = f32(1) / (total + f32(60))  # the constant calms dark pixels
        u, v = _hue_bin((red - green) * unit), _hue_bin((blue - f32(0.5) * (red + green)) * unit)
        out[i] = (np.int32(np.sqrt(total / f32(766)) * f32(LIGHTS)) * HUES + np.int32(u)) * HUES + np.int32(v)
    for i in range(len(out)):
        at = np.uint64(3 * i)
        known[i] = taught[flat[at] // _STEP, flat[at + _ONE] // _STEP, flat[at + _ONE + _ONE] // _STEP]
    return bins, odds


@inlined
def _hue_bin(chromaticity: float) -> float:
    """Finer near grey, where cream differs from white."""
    return f32(HUES / 2) * (f32(1) + chromaticity / (abs(chromaticity) + f32(0.11)))


@occasional_kernel
def colour_odds(bins: Array, taught: Array, inside: Points, outside: Points) -> Array:
    """float32, from -1 to 1, by the colours at those points and the `taught` log-odds."""
    count, margin = LIGHTS * HUES * HUES, HUES * HUES
    densities, spare = np.zeros((2, count + 2 * margin), f32), np.empty(count, f32)
    for side in range(2):
        points, density = inside if side else outside, densities[side]
        for x, y in points:
            row, column = min(max(int(y + 0.5), 0), len(bins) - 1), min(max(int(x + 0.5), 0), len(bins) - 1)
            # What hides part of the object, or shows through it, seldom has the mesh's colours.
            weight = min(max(1 + taught[row, column] / 3, 0.2), 1.0) if side else 1.0
            density[margin + bins[row, column]] += weight / len(points)
        for step, share in (1, 0.25), (HUES, 0.25), (margin, 0.4):
            before, after, here = density[margin - step :], density[margin + step :], density[margin:]
            for i in range(count):
                spare[i] = here[i] + f32(share) * (before[i] + after[i])
            for i in range(count):
                here[i] = spare[i]
    for i in range(count):
        off, on = np.sqrt(densities[0, margin + i] + f32(1e-3)), np.sqrt(densities[1, margin + i] + f32(5e-4))
        spare[i] = (on - off) / (on + off)
    odds = np.empty(bins.shape, f32)
    out, own, known = odds.reshape(-1), bins.reshape(-1), taught.reshape(-1)
    for i in range(len(out)):
        out[i] = min(max(spare[own[i]] + f32(TAUGHT_SHARE / 3) * known[i], f32(-1)), f32(1))
    return odds
