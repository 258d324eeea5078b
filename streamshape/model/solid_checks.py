"""Whether a loaded model's mesh hangs together."""

from streamshape.model.expectations import ANY, checked_array, within
from streamshape.model.solid import Solid


def check_solid(solid: Solid, shapes: int) -> None:
    count = len(checked_array("the mesh's vertices", solid.mesh.vertices, "f4", ANY, 3))
    within(
        "the mesh's triangles",
        checked_array("the mesh's triangles", solid.mesh.triangles, "i4", ANY, 3),
        count,
    )
