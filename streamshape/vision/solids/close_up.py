"""A square picture of one place in a frame, as a pinhole camera aimed at that place would take it.

So the lens is dealt with once, and an object looks the same wherever in the frame it lies.
"""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import project
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32

GRID_PX = 16  # between the points at which the lens is worked out
USUAL_FOCAL = 0.9  # of the frame's longer side, where there is no calibration
_ORIGIN = np.zeros(3)


def camera_for(given: Camera | None, frame_wh: tuple[int, int]) -> Camera:
    if given:
        return given.for_frame(frame_wh)
    return Camera((USUAL_FOCAL * max(frame_wh),) * 2, ((frame_wh[0] - 1) / 2, (frame_wh[1] - 1) / 2))


def facing(direction: Array) -> Array:
    """The least turn (3, 3) from a camera's axes to those of one that looks in that direction."""
    x, y, z = (direction / math.hypot(*direction)).tolist()
    bend = 1 / (1 + z)
    return np.array([(1 - x * x * bend, -x * y * bend, -x), (-x * y * bend, 1 - y * y * bend, -y), (x, y, z)])


@dataclass(frozen=True)
class CloseUp:
    picture: Image
    in_frame: Array  # uint8: 0 where it lies beyond the frame
    camera: Camera  # the frame's
    turn: Array  # from that camera's axes to its own
    focal: float

    @classmethod
    def at(cls, pyramid: Pyramid, camera: Camera, place: Array, radius_px: float, reach: float) -> "CloseUp":
        """A unit sphere at `place` has a radius of `radius_px` in it, and `reach` such radii fit each way."""
        turn, focal = facing(place), radius_px * math.hypot(*place)
        cells = int(2 * reach * radius_px / GRID_PX + 0.99)
        image, to_image = pyramid.sampled_at(camera.focal[0] / focal)
        pixels = project(camera, _grid(cells) @ (turn * [[1 / focal], [1 / focal], [1]]), _ORIGIN)[0]
        pixels, (height, width) = (pixels * to_image[0, 0] + to_image[0, 2]).astype(f32), image.shape[:2]
        left, top, across, down = cv2.boundingRect(pixels)
        x, y = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
        window = image[y : max(top + down, y) + 1, x : max(left + across, x) + 1]
        pixels -= f32((x, y))
        places = cv2.resize(pixels.reshape(cells + 2, cells + 2, 2), None, fx=GRID_PX, fy=GRID_PX)
        places = places[GRID_PX:-GRID_PX, GRID_PX:-GRID_PX]
        # OpenCV reads four channels in less than half the time of three.
        window = cv2.cvtColor(window, cv2.COLOR_BGR2BGRA)
        picture = cv2.remap(window, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        in_frame = (
            np.ones(places.shape[:2], np.uint8)
            if window.shape[:2] == (down + 1, across + 1)
            else cv2.inRange(places, (0, 0), (window.shape[1] - 1, window.shape[0] - 1))
        )
        return cls(cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR), in_frame, camera, turn, focal)

    def to_frame(self, points: Points) -> Points:
        sights = (points - (len(self.picture) - 1) / 2) @ (self.turn[:2] / self.focal)
        return project(self.camera, sights, self.turn[2])[0]


@cache
def _grid(cells: int) -> Array:
    """(n, 3): pixels from a close-up's middle, and 1. There is a cell to spare on each side."""
    steps = (np.arange(cells + 2) - (cells + 1) / 2) * GRID_PX
    return np.dstack([*np.meshgrid(steps, steps), np.ones((cells + 2, cells + 2))]).reshape(-1, 3)
