"""What training starts from."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from streamshape.arrays import Affine, Array, Image, Mask, Points
from streamshape.geometry.polygons import fill_rings

MAX_EXAMPLE_PIXELS = 640_000  # keeps 240 examples of any size to about 600 MB
CONTEXT = 0.5  # kept on each side of the object in a larger picture, as a share of its longer side


@dataclass(frozen=True)
class Example:
    """One taught instance. `mask`, `rings` and `others` are in the pixels of `picture`."""

    source: str
    picture: Image  # upright; a drawing's transparent parts are white; a large one is cropped and reduced
    mask: Mask
    rings: list[Points]  # closed, filled even-odd, longest first, with the object on their right
    is_drawing: bool
    millimetres_per_pixel: float | None = None  # of the source's own pixels
    to_source: Affine = field(default_factory=lambda: np.eye(2, 3))  # a scale and a shift
    others: Mask | None = None  # more instances in the same picture, which are not clutter

    @property
    def source_rings(self) -> list[Points]:
        """The rings in the source's own upright pixels."""
        return [ring @ self.to_source[:, :2].T + self.to_source[:, 2] for ring in self.rings]


@dataclass(frozen=True)
class TrainingSet:
    label: str
    examples: list[Example]
    backgrounds: list[Image]  # the scene without the object
    notes: list[str]  # things to tell the user, such as a drawing that was passed over


def cut_example(
    source: str,
    picture: Image,
    rings: list[Points],
    *,
    is_drawing: bool,
    others: Mask | None = None,
    millimetres_per_pixel: float | None = None,
) -> Example:
    """An example of bounded size, from rings in the pixels of a picture of any size."""
    height, width = picture.shape[:2]
    start, end = np.zeros(2, int), np.array([width, height])
    if width * height > MAX_EXAMPLE_PIXELS:
        corners = np.concatenate(rings)
        margin = CONTEXT * np.ptp(corners, axis=0).max()
        start = np.maximum(corners.min(0) - margin, 0).astype(int)
        end = np.minimum(corners.max(0) + margin + 1, end).astype(int)
    window = np.s_[start[1] : end[1], start[0] : end[0]]
    picture = reduced(picture[window])
    size_wh = picture.shape[1], picture.shape[0]
    scale = (end - start) / size_wh
    shift = start + (scale - 1) / 2
    rings = [(ring - shift) / scale for ring in rings]
    if others is not None:
        others = reduced(others[window].astype(np.uint8) * 255) > 0
    to_source = np.column_stack([np.diag(scale), shift])
    mask = fill_rings(rings, size_wh)
    return Example(source, picture, mask, rings, is_drawing, millimetres_per_pixel, to_source, others)


def reduced(picture: Array) -> Array:
    """A copy of at most `MAX_EXAMPLE_PIXELS`."""
    height, width = picture.shape[:2]
    scale = min(math.sqrt(MAX_EXAMPLE_PIXELS / (width * height)), 1)
    size_wh = max(int(width * scale), 1), max(int(height * scale), 1)
    return cv2.resize(picture, size_wh, interpolation=cv2.INTER_AREA)
