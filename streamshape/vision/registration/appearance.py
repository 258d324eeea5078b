"""How unlike the two sides of an outline are: by earth mover's distance, and by whose colours they have."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.model.landmarks import Shape
from streamshape.vision.features.local_colour import local_colour_odds
from streamshape.vision.kernel import f32, kernel

BINS = 8
GREY_CHROMA = 24.0  # levels between a pixel's channels below which its hue counts less and less
FIGURE_LEVELS = 31.0  # for each nat, so that the surest colours reach 0 and 255


def figure_of(crop: Image, shape: Shape) -> Array:
    """uint8: bright where the crop has the colours of what lies in the shape's place, dark for the rest's.

    The colours are learned under a mere lump, so any of the shape's detail that shows is the picture's own.
    """
    odds = local_colour_odds(crop, shape.lump, None)
    return cv2.GaussianBlur(cv2.convertScaleAbs(odds, alpha=FIGURE_LEVELS, beta=128), (5, 5), 1)


def flank_contrast(crop: Image, flanks: Array, shifts: Array, luminance: float, hue: float) -> Array:
    """float32 (landmarks, candidates): the weighted distance, in bins, between inside and outside."""
    return _flank_contrast(crop, flanks, shifts, f32(luminance), f32(hue))


@kernel
def linear_emd(surplus: Array) -> float:
    """Earth mover's distance, in bins, between two histograms on a line that differ by `surplus`."""
    carried, work = f32(0), f32(0)
    for i in range(BINS):
        carried += surplus[i]
        work += abs(carried)
    return work


@kernel
def circular_emd(surplus: Array) -> float:
    """The same on a circle. Overwrites `surplus`."""
    for i in range(1, BINS):
        surplus[i] += surplus[i - 1]
    # The flow is free up to a constant, and the best constant is one of its own values.
    least = f32(1e30)
    for i in range(BINS):
        work = f32(0)
        for j in range(BINS):
            work += abs(surplus[j] - surplus[i])
        least = min(least, work)
    return least


@kernel
def _flank_contrast(crop: Array, flanks: Array, shifts: Array, luminance: float, hue: float) -> Array:
    height, width = crop.shape[:2]
    contrast = np.zeros(shifts.shape[:2], f32)
    light, colour = np.empty(BINS, f32), np.empty(BINS, f32)
    for n in range(shifts.shape[0]):
        for c in range(shifts.shape[1]):
            light[:], colour[:] = 0, 0
            grey = f32(0)
            for side in range(2):
                mass = f32((1 - 2 * side) / flanks.shape[2])
                for k in range(flanks.shape[2]):
                    x = np.uint32(
                        min(max(flanks[n, side, k, 0] + shifts[n, c, 0] + f32(0.5), f32(0)), f32(width - 1))
                    )
                    y = np.uint32(
                        min(max(flanks[n, side, k, 1] + shifts[n, c, 1] + f32(0.5), f32(0)), f32(height - 1))
                    )
                    blue, green, red = f32(crop[y, x, 0]), f32(crop[y, x, 1]), f32(crop[y, x, 2])
                    light[np.uint32((blue + green + green + red) * f32(BINS / 1024))] += mass
                    if hue > 0:
                        u, v = red - f32(0.5) * (green + blue), f32(0.866) * (green - blue)
                        octant = 4 * (v < 0) + 2 * ((u < 0) != (v < 0))
                        octant += (abs(v) > abs(u)) != ((u < 0) != (v < 0))
                        vivid = mass * min(max(abs(u), abs(v)) * f32(1 / GREY_CHROMA), f32(1))
                        colour[np.uint32(octant)] += vivid
                        grey += mass - vivid
            contrast[n, c] = luminance * linear_emd(light)
            if hue > 0:
                for i in range(BINS):
                    colour[i] += grey * f32(1 / BINS)  # grey has every hue alike
                contrast[n, c] += hue * circular_emd(colour)
    return contrast
