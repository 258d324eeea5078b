"""The colours inside an outline, against its surroundings and against the taught photo."""

import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.model.landmarks import Shape
from streamshape.model.types import COLOUR_LEVELS
from streamshape.vision.kernel import f32, kernel

TINT_TOLERANCE = 0.06  # of chromaticity, at which two colours are half alike
SHADE_TOLERANCE = 0.15  # of log brightness, likewise
FLAT_VARIANCE = 0.003  # of log brightness: a pattern fainter than this correlates with nothing
# Gaps in root brightness, each chromaticity, x and y, over which one sample's vote on another fades.
VOTE_REACH = np.array([1.6, 0.018, 0.018, 30, 30], f32)
_FEWEST_POINTS = 10
_NO_COLOURS = np.zeros((COLOUR_LEVELS,) * 3, f32)


def colour_cues(
    image: Image, inside: Points, outside: Points, shape: Shape, colours: Array | None, with_separation: bool
) -> dict[str, float]:
    """All but two need taught `colours`."""
    table = _NO_COLOURS if colours is None else colours
    (seen, inner, inner_odds), (around, outer, outer_odds) = (
        _describe(image, inside, table),
        _describe(image, outside, table),
    )
    cues = {"colour_contrast": max(1 - float(inner @ outer), 0) ** 0.5}
    if with_separation:
        cues["colour_separation"] = _separation(seen, around, inside, outside)
    if colours is not None:
        matches = _compare(seen, tones_at(shape.picture, shape.inside))
        cues.update(zip(("hue_match", "shading_match", "pattern_match", "exposure"), matches, strict=True))
        cues |= {"colour": inner_odds, "colour_exclusion": inner_odds - outer_odds}
    return cues


def part_surfaces(image: Image, inside: Points, shape: Shape, colours: Array | None, parts: Array) -> Array:
    """(parts, 5): agreement in hue, shading, pattern and exposure, and the colours' log-odds."""
    if colours is None:
        return np.zeros((len(parts), 5))
    return _part_surfaces(image, inside, tones_at(shape.picture, shape.inside), colours, parts)


def tones_at(image: Image, points: Points) -> Array:
    """float32 (3, points): log brightness and two chromaticities."""
    return _tones(image, points, _NO_COLOURS)[0]


def surface_cues(
    image: Image, inside: Array, tones: Array, colours: Array | None, shapes: Array, poses: Array
) -> Array:
    """ALIGNMENT_CUES from `colour` to `exposure`, for each pose of the `inside` points."""
    return _surfaces(image, inside, tones, _NO_COLOURS if colours is None else colours, shapes, poses)


def likeness(tones: Array, other_tones: Array) -> float:
    """From 0 to 1: how alike two pictures are at corresponding points, whatever the light."""
    _, shading, pattern, _ = _compare(tones, other_tones)
    return (shading + max(pattern, 0)) / 2


@kernel
def _tones(image: Array, points: Array, colours: Array) -> tuple[Array, float]:
    """Each point's log brightness and chromaticities; and their mean log-odds of being the object's."""
    tones, odds, step = np.empty((3, len(points)), f32), 0.0, 256 // COLOUR_LEVELS
    for i in range(len(points)):
        x = min(max(int(points[i, 0] + 0.5), 0), image.shape[1] - 1)
        y = min(max(int(points[i, 1] + 0.5), 0), image.shape[0] - 1)
        odds += colours[image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step]
        blue, green, red = f32(image[y, x, 0]), f32(image[y, x, 1]), f32(image[y, x, 2])
        total = blue + green + red + f32(60)  # the constant calms dark pixels
        tones[0, i], tones[1, i] = np.log(total), (red - green) / total
        tones[2, i] = (blue - f32(0.5) * (red + green)) / total
    return tones, odds / len(points)


@kernel
def _describe(image: Array, points: Array, colours: Array) -> tuple[Array, Array, float]:
    """The points' tones, the root of their histogram, and their mean log-odds."""
    (tones, odds), histogram = _tones(image, points, colours), np.zeros(9 * 25, f32)
    for i in range(len(points)):
        light = max(np.exp(tones[0, i]) - 60, 0) * (7.99 / 765)
        tint = 5 * min(max(int(tones[1, i] * 14 + 2.5), 0), 4) + min(max(int(tones[2, i] * 14 + 2.8), 0), 4)
        histogram[25 * int(light) + tint] += 1 + int(light) - light
        histogram[25 * int(light) + tint + 25] += light - int(light)
    for i in range(len(histogram)):
        histogram[i] = np.sqrt(histogram[i] / len(points))
    return tones, histogram, odds


@kernel
def _surfaces(
    image: Array, inside: Array, taught: Array, colours: Array, shapes: Array, poses: Array
) -> Array:
    cues, points = np.empty((len(poses), 5)), np.empty((inside.shape[1], 2), f32)
    for n in range(len(poses)):
        for i in range(len(points)):
            x, y = inside[shapes[n], i, 0], inside[shapes[n], i, 1]
            for axis in range(2):
                points[i, axis] = poses[n, axis, 0] * x + poses[n, axis, 1] * y + poses[n, axis, 2]
        tones, cues[n, 0] = _tones(image, points, colours)
        cues[n, 1], cues[n, 2], cues[n, 3], cues[n, 4] = _compare(tones, taught[shapes[n]])
    return cues


@kernel
def _part_surfaces(image: Array, inside: Array, taught: Array, colours: Array, parts: Array) -> Array:
    cues = np.empty((len(parts), 5))
    points, own = np.empty((len(inside), 2), f32), np.empty((len(inside), 3), f32)
    for part in range(len(parts)):
        count = 0
        for i in range(0, len(inside), 2):
            if parts[part, i]:
                points[count, 0], points[count, 1] = inside[i, 0], inside[i, 1]
                own[count, 0], own[count, 1], own[count, 2] = taught[0, i], taught[1, i], taught[2, i]
                count += 1
        if count < _FEWEST_POINTS:
            cues[part, 0], cues[part, 1], cues[part, 2], cues[part, 3], cues[part, 4] = 0, 0, 0, -1, -3
            continue
        tones, cues[part, 4] = _tones(image, points[:count], colours)
        cues[part, 0], cues[part, 1], cues[part, 2], cues[part, 3] = _compare(tones, own[:count].T.copy())
    return cues


@kernel
def _separation(inner: Array, outer: Array, inside: Array, outside: Array) -> float:
    """From -1 to 1: how well the like-coloured samples near each one tell which side it is on."""
    split = (len(inside) + 1) // 2
    count = split + (len(outside) + 1) // 2
    samples = np.empty((5, count), f32)
    for i in range(count):
        tones, points, at = (inner, inside, 2 * i) if i < split else (outer, outside, 2 * (i - split))
        values = np.exp(f32(0.5) * tones[0, at]), tones[1, at], tones[2, at], points[at, 0], points[at, 1]
        for axis in range(5):
            samples[axis, i] = values[axis] / VOTE_REACH[axis]
    sides = np.empty(count, f32)
    sides[:split], sides[split:] = 1 / split, -1 / (count - split)
    a, b, c, x, y = samples[0], samples[1], samples[2], samples[3], samples[4]
    separation = 0.0
    for i in range(count):
        votes = -sides[i]  # its own doesn't count
        for j in range(count):
            unlike = f32(1) + (a[i] - a[j]) ** 2 + (b[i] - b[j]) ** 2 + (c[i] - c[j]) ** 2
            votes += sides[j] / (unlike * unlike * (f32(1) + (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2))
        separation += sides[i] * (votes > 0)
    return separation


@kernel
def _compare(seen: Array, taught: Array) -> tuple[float, float, float, float]:
    """Agreement in hue, in shading and in pattern, and nearness of exposure."""
    count = seen.shape[1]
    # The change of light is the commonest one, which whatever hides part of the object can't pull.
    gain = 0.0
    for width in (1.0, 0.4, 0.2, 0.2):
        pull, total = 0.0, 1e-9
        for i in range(count):
            change = seen[0, i] - taught[0, i]
            weight = 1 / (1 + ((change - gain) / width) ** 2) ** 2
            pull, total = pull + weight * change, total + weight
        gain = pull / total
    seen_mean, taught_mean = 0.0, 0.0
    for i in range(count):
        seen_mean, taught_mean = seen_mean + seen[0, i] / count, taught_mean + taught[0, i] / count
    hue, shading, both = 0.0, 0.0, 0.0
    seen_variance = taught_variance = FLAT_VARIANCE * count
    for i in range(count):
        tint = ((seen[1, i] - taught[1, i]) ** 2 + (seen[2, i] - taught[2, i]) ** 2) / TINT_TOLERANCE**2
        hue += 1 / (1 + tint)
        shading += 1 / (1 + ((seen[0, i] - taught[0, i] - gain) / SHADE_TOLERANCE) ** 2 + 0.25 * tint)
        a, b = seen[0, i] - seen_mean, taught[0, i] - taught_mean
        both, seen_variance, taught_variance = both + a * b, seen_variance + a * a, taught_variance + b * b
    return hue / count, shading / count, both / np.sqrt(seen_variance * taught_variance), -abs(gain)
