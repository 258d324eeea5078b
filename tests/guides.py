"""Runs the commands and code that a guide in docs/ prints, so that the guide can't go stale.

    guide = Guide("webcam.md", tmp_path, swaps={"run 0": "run camera.mp4"})
    guide.run("streamshape train")              # the one block holding this text, to its end
    with guide.started("--web") as server:      # a block that runs until Ctrl-C
        server.wait_for(r"http://\\S+")
    guide.skip("pip install")                   # a block that is tried elsewhere
    guide.assert_all_tried()

Blocks fenced as `sh` hold one command a line, run without a shell; `python` blocks run as scripts.
"""

import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
DEADLINE_SECONDS = 180  # room for the first compilation on a busy machine
PROGRAMS = {"streamshape": [sys.executable, "-m", "streamshape"], "python": [sys.executable]}


def eventually(condition, seconds=DEADLINE_SECONDS):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


@contextmanager
def alongside(job):
    """Runs `job(ticks)` on a thread. `ticks` counts tenths of a second, until the block ends."""
    stopped = threading.Event()
    ticks = itertools.takewhile(lambda _: not stopped.wait(0.1), itertools.count())
    thread = threading.Thread(target=job, args=[ticks])
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


class Running:
    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def output(self):
        """Standard output and error so far."""
        return self._log.read_text(encoding="utf-8")

    def wait_for(self, pattern):
        """The first text in the output that matches."""

        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, f"ended without printing {pattern}:\n{self.output}"
            return match

        return eventually(found).group()

    def interrupt(self):
        """Press Ctrl-C, and return the exit status."""
        self.process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
        return self.process.wait(30)


@contextmanager
def started(arguments, folder, env=None):
    """A program that runs while the block does. It must print no traceback."""
    arguments = [*PROGRAMS.get(arguments[0], arguments[:1]), *map(str, arguments[1:])]
    env = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **(env or {})}
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        process = subprocess.Popen(arguments, cwd=folder, env=env, stdout=log, stderr=subprocess.STDOUT)
        running = Running(process, Path(log.name))
        try:
            yield running
            running.interrupt()
            assert "Traceback" not in running.output, running.output
        finally:
            process.kill()
            process.wait()
            print(running.output)  # pytest shows this when a test fails


class Guide:
    def __init__(self, name, folder, swaps=None, env=None):
        """`swaps` replaces text in every block, as when a video file takes the camera's place."""
        text = (DOCS / name).read_text(encoding="utf-8")
        self._blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        self._untried = set(self._blocks)
        self.folder, self.swaps, self.env = folder, swaps or {}, env

    def commands(self, text):
        """The argument lists of the one block that holds `text`, which now counts as tried."""
        blocks = [block for block in self._blocks if text in block[1]]
        assert len(blocks) == 1, f"{len(blocks)} blocks hold {text!r}"
        self._untried.discard(blocks[0])
        language, code = blocks[0]
        for old, new in self.swaps.items():
            code = code.replace(old, new)
        if language == "python":
            return [["python", "-c", code]]
        lines = [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines()]
        return [line for line in lines if line]

    def run(self, text):
        """Run a block to its end, and return what it printed."""
        output = ""
        for command in self.commands(text):
            with started(command, self.folder, self.env) as running:
                assert running.process.wait(DEADLINE_SECONDS) == 0, running.output
                output += running.output
        return output

    def started(self, text):
        (command,) = self.commands(text)
        return started(command, self.folder, self.env)

    def skip(self, text):
        self.commands(text)

    def assert_all_tried(self):
        assert not self._untried, f"no test runs {self._untried}"
