"""Moving a fit's landmarks on to the traced outline, however far a limb has swung.

A landmark's search is local, so a leg that has swung far is taken for the one beside it. Both outlines
pass the limbs in the same order, though, and a match that keeps that order can't confuse them.
"""

from dataclasses import replace

import numpy as np

from streamshape.arrays import Array, Points
from streamshape.geometry.affine import invert, transform
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.geometry.polygons import outward_normals, resample_ring, ring_length
from streamshape.model.landmarks import OFF_OUTLINE_PX
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.registration.deformation import bend
from streamshape.vision.registration.fit import Registration, support_at

STEP_PX = 2.0  # of a crop, between the points that are matched
DISTANCE_PX = 12.0  # between two points, which costs as much as a quarter turn between their normals
SKIP_COST = 1.0  # more for a point that shares its partner
RUN = 3  # points either side of a landmark, over which the match's stretch is taken
LEAST_STRETCH = 0.4  # where the outline is squeezed more, that part of the shape is not there
_STILL = np.eye(2, 3)


def onto_outline(fit: Registration, ring: Points) -> Registration:
    """The same pose, bent to the object's outer `ring`, which is in the frame's pixels."""
    shape = fit.shape
    taught, seen = _evenly(shape.rings[0]), _evenly(transform(invert(fit.pose), ring))
    fitted = bend(taught, shape.landmarks, fit.bending, _STILL)
    if box_overlap(*([*each.min(0), *each.max(0)] for each in (fitted, seen))) < SAME_PLACE:
        return fit  # the object is in pieces, and this is another
    partners = match_rings(fitted, seen)
    gaps = np.linalg.norm(shape.landmarks[:, None] - taught, axis=2)
    nearest, is_outer = gaps.argmin(1), gaps.min(1) < OFF_OUTLINE_PX
    before, after = (partners[(nearest + step) % len(taught)] for step in (-RUN, RUN))
    is_missing = is_outer & ((after - before) % len(seen) < LEAST_STRETCH * 2 * RUN)
    shifts = seen[partners[nearest]] - taught[nearest]
    bending = np.where((is_outer & ~is_missing)[:, None], shifts, fit.bending)
    # The outline runs on under whatever hides the object, so only the frame itself says what shows.
    return replace(fit, bending=bending, support=support_at(fit, bending) * ~is_missing)


def match_rings(first: Points, second: Points) -> Array:
    """For each point of one ring, its partner on another that runs the same way, in the same order."""
    normals, other_normals = outward_normals(first), outward_normals(second)
    squares = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    costs = np.sqrt(np.abs(squares)) / DISTANCE_PX + 1 - normals @ other_normals.T
    # Both are cut open in the middle of the stretch on which they agree best.
    least = costs.min(1)
    row = int(np.add.reduce([np.roll(least, step) for step in range(-3 * RUN, 3 * RUN + 1, RUN)]).argmin())
    column = int(costs[row].argmin())
    path = _cheapest_path(np.ascontiguousarray(np.roll(costs, (-row, -column), (0, 1)), f32))
    return (np.roll(path, row) + column) % len(second)


def _evenly(ring: Points) -> Points:
    """float32, always the same way round."""
    x, y = ring.T
    ring = ring if x @ np.roll(y, -1) > y @ np.roll(x, -1) else ring[::-1]
    return np.ascontiguousarray(resample_ring(ring, max(round(ring_length(ring) / STEP_PX), 4 * RUN)), f32)


@kernel
def _cheapest_path(costs: Array) -> Array:
    """Dynamic time warping from corner to corner: each row's first column on the path."""
    rows, columns = costs.shape
    totals, moves = np.full((rows + 1, columns + 1), f32(1e30)), np.empty((rows, columns), np.uint8)
    totals[0, 0] = 0
    for i in range(rows):
        for j in range(columns):
            skip = min(totals[i, j + 1], totals[i + 1, j]) + f32(SKIP_COST)
            both = totals[i, j] + costs[i, j]  # two points move on, so it is paid twice
            totals[i + 1, j + 1] = min(both, skip) + costs[i, j]
            moves[i, j] = 3 if both <= skip else 1 if totals[i, j + 1] < totals[i + 1, j] else 2
    path, i, j = np.zeros(rows, np.int64), rows - 1, columns - 1
    while i >= 0 and j >= 0:
        path[i], move = j, moves[i, j]
        i, j = i - (move & 1), j - (move >> 1)
    return path
