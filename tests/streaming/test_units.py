"""Millimetres and metres, by each way in."""

import json
from dataclasses import replace
from importlib.resources import files

import cv2
import jsonschema
import numpy as np
import pytest
from posed_scenes import PART_SIZE, pose_errors, posed_scene, through_lens, turned, write_calibration
from scipy.spatial.transform import Rotation

import streamshape
from streamshape.cli.main import main
from streamshape.errors import InputError
from streamshape.media.pictures import write_picture

POSE = turned(15, -12, 8), np.array([0.12, 0.06, 0.55])
FRAME = posed_scene(*POSE)[0]


@pytest.fixture
def camera(tmp_path):
    return write_calibration(tmp_path / "camera.yaml", zoom=2)


def assert_is_the_pose(pose):
    millimetres, degrees = pose_errors(Rotation.from_matrix(pose.rotation), pose.translation, *POSE)
    assert millimetres < 3 and degrees < 1 and (np.linalg.eigvalsh(pose.covariance) > 0).all()
    axes = POSE[0].apply(0.4 * PART_SIZE * np.eye(4, 3, -1)) + POSE[1]
    np.testing.assert_allclose(pose.axes, through_lens(axes, "plumb_bob"), atol=1.5)


def test_the_detector_the_pipeline_and_the_command_agree(bracket_file, camera, tmp_path, capsys):
    units = {"mm_per_pixel": 0.5, "camera": camera, "part_size": PART_SIZE}
    (plain,) = streamshape.Detector(bracket_file).detect(FRAME)
    (direct,) = streamshape.Detector(bracket_file, **units).detect(FRAME)
    (result,) = streamshape.stream([FRAME], bracket_file, **units)
    write_picture(tmp_path / "part.png", FRAME)
    options = ["--model", bracket_file, "--mm-per-pixel", 0.5, "--camera", camera, "--part-size", PART_SIZE]
    assert main(["detect", *map(str, [tmp_path / "part.png", *options, "--jsonl", tmp_path / "out"])]) == 0
    message = json.loads((tmp_path / "out").read_text())
    schema = json.loads(files("streamshape.streaming").joinpath("message.schema.json").read_text())
    jsonschema.validate(message, schema)

    assert plain.pose3d is None and plain.measured.unit == "px"
    for outline in direct, *result.outlines, *streamshape.Result.from_message(message).outlines:
        assert_is_the_pose(outline.pose3d)
        ours, theirs = outline.measured, plain.measured
        assert ours.unit == "mm" and outline.crop(FRAME).shape == plain.crop(FRAME).shape
        expected = theirs.area / 4, theirs.length / 2, theirs.width / 2
        assert (ours.area, ours.length, ours.width) == pytest.approx(expected, rel=0.01)
    assert result.to_supervision().data["measured_length"] == [result.outlines[0].measured.length]


def test_a_drawing_in_millimetres_knows_its_size_and_a_photo_does_not(bracket_model, camera, caplog):
    drawn = replace(bracket_model, millimetres_per_pixel=1.0)
    assert_is_the_pose(streamshape.Detector(drawn, camera=camera).detect(FRAME)[0].pose3d)
    assert not caplog.text
    assert streamshape.Detector(bracket_model, camera=camera).detect(FRAME)[0].pose3d is None
    assert "add --part-size" in caplog.text


def test_a_calibration_of_another_shape_ends_a_run_with_one_line(start, bracket_file, camera, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(3):
        cv2.imwrite(str(tmp_path / "frames" / f"{number}.png"), FRAME[:360])
    run = start("run", "frames", "--model", bracket_file, "--camera", camera, "--part-size", PART_SIZE)
    assert run.process.wait(180) == 1
    assert run.log.count("is for 1280x960 frames, and 640x360 is another shape") == 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"mm_per_pixel": 0}, "above 0"),
        ({"camera": None, "part_size": 0.1}, "add --camera"),
        ({"part_size": [0.1, 0.2]}, "one for each model"),
        ({"part_size": float("nan")}, "is metres"),
        ({"camera": np.eye(3)}, "from_matrix"),
    ],
)
def test_options_that_make_no_sense(bracket_model, camera, keywords, cause):
    with pytest.raises(InputError, match=cause):
        streamshape.Detector(bracket_model, **{"camera": camera, **keywords})
