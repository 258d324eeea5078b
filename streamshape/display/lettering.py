"""Text as small pictures. OpenCV's own fonts have no accents before version 5."""

import unicodedata
from functools import lru_cache

import cv2
import numpy as np
from font_source_sans_pro import SourceSansProSemibold
from PIL import ImageDraw, ImageFont
from PIL.Image import new as new_picture

from streamshape.arrays import Array, Image

Colour = tuple[int, int, int]  # BGR
DARK: Colour = (28, 22, 18)
MAX_CHARACTERS = 120
SEPARATOR = " · "  # between the parts of a caption
LETTER_SHARE = 0.72  # of a tag's height: the font's size
BASELINE_SHARE = 0.73


@lru_cache(maxsize=16)
def _font(height: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(SourceSansProSemibold, round(LETTER_SHARE * height))


@lru_cache(maxsize=4096)
def _word(word: str, height: int) -> Array:
    """Ink cover, 0..255, with a space after it. Words recur from frame to frame, where lines don't."""
    # macOS names files with accents as separate characters, which only some builds of Pillow can place.
    word = unicodedata.normalize("NFC", word)
    cover = new_picture("L", (round(_font(height).getlength(word + " ")), height))
    ImageDraw.Draw(cover).text((0, round(BASELINE_SHARE * height)), word, 255, _font(height), anchor="ls")
    return np.asarray(cover)


@lru_cache(maxsize=64)
def _ramp(paper: Colour, ink: Colour) -> Array:
    return np.linspace(paper, ink, 256).round().astype(np.uint8).reshape(256, 1, 3)


def _covers(text: str, height: int) -> list[Array]:
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}…{text[-MAX_CHARACTERS // 2 :]}"
    margin = np.zeros((height, height // 6), np.uint8)
    return [margin, margin, *(_word(word, height) for word in text.split()), margin]


def tag(text: str, height: int, paper: Colour, ink: Colour) -> Image:
    """One line on an opaque ground, so that it reads the same over any scene."""
    cover = np.hstack(_covers(text, height))
    return cv2.LUT(cv2.cvtColor(cover, cv2.COLOR_GRAY2BGR), _ramp(paper, ink))


def tag_width(text: str, height: int) -> int:
    return sum(cover.shape[1] for cover in _covers(text, height))


def wrapped(text: str, height: int, width: int) -> list[str]:
    """Lines whose tags fit the width, broken between the parts of the text, or else between words."""
    lines: list[str] = []

    def fits(line: str) -> bool:
        return len(line) <= MAX_CHARACTERS and tag_width(line, height) <= width

    for part in text.split(SEPARATOR):
        for index, piece in enumerate([part] if fits(part) else part.split()):
            if lines and fits(longer := lines[-1] + (" " if index else SEPARATOR) + piece):
                lines[-1] = longer
            else:
                lines.append(piece)
    return lines


def cut_short(lines: list[str], room: float) -> list[str]:
    """As many as there is room for, and at least one, with a mark if more would follow."""
    most = max(int(room), 1)
    return lines if len(lines) <= most else [*lines[: most - 1], f"{lines[most - 1]} …"]


def place(picture: Array, size_wh: tuple[int, int], x: float, y: float) -> tuple[slice, slice]:
    """The rows and columns of a patch with its top-left corner at (x, y), or as near as keeps it in."""
    left = max(min(round(x), picture.shape[1] - size_wh[0]), 0)
    top = max(min(round(y), picture.shape[0] - size_wh[1]), 0)
    return slice(top, top + size_wh[1]), slice(left, left + size_wh[0])


def paste(picture: Image, patch: Image, x: float, y: float) -> None:
    """Put the patch's top-left corner at (x, y), or as near as keeps it in the picture."""
    window = place(picture, (patch.shape[1], patch.shape[0]), x, y)
    picture[window] = patch[: picture.shape[0], : picture.shape[1]]
