"""A camera that stands still, and ids that can be counted."""

import numpy as np
import pytest
from parts import agreement, animal, filmed, rigid_bracket, scene_with, walking_animal
from scenes import BRACKET, backdrop, paint, placed

from streamshape import Detector
from streamshape.vision.features.edges import edge_map
from streamshape.vision.schedule import QUICK_EVERY


def steps(model, frames):
    detector, state = Detector(model), None
    for number, frame in enumerate(frames):
        step = detector.advance(frame, edge_map(frame), state, number / 30)
        state = step.state
        yield step


def test_the_standing_scenes_edges_are_not_sorted_and_a_parked_object_stays(bracket_model):
    parked, wall = placed(BRACKET, 520, 380), backdrop(shapes=80)
    frames = [paint(paint(wall, parked), placed(BRACKET, 100 + 8 * n, 120)) for n in range(14)]
    first, *_, last = found = list(steps(bracket_model, frames))
    assert [sorted(outline.track for outline in step.outlines) for step in found] == [[1, 2]] * 14
    assert last.counters["edge_pixels"] < 0.6 * first.counters["edge_pixels"]


def test_nothing_is_searched_while_nothing_changes_but_a_small_change_shows():
    random, wall = np.random.default_rng(0), backdrop(shapes=0)
    still, nudged = (paint(wall, placed(BRACKET, x, 240, 30)) for x in (300, 300.7))
    found = list(steps(rigid_bracket(), [filmed(p, random, noise=1) for p in [still] * 6 + [nudged]]))
    assert [step.counters.get("edge_pixels", 0) > 0 for step in found] == [True, True, *[False] * 4, True]
    assert [[outline.track for outline in step.outlines] for step in found] == [[1]] * 7
    assert found[6].outlines[0].pose.x - found[5].outlines[0].pose.x == pytest.approx(0.7, abs=0.1)


def test_an_object_that_stops_is_not_taken_into_the_scene():
    detector, random = Detector(walking_animal(colour=False)), np.random.default_rng(0)
    for number in range(40):
        truth = placed(animal(), 150 + 12 * min(number, 14), 240, 0, 0.5)
        (outline,) = detector.track(filmed(scene_with(truth), random, noise=6))
        assert outline.track == 1 and agreement(outline, truth) > 0.7


def test_those_that_meet_and_turn_back_are_known_by_their_colours():
    detector, wall, ids = Detector(walking_animal(colour=False)), backdrop(shapes=0), []
    for number in range(45):
        apart = 10 + 5 * abs(number - 24)
        one, other = (
            placed(animal(12 * np.sin(number)), 320 + side * apart, 240 + 3 * side, 0, 0.5)
            for side in (-1, 1)
        )
        outlines = detector.track(paint(paint(wall, one, (30, 30, 150)), other, (120, 50, 20)))
        if number in (8, 44):
            ids.append([outline.track for outline in sorted(outlines, key=lambda outline: outline.pose.x)])
    assert ids[0] == ids[1] and len(ids[0]) == 2


def test_a_moving_camera_loses_nothing(bracket_model):
    world, detector = (
        paint(backdrop((900, 480), shapes=120), placed(BRACKET, 450, 240)),
        Detector(bracket_model),
    )
    for left in [0] * 8 + [*range(0, 200, 20)] + [200] * 8:
        (outline,) = detector.track(world[:, left : left + 640])
        assert outline.track == 1 and agreement(outline, placed(BRACKET, 450 - left, 240)) > 0.95


def test_a_moving_camera_finds_a_second_object_at_the_next_quick_search(bracket_model):
    detector, counts = Detector(bracket_model), []
    world = paint(backdrop((900, 480), shapes=120), placed(BRACKET, 300, 150))
    for number in range(QUICK_EVERY + 2):
        picture = paint(world, placed(BRACKET, 500, 330)) if number else world
        counts.append(len(detector.track(picture[:, 20 * number : 20 * number + 640])))
    assert counts[0] == 1 and counts[QUICK_EVERY:] == [2, 2]


@pytest.mark.parametrize(("speed", "pitch"), [(25, 230), (130, 230), (170, 1200)])
def test_each_part_on_a_belt_has_one_id_from_its_first_whole_frame(speed, pitch):
    detector, wall, ids = Detector(rigid_bracket()), backdrop(shapes=0), {}
    for number in range(24):
        places = {n: x for n in range(20) if -90 < (x := speed * number - pitch * n - 80) < 730}
        picture = wall
        for n, x in places.items():
            picture = paint(picture, placed(BRACKET, x, 240, 77 * n))
        outlines = detector.track(picture)
        for n, x in places.items():
            if 95 < x < 545:
                (outline,) = (outline for outline in outlines if abs(outline.pose.x - x) < 40)
                ids.setdefault(n, set()).add(outline.track)
    assert all(len(own) == 1 for own in ids.values()) and len(set.union(*ids.values())) == len(ids) > 1
