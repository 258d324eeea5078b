"""The messages between ingest, workers and subscribers, as types that are checked on arrival."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from streamshape.outline import MESSAGE_VERSION, Message
from streamshape.vision.options import SearchOptions

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 16 << 20  # for everything but a job's pictures; real ones are under 1 MB
MAX_PLANE_BYTES = 256 << 20  # holds the largest frame that is read

_Point = tuple[float, float]
_Row = tuple[float, float, float]
_SIX = Meta(min_length=6, max_length=6)
_Side = Annotated[int, Meta(gt=0, le=1 << 20)]
_Size = Annotated[int, Meta(ge=0, le=MAX_PLANE_BYTES)]


class MalformedError(ValueError):
    """A message that is to be dropped and counted."""


class Rejections:
    """As a context, it drops, counts and logs a malformed message, and skips the rest of the block."""

    def __init__(self) -> None:
        self.count = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if not isinstance(error, MalformedError):
            return False
        self.count += 1
        if self.count.bit_count() == 1:  # the first, second, fourth... so that a flood can't fill the log
            log.warning("dropped a message: %s (%d so far)", error, self.count)
        return True


@dataclass(frozen=True, kw_only=True)
class Search(SearchOptions):
    """What to look for. It travels with each job, so that every worker gives the same answer."""

    models: tuple[str, ...]  # digests


class Plane(Struct):
    """How to read an array of bytes that follows as a part of its own."""

    shape: tuple[_Side, _Side, Literal[2, 3]]
    encoding: Literal["raw", "png", "jpeg"]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class _Typed(Struct, tag_field="type", tag=str.lower, kw_only=True):
    version: int = MESSAGE_VERSION


class Ready(_Typed):
    """An idle worker asks for a job."""

    worker: Annotated[str, Meta(max_length=200)]
    models: dict[str, str]  # label by digest


class Refusal(_Typed):
    reason: str


class Ping(_Typed):
    """Needs no answer: being unable to send it tells ingest that the worker is gone."""


class Job(_Typed):
    id: int
    source: str
    frame: int
    time: float
    search: Search
    state: bytes | None
    survivors: bool  # whether to send them back
    edges: Plane
    image: Plane
    shared: bool = False  # the two are in the worker's shared memory, and no parts follow
    shared_state: _Size = 0  # bytes of `state` that come after them there


class Reply(_Typed):
    id: int
    outlines: list[dict[str, Any]] = []
    state: bytes | None = None
    counters: dict[str, int] = {}
    survivors: bytes | None = None  # float32 x and y
    error: str | None = None
    seconds: float = 0.0  # that the worker spent on it
    shared_state: _Size = 0  # bytes of `state` that are in its shared memory instead


class Preview(_Typed):
    source: str
    frame: int
    jpeg: bytes


class End(_Typed):
    """A source has nothing more to give in this run."""

    run: str
    source: str
    frames: int
    reason: Literal["finished", "failed", "stopped"]
    error: str | None
    remaining: int  # sources of the run that go on


# The next types only check what a reader relies on. The maps themselves are passed on as they came.
class _Pose(Struct):
    x: float
    y: float
    matrix: tuple[_Row, _Row]


class _Measured(Struct):
    area: float
    length: float
    width: float
    unit: str


class _Flaw(Struct):
    kind: str
    at: _Point
    depth: float


class _Pose3d(Struct):
    rotation: tuple[_Row, _Row, _Row]
    translation: _Row
    covariance: Annotated[list[Annotated[list[float], _SIX]], _SIX] | UnsetType = UNSET
    axes: tuple[_Point, _Point, _Point, _Point] | UnsetType = UNSET


class _Found(Struct, kw_only=True):
    label: str
    score: float
    track: Annotated[int, Meta(gt=0, lt=1 << 40)] | None
    pose: _Pose
    points: dict[str, _Point] = {}
    measured: _Measured | UnsetType = UNSET
    flaws: list[_Flaw] = []
    pose3d: _Pose3d | UnsetType = UNSET


class _Outline(_Found):
    box: tuple[float, float, float, float]
    rings: Annotated[list[Annotated[list[_Point], Meta(min_length=1)]], Meta(min_length=1)]
    landmarks: list[_Point | None]
    view: int
    coverage: float
    fit_error: float
    view_box: tuple[float, float, float, float] | UnsetType = UNSET


class _Event(_Found):
    id: str
    type: str
    name: str
    source: str
    frame: int
    time: float


class _Outlines(Struct):
    source: str
    frame: int
    time: float
    width: _Side
    height: _Side
    outlines: list[_Outline]
    error: str | None = None
    captured: int | None = None
    events: list[_Event] = []
    counts: dict[str, dict[str, dict[str, int]]] = {}
    places: dict[str, Annotated[list[_Point], Meta(min_length=2)]] = {}


class _SourceHealth(Struct):
    source: str
    state: str
    live: bool
    frames: int
    total: int | None
    rate: float
    latency: float
    dropped: int
    registered: float
    error: str | None


class _Health(Struct):
    sources: list[_SourceHealth]


_PUBLISHED = {"outlines": _Outlines, "health": _Health, "end": End, "preview": Preview}
_FROM_WORKER = msgspec.msgpack.Decoder(Ready | Reply)
_FROM_INGEST = msgspec.msgpack.Decoder(Job | Refusal | Ping)
pack = msgspec.msgpack.encode


def from_worker(parts: Sequence[Any]) -> Ready | Reply:
    message: Ready | Reply = _decode(_FROM_WORKER, parts)
    if isinstance(message, Reply):
        _check(message.outlines, list[_Outline])
        if len(message.survivors or b"") % 8:
            raise MalformedError("the survivors are not whole points")
    return message


def from_ingest(parts: Sequence[Any]) -> Job | Refusal | Ping:
    message: Job | Refusal | Ping = _decode(_FROM_INGEST, parts)
    return message


def from_publisher(parts: Sequence[Any]) -> Message:
    message: Message = _decode(_ANY_MAP, parts)
    if kind := _PUBLISHED.get(message["type"]):
        _check(message, kind)
    return message


class _Envelope(Struct):
    version: int
    type: str
    shared: bool = False


_ENVELOPE = msgspec.msgpack.Decoder(_Envelope)
_ANY_MAP = msgspec.msgpack.Decoder(dict[str, Any])


def _decode(decoder: msgspec.msgpack.Decoder, parts: Sequence[Any]) -> Any:
    try:
        envelope = _ENVELOPE.decode(parts[0])
        if envelope.version != MESSAGE_VERSION:
            raise ValueError(f"version {envelope.version} is unknown; install the same streamshape on both")
        if len(parts) != (3 if envelope.type == "job" and not envelope.shared else 1):
            raise ValueError(f"it has {len(parts)} parts")
        return decoder.decode(parts[0])
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise MalformedError(str(error)) from None


def _check(value: Any, kind: Any) -> None:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise MalformedError(str(error)) from None
