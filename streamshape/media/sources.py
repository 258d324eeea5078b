"""What the user named as a source, and the plain way to read it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from streamshape.errors import InputError, MissingFileError
from streamshape.media.urls import connectable
from streamshape.media.urls import without_secrets as without_secrets

STANDARD_INPUT = "-"
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_GSTREAMER_PIPELINE = re.compile(r"\w*src\b.*!|\s!\s.*sink", re.DOTALL)
_NAMED = re.compile(r"([\w. -]+)=(.+)")


@dataclass(frozen=True)
class Reading:
    """How sources are read."""

    frames: int | None = None  # stop after this many results of each source
    realtime: bool = False  # play recordings as a camera would
    live: bool = False  # pipes and the caller's own frames come from a camera, so only the newest matters
    rgb: bool = False  # the caller's own frames are RGB
    fps: float | None = None  # asked of cameras, and assumed of frames that have no times
    camera_size: tuple[int, int] | None = None
    wait: bool = False  # keep trying a live source that is not there at the start
    silence: float = 5.0  # seconds without a frame, after which a stream is opened again

    def __post_init__(self) -> None:
        for name in ("frames", "fps", "silence"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"`{name}` must be more than 0, not {value}")


@dataclass(frozen=True)
class Source:
    name: str  # safe to show
    kind: Literal["camera", "url", "file", "pipe", "folder", "frames"]
    location: Any = field(repr=False)  # may hold a password

    def may_be_live(self, reading: Reading) -> bool:
        """A URL can still turn out to be a recording's, once it is open."""
        return self.kind in ("camera", "url") or (self.kind in ("pipe", "frames") and reading.live)


def printable(path: str | os.PathLike[str]) -> str:
    """The path as text that a message can hold, though its bytes may not be UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def parse_source(source: Any) -> Source:
    """A camera number, device, file, folder, URL, `-` or iterable of frames. Text may start with `NAME=`."""
    if isinstance(source, int):
        return Source(f"camera {source}", "camera", source)
    if not isinstance(source, str | os.PathLike):
        if not isinstance(source, Iterable):
            raise InputError(f"a source is a camera number, path, URL or iterable, not {type(source)}")
        shape: tuple[int, ...] = getattr(source, "shape", ())
        if len(shape) == 3 and shape[2] <= 4:
            raise InputError("this is one frame, not a source of them; put it in a list, or use `Detector`")
        return Source("frames", "frames", source)
    text = os.fspath(source)
    if isinstance(source, str) and text.isdecimal():
        return parse_source(int(text))
    if source == STANDARD_INPUT:
        return Source("standard input", "pipe", source)
    if _URL.match(text):
        return Source(printable(without_secrets(text)), "url", connectable(text))
    path, name = Path(text), printable(text)
    if text and os.path.exists(text):  # noqa: PTH110  Path.exists raises on a long URL
        if path.is_char_device():
            return Source(name, "camera", text)
        return Source(name, "folder" if path.is_dir() else "file" if path.is_file() else "pipe", path)
    if _GSTREAMER_PIPELINE.search(text):  # not quoted, as it may hold a password in any form
        raise InputError(
            "a GStreamer pipeline can't be a source; end it in an H.264 encoder and `fdsink`, "
            "and pipe it: gst-launch-1.0 -q PIPELINE | streamshape run - --live"
        )
    if named := _NAMED.fullmatch(text):
        return replace(parse_source(named[2]), name=named[1])
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return Source(name, "camera", text)  # unplugged, for now
    raise MissingFileError(f"{without_secrets(name)}: no such file, folder or device; check the path")


def parse_sources(sources: Any) -> list[Source]:
    """One source, a list of them, or a map from name to source. The names come out distinct."""
    if isinstance(sources, Mapping):
        parsed = [replace(parse_source(source), name=str(name)) for name, source in sources.items()]
    elif isinstance(sources, list | tuple) and sources and isinstance(sources[0], int | str | os.PathLike):
        parsed = [parse_source(source) for source in sources]
    else:
        parsed = [parse_source(sources)]
    seen: Counter[str] = Counter()
    for index, source in enumerate(parsed):
        seen[source.name] += 1
        if seen[source.name] > 1:
            parsed[index] = replace(source, name=f"{source.name} #{seen[source.name]}")
    return parsed


def input_paths(sources: Iterable[Source]) -> list[Path]:
    return [source.location for source in sources if source.kind in ("file", "folder")]
