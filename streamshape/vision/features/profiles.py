"""Reading a picture along normals, and finding edges there to a fraction of a pixel.

The kernels keep profiles as (samples, 3, points) and contrasts as (samples, points). A profile is only a few
samples long, so every loop runs over the points instead, and vectorises.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.vision.kernel import f32, inlined, kernel, plain

FAINTEST_STEP = 4.0  # colour distance over two samples; anything weaker is no edge
NEIGHBOURS_EDGE = 0.15  # of its contrast
_BLOCK = 256  # points whose profiles stay in the first-level cache
_whole: Any = np.int64  # for a number that is passed to a kernel, which would be compiled again for a literal


def colour_profiles(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    """float32 (points, 2 * reach + 1, 3): colours at every `step` pixels along each normal."""
    return _sample(*_readable(image, points, normals), reach, f32(step)).transpose(2, 0, 1)


def contrast_along(profiles: Array) -> Array:
    """Colour distance between the two neighbours of every sample but the first and last."""
    return np.ascontiguousarray(_contrast(np.ascontiguousarray(profiles.transpose(1, 2, 0))).T)


def rough_contrast(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    """`contrast_along` profiles of the nearest pixels."""
    return _contrast(_sample_nearest(*_readable(image, points, normals), reach, f32(step))).T


def locate_edges(
    image: Image,
    points: Points,
    normals: Points,
    reach: int,
    step: float,
    is_rough: bool = False,
    is_solid: bool = False,
) -> tuple[Array, Array]:
    """The offset in pixels of the best edge within `reach` steps of each point; and its contrast, or 0.

    A rough search reads the nearest pixels, for half the cost. `is_solid` says that each profile
    starts in the object's own material, so an edge that leads back to that colour is a neighbour's.
    """
    return _locate(*_readable(image, points, normals), reach + 2, f32(step), bool(is_rough), bool(is_solid))


def edge_support(
    image: Image, points: Points, normals: Points, step: float, faint: float
) -> tuple[Array, Array, Array, Array]:
    """How well an edge runs through each point, from 0 to 1, and its offset in steps.

    Also the colour profiles that say so, and (points, 2): the contrast at the edge, and beside it.
    """
    support, offsets, profiles, gradients = _support(
        *_readable(image, points, normals), f32(step), f32(faint)
    )
    return support, offsets, profiles.transpose(2, 0, 1), gradients


def changed_share(before: Image, after: Image, points: Points, motion: Affine, levels: float) -> float:
    """The share of `points` whose colour differs by more than `levels` at where `motion` takes them."""
    return _changed_share(_two_wide(before), _two_wide(after), points, motion, levels)


def _readable(image: Image, points: Points, normals: Points) -> tuple[Image, Points, Points]:
    return _two_wide(image), np.ascontiguousarray(points, f32), np.ascontiguousarray(normals, f32)


def _two_wide(image: Image) -> Image:
    """A pixel is read together with its neighbour's bytes."""
    return plain(image) if image.shape[1] > 1 else image.repeat(2, axis=1)


@kernel
def _locate(
    image: Image, points: Points, normals: Points, reach: int, step: float, is_rough: bool, is_solid: bool
) -> tuple[Array, Array]:
    offsets, strengths = np.empty(len(points), f32), np.empty(len(points), f32)
    for first in range(0, len(points), _BLOCK):
        some, theirs = points[first : first + _BLOCK], normals[first : first + _BLOCK]
        if is_rough:
            profiles = _sample_nearest(image, some, theirs, reach, step)
        else:
            profiles = _sample(image, some, theirs, reach, step)
        contrast = _contrast(profiles)
        if is_solid:
            _weaken_returns(profiles, contrast)
        _best_crests(contrast, step, offsets[first : first + _BLOCK], strengths[first : first + _BLOCK])
    return offsets, strengths


@kernel
def _support(
    image: Image, points: Points, normals: Points, step: float, faint: float
) -> tuple[Array, Array, Array, Array]:
    tangents = np.empty_like(normals)
    for i in range(len(points)):
        tangents[i, 0], tangents[i, 1] = -normals[i, 1], normals[i, 0]
    profiles = _sample(image, points, normals, _whole(3), step)
    across, along = _contrast(profiles), _contrast(_sample(image, points, tangents, _whole(1), step))[0]
    support, offsets = np.empty(len(points), f32), np.empty(len(points), f32)
    gradients = np.empty((len(points), 2), f32)
    for i in range(len(points)):
        first, inner, here, outer, last = across[0, i], across[1, i], across[2, i], across[3, i], across[4, i]
        is_inner, is_outer = inner > max(here, outer), outer > here
        before = first if is_inner else here if is_outer else inner
        after = here if is_inner else last if is_outer else outer
        peak, crest = max(inner, here, outer), f32(-1) if is_inner else f32(is_outer)
        most = max(peak, first, last) + f32(1e-3)
        # Against the most in reach, not by the distance to a crest, which a blurred edge doesn't have.
        nearness = f32(0.5) * (here + peak) / most
        squareness = here * here / (here * here + f32(2) * along[i] * along[i] + f32(1e-3))
        support[i] = nearness * nearness * squareness * peak * peak / (peak * peak + f32(4) * faint * faint)
        bulge = max(f32(2) * peak - before - after, f32(0.2) * most)
        offsets[i] = crest + min(max(f32(0.5) * (after - before) / bulge, f32(-1)), f32(1))
        gradients[i, 0], gradients[i, 1] = peak, min(first, last) + along[i]
    return support, offsets, profiles, gradients


@kernel
def _changed_share(before: Image, after: Image, points: Points, motion: Affine, levels: float) -> float:
    moved = np.empty_like(points)
    for i in range(len(points)):
        for axis in range(2):
            moved[i, axis] = motion[axis, 0] * points[i, 0] + motion[axis, 1] * points[i, 1] + motion[axis, 2]
    then = _sample(before, points, points, _whole(0), f32(0))[0]
    now = _sample(after, moved, moved, _whole(0), f32(0))[0]
    changed = 0
    for i in range(len(points)):
        blue, green, red = now[0, i] - then[0, i], now[1, i] - then[1, i], now[2, i] - then[2, i]
        changed += max(abs(blue), abs(green), abs(red)) > levels
    return changed / len(points)


@kernel
def _contrast(profiles: Array) -> Array:
    contrast = np.empty((len(profiles) - 2, profiles.shape[2]), f32)
    for t in range(len(contrast)):
        before, after, out = profiles[t], profiles[t + 2], contrast[t]
        for i in range(len(out)):
            out[i] = np.sqrt(_squared_distance(before, after, i))
    return contrast


@kernel
def _weaken_returns(profiles: Array, contrast: Array) -> None:
    """Leaves much less contrast where the colour comes back towards a profile's first."""
    for t in range(1, len(contrast)):
        first, before, after, out = profiles[0], profiles[t], profiles[t + 2], contrast[t]
        for i in range(len(out)):
            is_leaving = _squared_distance(first, after, i) >= _squared_distance(first, before, i)
            out[i] *= f32(1) if is_leaving else f32(NEIGHBOURS_EDGE)


@inlined
def _squared_distance(one: Array, other: Array, i: int) -> float:
    blue, green, red = other[0, i] - one[0, i], other[1, i] - one[1, i], other[2, i] - one[2, i]
    return blue * blue + green * green + red * red


@kernel
def _best_crests(contrast: Array, step: float, offsets: Array, strengths: Array) -> None:
    """With selects and no branches, as where a crest lies can't be predicted."""
    best, middle = np.zeros(len(offsets), f32), len(contrast) // 2
    for i in range(len(best)):
        offsets[i] = strengths[i] = 0
    for t in range(1, len(contrast) - 1):
        nearness, away = f32(1 / (1 + (2 * (t - middle) / middle) ** 2)), f32(t - middle)
        for i in range(len(best)):
            before, peak, after = contrast[t - 1, i], contrast[t, i], contrast[t + 1, i]
            merit = peak * nearness
            wins = (peak >= before) & (peak > after) & (peak > f32(FAINTEST_STEP)) & (merit > best[i])
            vertex = f32(0.5) * (after - before) / max(f32(2) * peak - before - after, f32(1e-6))
            best[i] = merit if wins else best[i]
            offsets[i] = (away + vertex) * step if wins else offsets[i]
            strengths[i] = peak if wins else strengths[i]


@inlined
def _words(image: Image) -> Array:
    """The four bytes that start at each byte, so that one load fetches a whole pixel."""
    return as_strided(image.reshape(-1)[:4].view(np.uint32), (image.size - 3,), (1,))


@inlined
def _channel(word: int, byte: int) -> float:
    return f32(np.int32(word >> np.uint32(8 * byte) & np.uint32(255)))


@kernel
def _sample_nearest(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    (height, width), words = image.shape[:2], _words(image)
    profiles, read = np.empty((2 * reach + 1, 3, len(points)), f32), np.empty(len(points), np.uint32)
    last, flat_points, flat_normals = np.uint32(len(words) - 1), points.reshape(-1), normals.reshape(-1)
    for t in range(len(profiles)):
        away, out = f32(t - reach) * step, profiles[t]
        for i in range(len(read)):
            x = max(min(flat_points[2 * i] + away * flat_normals[2 * i] + f32(0.5), f32(width - 1)), f32(0))
            y = flat_points[2 * i + 1] + away * flat_normals[2 * i + 1] + f32(0.5)
            read[i] = 3 * (np.int32(max(min(y, f32(height - 1)), f32(0))) * np.int32(width) + np.int32(x))
        for i in range(len(read)):
            # The last pixel has no byte after it, so it is read with the one before.
            read[i] = words[read[i]] if read[i] <= last else words[last] >> 8
        for i in range(len(read)):
            out[0, i], out[1, i], out[2, i] = _channel(read[i], 0), _channel(read[i], 1), _channel(read[i], 2)
    return profiles


@kernel
def _sample(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    """Bilinear, in 64ths of a pixel."""
    (height, width), words, count = image.shape[:2], _words(image), len(points)
    profiles, places = np.empty((2 * reach + 1, 3, count), f32), np.empty(count, np.uint32)
    shares, corners = np.empty((2, count), f32), np.empty((4, count), np.uint32)
    flat_points, flat_normals = points.reshape(-1), normals.reshape(-1)
    # The word that ends with the pixel to the right starts two bytes on, and never runs off the picture.
    right, below = np.uint64(2), np.uint64(3 * width * (height > 1))
    most_x, most_y = f32(64 * (width - 1) - 1), f32(max(64 * (height - 1) - 1, 0))
    for t in range(len(profiles)):
        away = f32(64) * f32(t - reach) * step
        for i in range(count):
            x = f32(64) * flat_points[2 * i] + f32(0.5) + away * flat_normals[2 * i]
            y = f32(64) * flat_points[2 * i + 1] + f32(0.5) + away * flat_normals[2 * i + 1]
            column, row = np.int32(max(min(x, most_x), f32(0))), np.int32(max(min(y, most_y), f32(0)))
            places[i] = 3 * (np.int32(row >> 6) * np.int32(width) + np.int32(column >> 6))
            shares[0, i] = f32(np.int32(column & 63)) * f32(1 / 64)
            shares[1, i] = f32(np.int32(row & 63)) * f32(1 / 64)
        for i in range(count):
            at = np.uint64(places[i])
            corners[0, i], corners[1, i] = words[at], words[at + right]
            corners[2, i], corners[3, i] = words[at + below], words[at + below + right]
        for byte in range(3):
            out = profiles[t, byte]
            for i in range(count):
                upper, lower = _channel(corners[0, i], byte), _channel(corners[2, i], byte)
                upper += shares[0, i] * (_channel(corners[1, i], byte + 1) - upper)
                lower += shares[0, i] * (_channel(corners[3, i], byte + 1) - lower)
                out[i] = upper + shares[1, i] * (lower - upper)
    return profiles
