"""Outlines as messages and as crops."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import BRACKET, paint, placed
from true_results import outline_at, result_of

from streamshape import Flaw, Measured, Outline, Pose, Pose3d
from streamshape.errors import InputError
from streamshape.geometry.affine import turn
from streamshape.streaming.transport import wire

FULL = outline_at(
    200,
    200,
    view_box=(-70, -55, 75, 55),
    measured=Measured(0.001234, 0.05, 0.04, "mm"),
    flaws=[Flaw("extra", (np.float32(3.25), 4.5), np.float32(0.125))],
    pose3d=Pose3d(np.eye(3)[[1, 2, 0]], np.array([0.1, 0.2, 0.5]), 1e-12 * np.eye(6), np.eye(4, 2)),
)


def test_measurements_flaws_and_poses_survive_the_message():
    back = Outline.from_message(json.loads(json.dumps(FULL.to_message())), (640, 480))
    assert (back.measured, back.flaws, back.view_box) == (FULL.measured, FULL.flaws, FULL.view_box)
    assert (back.pose3d.covariance == FULL.pose3d.covariance).all() and (
        back.pose3d.axes == np.eye(4, 2)
    ).all()
    np.testing.assert_allclose(back.pose3d.apply([(1, 2, 3)]), [(2.1, 3.2, 1.5)])


@pytest.mark.parametrize("flaws", [None, []])
def test_a_good_part_is_not_one_that_went_unchecked(flaws):
    assert Outline.from_message(outline_at(9, 9, flaws=flaws).to_message(), (640, 480)).flaws == flaws


@pytest.mark.parametrize(
    "change",
    [{"measured": None}, {"flaws": [{"kind": "extra"}]}, {"pose3d": {"rotation": []}}, {"view_box": [1]}],
)
def test_a_subscriber_drops_what_it_could_not_read(change):
    message = result_of(0, outlines=[FULL]).to_message()
    assert wire.from_publisher([wire.pack(message)]) == message
    message["outlines"][0] |= change
    with pytest.raises(wire.MalformedError):
        wire.from_publisher([wire.pack(message)])


def seen_at(x, y, angle, scale, flip=1):
    rings = placed([ring * (flip, 1) for ring in BRACKET], x, y, angle, scale)
    pose = Pose(np.column_stack([scale * turn(angle) * (flip, 1), (x, y)]))
    return replace(FULL, rings=rings, pose=pose), paint(np.zeros((480, 640, 3), np.uint8), rings, (255,) * 3)


@pytest.mark.parametrize("pose", [(300, 200, 0, 1), (320.3, 240.7, 133, 2.1), (200, 300, -70, 0.9, -1)])
@pytest.mark.parametrize("scale", [1, 0.4])
def test_every_instance_has_the_same_crop(pose, scale):
    outline, frame = seen_at(*pose)
    width, height = round(174 * scale), round(139 * scale)
    rings = [(ring - (2.5, 0)) * scale + ((width - 1) / 2, (height - 1) / 2) for ring in BRACKET]
    expected = paint(np.zeros((height, width, 3), np.uint8), rings, (255,) * 3)
    for picture in frame, cv2.resize(frame, None, fx=2, fy=2):
        for each in outline, replace(outline, view_box=None):
            crop = each.crop(picture, margin=0.1, scale=scale)
            assert crop.shape == expected.shape and cv2.absdiff(crop, expected).max() < 100


def test_a_crop_keeps_the_frames_type_is_black_beyond_it_and_does_not_alias():
    outline, _ = seen_at(30, 240, 0, 4)
    stripes = np.tile(np.array([0, 60_000], np.uint16), (480, 320))
    crop = outline.crop(stripes[::-1], margin=0)
    assert (crop.dtype, crop.shape) == (np.uint16, (110, 145))
    assert not crop[:, :60].any() and np.abs(crop[:, 66:] - 30_000.0).max() < 1000


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"frame": None}, "no image"),
        ({"margin": -1}, "margin"),
        ({"scale": 0}, "scale"),
        ({"scale": 1e4}, "large"),
    ],
)
def test_a_crop_that_makes_no_sense(keywords, cause):
    with pytest.raises(InputError, match=cause):
        FULL.crop(**{"frame": np.zeros((480, 640), np.uint8), **keywords})
