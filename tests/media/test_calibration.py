import cv2
import numpy as np
import pytest
import yaml
from posed_scenes import LENSES, MATRIX, through_lens, write_calibration

from streamshape.errors import InputError, MissingFileError
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import project
from streamshape.media.calibration import read_calibration

POINTS = np.random.default_rng(0).uniform(-0.2, 0.2, (20, 3)) + np.array([0, 0, 0.7])


def assert_sees_as(path, lens):
    camera = read_calibration(path).for_frame((640, 480))
    np.testing.assert_allclose(project(camera, POINTS, np.zeros(3))[0], through_lens(POINTS, lens))


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("zoom", [1, 3])
def test_a_file_from_ros_for_frames_of_any_size_with_this_shape(tmp_path, lens, zoom):
    assert_sees_as(write_calibration(tmp_path / "ost.yaml", lens, zoom), lens)


@pytest.mark.parametrize("lens", LENSES)
def test_a_file_from_opencv(tmp_path, lens):
    storage = cv2.FileStorage(str(tmp_path / "camera.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("cameraMatrix", MATRIX)
    storage.write("dist_coeffs", np.array([LENSES[lens]]))
    storage.write("fisheye_model", int(lens == "equidistant"))
    storage.release()
    assert_sees_as(tmp_path / "camera.yml", lens)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        yaml.dump({"camera_matrix": MATRIX.tolist(), "dist_coeff": [LENSES["plumb_bob"]]}),
        f"height: 480\nwidth: 640\nd: {LENSES['plumb_bob']}\nk: {MATRIX.ravel().tolist()}\n---\n",
        "%YAML:1.0\nK: !!opencv-matrix\n  data: [ 6.1e+02, 0., 325., 0., 600.,\n    236., 0., 0., 1. ]\n"
        "D: !!opencv-matrix\n  data: [ -3.e-01, .1, 2e-3, -1e-3, 0. ]\n",
    ],
    ids=["dumped", "echoed", "old OpenCV"],
)
def test_other_ways_of_saving_it(tmp_path, text, encoding):
    (tmp_path / "camera.yaml").write_text(text, encoding)
    assert_sees_as(tmp_path / "camera.yaml", "plumb_bob")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("camera_matrix", "matrix", "no camera_matrix"),
        ("distortion_coefficients", "lens", "no distortion_coefficients"),
        ("610.0", "0", "no focal length"),
        ("610.0", ".nan", "only numbers"),
        ("610.0", "610,5", "10 numbers"),
        ("0.002", "0,002", "6 numbers"),
        ("0.0, 0.0, 1.0]", "325, 236, 1]", "by rows"),
        ("equidistant", "double_sphere", "double_sphere"),
        ("distortion_model: equidistant", "", "fisheye's or a plain"),
        ("image_height: 480", "", "both image_width and image_height"),
        ("image_height: 480", "image_height: 360", "640x360 frames, and 640x480 is another shape"),
        ("camera_name", "roi: {width: 320}\nname", "region of the sensor"),
        ("rows: 3", "rows: [", "not YAML"),
    ],
)
def test_a_calibration_that_would_give_a_wrong_pose_is_refused(tmp_path, old, new, cause):
    path = write_calibration(tmp_path / "camera.yaml", "equidistant" if "equi" in old else "plumb_bob")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause) as refusal:
        read_calibration(path).for_frame((640, 480))
    assert str(refusal.value).startswith(str(path))


def test_a_missing_file_and_a_picture(tmp_path):
    with pytest.raises(MissingFileError, match="lost"):
        read_calibration(tmp_path / "lost.yaml")
    cv2.imwrite(str(tmp_path / "board.png"), np.zeros((9, 9), np.uint8))
    with pytest.raises(InputError, match="not YAML"):
        read_calibration(tmp_path / "board.png")


def test_sizes_that_were_rounded_agree_and_an_unknown_size_must_be_plausible():
    wide = Camera.from_matrix([[1500, 0, 959.5], [0, 1500, 539.5], [0, 0, 1]], size_wh=(1920, 1080))
    assert wide.for_frame((854, 480)).centre == pytest.approx((426.5, 239.5))
    with pytest.raises(InputError, match="another shape"):
        wide.for_frame((1920, 1088))
    with pytest.raises(InputError, match="add the image_width"):
        Camera.from_matrix(MATRIX).for_frame((1280, 960))
