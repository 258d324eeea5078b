"""Puts the parts together: the workers, their socket, the publisher and ingest."""

from __future__ import annotations

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import zmq

from streamshape.media.sources import Source
from streamshape.model.storage import ModelOrName, load, model_path
from streamshape.model.types import Model
from streamshape.streaming.counting.counters import open_counters
from streamshape.streaming.forks import OwnStack
from streamshape.streaming.ingest.worker_socket import WorkerSocket
from streamshape.streaming.options import PipelineOptions
from streamshape.streaming.transport.keys import Keys, throwaway_keys
from streamshape.streaming.transport.sockets import HAS_IPC, Endpoint, Listener
from streamshape.streaming.transport.wire import MAX_MESSAGE_BYTES, Search
from streamshape.streaming.workers.supervisor import Orders, Supervisor

if TYPE_CHECKING:
    from streamshape.streaming.ingest.loop import Ingest

log = logging.getLogger(__name__)


@contextmanager
def open_pipeline(
    sources: Sequence[Source], models: Sequence[ModelOrName], settings: PipelineOptions
) -> Iterator[Ingest]:
    """However the block is left, no process, socket or temporary file remains."""
    with OwnStack() as stack:
        folder = stack.enter_context(private_folder())
        loaded, paths = copy_models(models, folder)
        labels = [model.label for model in loaded]
        counters = stack.enter_context(open_counters(settings.counting, labels, settings.search.threshold))
        endpoint, worker_keys = (settings.listen, None) if settings.listen else _private_endpoint(folder)
        listener = stack.enter_context(Listener(zmq.ROUTER, endpoint, MAX_MESSAGE_BYTES, router_mandatory=1))
        orders = Orders(Endpoint(listener.address, keys=worker_keys), paths, str(folder))
        count = 0 if settings.listen else settings.workers or min(len(sources), _available_cores())
        supervisor = stack.enter_context(Supervisor(count, orders))

        # These load OpenCV and numba, while the first worker does the same.
        from streamshape.media.opening import check_source
        from streamshape.streaming.ingest.feed import warm_up
        from streamshape.streaming.ingest.loop import Ingest
        from streamshape.streaming.transport.publisher import Publisher
        from streamshape.vision.metric.sizes import check_sizes

        search = Search(models=tuple(model.digest for model in loaded), **settings.search.keywords())
        check_sizes(loaded, search)
        for source in sources:
            check_source(source, settings.reading)
        publisher = stack.enter_context(Publisher(settings.publish, settings.previews))
        supervisor.tend(time.monotonic())
        warm_up()
        worker_socket = WorkerSocket(listener, supervisor, {model.digest: model.label for model in loaded})
        stack.callback(worker_socket.close)
        ingest = Ingest(sources, search, settings, worker_socket, publisher, counters)
        stack.callback(ingest.close)
        if settings.listen:
            log.info("waiting for workers at %s", listener.address)
        yield ingest


@contextmanager
def private_folder() -> Iterator[Path]:
    # Not a TemporaryDirectory, which a forked child would remove as it exits.
    with OwnStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="streamshape-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def copy_models(models: Sequence[ModelOrName], folder: Path) -> tuple[list[Model], list[str]]:
    """The models, and copies for workers, so that one started next week has them as they are now."""
    loaded, paths = [], []
    for number, model in enumerate(models):
        copy = folder / f"{number}.shape"
        if isinstance(model, Model):
            loaded.append(model)
            model.save(copy)
        else:
            loaded.append(load(model))
            shutil.copyfile(model_path(model), copy)
        paths.append(str(copy))
    return loaded, paths


def _private_endpoint(folder: Path) -> tuple[Endpoint, Keys | None]:
    """Where ingest meets its own workers and no other user of the machine, and the keys that they need."""
    path = folder / "workers"
    if HAS_IPC and len(os.fsencode(path)) < zmq.IPC_PATH_MAX_LEN:
        return Endpoint(f"ipc://{path}"), None
    ours, theirs = throwaway_keys()
    return Endpoint("tcp://127.0.0.1:0", keys=ours), theirs


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
