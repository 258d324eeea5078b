import meshes
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from trimesh import creation

from streamshape.geometry.symmetry import nearest_equal
from streamshape.learning.meshes.symmetry import find_symmetries
from streamshape.model.solid import Mesh

TILT = Rotation.from_rotvec([0.3, -0.7, 0.5])
SHIFT = np.array([0.2, -0.1, 0.05])


def symmetries_of(shape, colours=None):
    vertices = TILT.apply(np.array(shape.vertices)) / 1000 + SHIFT
    return find_symmetries(Mesh(vertices.astype(np.float32), np.array(shape.faces), colours))


def disc_with_pin():
    return creation.cylinder(20, 5) + creation.cylinder(1, 9).apply_translation((11, 3, 0))


def box_of_two_blocks():
    return creation.box(bounds=[(0, 0, 0), (30, 50, 30)]) + creation.box(bounds=[(30, 0, 0), (80, 50, 30)])


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (meshes.bracket, 1),
        (meshes.wire_frame, 1),
        (meshes.hexagon_nut, 12),
        (lambda: creation.cone(20, 30, sections=5), 5),
        (lambda: meshes.box((40, 40, 40)), 24),
        (disc_with_pin, 2),
        (box_of_two_blocks, 4),
    ],
)
def test_every_turn_is_found_and_no_other(make, count):
    found = symmetries_of(make())
    assert (len(found.turns), found.axis) == (count, None)
    assert np.array_equal(found.turns[0], np.eye(3))


def test_a_box_flips_about_its_own_axes_and_centre():
    found = symmetries_of(meshes.box())
    own = TILT.as_matrix().T @ found.turns @ TILT.as_matrix()
    signs = sorted(tuple(np.diag(turn).round(4)) for turn in own)
    assert signs == [(-1, -1, 1), (-1, 1, -1), (1, -1, -1), (1, 1, 1)]
    assert found.centre == pytest.approx(SHIFT, abs=1e-6)


@pytest.mark.parametrize(("shape", "count"), [(meshes.turned_part(), 1), (creation.cylinder(10, 50), 2)])
def test_a_turned_part_has_an_axis_and_flips_if_its_ends_agree(shape, count):
    found = symmetries_of(shape)
    assert abs(found.axis @ TILT.apply([0, 0, 1])) == pytest.approx(1, abs=1e-6)
    assert [found.axis @ turn @ found.axis for turn in found.turns] == pytest.approx([1, -1][:count])


def test_a_painted_face_leaves_a_box_one_flip():
    box = meshes.box()
    apart = trimesh.Trimesh(box.triangles.reshape(-1, 3), np.arange(36).reshape(-1, 3), process=False)
    colours = np.where(box.face_normals[:, 2:] > 0.5, (0, 0, 200), 150).repeat(3, axis=0).astype(np.uint8)
    _, flip = symmetries_of(apart, colours).turns
    assert flip @ TILT.apply([0, 0, 1]) == pytest.approx(TILT.apply([0, 0, 1]), abs=1e-3)


@pytest.mark.parametrize("has_axis", [False, True])
def test_the_nearest_equal_undoes_any_symmetry(has_axis):
    axis = TILT.apply([0, 0, 1])
    turns = (TILT * Rotation.create_group("D1" if has_axis else "D6") * TILT.inv()).as_matrix()
    for index, reference in enumerate(Rotation.random(24, 0).as_matrix()):
        spin = Rotation.from_rotvec(axis * index * has_axis).as_matrix()
        # It is also off by a turn that no symmetry undoes.
        true = reference @ Rotation.from_rotvec(TILT.apply([0.1, 0, 0])).as_matrix()
        rotation = true @ spin @ turns[index % len(turns)]
        equal = nearest_equal(rotation, reference, turns, axis if has_axis else None)
        assert rotation @ equal == pytest.approx(true, abs=1e-9)
