"""Rigid parts of known pose."""

import numpy as np
import pytest
from parts import agreement, filmed, rigid_bracket, scene_with, taught
from scenes import BRACKET, backdrop, paint, placed, taught_photo

from streamshape import Detector
from streamshape.geometry.affine import turn

GRIP = np.array([60.0, 35.0])  # from the bracket's origin, which the taught photo has at TAUGHT_AT
TAUGHT_AT = np.array([160.5, 120.5])
DOG_BONE = [np.array([(-70, -30), (-40, -30), (-40, -12), (40, -12), (40, -45), (70, -45)], float)]
DOG_BONE = [np.vstack([DOG_BONE[0], -DOG_BONE[0]])]


@pytest.fixture(scope="module")
def part():
    return rigid_bracket()


@pytest.mark.parametrize(("size_wh", "scales"), [((640, 480), (0.8, 2.2)), ((1281, 961), (2.5, 5))])
def test_the_pose_and_a_named_point_are_exact_and_unbiased(part, size_wh, scales):
    random, detector = np.random.default_rng(0), Detector(part)
    centroid = np.argwhere(taught_photo()[1]).mean(0)[::-1] - TAUGHT_AT
    errors = []
    for seed in range(16):
        place = np.array(size_wh) / 2 + random.uniform(-20, 20, 2)
        angle, scale = random.uniform(-180, 180), random.uniform(*scales)
        picture = paint(backdrop(size_wh, seed), placed(BRACKET, *place, angle, scale))
        (outline,) = detector.detect(filmed(picture, random, blur=1.0, noise=4))
        pose, linear = outline.pose, scale * turn(angle)
        errors.append(
            [
                *((pose.x, pose.y) - (place + linear @ centroid)),
                *(outline.points["grip"] - (place + linear @ GRIP)),
                (pose.angle - angle + 180) % 360 - 180,
            ]
        )
    squares = np.mean(np.square(errors), axis=0)
    assert np.sqrt([squares[:2].sum(), squares[2:4].sum(), squares[4]]).max() < 0.3
    assert np.abs(np.mean(errors, axis=0)).max() < 0.1


def test_a_tilted_part_is_found(part):
    truth = placed([ring @ turn(30) * (1, 0.8) for ring in BRACKET], 320, 240, 50, 1.5)
    (outline,) = Detector(part).detect(scene_with(truth))
    assert agreement(outline, truth) > 0.96


@pytest.mark.parametrize("angle", [0, 70, 200])
@pytest.mark.parametrize("kind", ["mirror image", "look-alike"])
def test_a_part_is_told_from_things_like_it(part, kind, angle):
    other = np.array([(-70, -55), (0, -55), (0, 12), (75, 12), (75, 55), (-70, 55)], float)
    rings = (
        [ring * (-1, 1) for ring in BRACKET] if kind == "mirror image" else [other, BRACKET[1] + (14, -45)]
    )
    truth = placed(BRACKET, 170, 240, angle, 1.2)
    (outline,) = Detector(part).detect(scene_with(truth, placed(rings, 470, 240, angle, 1.2)))
    assert agreement(outline, truth) > 0.96


def test_a_symmetric_parts_angle_does_not_flip():
    detector, random = Detector(taught(DOG_BONE, rigid=True, rotation=180)), np.random.default_rng(0)
    offsets = []
    for number in range(60):
        rings = [] if number in (30, 31) else [placed(DOG_BONE, 250 + 2 * number, 240, 4 * number, 1.3)]
        offsets += [o.pose.angle - 4 * number for o in detector.track(filmed(scene_with(*rings), random))]
    assert len(offsets) == 58 and np.abs((np.subtract(offsets, offsets[0]) + 180) % 360 - 180).max() < 1
