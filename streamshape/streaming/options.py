"""How a pipeline is put together."""

from dataclasses import dataclass, field

from streamshape.media.sources import Reading
from streamshape.streaming.counting.options import CountingOptions
from streamshape.streaming.transport.sockets import Endpoint
from streamshape.vision.options import SearchOptions

JOB_SECONDS = 5.0  # a worker that takes longer over an ordinary frame has hung


@dataclass(frozen=True)
class PipelineOptions:
    search: SearchOptions = field(default_factory=SearchOptions)
    reading: Reading = field(default_factory=Reading)
    counting: CountingOptions = field(default_factory=CountingOptions)
    workers: int | None = None  # default: one a source, within the cores available
    listen: Endpoint | None = None  # wait here for workers that run on their own, and start none
    publish: Endpoint | None = None
    previews: Endpoint | None = None
    timeout: float = JOB_SECONDS
    survivors: bool = False  # bring them back with each frame, for the overlay
