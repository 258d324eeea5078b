"""Moving poses until a shape's edges lie on the picture's."""

import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.features.profiles import locate_edges, rough_contrast
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.linear_system import solve_into

SIMILARITY = 1e3  # a stiffness that leaves no stretch or shear


def fit_edges(
    image: Image,
    edges: Array,
    shapes: Array,
    poses: Array,
    *,
    reach: int,
    step: float,
    stiffness: float,
    widening: float = 0.0,
    is_rough: bool = False,
    is_solid: bool = False,
    keeps_size: bool = False,
) -> Array:
    """Better `poses` (n, 2, 3), each from `edges[shapes[n]]` to the image, by one search along the normals.

    It goes `reach` samples of `step` pixels either way; or, if more, `widening` times an edge's distance
    from the centre, as an error of size moves far edges most. `stiffness` holds back stretch and shear.
    """
    points, normals = place_edges(edges, shapes, poses)
    strides = _strides(points, normals, poses, f32(step), f32(widening / reach))
    offsets, contrasts = locate_edges(image, points, strides, reach, 1.0, is_rough, is_solid)
    return _solve(
        points, strides, offsets, contrasts, edges, shapes, poses, 0.3 * reach, stiffness, keeps_size
    )


def unslipped(image: Image, edges: Array, slips: Array, shapes: Array, poses: Array) -> Array:
    """Each pose after whichever of its shape's `slips` puts most of its edges on the image's."""
    if slips.shape[1] == 1:
        return poses
    tried, repeated = _slipped(poses, slips, shapes)
    contrast = rough_contrast(image, *place_edges(edges, repeated, tried), 1, 1.0)
    return _best_slips(tried, contrast.reshape(len(poses), slips.shape[1], edges.shape[1]))


@kernel
def _slipped(poses: Array, slips: Array, shapes: Array) -> tuple[Array, Array]:
    """Each pose after each of its slips, in one list; and the shape of each."""
    count = slips.shape[1]
    tried, repeated = np.empty((len(poses) * count, 2, 3)), np.empty(len(poses) * count, np.int64)
    for at in range(len(tried)):
        n, k = divmod(at, count)
        repeated[at] = shape = shapes[n]
        for row in range(2):
            for column in range(3):
                tried[at, row, column] = (
                    poses[n, row, 0] * slips[shape, k, 0, column]
                    + poses[n, row, 1] * slips[shape, k, 1, column]
                    + poses[n, row, 2] * (column == 2)
                )
    return tried, repeated


@kernel
def _best_slips(tried: Array, contrast: Array) -> Array:
    """`contrast` is (poses, slips, edges)."""
    best = np.empty((len(contrast), 2, 3))
    for n in range(len(contrast)):
        most, chosen = f32(-1), 0
        for k in range(contrast.shape[1]):
            total = f32(0)
            for i in range(contrast.shape[2]):
                total += np.sqrt(contrast[n, k, i])
            most, chosen = (total, k) if total > most else (most, chosen)
        for at in range(6):
            best[n, at // 3, at % 3] = tried[n * contrast.shape[1] + chosen, at // 3, at % 3]
    return best


@kernel
def within_sizes(poses: Array, limits: Array) -> Array:
    """The poses, each grown or shrunk about its centre into its row of `limits`."""
    held = poses.copy()
    for n in range(len(poses)):
        size = np.sqrt(abs(poses[n, 0, 0] * poses[n, 1, 1] - poses[n, 0, 1] * poses[n, 1, 0])) + 1e-9
        for axis in range(4):
            held[n, axis >> 1, axis & 1] *= min(max(size, limits[n, 0]), limits[n, 1]) / size
    return held


@kernel
def place_edges(edges: Array, shapes: Array, poses: Array) -> tuple[Array, Array]:
    """float32 (poses * edges, 2) each: the points, and their unit normals."""
    count = edges.shape[1]
    points, normals = np.empty((len(poses) * count, 2), f32), np.empty((len(poses) * count, 2), f32)
    for n in range(len(poses)):
        a, b, c, d = f32(poses[n, 0, 0]), f32(poses[n, 0, 1]), f32(poses[n, 1, 0]), f32(poses[n, 1, 1])
        own, side = edges[shapes[n]], f32(1 if a * d > b * c else -1)
        for i in range(count):
            at = n * count + i
            points[at, 0] = a * own[i, 0] + b * own[i, 1] + poses[n, 0, 2]
            points[at, 1] = c * own[i, 0] + d * own[i, 1] + poses[n, 1, 2]
            # An affine map carries normals by its inverse transpose.
            x, y = d * own[i, 2] - c * own[i, 3], a * own[i, 3] - b * own[i, 2]
            unit = side / (np.sqrt(x * x + y * y) + f32(1e-12))
            normals[at, 0], normals[at, 1] = x * unit, y * unit
    return points, normals


@kernel
def _strides(points: Array, normals: Array, poses: Array, step: float, widening: float) -> Array:
    strides, count = np.empty_like(normals), len(points) // max(len(poses), 1)
    for n in range(len(poses)):
        for i in range(n * count, (n + 1) * count):
            out = (points[i, 0] - poses[n, 0, 2]) * normals[i, 0] + (points[i, 1] - poses[n, 1, 2]) * normals[
                i, 1
            ]
            length = max(step, widening * abs(out))
            strides[i, 0], strides[i, 1] = length * normals[i, 0], length * normals[i, 1]
    return strides


@kernel
def _solve(
    points: Array,
    strides: Array,
    offsets: Array,
    contrasts: Array,
    edges: Array,
    shapes: Array,
    poses: Array,
    tolerance: float,
    stiffness: float,
    keeps_size: bool,
) -> Array:
    """Robust least squares, point to line, for shift, turn, size, stretch and shear."""
    count, fitted = edges.shape[1], poses.copy()
    rows, weights, weighted = np.empty((7, count), f32), np.empty(count, f32), np.empty(count, f32)
    tolerances, robust, system, change = (
        np.empty(count, f32),
        np.empty(count, f32),
        np.empty((6, 7)),
        np.empty(6),
    )
    for n in range(len(poses)):
        first, typical, x0, y0, spread = n * count, f32(0), f32(0), f32(0), f32(1e-6)
        for i in range(first, first + count):
            typical, x0, y0 = (
                typical + contrasts[i] / count,
                x0 + points[i, 0] / count,
                y0 + points[i, 1] / count,
            )
        for i in range(first, first + count):
            spread += ((points[i, 0] - x0) ** 2 + (points[i, 1] - y0) ** 2) / count
        spread = np.sqrt(spread)
        for k in range(count):
            i = first + k
            length = np.sqrt(strides[i, 0] ** 2 + strides[i, 1] ** 2) + f32(1e-9)
            nx, ny = strides[i, 0] / length, strides[i, 1] / length
            x, y = (points[i, 0] - x0) / spread, (points[i, 1] - y0) / spread
            rows[0, k], rows[1, k], rows[2, k], rows[3, k] = nx, ny, x * ny - y * nx, x * nx + y * ny
            rows[4, k], rows[5, k], rows[6, k] = x * nx - y * ny, y * nx + x * ny, offsets[i] * length
            # Against the pose's own mean contrast, so that a faint part is fitted like a bold one.
            weights[k] = (
                (edges[shapes[n], k, 4] > 0) * contrasts[i] ** 2 / (contrasts[i] ** 2 + typical**2 + 1e-6)
            )
            tolerances[k] = tolerance * length
        a, b, c, d = poses[n, 0, 0], poses[n, 0, 1], poses[n, 1, 0], poses[n, 1, 1]
        area = a * a + b * b + c * c + d * d + 1e-12
        stretch, shear = (a * a + b * b - c * c - d * d) / (2 * area), (a * c + b * d) / area
        change[:] = 0
        for attempt in range(3):
            mass = 1e-6
            for k in range(count):
                misfit = rows[6, k]
                for j in range(6):
                    misfit -= f32(change[j]) * rows[j, k]
                share = f32(1) / (f32(1) + (misfit / (tolerances[k] * f32(1 if attempt else 3))) ** 2)
                robust[k] = weights[k] * share * share
                mass += robust[k]
            for j in range(6):
                for k in range(count):
                    weighted[k] = robust[k] * rows[j, k]
                for m in range(j, 7):
                    total = f32(0)
                    for k in range(count):
                        total += weighted[k] * rows[m, k]
                    system[j, m] = total
                    if m < 6:
                        system[m, j] = total
                system[j, j] += 1e-3 * mass  # holds whatever the edges leave open, such as a disc's turn
            system[3, 3] += SIMILARITY * mass * keeps_size
            system[4, 4] += stiffness * mass
            system[5, 5] += stiffness * mass
            system[4, 6] -= stiffness * mass * stretch * spread
            system[5, 6] -= stiffness * mass * shear * spread
            solve_into(system, change)
        turn, grow = change[2] / spread, min(max(change[3] / spread, -0.3), 0.3)
        stretch, shear = min(max(change[4] / spread, -0.3), 0.3), min(max(change[5] / spread, -0.3), 0.3)
        e, f, g, h = 1 + grow + stretch, shear - turn, shear + turn, 1 + grow - stretch
        x, y = poses[n, 0, 2] - x0, poses[n, 1, 2] - y0
        fitted[n, 0, 0], fitted[n, 0, 1], fitted[n, 0, 2] = (
            e * a + f * c,
            e * b + f * d,
            e * x + f * y + x0 + change[0],
        )
        fitted[n, 1, 0], fitted[n, 1, 1], fitted[n, 1, 2] = (
            g * a + h * c,
            g * b + h * d,
            g * x + h * y + y0 + change[1],
        )
    return fitted
