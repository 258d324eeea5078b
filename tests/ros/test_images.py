from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from streamshape.errors import InputError
from streamshape.ros.images import decode_compressed, decode_image

BGR = np.full((8, 12, 3), (40, 120, 220), np.uint8)
BGR[:, 6:] = (200, 90, 30)
Y, CR, CB = np.moveaxis(cv2.cvtColor(BGR, cv2.COLOR_BGR2YCrCb) * (219 / 255, 224 / 255, 224 / 255) + 16, 2, 0)
SAMPLED = np.s_[2:-2, (2, 9)]  # away from the borders, where chroma and mosaics blend


def message(pixels, encoding, padding=5, **changes):
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    fields = {"height": 8, "width": 12, "step": rows.shape[1], "data": rows.tobytes(), "is_bigendian": 0}
    return SimpleNamespace(encoding=encoding, **fields | changes)


def mosaic(pattern):
    channels = np.tile(np.reshape(["bgr".index(letter) for letter in pattern], (2, 2)), (4, 6))
    return np.take_along_axis(BGR, channels[..., None], 2)


def interleaved(*planes):
    return np.dstack(planes).reshape(len(planes[0]), -1).round().astype(np.uint8)


ENCODED = {
    "bgr8": BGR,
    "8UC3": BGR,
    "rgb8": BGR[..., ::-1],
    "bgra8": np.dstack([BGR, BGR[..., 0]]),
    "rgba8": np.dstack([BGR[..., ::-1], BGR[..., 0]]),
    "rgb16": BGR[..., ::-1].astype("<u2") << 8,
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": mosaic("rggb").astype("<u2") << 4,
    "yuv422": interleaved(CB[:, ::2], Y[:, ::2], CR[:, ::2], Y[:, 1::2]),
    "yuv422_yuy2": interleaved(Y[:, ::2], CB[:, ::2], Y[:, 1::2], CR[:, ::2]),
    "nv12": np.vstack([interleaved(Y), interleaved(CB[::2, ::2], CR[::2, ::2])]),
    "nv21": np.vstack([interleaved(Y), interleaved(CR[::2, ::2], CB[::2, ::2])]),
}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", ENCODED)
def test_every_encoding_gives_the_same_colours(encoding, padding):
    image = decode_image(message(ENCODED[encoding], encoding, padding))
    assert image.shape == BGR.shape
    np.testing.assert_allclose(image[SAMPLED], BGR[SAMPLED], atol=3)


@pytest.mark.parametrize(("encoding", "kind"), [("mono8", "u1"), ("mono16", "<u2"), ("mono16", ">u2")])
def test_grey_in_either_byte_order(encoding, kind):
    grey = BGR[..., 0].astype(int) * (1 if encoding == "mono8" else 16)
    image = decode_image(message(grey.astype(kind), encoding, is_bigendian=kind == ">u2"))
    assert (image == BGR[..., :1]).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "32FC1"}, "32FC1"),
        ({"data": bytes(20)}, "20 bytes"),
        ({"step": 30}, "step of 30"),
        ({"height": 0}, "height x width"),
        ({"encoding": "yuv422", "width": 11}, "11x8"),
    ],
)
def test_a_bad_image_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(SimpleNamespace(**vars(message(BGR, "bgr8")) | changes))


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_compressed(suffix):
    large = cv2.resize(BGR, None, fx=8, fy=8)
    image = decode_compressed(SimpleNamespace(format=suffix, data=cv2.imencode(suffix, large)[1].tobytes()))
    assert np.abs(image - large.astype(int)).mean() < 2


@pytest.mark.parametrize("data", [b"", b"\0\0\0\1 a video packet"])
def test_what_is_not_a_picture_is_refused(data):
    with pytest.raises(InputError, match="h264"):
        decode_compressed(SimpleNamespace(format="h264", data=data))


@pytest.mark.parametrize(
    ("described", "stored"),
    [
        *((f"{name}; png compressed ", pixels) for name, pixels in ENCODED.items() if "bayer" in name),
        ("bayer_grbg8; png compressed mono8", mosaic("grbg")),
        ("bayer_grbg8; png compressed bgr8", BGR),
        ("rgb8; png compressed bgr8", BGR),
        ("rgb8; png compressed rgb8", BGR[..., ::-1]),
    ],
)
def test_compressed_colours_follow_the_format(described, stored):
    data = cv2.imencode(".png", stored)[1].tobytes()
    image = decode_compressed(SimpleNamespace(format=described, data=data))
    np.testing.assert_allclose(image[SAMPLED], BGR[SAMPLED], atol=3)
