"""Shaded pictures of round things, seen from a little above. Lengths are pixels, and colours are BGR."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import PchipInterpolator

from streamshape.arrays import Array, Image

Colour = tuple[int, int, int]
Profile = Sequence[tuple[float, float]]  # height and radius, from the foot up
Band = tuple[float, float, Colour]  # from one height to another

OVERSAMPLING = 2
PITCH = np.radians(15)
LIGHT = np.array([-0.5, 0.55, 0.67], np.float32)  # towards it: x right, y up, z to the viewer
GLINT = np.array([-0.42, 0.16, 0.893], np.float32)  # the normal that mirrors a window
WALL_THICKNESS = 4.0


@dataclass(frozen=True, eq=False)
class Sprite:
    colour: Array  # float32 (height, width, 3), already multiplied by the cover
    cover: Array  # float32 (height, width, 1)
    foot: tuple[int, int]  # the pixel that stands on the ground

    def mirrored(self) -> "Sprite":
        x, y = self.foot
        return Sprite(self.colour[:, ::-1], self.cover[:, ::-1], (self.cover.shape[1] - 1 - x, y))

    def paste(self, picture: Image, x: int, y: int) -> None:
        """Stand it at (x, y)."""
        left, top = x - self.foot[0], y - self.foot[1]
        height, width = self.cover.shape[:2]
        patch = picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        rows, columns = max(-top, 0), max(-left, 0)
        seen = np.s_[rows : rows + patch.shape[0], columns : columns + patch.shape[1]]
        patch[:] = patch * (1 - self.cover[seen]) + self.colour[seen]


def turned(
    profile: Profile, colour: Colour, bands: Sequence[Band] = (), handle: Profile = (), hollow: bool = False
) -> Sprite:
    """A thing made on a lathe. `handle` runs through heights and distances from the axis."""
    heights, radii = np.array(profile, float).T
    half_width = int(max([*radii, *(distance + 10 for _, distance in handle)])) + 3
    margin = int(radii.max() * np.sin(PITCH)) + 3
    foot = half_width, int(heights[-1] * np.cos(PITCH)) + margin
    canvas = np.zeros((OVERSAMPLING * (foot[1] + margin), OVERSAMPLING * 2 * half_width, 4), np.float32)
    origin = OVERSAMPLING * np.array(foot)
    if handle:
        _draw_handle(canvas, origin, handle, colour)
    _draw_body(canvas, origin, PchipInterpolator(heights, radii), colour, bands, hollow)
    small = cv2.resize(canvas, None, fx=1 / OVERSAMPLING, fy=1 / OVERSAMPLING, interpolation=cv2.INTER_AREA)
    return Sprite(small[..., :3].copy(), small[..., 3:].copy(), foot)


def shadow(width: int) -> Sprite:
    """A soft patch on the ground, a little to the side away from the light."""
    y, x = np.ogrid[-1 : 1 : width * 0.5j, -1 : 1 : width * 1.7j]
    cover = (0.55 * np.clip(1 - x * x - y * y, 0, 1) ** 2).astype(np.float32)[..., None]
    return Sprite(np.zeros((*cover.shape[:2], 3), np.float32), cover, (int(0.7 * width), width // 4 - 2))


def _draw_body(
    canvas: Array,
    origin: Array,
    radius: PchipInterpolator,
    colour: Colour,
    bands: Sequence[Band],
    hollow: bool,
) -> None:
    """Ring after ring from the foot up: from above, a higher ring always hides a lower one."""
    top = radius.x[-1]
    fine = np.linspace(0, top, 2000)
    along = np.concatenate([[0], np.cumsum(np.hypot(np.diff(fine), np.diff(radius(fine))))])
    side = np.interp(np.arange(0, along[-1], 0.6 / OVERSAMPLING), along, fine)
    lid = np.arange(radius(top), radius(top) - WALL_THICKNESS if hollow else 0, -0.6 / OVERSAMPLING)
    heights, radii = np.r_[side, np.full_like(lid, top)][:, None], np.r_[radius(side), lid][:, None]
    lean = np.r_[-np.arctan(radius(side, 1)), np.full_like(lid, np.pi / 2)][:, None]
    turn = np.linspace(-np.pi, np.pi, int(9 * OVERSAMPLING * radii.max()))
    across, forward = np.sin(turn), np.cos(turn)
    rows = np.rint(origin[1] + OVERSAMPLING * (radii * forward * np.sin(PITCH) - heights * np.cos(PITCH)))
    columns = np.rint(origin[0] + OVERSAMPLING * radii * across)
    # Only the last sample on each pixel is seen, so only that one is shaded.
    last = np.full(canvas.shape[:2], -1)
    last[rows.astype(int).ravel(), columns.astype(int).ravel()] = np.arange(rows.size)
    ring, spoke = np.divmod(last[last >= 0], len(turn))
    outward, upward = np.cos(lean[ring, 0]), np.sin(lean[ring, 0])
    normals = np.column_stack([outward * across[spoke], upward, outward * forward[spoke]])
    paint = np.tile(np.array(colour), (len(heights), 1))
    for low, high, band_colour in bands:
        paint[(heights[:, 0] >= low) & (heights[:, 0] <= high)] = band_colour
    inside = normals[:, 1] * np.sin(PITCH) + normals[:, 2] * np.cos(PITCH) < 0
    normals[inside] *= -1
    dimming = np.where(inside & hollow, 0.7 - 0.015 * (top - heights[ring, 0]), 1).clip(0.2)
    canvas[last >= 0] = _lit(paint[ring] * dimming[:, None], normals)


def _draw_handle(canvas: Array, origin: Array, handle: Profile, colour: Colour) -> None:
    course = PchipInterpolator(np.arange(len(handle)), handle)(np.linspace(0, len(handle) - 1, 200))
    course = cv2.GaussianBlur(course, (1, 61), 0, borderType=cv2.BORDER_REPLICATE)
    centres = origin + OVERSAMPLING * course[:, ::-1] * (1, -np.cos(PITCH))
    thickness = OVERSAMPLING * 0.085 * np.ptp(course[:, 0])
    off_course = np.ones(canvas.shape[:2], np.uint8)
    cv2.polylines(off_course, [np.rint(centres).astype(np.int32)], False, 0)
    distance = cv2.GaussianBlur(
        cv2.distanceTransform(off_course, cv2.DIST_L2, cv2.DIST_MASK_PRECISE), (0, 0), 1.5
    )
    tube = distance < thickness
    down, across = (slope[tube] * distance[tube] / thickness for slope in np.gradient(distance))
    normals = np.column_stack([across, -down, np.sqrt((1 - across**2 - down**2).clip(0))])
    canvas[tube] = _lit(np.array(colour), normals)


def _lit(paint: Array, normals: Array) -> Array:
    diffuse = 0.45 + 0.62 * (normals @ LIGHT).clip(0)
    glint = 110 * (normals @ GLINT).clip(0) ** 60
    return np.pad(
        (paint * diffuse[:, None] + glint[:, None]).clip(0, 255), ((0, 0), (0, 1)), constant_values=1
    )
