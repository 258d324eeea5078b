"""What is measured of a registration, to judge whether it is a real instance."""

import math
from collections.abc import Container
from itertools import accumulate, pairwise

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.geometry.affine import scale_of, stretch_of
from streamshape.model.landmarks import CROP_CELL, HALF_CUES
from streamshape.model.types import ORIENTATIONS, Model
from streamshape.outline import Pose
from streamshape.vision.features.probes import NEUTRAL, picture_probes
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.features.texture import texture_contrast
from streamshape.vision.kernel import kernel
from streamshape.vision.registration.deformation import bend
from streamshape.vision.registration.fit import Registration
from streamshape.vision.registration.landmark_search import FULL_SUPPORT
from streamshape.vision.scoring.colour_cues import colour_cues, part_surfaces

SUPPORTED = 0.3  # of full support: an edge is fully there
SIZE_SHARES = (0.1, 0.7)  # of the frame; beyond these, size makes no more difference
LEAST_DEVIATION = 3.0  # of probes, so that a blank crop agrees with nothing
TAUGHT_SIZES = (0.05, 0.35)  # of log scale: from as large as it was taught, to of another size
_SECTORS = 8
_HALF_MERIT = np.array([0.25, 2, 1, 0, 2, 1, 0, 0])  # of HALF_CUES, in choosing the half


def measure_cues(
    model: Model, fit: Registration, pyramid: Pyramid, wanted: Container[str]
) -> dict[str, float]:
    """Some of CUES by name: the cheap ones, and those of the rest that are `wanted`."""
    shape, crop = fit.shape, fit.crop
    probes = picture_probes(crop.image, CROP_CELL, crop.edges)
    moved = bend(shape.measured_points, shape.landmarks, fit.bending, fit.correction)
    parts = shape.border_edges, shape.inner_edges, shape.inside, shape.outside
    border, inner, inside, outside = (moved[a:b] for a, b in pairwise([0, *accumulate(map(len, parts))]))
    _, presence, weaker = _edge_support(crop.planes, border, shape.border_edges)
    on_inner, _, _ = _edge_support(crop.planes, inner, shape.inner_edges)
    fine, deviation = shape.fine.response(probes), _deviation(probes)
    x0, y0, x1, y1 = fit.box.tolist()
    rotation, share = model.options.rotation, max(x1 - x0, y1 - y0) / max(pyramid.size_wh)
    turned = abs(Pose(fit.pose).angle) / max(rotation, 10) if rotation < 180 else 0.0
    off_size = abs(math.log(scale_of(fit.pose) / shape.taught_scale + 1e-9))
    cues = {
        "fine_template": fine,
        "fine_agreement": fine / (deviation + LEAST_DEVIATION),
        "unlike_a_blob": -shape.blob.response(probes),
        "border_presence": presence,
        "weaker_half": weaker,
        "inner": on_inner,
        "busy_surroundings": _surroundings(probes, shape.cover),
        "soft_layout": -deviation,
        "straightness": -math.sqrt(np.vdot(fit.bending, fit.bending) / len(fit.bending)),
        "proportion": -(stretch_of(fit.pose) ** 2),
        "uprightness": -(min(turned, 3) ** 2),
        "size": math.log(min(max(share, SIZE_SHARES[0]), SIZE_SHARES[1])),
        "taught_size": min(max(1 - (off_size - TAUGHT_SIZES[0]) / (TAUGHT_SIZES[1] - TAUGHT_SIZES[0]), 0), 1),
        "in_frame": _share_in_frame(fit.contour, *pyramid.size_wh),
        "grey_frame": float("grey_frame" in wanted and pyramid.is_grey),
        **colour_cues(crop.image, inside, outside, shape, model.colours, "colour_separation" in wanted),
    }
    if fit.figure is not None:
        # Markings and texture are gone from the figure, so what is left to match is the outline.
        outlined = picture_probes(cv2.cvtColor(fit.figure, cv2.COLOR_GRAY2BGR), CROP_CELL)
        cues["figure_template"] = shape.fine.response(outlined)
        cues["figure_unlike_a_blob"] = -shape.blob.response(outlined)
    if "even_border" in wanted:
        cues["even_border"] = -_unevenness(crop.image, border, shape.border_edges)
    if model.textons is not None:
        cues["texture_contrast"] = texture_contrast(crop.image, inside, outside, model.textons)
    if any(name in wanted for name in HALF_CUES):
        on_cells, on_border_edges, on_inner_edges, on_inside = shape.halves
        halves = np.empty((len(on_cells), len(HALF_CUES)))
        halves[:, 0] = _part_responses(probes, shape.fine.weights, on_cells)
        halves[:, 1] = _part_presence(crop.planes, border, shape.border_edges, on_border_edges)
        halves[:, 2] = _part_presence(crop.planes, inner, shape.inner_edges, on_inner_edges)
        halves[:, 3:] = part_surfaces(crop.image, inside, shape, model.colours, on_inside)
        cues.update(zip(HALF_CUES, halves[(halves @ _HALF_MERIT).argmax()].tolist(), strict=True))
    return cues


@kernel
def _part_responses(probes: Array, weights: Array, parts: Array) -> Array:
    """The template's response to each part's cells, in that part's own deviations."""
    cells, template = probes.reshape(-1, probes.shape[2]), weights.reshape(-1, probes.shape[2])
    responses, energies, whole = np.zeros(len(parts)), np.zeros(len(parts)), 1e-12
    for i in range(min(len(cells), parts.shape[1])):
        response = energy = 0.0
        for channel in range(cells.shape[1]):
            response += (cells[i, channel] - NEUTRAL[channel]) * template[i, channel]
            energy += template[i, channel] ** 2
        whole += energy
        for part in range(len(parts)):
            responses[part] += parts[part, i] * response
            energies[part] += parts[part, i] * energy
    return responses / np.sqrt(energies / whole + 0.05)


@kernel
def _part_presence(planes: Array, points: Array, edges: Array, parts: Array) -> Array:
    _, height, width = planes.shape
    present, total = np.zeros(len(parts)), np.zeros(len(parts))
    for i in range(len(points)):
        x, y, plane, _, _ = _place(points[i, 0], points[i, 1], edges[i, 2], width, height)
        seen = min(planes[plane, y, x] / (FULL_SUPPORT * SUPPORTED), 1.0)
        for part in range(len(parts)):
            present[part] += parts[part, i] * edges[i, 3] * seen
            total[part] += parts[part, i] * edges[i, 3]
    return present / (total + 3)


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
def _surroundings(probes: Array, cover: Array) -> float:
    """The mean edge probe off the object."""
    total, cells = 0.0, 1e-6
    for row in range(probes.shape[0]):
        for column in range(probes.shape[1]):
            y, x = int((row + 0.5) * CROP_CELL), int((column + 0.5) * CROP_CELL)
            if not cover[min(y, cover.shape[0] - 1), min(x, cover.shape[1] - 1)]:
                for channel in range(ORIENTATIONS):
                    total, cells = total + probes[row, column, channel], cells + 1
    return total / cells


@kernel
def _edge_support(planes: Array, points: Array, edges: Array) -> tuple[float, float, float]:
    """Mean support, share supported, and the worst half's share supported."""
    _, height, width = planes.shape
    along, present, total = 0.0, 0.0, 1e-6
    sectors = np.zeros((_SECTORS, 2))
    for i in range(len(points)):
        x, y, plane, dx, dy = _place(points[i, 0], points[i, 1], edges[i, 2], width, height)
        nearest = max(planes[plane, y, x], planes[plane, y + dy, x + dx], planes[plane, y - dy, x - dx])
        support, weight = nearest / FULL_SUPPORT, edges[i, 3]
        seen = weight * min(support / SUPPORTED, 1.0)
        along, present, total = along + weight * support, present + seen, total + weight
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
    return along / total, present / total, weakest
