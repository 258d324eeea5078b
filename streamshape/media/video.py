"""Video files, pipes and network streams, through PyAV, which can tell damage from the end."""

import errno
import time
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from streamshape.errors import InputError
from streamshape.media.certificates import certificate_fault, tls_context, with_tls_options
from streamshape.media.conversion import Converter
from streamshape.media.damage import Damage
from streamshape.media.footage import Footage, TimedFrames, Timeline, holding
from streamshape.media.frames import MAX_PIXELS
from streamshape.media.hls import FETCHED_OPTIONS, PartFetcher
from streamshape.media.sources import STANDARD_INPUT, Reading, Source

OPEN_SECONDS = 10.0  # or longer, where the user allows a longer silence
SEGMENT_SECONDS = 10.0  # of HLS, at the longest; it is silent for that long in good health
CATCH_UP = 1.1  # HLS is played this much too fast, so that its delay shrinks until it waits for the server
LONGEST_STEP_SECONDS = 1.0  # between frames of HLS; a longer one is a segment that was missed
ONE_THREAD_PIXELS = 1920 * 1088  # a larger live stream can outrun one decoding thread
_QUICK_START = {"analyzeduration": "500000"}
_STREAM_OPTIONS = {**_QUICK_START, "rtsp_transport": "tcp", "live_start_index": "-1"}
_BEFORE_19 = int(av.__version__.split(".")[0]) < 19
# Before 19, PyAV has to be told to open a file whose title is not UTF-8. Since, it refuses the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if _BEFORE_19 else {}
_INVENTS_TIMESTAMPS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc", "m4v", "obu")


def open_video(source: Source, reading: Reading) -> Footage:
    container = _open_container(source, reading)
    try:
        return _footage(source, reading, container)
    except BaseException:
        container.close()
        raise


def _footage(source: Source, reading: Reading, container: InputContainer) -> Footage:
    stream = container.streams.best("video")
    # FFmpeg will gladly render a text file as a video.
    if not isinstance(stream, av.VideoStream) or not stream.codec_context or container.format.name == "tty":
        raise InputError(f"{source.name}: holds no video that can be decoded; check the name")
    live = source.may_be_live(reading) and not _is_recording(source, container)
    decoder = stream.codec_context
    _check_size(source, decoder.width, decoder.height)
    decoder.thread_type = "AUTO"
    decoder.thread_count = 0 if live and decoder.width * decoder.height > ONE_THREAD_PIXELS else 1
    fps = float(stream.guessed_rate or 0) or reading.fps
    total = stream.frames or round((container.duration or 0) / av.time_base * (fps or 0))
    by_arrival = live and container.format.name in _INVENTS_TIMESTAMPS

    def timed() -> TimedFrames:
        timeline, converter = Timeline(fps), Converter(source.name)
        silence = _silence(source, reading) if live and source.kind == "url" else None
        for frame in _decode(source, container, stream, live, silence):
            _check_size(source, frame.width, frame.height)
            stamp = time.perf_counter() if by_arrival else frame.time
            yield converter.upright_bgr(frame), timeline.place(stamp)

    frames = _spread_out(timed()) if live and container.format.name == "hls" else timed()
    return Footage(holding(frames, container.close), live, None if live else total or None)


def _open_container(source: Source, reading: Reading) -> InputContainer:
    if source.kind == "url":
        return _connect(source, reading)
    address = "pipe:0" if source.location == STANDARD_INPUT else f"file:{source.location}"
    try:
        return av.open(address, options=_QUICK_START if source.may_be_live(reading) else {}, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise InputError(
            f"{source.name}: can't be read as a video ({_cause(error)}); check the file, or copy it again"
        ) from None


def _connect(source: Source, reading: Reading) -> InputContainer:
    url, tls_options = with_tls_options(source.location)
    silence = _silence(source, reading)
    timeout = max(OPEN_SECONDS, silence), silence
    options, fetcher = _STREAM_OPTIONS | tls_options, None
    # Since 19, FFmpeg checks each segment's certificate, against a bundle that most systems don't have.
    if _is_playlist(source) and url.lower().startswith("https") and not _BEFORE_19:
        options, fetcher = (
            options | FETCHED_OPTIONS,
            PartFetcher(source.name, url, tls_context(tls_options), silence),
        )
    try:
        return av.open(url, options=options, timeout=timeout, io_open=fetcher, **_ANY_TAGS)
    except av.FFmpegError as error:
        is_vague = error.errno == errno.EIO or isinstance(error, av.error.UnknownError)
        fault = certificate_fault(source.location, OPEN_SECONDS) if is_vague else None
        fault = fault or f"can't open the stream ({_cause(error)}); check the address and the server"
        raise InputError(f"{source.name}: {fault}") from None


def _silence(source: Source, reading: Reading) -> float:
    return reading.silence + SEGMENT_SECONDS * _is_playlist(source)


def _is_playlist(source: Source) -> bool:
    return ".m3u8" in source.location.lower()


def _cause(error: av.FFmpegError) -> str:
    """PyAV's own text holds the URL, password and all."""
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)


def _is_recording(source: Source, container: InputContainer) -> bool:
    """A file on a web server has an end, and none of its frames may be dropped."""
    if source.kind != "url" or not source.location.lower().startswith(("http", "file", "ftp")):
        return False
    return bool(container.duration) if container.format.name == "hls" else (container.size or 0) > 0


def _check_size(source: Source, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{source.name}: {width}x{height} is past the limit of {MAX_PIXELS:,} pixels a frame"
        )


def _decode(
    source: Source, container: InputContainer, stream: av.VideoStream, live: bool, silence: float | None
) -> Iterator[av.VideoFrame]:
    """Every frame that can be decoded; then raises if a recording lost any. `silence` is for a live URL."""
    damage, broken_off = Damage(container, stream), None
    # The first frame has to wait for a key frame.
    last_frame_at = time.monotonic() + OPEN_SECONDS
    try:
        # Every stream is read, or live audio would hide that the pictures have stopped.
        for packet in container.demux():
            # Before decoding: when a read times out, FFmpeg first hands over the old picture that it held.
            if silence and time.monotonic() - last_frame_at >= silence:
                broken_off = "no answer in time"
                break
            if not live:
                damage.note(packet)
            for frame in _frames_in(packet, stream, damage) if packet.stream.index == stream.index else ():
                yield frame
                last_frame_at = time.monotonic()
    except av.FFmpegError as error:
        broken_off = _cause(error)
    if silence:
        raise InputError(f"{source.name}: the stream broke off ({broken_off or 'the server closed it'})")
    if broken_off:
        yield from _frames_in(None, stream, damage)
    if not (live and damage.decoded) and (loss := damage.summary(broken_off)):
        raise InputError(f"{source.name}: {loss}; copy or record it again")


def _frames_in(packet: av.Packet | None, stream: av.VideoStream, damage: Damage) -> list[av.VideoFrame]:
    try:
        frames = stream.decode(packet)
    except av.FFmpegError:
        damage.note_frames(None)
        return []
    damage.note_frames(frames)
    return frames


def _spread_out(frames: TimedFrames) -> TimedFrames:
    """HLS comes a segment at a time, and all but the last frame of such a burst would be dropped."""
    due, previous = 0.0, 0.0
    for image, stamp in frames:
        now = time.monotonic()
        due, previous = max(due + min(stamp - previous, LONGEST_STEP_SECONDS) / CATCH_UP, now), stamp
        time.sleep(due - now)
        yield image, stamp
