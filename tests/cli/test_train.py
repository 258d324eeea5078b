import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from guides import Guide
from scenes import BRACKET, backdrop, overlap, paint, placed, taught_photo

import streamshape
from streamshape.cli.main import main
from streamshape.geometry.polygons import fill_rings
from streamshape.media.pictures import write_picture

PHOTO, MASK = taught_photo()


@pytest.fixture
def folder(tmp_path):
    write_picture(tmp_path / "bracket/images/front.jpg", PHOTO)
    write_picture(tmp_path / "bracket/masks/front.png", MASK.astype(np.uint8) * 255)
    return tmp_path / "bracket"


def test_the_guide_runs(folder):
    write_picture(folder / "blank.png", PHOTO * 0)
    guide = Guide("training.md", folder.parent)
    printed = guide.run("streamshape train bracket/ ")
    assert "blank.png: it is blank" in printed and "%" in printed
    assert streamshape.load(folder.parent / "bracket.shape").label == "bracket"
    guide.run("--box")
    rings = placed(BRACKET, 400, 200, angle=10)
    boxed = streamshape.Detector(streamshape.load(folder.parent / "front.shape"))
    best = boxed.detect(paint(backdrop(), rings))[0]
    assert best.label == "front" and overlap(best.mask(), fill_rings(rings, (640, 480))) > 0.9
    guide.run("masks=[mask]")
    guide.assert_all_tried()


def test_the_tool_passes_options_on_to_a_model_that_finds_the_part(folder, tmp_path):
    tool = Path(__file__).parents[2] / "tools/train_models.py"
    options = ["--label", "angle", "--rigid", "--rotation", "100", "--point", "grip=200,150", "--seed", "3"]
    subprocess.run([sys.executable, tool, folder, "-o", tmp_path, *options], check=True)
    detector = streamshape.Detector(streamshape.load(tmp_path / "bracket.shape"))
    best = detector.detect(cv2.rotate(PHOTO, cv2.ROTATE_90_CLOCKWISE))[0]
    assert best.label == "angle" and overlap(best.mask(), np.rot90(MASK, -1)) > 0.9
    assert best.points["grip"] == pytest.approx((239 - 150, 200), abs=2)


@pytest.mark.parametrize(
    "options",
    [
        ["--rotation", "181"],
        ["--rotation", "nan"],
        ["--point", "grip"],
        ["--seed", "-1"],
        ["--box", "1,2,3"],
        ["-o", "photo.jpg"],
    ],
)
def test_wrong_usage(options, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "folder", "-o", "a.shape", *options])
    assert repr(options[1]) in capsys.readouterr().err


def test_a_failure_is_one_line_and_spares_the_old_model(folder, tmp_path, capsys):
    write_picture(folder / "masks/front.png", PHOTO * 0)
    (tmp_path / "a.shape").write_text("old")
    assert main(["train", str(folder), "-o", str(tmp_path / "a.shape")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "front.png: the mask is blank" in line
    assert (tmp_path / "a.shape").read_text() == "old"
