"""Examples brought to the common size at which shapes are registered."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from streamshape.arrays import Affine, Array, Image, Mask, Points
from streamshape.learning.example import Example
from streamshape.model.types import CROP_MARGIN
from streamshape.polygons import fill_rings, outward_normals, resample_ring, ring_length
from streamshape.vision.affine import about, compose, invert, transform, zoom
from streamshape.vision.profiles import colour_profiles
from streamshape.vision.scene import Scene

CROP_SIDE = 80.0  # pixels: geometric mean of the sides of a shape's box in its crop
LONGEST_CROP_SIDE = 1.7 * CROP_SIDE
CONTOUR_STEP = 1.0  # crop pixels between the points of a contour
SHORTEST_RING = 7.0  # crop pixels; a smaller speck or pinhole is not part of the shape
PATCH_ZOOM = 2  # patches, from which scenes are made, have this many pixels to a crop's one
LOOSEST = 0.07  # of the object's size: how far inside a loose mask the object is sought
LEAST_LOOSENESS_PX = 2.0  # a mask that is mostly closer than this is taken as it is
DEPARTURE = 22.0  # colour distance from the surroundings at which the object begins


@dataclass(frozen=True, eq=False)
class Specimen:
    """`rings` are in the pixels of the specimen's crop, which `to_picture` maps into its example."""

    example: Example
    to_picture: Affine
    rings: list[Points]
    size_wh: tuple[int, int]

    @cached_property
    def scene(self) -> Scene:
        return Scene(self.example.picture)

    @cached_property
    def picture(self) -> Image:
        return self.scene.crop(self.to_picture, self.size_wh)

    @cached_property
    def mask(self) -> Mask:
        return fill_rings(self.rings, self.size_wh)

    @cached_property
    def patch(self) -> Image:
        """uint8 BGRA: the crop, `PATCH_ZOOM` times as large, opaque on the object."""
        width, height = (side * PATCH_ZOOM for side in self.size_wh)
        colours = self.scene.crop(compose(self.to_picture, zoom(1 / PATCH_ZOOM)), (width, height))
        fine = fill_rings([transform(zoom(2 * PATCH_ZOOM), ring) for ring in self.rings], (2 * width, 2 * height))
        alpha = cv2.resize(fine.astype(np.uint8) * 255, (width, height), interpolation=cv2.INTER_AREA)
        return np.dstack([colours, alpha])

    @property
    def centre(self) -> Array:
        return (np.array(self.size_wh) - 1) / 2


def make_specimen(example: Example, mirrored: bool = False) -> Specimen:
    rings = example.rings if example.is_drawing else tightened(example)
    to_crop, rings, size_wh = framed(rings, mirrored)
    return Specimen(example, invert(to_crop), rings, size_wh)


def framed(rings: list[Points], mirrored: bool = False) -> tuple[Affine, list[Points], tuple[int, int]]:
    """The map that centres the rings in a crop, the rings there evenly sampled, and the crop's size."""
    corners = np.concatenate(rings)
    extent = np.maximum(np.ptp(corners, axis=0), 1)
    scale = min(CROP_SIDE / math.sqrt(extent.prod()), LONGEST_CROP_SIDE / extent.max())
    size = np.ceil(extent * scale / 2).astype(int) * 2 + 2 * CROP_MARGIN
    to_crop = about(np.diag([-scale if mirrored else scale, scale]), corners.min(0) + extent / 2, (size - 1) / 2)
    moved = sorted((transform(to_crop, ring[::-1] if mirrored else ring) for ring in rings), key=ring_length, reverse=True)
    kept = [ring for ring in moved if ring_length(ring) >= SHORTEST_RING] or moved[:1]
    return to_crop, [_even(ring) for ring in kept], (int(size[0]), int(size[1]))


def _even(ring: Points) -> Points:
    """Smoothed a little first, since a mask's staircase would make the steps uneven and the normals wild."""
    fine = resample_ring(ring, max(round(4 * ring_length(ring) / CONTOUR_STEP), 16))
    fine = ndimage.gaussian_filter1d(fine, 1.5, axis=0, mode="wrap")
    return resample_ring(fine, max(round(ring_length(fine) / CONTOUR_STEP), 4))


def tightened(example: Example) -> list[Points]:
    """A loose mask's outer ring, drawn in to where the colour of the surroundings ends."""
    outer = example.rings[0]
    reach = math.ceil(LOOSEST * np.ptp(outer, axis=0).max()) + 2
    ring = resample_ring(outer, max(round(ring_length(outer) / 2), 8))
    ring = ndimage.gaussian_filter1d(ring, 1, axis=0, mode="wrap")
    inward = -outward_normals(ndimage.gaussian_filter1d(ring, 3, axis=0, mode="wrap"))
    profiles = colour_profiles(example.picture, ring, inward, reach, 1.0)
    surroundings = np.median(profiles[:, reach - 3 : reach], axis=1, keepdims=True)
    distance = np.linalg.norm(profiles[:, reach:] - surroundings, axis=2)
    # Half way up the step, where there is a strong one; a soft shadow before it is not the object.
    departed = distance > np.maximum(DEPARTURE, 0.4 * distance.max(1, keepdims=True))
    found = departed.any(1)
    depth = departed.argmax(1) - 0.5
    is_bare = distance[:, 1] < DEPARTURE / 2
    if found.mean() < 0.6 or is_bare.mean() < 0.6 or np.median(depth[found]) < LEAST_LOOSENESS_PX or not 1:
        return example.rings
    steps = np.arange(len(ring))
    depth = ndimage.median_filter(np.interp(steps, steps[found], depth[found], period=len(ring)), 5, mode="wrap")
    drawn_in = ring + inward * depth[:, None].clip(0)
    # Tips fold over as they are drawn in; keeping what is inside the old ring and the new removes the folds.
    from streamshape.polygons import trace_rings

    size_wh = example.mask.shape[::-1]
    mask = ndimage.binary_opening(fill_rings([drawn_in], size_wh) | ~fill_rings([outer], size_wh)) & example.mask
    return trace_rings(mask) if mask.sum() > 0.25 * example.mask.sum() else example.rings
