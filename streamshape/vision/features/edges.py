"""The edge map: thin colour edges, each with its orientation and its strength among its neighbours."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.kernel import f32, kernel, plain

WORKING_PIXELS = 160_000  # frames are halved until they have no more than this
# Grey levels a pixel that give half strength in a bare area: in the cleanest frames, and in noisy ones.
FAINT_GRADIENTS = (2.5, 4.0)
FAINT_PER_NOISE = 2.5  # between those, for each level of mean difference between neighbours
SURROUND_PX = 25  # side of the neighbourhood that an edge competes with
SURROUND_WEIGHT = 1.3
TEXTURE_FLOOR = 0.33  # strength that texture has among its like, which is taken off
FULL_SHARE = 0.8  # and the strength that counts as full


def halve(image: Image) -> Image:
    """Means of 2x2 blocks; an odd last row or column is left out, so positions stay exact."""
    height, width = max(image.shape[0] // 2, 1), max(image.shape[1] // 2, 1)
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def working_octave(image: Image) -> int:
    """How often a frame is halved to reach the working resolution."""
    octave = 0
    while (image.shape[0] >> octave) * (image.shape[1] >> octave) > WORKING_PIXELS:
        octave += 1
    return octave


def edge_map(image: Image) -> Array:
    """A frame's edges at working resolution, as `find_edges` gives them."""
    faint = faint_gradient(image)
    for _ in range(working_octave(image)):
        image = halve(image)
    return find_edges(image, faint)


def faint_gradient(image: Image) -> float:
    """The floor of a frame's edges, which follows its noise."""
    noise = _typical_difference(plain(image))
    return min(max(FAINT_PER_NOISE * noise, FAINT_GRADIENTS[0]), FAINT_GRADIENTS[1])


def find_edges(image: Image, faint: float = FAINT_GRADIENTS[1]) -> Array:
    """uint8 (height, width, 2): strength, 0 off an edge; and the normal's direction, 256 to a half turn."""
    across, down, magnitude = _strongest_gradient(*cv2.split(image))
    surround = cv2.blur(magnitude, (SURROUND_PX, SURROUND_PX))
    return _thin(across, down, magnitude, surround, f32(faint)).view(np.uint8).reshape(*magnitude.shape, 2)


@kernel
def _typical_difference(image: Array) -> float:
    """The median, over short runs all over the frame, of the mean step in green from pixel to pixel."""
    height, width, places, run = image.shape[0], image.shape[1], 12, 8
    counts = np.zeros(256, np.int32)
    for row in range(places):
        for column in range(places):
            y, x = (2 * row + 1) * height // (2 * places), column * width // places
            total = 0
            for at in range(x, min(x + run, width - 1)):
                total += int(abs(np.int64(image[y, at + 1, 1]) - np.int64(image[y, at, 1])))
            counts[min(total, 255)] += 1
    total, seen = 0, counts[0]
    while 2 * seen < places * places:
        total += 1
        seen += counts[total]
    return total / run


@kernel
def _strongest_gradient(blue: Array, green: Array, red: Array) -> tuple[Array, Array, Array]:
    """Sobel gradient of whichever channel changes most; its magnitude is zero on the border.

    Each plane is taken as one long row, and each loop has one output, so that all of it vectorises.
    """
    height, width = blue.shape
    dx, dy = np.empty((3, height * width), np.int16), np.empty((3, height * width), np.int16)
    for channel, plane in enumerate((blue, green, red)):
        above = plane.reshape(-1)
        row, below = above[width:], above[2 * width :]
        out_x, out_y = dx[channel, width + 1 :], dy[channel, width + 1 :]
        for i in range(len(below) - 2):
            out_x[i] = below[i + 2] + above[i + 2] + 2 * row[i + 2] - above[i] - below[i] - 2 * row[i]
        for i in range(len(below) - 2):
            out_y[i] = below[i + 2] + below[i] + 2 * below[i + 1] - above[i] - above[i + 2] - 2 * above[i + 1]
    across, down = np.empty(height * width, f32), np.empty(height * width, f32)
    flat = np.empty(height * width, f32)
    for i in range(len(flat)):
        best_x, best_y = f32(dx[0, i]), f32(dy[0, i])
        best = best_x * best_x + best_y * best_y
        for channel in range(1, 3):
            gx, gy = f32(dx[channel, i]), f32(dy[channel, i])
            square = gx * gx + gy * gy
            best_x, best_y = (gx if square > best else best_x), (gy if square > best else best_y)
            best = max(square, best)
        across[i], down[i], flat[i] = best_x, best_y, np.sqrt(best) * f32(0.125)
    magnitude = flat.reshape(height, width)
    for x in range(width):
        magnitude[0, x] = magnitude[-1, x] = 0
    for y in range(height):
        magnitude[y, 0] = magnitude[y, -1] = 0
    return across.reshape(height, width), down.reshape(height, width), magnitude


@kernel
def _thin(across: Array, down: Array, magnitude: Array, surround: Array, faint: float) -> Array:
    """Keep the crests. Written with selects and no branches, so that it vectorises."""
    height, width = magnitude.shape
    packed = np.zeros((height, width), np.uint16)
    for y in range(1, height - 1):
        above, row, below = magnitude[y - 1], magnitude[y], magnitude[y + 1]
        across_row, down_row, surround_row, out = across[y], down[y], surround[y], packed[y]
        for x in range(width - 2):
            gx, gy, here = across_row[x + 1], down_row[x + 1], row[x + 1]
            flat, steep = abs(gx), abs(gy)
            falls = gx * gy >= 0
            # A tie goes to the earlier pixel, so that a crest two wide gives one edge.
            tie = f32(1.0001)
            sideways, upright = max(row[x] * tie, row[x + 2]), max(above[x + 1] * tie, below[x + 1])
            falling, rising = max(above[x] * tie, below[x + 2]), max(above[x + 2] * tie, below[x])
            rival = falling if falls else rising
            rival = sideways if steep < f32(0.4142) * flat else rival
            rival = upright if flat < f32(0.4142) * steep else rival
            ratio = min(flat, steep) / (max(flat, steep) + f32(1e-6))
            angle = ratio * (f32(64.0) + f32(22.25) * (f32(1.0) - ratio))  # arctangent, to a quarter degree
            angle = f32(128.0) - angle if steep > flat else angle
            angle = angle if falls else f32(256.0) - angle
            share = here / (here + f32(SURROUND_WEIGHT) * surround_row[x + 1] + faint)
            strength = min((share - f32(TEXTURE_FLOOR)) * f32(255 / (FULL_SHARE - TEXTURE_FLOOR)), f32(255.0))
            is_edge = (here >= rival) & (strength >= f32(1.0))
            both = np.int32(strength) | (np.int32(angle + f32(0.5)) & 255) << 8
            out[x + 1] = both if is_edge else 0
    return packed
