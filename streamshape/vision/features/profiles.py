"""Reading a picture along normals, and finding edges there to a fraction of a pixel."""

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.vision.kernel import f32, kernel, plain

FAINTEST_STEP = 4.0  # colour distance over two samples; anything weaker is no edge
_QUARTER_TURN = np.array([-1, 1], f32)


def colour_profiles(image: Image, points: Points, normals: Points, reach: int, step: float) -> Array:
    """float32 (points, 2 * reach + 1, 3): colours at every `step` pixels along each normal."""
    image = plain(image)
    return _sample(
        image, np.ascontiguousarray(points, f32), np.ascontiguousarray(normals, f32), reach, f32(step)
    )


def locate_edges(
    image: Image, points: Points, normals: Points, reach: int, step: float
) -> tuple[Array, Array]:
    """The offset in pixels of the best edge within `reach` steps of each point; and its contrast, or 0."""
    offsets, contrasts = _best_crests(
        contrast_along(colour_profiles(image, points, normals, reach + 2, step))
    )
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
def _sample(image: Array, points: Array, normals: Array, reach: int, step: float) -> Array:
    height, width = image.shape[:2]
    flat = image.reshape(-1)
    right, below = np.uint64(3 * (width > 1)), np.uint64(3 * width * (height > 1))
    profiles = np.empty((len(points), 2 * reach + 1, 3), f32)
    for i in range(len(points)):
        for t in range(2 * reach + 1):
            x = max(min(points[i, 0] + f32(t - reach) * step * normals[i, 0], f32(width - 1.01)), f32(0))
            y = max(min(points[i, 1] + f32(t - reach) * step * normals[i, 1], f32(height - 1.01)), f32(0))
            u, v, corner = x - f32(int(x)), y - f32(int(y)), 3 * (int(y) * width + int(x))
            for channel in range(3):
                at = np.uint64(corner + channel)
                upper = f32(flat[at]) + u * (f32(flat[at + right]) - f32(flat[at]))
                lower = f32(flat[at + below]) + u * (f32(flat[at + below + right]) - f32(flat[at + below]))
                profiles[i, t, channel] = upper + v * (lower - upper)
    return profiles


@kernel
def _best_crests(contrast: Array) -> tuple[Array, Array]:
    offsets, strengths = np.zeros(len(contrast), f32), np.zeros(len(contrast), f32)
    middle = contrast.shape[1] // 2
    for i in range(len(contrast)):
        best = 0.0
        for t in range(1, contrast.shape[1] - 1):
            before, peak, after = contrast[i, t - 1], contrast[i, t], contrast[i, t + 1]
            merit = peak / (1 + (2 * (t - middle) / middle) ** 2)
            if peak >= before and peak > after and peak > FAINTEST_STEP and merit > best:
                best, strengths[i] = merit, peak
                offsets[i] = t - middle + 0.5 * (after - before) / (2 * peak - before - after)
    return offsets, strengths
