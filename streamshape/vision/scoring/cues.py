"""What is measured of a registration, to judge whether it is a real instance."""

import math
from itertools import accumulate, pairwise

import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import stretch_of
from streamshape.model.types import CROP_CELL, HALVED_CROP_CELL, ORIENTATIONS, Model
from streamshape.outline import Pose
from streamshape.vision.features.edges import halve
from streamshape.vision.features.probes import picture_probes
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.features.texture import texture_contrast
from streamshape.vision.kernel import kernel
from streamshape.vision.registration.appearance import flank_contrast
from streamshape.vision.registration.deformation import bend
from streamshape.vision.registration.fit import Registration
from streamshape.vision.registration.landmark_search import FULL_SUPPORT
from streamshape.vision.scoring.colour_cues import colour_cues

SUPPORTED = 0.3  # of full support: an edge is fully there
SIZE_SHARES = (0.1, 0.7)  # of the frame; beyond these, size makes no more difference
LINE_PX = 33  # of a crop: a level or upright edge this long is more often the pyramid's than the object's
LEAST_DEVIATION = 3.0  # of probes, so that a blank crop agrees with nothing
_SECTORS = 8


def measure_cues(model: Model, fit: Registration, pyramid: Pyramid) -> Array:
    """The value of each of CUES."""
    shape, crop, terms = fit.shape, fit.crop, model.options.terms
    probes = picture_probes(crop.image, CROP_CELL, crop.edges)
    coarse_probes = picture_probes(halve(crop.image), HALVED_CROP_CELL)
    moved = bend(shape.measured_points, shape.landmarks, fit.bending, fit.correction)
    parts = shape.border_edges, shape.inner_edges, shape.inside, shape.outside, shape.landmarks
    border, inner, inside, outside, landmarks = (
        moved[a:b] for a, b in pairwise([0, *accumulate(map(len, parts))])
    )
    on_border, presence, crossing, weaker = _edge_support(crop.planes, border, shape.border_edges)
    on_lines = _line_support(crop.planes, border, shape.slanting_edges)
    on_inner, _, inner_crossing, _ = _edge_support(crop.planes, inner, shape.inner_edges)
    surroundings, boldness = _edge_energy(probes, shape.cover, crop.edges)
    flanks = flank_contrast(
        crop.image, shape.flanks, (landmarks - shape.landmarks)[:, None], terms.luminance, terms.hue
    )
    fine = shape.fine.response(probes)
    x0, y0, x1, y1 = fit.box.tolist()
    turned = (
        abs(Pose(fit.pose).angle) / max(model.options.rotation, 10) if model.options.rotation < 180 else 0.0
    )
    return np.array(
        [
            fine,
            fine / (_deviation(probes) + LEAST_DEVIATION),
            shape.coarse.response(coarse_probes),
            -shape.blob.response(probes),
            on_border,
            presence,
            -crossing,
            weaker,
            -on_lines,
            -_unevenness(crop.image, border, shape.border_edges),
            on_inner,
            -inner_crossing,
            surroundings,
            -boldness,
            -_deviation(coarse_probes),
            -math.sqrt(np.vdot(fit.bending, fit.bending) / len(fit.bending)),
            -(stretch_of(fit.pose) ** 2),
            -(min(turned, 3) ** 2),
            math.log(min(max(max(x1 - x0, y1 - y0) / max(pyramid.size_wh), SIZE_SHARES[0]), SIZE_SHARES[1])),
            _share_in_frame(fit.contour, *pyramid.size_wh),
            math.sqrt(flanks.sum() / len(flanks)),
            0.0 if model.textons is None else texture_contrast(crop.image, inside, outside, model.textons),
            *colour_cues(crop.image, inside, outside, shape, model.colours),
        ]
    )


@kernel
def _line_support(planes: Array, points: Array, edges: Array) -> float:
    """The mean support that comes from long level or upright edges."""
    _, height, width = planes.shape
    support, total = 0.0, 1e-6
    for i in range(len(points)):
        x, y, plane, dx, _ = _place(points[i, 0], points[i, 1], edges[i, 2], width, height)
        total += edges[i, 3]
        if edges[i, 3] and plane % (ORIENTATIONS // 2) == 0:
            best = 0
            for t in range(-1, 2):
                best = max(
                    best, _opened(planes[plane, :, x + t], y) if dx else _opened(planes[plane, y + t, :], x)
                )
            support += edges[i, 3] * best / FULL_SUPPORT
    return support / total


@kernel
def _opened(line: Array, at: int) -> int:
    """The most that `LINE_PX` neighbouring values, this one among them, all reach."""
    first, last, least = at, at, int(line[at])
    while least and last - first + 1 < LINE_PX:
        if first == 0 or last + 1 == len(line):
            break  # it runs out of the crop
        before, after = int(line[first - 1]), int(line[last + 1])
        least = min(least, max(before, after))
        first, last = first - (before >= after), last + (before < after)
    return least


@kernel
def _deviation(probes: Array) -> float:
    """The standard deviation of the edge probes."""
    total, squares, count = 0.0, 0.0, probes.shape[0] * probes.shape[1] * ORIENTATIONS
    for cell in probes.reshape(-1, probes.shape[2]):
        for channel in range(ORIENTATIONS):
            total, squares = total + cell[channel], squares + cell[channel] ** 2
    return np.sqrt(max(squares / count - (total / count) ** 2, 0.0))


@kernel
def _place(x: float, y: float, direction: float, width: int, height: int) -> tuple[int, int, int, int, int]:
    """An edge's pixel, with room for two steps either way; its oriented plane; and one step across it."""
    plane = int(direction * (ORIENTATIONS / np.pi) + 0.5) % ORIENTATIONS
    column, row = min(max(int(x + 0.5), 2), width - 3), min(max(int(y + 0.5), 2), height - 3)
    return column, row, plane, (plane < 3) - (plane > 5), int(1 < plane < 7)


@kernel
def _unevenness(image: Array, points: Array, edges: Array) -> float:
    """The standard deviation, along the outline, of the log of the steepest step across it."""
    height, width = image.shape[:2]
    total, squares = 0.0, 0.0
    for i in range(len(points)):
        x, y, _, dx, dy = _place(points[i, 0], points[i, 1], edges[i, 2], width, height)
        step = 0
        for t in range(-1, 2):
            for channel in range(3):
                ahead = np.int64(image[y + (t + 1) * dy, x + (t + 1) * dx, channel])
                step = max(step, abs(ahead - image[y + (t - 1) * dy, x + (t - 1) * dx, channel]))
        strength = np.log(np.float32(step + 2))
        total, squares = total + strength, squares + strength**2
    return np.sqrt(max(squares / len(points) - (total / len(points)) ** 2, 0.0))


@kernel
def _share_in_frame(points: Array, width: int, height: int) -> float:
    inside = 0
    for i in range(len(points)):
        inside += 0 <= points[i, 0] < width and 0 <= points[i, 1] < height
    return inside / len(points)


@kernel
def _edge_energy(probes: Array, cover: Array, edges: Array) -> tuple[float, float]:
    """The mean edge probe off the object, and the root mean square strength of the whole edge map."""
    total, cells = 0.0, 1e-6
    for row in range(probes.shape[0]):
        for column in range(probes.shape[1]):
            y, x = int((row + 0.5) * CROP_CELL), int((column + 0.5) * CROP_CELL)
            if not cover[min(y, cover.shape[0] - 1), min(x, cover.shape[1] - 1)]:
                for channel in range(ORIENTATIONS):
                    total, cells = total + probes[row, column, channel], cells + 1
    flat, squares = edges.reshape(-1), 0
    for i in range(len(flat) // 2):
        squares += np.int32(flat[2 * i]) * flat[2 * i]
    return total / cells, np.sqrt(2 * squares / len(flat))


@kernel
def _edge_support(planes: Array, points: Array, edges: Array) -> tuple[float, float, float, float]:
    """Mean support, share supported, mean support at right angles, and the worst half's share supported."""
    _, height, width = planes.shape
    along, present, across, total = 0.0, 0.0, 0.0, 1e-6
    sectors = np.zeros((_SECTORS, 2))
    for i in range(len(points)):
        x, y, plane, dx, dy = _place(points[i, 0], points[i, 1], edges[i, 2], width, height)
        nearest = max(planes[plane, y, x], planes[plane, y + dy, x + dx], planes[plane, y - dy, x - dx])
        support, weight = nearest / FULL_SUPPORT, edges[i, 3]
        seen = weight * min(support / SUPPORTED, 1.0)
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
