"""What is measured of a registration, to judge whether it is a real instance."""

import math

import numpy as np
from numpy import float32 as f32

from streamshape.arrays import Array
from streamshape.model.types import COLOUR_LEVELS, CROP_CELL, ORIENTATIONS, Model
from streamshape.vision.affine import compose, invert, scale_of, stretch_of
from streamshape.vision.appearance import flank_contrast
from streamshape.vision.candidates import FULL_SUPPORT
from streamshape.vision.deformation import bend
from streamshape.vision.kernel import kernel
from streamshape.vision.probes import probe_grid, tally
from streamshape.vision.registration import Registration
from streamshape.outline import Pose

# Each is signed so that more is likelier; calibration gives none a negative weight.
CUES = (
    "template",  # response of the whitened template to the fitted crop
    "border",  # edges along the outline
    "border_presence",  # the same, counting faint ones too
    "border_clearance",  # few edges that cross the outline
    "weaker_half",  # edges along the worse half of it: a partial match has none
    "inner",  # edges where the example has them inside
    "inner_clearance",
    "straightness",  # little bending
    "proportion",  # little stretch
    "uprightness",
    "size",
    "in_frame",
    "flank_contrast",  # the two sides of each landmark differ
    "colour_contrast",  # and so do the inside and the surroundings
    "evenness",  # the inside is of one colour
    "colour",  # it has the taught colours
    "colour_exclusion",  # and the surroundings have not
    "hue_match",  # point by point against the taught photo
    "shading_match",
    "pattern_match",
    "exposure",
    "texture_contrast",
)
SUPPORTED = 0.15  # of full support: an edge is there
_SECTORS = 8
_NO_COLOURS = np.zeros((COLOUR_LEVELS,) * 3, f32)


def measure_cues(model: Model, fit: Registration, frame_wh: tuple[int, int]) -> Array:
    """The value of each of CUES."""
    shape, crop = fit.shape, fit.crop
    probes = probe_grid(tally(crop.edges, crop.image), CROP_CELL, pad=0)
    template = float(np.vdot(probes, shape.template)) + shape.template_bias
    to_crop = fit.correction
    border, inner, inside, outside, landmarks = (
        _carry(bend(points, shape.landmarks, fit.bending), to_crop)
        for points in (shape.border_points, shape.inner_points, shape.inside, shape.outside, shape.landmarks)
    )
    on_border, presence, crossing, weaker = _edge_support(crop.planes, border, shape.border_edges)
    on_inner, _, inner_crossing, _ = _edge_support(crop.planes, inner, shape.inner_edges)
    colours = _NO_COLOURS if model.colours is None else model.colours
    contrast, evenness, *taught = _colour_cues(crop.image, inside, outside, shape.picture, shape.inside, colours)
    shifts = (landmarks - shape.landmarks)[:, None]
    flanks = flank_contrast(crop.image, shape.flanks, shifts, model.terms.luminance, model.terms.hue)
    size = scale_of(fit.pose) * math.sqrt(shape.size_wh[0] * shape.size_wh[1]) / max(frame_wh)
    turned = abs(Pose(fit.pose).angle) / max(model.rotation, 10) if model.rotation < 180 else 0.0
    return np.array(
        [
            template,
            on_border,
            presence,
            -crossing,
            weaker,
            on_inner,
            -inner_crossing,
            -math.sqrt(np.vdot(fit.bending, fit.bending) / len(fit.bending)),
            -(stretch_of(fit.pose) ** 2),
            -min(turned, 3) ** 2,
            math.log(min(size, 0.8)),
            _share_in_frame(border, crop.pose, *frame_wh),
            math.sqrt(flanks.mean()),
            contrast,
            evenness,
            *(taught if model.colours is not None else [0.0] * len(taught)),
            0.0,
        ]
    )


def likeness(image: Array, points: Array, other_image: Array, other_points: Array) -> float:
    """From 0 to 1: how alike two pictures are at corresponding points, whatever the light."""
    *_, shading, pattern, _ = _colour_cues(image, points, points[:1], other_image, other_points, _NO_COLOURS)
    return (shading + max(pattern, 0)) / 2


@kernel
def _carry(points: Array, matrix: Array) -> Array:
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        points[i, 0] = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        points[i, 1] = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]
    return points


@kernel
def _share_in_frame(points: Array, pose: Array, width: int, height: int) -> float:
    inside = 0
    for i in range(len(points)):
        x = pose[0, 0] * points[i, 0] + pose[0, 1] * points[i, 1] + pose[0, 2]
        y = pose[1, 0] * points[i, 0] + pose[1, 1] * points[i, 1] + pose[1, 2]
        inside += 0 <= x < width and 0 <= y < height
    return inside / len(points)


@kernel
def _pixel(points: Array, i: int, width: int, height: int) -> tuple[int, int]:
    """The nearest pixel that is not on the border."""
    return min(max(int(points[i, 0] + 0.5), 1), width - 2), min(max(int(points[i, 1] + 0.5), 1), height - 2)


@kernel
def _edge_support(planes: Array, points: Array, edges: Array) -> tuple[float, float, float, float]:
    """Mean support, share supported, mean support at right angles, and the worst half's share supported."""
    _, height, width = planes.shape
    along, present, across, total = 0.0, 0.0, 0.0, 1e-6
    sectors = np.zeros((_SECTORS, 2))
    for i in range(len(points)):
        x, y = _pixel(points, i, width, height)
        plane = int(edges[i, 2] * (ORIENTATIONS / np.pi) + 0.5) % ORIENTATIONS
        dx, dy = (plane < 3) - (plane > 5), int(1 < plane < 7)
        nearest = max(planes[plane, y, x], planes[plane, y + dy, x + dx], planes[plane, y - dy, x - dx])
        support, weight = nearest / FULL_SUPPORT, edges[i, 3]
        seen = weight * min(support / (2 * SUPPORTED), 1.0)
        along, present, total = along + weight * support, present + seen, total + weight
        across += weight * planes[(plane + ORIENTATIONS // 2) % ORIENTATIONS, y, x] / FULL_SUPPORT
        u, v = edges[i, 0] / width - 0.5, edges[i, 1] / height - 0.5
        sector = 4 * (v < 0) + 2 * ((u < 0) != (v < 0)) + ((abs(v) > abs(u)) != ((u < 0) != (v < 0)))
        sectors[sector, 0] += seen
        sectors[sector, 1] += weight
    weakest = 1.0
    for first in range(_SECTORS):
        seen, weight = 0.0, 1e-6
        for step in range(_SECTORS // 2):
            seen += sectors[(first + step) % _SECTORS, 0]
            weight += sectors[(first + step) % _SECTORS, 1]
        weakest = min(weakest, seen / weight)
    return along / total, present / total, across / total, weakest


@kernel
def _samples(image: Array, points: Array) -> Array:
    samples = np.empty((len(points), 3), f32)
    for i in range(len(points)):
        x, y = _pixel(points, i, image.shape[1], image.shape[0])
        for channel in range(3):
            samples[i, channel] = image[y, x, channel]
    return samples


@kernel
def _describe(samples: Array, colours: Array) -> tuple[Array, Array, float]:
    """Log brightness and two chromaticities of each sample; their histogram; and mean odds of being the object."""
    tones, histogram, odds = np.empty((3, len(samples)), f32), np.zeros((9, 5, 5), f32), 0.0
    for i in range(len(samples)):
        blue, green, red = samples[i, 0], samples[i, 1], samples[i, 2]
        total = blue + green + red + f32(60)
        tones[0, i], tones[1, i] = np.log(total), (red - green) / total
        tones[2, i] = (blue - f32(0.5) * (red + green)) / total
        light = (total - 60) * (7.99 / 765)
        u, v = min(max(int(tones[1, i] * 14 + 2.5), 0), 4), min(max(int(tones[2, i] * 14 + 2.8), 0), 4)
        histogram[int(light), u, v] += (1 - light % 1) / len(samples)
        histogram[int(light) + 1, u, v] += light % 1 / len(samples)
        step = 256 // COLOUR_LEVELS
        odds += colours[int(blue) // step, int(green) // step, int(red) // step] / len(samples)
    return tones, histogram.reshape(-1), odds


@kernel
def _colour_cues(
    image: Array, inside: Array, outside: Array, picture: Array, taught_inside: Array, colours: Array
) -> tuple[float, float, float, float, float, float, float, float]:
    seen, inner, inner_odds = _describe(_samples(image, inside), colours)
    _, outer, outer_odds = _describe(_samples(image, outside), colours)
    taught, _, _ = _describe(_samples(picture, taught_inside), colours)
    shared, sameness, count = 0.0, 0.0, len(inside)
    for i in range(len(inner)):
        shared, sameness = shared + np.sqrt(inner[i] * outer[i]), sameness + inner[i] ** 2
    # The change of light is the commonest one, which whatever hides part of the object can't pull.
    gain = 0.0
    for width in (1.0, 0.4, 0.2, 0.2):
        pull, total = 0.0, 1e-9
        for i in range(count):
            change = seen[0, i] - taught[0, i]
            weight = 1 / (1 + ((change - gain) / width) ** 2) ** 2
            pull, total = pull + weight * change, total + weight
        gain = pull / total
    seen_mean, taught_mean = seen[0].sum() / count, taught[0].sum() / count
    hue, shading, both, seen_variance, taught_variance = 0.0, 0.0, 0.0, 0.003 * count, 0.003 * count
    for i in range(count):
        tint = ((seen[1, i] - taught[1, i]) ** 2 + (seen[2, i] - taught[2, i]) ** 2) / 0.06**2
        hue += 1 / (1 + tint)
        shading += 1 / (1 + ((seen[0, i] - taught[0, i] - gain) / 0.15) ** 2 + 0.25 * tint)
        a, b = seen[0, i] - seen_mean, taught[0, i] - taught_mean
        both, seen_variance, taught_variance = both + a * b, seen_variance + a * a, taught_variance + b * b
    pattern = both / np.sqrt(seen_variance * taught_variance)
    return np.sqrt(max(1 - shared, 0.0)), np.sqrt(sameness), inner_odds, inner_odds - outer_odds, hue / count, shading / count, pattern, -abs(gain)
