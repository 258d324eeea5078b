"""`sensor_msgs` images as BGR frames, without cv_bridge, which is tied to one NumPy."""

from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.errors import InputError
from streamshape.media.frames import as_bgr
from streamshape.media.levels import Levels

# OpenCV names a mosaic by its second row, and ROS by its first.
_MOSAICS = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_COLOURS = {
    "mono": (1, None),
    "bgr": (3, None),
    "bgra": (4, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{f"bayer_{name}": (1, conversion) for name, conversion in _MOSAICS.items()},
}
# Bits a channel, channels, and the conversion to what `as_bgr` takes.
_ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{bits}": (bits, *layout) for name, layout in _COLOURS.items() for bits in (8, 16)},
    **{f"{bits}UC{channels}": (bits, channels, None) for bits in (8, 16) for channels in (1, 3, 4)},
    **dict.fromkeys(("yuv422", "uyvy"), (8, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (8, 2, cv2.COLOR_YUV2BGR_YUY2)),
    "nv12": (8, 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": (8, 1, cv2.COLOR_YUV2BGR_NV21),
}
_CHROMA_BELOW = ("nv12", "nv21")  # half as many rows again


def decode_image(message: Any, levels: Levels | None = None) -> Image:
    """The pixels of an `Image`. They share its memory where they are plain BGR already."""
    if message.encoding not in _ENCODINGS:
        raise InputError(f"can't read images encoded as {message.encoding!r}; publish bgr8, rgb8 or mono8")
    bits, channels, conversion = _ENCODINGS[message.encoding]
    rows = message.height * 3 // 2 if message.encoding in _CHROMA_BELOW else message.height
    row_bytes = message.width * channels * bits // 8
    described = f"a {message.width}x{message.height} {message.encoding} image"
    if message.step < row_bytes or len(message.data) < rows * message.step:
        raise InputError(
            f"{described} doesn't fit its {len(message.data)} bytes with a step of {message.step}; "
            "check the publisher"
        )
    padded = np.frombuffer(message.data, np.uint8, rows * message.step).reshape(rows, message.step)
    samples: Array = np.ascontiguousarray(padded[:, :row_bytes])
    if bits == 16:
        samples = samples.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16, copy=False)
    pixels = samples.reshape(rows, message.width, channels)
    try:
        return as_bgr(pixels if conversion is None else cv2.cvtColor(pixels, conversion), levels=levels)
    except cv2.error:
        raise InputError(
            f"{described} has a size that its encoding can't have; check the publisher"
        ) from None


def decode_compressed(message: Any, levels: Levels | None = None) -> Image:
    """The pixels of a `CompressedImage`, never turned, because calibration is of the sensor's rows."""
    encoded = np.frombuffer(message.data, np.uint8)
    try:
        pixels = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise InputError(f"can't decode a compressed image of format {message.format!r}; publish JPEG or PNG")
    # image_transport writes "ENCODING; CODEC compressed STORED", and stores a mosaic as if it were grey.
    encoding, _, stored = message.format.partition(";")
    if pixels.ndim == 2 and encoding.startswith("bayer_") and encoding in _ENCODINGS:
        pixels = cv2.cvtColor(pixels, _MOSAICS[encoding.removeprefix("bayer_")[:4]])
    return as_bgr(pixels, rgb="compressed rgb" in stored, levels=levels)
