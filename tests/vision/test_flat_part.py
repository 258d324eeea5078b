import numpy as np
import pytest
from posed_scenes import (
    LENSES,
    MATRIX,
    METRES_PER_PIXEL,
    PART,
    pose_errors,
    posed_scene,
    random_poses,
    turned,
)
from scenes import backdrop
from scipy.spatial.transform import Rotation

from streamshape.geometry.camera import Camera
from streamshape.vision.metric.flat_part import FlatPart


def locate(frame, affine, lens="plumb_bob", rings=PART, rectified=False):
    camera = Camera.from_matrix(MATRIX, () if rectified else LENSES[lens], lens=lens)
    return FlatPart(rings, {}, METRES_PER_PIXEL).locate(affine, frame, camera)


def errors(pose, *truth):
    return pose_errors(Rotation.from_matrix(pose.rotation), pose.translation, *truth)


@pytest.mark.parametrize("lens", LENSES)
def test_the_pose_is_within_a_millimetre_and_half_a_degree(lens):
    for seed, truth in enumerate(random_poses(8)):
        frame, affine = posed_scene(*truth, lens, seed)
        affine[:, 2] += 1, -1
        pose = locate(frame, affine, lens)
        millimetres, degrees = errors(pose, *truth)
        assert millimetres < 1 and degrees < 0.5
        assert millimetres < 3000 * np.sqrt(np.trace(pose.covariance[:3, :3])) < 5


@pytest.mark.parametrize("turn", [(0, 0, 0), (0, 0, 180), (0, 180, 0), (15, 160, 40)])
def test_square_on_upside_down_and_flipped(turn):
    truth = turned(*turn), (0.01, 0.02, 0.5)
    millimetres, degrees = errors(locate(*posed_scene(*truth)), *truth)
    assert millimetres < 1 and degrees < 1


def test_the_lens_matters():
    truth = turned(10, -15, 30), (0.15, 0.08, 0.5)
    scene = posed_scene(*truth)
    assert errors(locate(*scene), *truth)[0] < 1 < 10 < errors(locate(*scene, rectified=True), *truth)[0]


def test_a_part_that_is_partly_hidden():
    truth = turned(20, 10, 0), (0.0, 0.0, 0.5)
    frame, affine = posed_scene(*truth)
    frame[:, 370:] = 60
    millimetres, degrees = errors(locate(frame, affine), *truth)
    assert millimetres < 2 and degrees < 1


def test_a_disc_has_a_position_and_an_uncertain_spin():
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    disc = [50 * np.column_stack([np.cos(turns), np.sin(turns)])]
    truth = turned(0, 0, 0), (0.05, 0.03, 0.5)
    pose = locate(*posed_scene(*truth, part=disc), rings=disc)
    assert errors(pose, *truth)[0] < 1.5
    assert np.degrees(np.sqrt(pose.covariance[5, 5])) > 1


def test_edges_that_fit_no_part_give_no_pose():
    _, affine = posed_scene(turned(0, 0, 0), (0.01, 0.0, 0.5))
    assert locate(backdrop(), affine) is None
    assert locate(backdrop(shapes=0), affine) is None
