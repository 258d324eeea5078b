"""Decoded video frames as upright BGR, the way that a player shows them."""

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.media.frames import as_bgr
from streamshape.media.levels import Levels

_YCGCO = 8
# By their numbers in ITU-T H.273.
_UNSUPPORTED_MATRICES = {
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "chromaticity-derived",
    13: "chromaticity-derived with constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
_YCGCO_TO_BGR = np.array([[1, -1, -1, 256], [1, 1, 0, -128], [1, -1, 1, 0]], np.float32)
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}  # by whether x and y are flipped


class Converter:
    """For the frames of one stream, whose source has this name."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reformatter, self._levels = VideoReformatter(), Levels()
        self._rotation: int | None = None
        self._transposes, self._flip_code = False, _FLIP_CODES.get((False, False))

    def upright_bgr(self, frame: av.VideoFrame) -> Image:
        # Not for every frame: looking at its side data keeps a frame alive until the collector comes.
        if frame.rotation != self._rotation:
            self._rotation = frame.rotation
            self._read_display_matrix(frame)
        image = self._bgr(frame)
        if self._transposes:
            image = cv2.transpose(image)
        return np.ascontiguousarray(image) if self._flip_code is None else cv2.flip(image, self._flip_code)

    def _read_display_matrix(self, frame: av.VideoFrame) -> None:
        """It shows the pixel (x, y) at (ax + cy, bx + dy). `rotation` alone takes a mirror for a turn."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (
            (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        )
        self._transposes = abs(b) > abs(a)
        self._flip_code = _FLIP_CODES.get((c < 0, b < 0) if self._transposes else (a < 0, d < 0))

    def _bgr(self, frame: av.VideoFrame) -> Image:
        if frame.format.name.startswith("gray16"):  # as thermal cameras record
            return as_bgr(frame.to_ndarray(), levels=self._levels)
        matrix = frame.colorspace
        if matrix == _YCGCO:
            return self._from_ycgco(frame)
        try:
            return self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
        except av.FFmpegError:
            raise InputError(
                f"{self._name}: can't convert {frame.format.name} with the colour matrix "
                f"{_UNSUPPORTED_MATRICES.get(matrix, matrix)}; encode it again with BT.709"
            ) from None

    def _from_ycgco(self, frame: av.VideoFrame) -> Image:
        """FFmpeg refuses this matrix. Told of another, it still brings the planes to full size and range."""
        planes = self._reformatter.reformat(
            frame,
            format="yuv444p",
            src_colorspace=Colorspace.ITU709,
            dst_colorspace=Colorspace.ITU709,
            src_color_range=frame.color_range or ColorRange.MPEG,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        ).to_ndarray()
        return cv2.transform(cv2.merge(list(planes)), _YCGCO_TO_BGR)
