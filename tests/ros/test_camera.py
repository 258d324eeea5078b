from types import SimpleNamespace

import numpy as np
import pytest
from posed_scenes import LENSES, MATRIX, camera_info, through_lens
from scipy.spatial.transform import Rotation

from streamshape.errors import InputError
from streamshape.ros.camera import Camera

OFFSETS = np.random.default_rng(0).uniform(-0.1, 0.1, (20, 3))
ORIGIN = np.array([0.1, -0.05, 0.6])


@pytest.mark.parametrize("lens", LENSES)
def test_projection_its_derivatives_and_rays_follow_the_lens(lens):
    camera = Camera.from_info(camera_info(lens), (640, 480), rectified=False)
    pixels, slopes = camera.project(OFFSETS, ORIGIN)
    np.testing.assert_allclose(pixels, through_lens(ORIGIN + OFFSETS, lens))
    move = np.array([1, -2, 3, 4, 5, -6]) * 1e-6
    moved = through_lens(ORIGIN + move[:3] + Rotation.from_rotvec(move[3:]).apply(OFFSETS), lens)
    np.testing.assert_allclose(slopes @ move, moved - pixels, atol=1e-6)
    np.testing.assert_allclose(through_lens(camera.rays(pixels), lens), pixels, atol=0.01)


def test_a_rectified_image_has_the_projection_matrix_and_no_distortion():
    info = camera_info(p=[500, 0, 320, 0, 0, 500, 240, 0, 0, 0, 1, 0])
    pixels, _ = Camera.from_info(info, (640, 480), rectified=True).project(np.zeros(3), np.array([0.5, 0, 1]))
    np.testing.assert_allclose(pixels, [(570, 240)])


def test_binning_and_a_region_of_interest_move_the_pixels():
    roi = SimpleNamespace(x_offset=40, y_offset=20, width=400, height=300)
    camera = Camera.from_info(camera_info(binning_x=2, binning_y=2, roi=roi), (200, 150), rectified=False)
    expected = (through_lens(ORIGIN + OFFSETS, "plumb_bob") - (40, 20)) / 2
    np.testing.assert_allclose(camera.project(OFFSETS, ORIGIN)[0], expected)


def test_a_simulated_camera_needs_no_distortion_model():
    assert (Camera.from_info(camera_info(""), (640, 480), rectified=False).matrix == MATRIX).all()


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
        Camera.from_info(info, (640, 480), rectified=False)


def test_a_single_camera_may_leave_the_stereo_matrices_empty():
    camera = Camera.from_info(camera_info(r=[0.0] * 9, p=[0.0] * 12), (640, 480), rectified=False)
    assert (camera.rotation == np.eye(3)).all() and not camera.position.any()
