"""One picture at a time."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from parts import FRAME, agreement, animal, disc, drawing, filmed, scene_with, stool, stroked, taught
from scenes import BRACKET, backdrop, paint, placed, taught_photo

import streamshape
from streamshape import Detector
from streamshape.errors import InputError
from streamshape.geometry.polygons import fill_rings
from streamshape.model.score import Score


@pytest.fixture(scope="module")
def animal_model():
    drawings = [animal(), animal(12, 8, 0.85), animal(-10, -6, 1.15), animal(5, 14), animal(-6, 0, 0.9)]
    pictures = [drawing(rings) for rings in drawings]
    pictures[2] = pictures[2][:, ::-1]
    return streamshape.train(pictures, label="animal")


@pytest.mark.parametrize(("scale", "angle"), [(0.6, 0), (1, -15), (1.7, 18), (2.8, 5)])
def test_any_size_is_found_with_its_hole(bracket_model, scale, angle):
    truth = placed(BRACKET, 330, 235, angle, scale)
    (outline,) = Detector(bracket_model).detect(scene_with(truth))
    assert agreement(outline, truth) > 0.95 and len(outline.rings) == 2
    assert outline.pose.scale == pytest.approx(scale, rel=0.01) and outline.pose.angle == pytest.approx(
        angle, abs=0.5
    )
    assert outline.track is None and outline.coverage > 0.9 and outline.fit_error < 0.5


@pytest.mark.parametrize("kind", ["wall", "clutter", "noise", "grid", "one pixel", "sliver"])
def test_nothing_is_found_where_nothing_is(bracket_model, animal_model, kind):
    picture = {
        "wall": backdrop(shapes=0),
        "clutter": backdrop(seed=5, shapes=150),
        "noise": np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8),
        "grid": (np.indices((480, 640)) // 12).sum(0).astype(np.uint8) % 2 * 255,
        "one pixel": np.zeros((1, 1), np.uint8),
        "sliver": backdrop((4000, 3)),
    }[kind]
    assert Detector([bracket_model, animal_model]).detect(picture) == []
    poor = Detector(bracket_model, threshold=0).detect(picture)
    assert poor and [o.score for o in poor] == sorted((o.score for o in poor), reverse=True)


@pytest.mark.parametrize("scale", [0.7, 1, 1.5, 2.5])
def test_the_gate_passes_a_plain_object_on_a_bare_ground(animal_model, scale):
    truth = placed(animal(3, 4), 320, 240, 0, scale)
    (outline,) = Detector(animal_model).detect(paint(backdrop(shapes=0), truth))
    assert agreement(outline, truth) > 0.9


def test_an_object_in_two_pieces_gets_one_outline():
    pieces = [disc(38) - (50, 0), np.array([(10, -45), (85, -30), (60, 45), (10, 30)], float)]
    truth = placed(pieces, 320, 240, 5, 1.4)
    (outline,) = Detector(taught(pieces)).detect(scene_with(truth))
    assert agreement(outline, truth) > 0.95 and len(outline.rings) == 2


def test_of_two_like_models_each_object_gets_its_own(bracket_model):
    notched = [
        np.vstack([BRACKET[0][:6], [(30, 55), (30, 30), (0, 30), (0, 55)], BRACKET[0][6:]]),
        BRACKET[1],
    ]
    detector = Detector([bracket_model, taught(notched, label="notched")])
    found = detector.detect(scene_with(placed(BRACKET, 170, 240, 5, 1.3), placed(notched, 470, 240, -5, 1.3)))
    assert [o.label for o in sorted(found, key=lambda o: o.pose.x)] == ["bracket", "notched"]


def test_a_third_hidden_keeps_its_whole_outline(bracket_model):
    truth = placed(BRACKET, 300, 240, 0, 1.5)
    picture = scene_with(truth)
    cv2.rectangle(picture, (318, 120), (470, 380), (90, 170, 120), -1)
    (outline,) = Detector(bracket_model).detect(picture)
    whole = Detector(bracket_model).detect(scene_with(truth))[0]
    assert agreement(outline, truth) > 0.9 and 0.55 < outline.coverage < 0.85
    hidden = np.isnan(outline.landmarks[:, 0])
    assert hidden[whole.landmarks[:, 0] > 340].all() and not hidden[whole.landmarks[:, 0] < 300].any()


def test_an_object_partly_out_of_the_frame_is_clipped_to_it(bracket_model):
    truth = placed(BRACKET, 590, 240, 0, 1.5)
    (outline,) = Detector(bracket_model).detect(scene_with(truth))
    assert agreement(outline, truth) > 0.93 and outline.box[2] == 639.5 and np.isnan(outline.landmarks).any()


def test_touching_instances_stay_apart(bracket_model):
    truths = [placed(BRACKET, 200, 200), placed(BRACKET, 345, 215), placed(BRACKET, 215, 310)]
    outlines = Detector(bracket_model).detect(scene_with(*truths))
    assert len(outlines) == 3
    assert all(max(agreement(outline, truth) for outline in outlines) > 0.9 for truth in truths)


def test_several_models_each_find_their_own(bracket_model, animal_model):
    truths = {"bracket": placed(BRACKET, 120, 130), "animal": placed(animal(8, 4), 420, 300, 0, 1.6)}
    outlines = Detector([bracket_model, animal_model]).detect(scene_with(*truths.values()))
    assert sorted(outline.label for outline in outlines) == ["animal", "bracket"]
    assert all(agreement(outline, truths[outline.label]) > 0.85 for outline in outlines)


@pytest.mark.parametrize("gains", [(0.5, 0.5, 0.5), (1.3, 1.3, 1.3), (0.75, 1, 1.2)])
def test_a_change_of_light_is_survived(bracket_model, gains):
    truth = placed(BRACKET, 300, 240, 10, 1.2)
    (outline,) = Detector(bracket_model).detect(
        (scene_with(truth) * np.array(gains)).clip(0, 255).astype(np.uint8)
    )
    assert agreement(outline, truth) > 0.95


def test_the_taught_colour_scores_higher(bracket_model):
    truth, detector = placed(BRACKET, 300, 240), Detector(bracket_model, threshold=0)
    same, other = (
        detector.detect(scene_with(truth, colour=c))[0].score for c in ((140, 60, 30), (30, 60, 140))
    )
    assert same > other


@pytest.mark.parametrize("side", [1, -1])
def test_drawings_find_another_pose_facing_either_way(animal_model, side):
    truth = placed([ring * (side * 1.1, 1) for ring in animal(14, 10, 1.05)], 320, 250, 8, 1.7)
    (outline,) = Detector(animal_model).detect(scene_with(truth, seed=2, colour=(40, 90, 130)))
    assert agreement(outline, truth) > 0.9 and outline.pose.mirrored == (side < 0)


def standing(swing=0.0, has_head=True):
    """The animal, with one foreleg swung by so many degrees; and that leg's foot."""
    foot = np.array([45, 10]) + 52 * np.array([np.sin(np.radians(swing)), np.cos(np.radians(swing))])
    legs = [*(((x, 0), (x, 62), 11) for x in (-45, -22, 22)), ((45, 10), foot, 11)]
    head = [((42, -12), (72, -58), 16), ((72, -58), (92, -50), 15)] * has_head
    rings = stroked([*legs, *head, ((-38, -5), (38, -5), 40), ((-55, -15), (-80, -35), 5)])
    return placed(rings, 320, 250, 0, 1.8), foot * 1.8 + (320, 250)


@pytest.mark.parametrize("swing", [20, 35, 50])
def test_landmarks_follow_a_limb_that_swings(animal_model, swing):
    (straight, foot), (swung, moved_foot) = standing(), standing(swing)
    (before,), (after,) = (
        Detector(animal_model).detect(scene_with(each, seed=2)) for each in (straight, swung)
    )
    on_foot = np.linalg.norm(before.landmarks - foot, axis=1) < 15
    assert on_foot.any() and agreement(after, swung) > 0.95
    assert (np.linalg.norm(after.landmarks[on_foot] - moved_foot, axis=1) < 20).all()


def test_landmarks_on_a_missing_part_are_absent(animal_model):
    (whole,), (headless,) = (
        Detector(animal_model).detect(scene_with(standing(has_head=has)[0], seed=2)) for has in (True, False)
    )
    on_head, on_rump = whole.landmarks[:, 1] < 185, (whole.landmarks < (300, 260)).all(1)
    is_absent = np.isnan(headless.landmarks[:, 0])
    assert is_absent[on_head & ~on_rump].all() and (on_head & ~on_rump).sum() >= 3
    assert on_rump.any() and not is_absent[on_rump].any()


@pytest.mark.parametrize(
    "places",
    [
        [(250, 280, 2.4), (560, 70, 0.55), (570, 400, 0.6)],
        [(110 + 190 * column, 130 + 200 * row, 1.1) for column in range(3) for row in range(2)],
    ],
    ids=["small and large", "side by side"],
)
def test_drawings_find_every_instance(animal_model, places):
    truths = [placed(animal(), x, y, 0, scale) for x, y, scale in places]
    outlines = Detector(animal_model).detect(scene_with(*truths))
    assert len(outlines) == len(truths)
    assert all(max(agreement(outline, truth) for outline in outlines) > 0.85 for truth in truths)


def test_only_a_grey_frame_gets_its_allowance(animal_model):
    picture = scene_with(placed(animal(), 320, 240, 0, 1.5))
    plain = replace(animal_model, score=Score({"grey_frame": 1.0}, 0.5))
    for frame, odds in (picture, 0.5), (picture[..., 1], 1.5):
        assert Detector(plain).detect(frame)[0].score == pytest.approx(1 / (1 + np.exp(-odds)))


def test_a_wire_frame_is_found_between_its_taught_views():
    pictures, masks = zip(*(taught_photo(stool(azimuth)) for azimuth in range(10, 190, 20)), strict=True)
    detector = Detector(streamshape.train(list(pictures), masks=list(masks)))
    seen = []
    for azimuth in range(20, 82, 2):
        truth = placed(stool(azimuth), 320, 240, 0, 1.5)
        (outline,) = detector.track(scene_with(truth, seed=4))
        assert agreement(outline, truth) > 0.7 and len(outline.rings) > 2
        seen.append((outline.track, outline.view))
    assert {track for track, _ in seen} == {1} and len({view for _, view in seen}) > 2


@pytest.mark.parametrize("rings", [[disc(60)], [disc(60), disc(50)[::-1]]], ids=["disc", "rim"])
def test_plain_shapes_work(rings):
    truth = placed(rings, 250, 260, 0, 1.4)
    (outline,) = Detector(taught(rings)).detect(scene_with(truth, seed=1))
    assert agreement(outline, truth) > 0.92


def test_a_loose_mask_gives_a_tight_outline():
    picture, mask = taught_photo(BRACKET[:1])
    loose = cv2.dilate(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13)))
    truth = placed(BRACKET[:1], 300, 240, 0, 1.3)
    (outline,) = Detector(streamshape.train([picture], masks=[loose])).detect(scene_with(truth))
    assert agreement(outline, truth) > 0.96


def test_region_limits_the_search_and_keeps_the_frames_coordinates(bracket_model):
    left, right = placed(BRACKET, 130, 130), placed(BRACKET, 480, 330)
    picture = scene_with(left, right)
    (outline,) = Detector(bracket_model, region=(341, 203, 640, 480)).detect(picture)
    assert agreement(outline, right) > 0.96
    assert Detector(bracket_model, region=(900, 900, 1000, 1000)).detect(picture) == []


def test_size_reaches_below_the_default_range(bracket_model):
    truth = placed(BRACKET, 900, 500, 0, 0.45)
    (outline,) = Detector(bracket_model, size=(50, 90)).detect(paint(backdrop((1920, 1080)), truth))
    assert agreement(outline, truth) > 0.9


def test_frames_as_cameras_give_them_have_the_same_outline(bracket_model):
    picture = scene_with(placed(BRACKET, 300, 240))
    frozen = picture.copy()
    frozen.flags.writeable = False
    forms = [
        frozen,
        np.dstack([picture, picture[..., 0]]),
        picture.astype(np.uint16) << 4,
        np.repeat(picture, 2, 1)[:, ::2],
    ]
    expected = Detector(bracket_model).detect(picture)[0].to_message()
    assert all(Detector(bracket_model).detect(form)[0].to_message() == expected for form in forms)
    assert Detector(bracket_model, rgb=True).detect(picture[..., ::-1])[0].to_message() == expected


@pytest.mark.parametrize("options", [{"threshold": 2}, {"size": (50, 10)}, {"region": (5, 5, 5, 9)}])
def test_wrong_options_are_refused(bracket_model, options):
    with pytest.raises(InputError, match=next(iter(options))):
        Detector(bracket_model, **options)


def test_each_edge_pixel_is_labelled_object_or_clutter(bracket_model):
    truth = placed(BRACKET, 300, 240, 0, 1.5)
    steps = Detector(bracket_model).explain(filmed(scene_with(truth), np.random.default_rng(0)))
    columns, rows = steps.edge_pixels.astype(int).T
    cell = np.ones((9, 9), np.uint8)  # at this size, an edge pixel is 8 of the frame's across
    on_object = cv2.dilate(fill_rings(truth, FRAME).view(np.uint8), cell)[rows, columns] > 0
    assert steps.is_object[on_object].mean() > 0.85 and steps.is_object[~on_object].mean() < 0.03
    counts = [len(left) for left in [steps.edge_pixels, *steps.survivors]]
    assert (
        counts == sorted(counts, reverse=True)
        and counts[2] < 0.7 * counts[0]
        and counts[-1] > 0.4 * on_object.sum()
    )
