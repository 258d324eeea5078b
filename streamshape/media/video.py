"""Video files and network streams, through PyAV, which can tell damage from the end."""

import time
from collections.abc import Iterator
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.media.footage import Footage, TimedFrames, Timeline
from streamshape.media.frames import MAX_PIXELS
from streamshape.media.sources import Reading, Source

OPEN_SECONDS = 10.0  # or longer, where the user allows a longer silence
SHORTFALL_SECONDS = 0.5  # a file that ends this long before its stated length was cut
ONE_THREAD_PIXELS = 1920 * 1088  # a larger live stream can outrun one decoding thread
_STREAM_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000"}
# Before 19, PyAV has to be told to open a file whose title is not UTF-8. Since, it refuses the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_STATES_ITS_LENGTH = ("mov", "matroska")
_INVENTS_TIMESTAMPS = ("mpjpeg", "mjpeg")


def open_video(source: Source, reading: Reading) -> Footage:
    container = _open_container(source, reading)
    stream = container.streams.best("video")
    # FFmpeg will gladly render a text file as a video.
    if not isinstance(stream, av.VideoStream) or not stream.codec_context or container.format.name == "tty":
        container.close()
        raise InputError(f"{source.name}: holds no video that can be decoded; check the name")
    live = source.kind == "url" and not _is_recording(source, container)
    decoder = stream.codec_context
    _check_size(source, decoder.width, decoder.height)
    decoder.thread_type = "AUTO"
    decoder.thread_count = 0 if live and decoder.width * decoder.height > ONE_THREAD_PIXELS else 1
    fps = float(stream.guessed_rate or 0) or reading.fps
    total = stream.frames or round((container.duration or 0) / av.time_base * (fps or 0))
    by_arrival = live and container.format.name in _INVENTS_TIMESTAMPS

    def frames() -> TimedFrames:
        timeline, converter = Timeline(fps), VideoReformatter()
        with container:
            for frame in _decode(source, container, stream, reading.silence if live else None):
                _check_size(source, frame.width, frame.height)
                stamp = time.monotonic() if by_arrival else frame.time
                yield _upright_bgr(frame, converter), timeline.place(stamp)

    return Footage(frames(), live, None if live else total or None)


def _open_container(source: Source, reading: Reading) -> InputContainer:
    try:
        if source.kind != "url":
            return av.open(f"file:{source.location}", **_ANY_TAGS)
        timeout = max(OPEN_SECONDS, reading.silence), reading.silence
        return av.open(source.location, options=_STREAM_OPTIONS, timeout=timeout, **_ANY_TAGS)
    except av.FFmpegError as error:
        if source.kind == "url":
            raise InputError(
                f"{source.name}: can't open the stream ({_cause(error)}); check the address and the server"
            ) from None
        raise InputError(
            f"{source.name}: can't be read as a video ({_cause(error)}); check the file, or copy it again"
        ) from None


def _cause(error: av.FFmpegError) -> str:
    """PyAV's own text holds the URL, password and all."""
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)


def _is_recording(source: Source, container: InputContainer) -> bool:
    """A file on a web server has an end, and none of its frames may be dropped."""
    if not source.location.lower().startswith(("http", "file", "ftp")):
        return False
    return bool(container.duration) if container.format.name == "hls" else (container.size or 0) > 0


def _check_size(source: Source, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{source.name}: {width}x{height} is past the limit of {MAX_PIXELS:,} pixels a frame"
        )


def _decode(
    source: Source, container: InputContainer, stream: av.VideoStream, silence: float | None
) -> Iterator[av.VideoFrame]:
    """Every frame that can be decoded; then raises if any were lost. `silence` is for live streams."""
    decoded = lost = spoilt = 0
    reached, broken_off = 0.0, None
    last_frame_at = time.monotonic()
    try:
        # Every stream is read, or live audio would hide that the pictures have stopped.
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    lost += 1
                    frames = []
                for frame in frames:
                    decoded += 1
                    spoilt += frame.is_corrupt
                    yield frame
                    last_frame_at = time.monotonic()
            # The first frame has to wait for a key frame.
            if silence and time.monotonic() - last_frame_at > silence + (0 if decoded else OPEN_SECONDS):
                raise InputError(f"{source.name}: the stream has stopped sending pictures")
    except av.FFmpegError as error:
        broken_off = _cause(error)
    if silence:
        raise InputError(f"{source.name}: the stream broke off ({broken_off or 'the server closed it'})")
    if broken_off:
        for frame in stream.decode(None):
            decoded += 1
            yield frame
    length = (container.duration or 0) / av.time_base
    if not decoded:
        loss = "no frame could be decoded"
    elif container.format.name.startswith(_STATES_ITS_LENGTH) and reached < length - SHORTFALL_SECONDS:
        loss = f"cut short after {decoded} frames, at {reached:.1f} of {length:.1f} s"
    elif broken_off:
        loss = f"cut short after {decoded} frames ({broken_off})"
    elif lost or spoilt:
        loss = f"damaged: {lost} frames could not be decoded, and {spoilt} of the other {decoded} are spoilt"
    else:
        return
    raise InputError(f"{source.name}: {loss}; copy or record it again")


def _upright_bgr(frame: av.VideoFrame, converter: VideoReformatter) -> Image:
    image = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
    turn = _TURNS.get(round(frame.rotation / 90) % 4)
    return np.ascontiguousarray(image) if turn is None else cv2.rotate(image, turn)
