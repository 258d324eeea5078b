"""The one renderer behind the window, saved pictures, saved video and the web pages."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.display.lettering import (
    DARK,
    SEPARATOR,
    Colour,
    cut_short,
    paste,
    place,
    tag,
    tag_width,
    wrapped,
)
from streamshape.display.places import Tag, count_tags, draw_place
from streamshape.media.frames import as_bgr
from streamshape.outline import Flaw, Outline, Place

LIGHT: Colour = (245, 242, 240)
EDGE_COLOUR: Colour = (255, 225, 170)
SURVIVOR_COLOUR: Colour = (40, 140, 255)
FLAW_COLOUR: Colour = (30, 20, 225)
AXIS_COLOURS: tuple[Colour, ...] = ((70, 70, 255), (70, 235, 70), (255, 140, 50))  # x, y, z, as in RViz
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
# Lines thin down with a small outline, so as to leave its shape clear. These are its longer side, in pixels.
SIDE_A_ZOOM = 60
HAIRLINE_SIDE = 32
HAIRLINE_ZOOM = 0.6
FEW = 8  # among more outlines than this, a tag may cover none of them, and keeps close to its own
ROOM_A_TAG = 40  # squares of its height; a picture with less for each is crowded by fewer
CROWDED_TAG_SHARE = 2.0  # of its outline's width, at most
FLAW_RADIUS = 11  # pixels of a flaw's mark, which is hollow so as to leave the flaw in sight
CAPTION_SHARE = 1 / 3  # of the picture's height, at most
_FRACTION_BITS = 4
_FARTHEST = 1 << 15  # pixels
_CIRCLE = np.array([(np.cos(turn), np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 24, endpoint=False)])
_SQUARE = 0.9 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class _Drawn(NamedTuple):
    """An outline in the picture's own pixels."""

    outline: Outline
    scale: Array
    rings: list[Array]  # as `_corners` gives them
    box: tuple[float, float, float, float]
    zoom: float  # of its lines and dots


def draw(
    image: Any,
    outlines: Sequence[Outline],
    *,
    places: Sequence[Place] = (),
    landmarks: bool = False,
    edges: Array | None = None,
    survivors: Points | None = None,
    caption: str = "",
    counts: bool = True,
    rgb: bool = False,
) -> Image:
    """A copy of the frame with its outlines, as 8-bit BGR, or RGB in and out with `rgb`.

    `image` may be the outlines' frame at another size. `edges` is an edge map of any size,
    and `survivors` are positions in `image`. With `counts`, the caption gains a count for each label,
    and is there for that alone if any tag had to give way. `places` are a result's lines and zones;
    with `counts`, theirs go in the top-left corner.
    """
    picture = as_bgr(image, rgb).copy() if edges is None else _with_edges(as_bgr(image, rgb), edges)
    height, width = picture.shape[:2]
    zoom = max(max(width, height) / PLAIN_SIDE, 1.0)
    if survivors is not None:
        _draw_survivors(picture, survivors, round(2 * zoom))
    fixed_tags, tag_height = [], round(TAG_HEIGHT * zoom)
    for one in places:
        corners = rescaled(one.corners, np.divide((width, height), one.frame_size_wh))
        fixed_tags += draw_place(picture, one.name, corners, zoom, round(0.8 * tag_height))
    fixed_tags += count_tags(picture, places, tag_height) if counts else []
    drawn = _in_picture(outlines, (width, height), zoom)
    for outline, scale, rings, _, thinned in drawn[::-1]:  # the best comes first, and is drawn last, on top
        _paint(picture, rings, colour_of(outline), thinned)
        if landmarks:
            visible = outline.landmarks[~np.isnan(outline.landmarks[:, 0])]
            _draw_dots(picture, rescaled(visible, scale), 4.4 * thinned, LIGHT)
    for each in drawn:  # over every outline, so that no neighbour hides them
        _draw_axes(picture, each)
        _mark_flaws(picture, each)
    _draw_words(picture, drawn, caption, _label_counts(outlines) if counts else [], fixed_tags, zoom)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) if rgb else picture


def _label_counts(outlines: Sequence[Outline]) -> list[str]:
    """In the order of the labels, which is the same from frame to frame."""
    counts = Counter(outline.label for outline in outlines)
    flawed = sum(bool(outline.flaws) for outline in outlines)
    by_label = [f"{counts[label]} \N{MULTIPLICATION SIGN} {label}" for label in sorted(counts)]
    return by_label + [f"{flawed} flawed"] * (flawed > 0)


def flaw_in_words(outline: Outline, flaw: Flaw) -> str:
    depth = np.format_float_positional(flaw.depth, 2 if flaw.depth < 10 else 3, fractional=False, trim="-")
    return f"{flaw.kind} {depth} {outline.measured.unit if outline.measured else 'px'}"


def colour_of(outline: Outline) -> Colour:
    """The same for a track in every frame and every viewer; without a track, for a label."""
    number = zlib.crc32(outline.label.encode()) if outline.track is None else outline.track - 1
    return TRACK_COLOURS[number % len(TRACK_COLOURS)]


def rescaled(points: Points, scale: Array | float) -> Points:
    """Where the points are once their picture is resized by `scale`."""
    return (points + 0.5) * scale - 0.5


def draw_rings(picture: Image, rings: Sequence[Points], colour: Colour, zoom: float = 1.0) -> None:
    """Tint the inside, even-odd, and stroke the rings in a dark casing."""
    _paint(picture, _corners(rings, np.ones((len(rings), 2)), zoom), colour, zoom)


def _paint(picture: Image, corners: list[Array], colour: Colour, zoom: float) -> None:
    x, y, width, height = (side >> _FRACTION_BITS for side in cv2.boundingRect(np.concatenate(corners)))
    left, top = max(x, 0), max(y, 0)
    patch = picture[top : max(y + height + 2, 0), left : max(x + width + 2, 0)]
    if patch.size:
        filled, origin = patch.copy(), np.array([left << _FRACTION_BITS, top << _FRACTION_BITS], np.int32)
        cv2.fillPoly(filled, [ring - origin for ring in corners], colour, cv2.LINE_8, _FRACTION_BITS)
        cv2.addWeighted(patch, 1 - TINT, filled, TINT, 0, dst=patch)
    cv2.polylines(picture, corners, True, DARK, round(3.4 * zoom), cv2.LINE_AA, _FRACTION_BITS)
    cv2.polylines(picture, corners, True, colour, round(1.5 * zoom), cv2.LINE_AA, _FRACTION_BITS)


def _in_picture(outlines: Sequence[Outline], size_wh: tuple[int, int], zoom: float) -> list[_Drawn]:
    if not outlines:
        return []
    scales = np.divide(size_wh, [outline.frame_size_wh for outline in outlines])
    ring_scales = np.repeat(scales, [len(outline.rings) for outline in outlines], axis=0)
    corners = iter(_corners([ring for outline in outlines for ring in outline.rings], ring_scales, zoom))
    drawn = []
    for outline, scale in zip(outlines, scales, strict=True):
        rings = [next(corners) for _ in outline.rings]
        x, y, width, height = (n / (1 << _FRACTION_BITS) for n in cv2.boundingRect(np.concatenate(rings)))
        side = max(width, height)
        thinned = HAIRLINE_ZOOM if side < HAIRLINE_SIDE else min(max(side / SIDE_A_ZOOM, 1), zoom)
        drawn.append(_Drawn(outline, scale, rings, (x, y, x + width, y + height), thinned))
    return drawn


def _corners(rings: Sequence[Points], scales: Array, zoom: float) -> list[Array]:
    """Each ring rescaled, in fixed point, and without the steps of the pixels that it was traced from.

    Corners between longer sides stay put. All rings are worked on at once, since a crowd has hundreds.
    """
    lengths = np.array([len(ring) for ring in rings])
    points = rescaled(np.concatenate(rings), np.repeat(scales, lengths, axis=0))
    ends = lengths.cumsum()
    starts, before, after = ends - lengths, np.arange(len(points)) - 1, np.arange(len(points)) + 1
    before[starts], after[ends - 1] = ends - 1, starts
    onward = points[after] - points
    short = np.hypot(*onward.T) < STEP * zoom
    fixed = _fixed(points + (onward - onward[before]) * ((short & short[before]) / 3)[:, None])
    straightness = STRAIGHTNESS * (1 << _FRACTION_BITS)
    return [cv2.approxPolyDP(fixed[a:b], straightness, True) for a, b in zip(starts, ends, strict=True)]


def _fixed(points: Points) -> Array:
    """OpenCV draws between pixels when given fixed-point positions."""
    return np.rint(points * (1 << _FRACTION_BITS)).astype(np.int32)


def _draw_dots(picture: Image, centres: Points, diameter: float, colour: Colour) -> None:
    # A line of no length is a dot, and one call draws them all.
    lines = list(np.repeat(_fixed(centres)[:, None], 2, axis=1))
    for ink, width in (DARK, 1.5 * diameter), (colour, diameter):
        cv2.polylines(picture, lines, False, ink, round(width), cv2.LINE_AA, _FRACTION_BITS)


def _draw_axes(picture: Image, drawn: _Drawn) -> None:
    pose = drawn.outline.pose3d
    if pose is None or pose.axes is None:
        return
    # A strong lens can throw an axis's end any distance, and fixed point has only so many digits.
    origin, *ends = _fixed(rescaled(pose.axes, drawn.scale).clip(-_FARTHEST, _FARTHEST))
    lines = [np.array([origin, end]) for end in ends]
    cv2.polylines(picture, lines, False, DARK, round(4 * drawn.zoom), cv2.LINE_AA, _FRACTION_BITS)
    for line, colour in zip(lines, AXIS_COLOURS, strict=True):
        cv2.polylines(picture, [line], False, colour, round(2 * drawn.zoom), cv2.LINE_AA, _FRACTION_BITS)


def _mark_flaws(picture: Image, drawn: _Drawn) -> None:
    """A circle round missing material, and a square round extra."""
    if not drawn.outline.flaws:
        return
    marks = [
        _fixed(at + FLAW_RADIUS * drawn.zoom * (_SQUARE if flaw.kind == "extra" else _CIRCLE))
        for flaw, at in _flaws_in(picture, drawn)
    ]
    for ink, width in (LIGHT, 4.4), (FLAW_COLOUR, 2.2):
        cv2.polylines(picture, marks, True, ink, round(width * drawn.zoom), cv2.LINE_AA, _FRACTION_BITS)


def _flaws_in(picture: Image, drawn: _Drawn) -> list[tuple[Flaw, Array]]:
    """Deepest first, each with its place in the picture."""
    flaws = sorted(drawn.outline.flaws or (), key=lambda flaw: -flaw.depth)
    return [(flaw, rescaled(np.array(flaw.at), drawn.scale).clip(0, picture.shape[1::-1])) for flaw in flaws]


class _Room:
    """Where there is still room for a tag. It never covers another, and an outline only among a few."""

    def __init__(self, picture: Image, drawn: list[_Drawn], tag_height: int) -> None:
        tags_that_fit = picture.shape[0] * picture.shape[1] / (ROOM_A_TAG * tag_height**2)
        self.is_crowded = len(drawn) > min(max(tags_that_fit, 2), FEW)
        self._taken = np.zeros(picture.shape[:2], bool)
        for each in drawn if self.is_crowded else ():
            left, top, right, bottom = (max(round(side), 0) for side in each.box)
            self._taken[top : bottom + 1, left : right + 1] = True

    def take(self, size_wh: tuple[int, int], x: float, y: float) -> None:
        self._taken[place(self._taken, size_wh, x, y)] = True

    def find(self, size_wh: tuple[int, int], corners: list[tuple[float, float]]) -> tuple[float, ...]:
        """Take the first free one of these places for a tag's top-left corner. Empty if there is none."""
        for corner in corners:
            if not self._taken[place(self._taken, size_wh, *corner)].any():
                self.take(size_wh, *corner)
                return corner
        return ()


def _draw_words(
    picture: Image, drawn: list[_Drawn], caption: str, counts: list[str], fixed_tags: list[Tag], zoom: float
) -> None:
    """The caption and fixed tags have first claim on room, then the best outlines' tags, flaws and points."""
    (bottom, right), height = picture.shape[:2], round(TAG_HEIGHT * zoom)
    text = SEPARATOR.join(filter(None, [caption, *counts]))
    lines = wrapped(text, height, right) if caption or (counts and len(drawn) > 1) else []
    lines = cut_short(lines, CAPTION_SHARE * bottom / height)
    rows = [(line, bottom - (len(lines) - index) * height) for index, line in enumerate(lines)]
    room = _Room(picture, drawn, height)
    for line, y in rows:
        room.take((tag_width(line, height), height), 0, y)
    for patch, x, top in fixed_tags:
        room.take((patch.shape[1], patch.shape[0]), x, top)
        paste(picture, patch, x, top)
    points = [(each, name, at) for each in drawn for name, at in _draw_points(picture, each)]
    flaws = [
        (each, flaw, at) for each in drawn if each.outline.flaws for flaw, at in _flaws_in(picture, each)
    ]
    for each, _, at in flaws:
        side = round(2 * FLAW_RADIUS * each.zoom)
        room.take((side, side), *(at - side / 2))
    whole_tags = sum(_draw_tag(picture, each, room, zoom) for each in drawn)
    for each, flaw, at in flaws:
        _name_flaw(picture, each, flaw, at, room, round(0.8 * height))
    for each, name, at in () if room.is_crowded else points:
        patch = tag(name, round(0.8 * height), DARK, colour_of(each.outline))
        if corner := room.find((patch.shape[1], patch.shape[0]), [tuple(at + 6 * zoom)]):
            paste(picture, patch, *corner)
    for line, y in rows if caption or whole_tags < len(drawn) else ():
        paste(picture, tag(line, height, DARK, LIGHT), 0, y)


def _name_flaw(picture: Image, drawn: _Drawn, flaw: Flaw, at: Array, room: _Room, height: int) -> None:
    """Beside its mark, on the side away from the part if there is room."""
    text, (x, y), gap = flaw_in_words(drawn.outline, flaw), at.tolist(), (FLAW_RADIUS + 4) * drawn.zoom
    width, (left, top, right, bottom) = tag_width(text, height), drawn.box
    corners_by_distance = [
        (right - x, (x + gap, y - height / 2)),
        (x - left, (x - gap - width, y - height / 2)),
        (y - top, (x - width / 2, y - gap - height)),
        (bottom - y, (x - width / 2, y + gap)),
    ]
    if corner := room.find((width, height), [corner for _, corner in sorted(corners_by_distance)]):
        paste(picture, tag(text, height, FLAW_COLOUR, LIGHT), *corner)


def _draw_points(picture: Image, drawn: _Drawn) -> list[tuple[str, Array]]:
    """Returns the named points that are in the picture."""
    points = [(name, rescaled(np.array(at), drawn.scale)) for name, at in drawn.outline.points.items()]
    points = [(name, at) for name, at in points if ((at >= 0) & (at < picture.shape[1::-1])).all()]
    for _, at in points:
        _draw_dots(picture, at[None], 7 * drawn.zoom, colour_of(drawn.outline))
    return points


def _draw_tag(picture: Image, drawn: _Drawn, room: _Room, zoom: float) -> bool:
    """Above or below the outline: whole, cut down to its track, or not at all. Returns whether whole."""
    outline, (left, top, right, bottom), gap = drawn.outline, drawn.box, 4 * drawn.zoom
    track = "" if outline.track is None else f"#{outline.track}"
    whole = f"{outline.label} {track}{SEPARATOR}{outline.score:.2f}"
    whole += f"{SEPARATOR}flawed" if outline.flaws else ""
    paper, ink = (FLAW_COLOUR, LIGHT) if outline.flaws else (colour_of(outline), DARK)
    for text, share in (whole, 1.0), (track or outline.label, 0.8):
        height = round(share * TAG_HEIGHT * (max(drawn.zoom, 1) if room.is_crowded else zoom))
        width, corners = tag_width(text, height), [(left, top - height - gap), (left, bottom + gap)]
        if room.is_crowded:
            corners = corners[:1] if width <= CROWDED_TAG_SHARE * (right - left) else []
        if corner := room.find((width, height), corners):
            patch = tag(text, height, paper, ink)
            patch[[0, -1]] = patch[:, [0, -1]] = DARK
            paste(picture, patch, *corner)
            return text == whole
    return False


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
