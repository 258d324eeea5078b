"""Drawing a mesh's triangles, with no GPU."""

import numpy as np

from streamshape.arrays import Array
from streamshape.vision.kernel import f32, inlined, occasional_kernel

SEAM = f32(1e-4)  # by which triangles overlap, so that rounding leaves no pixel between them


@occasional_kernel
def rasterise(vertices: Array, triangles: Array, pose: Array, focal: float, side: int) -> tuple[Array, Array]:
    """Each pixel's nearest triangle, or -1; and the inverse of its depth there.

    `pose` (3, 4) takes the vertices to a pinhole camera, whose axis is the middle of a square picture.
    """
    seen, middle = np.empty((len(vertices), 3), f32), (side - 1) / 2
    for i in range(len(vertices)):
        a, b, c = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        inverse = 1 / max(pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3], 1e-3)
        for axis in range(2):
            seen[i, axis] = middle + focal * inverse * (
                pose[axis, 0] * a + pose[axis, 1] * b + pose[axis, 2] * c + pose[axis, 3]
            )
        seen[i, 2] = inverse
    owners, nearness = np.full((side, side), -1, np.int32), np.zeros((side, side), f32)
    for n in range(len(triangles)):
        i, j, k = triangles[n, 0], triangles[n, 1], triangles[n, 2]
        x0, y0, x1, y1, x2, y2 = seen[i, 0], seen[i, 1], seen[j, 0], seen[j, 1], seen[k, 0], seen[k, 1]
        top, bottom = max(int(np.ceil(min(y0, y1, y2))), 0), min(int(np.floor(max(y0, y1, y2))), side - 1)
        left, right = max(int(np.ceil(min(x0, x1, x2))), 0), min(int(np.floor(max(x0, x1, x2))), side - 1)
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if left > right or abs(area) < 1e-9:
            continue
        # How the shares of the second and third corners grow, across and down from the first.
        u_x, u_y, v_x, v_y = (y2 - y0) / area, (x0 - x2) / area, (y0 - y1) / area, (x1 - x0) / area
        to_second, to_third = seen[j, 2] - seen[i, 2], seen[k, 2] - seen[i, 2]
        slope = u_x * to_second + v_x * to_third
        for y in range(top, bottom + 1):
            u, v = u_y * (f32(y) - y0), v_y * (f32(y) - y0)
            low, high = _narrowed(f32(left) - x0, f32(right) - x0, u, u_x)
            low, high = _narrowed(low, high, v, v_x)
            low, high = _narrowed(low, high, f32(1) - u - v, -u_x - v_x)
            if low <= high:
                start = seen[i, 2] + u * to_second + v * to_third
                for x in range(
                    max(int(np.ceil(x0 + low - SEAM)), left), min(int(x0 + high + SEAM), right) + 1
                ):
                    near = start + slope * (f32(x) - x0)
                    if near > nearness[y, x]:
                        owners[y, x], nearness[y, x] = n, near
    return owners, nearness


@inlined
def _narrowed(low: float, high: float, share: float, slope: float) -> tuple[float, float]:
    """The part of a row's span in which `share + slope * x` is not negative."""
    if slope > 0:
        return max(low, -(share + SEAM) / slope), high
    if slope < 0:
        return low, min(high, -(share + SEAM) / slope)
    return low, high if share >= -SEAM else low - f32(1)
