"""A deformable object between its landmarks: the region that best agrees with shape, surface and edges."""

import math

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.geometry.affine import about, compose, invert, transform, zoom
from streamshape.model.landmarks import Shape
from streamshape.vision.features.local_colour import local_colour_odds
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, kernel

WINDOW_SIDE = 150.0  # pixels: geometric mean of the sides of the object's box in the window
WINDOW_MARGIN = 0.12  # of that, on each side
# A fit is mostly right to a pixel or two, and else wrong by a whole limb, so depth counts as its logarithm.
SHAPE_NATS = 0.6  # for each e-fold of depth inside the registered shape
SHAPE_SLACK_PX = 1.5  # below which it counts in proportion
MEMORY_NATS = 0.2  # for each pixel inside the last outline, as motion carries it on
SHAPE_SHARE_WITH_MEMORY = 0.7
# The share of the shape that has moved, less that of the rest, for a still camera's view to count. By "is
# reduced": a large object's own pixels say much, and it long overlaps the place where it first stood.
HAS_MOVED = {False: 0.2, True: 0.7}
MOVED_NATS = 2.0  # between a pixel that has moved and one that has not
GRAIN_WEIGHT = 0.5
GRAIN_PX = 7  # side of the patch whose texture a pixel has
BORDER_NATS = 2.7  # for each pixel of border where there is no edge
BORDER_FLOOR = 0.1  # the share of that which a border on an edge still costs
SOFTENING_PX = 5  # side of the blur that stands in for the border's cost, in the first estimate
STEPS = 35  # of the primal-dual solver
SMALLEST_PIECE = 0.002  # of the box's area
_BUSYNESS = (45 * np.log(np.arange(256) / 4 + 0.5) + 40).astype(np.uint8)
# Chamfer distances go in thirds of a pixel. The fill takes in the pixels that the rings pass through.
_DEPTHS = np.array([-np.arange(256) / 3, np.arange(256) / 3 - 0.9], f32)
_LOG_DEPTHS = np.arcsinh(_DEPTHS / f32(SHAPE_SLACK_PX))
_AS_COLOUR = np.array([(1.2, -0.2), (0.5, 0.5), (0.5, 0.5)])


def segment(
    pyramid: Pyramid,
    guesses: list[tuple[float, list[Points]]],
    carried: list[Points] | None,
    photo: tuple[Shape, Affine] | None,
) -> list[Points]:
    """New rings near the weighted `guesses`, best first, and the `carried` outline of the frame before.

    `photo` is a shape whose colours can be trusted, with its pose.
    """
    rings = guesses[0][1]
    corners = np.concatenate([*rings, *(carried or [])])
    low, extent = corners.min(0), np.maximum(np.ptp(corners, axis=0), 1)
    step = max(math.sqrt(extent.prod()) / WINDOW_SIDE, extent.max() / (2.5 * WINDOW_SIDE), 1)
    size = (extent / step + 2 * WINDOW_MARGIN * math.sqrt(extent.prod()) / step + 4).astype(int)
    size_wh = int(size[0]), int(size[1])
    to_frame = about(np.eye(2) * step, (size - 1) / 2, low + extent / 2)
    to_window = invert(to_frame)
    image = pyramid.crop(to_frame, size_wh)
    prior = np.zeros(size_wh[::-1], f32)
    for weight, guess in guesses:
        prior += _by_depth(guess, to_window, size_wh, SHAPE_NATS * weight * _LOG_DEPTHS)
    if carried:
        prior = SHAPE_SHARE_WITH_MEMORY * prior + _by_depth(
            carried, to_window, size_wh, MEMORY_NATS * _DEPTHS
        )
    if motion := pyramid.motion:
        to_cells, flags = compose(zoom(1 / motion.cell), to_frame), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        moved = cv2.warpAffine(motion.moved, to_cells, size_wh, flags=flags) * f32(1 / 255)
        inside, outside = (cv2.mean(moved, side.view(np.uint8))[0] for side in (prior > 0, prior <= 0))
        if inside - outside > HAS_MOVED[step > 1]:
            prior += MOVED_NATS * (moved - f32(0.5))
    taught = taught_grain = None
    if photo is not None:
        shape, placing = photo[0], compose(to_window, photo[1])
        taught, taught_grain = (
            (each, shape.cover, placing) for each in (shape.picture, _grain(shape.picture))
        )
    region = (prior > 0).astype(f32)
    settled = prior + GRAIN_WEIGHT * local_colour_odds(_grain(image), region, taught_grain)
    # The colours are learned twice: under the fits, and under the region that those colours suggest.
    odds = cv2.blur(settled + local_colour_odds(image, region, taught), (SOFTENING_PX,) * 2)
    odds = settled + local_colour_odds(image, np.clip(f32(0.5) * odds + f32(0.5), 0, 1), taught)
    region = _least_cost_region(odds, *_border_costs(image), STEPS)
    found = _rings_of(region, prior)
    return [transform(to_frame, ring) for ring in found] or rings


def _by_depth(rings: list[Points], to_window: Affine, size_wh: tuple[int, int], table: Array) -> Array:
    """The table's entry for each pixel's depth inside or outside the rings."""
    mask = np.zeros(size_wh[::-1], np.uint8)
    cv2.fillPoly(mask, [(transform(to_window, ring) * 16).astype(np.int32) for ring in rings], (1,), shift=4)
    return _look_up_depths(mask, table)


def _grain(image: Image) -> Image:
    """Texture as a picture: lightness is how busy a patch is, and hue which way its edges run."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    slopes = [cv2.convertScaleAbs(cv2.Scharr(grey, cv2.CV_16S, dx, 1 - dx), alpha=1 / 8) for dx in (1, 0)]
    return cv2.transform(cv2.blur(cv2.LUT(cv2.merge(slopes), _BUSYNESS), (GRAIN_PX,) * 2), _AS_COLOUR)


def _rings_of(region: Array, prior: Array) -> list[Points]:
    fine = cv2.resize(region, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
    contours, tree = cv2.findContours((fine > 0.5).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    areas = [cv2.contourArea(contour) / 4 for contour in contours]
    parents = [] if tree is None else tree[0, :, 3].tolist()

    order: list[int] = []
    # Largest first, so that a piece is judged before its holes.
    for number in sorted(range(len(contours)), key=lambda number: -areas[number]):
        if order and areas[number] <= SMALLEST_PIECE * WINDOW_SIDE**2:
            break
        columns, rows = contours[number][:, 0].T // 2
        if not order or (
            parents[number] in order if parents[number] >= 0 else prior[rows, columns].max() > 0
        ):
            order.append(number)
    return [(contours[n][::-2, 0] + 0.5) / 2 - 0.5 for n in order if len(contours[n]) >= 8]


@kernel
def _look_up_depths(mask: Array, table: Array) -> Array:
    """`table[side, chamfer distance to the other side]`. Both sides at once, unlike OpenCV's transform."""
    height, width = mask.shape
    far, beyond = table.shape[1] - 1, np.empty(width, np.int16)
    distances = np.empty((height, width), np.int16)
    distances[:] = far
    for way in (1, -1):
        for step in range(height):
            y = step if way > 0 else height - 1 - step
            done = y - way * (step > 0)
            row, before, sides, sides_before = distances[y], distances[done], mask[y], mask[done]
            for x in range(width):
                beyond[x] = min(row[x], before[x] * (sides[x] == sides_before[x]) + 3)
            for x in range(width - 1):
                beyond[x] = min(beyond[x], before[x + 1] * (sides[x] == sides_before[x + 1]) + 4)
            for x in range(width - 1):
                row[x + 1] = min(beyond[x + 1], before[x] * (sides[x + 1] == sides_before[x]) + 4)
            row[0] = beyond[0]
            for along in range(1, width):
                x = along if way > 0 else width - 1 - along
                at, last = np.uint32(x), np.uint32(x - way)
                row[at] = min(row[at], row[last] * (sides[at] == sides[last]) + 3)
    found = np.empty((height, width), f32)
    for y in range(height):
        for x in range(width):
            found[y, x] = table[mask[y, x], np.uint32(distances[y, x])]
    return found


@kernel
def _border_costs(image: Image) -> tuple[Array, Array]:
    """The cost of a border between each pixel and the next, to the right and below."""
    height, width = image.shape[:2]
    flat, count = image.reshape(-1), height * width
    across, down = np.zeros(count, f32), np.zeros(count, f32)
    lower = flat[3 * width :]
    for i in range(count - width):
        sideways, upright = f32(0), f32(0)
        for channel in range(3):
            sideways += (f32(flat[3 * i + 3 + channel]) - f32(flat[3 * i + channel])) ** 2
            upright += (f32(lower[3 * i + channel]) - f32(flat[3 * i + channel])) ** 2
        across[i], down[i] = sideways, upright
    typical = f32(0)
    for i in range(count):
        typical += np.sqrt(across[i] + down[i])
    unit = f32(1) / (typical / f32(count) + f32(3)) ** 2
    for i in range(count - width):
        across[i] = f32(BORDER_NATS) * (
            f32(BORDER_FLOOR) + f32(1 - BORDER_FLOOR) / (f32(1) + across[i] * unit)
        )
        down[i] = f32(BORDER_NATS) * (f32(BORDER_FLOOR) + f32(1 - BORDER_FLOOR) / (f32(1) + down[i] * unit))
    for y in range(height):
        across[y * width + width - 1] = 0
    return across, down


@kernel
def _least_cost_region(odds: Array, across: Array, down: Array, steps: int) -> Array:
    """Membership from 0 to 1 that maximises the odds inside less the border's cost.

    This is a graph cut's convex relaxation, by Chambolle and Pock's method, whose loops vectorise.
    """
    height, width = odds.shape
    gain, count = odds.reshape(-1), height * width
    primal, dual = f32(0.7 / BORDER_NATS), f32(0.18 * BORDER_NATS)
    region, ahead = np.empty(count, f32), np.zeros(count + width, f32)
    flow_x, flow_y = np.zeros(count + 1, f32), np.zeros(count + width, f32)
    out_x, out_y, lower = flow_x[1:], flow_y[width:], ahead[width:]
    for i in range(count):
        region[i] = ahead[i] = min(max(f32(0.5) + f32(0.25) * gain[i], f32(0)), f32(1))
    for _ in range(steps):
        for i in range(count):
            out_x[i] = min(max(out_x[i] + dual * (ahead[i + 1] - ahead[i]), -across[i]), across[i])
            out_y[i] = min(max(out_y[i] + dual * (lower[i] - ahead[i]), -down[i]), down[i])
        for i in range(count):
            pull = gain[i] + out_x[i] - flow_x[i] + out_y[i] - flow_y[i]
            moved = min(max(region[i] + primal * pull, f32(0)), f32(1))
            ahead[i], region[i] = moved + moved - region[i], moved
    return region.reshape(height, width)
