"""Real photos of nothing in particular, which stand for whatever the object will be seen against."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from streamshape.arrays import Image

SHEET = Path(__file__).with_name("clutter.webp")
TILE_WH = (400, 300)


@cache
def clutter_photos() -> list[Image]:
    sheet = np.asarray(cv2.imdecode(np.fromfile(SHEET, np.uint8), cv2.IMREAD_COLOR))
    return np.split(sheet, len(sheet) // TILE_WH[1])
