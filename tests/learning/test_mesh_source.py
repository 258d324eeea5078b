"""From `train` to the fitting of a solid, which is replaced here."""

from types import SimpleNamespace

import meshes
import numpy as np
import PIL.Image
import pytest

from streamshape.cli.main import main
from streamshape.errors import InputError
from streamshape.learning import training
from streamshape.learning.examples.stored import encoded
from streamshape.learning.meshes.source import mesh_file
from streamshape.model.types import TrainingOptions


@pytest.fixture
def fitted(monkeypatch):
    given = SimpleNamespace(notes=[], save=lambda path: None)

    def fit(label, solid, backgrounds, options, progress):
        vars(given).update(label=label, solid=solid, backgrounds=backgrounds, options=options)
        return given

    monkeypatch.setattr(training, "_fit_solid", fit)
    return given


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "angle/backgrounds").mkdir(parents=True)
    meshes.bracket().export(tmp_path / "angle/rev2.stl")
    PIL.Image.new("RGB", (320, 240), "red").save(tmp_path / "angle/backgrounds/desk.png")
    return tmp_path / "angle"


def test_the_command_takes_a_folder_with_a_mesh(folder, fitted):
    options = ["--up", "-y", "--unit", "cm", "--point", "grip=-1,2,3", "--seed", "4"]
    assert main(["train", str(folder), *options, "-o", str(folder / "a.shape")]) == 0
    assert (fitted.label, fitted.solid.up, fitted.options.seed) == ("angle", (0, -1, 0), 4)
    assert fitted.solid.points["grip"] == pytest.approx((-0.01, 0.02, 0.03))
    assert [tuple(frame[0, 0]) for frame in fitted.backgrounds] == [(0, 0, 255)]


def test_a_file_names_its_model(folder, fitted):
    training.train(folder / "rev2.stl", mirror=False)
    assert (fitted.label, fitted.backgrounds) == ("rev2", [])
    assert fitted.solid.mesh.vertices.max() == pytest.approx(0.08)


def test_a_model_is_rebuilt_from_its_solid(fitted, monkeypatch):
    kept = [encoded(np.zeros((8, 9, 3), np.uint8))]
    model = SimpleNamespace(label="a", solid=object(), backgrounds=kept, options=TrainingOptions(seed=7))
    monkeypatch.setattr(training, "load", lambda path: model)
    training.rebuild("a.shape", print)
    assert (fitted.solid, fitted.options.seed, fitted.backgrounds[0].shape) == (model.solid, 7, (8, 9, 3))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"points": {"grip": (1, 2)}}, "an x, a y and a z"),
        ({"boxes": "all"}, "--box goes with"),
        ({"mirror": True}, "--mirror goes with"),
        ({"scale": (0.9, 1.1)}, "--scale goes with"),
        ({"tolerance": 2}, "--tolerance goes with"),
        ({"adapt": []}, "--adapt goes with"),
    ],
)
def test_options_for_pictures_are_refused(folder, options, cause):
    with pytest.raises(InputError, match=cause):
        training.train(folder, **options)


def test_options_for_a_mesh_are_refused_without_one(folder):
    for options, cause in [
        ({"up": "z"}, "--up"),
        ({"unit": "m"}, "--unit"),
        ({"points": {"a": (1, 2, 3)}}, "a y,"),
    ]:
        with pytest.raises(InputError, match=cause):
            training.train(folder / "backgrounds/desk.png", **options)


def test_a_folder_holds_one_mesh_and_its_textures(folder):
    (folder / "rev2.step").touch()
    (folder / "Skin.png").touch()
    with pytest.raises(InputError, match=r"also pictures.*Skin\.png"):
        mesh_file(folder)
    (folder / "rev2.mtl").write_text("map_Kd skin.png")
    assert mesh_file(folder) == folder / "rev2.stl"
    (folder / "rev3.obj").touch()
    with pytest.raises(InputError, match="has 2 meshes"):
        mesh_file(folder)


def test_a_step_file_is_refused_only_where_there_is_nothing_else(folder):
    (folder / "rev2.stl").rename(folder / "rev2.step")
    with pytest.raises(InputError, match="a STEP file"):
        training.train(folder)
    (folder / "front.png").touch()
    assert mesh_file(folder) is None
