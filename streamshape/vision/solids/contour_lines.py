"""Moving a solid in all six degrees of freedom, until its contour parts its colours from those round it."""

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.kernel import f32, inlined, occasional_kernel
from streamshape.vision.linear_system import solve_into

REACH = 4  # steps either way along a normal
FLANK = 3  # steps on each side of a place, whose colours say whether the contour is there
EDGE_WEIGHT, STRAY_COST = 0.9, 0.02  # against 1 for colours that part perfectly; and for each squared step
_THREE = np.uint64(3)  # an index stays unsigned only among its like, and is then not tested for wrapping
TURN_DAMPING, DEPTH_DAMPING = 0.004, 0.002


@occasional_kernel
def nearest_view(rotations: Array, pose: Array) -> int:
    """The view from nearest where the camera is."""
    x = pose[0, 0] * pose[0, 3] + pose[1, 0] * pose[1, 3] + pose[2, 0] * pose[2, 3]
    y = pose[0, 1] * pose[0, 3] + pose[1, 1] * pose[1, 3] + pose[2, 1] * pose[2, 3]
    z = pose[0, 2] * pose[0, 3] + pose[1, 2] * pose[1, 3] + pose[2, 2] * pose[2, 3]
    best, most = 0, -np.inf
    for n in range(len(rotations)):
        along = rotations[n, 2, 0] * x + rotations[n, 2, 1] * y + rotations[n, 2, 2] * z
        best, most = (n, along) if along > most else (best, most)
    return best


@occasional_kernel
def seen(points: Array, pose: Array, focal: float, side: int) -> Array:
    """float32 (n, 8), for points with normals: pixel, unit normal there, and place from the centre in the
    camera's axes, then the part of the normal that faces along those axes' z.
    """
    found = np.empty((len(points), 8), f32)
    for i in range(len(points)):
        for axis in range(3):
            found[i, 4 + axis] = (
                pose[axis, 0] * points[i, 0] + pose[axis, 1] * points[i, 1] + pose[axis, 2] * points[i, 2]
            )
            found[i, 7 if axis == 2 else 2 + axis] = (
                pose[axis, 0] * points[i, 3] + pose[axis, 1] * points[i, 4] + pose[axis, 2] * points[i, 5]
            )
        unit, length = (
            focal / max(found[i, 6] + pose[2, 3], 1e-3),
            np.sqrt(found[i, 2] ** 2 + found[i, 3] ** 2) + 1e-6,
        )
        for axis in range(2):
            found[i, axis] = (side - 1) / 2 + unit * (found[i, 4 + axis] + pose[axis, 3])
            found[i, 2 + axis] /= length
    return found


@occasional_kernel
def fit_poses(
    picture: Image,
    in_frame: Array,
    odds: Array,
    focal: float,
    faint: float,
    rotations: Array,
    contours: Array,
    creases: Array,
    poses: Array,
    steps: Array,
    stride: int,
) -> tuple[Array, Array, Array]:
    """Better `poses` (n, 3, 4), by one search along the normals for each of the `steps`, in pixels.

    One point in `stride` is used.

    Also how well the contour then lay on the picture's, and the information (6, 6) on shift and turn.
    """
    fitted, merits, informations = poses.copy(), np.zeros(len(poses)), np.zeros((len(poses), 6, 6))
    split, system, change = contours.shape[1] // stride, np.empty((6, 7)), np.empty(6)
    rows = np.empty((split + creases.shape[1] // stride, 8))
    for n in range(len(poses)):
        pose = fitted[n]
        for step in steps:
            view, merits[n] = nearest_view(rotations, pose), 0
            for first, own in (0, contours[view]), (split, creases[view]):
                points = seen(own[stride - 1 :: stride].copy(), pose, focal, len(picture))
                found = _search(picture, in_frame, odds, points, f32(step), f32(faint), first == 0)
                _slopes(points, found, pose, focal, rows[first:])
                for i in range(len(found)):
                    merits[n] += found[i, 2] * (0.5 if first else 1.0) / split
            _solve(rows, step, focal / pose[2, 3], pose[2, 3], system, change, informations[n])
            _move(pose, change)
    return fitted, merits, informations


@occasional_kernel
def _search(
    picture: Image, in_frame: Array, odds: Array, points: Array, step: float, faint: float, is_contour: bool
) -> Array:
    """(points, 3): the best place along each one's normal; how sure that is; and the merit of its own."""
    side, flat, colours = np.uint64(len(picture)), picture.reshape(-1), odds.reshape(-1)
    last, middle = f32(len(picture) - 1.01), REACH + FLANK
    found = np.zeros((len(points), 3))
    line = np.zeros((5, 2 * middle + 1), f32)  # three colours, summed odds, and merits
    for i in range(len(points)):
        x, y, dx, dy = points[i, 0], points[i, 1], step * points[i, 2], step * points[i, 3]
        if not (min(x, y) >= 0 and max(x, y) < last and in_frame[int(y), int(x)] and (dx or dy)):
            continue
        for t in range(2 * middle * is_contour):
            away = f32(t - middle + 0.5)
            u, v = min(max(x + away * dx, f32(0)), last), min(max(y + away * dy, f32(0)), last)
            line[3, t + 1] = line[3, t] + colours[np.uint64(v + f32(0.5)) * side + np.uint64(u + f32(0.5))]
        for t in range(FLANK - 1, 2 * middle - FLANK + 1):
            away = f32(t - middle + 0.5)
            u, v = min(max(x + away * dx, f32(0)), last), min(max(y + away * dy, f32(0)), last)
            at = _THREE * (np.uint64(v) * side + np.uint64(u))
            u, v = u - np.floor(u), v - np.floor(v)
            for channel in range(3):
                above = at + np.uint64(channel)
                below = above + _THREE * side
                upper = f32(flat[above]) + u * (f32(flat[above + _THREE]) - f32(flat[above]))
                lower = f32(flat[below]) + u * (f32(flat[below + _THREE]) - f32(flat[below]))
                line[channel, t] = upper + v * (lower - upper)
        best, most, total = middle, f32(-9), f32(0)
        for t in range(FLANK, 2 * middle - FLANK + 1):
            parting = (f32(2) * line[3, t] - line[3, t - FLANK] - line[3, t + FLANK]) * f32(0.5 / FLANK)
            contrast = np.sqrt(
                (line[0, t] - line[0, t - 1]) ** 2
                + (line[1, t] - line[1, t - 1]) ** 2
                + (line[2, t] - line[2, t - 1]) ** 2
            )
            line[4, t] = parting * f32(is_contour) + f32(EDGE_WEIGHT) * contrast / (contrast + f32(6) * faint)
            merit, total = line[4, t] - f32(STRAY_COST * (t - middle) ** 2), total + line[4, t]
            best, most = t if merit > most else best, max(most, merit)
        between = 0.0
        if FLANK < best < 2 * middle - FLANK:
            before, peak, after = line[4, best - 1], line[4, best], line[4, best + 1]
            between = min(max(0.5 * (after - before) / max(2 * peak - before - after, 1e-3), -0.5), 0.5)
        found[i, 0], found[i, 2] = (best - middle + between) * step, line[4, middle]
        found[i, 1] = max(line[4, best] - max(total / (2 * REACH + 1), 0), 0)
    return found


@occasional_kernel
def _slopes(points: Array, found: Array, pose: Array, focal: float, rows: Array) -> None:
    """Of each one's place along its normal, by a shift of the centre and a turn about it; miss; weight."""
    for i in range(len(points)):
        x, y, z = points[i, 4], points[i, 5], points[i, 6]
        depth = max(z + pose[2, 3], 1e-3)
        a, b = focal * points[i, 2] / depth, focal * points[i, 3] / depth
        c = -(a * (x + pose[0, 3]) + b * (y + pose[1, 3])) / depth
        rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 6], rows[i, 7] = a, b, c, found[i, 0], found[i, 1]
        rows[i, 3], rows[i, 4], rows[i, 5] = y * c - z * b, z * a - x * c, x * b - y * a


@occasional_kernel
def _solve(
    rows: Array,
    step: float,
    radius: float,
    depth: float,
    system: Array,
    change: Array,
    information: Array,
) -> None:
    change[:] = 0
    for tolerance in 3.0 * step, 1.3 * step:
        system[:], mass, squares = 0, 1e-3, 0.0
        for i in range(len(rows)):
            if not rows[i, 7]:
                continue
            miss = rows[i, 6]
            for j in range(6):
                miss -= rows[i, j] * change[j]
            weight = rows[i, 7] / (1 + (miss / tolerance) ** 2) ** 2
            mass, squares = mass + weight, squares + weight * miss * miss
            for j in range(6):
                for k in range(j, 7):
                    system[j, k] += weight * rows[i, j] * rows[i, k]
        for j in range(6):
            for k in range(j):
                system[j, k] = system[k, j]
            for k in range(6):
                information[j, k] = system[j, k] / (squares / mass + 0.01)
            damping = TURN_DAMPING if j > 2 else DEPTH_DAMPING / depth**2 if j == 2 else 1e-4
            system[j, j] += damping * mass * radius * radius
        solve_into(system, change)


@inlined
def _move(pose: Array, change: Array) -> None:
    angle = np.sqrt(change[3] ** 2 + change[4] ** 2 + change[5] ** 2) + 1e-12
    x, y, z, cos, sin = change[3] / angle, change[4] / angle, change[5] / angle, np.cos(angle), np.sin(angle)
    for column in range(3):
        a, b, c = pose[0, column], pose[1, column], pose[2, column]
        along = (x * a + y * b + z * c) * (1 - cos)
        pose[0, column] = a * cos + (y * c - z * b) * sin + x * along
        pose[1, column] = b * cos + (z * a - x * c) * sin + y * along
        pose[2, column] = c * cos + (x * b - y * a) * sin + z * along
    pose[0, 3], pose[1, 3] = pose[0, 3] + change[0], pose[1, 3] + change[1]
    pose[2, 3] = max(pose[2, 3] + min(max(change[2], -0.2 * pose[2, 3]), 0.2 * pose[2, 3]), 1.2)
