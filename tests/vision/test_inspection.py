"""Made parts: their flaws and measurements, and telling them from others."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from parts import agreement, disc, filmed, rigid_bracket, taught
from scenes import BRACKET, backdrop, paint, placed, taught_photo

import streamshape
from streamshape import Detector
from streamshape.geometry.morphology import distance_to
from streamshape.geometry.polygons import fill_rings, trace_rings
from streamshape.learning.example import cut_example
from streamshape.learning.examples.tightening import without_shadows
from streamshape.vision.inspection.measuring import measure_rings

WALL, BLUE = (185, 190, 195), (140, 60, 30)
POSE = 300.3, 240.6, 37
AREA = 145 * 110 - 95 * 55 - 30 * 22 / 2 - 25 * 25


def photo(*layers, pose=POSE, seed=0):
    """Each layer is rings about the bracket's origin, and a colour."""
    picture = backdrop(shapes=0)
    for rings, colour in layers:
        picture = paint(picture, placed(rings, *pose), colour)
    return filmed(picture, np.random.default_rng(seed), noise=2)


def only(picture, model=None):
    (outline,) = Detector(model or rigid_bracket()).detect(picture)
    return outline


def spot(radius, x, y):
    return placed([disc(radius)], x, y)


def block(x0, y0, x1, y1):
    return [np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)]


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (37, 1), (-112, 0.6), (170, 1.8)])
def test_a_good_part_has_no_flaws_and_its_true_measurements(angle, scale):
    outline = only(photo((BRACKET, BLUE), pose=(300.3, 240.6, angle, scale)))
    assert outline.flaws == []
    assert (outline.measured.length, outline.measured.width) == pytest.approx(
        (145 * scale, 110 * scale), abs=0.3
    )
    assert outline.measured.area == pytest.approx(AREA * scale**2, rel=0.01)


def test_a_part_that_is_slightly_long_is_measured_as_it_is():
    outline = only(photo(([ring * (1.01, 1) for ring in BRACKET], BLUE)))
    assert (outline.measured.length, outline.measured.width) == pytest.approx((146.45, 110), abs=0.3)


@pytest.mark.parametrize(
    ("rings", "colour", "kind", "place", "depth"),
    [
        (spot(4, 10, 55), WALL, "missing", (10, 53.3), 4),
        (spot(4, 10, 55), BLUE, "extra", (10, 56.7), 4),
        (spot(6, 20, 28), WALL, "missing", (20, 28), 6),
        (block(-57, 13, -28, 42), BLUE, "extra", (-42.5, 27.5), 12.5),
        (block(10, 40, 14, 60), WALL, "missing", (12, 47.5), 15),
    ],
    ids=["nick", "burr", "new hole", "no hole", "crack"],
)
def test_a_flaw_has_its_kind_place_and_depth(rings, colour, kind, place, depth):
    (flaw,) = only(photo((BRACKET, BLUE), (rings, colour))).flaws
    assert flaw.kind == kind and flaw.depth == pytest.approx(depth, abs=0.7)
    assert flaw.at == pytest.approx(tuple(placed([np.array([place])], *POSE)[0][0]), abs=1)


def test_the_outline_and_measurements_leave_out_a_broken_end():
    outline = only(photo((BRACKET, BLUE), (block(63, 0, 80, 60), WALL)))
    left = [np.vstack([BRACKET[0][:4], (63, 13.2), (63, 55), BRACKET[0][-1:]]), BRACKET[1]]
    assert agreement(outline, placed(left, *POSE)) > 0.98
    assert outline.measured.length == pytest.approx(133, abs=1)
    assert outline.measured.area == pytest.approx(measure_rings(left).area, rel=0.015)


@pytest.mark.parametrize(("tolerance", "count"), [(3, 1), (6, 0)])
def test_the_tolerance_is_in_taught_pixels(tolerance, count):
    model = replace(rigid_bracket(), options=replace(rigid_bracket().options, tolerance=tolerance))
    nicked = photo((BRACKET, BLUE), (spot(4.5, 10, 55), WALL), pose=(320, 240, 10, 2))
    assert len(only(nicked, model).flaws) == count


def test_what_lies_beyond_the_frame_or_under_another_part_is_no_flaw():
    assert only(photo((BRACKET, BLUE), pose=(585, 240, 0))).flaws == []
    pair = photo((BRACKET, BLUE), (placed(BRACKET, 128, 42), BLUE), pose=(220, 200, 10))
    assert [outline.flaws for outline in Detector(rigid_bracket()).detect(pair)] == [[], []]


def test_uneven_light_and_blur_are_no_flaws():
    picture = photo((BRACKET, BLUE))
    bands = 0.7 + 0.3 * np.sin(np.arange(480)[:, None, None] / 15)
    assert only((picture * bands).astype(np.uint8)).flaws == []
    assert only(cv2.blur(picture, (15, 1))).flaws == []


def with_tab(length):
    return [
        np.vstack([BRACKET[0][:-1], (20, 55), (20, 55 + length), (0, 55 + length), (0, 55), (-70, 55)]),
        BRACKET[1],
    ]


def test_several_good_examples_share_a_view_and_teach_what_may_vary():
    good = [
        placed(with_tab(length), 320, 240, angle) for length, angle in ((3, 0), (6, 100), (9, -50), (7, 175))
    ]
    pictures, masks = (
        [paint(backdrop(shapes=0), rings) for rings in good],
        [fill_rings(rings, (640, 480)) for rings in good],
    )
    model = streamshape.train(pictures, masks=masks, rigid=True, rotation=180)
    assert len(model.views) == 1
    outline = only(photo((with_tab(10), BLUE)), model)
    assert outline.flaws == [] and outline.pose.angle == pytest.approx(POSE[2], abs=0.3)
    assert [flaw.kind for flaw in only(photo((with_tab(22), BLUE)), model).flaws] == ["extra"]
    assert [
        flaw.kind for flaw in only(photo((with_tab(6), BLUE), (spot(4, -40, 55), BLUE)), model).flaws
    ] == ["extra"]


def test_look_alikes_each_get_their_own_parts():
    drilled = [*BRACKET, spot(4, 20, 28)[0][::-1]]
    detector = Detector([rigid_bracket(), taught(drilled, label="drilled", rigid=True, rotation=180)])
    for seed, angle in enumerate(range(0, 360, 50)):
        for rings, label in (BRACKET, "bracket"), (drilled, "drilled"):
            found = detector.detect(photo((rings, BLUE), pose=(320, 240, angle), seed=seed))
            assert [(outline.label, outline.flaws) for outline in found] == [(label, [])]


@pytest.mark.parametrize("rigid", [True, False])
def test_another_hue_is_refused_but_not_another_light(rigid, bracket_model):
    detector, pose = Detector(rigid_bracket() if rigid else bracket_model), (320, 240, 5)
    for colour in (30, 60, 140), (40, 130, 40):
        assert detector.detect(photo((BRACKET, colour), pose=pose)) == []
    picture = photo((BRACKET, BLUE), pose=pose)
    for lit in (
        picture // 2,
        cv2.convertScaleAbs(picture, alpha=1.3),
        cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY),
    ):
        assert len(detector.detect(lit)) == 1


def test_a_model_of_any_colour_that_is_partly_hidden_in_clutter():
    detector = Detector(taught(BRACKET, rigid=True, colour=False))
    truth = placed(BRACKET, 320, 240, 8, 1.3)
    picture = paint(paint(backdrop(), truth, (30, 60, 140)), block(370, 200, 450, 340), (60, 160, 200))
    (outline,) = detector.detect(picture)
    assert agreement(outline, truth) > 0.93
    assert (
        detector.detect(photo(([ring[::-1] * (-1, 1) for ring in BRACKET], BLUE), pose=(320, 240, 0))) == []
    )


def test_a_shadow_in_a_mask_is_no_part_of_the_part():
    picture, mask = taught_photo()
    shade = cv2.GaussianBlur(np.roll(mask, 8, axis=0).astype(np.float32), (0, 0), 7) * ~mask
    picture = paint(
        (backdrop((320, 240), shapes=0) * (1 - 0.4 * shade[..., None])).astype(np.uint8),
        placed(BRACKET, 160.5, 120.5),
    )
    loose = trace_rings(mask | (shade > 0.4))
    example = cut_example("shaded", picture, loose, is_drawing=False)
    assert distance_to(mask)[example.mask].max() > 8
    left = without_shadows(example).mask
    assert distance_to(mask)[left].max() < 3 and distance_to(left)[mask].max() < 3
