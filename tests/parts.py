"""More things to teach and find than the bracket: wiry, jointed, plain and drawn ones."""

from functools import cache

import cv2
import numpy as np
from scenes import BRACKET, backdrop, overlap, paint, taught_photo

import streamshape
from streamshape.geometry.polygons import fill_rings, trace_rings

FRAME = (640, 480)


def taught(rings, **options):
    picture, mask = taught_photo(rings)
    return streamshape.train([picture], masks=[mask], **options)


@cache
def rigid_bracket():
    """Its point `grip` is at (60, 35) from the bracket's origin."""
    return taught(BRACKET, label="bracket", rigid=True, rotation=180, points={"grip": (220.5, 155.5)})


def filmed(picture, random, blur=0.8, noise=3):
    noisy = cv2.GaussianBlur(picture, (0, 0), blur) + random.normal(0, noise, picture.shape)
    return noisy.round().clip(0, 255).astype(np.uint8)


def agreement(outline, rings):
    return overlap(outline.mask(), fill_rings(rings, outline.frame_size_wh))


def disc(radius, count=96):
    turns = np.arange(count) * 2 * np.pi / count
    return radius * np.column_stack([np.cos(turns), np.sin(turns)])


def stroked(bars):
    """Rings round bars of (start, end, width), about the origin."""
    canvas = np.zeros((1000, 1000), np.uint8)
    for start, end, width in bars:
        ends = (np.round(np.array(point) * 3 + 500).astype(int).tolist() for point in (start, end))
        cv2.line(canvas, *ends, 1, 3 * width)
    return [(ring[::4] - 500) / 3 for ring in trace_rings(canvas > 0) if len(ring) > 40]


def stool(azimuth):
    """A wire frame with a back, seen from a little above."""
    cos, sin = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
    camera = np.array([[cos, 0, sin], [0.35 * sin, 0.94, -0.35 * cos]])
    feet = [(-40, -30), (40, -30), (40, 30), (-40, 30)]
    bars = [((x, 75, z), (x, -80 if z > 0 else 0, z)) for x, z in feet]
    bars += [((*a[:1], 0, a[1]), (*b[:1], 0, b[1])) for a, b in zip(feet, feet[1:] + feet[:1], strict=True)]
    bars += [((-40, height, 30), (40, height, 30)) for height in (-80, -45)]
    return stroked([(camera @ start, camera @ end, 6) for start, end in bars])


def animal(stride=0.0, neck=0.0, build=1.0):
    legs = [((x, 0), (x + side * stride, 62), 11) for x, side in ((-45, 1), (-22, -1), (22, 1), (45, -1))]
    head = np.array([72 + neck / 2, -58 + neck])
    body = [
        ((-38, -5), (38, -5), round(40 * build)),
        ((42, -12), head, 16),
        (head, head + np.array([20, 8]), 15),
    ]
    return stroked([*legs, *body, ((-55, -15), (-80, -35), 5)])


@cache
def walking_animal(colour):
    pictures, masks = zip(*map(taught_photo, [animal(), animal(16, 14), animal(-14, -8)]), strict=True)
    return streamshape.train(list(pictures), masks=list(masks), colour=colour)


def drawing(rings):
    return paint(
        np.full((300, 360, 3), 255, np.uint8), [ring * 1.5 + (180, 150) for ring in rings], (30, 30, 30)
    )


def scene_with(*objects, seed=0, colour=(140, 60, 30)):
    picture = backdrop(FRAME, seed)
    for rings in objects:
        picture = paint(picture, rings, colour)
    return picture
