"""`streamshape.stream`: the whole pipeline as an iterator."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from streamshape.errors import InputError
from streamshape.media.sources import Reading, input_paths, parse_sources
from streamshape.model.storage import ModelOrName, listed_models, model_path
from streamshape.model.types import Model
from streamshape.outline import Message, Result
from streamshape.streaming.counting.options import CountingOptions
from streamshape.streaming.counting.places import Written
from streamshape.streaming.options import JOB_SECONDS, PipelineOptions
from streamshape.streaming.pipeline import open_pipeline
from streamshape.streaming.shutdown import closed_at_exit
from streamshape.streaming.transport.sockets import parse_endpoint
from streamshape.streaming.transport.wire import End
from streamshape.vision.options import CameraOrFile, PartSize, SearchOptions


def stream(
    source: Any,
    models: ModelOrName | Sequence[ModelOrName],
    *,
    threshold: float = 0.5,
    size: tuple[float, float] | None = None,
    region: tuple[float, float, float, float] | None = None,
    max_outlines: int | None = None,
    mm_per_pixel: float | None = None,
    camera: CameraOrFile | None = None,
    part_size: PartSize | None = None,
    line: Written = None,
    zone: Written = None,
    events: str | os.PathLike[str] | None = None,
    mqtt: str | None = None,
    name: str | None = None,
    workers: int | None = None,
    timeout: float = JOB_SECONDS,
    publish: str | None = None,
    previews: str | None = None,
    keys: str | os.PathLike[str] | None = None,
    insecure: bool = False,
    on_health: Callable[[Message], object] | None = None,
    frames: int | None = None,
    realtime: bool = False,
    live: bool = False,
    rgb: bool = False,
    fps: float | None = None,
    camera_size: tuple[int, int] | None = None,
    wait: bool = False,
    silence: float = Reading.silence,
) -> Generator[Result, None, None]:
    """The outlines of each frame, with the frame as `image`, found by worker processes.

    `source` is a camera number, path or URL; a list of those; a map from name to source; or any iterable of
    frames or of (frame, seconds) pairs, which is then read on another thread. `models` are models, their
    files or shipped names. The options are those of `streamshape run`. `live` says that pipes and the
    caller's own frames come from a camera, so that only the newest matters; `rgb`, that its own are not BGR.
    `on_health` is given each health message, also while no results come.

    `line` and `zone` map names to points, as in `line={"gate": (320, 0, 320, 480)}`, or are written as on
    the command line. Results then have `events` and `counts`, which also go to the CSV file `events` and
    the broker at the URL `mqtt`.

    Leaving the loop ends the workers. A damaged source raises `InputError` after the last frame.
    """
    sources = parse_sources(source if name is None else {name: source})
    listed = listed_models(models)
    if (workers is not None and workers < 1) or not timeout > 0:
        raise InputError("`workers` and `timeout` must be more than 0")
    inputs = [*input_paths(sources), *(model_path(m) for m in listed if events and not isinstance(m, Model))]
    inputs += [Path(camera)] if isinstance(camera, str | os.PathLike) else []
    settings = PipelineOptions(
        counting=CountingOptions.checked([each.name for each in sources], inputs, line, zone, events, mqtt),
        search=SearchOptions.checked(threshold, size, region, max_outlines, mm_per_pixel, camera, part_size),
        reading=Reading(
            frames=frames,
            realtime=realtime,
            live=live,
            rgb=rgb,
            fps=fps,
            camera_size=camera_size,
            wait=wait,
            silence=silence,
        ),
        workers=workers,
        publish=parse_endpoint(publish, keys, insecure) if publish else None,
        previews=parse_endpoint(previews, keys, insecure) if previews else None,
        timeout=timeout,
    )

    def news() -> Generator[Result | Message, None, None]:
        with open_pipeline(sources, listed, settings) as ingest:
            for event in ingest:
                if not isinstance(event, End):
                    yield event if isinstance(event, dict) else event.result()

    def results() -> Generator[Result, None, None]:
        with closing(closed_at_exit(news())) as guarded:
            for event in guarded:
                if isinstance(event, Result):
                    yield event
                elif on_health:
                    on_health(event)

    return results()
