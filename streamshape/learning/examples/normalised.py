"""Examples brought to the common size at which shapes are registered."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Affine, Array, Image, Mask, Points
from streamshape.geometry.affine import about, compose, invert, scale_of, transform, turn, zoom
from streamshape.geometry.polygons import fill_rings, resample_ring, ring_length
from streamshape.learning.example import Example
from streamshape.learning.examples.tightening import rings_on_edges
from streamshape.model.landmarks import CROP_MARGIN
from streamshape.vision.features.pyramid import Pyramid

CROP_SIDE = 80.0  # pixels: geometric mean of the sides of a shape's box in its crop
LONGEST_CROP_SIDE = 1.7 * CROP_SIDE
CONTOUR_STEP = 1.0  # crop pixels between the points of a contour
SHORTEST_RING = 7.0  # crop pixels; a smaller speck or pinhole is not part of the shape
THICKNESSES_A_SIZE = 10  # so that a wire is still a few pixels wide where the cascade reads it
INK, PAPER = 60, 220
PATCH_ZOOM = 2  # patches, from which scenes are made, have this many pixels to a crop's one


@dataclass(frozen=True, eq=False)
class NormalisedExample:
    """`rings` are in the pixels of the specimen's crop, which `to_picture` maps into its example."""

    example: Example
    to_picture: Affine
    rings: list[Points]
    size_wh: tuple[int, int]
    margin: float  # crop pixels by which the taught outline lies outside the rings
    fine_rings: list[Points]  # the same rings in the example's own pixels, with all their detail

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.example.picture)

    @cached_property
    def picture(self) -> Image:
        return self.pyramid.crop(self.to_picture, self.size_wh)

    @cached_property
    def mask(self) -> Mask:
        return fill_rings(self.rings, self.size_wh)

    @cached_property
    def patch(self) -> Image:
        """uint8 BGRA: the crop, `PATCH_ZOOM` times as large, opaque on the object."""
        width, height = (side * PATCH_ZOOM for side in self.size_wh)
        colours = self.pyramid.crop(compose(self.to_picture, zoom(1 / PATCH_ZOOM)), (width, height))
        fine = fill_rings(
            [transform(zoom(2 * PATCH_ZOOM), ring) for ring in self.rings], (2 * width, 2 * height)
        )
        alpha = cv2.resize(fine.astype(np.uint8) * 255, (width, height), interpolation=cv2.INTER_AREA)
        return np.dstack([colours, alpha])

    @cached_property
    def thickness(self) -> float:
        return float(2 * self.mask.sum() / sum(map(ring_length, self.rings)))

    @cached_property
    def size(self) -> float:
        """Crop pixels by which the cascade goes: the mean side of its turned box, or less if it is wiry."""
        side = math.sqrt(math.prod(cv2.minAreaRect(np.concatenate(self.rings).astype(np.float32))[1]))
        return float(min(max(THICKNESSES_A_SIZE * self.thickness, side / 2, 1), max(side, 1)))

    @cached_property
    def to_crop(self) -> Affine:
        """From coordinates about its centroid, in units of its size."""
        centroid = np.argwhere(self.mask).mean(0)[::-1] if self.mask.any() else self.centre
        return about(np.eye(2) * self.size, np.zeros(2), centroid)

    @cached_property
    def taught_size(self) -> float:
        """`size`, in the pixels of the example's file."""
        return self.size * scale_of(compose(self.example.to_source, self.to_picture))

    @cached_property
    def length(self) -> float:
        """The longer side of its turned box, in units of its size."""
        return max(cv2.minAreaRect(np.concatenate(self.rings).astype(np.float32))[1]) / self.size

    @property
    def centre(self) -> Array:
        return (np.array(self.size_wh) - 1) / 2


def as_photo(example: Example) -> Image:
    """A drawing as the filled shape that it stands for."""
    if not example.is_drawing:
        return example.picture
    return cv2.cvtColor(np.where(example.mask, INK, PAPER).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def normalise(example: Example, mirrored: bool = False, angle: float = 0.0) -> NormalisedExample:
    """Its crop undoes a turn by `angle` degrees, and then a mirroring."""
    rings, margin = (example.rings, 0.0) if example.is_drawing else rings_on_edges(example)
    upright = np.column_stack([turn(-angle), np.zeros(2)])
    to_crop, in_crop, size_wh = framed([transform(upright, ring) for ring in rings], mirrored)
    to_crop = compose(to_crop, upright)
    return NormalisedExample(example, invert(to_crop), in_crop, size_wh, margin * scale_of(to_crop), rings)


def framed(rings: list[Points], mirrored: bool = False) -> tuple[Affine, list[Points], tuple[int, int]]:
    """The map that centres the rings in a crop, the rings there evenly sampled, and the crop's size."""
    corners = np.concatenate(rings)
    extent = np.maximum(np.ptp(corners, axis=0), 1)
    scale = min(CROP_SIDE / math.sqrt(extent.prod()), LONGEST_CROP_SIDE / extent.max())
    size = np.ceil(extent * scale / 2).astype(int) * 2 + 2 * CROP_MARGIN
    to_crop = about(
        np.diag([-scale if mirrored else scale, scale]), corners.min(0) + extent / 2, (size - 1) / 2
    )
    moved = sorted(
        (transform(to_crop, ring[::-1] if mirrored else ring) for ring in rings),
        key=ring_length,
        reverse=True,
    )
    kept = [ring for ring in moved if ring_length(ring) >= SHORTEST_RING] or moved[:1]
    return to_crop, [_even(ring) for ring in kept], (int(size[0]), int(size[1]))


def _even(ring: Points) -> Points:
    """Smoothed a little first, since a mask's staircase would make the steps uneven and the normals wild."""
    fine = resample_ring(ring, max(round(4 * ring_length(ring) / CONTOUR_STEP), 16))
    fine = ndimage.gaussian_filter1d(fine, 1.5, axis=0, mode="wrap")
    return resample_ring(fine, max(round(ring_length(fine) / CONTOUR_STEP), 4))
