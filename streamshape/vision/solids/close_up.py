"""A square picture of one place in a frame, as a pinhole camera aimed at that place would take it.

So the lens is dealt with once, and an object looks the same wherever in the frame it lies.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.geometry.camera import Camera
from streamshape.geometry.projection import project
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.kernel import f32

GRID_PX = 16  # between the points at which the lens is worked out
USUAL_FOCAL = 0.9  # of the frame's longer side, where there is no calibration


def camera_for(given: Camera | None, frame_wh: tuple[int, int]) -> Camera:
    if given:
        return given.for_frame(frame_wh)
    return Camera((USUAL_FOCAL * max(frame_wh),) * 2, ((frame_wh[0] - 1) / 2, (frame_wh[1] - 1) / 2))


def facing(direction: Array) -> Array:
    """The least turn (3, 3) from a camera's axes to those of one that looks in that direction."""
    x, y, z = (direction / np.linalg.norm(direction)).tolist()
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
        turn, focal = facing(place), radius_px * float(np.linalg.norm(place))
        cells = int(2 * reach * radius_px / GRID_PX + 0.99)
        steps = (np.arange(cells + 2) - (cells + 1) / 2) * GRID_PX / focal
        sights = np.ones((cells + 2, cells + 2, 3))
        sights[..., 0], sights[..., 1] = steps, steps[:, None]
        pixels = project(camera, sights.reshape(-1, 3) @ turn, np.zeros(3))[0].reshape(
            cells + 2, cells + 2, 2
        )
        image, to_image = pyramid.sampled_at(camera.focal[0] / focal)
        places = cv2.resize(
            (pixels * to_image[0, 0] + to_image[0, 2]).astype(f32), None, fx=GRID_PX, fy=GRID_PX
        )
        places = places[GRID_PX:-GRID_PX, GRID_PX:-GRID_PX]
        picture = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cls(
            picture,
            cv2.inRange(places, (0, 0), (image.shape[1] - 1, image.shape[0] - 1)),
            camera,
            turn,
            focal,
        )

    def to_frame(self, points: Points) -> Points:
        sights = np.column_stack([(points - (len(self.picture) - 1) / 2) / self.focal, np.ones(len(points))])
        return project(self.camera, sights @ self.turn, np.zeros(3))[0]
