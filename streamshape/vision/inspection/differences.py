"""Where a picture shows ground in place of a part's material, or material in place of ground."""

import numpy as np

from streamshape.arrays import Affine, Array, Image
from streamshape.model.landmarks import GAUGE_STEPS
from streamshape.vision.kernel import f32, inlined, kernel

# What `differences` makes of each pixel.
UNREAD, HIDDEN, READ, MISSING, EXTRA, _LATEST = range(6)
SURELY = 0.2  # of the contrast: how near the wrong colour most of a difference must be
# Of a difference's rim: the share of its new part that must have an edge, and of the taught part none.
SHARP, UNBROKEN, STRAY_RIM = 0.7, 0.4, 0.05
SHARP_SLOPE, UNBROKEN_SLOPE = 0.5, 0.33  # of the outline's: the least of an edge, and the most of none
BARE = 0.12  # of the usual step across the border: a stretch with less, on ground or material, is bare
BLUR_DEPTH = 0.7  # of an edge's width: a shallower difference may be blur alone
_FAR = 1e6
_REACHES = (2.0, 4.0, 8.0)  # pixels either side of the border, to get clear of its blur


@kernel
def read_grounds(image: Image, points: Array, normals: Array) -> Array:
    """(parts, 9), for each border (parts, points, 2): the ground's colour, the step from it to the part's,
    and the colour distance across two pixels of the edge. Medians, as some of a border is wrong or hidden.
    Last are the shares of the border that have such ground beside them, and ground or material on both sides.
    """
    grounds, samples = np.zeros((len(points), 9), f32), np.empty((7, points.shape[1]), f32)
    inner, outer, ground = np.empty(3, f32), np.empty(3, f32), np.empty(3, f32)
    for n in range(len(points)):
        count = 0
        for i in range(points.shape[1]):
            x, y, dx, dy = points[n, i, 0], points[n, i, 1], normals[n, i, 0], normals[n, i, 1]
            if not (1 < x < image.shape[1] - 2 and 1 < y < image.shape[0] - 2):
                continue
            _read(image, x - _REACHES[0] * dx, y - _REACHES[0] * dy, inner)
            # A neighbour may lie close outside, and a thin part has ground again behind it.
            for side, known, wanted in (1, inner, ground), (-1, ground, inner):
                most = f32(-1)
                for reach in _REACHES:
                    _read(image, x + side * reach * dx, y + side * reach * dy, outer)
                    gap = (outer[0] - known[0]) ** 2 + (outer[1] - known[1]) ** 2 + (outer[2] - known[2]) ** 2
                    if gap > most:
                        most, wanted[0], wanted[1], wanted[2] = gap, outer[0], outer[1], outer[2]
            for channel in range(3):
                samples[channel, count], samples[3 + channel, count] = (
                    ground[channel],
                    inner[channel] - ground[channel],
                )
            samples[6, count] = _slope(image, int(x + 0.5), int(y + 0.5))
            count += 1
        for row in range(7 * (count > 0)):
            grounds[n, row] = _median(samples[row, :count])
        bold = 0.0  # the mean square step; the median is none at all where half of the border is bare
        for i in range(count):
            bold += (samples[3, i] ** 2 + samples[4, i] ** 2 + samples[5, i] ** 2) / count
        for i in range(count):
            step, off_ground, off_material = 0.0, 0.0, 0.0
            for channel in range(3):
                off = samples[channel, i] - grounds[n, channel]
                step, off_ground = step + samples[3 + channel, i] ** 2, off_ground + off**2
                off_material += (off - grounds[n, 3 + channel]) ** 2
            grounds[n, 7] += (_unlike(samples[0, i], samples[1, i], samples[2, i], grounds[n]) < 0.5) / count
            grounds[n, 8] += (step + min(off_ground, off_material) < BARE**2 * bold) / count
    return grounds


@kernel
def differences(
    image: Image, depths: Array, to_gauge: Affine, ground: Array, least: float, glint: float, states: Array
) -> Array:
    """(n, 4): the kind, centroid and depth of each that is `least` pixels deep, or more in a blur.

    A hole must also be deeper than a `glint`. `states`, with hidden pixels marked, gains the differences.
    """
    height, width = states.shape
    contrast = np.sqrt(ground[3] ** 2 + ground[4] ** 2 + ground[5] ** 2)
    least = max(least, BLUR_DEPTH * 2 * contrast / (ground[6] + 1e-3))
    unit = 1 / (GAUGE_STEPS * np.sqrt(abs(to_gauge[0, 0] * to_gauge[1, 1] - to_gauge[0, 1] * to_gauge[1, 0])))
    found, count = np.empty((8, 4)), 0
    members, steps = np.empty(height * width, np.int32), np.empty((height, width), f32)
    for y in range(1, height - 1, 2):
        for x in range(1, width - 1, 2):
            u = to_gauge[0, 0] * x + to_gauge[0, 1] * y + to_gauge[0, 2] + 0.5
            v = to_gauge[1, 0] * x + to_gauge[1, 1] * y + to_gauge[1, 2] + 0.5
            if not (1 <= u < depths.shape[1] - 1 and 1 <= v < depths.shape[0] - 1):
                continue
            depth = depths[int(v), int(u)] * unit
            # Material that doesn't touch the part is something else.
            if not (depth > 0.9 or -3.5 < depth < -0.9) or states[y, x] != UNREAD:
                continue
            side = np.sign(depth)
            if not _is_wrong(image, x, y, ground, side, SURELY):
                continue
            members[0], states[y, x] = y * width + x, READ
            size, is_open, deepest = _flood(image, depths, to_gauge, ground, side, states, members, steps)
            if not size or (side < 0 and not is_open):
                continue
            # A lost tooth is as deep as its tip is far from the new edge; a new hole, as its middle is.
            depth = max((deepest * unit + 0.25) * is_open, _furthest(members[:size], steps, states, is_open))
            if depth >= max(least, 0.0 if is_open else glint):
                kind = MISSING if side > 0 else EXTRA
                if count == len(found):
                    found = np.concatenate((found, found))
                found[count, 0], found[count, 1], found[count, 2], found[count, 3] = kind, 0, 0, depth
                for member in members[:size]:
                    states[member // width, member % width] = kind
                    found[count, 1] += member % width / size
                    found[count, 2] += member // width / size
                count += 1
    return found[:count]


@kernel
def _flood(
    image: Image,
    depths: Array,
    to_gauge: Affine,
    ground: Array,
    side: float,
    states: Array,
    members: Array,
    steps: Array,
) -> tuple[int, bool, float]:
    """Lists the wrong pixels that join the first of the `members`, with `steps` of 1 along their new edge.

    Returns their number, or 0 if the picture's edges disagree; whether they reach the taught outline; and
    how far from it they go, in the gauge's steps.
    """
    height, width = states.shape
    size, at, is_open, deepest = 1, 0, False, 0.0
    contacts = unbroken = frontier = sharp = sure = 0
    while at < size:
        y, x = divmod(members[at], width)
        deepest = max(deepest, side * _depth(depths, to_gauge, x, y))
        at, steps[y, x], sure = at + 1, _FAR, sure + _is_wrong(image, x, y, ground, side, SURELY)
        for u, v in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if not (0 < u < width - 1 and 0 < v < height - 1) or states[v, u] != UNREAD:
                continue
            depth = side * _depth(depths, to_gauge, u, v)
            if np.isnan(depth):
                frontier += 1
            elif depth <= 0:
                contacts, unbroken = (
                    contacts + 1,
                    unbroken + (_slope(image, u, v) < UNBROKEN_SLOPE * ground[6]),
                )
                is_open = (
                    is_open
                    or side < 0
                    or _leads_to_ground(image, depths, to_gauge, ground, u, v, u - x, v - y)
                )
            elif _is_wrong(image, u, v, ground, side, 0.5):
                members[size], states[v, u], size = v * width + u, READ, size + 1
            else:
                frontier, steps[y, x] = frontier + 1, 1
                sharp += max(_slope(image, u, v), _slope(image, x, y)) > SHARP_SLOPE * ground[6]
    slack = STRAY_RIM * (contacts + frontier)
    agrees = sharp + slack >= SHARP * frontier and unbroken + slack >= UNBROKEN * contacts and 2 * sure > size
    for member in members[:size]:
        states[member // width, member % width] = _LATEST if agrees else READ
    return size * agrees, is_open, deepest


@kernel
def material_in(image: Image, ground: Array) -> Array:
    """The pixels that `differences` would take for material."""
    material = np.empty(image.shape[:2], np.bool_)
    flat, out = image.reshape(-1), material.reshape(-1)
    for i in range(len(out)):
        out[i] = _unlike(f32(flat[3 * i]), f32(flat[3 * i + 1]), f32(flat[3 * i + 2]), ground) > 0.5
    return material


@kernel
def _furthest(members: Array, steps: Array, states: Array, is_open: bool) -> float:
    """The longest way from a member, through the others, to their new edge. All of a hole's rim is new."""
    width, most = steps.shape[1], 0.0
    is_settled, way = False, 1
    while not is_settled:
        is_settled, way = True, -way
        for member in members[::way]:
            y, x = divmod(member, width)
            for v in range(-1, 2):
                for u in range(-1, 2):
                    beyond = steps[y + v, x + u] if states[y + v, x + u] == _LATEST else f32(_FAR * is_open)
                    through = beyond + f32(1.414 if u and v else 1)
                    if through < steps[y, x]:
                        steps[y, x], is_settled = through, False
    for member in members:
        y, x = divmod(member, width)
        most = steps[y, x] if most < steps[y, x] < _FAR else most
        states[y, x] = READ
    return most


@inlined
def _leads_to_ground(
    image: Image, depths: Array, to_gauge: Affine, ground: Array, x: int, y: int, dx: int, dy: int
) -> bool:
    """Straight across the strip in which good parts vary. Beside a glint there is material in the way."""
    while 0 <= x < image.shape[1] and 0 <= y < image.shape[0] and _is_wrong(image, x, y, ground, 1, 0.5):
        if _depth(depths, to_gauge, x, y) < 0:
            return True
        x, y = x + dx, y + dy
    return False


@inlined
def _is_wrong(image: Image, x: int, y: int, ground: Array, side: float, within: float) -> bool:
    """`side` is 1 where there should be material, and -1 where ground."""
    return side * (_unlikeness(image, x, y, ground) - 0.5) < within - 0.5


@inlined
def _depth(depths: Array, to_gauge: Affine, x: int, y: int) -> float:
    """Bilinear; NaN off the gauge."""
    u = to_gauge[0, 0] * x + to_gauge[0, 1] * y + to_gauge[0, 2]
    v = to_gauge[1, 0] * x + to_gauge[1, 1] * y + to_gauge[1, 2]
    if not (0 <= u < depths.shape[1] - 1 and 0 <= v < depths.shape[0] - 1):
        return np.nan
    column, row = int(u), int(v)
    u, v = u - column, v - row
    upper = depths[row, column] * (1 - u) + depths[row, column + 1] * u
    return upper * (1 - v) + (depths[row + 1, column] * (1 - u) + depths[row + 1, column + 1] * u) * v


@inlined
def _unlikeness(image: Image, x: int, y: int, ground: Array) -> float:
    return _unlike(f32(image[y, x, 0]), f32(image[y, x, 1]), f32(image[y, x, 2]), ground)


@inlined
def _unlike(blue: float, green: float, red: float, ground: Array) -> float:
    """To the ground: 0 on it, and about 1 on the part. Ground that is still less like the part is ground."""
    blue, green, red = blue - ground[0], green - ground[1], red - ground[2]
    away = min(blue * ground[3] + green * ground[4] + red * ground[5], f32(0))
    step = ground[3] ** 2 + ground[4] ** 2 + ground[5] ** 2 + f32(1e-3)
    return np.sqrt(max(blue * blue + green * green + red * red - away * away / step, f32(0)) / step)


@inlined
def _slope(image: Image, x: int, y: int) -> float:
    total = f32(0)
    for channel in range(3):
        total += (f32(image[y, x + 1, channel]) - f32(image[y, x - 1, channel])) ** 2
        total += (f32(image[y + 1, x, channel]) - f32(image[y - 1, x, channel])) ** 2
    return np.sqrt(total)


@inlined
def _read(image: Image, x: float, y: float, colour: Array) -> None:
    column, row = min(max(int(x + 0.5), 0), image.shape[1] - 1), min(max(int(y + 0.5), 0), image.shape[0] - 1)
    colour[0], colour[1], colour[2] = image[row, column, 0], image[row, column, 1], image[row, column, 2]


@inlined
def _median(values: Array) -> float:
    """Of a few, by counting: numba's own takes seconds to compile."""
    for value in values:
        below = above = 0
        for other in values:
            below, above = below + (other < value), above + (other > value)
        if 2 * max(below, above) <= len(values):
            break
    return value
