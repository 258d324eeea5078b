"""Refusing an object of a clearly different hue."""

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import COLOUR_LEVELS, Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import kernel

FOREIGN = 0.65  # share of its surface; less may be whatever hides part of it
NATS = 200.0  # for each share more


def hue_penalties(model: Model, pyramid: Pyramid, inside: Array, poses: Array) -> Array:
    """Nats, for the `inside` points (n, points, 2) at each of the poses."""
    if model.foreign_colours is None or pyramid.is_grey:
        return np.zeros(len(poses))
    return NATS * np.maximum(
        _foreign_shares(pyramid.image(), inside, poses, model.foreign_colours) - FOREIGN, 0
    )


@kernel
def _foreign_shares(image: Array, inside: Array, poses: Array, foreign: Array) -> Array:
    shares, step = np.zeros(len(poses)), 256 // COLOUR_LEVELS
    for n in range(len(poses)):
        pose, seen = poses[n], 1e-6
        for u, v in inside[n, ::2]:
            x, y = (
                int(pose[0, 0] * u + pose[0, 1] * v + pose[0, 2] + 0.5),
                int(pose[1, 0] * u + pose[1, 1] * v + pose[1, 2] + 0.5),
            )
            if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                shares[n] += foreign[image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step]
                seen += 1
        shares[n] /= seen
    return shares
