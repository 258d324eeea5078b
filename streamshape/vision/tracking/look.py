"""An object's colours from one end to the other, by which its track knows it again."""

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.model.landmarks import Shape
from streamshape.vision.candidate import Candidate
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32, kernel

BANDS = 4
STANDING_WEIGHT = 0.03  # of a point that shows the standing scene, beside or before an object that moves
_EVERYWHERE = np.full((1, 1), 255, np.uint8)


def look_of(pyramid: Pyramid, shape: Shape, candidate: Candidate) -> Array:
    """float32 (3 * BANDS,): each channel's mean root, in bands along the shape's longer side."""
    motion = pyramid.motion if candidate.is_carried or candidate.movement else None
    moved, cell = (motion.moved, motion.cell) if motion else (_EVERYWHERE, 1)
    axis = int(shape.size_wh[1] > shape.size_wh[0])
    return _bands(pyramid.image(), shape.inside, axis, candidate.pose, moved, cell)


@kernel
def _bands(image: Image, inside: Points, axis: int, pose: Affine, moved: Array, cell: int) -> Array:
    low = high = inside[0, axis]
    for place in inside[:, axis]:
        low, high = min(low, place), max(high, place)
    look, counts = np.zeros(3 * BANDS, f32), np.zeros(BANDS, f32)
    for i in range(len(inside)):
        u, v = inside[i, 0], inside[i, 1]
        x = min(max(int(pose[0, 0] * u + pose[0, 1] * v + pose[0, 2] + 0.5), 0), image.shape[1] - 1)
        y = min(max(int(pose[1, 0] * u + pose[1, 1] * v + pose[1, 2] + 0.5), 0), image.shape[0] - 1)
        # Squared, since a cell at the object's rim has moved only in part.
        share = (moved[min(y // cell, moved.shape[0] - 1), min(x // cell, moved.shape[1] - 1)] / 255) ** 2
        band, weight = int(BANDS * (inside[i, axis] - low) / (high - low + 1e-3)), max(share, STANDING_WEIGHT)
        counts[band] += weight
        for channel in range(3):
            look[3 * band + channel] += weight * np.sqrt(f32(image[y, x, channel]))
    for at in range(len(look)):
        look[at] /= max(counts[at // 3], 1e-6)
    return look
