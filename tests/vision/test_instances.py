"""Every instance, with no options: small, thin, faint, touching, and hundreds at once."""

import cv2
import numpy as np
import pytest
from parts import agreement, disc, filmed, rigid_bracket, taught
from scenes import BRACKET, backdrop, paint, placed, taught_photo
from scipy.spatial import distance

import streamshape
from streamshape import Detector
from streamshape.geometry.polygons import fill_rings

CENTROID = np.argwhere(taught_photo()[1]).mean(0)[::-1] - (160.5, 120.5)
CARTON = [np.array([(-60, -40), (60, -40), (60, 40), (-60, 40)], float)]
NEEDLE = [np.array([(-180, -5), (150, -3), (180, 0), (150, 3), (-180, 5)], float)]


def photographed(objects, size_wh=(640, 480), colour=(140, 60, 30), noise=2):
    picture = backdrop(size_wh, shapes=0)
    for rings in objects:
        x0, y0 = np.maximum(np.concatenate(rings).min(0) - 3, 0).astype(int)
        x1, y1 = (np.concatenate(rings).max(0) + 3).astype(int)
        picture[y0:y1, x0:x1] = paint(picture[y0:y1, x0:x1], [ring - (x0, y0) for ring in rings], colour)
    grain = np.random.default_rng(0).integers(0, 2 * noise + 1, picture.shape, np.uint8)
    return cv2.add(cv2.GaussianBlur(picture, (0, 0), 0.7), grain)


def assert_found(outlines, places, within=1.0):
    """One outline at each place, and no other."""
    assert len(outlines) == len(places)
    assert distance.cdist(places, [(o.pose.x, o.pose.y) for o in outlines]).min(1).max() < within


def tray(columns, rows, pitch, scale):
    random = np.random.default_rng(0)
    poses = [
        (*((cell[::-1] + 0.5) * pitch), random.uniform(-180, 180), scale)
        for cell in np.argwhere(np.ones((rows, columns)))
    ]
    return [placed(BRACKET, *pose) for pose in poses], [
        placed([CENTROID[None]], *pose)[0][0] for pose in poses
    ]


def test_three_hundred_are_found_and_followed():
    objects, places = tray(20, 15, 160, 0.8)
    picture, detector = photographed(objects, (3200, 2400)), Detector(rigid_bracket())
    first, second = detector.track(picture), detector.track(picture)
    assert_found(first, places)
    assert_found(second, places)
    assert {o.track for o in second} == set(range(1, 301))
    assert len(Detector(rigid_bracket(), max_outlines=10).detect(picture)) == 10


def test_a_model_that_is_not_rigid_finds_a_crowd_too(bracket_model):
    places = (np.argwhere(np.ones((12, 9))) + 0.5) * (155, 120)
    picture = photographed([placed(BRACKET, *place) for place in places], (1860, 1080))
    assert_found(Detector(bracket_model).detect(picture), places + CENTROID)


def test_the_taught_size_is_sought_in_any_frame_though_the_photo_was_cropped():
    rings = placed(BRACKET, 960.5, 540.5)
    model = streamshape.train(
        [photographed([rings], (1920, 1080))], masks=[fill_rings(rings, (1920, 1080))], rigid=True
    )
    places = np.array([(500, 700), (3300, 2500)])
    picture = photographed([placed(BRACKET, *place) for place in places], (4000, 3000))
    assert_found(Detector(model).detect(picture), places + CENTROID)


def test_parts_of_sixteen_pixels_are_found_as_taught():
    model = taught([ring / 9 for ring in BRACKET], rigid=True, rotation=180)
    objects, places = tray(8, 6, 80, 1 / 9)
    assert not model.notes
    assert_found(Detector(model).detect(photographed(objects)), places)


def test_a_needle_is_found_the_right_way_round():
    rings = placed(NEEDLE, 320, 240)
    model = streamshape.train(
        [photographed([rings])], masks=[fill_rings(rings, (640, 480))], rigid=True, rotation=180
    )
    for angle in range(-170, 180, 50):
        truth = placed(NEEDLE, 310, 245, angle)
        (outline,) = Detector(model).detect(photographed([truth]))
        assert outline.pose.angle == pytest.approx(angle, abs=0.3) and agreement(outline, truth) > 0.85


def test_packed_cartons_each_have_their_own_edges():
    places = placed([(np.argwhere(np.ones((4, 3))) - (1.5, 1)) * (123, 83)], 320, 240, 5)[0]
    outlines = Detector(taught(CARTON, rigid=True)).detect(
        photographed([placed(CARTON, *p, 5) for p in places])
    )
    assert_found(outlines, places)
    assert [outline.pose.scale for outline in outlines] == pytest.approx([1] * 12, abs=0.01)


def test_rings_that_nest_and_interlock_are_each_found():
    ring = [disc(70), disc(54)[::-1]]
    poses = [(200, 240, 0, 2.4), (210, 230, 0, 1), (470, 150, 0, 1), (520, 210, 0, 1)]
    outlines = Detector(taught(ring, rigid=True, rotation=180)).detect(
        photographed([placed(ring, *p) for p in poses])
    )
    assert_found(outlines, [pose[:2] for pose in poses])


@pytest.mark.parametrize("step", [8, -8])
def test_a_step_of_eight_levels_is_enough(step):
    picture = photographed([placed(BRACKET, 300, 240, 40)], colour=np.add((185, 190, 195), step), noise=1)
    assert_found(Detector(rigid_bracket()).detect(picture), placed([CENTROID[None]], 300, 240, 40)[0])


def test_motion_blur_is_survived():
    picture = cv2.blur(photographed([placed(BRACKET, 300, 240, 40)]), (21, 1))
    assert_found(Detector(rigid_bracket()).detect(picture), placed([CENTROID[None]], 300, 240, 40)[0], 3)


@pytest.mark.parametrize(("offset", "gain"), [(29500, 2), (0, 4)], ids=["thermal", "ten bits"])
def test_sixteen_bits_with_an_offset_or_a_stuck_pixel(offset, gain):
    frame = photographed([placed(BRACKET, 300, 240)])[..., 1].astype(np.uint16) * gain + offset
    frame[7, 9], frame[400, 30] = 65535, 0
    assert_found(Detector(rigid_bracket()).detect(frame), [CENTROID + np.array([300, 240])])


def test_a_quarter_may_be_beyond_the_frame():
    picture = photographed([placed(BRACKET, 45, 240)])
    assert_found(Detector(rigid_bracket()).detect(picture), [CENTROID + np.array([45, 240])])


def test_scale_limits_what_is_reported():
    poses = [(110, 110, 0, 0.8), (330, 110, 0, 1.03), (320, 340, 0, 1.25)]
    picture = photographed([placed(BRACKET, *pose) for pose in poses])
    (outline,) = Detector(taught(BRACKET, rigid=True, scale=(0.93, 1.07))).detect(picture)
    assert outline.pose.scale == pytest.approx(1.03, abs=0.005)
    assert len(Detector(rigid_bracket()).detect(picture)) == 3


def test_a_keyed_disc_has_the_right_angle_in_every_frame():
    turns = np.radians(np.linspace(18, 342, 60))
    bore = np.vstack([26 * np.column_stack([np.cos(turns), np.sin(turns)]), [(37, -8), (37, 8)]])
    keyed, random = [disc(70), bore[::-1]], np.random.default_rng(0)
    detector = Detector(taught(keyed, rigid=True, rotation=180))
    for angle in range(-170, 180, 17):
        (outline,) = detector.track(
            filmed(paint(backdrop((320, 240), shapes=0), placed(keyed, 160, 120, angle)), random)
        )
        assert outline.track == 1 and outline.pose.angle == pytest.approx(angle, abs=2)


@pytest.mark.parametrize("speed", [20, 130])
def test_each_part_on_a_belt_has_one_id_of_its_own(speed):
    detector, ids = Detector(rigid_bracket()), {}
    for frame in range(1100 // speed + 2):
        parts = {n: x for n in range(8) if -90 < (x := speed * frame - 230 * n - 80) < 730}
        for outline in detector.track(
            photographed([placed(BRACKET, x, 120, 67 * n) for n, x in parts.items() if x > -40], (640, 240))
        ):
            ids.setdefault(min(parts, key=lambda n: abs(parts[n] - outline.pose.x)), set()).add(outline.track)
    assert len(ids) >= 4 and list(ids.values()) == [{n + 1} for n in range(len(ids))]
