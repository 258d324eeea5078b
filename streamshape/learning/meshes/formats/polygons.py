"""Faces with more than three corners, as triangles. trimesh makes a fan of each, which fills in a notch."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamshape.arrays import Array
from streamshape.extras import import_extra


def cut_into_triangles(vertices: Array, polygons: Sequence[Sequence[int]]) -> list[Sequence[Sequence[int]]]:
    """For each polygon of vertex numbers, its triangles, as places in that polygon."""
    earcut = import_extra("mapbox_earcut", "mesh", "a mesh")
    by_length = defaultdict(list)
    for index, polygon in enumerate(polygons):
        by_length[len(polygon)].append(index)
    cuts: list[Sequence[Sequence[int]]] = [()] * len(polygons)
    for length, members in by_length.items():
        if length < 3:
            continue
        corners = vertices[np.array([polygons[index] for index in members])]
        spokes = corners[:, 1:] - corners[:, :1]
        blades = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = blades.sum(axis=1)
        is_folded = (np.einsum("nbk,nk->nb", blades, normals) < 0).any(axis=1)
        fan = [(0, place, place + 1) for place in range(1, length - 1)]
        for index in members:
            cuts[index] = fan
        for row in np.flatnonzero(is_folded):
            flat = np.ascontiguousarray(np.delete(corners[row], np.abs(normals[row]).argmax(), axis=1))
            places = earcut.triangulate_float64(flat, np.array([length], np.uint32))
            cuts[members[row]] = places.reshape(-1, 3).tolist()
    return cuts
