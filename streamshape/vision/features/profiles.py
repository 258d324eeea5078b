"""Reading a picture along normals, and finding edges there to a fraction of a pixel."""

from typing import Any

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.vision.kernel import f32, inlined, kernel, plain

FAINTEST_STEP = 4.0  # colour distance over two samples; anything weaker is no edge
NEIGHBOURS_EDGE = 0.15  # of its contrast
_ONE = np.uint64(1)  # an index stays unsigned only among its like, and is then not tested for wrapping
_QUARTER_TURN = np.array([-1, 1], f32)


def colour_profiles(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    """float32 (points, 2 * reach + 1, 3): colours at every `step` pixels along each normal."""
    image = plain(image)
    return _sample(
        image, np.ascontiguousarray(points, f32), np.ascontiguousarray(normals, f32), reach, f32(step)
    )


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

    A rough search reads the nearest pixels, for a third of the cost. `is_solid` says that each profile
    starts in the object's own material, so an edge that leads back to that colour is a neighbour's.
    """
    if is_rough:
        contrast = rough_contrast(image, points, normals, reach + 2, f32(step))
    else:
        profiles = colour_profiles(image, points, normals, reach + 2, step)
        contrast = _leaving(profiles, contrast_along(profiles)) if is_solid else contrast_along(profiles)
    offsets, contrasts = _best_crests(contrast)
    return offsets * f32(step), contrasts


def edge_support(
    image: Image, points: Points, normals: Points, step: float, faint: float
) -> tuple[Array, Array, Array, Array]:
    """How well an edge runs through each point, from 0 to 1, and its offset in steps.

    Also the colour profiles that say so, and (points, 2): the contrast at the edge, and beside it.
    """
    profiles = colour_profiles(image, points, normals, 3, step)
    ends = colour_profiles(image, points, normals[:, ::-1] * _QUARTER_TURN, 1, step)
    support, offsets, gradients = _support(contrast_along(profiles), contrast_along(ends), f32(faint))
    return support, offsets, profiles, gradients


@kernel
def _support(across: Array, along: Array, faint: float) -> tuple[Array, Array, Array]:
    support, offsets = np.empty(len(across), f32), np.empty(len(across), f32)
    gradients = np.empty((len(across), 2), f32)
    for i in range(len(across)):
        t = 1 if across[i, 1] > max(across[i, 2], across[i, 3]) else 3 if across[i, 3] > across[i, 2] else 2
        before, peak, after, here = across[i, t - 1], across[i, t], across[i, t + 1], across[i, 2]
        most = max(peak, max(across[i, 0], across[i, 4])) + f32(1e-3)
        # Against the most in reach, not by the distance to a crest, which a blurred edge doesn't have.
        nearness = f32(0.5) * (here + peak) / most
        squareness = here * here / (here * here + f32(2) * along[i, 0] ** 2 + f32(1e-3))
        support[i] = nearness * nearness * squareness * peak * peak / (peak * peak + f32(4) * faint * faint)
        bulge = max(f32(2) * peak - before - after, f32(0.2) * most)
        offsets[i] = f32(t - 2) + min(max(f32(0.5) * (after - before) / bulge, f32(-1)), f32(1))
        gradients[i, 0], gradients[i, 1] = peak, min(across[i, 0], across[i, 4]) + along[i, 0]
    return support, offsets, gradients


@kernel
def changed_share(before: Image, after: Image, points: Points, motion: Affine, levels: float) -> float:
    """The share of `points` whose colour differs by more than `levels` at where `motion` takes them."""
    moved = np.empty_like(points)
    for i in range(len(points)):
        for axis in range(2):
            moved[i, axis] = motion[axis, 0] * points[i, 0] + motion[axis, 1] * points[i, 1] + motion[axis, 2]
    then, now = (
        _sample(before, points, points, 0, f32(0)),
        _sample(after, moved, moved, 0, f32(0)),
    )
    changed = 0
    for i in range(len(points)):
        most = f32(0)
        for channel in range(3):
            most = max(most, abs(now[i, 0, channel] - then[i, 0, channel]))
        changed += most > levels
    return changed / len(points)


@kernel
def contrast_along(profiles: Array) -> Array:
    """Colour distance between the two neighbours of every sample but the first and last."""
    contrast = np.empty((profiles.shape[0], profiles.shape[1] - 2), f32)
    for i in range(len(profiles)):
        for t in range(contrast.shape[1]):
            total = f32(0)
            for channel in range(3):
                total += (profiles[i, t + 2, channel] - profiles[i, t, channel]) ** 2
            contrast[i, t] = np.sqrt(total)
    return contrast


@kernel
def _leaving(profiles: Array, contrast: Array) -> Array:
    """The contrast, in place, with much less where the colour comes back towards a profile's first."""
    for i in range(len(profiles)):
        for t in range(1, contrast.shape[1]):
            away = f32(0)
            for channel in range(3):
                first, before, after = (
                    profiles[i, 0, channel],
                    profiles[i, t, channel],
                    profiles[i, t + 2, channel],
                )
                away += (after - first) ** 2 - (before - first) ** 2
            contrast[i, t] *= f32(1) if away >= 0 else f32(NEIGHBOURS_EDGE)
    return contrast


@kernel
def rough_contrast(image: Array, points: Array, normals: Array, reach: int, step: float) -> Array:
    height, width = image.shape[:2]
    flat, contrast = image.reshape(-1), np.empty((len(points), 2 * reach - 1), f32)
    places = np.empty(len(points), np.uint32)
    colours = np.empty((3, 3, len(points)), f32)  # of the last three samples
    for t in range(2 * reach + 1):
        away, here, before = f32(t - reach) * step, colours[t % 3], colours[(t + 1) % 3]
        for i in range(len(points)):
            x = max(min(points[i, 0] + away * normals[i, 0] + f32(0.5), f32(width - 1)), f32(0))
            y = max(min(points[i, 1] + away * normals[i, 1] + f32(0.5), f32(height - 1)), f32(0))
            places[i] = 3 * (np.int32(y) * np.int32(width) + np.int32(x))
        for i in range(len(points)):
            at = np.uint64(places[i])
            here[0, i], here[1, i], here[2, i] = flat[at], flat[at + _ONE], flat[at + _ONE + _ONE]
        for i in range(len(points) * (t > 1)):
            contrast[i, t - 2] = np.sqrt(
                (here[0, i] - before[0, i]) ** 2
                + (here[1, i] - before[1, i]) ** 2
                + (here[2, i] - before[2, i]) ** 2
            )
    return contrast


@kernel
def _sample(image: Array, points: Array, normals: Array, reach: int, step: float) -> Array:
    """Bilinear, in 64ths of a pixel, on all three channels at once as fields of one integer."""
    height, width = image.shape[:2]
    flat = image.reshape(-1)
    right, below = np.uint64(3 * (width > 1)), np.uint64(3 * width * (height > 1))
    profiles, whole = np.empty((len(points), 2 * reach + 1, 3), f32), np.uint64(64)
    out, at_out = profiles.reshape(-1), np.uint64(0)
    most_x, most_y = f32(max(64 * (width - 1) - 1, 0)), f32(max(64 * (height - 1) - 1, 0))
    for i in range(len(points)):
        dx, dy = f32(64) * step * normals[i, 0], f32(64) * step * normals[i, 1]
        x0, y0 = f32(64) * points[i, 0] + f32(0.5), f32(64) * points[i, 1] + f32(0.5)
        for t in range(-reach, reach + 1):
            x, y = (
                np.int64(max(min(x0 + f32(t) * dx, most_x), f32(0))),
                np.int64(max(min(y0 + f32(t) * dy, most_y), f32(0))),
            )
            u, v, at = np.uint64(x & 63), np.uint64(y & 63), np.uint64(3 * ((y >> 6) * width + (x >> 6)))
            upper = _packed(flat, at) * (whole - u) + _packed(flat, at + right) * u
            lower = _packed(flat, at + below) * (whole - u) + _packed(flat, at + below + right) * u
            colour = np.int64(upper * (whole - v) + lower * v)
            out[at_out] = f32(colour & 0xFFFFF) * f32(1 / 4096)
            out[at_out + _ONE] = f32(colour >> 20 & 0xFFFFF) * f32(1 / 4096)
            out[at_out + _ONE + _ONE] = f32(colour >> 40) * f32(1 / 4096)
            at_out += np.uint64(3)
    return profiles


@inlined
def _packed(flat: Array, at: Any) -> Any:
    return (
        np.uint64(flat[at])
        | np.uint64(flat[at + _ONE]) << np.uint64(20)
        | np.uint64(flat[at + _ONE + _ONE]) << np.uint64(40)
    )


@kernel
def _best_crests(contrast: Array) -> tuple[Array, Array]:
    """With selects and no branches, as where a crest lies can't be predicted."""
    offsets, strengths = np.empty(len(contrast), f32), np.empty(len(contrast), f32)
    middle = contrast.shape[1] // 2
    nearness = (1 / (1 + (2 * (np.arange(contrast.shape[1]) - middle) / middle) ** 2)).astype(f32)
    for i in range(len(contrast)):
        best, at = f32(0), middle
        for t in range(1, contrast.shape[1] - 1):
            peak = contrast[i, t]
            is_crest = (
                (peak >= contrast[i, t - 1]) & (peak > contrast[i, t + 1]) & (peak > f32(FAINTEST_STEP))
            )
            merit = peak * nearness[t] * f32(is_crest)
            at += (t - at) * (merit > best)
            best = max(best, merit)
        before, peak, after = contrast[i, at - 1], contrast[i, at], contrast[i, at + 1]
        vertex = f32(0.5) * (after - before) / max(f32(2) * peak - before - after, f32(1e-6))
        offsets[i], strengths[i] = (f32(at - middle) + vertex) * f32(best > 0), peak * f32(best > 0)
    return offsets, strengths
