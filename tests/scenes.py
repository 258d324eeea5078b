"""Generated parts and scenes of known pose, for every test that needs something to find."""

import cv2
import numpy as np

from streamshape.geometry.polygons import fill_rings

BRACKET = [
    np.array([(-70, -55), (-20, -55), (-20, 0), (45, 0), (75, 22), (75, 55), (-70, 55)], float),
    np.array([(-55, 15), (-55, 40), (-30, 40), (-30, 15)], float),
]
OVERSAMPLING = 4


def placed(rings, x, y, angle=0.0, scale=1.0):
    """The rings turned clockwise by `angle` degrees about their origin, which then goes to (x, y)."""
    cos, sin = scale * np.cos(np.radians(angle)), scale * np.sin(np.radians(angle))
    return [ring @ np.array([[cos, sin], [-sin, cos]]) + (x, y) for ring in rings]


def backdrop(size_wh=(640, 480), seed=0, shapes=25):
    """A light wall with small blobs and strokes on it; `shapes=0` leaves it blank."""
    random = np.random.default_rng(seed)
    picture = np.full((size_wh[1], size_wh[0], 3), (185, 190, 195), np.uint8)
    for _ in range(shapes):
        centre = random.integers(0, size_wh).tolist()
        colour = random.integers(110, 250, 3).tolist()
        axes = random.integers(4, 35, 2).tolist()
        cv2.ellipse(picture, centre, axes, random.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
        cv2.line(picture, centre, (centre + random.integers(-60, 60, 2)).tolist(), colour, 2, cv2.LINE_AA)
    return picture


def paint(picture, rings, colour=(140, 60, 30)):
    """A copy of the picture with the rings filled, anti-aliased without bias."""
    height, width = picture.shape[:2]
    x0, y0 = np.clip(np.floor(np.concatenate(rings).min(0)) - 1, 0, (width - 1, height - 1)).astype(int)
    x1, y1 = np.clip(np.ceil(np.concatenate(rings).max(0)) + 2, (x0 + 1, y0 + 1), (width, height)).astype(int)
    fine = [(ring - (x0, y0) + 0.5) * OVERSAMPLING - 0.5 for ring in rings]
    inside = fill_rings(fine, ((x1 - x0) * OVERSAMPLING, (y1 - y0) * OVERSAMPLING)).astype(np.float32)
    cover = cv2.resize(inside, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)[..., None]
    painted = picture.copy()
    painted[y0:y1, x0:x1] = np.round(picture[y0:y1, x0:x1] * (1 - cover) + cover * colour)
    return painted


def taught_photo(rings=BRACKET):
    """A photo of the part and its mask."""
    rings = placed(rings, 160.5, 120.5)
    return paint(backdrop((320, 240), seed=1, shapes=6), rings), fill_rings(rings, (320, 240))


def moving_part(count, size_wh=(640, 480), rings=BRACKET):
    """Frames of the part circling slowly over a still backdrop, each with its true rings."""
    wall = backdrop(size_wh)
    width, height = size_wh
    for number in range(count):
        phase = number / 25
        x, y = width * (0.5 + 0.15 * np.sin(phase)), height * (0.5 + 0.1 * np.cos(phase))
        truth = placed(rings, x, y, 10 * np.sin(phase), height / 480)
        yield paint(wall, truth), truth


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()
