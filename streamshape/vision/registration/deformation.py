"""From the landmarks' shifts to an affine map and a smooth bending of everything between them."""

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.linear_system import solve_into

BEND_RADIUS = 7.0  # crop pixels over which one landmark's shift fades into the next one's
_REWEIGHTINGS = 3


def fit_affine(points: Points, shifts: Array, certainty: Array, tolerance: float, stiffness: float) -> Affine:
    """The robust affine map that moves `points` by `shifts`.

    `certainty` (n, 3) is each shift's inverse covariance as xx, xy, yy, so a point on a straight edge
    pulls only across it. Misfits well beyond `tolerance` are ignored. `stiffness` holds back stretch
    and shear; a trace of it holds back whatever the points leave open, such as a disc's turn.
    """
    return _fit_affine(points, shifts, certainty, float(tolerance), float(stiffness))


@kernel
def bend(points: Points, landmarks: Points, shifts: Array, matrix: Affine) -> Points:
    """float32: the points, each moved by the `shifts` of the landmarks near it, and then by `matrix`."""
    count = len(points)
    xs, ys = np.empty(count, f32), np.empty(count, f32)
    for i in range(count):
        xs[i], ys[i] = points[i, 0], points[i, 1]
    total, dx, dy = np.zeros(count, f32), np.zeros(count, f32), np.zeros(count, f32)
    for n in range(len(landmarks)):
        x, y, shift_x, shift_y = landmarks[n, 0], landmarks[n, 1], shifts[n, 0], shifts[n, 1]
        for i in range(count):
            near = f32(BEND_RADIUS**2) / (
                (xs[i] - x) * (xs[i] - x) + (ys[i] - y) * (ys[i] - y) + f32(BEND_RADIUS**2)
            )
            weight = near * near * near
            total[i] += weight
            dx[i] += weight * shift_x
            dy[i] += weight * shift_y
    moved = np.empty((count, 2), f32)
    for i in range(count):
        x, y = xs[i] + dx[i] / (total[i] + 1e-12), ys[i] + dy[i] / (total[i] + 1e-12)
        moved[i, 0] = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]
        moved[i, 1] = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]
    return moved


@kernel
def complete_shifts(
    landmarks: Points, shifts: Array, certainty: Array, matrix: Affine, trust: float
) -> Array:
    """Each landmark's shift, with what it leaves open filled in from its neighbours and the affine map.

    `trust` is the certainty at which a landmark's own measurement and its neighbours' count equally.
    """
    count = len(landmarks)
    rigid, rest = np.empty((count, 2), f32), np.zeros((count, 2), f32)
    for n in range(count):
        for axis in range(2):
            moved = matrix[axis, 0] * landmarks[n, 0] + matrix[axis, 1] * landmarks[n, 1] + matrix[axis, 2]
            rigid[n, axis] = moved - landmarks[n, axis]
    unmoved = np.zeros((2, 3))
    unmoved[0, 0] = unmoved[1, 1] = 1
    for _ in range(3):
        smooth = bend(landmarks, landmarks, rest, unmoved)
        for n in range(count):
            xx, xy, yy = certainty[n, 0], certainty[n, 1], certainty[n, 2]
            own_x, own_y = shifts[n, 0] - rigid[n, 0], shifts[n, 1] - rigid[n, 1]
            pull_x = xx * own_x + xy * own_y + trust * (smooth[n, 0] - landmarks[n, 0])
            pull_y = xy * own_x + yy * own_y + trust * (smooth[n, 1] - landmarks[n, 1])
            determinant = (xx + trust) * (yy + trust) - xy * xy
            rest[n, 0] = ((yy + trust) * pull_x - xy * pull_y) / determinant
            rest[n, 1] = ((xx + trust) * pull_y - xy * pull_x) / determinant
    return rest


@kernel
def _fit_affine(points: Array, shifts: Array, certainty: Array, tolerance: float, stiffness: float) -> Array:
    count = len(points)
    centre_x, centre_y, spread, mass = 0.0, 0.0, 1e-6, 1e-6
    for i in range(count):
        centre_x, centre_y = centre_x + points[i, 0] / count, centre_y + points[i, 1] / count
        mass += certainty[i, 0] + certainty[i, 2]
    for i in range(count):
        spread += ((points[i, 0] - centre_x) ** 2 + (points[i, 1] - centre_y) ** 2) / count
    spread = np.sqrt(spread)
    change, basis = np.zeros(6), np.ones(3)  # the shift in x, then in y, each linear in (x, y, 1)
    for attempt in range(_REWEIGHTINGS):
        system = np.zeros((6, 7))
        for i in range(count):
            basis[0], basis[1] = (points[i, 0] - centre_x) / spread, (points[i, 1] - centre_y) / spread
            xx, xy, yy = certainty[i, 0], certainty[i, 1], certainty[i, 2]
            off_x = shifts[i, 0] - change[0] * basis[0] - change[1] * basis[1] - change[2]
            off_y = shifts[i, 1] - change[3] * basis[0] - change[4] * basis[1] - change[5]
            misfit = (xx * off_x * off_x + 2 * xy * off_x * off_y + yy * off_y * off_y) / (xx + yy + 1e-9)
            weight = (
                1 / (1 + misfit / tolerance**2) ** 2 if attempt else 1 / (1 + misfit / (3 * tolerance) ** 2)
            )
            for a in range(3):
                for b in range(3):
                    both = weight * basis[a] * basis[b]
                    system[a, b] += xx * both
                    system[a, b + 3] += xy * both
                    system[a + 3, b] += xy * both
                    system[a + 3, b + 3] += yy * both
                system[a, 6] += weight * basis[a] * (xx * shifts[i, 0] + xy * shifts[i, 1])
                system[a + 3, 6] += weight * basis[a] * (xy * shifts[i, 0] + yy * shifts[i, 1])
        for a, b, sign in ((0, 4, -1.0), (1, 3, 1.0)):
            system[a, a] += stiffness * mass
            system[b, b] += stiffness * mass
            system[a, b] += sign * stiffness * mass
            system[b, a] += sign * stiffness * mass
        for a in range(6):
            system[a, a] += (0.002 + 0.1 * min(stiffness, 0.1)) * mass
        solve_into(system, change)
    matrix = np.empty((2, 3))
    for axis in range(2):
        along_x, along_y = change[3 * axis] / spread, change[3 * axis + 1] / spread
        matrix[axis, 0], matrix[axis, 1] = along_x + (axis == 0), along_y + (axis == 1)
        matrix[axis, 2] = change[3 * axis + 2] - along_x * centre_x - along_y * centre_y
    return matrix
