"""Moving a solid in all six degrees of freedom, until its contour parts its colours from those round it.

Arrays here have a column for each point, and each loop runs along a row, so that it vectorises.
"""

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.kernel import f32, inlined, occasional_kernel
from streamshape.vision.linear_system import solve_into

REACH = 4  # steps either way along a normal
FLANK = 3  # steps on each side of a place, whose colours say whether the contour is there
EDGE_WEIGHT, STRAY_COST = 0.9, 0.02  # against 1 for colours that part perfectly; and for each squared step
CREASE_MERIT = 0.5  # against a point of the contour
TURN_DAMPING, DEPTH_DAMPING = 0.004, 0.002
_MIDDLE = REACH + FLANK
_MISS, _WEIGHT, _MERIT, _X, _Y, _DX, _DY, _IS_CONTOUR = range(6, 14)  # the rows of `lines` after six slopes
_u64 = np.uint64  # an index stays unsigned only among its like, and is then not tested for wrapping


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
def seen(points: Array, rotations: Array, poses: Array, focal: float, side: int) -> Array:
    """float32 (poses, n, 5), for the `points` (views, n, 6 or more) of the view nearest each pose.

    Each has its pixel, its unit normal there, and the part of its normal that faces away from the camera.
    """
    found = np.empty((len(poses), points.shape[1], 5), f32)
    for n in range(len(poses)):
        pose, own = poses[n], points[nearest_view(rotations, poses[n])]
        for i in range(len(own)):
            x, y, z = _turned(pose, own[i, 0], own[i, 1], own[i, 2])
            across, down, away = _turned(pose, own[i, 3], own[i, 4], own[i, 5])
            unit, length = focal / max(z + pose[2, 3], 1e-3), np.sqrt(across**2 + down**2) + 1e-6
            found[n, i, 0] = (side - 1) / 2 + unit * (x + pose[0, 3])
            found[n, i, 1] = (side - 1) / 2 + unit * (y + pose[1, 3])
            found[n, i, 2], found[n, i, 3], found[n, i, 4] = across / length, down / length, away
    return found


@inlined
def _turned(pose: Array, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@occasional_kernel
def fields_of(picture: Image, odds: Array) -> Array:
    """uint64: each pixel's three colours and its `odds`, in 16 bits each, so one sum interpolates all."""
    fields = np.empty(odds.shape, np.uint64)
    out, colours, own = fields.reshape(-1), picture.reshape(-1), odds.reshape(-1)
    for i in range(len(out)):
        blue, green, red = _u64(colours[3 * i]), _u64(colours[3 * i + 1]), _u64(colours[3 * i + 2])
        level = _u64(np.int32(f32(127) * own[i] + f32(127.5)))
        out[i] = blue | green << _u64(16) | red << _u64(32) | level << _u64(48)
    return fields


@occasional_kernel
def fit_poses(
    fields: Array,
    in_frame: Array,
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
    most, system, change = (contours.shape[1] + creases.shape[1]) // stride, np.empty((6, 7)), np.empty(6)
    lines, profiles = (
        np.zeros((_IS_CONTOUR + 1, most + 7), f32),
        np.zeros((5, 2 * _MIDDLE + 1, most + 7), f32),
    )
    for n in range(len(poses)):
        pose = fitted[n]
        for step in steps:
            view = nearest_view(rotations, pose)
            split = _lay_lines(contours[view], stride, pose, focal, in_frame, lines, 0)
            count = _lay_lines(creases[view], stride, pose, focal, in_frame, lines, split)
            lines[_IS_CONTOUR, :split], lines[_IS_CONTOUR, split:] = 1, 0
            whole = (count + 7) & ~7  # vectors: the few lines left over would take as long as the rest
            _read_lines(fields, lines, whole, f32(step), profiles)
            _search(profiles, lines, whole, f32(step), f32(faint))
            lines[_WEIGHT, count:] = 0
            merits[n] = lines[_MERIT, :split].sum() + CREASE_MERIT * lines[_MERIT, split:count].sum()
            _solve(lines, whole, step, focal / pose[2, 3], pose[2, 3], system, change, informations[n])
            _move(pose, change)
    return fitted, merits / (contours.shape[1] // stride), informations


@occasional_kernel
def _lay_lines(
    points: Array, stride: int, pose: Array, focal: float, in_frame: Array, lines: Array, count: int
) -> int:
    """Adds to the `count` lines one for each point in sight, and counts them again.

    A line's slopes are those of the place along it, by a shift of the centre and a turn about it.
    """
    middle = (len(in_frame) - 1) / 2
    for i in range(stride - 1, len(points), stride):
        x, y, z = _turned(pose, points[i, 0], points[i, 1], points[i, 2])
        across, down, _ = _turned(pose, points[i, 3], points[i, 4], points[i, 5])
        nearness, length = 1 / max(z + pose[2, 3], 1e-3), np.sqrt(across**2 + down**2)
        u, v = focal * nearness * (x + pose[0, 3]), focal * nearness * (y + pose[1, 3])
        if length > 0 and abs(u) < middle and abs(v) < middle and in_frame[int(middle + v), int(middle + u)]:
            across, down, at = across / length, down / length, _u64(count)
            a, b, c = focal * nearness * across, focal * nearness * down, -nearness * (across * u + down * v)
            lines[0, at], lines[1, at], lines[2, at] = a, b, c
            lines[3, at], lines[4, at], lines[5, at] = y * c - z * b, z * a - x * c, x * b - y * a
            lines[_X, at], lines[_Y, at], lines[_DX, at], lines[_DY, at] = (
                middle + u,
                middle + v,
                across,
                down,
            )
            count += 1
    return count


@occasional_kernel
def _read_lines(fields: Array, lines: Array, count: int, step: float, profiles: Array) -> None:
    """Three colours at each step, and the sum of the odds before it. Bilinear, in 16ths of a pixel."""
    flat, side, last = fields.reshape(-1), _u64(len(fields)), f32(16 * (len(fields) - 1) - 1)
    places, read, one, four = np.empty(count, np.uint32), np.empty(count, np.uint64), _u64(1), _u64(4)
    xs, ys, dxs, dys = lines[_X], lines[_Y], lines[_DX], lines[_DY]
    for t in range(2 * _MIDDLE):
        away = (f32(t - _MIDDLE) + f32(0.5)) * step
        for i in range(count):
            x = np.int32(min(max(f32(16) * (xs[i] + away * dxs[i]) + f32(0.5), f32(0)), last))
            y = np.int32(min(max(f32(16) * (ys[i] + away * dys[i]) + f32(0.5), f32(0)), last))
            places[i] = (np.int32((y >> 4) * np.int32(side) + (x >> 4)) << 8) | (y & 15) << 4 | (x & 15)
        for i in range(count):
            at, u, v = _u64(places[i] >> 8), _u64(places[i] & 15), _u64(places[i] >> 4 & 15)
            upper = (flat[at] << four) + (flat[at + one] - flat[at]) * u
            lower = (flat[at + side] << four) + (flat[at + side + one] - flat[at + side]) * u
            read[i] = (upper << four) + (lower - upper) * v
        for channel in range(3):
            out, shift = profiles[channel, t], _u64(16 * channel)
            for i in range(count):
                out[i] = f32(np.int32(read[i] >> shift & _u64(0xFFFF))) * f32(1 / 256)
        before, after = profiles[3, t], profiles[3, t + 1]
        for i in range(count):
            after[i] = before[i] + f32(np.int32(read[i] >> _u64(48))) * f32(1 / (256 * 127))


@occasional_kernel
def _search(profiles: Array, lines: Array, count: int, step: float, faint: float) -> None:
    """Fills in the best place along each line, how sure that is, and the merit of its middle."""
    merits, is_contour, places = profiles[4], lines[_IS_CONTOUR], lines[_MISS]
    most, total = np.full(count, -9, f32), np.zeros(count, f32)
    for t in range(FLANK, 2 * _MIDDLE - FLANK + 1):
        out, stray = merits[t], f32(STRAY_COST * (t - _MIDDLE) ** 2)
        out[:] = 0
        for channel in range(3):
            before, after = profiles[channel, t - 1], profiles[channel, t]
            for i in range(count):
                out[i] += (after[i] - before[i]) * (after[i] - before[i])
        before, here, after = profiles[3, t - FLANK], profiles[3, t], profiles[3, t + FLANK]
        for i in range(count):
            parting, contrast = (f32(2) * here[i] - before[i] - after[i]) * f32(0.5 / FLANK), np.sqrt(out[i])
            out[i] = parting * is_contour[i] + f32(EDGE_WEIGHT) * contrast / (contrast + f32(6) * faint)
        for i in range(count):
            places[i] = f32(t) if out[i] - stray > most[i] or t == FLANK else places[i]
            most[i], total[i] = max(most[i], out[i] - stray), total[i] + out[i]
    for i in range(count):
        best = _u64(np.int32(places[i]))
        before, peak, after = merits[best - _u64(1), i], merits[best, i], merits[best + _u64(1), i]
        between = f32(0.5) * (after - before) / max(f32(2) * peak - before - after, f32(1e-3))
        offset = places[i] - f32(_MIDDLE)
        places[i] = (offset + min(max(between, f32(-0.5)), f32(0.5)) * f32(abs(offset) < REACH)) * step
        lines[_WEIGHT, i] = max(peak - max(total[i] * f32(1 / (2 * REACH + 1)), f32(0)), f32(0))
        lines[_MERIT, i] = merits[_MIDDLE, i]


@occasional_kernel
def _solve(
    lines: Array,
    count: int,
    step: float,
    radius: float,
    depth: float,
    system: Array,
    change: Array,
    information: Array,
) -> None:
    weights, misses = np.empty(count, f32), np.empty(count, f32)
    change[:] = 0
    for tolerance in f32(3.0 * step), f32(1.3 * step):
        for i in range(count):
            misses[i] = lines[_MISS, i]
        for j in range(6):
            moved = f32(change[j])
            for i in range(count):
                misses[i] -= lines[j, i] * moved
        mass, squares = f32(1e-3), f32(0)
        for i in range(count):
            doubt = f32(1) + misses[i] * misses[i] / (tolerance * tolerance)
            weights[i] = lines[_WEIGHT, i] / (doubt * doubt)
            mass, squares = mass + weights[i], squares + weights[i] * misses[i] * misses[i]
        for j in range(6):
            # Named sums stay in registers.
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = f32(0)
            for i in range(count):
                w = weights[i] * lines[j, i]
                s0, s1, s2 = s0 + w * lines[0, i], s1 + w * lines[1, i], s2 + w * lines[2, i]
                s3, s4, s5 = s3 + w * lines[3, i], s4 + w * lines[4, i], s5 + w * lines[5, i]
                s6 += w * lines[_MISS, i]
            for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6)):
                system[j, k] = total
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
