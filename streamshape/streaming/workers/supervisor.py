"""Keeps a number of worker processes running."""

from __future__ import annotations

import logging
import os
import secrets
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from streamshape.children import start_module
from streamshape.errors import StreamshapeError
from streamshape.streaming.transport.shared_memory import SharedMemory
from streamshape.streaming.transport.sockets import Endpoint
from streamshape.vision.compiling import announce_compiling

log = logging.getLogger(__name__)

RESTART_SECONDS = 0.2  # between starts, so that a crash can't become a busy loop
START_SECONDS = 30.0  # for a worker to be ready; doubles each time that it isn't enough
COMPILE_SECONDS = 600.0
FAILED_STARTS = 3  # in a row, after which another would fare no better
TOUCH_SECONDS = 3600.0
READY = b"ready\n"
_KILLED = (-signal.SIGTERM, -getattr(signal, "SIGKILL", signal.SIGTERM))


class Orders(Struct):
    """What a worker reads from its standard input. A command line would show the keys to every user."""

    endpoint: Endpoint
    models: list[str]  # paths
    folder: str  # the supervisor's private one, which an orphaned worker removes
    hang_seconds: float | None = None  # after which it ends itself, where no ingest can kill it
    name: str = ""
    shared_memory: int | None = None  # an inherited descriptor


class _Child:
    """A worker writes `READY` to its standard output, and then only why it can't go on, if it can't."""

    def __init__(self, orders: Orders, now: float) -> None:
        self.name = f"{socket.gethostname()}/{secrets.token_hex(3)}"
        self.started_at, self.ready, self.complaint = now, False, ""
        self.was_too_slow = False
        self.shared_memory = SharedMemory.create()
        shared_memory = self.shared_memory.descriptor if self.shared_memory else None
        self.process = start_module(
            "streamshape.streaming.workers.process",
            stdout=subprocess.PIPE,
            pass_fds=[] if shared_memory is None else [shared_memory],
        )
        self._orders = (
            msgspec.json.encode(msgspec.structs.replace(orders, name=self.name, shared_memory=shared_memory))
            + b"\n"
        )
        self._listening = threading.Thread(target=self._talk, daemon=True)
        self._listening.start()

    def _talk(self) -> None:
        assert self.process.stdin and self.process.stdout
        with suppress(OSError):  # it has died already
            os.write(self.process.stdin.fileno(), self._orders)
        said = b""
        while more := os.read(self.process.stdout.fileno(), 4096):
            said += more
            self.ready = READY in said
        self.complaint = said.rpartition(READY)[2].decode(errors="replace").strip()

    def end(self) -> int:
        """A worker keeps nothing, so it is simply killed."""
        with self.process:
            self.process.kill()
            self._listening.join(1)
        if self.shared_memory:
            self.shared_memory.close()
        return self.process.returncode


class Supervisor:
    def __init__(self, count: int, orders: Orders) -> None:
        self.count, self._orders = count, orders
        self._children: list[_Child] = []
        self._compiling: bool | None = None
        self._start_seconds = START_SECONDS
        self._failed_starts = 0
        self._last_start = self._last_touch = 0.0

    def __enter__(self) -> Supervisor:
        # One starts at once. Whether more may is known only when numba has been imported here too.
        self._start(min(self.count, 1), time.monotonic())
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.process.kill()
        while self._children:
            self._children.pop().end()

    def shared_memory(self, name: str) -> SharedMemory | None:
        return next((child.shared_memory for child in self._children if child.name == name), None)

    def kill(self, name: str) -> None:
        """End the worker of this name, if it is one of ours. `tend` then replaces it."""
        for child in self._children:
            if child.name == name:
                child.process.kill()

    def tend(self, now: float) -> None:
        """Replace the workers that have died. Raises if another would fare no better."""
        if self._compiling is None:
            self._compiling = bool(self.count) and announce_compiling()
        for child in self._children[:]:
            self._compiling &= not child.ready
            if child.process.poll() is not None:
                self._bury(child)
            elif (
                not child.ready
                and now - child.started_at > self._start_seconds + COMPILE_SECONDS * self._compiling
            ):
                self._start_seconds *= 2
                child.was_too_slow = True
                child.process.kill()
        if any(child.ready for child in self._children):
            self._failed_starts = 0
        if now - self._last_touch > TOUCH_SECONDS:
            self._last_touch = now
            # Systems clear away temporary files that have lain unused for some days.
            for path in Path(self._orders.folder).glob("*"):
                path.touch()
        # One worker compiles, and the others find its results.
        self._start((1 if self._compiling else self.count) - len(self._children), now)

    def _bury(self, child: _Child) -> None:
        self._children.remove(child)
        status = child.end()
        ending = f"signal {-status}" if status < 0 else f"status {status}"
        if child.complaint:
            raise StreamshapeError(child.complaint)
        # On Windows, no status tells a worker that was killed from one that failed; only its repeating does.
        self._failed_starts += not (child.ready or child.was_too_slow or status in _KILLED)
        if self._failed_starts >= FAILED_STARTS:
            raise StreamshapeError(f"workers could not start ({ending}); install streamshape again")
        log.warning("worker died (pid %d, %s); starting another", child.process.pid, ending)

    def _start(self, count: int, now: float) -> None:
        if count > 0 and now - self._last_start >= RESTART_SECONDS:
            self._last_start = now
            for _ in range(count):
                self._children.append(_Child(self._orders, now))
                log.info("worker started (pid %d)", self._children[-1].process.pid)
