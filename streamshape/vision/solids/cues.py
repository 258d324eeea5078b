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

CHANCE_SUPPORT = 0.2  # that any line in a picture has
LEAST_IN_FRAME = 0.8  # share of a contour; what else is beyond the frame counts as absent
CREASE_DOUBT = 4.0  # points with only that support, so that a view's few creases say little


def measure_poses(
    close_up: CloseUp, odds: Array, faint: float, views: Viewpoints, poses: Array, step: float
) -> tuple[Array, Array]:
    """For each pose, SOLID_CUES up to `merit`; and its contour (n, 5): pixel, normal and support."""
    picture, count = close_up.picture, views.contours.shape[1]
    contours, creases, surfaces = (
        seen(points, views.rotations, poses, close_up.focal, len(picture))
        for points in (views.contours, views.creases, views.surfaces)
    )
    edges = np.concatenate([contours, creases], axis=1)
    lines, spots = edges.reshape(-1, 5), surfaces.reshape(-1, 5)
    lines[:, 4], offsets, _, _ = edge_support(picture, lines[:, :2], lines[:, 2:4], step, faint)
    colours = colour_profiles(picture, spots[:, :2], spots[:, 2:4], 0, step).reshape(len(poses), -1, 3)
    known = (views.surfaces[nearest_view(views.rotations, pose)] for pose in poses)
    cues = [
        _cues(odds, close_up.in_frame, count, step, *own)
        for own in zip(edges, offsets.reshape(len(poses), -1), surfaces, colours, known, strict=True)
    ]
    return np.array(cues), edges[:, :count]


@occasional_kernel
def _cues(
    odds: Array,
    in_frame: Array,
    count: int,
    step: float,
    edges: Array,
    offsets: Array,
    surface: Array,
    spots: Array,
    known: Array,
) -> Array:
    border = _border_cues(odds, in_frame, edges[:count], offsets, step)
    creases, drawn = 0.0, CREASE_DOUBT
    for i in range(count, len(edges)):
        if edges[i, 2] or edges[i, 3]:
            creases, drawn = creases + edges[i, 4] - CHANCE_SUPPORT, drawn + 1
    colouring, shading = (
        _colour_cues(odds, surface, spots, known),
        _shading_cues(surface, spots, known),
    )
    return np.array((*border, creases / drawn, *colouring, *shading))


@occasional_kernel
def _border_cues(
    odds: Array, in_frame: Array, contour: Array, offsets: Array, step: float
) -> tuple[float, ...]:
    count, shown = len(contour), np.zeros(len(contour))
    support = presence = looseness = parting = rim = gaps = leaks = inside = 0.0
    for i in range(count):
        x, y, nx, ny = contour[i, 0], contour[i, 1], step * contour[i, 2], step * contour[i, 3]
        if _at(in_frame, x, y):
            present = min(max((contour[i, 4] - PRESENT[0]) / (PRESENT[1] - PRESENT[0]), 0), 1)
            within = (_at(odds, x - 1.5 * nx, y - 1.5 * ny) + _at(odds, x - 3 * nx, y - 3 * ny)) / 2
            beyond = (_at(odds, x + 1.5 * nx, y + 1.5 * ny) + _at(odds, x + 3.5 * nx, y + 3.5 * ny)) / 2
            parted = present * min(max(within - beyond, 0), 1)
            support, presence, inside = support + contour[i, 4], presence + present, inside + 1
            looseness, parting, rim = (
                looseness + present * min(offsets[i] ** 2, 2),
                parting + parted,
                rim + within,
            )
            # Neither an edge nor its colour: a part is missing there, as a handle is from a bowl.
            gaps += (1 - present) * (1 - min(max(within + 0.3, 0), 1))
            leaks += max(beyond, 0)
            shown[i] = (present + parted) / 2
    half, whole, weaker = shown[: count // 2].sum(), shown.sum(), np.inf
    for i in range(count // 2):
        weaker, half = min(weaker, half, whole - half), half + shown[i + count // 2] - shown[i]
    unit = 1 / max(inside, LEAST_IN_FRAME * count)
    means = support * unit, presence * unit, -looseness * unit, parting * unit, rim * unit, -leaks * unit
    return (*means, weaker / (count // 2), -gaps / count)


@occasional_kernel
def _colour_cues(odds: Array, surface: Array, spots: Array, known: Array) -> tuple[float, ...]:
    solidity = match = 0.0
    for i in range(len(surface)):
        x, y, blue, green, red = surface[i, 0], surface[i, 1], spots[i, 0], spots[i, 1], spots[i, 2]
        total, own = blue + green + red + 60, known[i, 6] + known[i, 7] + known[i, 8] + 60
        redder = (red - green) / total - (known[i, 8] - known[i, 7]) / own
        bluer = (blue - (red + green) / 2) / total - (known[i, 6] - (known[i, 8] + known[i, 7]) / 2) / own
        solidity += _at(odds, x, y)
        match += 1 / (1 + (redder**2 + bluer**2) / 0.08**2)
    return solidity / len(surface), match / len(surface)


@occasional_kernel
def _shading_cues(surface: Array, spots: Array, known: Array) -> tuple[float, ...]:
    """Its shading should be that of its colours and normals under some light."""
    system, light, terms = np.zeros((6, 7)), np.empty(6), np.zeros((7, len(surface)), f32)
    for i in range(len(surface)):
        slant = np.sqrt(max(1 - surface[i, 4] ** 2, 0))
        terms[0, i], terms[1, i], terms[2, i] = 1, surface[i, 2] * slant, surface[i, 3] * slant
        terms[3, i], terms[4, i] = surface[i, 4], np.log(known[i, 6] + known[i, 7] + known[i, 8] + f32(60))
        terms[6, i] = np.log(spots[i, 0] + spots[i, 1] + spots[i, 2] + f32(60))
    albedo, shade, floor = terms[4], terms[6], 0.002 * len(surface)
    albedo -= albedo.mean()
    shade -= shade.mean()
    for j in range(6):
        for k in range(7):
            total = f32(0)
            for i in range(len(surface)):
                total += terms[j, i] * terms[k, i]
            system[j, k] = total
    spread = (shade * shade).sum() + floor
    pattern = system[4, 6] / np.sqrt(spread * (system[4, 4] + floor))
    for j in range(6):
        system[j, j] += 0.3
    system[4, 6] += 0.3
    solve_into(system, light)
    residue, match = floor, 0.0
    for i in range(len(surface)):
        miss = shade[i]
        for j in range(6):
            miss -= light[j] * terms[j, i]
        residue, match = residue + miss * miss, match + 1 / (1 + (miss / 0.08) ** 2)
    return 1 - residue / spread, match / len(surface), pattern


@inlined
def _at(plane: Array, x: float, y: float) -> float:
    return f32(plane[min(max(int(y + 0.5), 0), len(plane) - 1), min(max(int(x + 0.5), 0), len(plane) - 1)])
