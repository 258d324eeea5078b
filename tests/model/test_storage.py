import pickle
from dataclasses import replace

import numpy as np
import pytest
from parts import rigid_bracket
from scenes import moving_part

import streamshape
from streamshape.cli.main import main
from streamshape.errors import InputError, MissingFileError
from streamshape.model.storage import shipped_names


def test_a_saved_model_is_whole(bracket_model, bracket_file):
    loaded, (frame, _) = streamshape.load(bracket_file), next(moving_part(1))
    assert loaded.digest == bracket_model.digest
    before, after = (
        streamshape.Detector(model).detect(frame)[0].to_message() for model in (bracket_model, loaded)
    )
    assert before == after


def test_a_model_is_one_line(bracket_model):
    assert repr(bracket_model) == "<Model 'bracket': 1 example, 1 view>"


def test_a_model_with_a_cue_fewer_or_more_opens(bracket_model, tmp_path):
    weights = dict([*list(bracket_model.score.weights.items())[1:], ("of_another_release", 1.0)])
    replace(bracket_model, score=replace(bracket_model.score, weights=weights)).save(tmp_path / "other.shape")
    assert streamshape.Detector(tmp_path / "other.shape").detect(next(moving_part(1))[0])


def test_a_model_can_be_trained_again_from_its_own_file(tmp_path):
    rigid_bracket().save(tmp_path / "old.shape")
    assert main(["train", str(tmp_path / "old.shape"), "-o", str(tmp_path / "new.shape")]) == 0
    frame, rebuilt = next(moving_part(1))[0], streamshape.load(tmp_path / "new.shape")
    (old,), (new,) = (streamshape.Detector(model).detect(frame) for model in (rigid_bracket(), rebuilt))
    assert rebuilt.options == rigid_bracket().options and new.label == "bracket"
    assert new.points["grip"] == pytest.approx(old.points["grip"], abs=0.2)


def test_shipped_models_load_by_name():
    assert shipped_names() == ["bottle", "car", "chair", "hand", "mug", "person"]
    assert [streamshape.load(name).label for name in shipped_names()] == shipped_names()
    with pytest.raises(MissingFileError, match="bottle, car, chair, hand, mug, person"):
        streamshape.load("teapot")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: whole[:-100], "cut off"),
        (lambda whole: whole[:7], "cut off"),
        (lambda whole: whole[:900] + bytes([whole[900] ^ 1]) + whole[901:], "damaged"),
        (lambda whole: whole[:12] + b"\x63" + whole[13:], "format 99 is newer"),
        (lambda whole: b"", "not a streamshape model"),
        (lambda whole: pickle.dumps({"label": "bracket"}), "not a streamshape model"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(bracket_file, tmp_path, spoil, cause):
    (tmp_path / "bad.shape").write_bytes(spoil(bracket_file.read_bytes()))
    with pytest.raises(InputError, match=f"bad.shape: .*{cause}"):
        streamshape.load(tmp_path / "bad.shape")


def test_numbers_that_would_send_a_kernel_out_of_bounds_are_refused(bracket_model, tmp_path):
    model, view, shape, phase = (
        bracket_model,
        bracket_model.views[0],
        bracket_model.shapes[0],
        bracket_model.early_phases[0],
    )
    for wrong in (
        replace(model, views=[replace(view, pairs=view.pairs + 500)]),
        replace(model, shapes=[replace(shape, ring_ends=shape.ring_ends + 1)]),
        replace(model, shapes=[replace(shape, arms=shape.arms * np.float32("nan"))]),
        replace(model, early_phases=[replace(phase, probes=phase.probes * 9)]),
        replace(model, early_phases=[replace(phase, children=0 * phase.children)]),
        replace(model, voting=replace(model.voting, votes=model.voting.votes + 9)),
        replace(model, templates=replace(model.templates, key_probes=-model.templates.key_probes)),
    ):
        wrong.save(tmp_path / "wrong.shape")
        with pytest.raises(InputError, match="not valid"):
            streamshape.load(tmp_path / "wrong.shape")


def test_a_failed_save_leaves_the_old_file(bracket_model, tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "kept.shape"
    path.write_bytes(b"the old model")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError):
            bracket_model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"the old model"
