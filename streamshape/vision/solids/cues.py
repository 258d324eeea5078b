"""What is measured of a solid at a pose."""

import numpy as np

from streamshape.arrays import Array
from streamshape.model.solid import Viewpoints
from streamshape.vision.alignment.cues import PRESENT
from streamshape.vision.features.profiles import colour_profiles, edge_support
from streamshape.vision.kernel import f32, inlined, occasional_kernel
from streamshape.vision.linear_system import solve_into
from streamshape.vision.solids.close_up import CloseUp
from streamshape.vision.solids.contour_lines import nearest_view, seen


def measure_poses(
    close_up: CloseUp, odds: Array, taught: Array, faint: float, views: Viewpoints, poses: Array, step: float
) -> tuple[Array, Array]:
    """For each pose, POSE_CUES; and its contour (n, 5): pixel, normal and support."""
    picture, count = close_up.picture, views.contours.shape[1]
    contours, creases, surfaces = (
        seen(points, views.rotations, poses, close_up.focal, len(picture))
        for points in (views.contours, views.creases, views.surfaces)
    )
    edges = np.concatenate([contours, creases], axis=1)
    lines, spots = edges.reshape(-1, 5), surfaces.reshape(-1, 5)
    lines[:, 4], offsets, _, _ = edge_support(picture, lines[:, :2], lines[:, 2:4], step, faint)
    colours = colour_profiles(picture, spots[:, :2], spots[:, 2:4], 1, step).reshape(len(poses), -1, 3, 3)
    known = (views.surfaces[nearest_view(views.rotations, pose)] for pose in poses)
    cues = [
        _cues(odds, taught, close_up.in_frame, count, step, *own)
        for own in zip(edges, offsets.reshape(len(poses), -1), surfaces, colours, known, strict=True)
    ]
    return np.array(cues), edges[:, :count]


@occasional_kernel
def _cues(
    odds: Array,
    taught: Array,
    in_frame: Array,
    count: int,
    step: float,
    edges: Array,
    offsets: Array,
    surface: Array,
    spots: Array,
    known: Array,
) -> Array:
    cues, present, inside = np.zeros(18), np.zeros(count), 1e-3
    parting, support = np.zeros(count), edges[:, 4]
    for i in range(count):
        x, y, nx, ny = edges[i, 0], edges[i, 1], step * edges[i, 2], step * edges[i, 3]
        if _at(in_frame, x, y):
            present[i] = min(max((support[i] - PRESENT[0]) / (PRESENT[1] - PRESENT[0]), 0), 1)
            within = (_at(odds, x - 1.5 * nx, y - 1.5 * ny) + _at(odds, x - 3 * nx, y - 3 * ny)) / 2
            beyond = (_at(odds, x + 1.5 * nx, y + 1.5 * ny) + _at(odds, x + 3.5 * nx, y + 3.5 * ny)) / 2
            parting[i], inside = min(max(within - beyond, 0), 1), inside + 1
            cues[0], cues[1], cues[2] = (
                cues[0] + support[i],
                cues[1] + present[i],
                cues[2] - present[i] * min(offsets[i] ** 2, 2),
            )
            # Neither an edge nor its colour: a part is missing there, as a handle is from a bowl.
            cues[17] -= (1 - present[i]) * (1 - min(max(within + 0.3, 0), 1)) / count
            cues[3], cues[4], cues[5] = (
                cues[3] + parting[i] * present[i],
                cues[4] + within,
                cues[5] - max(beyond, 0),
            )
    for k in range(6):
        cues[k] /= inside
    cues[6], cues[7] = 1.0, inside / count
    shown = present * (0.5 + 0.5 * parting)
    half, whole = shown[: count // 2].sum(), shown.sum()
    for i in range(count // 2):
        cues[6] = min(cues[6], min(half, whole - half) / (count // 2))
        half += shown[i + count // 2] - shown[i]
    creases = 4.0
    for i in range(count, len(edges)):
        if edges[i, 2] or edges[i, 3]:
            cues[8], creases = cues[8] + support[i] - 0.2, creases + 1
    cues[8] /= creases

    # Its shading should be that of its colours and normals under some light.
    system, light, terms = np.zeros((6, 7)), np.empty(6), np.empty((len(surface), 7))
    for i in range(len(surface)):
        x, y, blue, green, red = surface[i, 0], surface[i, 1], spots[i, 1, 0], spots[i, 1, 1], spots[i, 1, 2]
        total, own = blue + green + red + 60, known[i, 6] + known[i, 7] + known[i, 8] + 60
        cues[9], cues[10] = cues[9] + _at(odds, x, y), cues[10] + _at(taught, x, y)
        tint = ((red - green) / total - (known[i, 8] - known[i, 7]) / own) ** 2
        tint += (
            (blue - (red + green) / 2) / total - (known[i, 6] - (known[i, 8] + known[i, 7]) / 2) / own
        ) ** 2
        cues[11] += 1 / (1 + tint / 0.08**2)
        slope = (
            abs(spots[i, 2, 0] - spots[i, 0, 0])
            + abs(spots[i, 2, 1] - spots[i, 0, 1])
            + abs(spots[i, 2, 2] - spots[i, 0, 2])
        )
        cues[12] -= slope / (slope + 0.25 * total)
        slant = np.sqrt(max(1 - surface[i, 4] ** 2, 0))
        terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3] = (
            1,
            surface[i, 2] * slant,
            surface[i, 3] * slant,
            surface[i, 4],
        )
        terms[i, 4], terms[i, 5], terms[i, 6] = np.log(own / 400), 0, np.log(total / 400)
    for k in range(9, 13):
        cues[k] /= len(surface)
    mean, albedo = terms[:, 6].mean(), terms[:, 4].mean()
    spread = both = painted = residue = 0.0
    for i in range(len(surface)):
        terms[i, 6], terms[i, 4] = terms[i, 6] - mean, terms[i, 4] - albedo
        spread, both, painted = (
            spread + terms[i, 6] ** 2,
            both + terms[i, 6] * terms[i, 4],
            painted + terms[i, 4] ** 2,
        )
        for j in range(6):
            for k in range(7):
                system[j, k] += terms[i, j] * terms[i, k]
    for j in range(6):
        system[j, j] += 0.3
    system[4, 6] += 0.3
    solve_into(system, light)
    for i in range(len(surface)):
        miss = terms[i, 6]
        for j in range(6):
            miss -= light[j] * terms[i, j]
        residue += miss * miss
        cues[14] += 1 / (1 + (miss / 0.08) ** 2) / len(surface)
    floor = 0.002 * len(surface)
    cues[13], cues[15] = (
        1 - (residue + floor) / (spread + floor),
        both / np.sqrt((spread + floor) * (painted + floor)),
    )
    cues[16] = -abs(mean - albedo)
    return cues


@inlined
def _at(plane: Array, x: float, y: float) -> float:
    return f32(plane[min(max(int(y + 0.5), 0), len(plane) - 1), min(max(int(x + 0.5), 0), len(plane) - 1)])
