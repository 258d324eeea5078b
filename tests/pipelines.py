"""Real streamshape processes, videos for them to read, and ways to make their workers misbehave."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import textwrap
from contextlib import suppress

import av
import pytest
from guides import DEADLINE_SECONDS, eventually

SMALL = (320, 240)
ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=0"},
    "libvpx": {"auto-alt-ref": "0"},  # or it refuses transparency
}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def require(present, reason):
    """Skip a test whose peer program is missing; but not in CI, which installs them all."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def write_video(path, images, codec="libx264", pixels="yuv420p", stamps=None, **options):
    """`stamps` count thirtieths of a second. `options` are the container's."""
    images = list(images)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 30, options=ENCODER_OPTIONS.get(codec))
        encoder = stream.codec_context
        encoder.thread_count = 1  # or the bytes would depend on the number of cores
        (encoder.height, encoder.width), encoder.pix_fmt = images[0].shape[:2], pixels
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts = stamps[number] if stamps else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def sabotage(folder, code):
    """An environment in which workers run `code` before each frame; it sees `time`, the frame's."""
    folder = folder / "sabotage"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        f"""import os, signal, sys
from time import sleep
if sys.orig_argv[-1].endswith(".workers.process"):
    from streamshape.detector import Detector
    def advance(self, image, edges, state, time, real=Detector.advance):
        if sys._getframe(1).f_code.co_name == "answer":
{textwrap.indent(textwrap.dedent(code), " " * 12)}
        return real(self, image, edges, state, time)
    Detector.advance = advance
"""
    )
    return {"PYTHONPATH": str(folder)}


def alive(pid):
    """A zombie has ended; it only waits for its parent."""
    psutil = pytest.importorskip("psutil")
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Command:
    """A running `streamshape ...`, with its output in files."""

    def __init__(self, folder, *arguments, env=None, prefix=(), **popen):
        name, env = os.urandom(4).hex(), dict(env or {})
        if "PYTHONPATH" in env and "PYTHONPATH" in os.environ:
            env["PYTHONPATH"] += os.pathsep + os.environ["PYTHONPATH"]
        self._out, self._err = folder / f"{name}.out", folder / f"{name}.err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, "-m", "streamshape", *map(str, arguments)],
                env={**os.environ, **env},
                cwd=folder,
                **{"stdout": out, "stderr": err, **popen},
            )

    @property
    def output(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def log(self):
        return self._err.read_text(encoding="utf-8")

    @property
    def complaint(self):
        """The log without its routine lines."""
        return [
            line for line in self.log.splitlines() if not line.startswith(("worker started", "compiling"))
        ]

    @property
    def messages(self):
        return [json.loads(line) for line in self.output.split("\n")[:-1]]

    @property
    def workers(self):
        return [int(pid) for pid in re.findall(r"worker started \(pid (\d+)\)", self.log)]

    def until(self, condition):
        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"it ended first:\n{self.log}"
            return value

        return eventually(met)

    def until_frames(self, count=1):
        """Wait for this many more messages."""
        target = self.output.count("\n") + count
        self.until(lambda: self.output.count("\n") >= target)

    def until_logged(self, text, times=1):
        self.until(lambda: self.log.count(text) >= times)

    def finish(self, status=0, seconds=DEADLINE_SECONDS):
        assert self.process.wait(seconds) == status, self.log
        assert "Traceback" not in self.log, self.log
        assert not any(map(alive, self.workers))
        return self

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.finish(130)
