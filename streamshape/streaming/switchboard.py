"""Ingest's end of the workers' socket: it turns messages into the dispatcher's events, and back."""

from __future__ import annotations

import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import zmq

from streamshape.streaming import wire
from streamshape.streaming.dispatch import Answer, Assignment, Dispatcher
from streamshape.streaming.sockets import Endpoint, Listener, has_message

log = logging.getLogger(__name__)

PING_SECONDS = 0.1  # a worker that has had a job for this long is checked for life
MESSAGES_A_TURN = 1000  # so that a flood can't keep ingest from its other duties
SEND_BUFFER_BYTES = 4 << 20  # with room for a whole frame, sending it takes one switch between processes


class Switchboard:
    def __init__(self, endpoint: Endpoint) -> None:
        options = {"sndbuf": SEND_BUFFER_BYTES} if endpoint.address.startswith("ipc") else {}
        self.listener = Listener(zmq.ROUTER, endpoint, wire.MAX_MESSAGE_BYTES, router_mandatory=1, **options)
        self.rejected = 0
        self._socket = self.listener.socket
        self._names: dict[bytes, str] = {}  # of the workers that were let in
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._bell.fileno(), zmq.POLLIN)

    def __enter__(self) -> Switchboard:
        return self

    def __exit__(self, *_: object) -> None:
        self._ringer.close()
        self._bell.close()
        self.listener.__exit__()

    def wake(self) -> None:
        """End a `wait`, from any thread."""
        with suppress(OSError):  # it is ringing already, or closed
            self._ringer.send(b"!")

    def wait(self, seconds: float) -> None:
        if self._bell.fileno() in dict(self._poller.poll(max(1, round(1000 * seconds)))):
            self._bell.recv(4096)

    def receive(self, dispatcher: Dispatcher, models: dict[str, str], now: float) -> Iterator[Answer]:
        """Take in what the workers have sent. `models` has the label of each digest that they must have."""
        for _ in range(MESSAGES_A_TURN):
            if not has_message(self._socket):
                return
            worker, *parts = self._socket.recv_multipart()
            try:
                message = wire.from_worker(parts)
            except wire.MalformedError as error:
                self.rejected += 1
                wire.log_rejection(error, self.rejected)
                continue
            if isinstance(message, wire.Reply):
                if answer := dispatcher.accept(worker, message, now):
                    yield answer
            elif message.models.keys() == models.keys():
                self._names[worker] = message.worker
                dispatcher.ready(worker, now)
            else:
                reason = (
                    f"worker {message.worker} is refused: it has {_listed(message.models)}, "
                    f"and ingest has {_listed(models)}; give both the same model files"
                )
                self.rejected += 1
                log.warning("%s", reason)
                self._send(worker, wire.Refusal(reason))

    def hand_over(self, assignment: Assignment, job: wire.Job, dispatcher: Dispatcher) -> None:
        if not self._send(assignment.worker, job, *(data for _, data in assignment.frame.parts)):
            self._names.pop(assignment.worker, None)
            dispatcher.lose(assignment.worker, reached=False)
            self.wake()

    def drop_the_lost(
        self, dispatcher: Dispatcher, now: float, hung: Callable[[str], None]
    ) -> Iterator[Answer]:
        """Forget workers that are gone or overdue, and yield the frames that are given up with them."""
        overdue = dispatcher.overdue(now)
        waited_for = [job.worker for job in dispatcher.busy.values() if now - job.sent > PING_SECONDS]
        for worker in dict.fromkeys([*overdue, *waited_for]):
            there = self._send(worker, wire.Ping())
            if there and worker not in overdue:
                continue
            name = self._names.pop(worker)
            if there:
                log.warning("worker %s has stopped answering", name)
                hung(name)
            if answer := dispatcher.lose(worker):
                yield answer

    def _send(self, worker: bytes, message: Any, *planes: Any) -> bool:
        try:
            self._socket.send_multipart([worker, wire.pack(message), *planes], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                raise
            return False
        return True


def _listed(models: dict[str, str]) -> str:
    return ", ".join(f"{label!r} ({digest[:8]})" for digest, label in models.items()) or "no model"
