"""Fewer triangles with the same silhouette. Meshes here have a longest side of 1."""

import numpy as np
from scipy.spatial import KDTree

from streamshape.arrays import Array
from streamshape.extras import import_extra
from streamshape.learning.meshes.surface import blend, distinct_rows, scatter

WELD = 1e-6  # vertices this near are one
FINEST_CELL = 7e-4  # and in a large mesh, these
LOST = 0.006  # a triangle this far from the simplified mesh was lost by it
SPARE = 0.1  # of the triangles, kept for putting back what was lost
QUADRIC_SIDE = 10.0  # the library's thresholds are absolute, and suit a mesh of this size


def simplified(vertices: Array, triangles: Array, most: int) -> tuple[Array, Array, bool]:
    """At most so many triangles, and whether they keep all of the shape."""
    vertices, triangles = welded(vertices, triangles)
    if len(triangles) <= most:
        return vertices, triangles, True
    coarse = _collapsed(vertices, triangles, int(most * (1 - SPARE)))
    # A thin wire costs little to shrink to a line, and then nothing to remove.
    lost = triangles[_are_lost(vertices, triangles, *coarse)]
    if not len(lost):
        return *coarse, True
    more = _collapsed(*welded(vertices, lost), most - len(coarse[1]))
    coarse = np.vstack([coarse[0], more[0]]), np.vstack([coarse[1], more[1] + len(coarse[0])])
    return *coarse, not _are_lost(vertices, lost, *coarse).any()


def welded(vertices: Array, triangles: Array, cell: float = WELD) -> tuple[Array, Array]:
    """With one vertex to a cell, and no triangle that is repeated or has lost a corner."""
    firsts, groups = distinct_rows(np.rint(vertices / cell).astype(np.int32))
    triangles = groups[triangles]
    triangles = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    triangles = triangles[np.sort(distinct_rows(np.sort(triangles, axis=1))[0])]
    used, triangles = np.unique(triangles, return_inverse=True)
    return vertices[firsts[used]], triangles.reshape(-1, 3).astype(np.int32)


def _collapsed(vertices: Array, triangles: Array, most: int) -> tuple[Array, Array]:
    """By quadric error. Where that sticks, as among loose triangles, by joining ever further vertices."""
    library = import_extra("fast_simplification", "mesh", "a mesh")
    cell = FINEST_CELL
    if len(triangles) > 4 * most:
        # The library spends many seconds on a fine CAD export's slivers, and then leaves them.
        vertices, triangles = welded(vertices, triangles, cell)
    while len(triangles) > most:
        points, faces = library.simplify(vertices * QUADRIC_SIDE, triangles, target_count=most, agg=5)
        if len(faces) <= most:
            return welded(points / QUADRIC_SIDE, faces)
        enough = max(most, len(triangles) / 4)
        while len(triangles) > enough:
            cell *= 1.3
            vertices, triangles = welded(vertices, triangles, cell)
    return vertices, triangles


def _are_lost(vertices: Array, triangles: Array, coarse_vertices: Array, coarse: Array) -> Array:
    if not len(coarse):
        return np.ones(len(triangles), bool)
    chosen, weights, density = scatter(coarse_vertices, coarse, 16 / (np.pi * LOST**2), 1_500_000)
    tree = KDTree(blend(coarse_vertices[coarse[chosen]], weights), balanced_tree=False)
    reach = max(LOST, np.sqrt(16 / (np.pi * density)))  # no gap between the points is so wide
    is_far = np.isinf(tree.query(vertices, distance_upper_bound=reach)[0])
    middles = sum(vertices[corner] for corner in triangles.T) / 3
    return is_far[triangles].any(axis=1) | np.isinf(tree.query(middles, distance_upper_bound=reach)[0])
