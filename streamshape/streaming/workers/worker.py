"""A worker: a thin loop round `Detector.advance`."""

import faulthandler
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import cv2
import zmq
from threadpoolctl import threadpool_limits

from streamshape.detector import Detector
from streamshape.errors import StreamshapeError
from streamshape.model.types import Model
from streamshape.streaming.transport import wire
from streamshape.streaming.transport.planes import decode
from streamshape.streaming.transport.shared_memory import SharedMemory
from streamshape.streaming.transport.sockets import Link
from streamshape.streaming.workers.supervisor import Orders
from streamshape.vision.options import SearchOptions

READY_SECONDS = 0.5  # an idle worker repeats itself this often, so that a new ingest finds it


class Worker:
    """Turns jobs into replies. It keeps nothing from one to the next."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = {model.digest: model for model in models}
        self._search: wire.Search | None = None
        self._detector = Detector(models)
        self._detector.warm_up()
        # Workers run side by side, so threads inside one would only fight over the cores.
        cv2.setNumThreads(1)
        threadpool_limits(1)

    def answer(self, job: wire.Job, edges: Any, image: Any) -> wire.Reply:
        began = time.monotonic()
        try:
            if job.search != self._search:
                detector = Detector([self.models[digest] for digest in job.search.models])
                # Set afterwards, since ingest has already given the warnings that the keywords would.
                detector.options = SearchOptions.checked(**job.search.keywords())
                self._detector, self._search = detector, job.search
            step = self._detector.advance(
                decode(job.image, image), decode(job.edges, edges), job.state, job.time
            )
        except Exception as error:  # one frame's failure is that frame's alone
            return wire.Reply(job.id, error=describe(error))
        return wire.Reply(
            job.id,
            [outline.to_message() for outline in step.outlines],
            step.state,
            step.counters,
            step.survivors.astype("<f4").tobytes() if job.survivors else None,
            seconds=time.monotonic() - began,
        )


def serve(worker: Worker, orders: Orders) -> NoReturn:
    ready = wire.Ready(orders.name, {digest: model.label for digest, model in worker.models.items()})
    shared_memory = None if orders.shared_memory is None else SharedMemory(orders.shared_memory)
    rejections, next_look = wire.Rejections(), 0.0
    with Link(zmq.DEALER, orders.endpoint, wire.MAX_PLANE_BYTES) as link:
        heard = False
        while True:
            if (now := time.monotonic()) >= next_look:
                next_look = now + READY_SECONDS
                link.mend(now)
                link.socket.rcvtimeo = link.socket.sndtimeo = round(1000 * READY_SECONDS)
                if orders.hang_seconds:
                    faulthandler.dump_traceback_later(orders.hang_seconds + 3 * READY_SECONDS, exit=True)
            with suppress(zmq.Again), rejections:
                if not heard:
                    link.socket.send(wire.pack(ready))
                heard = False
                parts = link.socket.recv_multipart(copy=False)
                message = wire.from_ingest(parts)
                if isinstance(message, wire.Refusal):
                    raise StreamshapeError(message.reason)
                if isinstance(message, wire.Job):
                    link.socket.send(wire.pack(_reply_to(message, parts, worker, shared_memory)))
                heard = True


def _reply_to(job: wire.Job, parts: Sequence[Any], worker: Worker, memory: SharedMemory | None) -> wire.Reply:
    """The state goes back the way that the frame came, as a socket would copy it several times."""
    if not job.shared:
        return worker.answer(job, *parts[1:])
    if memory is None:
        raise wire.MalformedError("this worker shares no memory")
    edges, image, state = memory.get(job.edges.size, job.image.size, job.shared_state)
    job.state = bytes(state) or job.state
    reply = worker.answer(job, edges, image)
    if reply.state and memory.put([reply.state]):
        reply.shared_state, reply.state = len(reply.state), None
    return reply


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, StreamshapeError) else f"{type(error).__name__}: {error}"
