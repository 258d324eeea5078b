"""Models that were saved in format 1, from the tests' own scenes. They must open and work for good."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from parts import agreement, animal, scene_with
from scenes import BRACKET, backdrop, moving_part, placed

import streamshape
from streamshape import Detector
from streamshape.cli.main import main

SAVED = Path(__file__).with_name("format1")
NAMES = ["drawings", "photo", "rigid"]


@pytest.mark.parametrize(("scale", "angle"), [(0.6, 0), (1, -15), (1.7, 18), (2.8, 5)])
def test_the_photo_model_outlines_any_size(scale, angle):
    truth = placed(BRACKET, 330, 235, angle, scale)
    (outline,) = Detector(SAVED / "photo.shape").detect(scene_with(truth))
    assert agreement(outline, truth) > 0.95 and outline.score > 0.9


def test_the_photo_model_tracks():
    detector = Detector(SAVED / "photo.shape")
    for frame, truth in moving_part(12):
        (outline,) = detector.track(frame)
        assert outline.track == 1 and agreement(outline, truth) > 0.96


@pytest.mark.parametrize("angle", [0, 70, 200])
def test_the_rigid_model_places_its_point_and_refuses_the_mirror_image(angle):
    truth, mirrored = (
        placed(BRACKET, 170, 240, angle, 1.2),
        placed([r * (-1, 1) for r in BRACKET], 470, 240, angle, 1.2),
    )
    (outline,) = Detector(SAVED / "rigid.shape").detect(scene_with(truth, mirrored))
    assert outline.points["grip"] == pytest.approx(
        placed([np.array([[60, 35]])], 170, 240, angle, 1.2)[0][0], abs=0.3
    )


@pytest.mark.parametrize("side", [1, -1])
def test_the_drawings_model_finds_another_pose(side):
    truth = placed([ring * (side * 1.1, 1) for ring in animal(14, 10, 1.05)], 320, 250, 8, 1.7)
    (outline,) = Detector(SAVED / "drawings.shape").detect(scene_with(truth, seed=2, colour=(40, 90, 130)))
    assert agreement(outline, truth) > 0.9 and outline.pose.mirrored == (side < 0)


@pytest.mark.parametrize("name", NAMES)
def test_it_finds_nothing_in_clutter_and_keeps_its_bytes_and_digest(name, tmp_path):
    model, content = streamshape.load(SAVED / f"{name}.shape"), (SAVED / f"{name}.shape").read_bytes()
    assert Detector(model).detect(backdrop(seed=5, shapes=150)) == []
    assert model.digest == hashlib.sha256(content[48:]).hexdigest()
    model.save(tmp_path / "copy.shape")
    assert (tmp_path / "copy.shape").read_bytes() == content
    assert main(["inspect", str(tmp_path / "copy.shape"), "--save", str(tmp_path / "sheet.png")]) == 0


def test_it_says_that_it_cannot_be_trained_again(tmp_path, capsys, caplog):
    assert main(["train", str(SAVED / "photo.shape"), "-o", str(tmp_path / "new.shape")]) == 1
    assert "doesn't keep its examples" in capsys.readouterr().err + caplog.text
