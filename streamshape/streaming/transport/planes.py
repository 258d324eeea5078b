"""Edge maps and images as parts of a message: raw on one machine, compressed between machines."""

from typing import Any, Literal

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.streaming.transport.wire import MalformedError, Plane

Encoding = Literal["raw", "png", "jpeg"]
JPEG_QUALITY = 90


def encode(array: Array, encoding: Encoding) -> tuple[Plane, Array]:
    height, width, channels = array.shape
    plane = Plane((height, width, channels), encoding)
    if encoding == "raw":
        return plane, np.ascontiguousarray(array)
    # Neither format has two channels, so an edge map goes as a grey picture of twice the width.
    picture = array if channels == 3 else array.reshape(height, -1)
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if encoding == "jpeg" else []
    return plane, cv2.imencode(f".{encoding}", picture, options)[1]


def decode(plane: Plane, data: Any) -> Array:
    values: Array | None = np.frombuffer(data, np.uint8)
    if plane.encoding != "raw":
        values = decompress(data)
    if values is None or values.dtype != np.uint8 or values.size != plane.size:
        raise MalformedError(f"a picture is not of its stated shape, {plane.shape}")
    return values.reshape(plane.shape)


def decompress(data: Any) -> Array | None:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if len(data) else None
