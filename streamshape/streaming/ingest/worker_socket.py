"""Ingest's end of the workers' socket: it turns messages into the dispatcher's events, and back."""

from __future__ import annotations

import logging
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import zmq

from streamshape.streaming.ingest.dispatch import Answer, Assignment, Dispatcher
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.shared_memory import SharedMemory
from streamshape.streaming.transport.sockets import Listener, has_message
from streamshape.streaming.workers.supervisor import Supervisor

log = logging.getLogger(__name__)

PING_SECONDS = 0.1  # a worker that has had a job for this long is checked for life
MESSAGES_A_TURN = 1000  # so that a flood can't keep ingest from its other duties


class WorkerSocket:
    """`listener` is a ROUTER that fails to send to a peer that is gone. `models` has each digest's label."""

    def __init__(self, listener: Listener, supervisor: Supervisor, models: dict[str, str]) -> None:
        self.listener, self.supervisor, self._models = listener, supervisor, models
        self.rejections = wire.Rejections()
        self._socket = listener.socket
        self._names: dict[bytes, str] = {}  # of the workers that were let in
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._bell.fileno(), zmq.POLLIN)

    def close(self) -> None:
        self._ringer.close()
        self._bell.close()

    def wake(self) -> None:
        """End a `wait`, from any thread."""
        with suppress(OSError):  # it is ringing already, or closed
            self._ringer.send(b"!")

    def wait(self, seconds: float) -> None:
        if self._bell.fileno() in dict(self._poller.poll(max(1, round(1000 * seconds)))):
            self._bell.recv(4096)

    def receive(self, dispatcher: Dispatcher, now: float) -> Iterator[Answer]:
        """Take in what the workers have sent."""
        for _ in range(MESSAGES_A_TURN):
            if not has_message(self._socket):
                return
            worker, *parts = self._socket.recv_multipart()
            with self.rejections:
                message = wire.from_worker(parts)
                if isinstance(message, wire.Reply):
                    if self._fetch_state(worker, message) and (
                        answer := dispatcher.accept(worker, message, now)
                    ):
                        yield answer
                elif message.models.keys() == self._models.keys():
                    self._names[worker] = message.worker
                    dispatcher.ready(worker, now)
                else:
                    self._refuse(worker, message)

    def hand_over(self, assignment: Assignment, job: wire.Job, dispatcher: Dispatcher) -> None:
        planes = [data for _, data in assignment.frame.parts]
        memory, state = self._memory_of(assignment.worker), job.state or b""
        if memory and memory.put([*planes, state]):
            job.shared, job.shared_state, job.state = True, len(state), None
        if not self._send(assignment.worker, job, *(() if job.shared else planes)):
            del self._names[assignment.worker]
            dispatcher.lose(assignment.worker, reached=False)
            self.wake()

    def drop_the_lost(self, dispatcher: Dispatcher, now: float) -> Iterator[Answer]:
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
                self.supervisor.kill(name)
            if answer := dispatcher.lose(worker):
                yield answer

    def _memory_of(self, worker: bytes) -> SharedMemory | None:
        return self.supervisor.shared_memory(self._names[worker]) if worker in self._names else None

    def _fetch_state(self, worker: bytes, reply: wire.Reply) -> bool:
        """False if it went with a worker that has died since. Its frame is then sent again, like any lost."""
        if reply.shared_state and (memory := self._memory_of(worker)):
            reply.state = bytes(memory.get(reply.shared_state)[0])
        return not reply.shared_state or reply.state is not None

    def _refuse(self, worker: bytes, ready: wire.Ready) -> None:
        reason = (
            f"worker {ready.worker} is refused: it has {_listed(ready.models)}, "
            f"and ingest has {_listed(self._models)}; give both the same model files"
        )
        self.rejections.count += 1
        log.warning("%s", reason)
        self._send(worker, wire.Refusal(reason))

    def _send(self, worker: bytes, message: Any, *planes: Any) -> bool:
        try:
            # Lending a buffer to ZeroMQ costs a thread's wake-up, which only pictures are worth.
            self._socket.send_multipart([worker, wire.pack(message), *planes], zmq.NOBLOCK, copy=not planes)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                raise
            return False
        return True


def _listed(models: dict[str, str]) -> str:
    return ", ".join(f"{label!r} ({digest[:8]})" for digest, label in models.items()) or "no model"
