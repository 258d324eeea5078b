"""An object's colours from one end to the other, by which its track knows it again."""

import numpy as np

from streamshape.arrays import Affine, Array, Image, Points
from streamshape.vision.kernel import f32, kernel

BANDS = 4


@kernel
def look_of(image: Image, inside: Points, pose: Affine) -> Array:
    """float32 (3 * BANDS,): the root of each channel's mean, in bands along the shape's longer side."""
    spans, lows = np.empty(2), np.empty(2)
    for axis in range(2):
        lows[axis] = spans[axis] = inside[0, axis]
        for place in inside[:, axis]:
            lows[axis], spans[axis] = min(lows[axis], place), max(spans[axis], place)
        spans[axis] += 1e-3 - lows[axis]
    axis, look, counts = int(spans[1] > spans[0]), np.zeros(3 * BANDS, f32), np.zeros(BANDS, f32)
    for point in inside:
        x = min(
            max(int(pose[0, 0] * point[0] + pose[0, 1] * point[1] + pose[0, 2] + 0.5), 0), image.shape[1] - 1
        )
        y = min(
            max(int(pose[1, 0] * point[0] + pose[1, 1] * point[1] + pose[1, 2] + 0.5), 0), image.shape[0] - 1
        )
        band = int(BANDS * (point[axis] - lows[axis]) / spans[axis])
        counts[band] += 1
        for channel in range(3):
            look[3 * band + channel] += np.sqrt(f32(image[y, x, channel]))
    for at in range(len(look)):
        look[at] /= max(counts[at // 3], 1)
    return look
