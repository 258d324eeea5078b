"""A worker process: a thin loop round `Detector.advance`. The supervisor starts it, as `python -m`."""

from __future__ import annotations

import faulthandler
import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
import zmq

from streamshape.errors import StreamshapeError
from streamshape.streaming import wire
from streamshape.streaming.garbage import collect_garbage_rarely
from streamshape.streaming.sockets import Link
from streamshape.streaming.supervisor import READY, Orders
from streamshape.streaming.tray import Tray

if TYPE_CHECKING:
    from streamshape.model.types import Model

READY_SECONDS = 0.5  # an idle worker repeats itself this often, so that a new ingest finds it


class Worker:
    """Turns jobs into replies. It keeps nothing from one to the next."""

    def __init__(self, models: Sequence[Model]) -> None:
        import cv2
        from threadpoolctl import threadpool_limits

        from streamshape.detector import Detector

        self.models = {model.digest: model for model in models}
        self._search: wire.Search | None = None
        self._detector = Detector(models)
        self._detector.warm_up()
        # Workers run side by side, so threads inside one would only fight over the cores.
        cv2.setNumThreads(1)
        threadpool_limits(1)

    def answer(self, job: wire.Job, edges: Any, image: Any) -> wire.Reply:
        from streamshape.detector import Detector
        from streamshape.streaming.planes import decode

        try:
            if job.search != self._search:
                models = [self.models[digest] for digest in job.search.models]
                self._detector, self._search = Detector(models, **job.search.keywords()), job.search
            step = self._detector.advance(
                decode(job.image, image), decode(job.edges, edges), job.state, job.time
            )
        except Exception as error:  # one frame's failure is that frame's alone
            return wire.Reply(job.id, error=_describe(error))
        return wire.Reply(
            job.id,
            [outline.to_message() for outline in step.outlines],
            step.state,
            step.counters,
            step.survivors.astype("<f4").tobytes() if job.survivors else None,
        )


def serve(worker: Worker, orders: Orders) -> NoReturn:
    ready = wire.Ready(orders.name, {digest: model.label for digest, model in worker.models.items()})
    tray = None if orders.tray is None else Tray(orders.tray)
    rejected, next_look = 0, 0.0
    with Link(zmq.DEALER, orders.endpoint, wire.MAX_PLANE_BYTES) as link:
        heard = False
        while True:
            if (now := time.monotonic()) >= next_look:
                next_look = now + READY_SECONDS
                link.mend(now)
                link.socket.rcvtimeo = link.socket.sndtimeo = round(1000 * READY_SECONDS)
                if orders.hang_seconds:
                    faulthandler.dump_traceback_later(orders.hang_seconds + 3 * READY_SECONDS, exit=True)
            try:
                if not heard:
                    link.socket.send(wire.pack(ready))
                heard = False
                parts = link.socket.recv_multipart(copy=False)
                message = wire.from_ingest(parts)
                if isinstance(message, wire.Refusal):
                    raise StreamshapeError(message.reason)
                if isinstance(message, wire.Job):
                    link.socket.send(wire.pack(worker.answer(message, *_planes(message, parts, tray))))
                heard = True
            except zmq.Again:
                pass
            except wire.MalformedError as error:
                rejected += 1
                wire.log_rejection(error, rejected)


def _planes(job: wire.Job, parts: Sequence[Any], tray: Tray | None) -> Sequence[Any]:
    if not job.shared:
        return parts[1:]
    if tray is None:
        raise wire.MalformedError("this worker shares no memory")
    return tray.get(job.edges.size, job.image.size)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, StreamshapeError) else f"{type(error).__name__}: {error}"


def _end_with_parent(pipe: int, folder: str) -> NoReturn:
    """However the parent ends, the system closes its end of this pipe."""
    while os.read(pipe, 1):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> NoReturn:
    to_supervisor = os.dup(1)
    os.dup2(2, 1)  # what libraries print must not be taken for a complaint
    collect_garbage_rarely()
    logging.basicConfig(format="%(message)s")
    if not (line := sys.stdin.buffer.readline()):
        os._exit(0)
    orders = msgspec.json.decode(line, type=Orders)
    # On Windows, a read that waits on the standard input blocks the loading of libraries.
    from_supervisor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        from streamshape.model.storage import load

        threading.Thread(target=_end_with_parent, args=[from_supervisor, orders.folder], daemon=True).start()
        worker = Worker([load(path) for path in orders.models])
        os.write(to_supervisor, READY)
        serve(worker, orders)
    except Exception as error:
        os.write(to_supervisor, _describe(error).encode(errors="replace"))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
