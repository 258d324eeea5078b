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
MAX_CHARACTERS = 120
LETTER_SHARE = 0.72  # of a tag's height: the font's size
BASELINE_SHARE = 0.73


@lru_cache(maxsize=16)
def _font(height: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(SourceSansProSemibold, round(LETTER_SHARE * height))


@lru_cache(maxsize=1024)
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


def tag(text: str, height: int, paper: Colour, ink: Colour) -> Image:
    """One line on an opaque ground, so that it reads the same over any scene."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}…{text[-MAX_CHARACTERS // 2 :]}"
    margin = np.zeros((height, height // 6), np.uint8)
    cover = np.hstack([margin, margin, *(_word(word, height) for word in text.split()), margin])
    return cv2.LUT(cv2.cvtColor(cover, cv2.COLOR_GRAY2BGR), _ramp(paper, ink))


def paste(picture: Image, patch: Image, x: float, y: float) -> None:
    """Put the patch's top-left corner at (x, y), or as near as keeps it in the picture."""
    patch = patch[: picture.shape[0], : picture.shape[1]]
    height, width = patch.shape[:2]
    left = min(max(round(x), 0), picture.shape[1] - width)
    top = min(max(round(y), 0), picture.shape[0] - height)
    picture[top : top + height, left : left + width] = patch
