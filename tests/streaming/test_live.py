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

import av
import cv2
import pytest
from guides import eventually
from pipelines import SMALL, free_port, posix_only, require

from streamshape.media.sources import Reading, Source
from streamshape.streaming.ingest.feed import Feed

PASSWORD = "hunter2"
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

    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield
        finally:
            gone.set()
            server.shutdown()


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
        url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/live"
        options = {"rtsp_transport": "tcp", "timeout": "2000000"}
        with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", options=options) as out:
            stream = out.add_stream(
                "libx264", 20, options={"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
            )
            stream.width, stream.height = SMALL
            for number in range(20 * LONGEST_SECONDS):
                if gone.wait(1 / 20):
                    return
                out.mux(
                    stream.encode(av.VideoFrame.from_ndarray(images[number % len(images)], format="bgr24"))
                )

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
