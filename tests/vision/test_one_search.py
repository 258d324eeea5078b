"""Options and other models add or leave out outlines, but change none."""

import numpy as np
import pytest
from parts import animal, filmed, rigid_bracket, scene_with
from scenes import BRACKET, backdrop, paint, placed

import streamshape
from streamshape import Detector
from streamshape.errors import InputError
from streamshape.vision.features.edges import edge_map


def twelve(shift=0):
    return scene_with(
        *(placed(BRACKET, 80 + 160 * x + shift, 80 + 160 * y) for x in range(4) for y in range(3))
    )


def messages(outlines, least=0.0):
    return [outline.to_message() for outline in outlines if outline.score >= least]


@pytest.fixture(params=["photo", "rigid", "drawings"])
def model(request, bracket_model):
    return {
        "photo": lambda: bracket_model,
        "rigid": rigid_bracket,
        "drawings": lambda: streamshape.load("mug"),
    }[request.param]()


def test_a_lower_threshold_only_adds_outlines_and_changes_no_id(model):
    mug = [ring - np.concatenate(model.shapes[0].rings).mean(0) for ring in model.shapes[0].rings]
    frames = [
        twelve(n) if model.label == "bracket" else scene_with(placed(mug, 300 + n, 240, 0, 2))
        for n in range(5)
    ]
    frames[2] = backdrop(seed=7, shapes=90)
    runs = {}
    for threshold in 0, 0.2, 0.5, 0.9:
        detector = Detector(model, threshold=threshold)
        runs[threshold] = [detector.track(frame) for frame in frames]
    assert len(runs[0.5][-1]) == (12 if model.label == "bracket" else 1) and runs[0][2]
    for least in 0.5, 0.9:
        assert [messages(found, least) for found in runs[0]] == [messages(found) for found in runs[least]]
    assert [[o.score for o in found if o.score >= 0.2] for found in runs[0]] == [
        [o.score for o in found] for found in runs[0.2]
    ]
    assert all(len({o.track for o in found} - {None}) == len(found) for found in runs[0])


def test_a_second_model_does_not_change_the_first_ones_search(bracket_model):
    alone, both = Detector(bracket_model), Detector([bracket_model, "car"])
    for number in range(5):
        frame = scene_with(placed(BRACKET, 130 + number, 130), placed(animal(), 420, 300, 0, 1.5))
        assert (
            messages(alone.track(frame))
            == messages(o for o in both.track(frame) if o.label == "bracket")
            != []
        )


def test_a_score_does_not_depend_on_the_range_searched(model):
    rings = [ring - np.concatenate(model.shapes[0].rings).mean(0) for ring in model.shapes[0].rings]
    picture = filmed(scene_with(placed(rings, 300, 240, 0, 1.6)), np.random.default_rng(0))
    scores = [Detector(model, size=size).detect(picture)[0].score for size in (None, (110, 220), (60, 600))]
    assert scores == pytest.approx([scores[0]] * 3, abs=0.01)


def test_each_phase_keeps_the_objects_pixels_and_drops_clutters(bracket_model):
    def counts(picture):
        counters = Detector(bracket_model).advance(picture, edge_map(picture), None, 0.0).counters
        return [counters[name] for name in ("edge_pixels", "phase_1_survivors", "phase_2_survivors")]

    on_object, on_clutter = (
        counts(paint(backdrop(shapes=0), placed(BRACKET, 300, 240))),
        counts(backdrop(shapes=150)),
    )
    assert on_object[2] > 0.75 * on_object[0] > 0
    assert on_clutter[0] > on_clutter[1] > on_clutter[2] and on_clutter[2] < 0.5 * on_clutter[0]


def test_a_detector_takes_names_and_can_be_reset(bracket_file):
    assert [model.label for model in Detector(["mug", bracket_file]).models] == ["mug", "bracket"]
    detector, one, other = (
        Detector(bracket_file),
        scene_with(placed(BRACKET, 100, 100)),
        scene_with(placed(BRACKET, 530, 390)),
    )
    assert [detector.track(frame)[0].track for frame in (one, one, other)] == [1, 1, 2]
    detector.reset()
    assert detector.track(other)[0].track == 1


@pytest.mark.parametrize(
    "options", [{"size": 100}, {"size": "12"}, {"max_outlines": 0}, {"threshold": "high"}]
)
def test_an_option_of_the_wrong_kind_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Detector("mug", **options)
