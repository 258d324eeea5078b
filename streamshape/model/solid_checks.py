"""Whether a loaded model's mesh hangs together."""

import numpy as np

from streamshape.arrays import Array
from streamshape.model.expectations import ANY, checked_array, expect, within
from streamshape.model.solid import BLOCK_CELLS, WINDOW_BLOCKS, Layer, Mesh, Solid, Symmetries, Viewpoints
from streamshape.model.types import CHANNELS

ROUNDING = 1e-5


def check_solid(solid: Solid, shapes: int) -> None:
    _check_mesh(solid.mesh)
    _check_symmetries(solid.symmetries)
    if solid.views:
        _check_views(solid.views, shapes)
    if solid.up is not None:
        _check_direction("the mesh's up", np.array(solid.up, np.float64))
    for point in solid.points.values():
        checked_array("the mesh's points", np.array(point, np.float64), "f8", 3)


def _check_mesh(mesh: Mesh) -> None:
    count = len(checked_array("the mesh's vertices", mesh.vertices, "f4", ANY, 3))
    within("the mesh's triangles", checked_array("the mesh's triangles", mesh.triangles, "i4", ANY, 3), count)
    expect("the mesh's size", len(mesh.triangles) > 0 and bool((mesh.vertices != mesh.vertices[0]).any()))
    if mesh.colours is not None:
        checked_array("the mesh's colours", mesh.colours, "u1", count, 3)


def _check_symmetries(symmetries: Symmetries) -> None:
    checked_array("the centre of symmetry", symmetries.centre, "f8", 3)
    turns = checked_array("the symmetries", symmetries.turns, "f8", ANY, 3, 3)
    expect(
        "the symmetries",
        len(turns) > 0
        and np.allclose(turns[0], np.eye(3), atol=ROUNDING)
        and np.allclose(turns @ turns.swapaxes(1, 2), np.eye(3), atol=ROUNDING)
        and bool((np.linalg.det(turns) > 0).all()),
    )
    if symmetries.axis is not None:
        _check_direction("the axis of symmetry", symmetries.axis)


def _check_views(views: Viewpoints, shapes: int) -> None:
    count = len(checked_array("the views' rotations", views.rotations, "f8", ANY, 3, 3))
    for name, columns in ("contours", 6), ("creases", 6), ("surfaces", 9):
        points = checked_array(f"the views' {name}", getattr(views, name), "f4", count, ANY, columns)
        expect(f"the views' {name}", points.shape[1] >= 4 and points.shape[1] % 2 == 0)
    checked_array("the views' centroids", views.centroids, "f4", count, 2)
    within("the searched views", checked_array("the searched views", views.searched, "i8", ANY), count)
    checked_array("the shapes' rotations", views.shape_rotations, "f8", shapes, 3, 3)
    checked_array("the shapes' planes", views.planes, "f8", shapes, 3, 3)
    _check_layers(views.layers)
    for landmarks in views.landmarks:
        checked_array("the mesh's landmarks", landmarks, "f8", ANY, 3)
    expect(
        "the views",
        len(views.searched) > 0
        and len(views.landmarks) == shapes
        and views.size > 0.01
        and bool(np.isfinite(views.usual_promise)),
    )


def _check_layers(layers: list[Layer]) -> None:
    """Each takes in a whole number of the places that the one before gives, and the last gives one."""
    places, values = WINDOW_BLOCKS**2, BLOCK_CELLS**2 * CHANNELS
    for layer in layers:
        inputs, outputs = checked_array("a layer's weights", layer.weights, "f4", ANY, ANY).shape
        checked_array("a layer's biases", layer.biases, "f4", outputs)
        expect("a layer's size", inputs * outputs > 0 and not places * values % inputs)
        places, values = places * values // inputs, outputs
    expect("the last layer's size", (places, values) == (1, 4))


def _check_direction(name: str, direction: Array) -> None:
    expect(name, bool(abs(np.linalg.norm(checked_array(name, direction, "f8", 3)) - 1) < ROUNDING))
