"""What is wrong with a mesh file. The messages leave the file's name to `read_solid`."""

from streamshape.errors import InputError

# A file at these limits is read within 2 GB of memory.
MAX_MEGABYTES = 500
MAX_TRIANGLES = 2_000_000


def cut_off() -> InputError:
    return InputError("the file is cut off; copy or export it again")


def broken(cause: str) -> InputError:
    return InputError(f"the mesh is broken ({cause}); export it again")


def no_triangles(has_points: bool) -> InputError:
    if has_points:
        return InputError(
            "it is a point cloud, or lines, with no faces; make a surface of it first, as MeshLab can"
        )
    return InputError("the mesh is empty; export it again, with the object selected")


def check_count(count: int, things: str = "triangles", limit: int = MAX_TRIANGLES) -> None:
    if count > limit:
        raise InputError(
            f"it has over {limit:,} {things}; export it more coarsely, or simplify it, as MeshLab can"
        )


def check_vertex_count(count: int) -> None:
    check_count(count, "vertices", 3 * MAX_TRIANGLES // 2)
