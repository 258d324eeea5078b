"""Cameras and servers that freeze, die and return."""

import http.server
import itertools
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import quote

import av
import cv2
import pytest
from guides import eventually
from pipelines import SMALL, free_port, posix_only, require, sabotage
from servers import serving

from streamshape.errors import InputError
from streamshape.media.opening import read_frames
from streamshape.media.sources import Reading, Source
from streamshape.streaming.ingest.feed import Feed

PASSWORD = "hunter#2"
LONGEST_SECONDS = 180  # that a test's camera keeps sending


def assert_steady_numbering(messages):
    for earlier, later in itertools.pairwise(messages):
        assert earlier["frame"] < later["frame"] and earlier["time"] < later["time"]
    assert messages[-1]["dropped"] == messages[-1]["frame"] + 1 - len(messages)


def of(run, source):
    return [message for message in run.messages if message["source"] == source]


def until_more(run, source, count=5):
    target = len(of(run, source)) + count
    run.until(lambda: len(of(run, source)) >= target)


def test_an_unplugged_camera_is_tried_again_ever_less_often(clip, tmp_path):
    """OpenCV reads a file as it does a camera, and its end is like a pulled cable."""
    device, wakes = tmp_path / "device.mp4", []
    feed = Feed(
        Source("webcam", "camera", str(device)), Reading(), False, lambda: wakes.append(time.monotonic())
    )
    feed.release()
    feed.start()
    try:
        eventually(lambda: len(wakes) >= 4)
        assert "webcam: can't open" in str(feed.error) and wakes[3] - wakes[2] > 0.9
        shutil.copy(clip, tmp_path / "copy.mp4").rename(device)
        eventually(lambda: feed.decoded >= 120)
        assert feed.take().number >= 119 and feed.dropped >= 119 and not feed.exhausted
    finally:
        feed.stop()


@contextmanager
def http_camera(port, images, flowing):
    """Motion JPEG, as cheap network cameras send it."""
    gone = threading.Event()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for number in range(20 * LONGEST_SECONDS):
                    if gone.wait(1 / 20):
                        return
                    if flowing.is_set():
                        jpeg = cv2.imencode(".jpg", images[number % len(images)])[1].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")

        def log_message(self, *_):
            pass

    with serving(Camera, port):
        try:
            yield
        finally:
            gone.set()


@posix_only
def test_an_http_camera_freezes_dies_and_returns_while_another_source_carries_on(
    start, images, long_clip, bracket_file
):
    port, flowing = free_port(), threading.Event()
    flowing.set()
    sources = f"door=http://127.0.0.1:{port}/video", f"other={long_clip}"
    run = start(
        "run", *sources, "--realtime", "--model", bracket_file, "--jsonl", "-", "--silence", 1, "--workers", 1
    )
    run.until_logged("door: can't open the stream")
    with http_camera(port, images, flowing):
        until_more(run, "door")
        flowing.clear()
        run.until_logged("no answer in time")
        until_more(run, "other")
        flowing.set()
        until_more(run, "door")
    run.until_logged("Connection refused", times=2)
    until_more(run, "other")
    with http_camera(port, images, flowing):
        until_more(run, "door")
        flowing.clear()
        run.interrupt()  # while its read is blocked
    door = of(run, "door")
    assert_steady_numbering(door)
    assert door[-1]["time"] == pytest.approx((door[-1]["captured"] - door[0]["captured"]) / 1e9, abs=1)
    assert sum(bool(message["outlines"]) for message in door) > len(door) / 2


def test_a_stream_that_is_not_there_ends_the_run_unless_told_to_wait(start, bracket_file):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        arguments = (
            "run",
            f"rtsp://admin:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}/a",
            "--model",
            bracket_file,
        )
        waiting, failed = start(*arguments, "--wait"), start(*arguments).finish(1)
        waiting.until_logged("(reconnecting)")
    assert len(failed.complaint) == 1 and "Connection refused" in failed.log
    assert PASSWORD not in failed.log + waiting.log


def film(container, images, gone, fps=20):
    """Send H.264 at a camera's pace."""
    stream = container.add_stream(
        "libx264", fps, options={"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
    )
    stream.width, stream.height = SMALL
    for number in range(fps * LONGEST_SECONDS):
        if gone.wait(1 / fps):
            return
        container.mux(stream.encode(av.VideoFrame.from_ndarray(images[number % len(images)], format="bgr24")))


@posix_only
@pytest.mark.parametrize("way", ["pipe", "tcp"])
def test_raw_h264_from_a_board_stays_fresh_and_keeps_real_time(start, images, bracket_file, tmp_path, way):
    gone, slow = threading.Event(), sabotage(tmp_path, "sleep(0.3)")
    options = "--model", bracket_file, "--jsonl", "-"

    def board(output):
        flushed = {"flush_packets": "1"}
        with suppress(OSError, av.FFmpegError), output, av.open(output, "w", "h264", flushed) as container:
            film(container, images, gone, fps=10)

    if way == "pipe":
        run = start("run", "-", "--live", *options, env=slow, stdin=subprocess.PIPE, bufsize=0)
        output = run.process.stdin
    else:
        with socket.create_server(("127.0.0.1", 0)) as server:
            run = start("run", f"tcp://127.0.0.1:{server.getsockname()[1]}", *options, env=slow)
            server.settimeout(LONGEST_SECONDS)
            with server.accept()[0] as connection:
                output = connection.makefile("wb", buffering=0)
    threading.Thread(target=board, args=[output], daemon=True).start()
    try:
        run.until_frames(12)
    finally:
        gone.set()
    messages = (run.finish() if way == "pipe" else run.interrupt()).messages
    assert_steady_numbering(messages)
    first, last = messages[2], messages[-1]
    assert last["dropped"] > first["dropped"] + 5
    assert last["time"] - first["time"] == pytest.approx(
        (last["captured"] - first["captured"]) / 1e9, rel=0.2
    )


@contextmanager
def rtsp_camera(folder, port, images):
    """mediamtx with one listener, on loopback, and a thread that publishes H.264 to it."""
    switched_off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt", "api"))
    (folder / "mediamtx.yml").write_text(
        f"{switched_off}rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\npaths:\n  live:\n"
        f"authInternalUsers:\n- user: admin\n  pass: {PASSWORD}\n"
        "  permissions:\n  - action: publish\n  - action: read\n"
    )
    gone = threading.Event()

    def publish():
        url = f"rtsp://admin:{quote(PASSWORD)}@127.0.0.1:{port}/live"
        options = {"rtsp_transport": "tcp", "timeout": "2000000"}
        with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", options=options) as out:
            film(out, images, gone)

    psutil = pytest.importorskip("psutil")
    server = subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        listeners = eventually(lambda: psutil.Process(server.pid).net_connections(), seconds=30)
        assert {tuple(listener.laddr) for listener in listeners} == {("127.0.0.1", port)}
        threading.Thread(target=publish, daemon=True).start()
        yield server
    finally:
        gone.set()
        server.kill()
        server.wait()


@posix_only
def test_a_frozen_rtsp_server_is_noticed_after_one_silence_with_no_old_frame(images, tmp_path):
    require(shutil.which("mediamtx"), "mediamtx is not on PATH; install it from conda-forge")
    port, silence = free_port(), 4.0

    def connected():
        with suppress(InputError):
            frames = read_frames(f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/live", Reading(silence=silence))
            next(frames)
            return frames

    with rtsp_camera(tmp_path, port, images) as server:
        frames = eventually(connected)
        os.kill(server.pid, signal.SIGSTOP)
        frozen_at, arrivals = time.monotonic(), []
        with pytest.raises(InputError, match="no answer in time"):
            arrivals.extend(time.monotonic() - frozen_at for _ in frames)
        assert time.monotonic() - frozen_at < 2 * silence and max(arrivals, default=0) < silence


@posix_only
def test_an_rtsp_server_freezes_dies_and_returns(start, images, bracket_file, tmp_path):
    require(shutil.which("mediamtx"), "mediamtx is not on PATH; install it from conda-forge")
    psutil = pytest.importorskip("psutil")
    port = free_port()
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/live"
    with rtsp_camera(tmp_path, port, images) as server:
        run = start("run", url, "--model", bracket_file, "--jsonl", "-", "--silence", 1, "--wait")
        run.until_frames(10)
        worker = psutil.Process(run.workers[0])
        assert PASSWORD not in str([worker.cmdline(), worker.environ()])
        os.kill(server.pid, signal.SIGSTOP)
        run.until_logged("no answer in time")
        os.kill(server.pid, signal.SIGCONT)
        run.until_frames(10)
    run.until_logged("Connection refused")
    with rtsp_camera(tmp_path, port, images):
        run.until_frames(10)
        run.until_logged("running again")
        run.interrupt()
    assert_steady_numbering(run.messages)
    assert {message["source"] for message in run.messages} == {f"rtsp://127.0.0.1:{port}/live"}
    assert sum(bool(message["outlines"]) for message in run.messages) > len(run.messages) / 2
    assert PASSWORD not in run.output + run.log
