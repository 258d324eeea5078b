"""Arrays as cameras give them, turned into the one form that the rest expects."""

from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.media.levels import Levels

MAX_PIXELS = 64_000_000  # about twice an 8K frame
_TO_BGR = {
    (1, False): cv2.COLOR_GRAY2BGR,
    (1, True): cv2.COLOR_GRAY2BGR,
    (3, True): cv2.COLOR_RGB2BGR,
    (4, False): cv2.COLOR_BGRA2BGR,
    (4, True): cv2.COLOR_RGBA2BGR,
}


def as_bgr(frame: Any, rgb: bool = False, levels: Levels | None = None) -> Image:
    """Contiguous 8-bit BGR. An array that is so already comes back as it is, not copied.

    The frames of one stream share their `levels`, in case they have 16 bits.
    """
    frame = np.asarray(frame)
    channels = 1 if frame.ndim == 2 else frame.shape[-1] if frame.ndim == 3 else 0
    if channels not in (1, 3, 4) or not frame.size:
        raise InputError(
            f"a frame must be height x width, with 1, 3 or 4 channels; this one is {frame.shape}"
        )
    height, width = frame.shape[:2]
    if height * width > MAX_PIXELS:
        raise InputError(f"a {width}x{height} frame is past the limit of {MAX_PIXELS:,} pixels; reduce it")
    if frame.dtype.kind == "u" and frame.dtype.itemsize == 2:
        frame = (levels or Levels()).to_bytes(frame[..., :3] if channels == 4 else frame)
        channels = min(channels, 3)
    elif frame.dtype != np.uint8:
        raise InputError(
            f"a frame must be uint8 or uint16, not {frame.dtype}; scale it to 0..255 and convert"
        )
    frame = np.ascontiguousarray(frame)
    conversion = _TO_BGR.get((channels, rgb))
    return frame if conversion is None else cv2.cvtColor(frame, conversion)
