"""H.264 that browsers play, with each picture at its own time."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2

from streamshape.arrays import Array, Image
from streamshape.atomic import keep_aside, replacing
from streamshape.display.shot import fitted, letterboxed

log = logging.getLogger(__name__)

# The hybrid form is playable at every key frame while it is written, should the power fail,
# and becomes an ordinary file on closing without being copied.
_MP4 = {"movflags": "hybrid_fragmented"}
CONTAINER_OPTIONS: dict[str, dict[str, str]] = {".mp4": _MP4, ".m4v": _MP4, ".mov": _MP4, ".mkv": {}}
# The fastest preset keeps up with detection on one core. No frames are held back, so closing is quick.
ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": "60"}
LONGEST_SIDE = 16384  # pixels; the encoder takes no more
TICKS_PER_SECOND = 90_000
LONE_FRAME_TICKS = TICKS_PER_SECOND // 25
_BT601 = (
    6  # FFmpeg's number for the matrix that OpenCV converts with; untagged, large video is read as BT.709
)


class Video:
    """Takes its size from the first picture. Later ones of another size are fitted into it."""

    def __init__(self, container: av.container.OutputContainer) -> None:
        self._container = container
        self._stream: av.VideoStream | None = None
        self._held: Image | None = None  # a picture's duration is known only when the next one comes
        self._held_at = 0
        self._duration = LONE_FRAME_TICKS
        self._written = 0  # ticks

    def add(self, picture: Image, time: float) -> None:
        ticks = round(time * TICKS_PER_SECOND)
        if self._held is not None:
            # Time goes back when a watched run is restarted.
            self._duration = ticks - self._held_at if ticks > self._held_at else self._duration
            self._encode(self._held)
        self._held, self._held_at = picture, ticks

    def finish(self) -> None:
        if self._held is not None:
            self._container.mux(self._encode(self._held).encode(None))

    def _encode(self, picture: Image) -> av.VideoStream:
        if max(picture.shape) > LONGEST_SIDE:
            size_wh = fitted((picture.shape[1], picture.shape[0]), (LONGEST_SIDE, LONGEST_SIDE))
            picture = letterboxed(picture, size_wh)
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        stream = self._stream = self._stream or self._add_stream(picture)
        size_wh = stream.codec_context.width, stream.codec_context.height
        if picture.shape[1::-1] != size_wh:
            picture = letterboxed(picture, size_wh)
        planes: Array = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts, frame.time_base = self._written, Fraction(1, TICKS_PER_SECOND)
        self._written += self._duration
        for packet in stream.encode(frame):
            packet.duration = self._duration
            self._container.mux(packet)
        return stream

    def _add_stream(self, picture: Image) -> av.VideoStream:
        rate = Fraction(TICKS_PER_SECOND, self._duration)
        stream = self._container.add_stream("libx264", rate, options=ENCODER_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = picture.shape[:2]
        encoder.pix_fmt, encoder.colorspace = "yuv420p", _BT601
        stream.time_base = encoder.time_base = Fraction(1, TICKS_PER_SECOND)
        encoder.thread_count = 1  # more would take the detector's core
        return stream


@contextmanager
def writing_video(path: Path) -> Iterator[Video]:
    """The file replaces `path` when the block ends well. It needs at least one picture."""
    with replacing(path) as partial:
        options = {**CONTAINER_OPTIONS[path.suffix.lower()], "flush_packets": "1"}
        # An absolute path, so that FFmpeg doesn't take a name with a colon for a protocol.
        container = av.open(str(partial.absolute()), "w", container_options=options)
        try:
            video = Video(container)
            yield video
            video.finish()
            container.close()
        except Exception:
            with suppress(av.FFmpegError):
                container.close()
            # A camera's frames can't be had again, so a full disk must not cost the hours before it.
            if partial.exists() and partial.stat().st_size:
                log.warning("the video so far is kept as %s", keep_aside(partial))
            raise
