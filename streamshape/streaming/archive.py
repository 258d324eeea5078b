"""Files as tasks on a Dask cluster, with the messages that `run` gives for them."""

import os
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from streamshape.errors import InputError, StreamshapeError
from streamshape.extras import import_extra
from streamshape.media.sources import Reading, Source
from streamshape.model.storage import load
from streamshape.outline import Message, Result
from streamshape.streaming.ingest.dispatch import TrackIds
from streamshape.streaming.pipeline import copy_models, private_folder
from streamshape.vision.metric.sizes import check_sizes
from streamshape.vision.options import SearchOptions

CONNECT_SECONDS = 10
TASKS_A_THREAD = 2  # submitted ahead: enough to keep the cluster busy, without holding every result


def outline_archive(
    sources: Sequence[Source], models: Sequence[str], search: SearchOptions, cluster: str
) -> Iterator[Message]:
    """Each source's messages, one source after another. Those that failed raise after the last."""
    distributed = import_extra("distributed", "dask", "streamshape archive")
    with private_folder() as folder:
        loaded, paths = copy_models(models, folder)
        files = [Path(path).read_bytes() for path in paths]
    check_sizes(loaded, search)
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise StreamshapeError(
            f"{cluster}: can't reach the Dask scheduler ({error}); check the address"
        ) from None
    errors = []
    with client:
        # As a task's result, the models reach each machine once, and survive the loss of any.
        shared = client.submit(list, tuple(files))
        tasks: deque[Any] = deque()
        for index, source in enumerate(sources):
            ahead = TASKS_A_THREAD * max(1, sum(client.nthreads().values()))
            for later in sources[index + len(tasks) : index + ahead]:
                tasks.append(client.submit(_outline_file, later, shared, search, pure=False))
            try:
                packed, problem = tasks.popleft().result()
            except Exception as error:  # anything can go wrong over there, and the other files still count
                packed, problem = [], f"{source.name}: its task failed ({error!r}); see the cluster's log"
            ids = TrackIds(index, len(sources))
            for message in (msgspec.msgpack.decode(zlib.decompress(one)) for one in packed):
                ids.renumber(message["outlines"])
                yield message
            errors += [problem] if problem else []
    if errors:
        raise InputError("\n".join(errors))


def _outline_file(
    source: Source, models: list[bytes], search: SearchOptions
) -> tuple[list[bytes], str | None]:
    """Runs on the cluster. Returns each frame's compressed message, and what went wrong, if anything."""
    import cv2

    from streamshape.detector import Detector
    from streamshape.media.opening import open_source
    from streamshape.vision.features.edges import edge_map

    cv2.setNumThreads(1)  # Dask already runs a task on each core
    with private_folder() as folder:
        for number, content in enumerate(models):
            (folder / f"{number}.shape").write_bytes(content)
        detector = Detector([load(folder / f"{number}.shape") for number in range(len(models))])
    detector.options = search
    packed, state = [], None
    try:
        if source.kind != "url" and not os.access(source.location, os.R_OK):
            raise InputError(
                f"{source.name}: the cluster can't read {source.location}; share it with every machine"
            )
        footage = open_source(source, Reading())
        if footage.live:
            footage.frames.close()
            raise InputError(f"{source.name}: a live stream has no end; use `streamshape run`")
        for number, (image, seconds) in enumerate(footage.frames):
            step = detector.advance(image, edge_map(image), state, seconds)
            state, (height, width) = step.state, image.shape[:2]
            message = Result(source.name, number, seconds, width, height, step.outlines).to_message()
            packed.append(zlib.compress(msgspec.msgpack.encode(message), 1))
    except StreamshapeError as error:
        return packed, str(error)
    return packed, None
