"""Lines and zones in the overlay."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamshape.arrays import Array, Image, Points
from streamshape.display.lettering import DARK, Colour, cut_short, tag, wrapped
from streamshape.outline import Place, counts_in_words

PLACE_COLOUR: Colour = (255, 255, 255)  # which no track has
ARROW_LENGTH = 22  # pixels
ARROW_SHARE = 0.15  # of the way along its line: objects mostly cross in the middle
COUNTS_SHARE = 1 / 3  # of the picture's height, at most

Tag = tuple[Image, float, float]  # with its top-left corner


def draw_place(picture: Image, name: str, corners: Points, zoom: float, tag_height: int) -> list[Tag]:
    """Draw a zone's border, or a line with an arrow that points forward. Returns its name, if it shows."""
    whole = np.rint(corners).astype(np.int32)
    strokes, patch = [whole], tag(name, tag_height, DARK, PLACE_COLOUR)
    if len(corners) > 2:
        x, y = min(corners.clip(0, picture.shape[1::-1]).tolist(), key=sum)
        y -= tag_height
    else:
        shows, *ends = cv2.clipLine((0, 0, *picture.shape[1::-1]), *map(tuple, whole.tolist()))
        start, end = np.array(ends, float)
        if not (shows and (end - start).any()):
            return []
        foot, along = start + ARROW_SHARE * (end - start), (end - start) / np.hypot(*(end - start))
        forward = np.array([along[1], -along[0]])
        strokes += _arrow(foot, ARROW_LENGTH * zoom * forward, ARROW_LENGTH * zoom * along)
        # Behind the arrow.
        half = np.array(patch.shape[1::-1]) / 2
        x, y = foot - forward * (half @ np.abs(forward) + 4 * zoom) - half
    for ink, width in (DARK, 4), (PLACE_COLOUR, 2):
        cv2.polylines(picture, strokes, len(corners) > 2, ink, round(width * zoom), cv2.LINE_AA)
    return [(patch, x, y)]


def _arrow(foot: Array, shaft: Array, across: Array) -> list[Array]:
    tip = foot + shaft
    barbs = [tip - 0.35 * shaft + 0.25 * across, tip, tip - 0.35 * shaft - 0.25 * across]
    return [np.rint(stroke).astype(np.int32) for stroke in ([foot, tip], barbs)]


def count_tags(picture: Image, places: Sequence[Place], height: int) -> list[Tag]:
    """Rows for the top-left corner."""
    texts = [counts_in_words(place.name, place.counts) for place in places]
    lines = [line for text in texts for line in wrapped(text, height, picture.shape[1])]
    lines = cut_short(lines, COUNTS_SHARE * picture.shape[0] / height)
    return [(tag(line, height, DARK, PLACE_COLOUR), 0, row * height) for row, line in enumerate(lines)]
