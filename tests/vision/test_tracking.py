"""Frame after frame."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from parts import agreement, animal, filmed, rigid_bracket, scene_with, walking_animal
from scenes import BRACKET, backdrop, moving_part, paint, placed

from streamshape import Detector
from streamshape.vision.features.edges import edge_map


def test_a_moving_outline_does_not_lag(bracket_model):
    detector = Detector(bracket_model)
    for number in range(25):
        truth = placed(BRACKET, 100 + 17 * number, 200 + 3 * number, number - 12)
        (outline,) = detector.track(scene_with(truth))
        assert outline.track == 1 and agreement(outline, truth) > 0.96


def test_a_still_outline_does_not_jitter(bracket_model):
    detector, random = Detector(bracket_model), np.random.default_rng(0)
    picture = scene_with(placed(BRACKET, 300.3, 240.6, 7, 1.3))
    outlines = [detector.track(filmed(picture, random))[0] for _ in range(20)][3:]
    assert np.std([(o.pose.x, o.pose.y) for o in outlines], axis=0).max() < 0.05
    assert np.std([o.box for o in outlines], axis=0).max() < 0.3


def test_a_kept_fit_ends_on_the_frame_in_which_the_object_is_covered(bracket_model):
    detector, picture = Detector(bracket_model), scene_with(placed(BRACKET, 300, 240, 0, 1.5))
    covered = cv2.rectangle(picture.copy(), (330, 200), (450, 360), (90, 170, 90), -1)
    *_, whole, hidden = (detector.track(frame)[0] for frame in [picture] * 3 + [covered])
    assert whole.coverage > 0.95 and hidden.coverage < 0.85


def test_ids_hold_through_a_crossing(bracket_model):
    detector, ids = Detector(bracket_model), []
    for number in range(44):
        one, other = placed(BRACKET, 100 + 10 * number, 220), placed(BRACKET, 540 - 10 * number, 262)
        outlines = detector.track(paint(scene_with(one), other, (150, 70, 40)))
        if number in (0, 43):
            ids.append(
                [
                    max(outlines, key=lambda o, truth=truth: agreement(o, truth)).track
                    for truth in (one, other)
                ]
            )
    assert ids[0] == ids[1] and len(set(ids[0])) == 2


@pytest.mark.parametrize("gap", [backdrop(), backdrop(seed=9, shapes=200)], ids=["leaves", "cut"])
def test_the_outline_stops_at_once_and_returns_with_its_id(bracket_model, gap):
    detector, picture = Detector(bracket_model), scene_with(placed(BRACKET, 300, 240))
    found = [[o.track for o in detector.track(frame)] for frame in [picture] * 4 + [gap] * 8 + [picture] * 2]
    assert found == [[1]] * 4 + [[]] * 8 + [[1]] * 2


def test_an_id_is_not_reused_after_a_long_absence(bracket_model):
    detector, picture = Detector(bracket_model), scene_with(placed(BRACKET, 300, 240))
    found = [detector.track(frame, time=n) for n, frame in enumerate([picture, *[backdrop()] * 14, picture])]
    assert (found[0][0].track, found[-1][0].track) == (1, 2)


@pytest.mark.parametrize("arrival", [4, 5, 6])
def test_a_new_object_is_found_in_its_first_frame(bracket_model, arrival):
    detector, first, second = Detector(bracket_model), placed(BRACKET, 150, 150), placed(BRACKET, 450, 330)
    counts = [len(detector.track(scene_with(first, *[second] * (n >= arrival)))) for n in range(arrival + 3)]
    assert counts == [1] * arrival + [2] * 3


def test_the_rings_follow_legs_and_neck():
    detector = Detector(walking_animal(colour=True))
    for number in range(24):
        truth = placed(
            animal(20 * np.sin(number / 3), 18 * np.sin(number / 5)), 220 + 6 * number, 240, 0, 1.6
        )
        (outline,) = detector.track(scene_with(truth))
        assert outline.track == 1 and agreement(outline, truth) > 0.85
    for neck in [0] * 4 + [*range(3, 19, 3)]:
        (outline,) = detector.track(scene_with(placed(animal(0, neck), 360, 240, 0, 1.6)))
        (head,) = placed([np.array([[82 + neck / 2, -54 + neck]])], 360, 240, 0, 1.6)[0].astype(int)
        column = np.flatnonzero(outline.mask()[head[1] - 30 : head[1] + 30, head[0]])
        assert not neck or abs(column.mean() - 30) < 3


def test_a_reused_buffer_and_a_workers_packed_state_change_nothing(bracket_model):
    own, worker, state, buffer = Detector(bracket_model), Detector(bracket_model), None, backdrop()
    for number, (frame, _) in enumerate(moving_part(8)):
        buffer[:] = frame
        step = worker.advance(frame, edge_map(frame), state, number / 30)
        state = step.state
        assert [o.to_message() for o in own.track(buffer, number / 30)] == [
            o.to_message() for o in step.outlines
        ]
        assert step.counters["confirmed"] == (number > 0) and step.counters["phase_2_survivors"] > 0


def test_a_change_of_frame_size_is_survived(bracket_model):
    detector, picture = Detector(bracket_model), scene_with(placed(BRACKET, 300, 240))
    (large,), (small,) = detector.track(picture), detector.track(cv2.resize(picture, (320, 240)))
    assert small.track == large.track and small.pose.scale == pytest.approx(large.pose.scale / 2, rel=0.02)


def test_after_warming_up_no_frame_compiles_anything(bracket_file, tmp_path):
    rigid_bracket().save(tmp_path / "rigid.shape")
    cv2.imwrite(
        str(tmp_path / "parts.png"), scene_with(placed(BRACKET, 130, 130), placed(BRACKET, 400, 300, 90))
    )
    script = """
import sys, cv2, streamshape
from streamshape.demo.scene import DemoScene
from streamshape.vision.kernel import KERNELS
from streamshape.vision.kernel_cache import kernels_are_cached
models = [streamshape.load(sys.argv[1]), streamshape.load("mug"), streamshape.load(sys.argv[2])]
detector = streamshape.Detector(models, region=(3, 3, 630, 470))
detector.warm_up()
compiled = [len(kernel.signatures) for kernel in KERNELS]
for number in range(5):
    frame = DemoScene().frame(number)
    frame.flags.writeable = False
    assert detector.track(frame[:, ::-1] if number % 2 else frame)
for number in range(4):
    assert detector.track(cv2.imread(sys.argv[3]))
assert [len(kernel.signatures) for kernel in KERNELS] == compiled and kernels_are_cached()
"""
    subprocess.run(
        [sys.executable, "-c", script, bracket_file, tmp_path / "rigid.shape", tmp_path / "parts.png"],
        check=True,
    )
