from types import SimpleNamespace

import numpy as np
import pytest
from posed_scenes import (
    LENSES,
    MATRIX,
    METRES_PER_PIXEL,
    PART,
    camera_info,
    pose_errors,
    posed_scene,
    through_lens,
    turned,
)
from scipy.spatial.transform import Rotation

from streamshape.errors import InputError
from streamshape.geometry.projection import project, rays
from streamshape.ros.camera import Mount, camera_from_info
from streamshape.vision.metric.flat_part import FlatPart

OFFSETS = np.random.default_rng(0).uniform(-0.1, 0.1, (20, 3))
ORIGIN = np.array([0.1, -0.05, 0.6])


@pytest.mark.parametrize("lens", LENSES)
def test_projection_its_derivatives_and_rays_follow_the_lens(lens):
    camera = camera_from_info(camera_info(lens), (640, 480), rectified=False)
    pixels, slopes = project(camera, OFFSETS, ORIGIN)
    np.testing.assert_allclose(pixels, through_lens(ORIGIN + OFFSETS, lens))
    move = np.array([1, -2, 3, 4, 5, -6]) * 1e-6
    moved = through_lens(ORIGIN + move[:3] + Rotation.from_rotvec(move[3:]).apply(OFFSETS), lens)
    np.testing.assert_allclose(slopes @ move, moved - pixels, atol=1e-6)
    np.testing.assert_allclose(through_lens(rays(camera, pixels), lens), pixels, atol=0.01)


def test_a_rectified_image_has_the_projection_matrix_and_no_distortion():
    info = camera_info(p=[500, 0, 320, 0, 0, 500, 240, 0, 0, 0, 1, 0])
    pixels, _ = project(
        camera_from_info(info, (640, 480), rectified=True), np.zeros(3), np.array([0.5, 0, 1])
    )
    np.testing.assert_allclose(pixels, [(570, 240)])


def test_binning_and_a_region_of_interest_move_the_pixels():
    roi = SimpleNamespace(x_offset=40, y_offset=20, width=400, height=300)
    camera = camera_from_info(camera_info(binning_x=2, binning_y=2, roi=roi), (200, 150), rectified=False)
    expected = (through_lens(ORIGIN + OFFSETS, "plumb_bob") - (40, 20)) / 2
    np.testing.assert_allclose(project(camera, OFFSETS, ORIGIN)[0], expected)


def test_a_simulated_camera_needs_no_distortion_model():
    assert (camera_from_info(camera_info(""), (640, 480), rectified=False).matrix == MATRIX).all()


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        (camera_info(k=[0.0] * 9), "calibrate the camera"),
        (camera_info(width=1280, height=720), "1280x720"),
        (camera_info("double_sphere", d=[0.1, 0.5]), "double_sphere"),
    ],
)
def test_a_calibration_that_would_give_a_wrong_pose_is_refused(info, cause):
    with pytest.raises(InputError, match=cause):
        camera_from_info(info, (640, 480), rectified=False)


def test_a_single_camera_may_leave_the_stereo_matrices_empty():
    mount = Mount.from_info(camera_info(r=[0.0] * 9, p=[0.0] * 12), rectified=False)
    assert (mount.rotation == np.eye(3)).all() and not mount.position.any()


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("baseline", [(0, 0, 0), (0.12, 0, 0), (0, 0.07, 0)])
def test_either_image_of_a_stereo_pair_gives_the_pose_in_their_shared_frame(baseline, rectified):
    rotation, position = turned(15, -12, 8), np.array([0.08, 0.05, 0.55])
    rectification = turned(2, -3, 1)
    projection = MATRIX @ np.column_stack([np.eye(3), np.negative(baseline)])
    info = camera_info(r=rectification.as_matrix().ravel(), p=projection.ravel())
    to_lens = Rotation.identity() if rectified else rectification.inv()
    frame, affine = posed_scene(
        to_lens * rotation, to_lens.apply(position - baseline), "pinhole" if rectified else "plumb_bob"
    )
    camera = camera_from_info(info, (640, 480), rectified)
    pose = FlatPart(PART, {}, METRES_PER_PIXEL).locate(affine, frame, camera)
    pose = Mount.from_info(info, rectified).in_named_frame(pose)
    millimetres, degrees = pose_errors(
        Rotation.from_matrix(pose.rotation), pose.translation, rotation, position
    )
    assert millimetres < 1 and degrees < 0.5
