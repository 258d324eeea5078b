"""What a still camera shows when nothing is there, and so what in a frame has moved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.vision.features.pyramid import Motion, Pyramid
from streamshape.vision.kernel import f32, kernel
from streamshape.vision.options import Box
from streamshape.vision.tracks import StandingScene, Tracks

LEAST_CHANGE, CHANGE_PER_NOISE = 4, 3  # levels; and more for each that a typical cell changes by
MOST_NOISE = 3  # levels: if a typical cell changes by more, that is no noise
MOVED_LEVELS = (17, 38)  # from the standing scene: from surely not moved, to surely moved
SETTLING_FRAMES = 6  # for which a change is searched; what then stays, under no track, joins the scene
STILL = 0.2  # share of the cells outside all tracks that may differ from the scene of a still camera
SWEEP_EVERY = 60  # frames: a search of everything, for whatever came to stand there unnoticed
NEWS_REACH = 5  # cells round the core of what is new, as the rest of it may be thin or faint
BOX_MARGIN = 0.15  # of a track's longer side
_NOISE_STEP = 7  # cells between those from which the noise is judged
_REACH = np.ones((3, 3), np.uint8)


class Change(NamedTuple):
    """From the last frame's thumbnail to this one's."""

    levels: Array  # uint8: of each cell, in whichever channel changed most
    noise: int  # levels that are no change

    @property
    def is_none(self) -> bool:
        return bool(self.levels.max() <= self.noise)


def change_in(pyramid: Pyramid, scene: StandingScene | None) -> Change | None:
    """None if there was no frame of this size before."""
    picture = _thumbnail(pyramid)
    if scene is None or scene.latest.shape != picture.shape:
        return None
    differences = cv2.absdiff(picture, scene.latest)
    return Change(_most_of_channels(differences), LEAST_CHANGE + CHANGE_PER_NOISE * _typical(differences))


def observe(pyramid: Pyramid, tracks: Tracks, change: Change | None) -> tuple[Pyramid, Tracks]:
    """The frame with its motion, unless the camera or the light has changed; and the scene with the frame in.

    Where objects are expected stays in the search, and out of the scene.
    """
    picture, cell, scene = _thumbnail(pyramid), 2 ** (pyramid.octave + 1), tracks.scene
    if scene is None or change is None:
        return pyramid, replace(
            tracks, scene=StandingScene(picture, picture, np.zeros(picture.shape[:2], np.uint8))
        )
    held = _under([track.expected_box for track in tracks.accepted.tracks], cell, picture.shape)
    gaps = _most_of_channels(cv2.absdiff(picture, scene.picture))
    ages, moved, active, settled, strange = _take_in(change.levels, gaps, scene.ages, held, change.noise)
    if strange <= STILL:
        searched = cv2.dilate(active, _REACH) | held if tracks.frame % SWEEP_EVERY else None
        pyramid = pyramid.with_motion(Motion(moved, searched, cell))
    standing = cv2.copyTo(picture, settled, scene.picture.copy())
    return pyramid, replace(tracks, scene=StandingScene(standing, picture, ages))


def _thumbnail(pyramid: Pyramid) -> Image:
    return pyramid.image(pyramid.octave + 1)


def under_boxes(motion: Motion, boxes: Sequence[Box]) -> Array:
    """uint8: 1 on the cells that the boxes cover, with a margin."""
    return _under(boxes, motion.cell, motion.moved.shape)


def _under(boxes: Sequence[Box], cell: int, shape: tuple[int, ...]) -> Array:
    return _fill_boxes(np.array(boxes, float).reshape(-1, 4) / cell, shape[0], shape[1])


def news_outside(motion: Motion, explained: Sequence[Box]) -> Array:
    """uint8: 1 on and round whatever sizeable has moved, outside those boxes."""
    cores = cv2.erode(((motion.moved > 127) > under_boxes(motion, explained)).view(np.uint8), _REACH)
    return cv2.dilate(cores, _REACH, iterations=NEWS_REACH)


@kernel
def _typical(differences: Image) -> int:
    """The median of a sample, up to MOST_NOISE."""
    counts = np.zeros(MOST_NOISE + 1, np.int64)
    for y in range(0, differences.shape[0], _NOISE_STEP):
        for x in range(0, differences.shape[1], _NOISE_STEP):
            for channel in range(3):
                counts[min(int(differences[y, x, channel]), MOST_NOISE)] += 1
    median, seen, total = 0, counts[0], counts.sum()
    while 2 * seen <= total:
        median += 1
        seen += counts[median]
    return median


@kernel
def _most_of_channels(picture: Image) -> Array:
    most = np.empty(picture.shape[:2], np.uint8)
    flat, out = picture.reshape(-1), most.reshape(-1)
    for i in range(len(out)):
        out[i] = max(flat[3 * i], flat[3 * i + 1], flat[3 * i + 2])
    return most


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
    changes: Array, gaps: Array, before: Array, held: Array, noise: int
) -> tuple[Array, Array, Array, Array, float]:
    """From each cell's difference to the last frame and to the scene, and its age `before`: its age now; how
    surely it has moved, to 255; whether it is worth searching; and whether it joins the scene. Last is the
    share of those under no track that have moved. Each loop has one output, so that it vectorises.
    """
    planes = np.empty((4, changes.shape[0], changes.shape[1]), np.uint8)
    change, gap, was, is_held = changes.reshape(-1), gaps.reshape(-1), before.reshape(-1), held.reshape(-1)
    age, moved = planes[0].reshape(-1), planes[1].reshape(-1)
    active, settled = planes[2].reshape(-1), planes[3].reshape(-1)
    (low, high), level, strange, free = MOVED_LEVELS, np.uint8(noise), 0, 1
    for i in range(len(age)):
        age[i] = np.uint8(min(np.uint8(was[i] + 1), np.uint8(SETTLING_FRAMES)) * (change[i] <= level))
    for i in range(len(age)):
        moved[i] = np.int32(min(max(f32(gap[i]) - f32(low), f32(0)) * f32(255.001 / (high - low)), f32(255)))
    for i in range(len(age)):
        active[i] = (age[i] < np.uint8(SETTLING_FRAMES)) & (max(gap[i], change[i]) > level)
    for i in range(len(age)):
        settled[i] = (age[i] == np.uint8(SETTLING_FRAMES)) & (is_held[i] == np.uint8(0))
    for i in range(len(age)):
        is_free = is_held[i] == np.uint8(0)
        strange, free = strange + (is_free & (gap[i] > np.uint8(low))), free + is_free
    return planes[0], planes[1], planes[2], planes[3], strange / free
