"""What a still camera shows when nothing is there, and so what in a frame has moved."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.features.pyramid import Motion, Pyramid
from streamshape.vision.kernel import kernel
from streamshape.vision.options import Box
from streamshape.vision.tracks import StandingScene, Tracks

LEAST_CHANGE, CHANGE_PER_NOISE = 4, 3  # levels; and more for each that a typical cell changes by
MOVED_LEVELS = (17, 38)  # from the standing scene: from surely not moved, to surely moved
SETTLING_FRAMES = 6  # for which a change is searched; what then stays, under no track, joins the scene
STILL = 0.2  # share of the cells outside all tracks that may differ from the scene of a still camera
SWEEP_EVERY = 60  # frames: a search of everything, for whatever came to stand there unnoticed
NEWS_REACH = 5  # cells round the core of what is new, as the rest of it may be thin or faint
BOX_MARGIN = 0.15  # of a track's longer side
_REACH = np.ones((3, 3), np.uint8)


def thumbnail(pyramid: Pyramid) -> Image:
    return pyramid.image(pyramid.octave + 1)


def is_unchanged(picture: Image, before: Image) -> bool:
    return picture.shape == before.shape and bool(
        cv2.norm(picture, before, cv2.NORM_INF) <= _change_level(picture, before)
    )


def observe(pyramid: Pyramid, tracks: Tracks) -> tuple[Pyramid, Tracks]:
    """The frame with its motion, unless the camera or the light has changed; and the scene with the frame in.

    Where objects are expected stays in the search, and out of the scene.
    """
    picture, cell, scene = thumbnail(pyramid), 2 ** (pyramid.octave + 1), tracks.scene
    if scene is None or scene.picture.shape != picture.shape:
        return pyramid, replace(
            tracks, scene=StandingScene(picture, picture, np.zeros(picture.shape[:2], np.uint8))
        )
    held = _under([track.expected_box for track in tracks.accepted.tracks], cell, picture.shape)
    standing, ages, level = scene.picture.copy(), scene.ages.copy(), _change_level(picture, scene.latest)
    moved, active, strange = _take_in(picture, scene.latest, standing, ages, held, level)
    if strange <= STILL:
        searched = cv2.dilate(active, _REACH) | held if tracks.frame % SWEEP_EVERY else None
        pyramid = pyramid.with_motion(Motion(moved, searched, cell))
    return pyramid, replace(tracks, scene=StandingScene(standing, picture, ages))


def under_boxes(motion: Motion, boxes: Sequence[Box]) -> Array:
    """uint8: 1 on the cells that the boxes cover, with a margin."""
    return _under(boxes, motion.cell, motion.moved.shape)


def _under(boxes: Sequence[Box], cell: int, shape: tuple[int, ...]) -> Array:
    return _fill_boxes(np.array(boxes, float).reshape(-1, 4) / cell, shape[0], shape[1])


def news_outside(motion: Motion, explained: Sequence[Box]) -> Array:
    """uint8: 1 on and round whatever sizeable has moved, outside those boxes."""
    cores = cv2.erode(((motion.moved > 127) > under_boxes(motion, explained)).view(np.uint8), _REACH)
    return cv2.dilate(cores, _REACH, iterations=NEWS_REACH)


def _change_level(picture: Image, before: Image) -> int:
    changes = np.sort(cv2.absdiff(picture[::7, ::7], before[::7, ::7]), axis=None)
    return LEAST_CHANGE + CHANGE_PER_NOISE * min(int(changes[len(changes) // 2]), 3)


@kernel
def _fill_boxes(boxes: Array, height: int, width: int) -> Array:
    held = np.zeros((height, width), np.uint8)
    for x0, y0, x1, y1 in boxes:
        margin = BOX_MARGIN * max(x1 - x0, y1 - y0) + 1
        for y in range(max(int(y0 - margin), 0), min(int(y1 + margin) + 1, height)):
            for x in range(max(int(x0 - margin), 0), min(int(x1 + margin) + 1, width)):
                held[y, x] = 1
    return held


@kernel
def _take_in(
    picture: Image, latest: Image, standing: Image, ages: Array, held: Array, level: int
) -> tuple[Array, Array, float]:
    """Updates `standing` and `ages`. Returns how surely each cell has moved, to 255; whether it is worth
    searching; and the share of those under no track that have moved.
    """
    moved, active = np.empty(ages.shape, np.uint8), np.empty(ages.shape, np.uint8)
    now, then, scene = picture.reshape(-1), latest.reshape(-1), standing.reshape(-1)
    age, is_held, out, wanted = ages.reshape(-1), held.reshape(-1), moved.reshape(-1), active.reshape(-1)
    (low, high), strange, free = MOVED_LEVELS, 0, 1
    for i in range(len(age)):
        change = gap = 0
        for at in range(3 * i, 3 * i + 3):
            change = max(change, int(abs(np.int32(now[at]) - np.int32(then[at]))))
            gap = max(gap, int(abs(np.int32(now[at]) - np.int32(scene[at]))))
        age[i] = 0 if change > level else min(age[i] + 1, SETTLING_FRAMES)
        out[i] = min(max(gap - low, 0) * 255 // (high - low), 255)
        wanted[i] = age[i] < SETTLING_FRAMES and (gap > level or change > level)
        if not is_held[i]:
            strange, free = strange + (gap > low), free + 1
            if age[i] == SETTLING_FRAMES:
                scene[3 * i], scene[3 * i + 1], scene[3 * i + 2] = now[3 * i], now[3 * i + 1], now[3 * i + 2]
    return moved, active, strange / free
