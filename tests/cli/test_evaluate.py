import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from guides import Guide
from scenes import BRACKET, backdrop, moving_part, paint, placed

import streamshape
from streamshape.cli.main import main
from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings
from streamshape.media.pictures import read_picture, write_picture


@pytest.fixture
def folder(tmp_path, bracket_file):
    """Two pictures labelled rightly, one with a label on nothing, one with no label on a part, one empty."""
    shutil.copy(bracket_file, tmp_path)
    wall, rings = backdrop(shapes=0), placed(BRACKET, 300, 200)
    cases = {**dict(enumerate(moving_part(2))), "missed": (wall, rings), "false": (paint(wall, rings), [])}
    for name, (picture, truth) in cases.items():
        write_picture(tmp_path / f"held-out/images/{name}.jpg", picture)
        write_picture(tmp_path / f"held-out/masks/{name}.png", fill_rings(truth, (640, 480)).astype(np.uint8))
    write_picture(tmp_path / "held-out/backgrounds/wall.png", wall)
    return tmp_path


def test_figures_and_worst_cases(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    assert main(["evaluate", "held-out", "--model", "bracket.shape", "--json", "--save", "out"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert [figures[name] for name in ("pictures", "objects", "found", "false")] == [5, 3, 2, 1]
    assert figures["overlap"] > 0.9 and figures["boundary"] > 0.9
    assert {(case["missed"], case["false"]) for case in figures["cases"][:2]} == {(1, 0), (0, 1)}
    assert read_picture("out/roc.png").std() > 5 and read_picture("out/worst.png").std() > 20


def test_a_folder_without_labels_is_refused(tmp_path, bracket_file, capsys):
    assert main(["evaluate", str(tmp_path), "--model", str(bracket_file)]) == 1
    assert "no labelled pictures" in capsys.readouterr().err


def test_the_evaluation_guide_runs(folder):
    guide = Guide("evaluation.md", folder)
    assert "0.667" in guide.run("streamshape evaluate")
    assert "0.6667" in guide.run("import streamshape")
    guide.assert_all_tried()


def test_the_labels_guide_runs(folder):
    shutil.copytree(folder / "held-out/images", folder / "photos")
    guide = Guide("labels.md", folder)
    guide.run("streamshape export")
    assert len(json.loads((folder / "coco-set/annotations.json").read_text())["annotations"]) == 3
    assert (folder / "yolo-set/labels/1.txt").read_text().startswith("0 0.")
    guide.run("to_supervision")
    assert (
        np.abs(
            read_picture(folder / "annotated.jpg") - read_picture(folder / "photos/1.jpg").astype(int)
        ).max()
        > 30
    )
    guide.assert_all_tried()


@pytest.mark.parametrize(
    ("folders", "rigid", "cause"),
    [
        ("good flawed", False, "--rigid"),
        ("Good Flawed", True, "has no pictures"),
        ("good", True, "needs both"),
    ],
)
def test_good_and_flawed_parts_that_cannot_be_scored(bracket_model, tmp_path, folders, rigid, cause):
    for name in folders.split():
        (tmp_path / name).mkdir()
    with pytest.raises(InputError, match=cause):
        streamshape.evaluate(
            tmp_path, replace(bracket_model, options=replace(bracket_model.options, rigid=rigid))
        )
