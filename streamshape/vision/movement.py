"""How well a shape holds what has moved before a still camera."""

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import scale_of
from streamshape.model.landmarks import Shape
from streamshape.vision.candidate import Candidate, Target
from streamshape.vision.features.pyramid import Motion
from streamshape.vision.kernel import kernel

# The share of an outline's inside that has moved, less that of its surroundings, from no evidence to all.
AGREEMENTS = (0.25, 0.65)
MOST_NATS = 7.0
SMALL = 1.0  # frame pixels to one of a crop
STANDING = 0.2  # an outline with less of its inside moved lies on the standing scene
WORTH = 0.35  # of having moved, at which a cell is as well inside an outline as outside it
SHARED_WORTH = 0.45  # the most that a cell in another object's box has
# What a squared shift in its own lengths costs, a squared change of log size, and a squared radian.
SHIFT_COST, SIZE_COST, TURN_COST = 0.5, 6.0, 12.0
_NO_BOXES = np.zeros((0, 4))


def vouched(target: Target, candidates: list[Candidate]) -> list[Candidate]:
    """The same, with their `movement`. A rigid part's look-alikes move too, so it gets none."""
    if (motion := target.pyramid.motion) and not target.model.options.rigid:
        for candidate in (each for each in candidates if not each.is_poor):
            inside, outside = moved_shares(motion, target.model.shapes[candidate.shape], candidate.pose)
            agreement = (inside - outside - AGREEMENTS[0]) / (AGREEMENTS[1] - AGREEMENTS[0])
            candidate.movement = MOST_NATS * min(max(agreement, 0), 1) * is_small(candidate.pose)
            if inside < STANDING and candidate.continues and candidate.continues.track.has_moved:
                candidate.credit = 0.0  # it has slipped off its object
    return candidates


def is_small(pose: Affine) -> bool:
    """Whether it has fewer pixels than its shape's crop. A larger one's own edges say more than movement."""
    return scale_of(pose) < SMALL


def moved_shares(
    motion: Motion, shape: Shape, pose: Affine, others: Array = _NO_BOXES
) -> tuple[float, float]:
    """Inside the shape; and round it, apart from the `others`' boxes."""
    return (
        _moved_share(motion.moved, 1 / motion.cell, pose, shape.inside, _NO_BOXES, 1.0),
        _moved_share(motion.moved, 1 / motion.cell, pose, shape.outside, others, 0.0),
    )


def on_movement(motion: Motion, shape: Shape, pose: Affine, others: Array) -> Affine:
    """The pose nearby at which the shape holds most of what has moved, and least else."""
    return _climb(motion.moved, 1 / motion.cell, pose, shape.inside, shape.centre, others)


@kernel
def _climb(moved: Array, shrink: float, pose: Affine, inside: Points, centre: Array, others: Array) -> Affine:
    best, tried, change = pose.copy(), pose.copy(), np.zeros(4)
    length = 2 * max(centre[0], centre[1]) * np.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))
    most = _moved_share(moved, shrink, pose, inside, others, SHARED_WORTH) - WORTH
    for step in 0.1, 0.1, 0.05, 0.05, 0.025, 0.025, 0.012:
        for axis in range(4):
            for move in -step, step:
                change[axis] += move
                cos, sin = np.exp(change[2]) * np.cos(change[3]), np.exp(change[2]) * np.sin(change[3])
                for column in range(2):
                    tried[0, column] = cos * pose[0, column] - sin * pose[1, column]
                    tried[1, column] = sin * pose[0, column] + cos * pose[1, column]
                for row in range(2):
                    tried[row, 2] = pose[row, 2] + change[row] * length
                    for column in range(2):
                        tried[row, 2] += (pose[row, column] - tried[row, column]) * centre[column]
                merit = np.exp(2 * change[2]) * (
                    _moved_share(moved, shrink, tried, inside, others, SHARED_WORTH) - WORTH
                )
                merit -= (
                    SHIFT_COST * (change[0] ** 2 + change[1] ** 2)
                    + SIZE_COST * change[2] ** 2
                    + TURN_COST * change[3] ** 2
                )
                if merit > most:
                    most, best, tried = merit, tried, best
                    break
                change[axis] -= move
    return best


@kernel
def _moved_share(
    moved: Array, shrink: float, pose: Affine, points: Points, others: Array, most: float
) -> float:
    """From 0 to 1. A point within any of the `others`' boxes counts for at `most`."""
    total = 0.0
    for u, v in points:
        x, y = pose[0, 0] * u + pose[0, 1] * v + pose[0, 2], pose[1, 0] * u + pose[1, 1] * v + pose[1, 2]
        row, column = int(np.floor((y + 0.5) * shrink)), int(np.floor((x + 0.5) * shrink))
        share = (
            moved[row, column] / 255 if 0 <= row < moved.shape[0] and 0 <= column < moved.shape[1] else WORTH
        )
        for box in range(len(others)):
            if others[box, 0] < x < others[box, 2] and others[box, 1] < y < others[box, 3]:
                share = min(share, most)
        total += share
    return total / len(points)
