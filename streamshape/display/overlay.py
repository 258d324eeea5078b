"""The one renderer behind the window, saved pictures, saved video and the web pages."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.display.lettering import Colour, paste, tag
from streamshape.media.frames import as_bgr
from streamshape.outline import Outline

DARK: Colour = (28, 22, 18)
LIGHT: Colour = (245, 242, 240)
EDGE_COLOUR: Colour = (255, 225, 170)
SURVIVOR_COLOUR: Colour = (40, 140, 255)
# All light, so that each stands out from the dark casing of its line and carries dark letters.
TRACK_COLOURS: tuple[Colour, ...] = (
    (130, 230, 60),
    (40, 205, 255),
    (255, 200, 70),
    (200, 130, 255),
    (70, 245, 200),
    (255, 160, 185),
    (90, 150, 255),
    (215, 240, 80),
    (150, 150, 255),
)
PLAIN_SIDE = 720  # pixels: lines and letters grow with a picture whose longer side is past this
TAG_HEIGHT = 22  # pixels, before that growth
TINT = 0.2  # share of the track's colour inside its outline, which tells holes from parts
EDGE_DIMMING = 0.35  # brightness of the scene under the edge layer
STRAIGHTNESS = 0.4  # pixels that a drawn line may stray from its ring: long sides draw faster and cleaner
STEP = 3.0  # pixels: sides shorter than this are smoothed together
_FRACTION_BITS = 4


def draw(
    image: Any,
    outlines: Sequence[Outline],
    *,
    landmarks: bool = False,
    edges: Array | None = None,
    survivors: Points | None = None,
    caption: str = "",
    rgb: bool = False,
) -> Image:
    """A copy of the frame with its outlines, as 8-bit BGR, or RGB in and out with `rgb`.

    `image` may be the outlines' frame at another size. `edges` is an edge map of any size,
    and `survivors` are positions in `image`.
    """
    picture = as_bgr(image, rgb).copy() if edges is None else _with_edges(as_bgr(image, rgb), edges)
    height, width = picture.shape[:2]
    zoom = max(max(width, height) / PLAIN_SIDE, 1.0)
    if survivors is not None:
        _draw_survivors(picture, survivors, round(2 * zoom))
    # The best comes first, and is drawn last, on top.
    placed = [(outline, np.divide((width, height), outline.frame_size_wh)) for outline in outlines][::-1]
    for outline, scale in placed:
        draw_rings(picture, [rescaled(ring, scale) for ring in outline.rings], colour_of(outline), zoom)
        if landmarks:
            visible = outline.landmarks[~np.isnan(outline.landmarks[:, 0])]
            _draw_dots(picture, rescaled(visible, scale), 4.4 * zoom, LIGHT)
    for outline, scale in placed:
        _draw_names(picture, outline, scale, zoom)
    if caption:
        paste(picture, tag(caption, round(TAG_HEIGHT * zoom), DARK, LIGHT), 0, height)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if rgb else picture


def colour_of(outline: Outline) -> Colour:
    """The same for a track in every frame and every viewer; without a track, for a label."""
    number = zlib.crc32(outline.label.encode()) if outline.track is None else outline.track - 1
    return TRACK_COLOURS[number % len(TRACK_COLOURS)]


def rescaled(points: Points, scale: Array | float) -> Points:
    """Where the points are once their picture is resized by `scale`."""
    return (points + 0.5) * scale - 0.5


def draw_rings(picture: Image, rings: Sequence[Points], colour: Colour, zoom: float = 1.0) -> None:
    """Tint the inside, even-odd, and stroke the rings in a dark casing."""
    corners = [_fixed(cv2.approxPolyDP(_smoothed(ring, zoom), STRAIGHTNESS, True)) for ring in rings]
    x, y, width, height = (side >> _FRACTION_BITS for side in cv2.boundingRect(np.concatenate(corners)))
    left, top = max(x, 0), max(y, 0)
    patch = picture[top : max(y + height + 2, 0), left : max(x + width + 2, 0)]
    if patch.size:
        filled, origin = patch.copy(), _fixed(np.array([left, top]))
        cv2.fillPoly(filled, [ring - origin for ring in corners], colour, cv2.LINE_8, _FRACTION_BITS)
        cv2.addWeighted(patch, 1 - TINT, filled, TINT, 0, dst=patch)
    cv2.polylines(picture, corners, True, DARK, round(3.4 * zoom), cv2.LINE_AA, _FRACTION_BITS)
    cv2.polylines(picture, corners, True, colour, round(1.5 * zoom), cv2.LINE_AA, _FRACTION_BITS)


def _smoothed(ring: Points, zoom: float) -> Points:
    """Without the steps of the pixels that it was traced from. Corners between longer sides stay put."""
    sides = np.diff(np.concatenate([ring[-1:], ring, ring[:1]], dtype=np.float32), axis=0)
    short = np.hypot(*sides.T) < STEP * zoom
    return (ring + (sides[1:] - sides[:-1]) * ((short[1:] & short[:-1]) / 3)[:, None]).astype(np.float32)


def _fixed(points: Points) -> Array:
    """OpenCV draws between pixels when given fixed-point positions."""
    return np.rint(points * (1 << _FRACTION_BITS)).astype(np.int32)


def _draw_dots(picture: Image, centres: Points, diameter: float, colour: Colour) -> None:
    # A line of no length is a dot, and one call draws them all.
    lines = list(np.repeat(_fixed(centres)[:, None], 2, axis=1))
    for ink, width in (DARK, 1.5 * diameter), (colour, diameter):
        cv2.polylines(picture, lines, False, ink, round(width), cv2.LINE_AA, _FRACTION_BITS)


def _draw_names(picture: Image, outline: Outline, scale: Array, zoom: float) -> None:
    colour, height = colour_of(outline), round(TAG_HEIGHT * zoom)
    for name, point in outline.points.items():
        centre = rescaled(np.array(point), scale)
        if 0 <= centre[0] < picture.shape[1] and 0 <= centre[1] < picture.shape[0]:
            _draw_dots(picture, centre[None], 7 * zoom, colour)
            paste(picture, tag(name, round(0.8 * height), DARK, colour), *(centre + 6 * zoom))
    track = "" if outline.track is None else f"#{outline.track}"
    label = tag(f"{outline.label} {track} · {outline.score:.2f}", height, colour, DARK)
    label[[0, -1]] = label[:, [0, -1]] = DARK
    left, top = rescaled(np.array(outline.box[:2]), scale)
    paste(picture, label, left, top - height - 4 * zoom)


def _with_edges(image: Image, edges: Array) -> Image:
    strength = cv2.resize(np.ascontiguousarray(edges[..., 0]), (image.shape[1], image.shape[0]))
    # The square root lifts faint edges, which count in the search too.
    shades = np.outer(np.sqrt(np.arange(256) / 255), EDGE_COLOUR).astype(np.uint8).reshape(256, 1, 3)
    lines = cv2.LUT(cv2.cvtColor(strength, cv2.COLOR_GRAY2BGR), shades)
    return cv2.addWeighted(image, EDGE_DIMMING, lines, 1, 0)


def _draw_survivors(picture: Image, survivors: Points, side: int) -> None:
    height, width = picture.shape[:2]
    corners = np.rint(np.reshape(survivors, (-1, 2)) - (side - 1) / 2).astype(np.intp)
    for down, right in np.ndindex(side, side):
        rows, columns = (corners[:, 1] + down).clip(0, height - 1), (corners[:, 0] + right).clip(0, width - 1)
        picture[rows, columns] = SURVIVOR_COLOUR
