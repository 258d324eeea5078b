"""From a named source to its frames."""

from collections.abc import Iterator
from typing import Any

from streamshape.arrays import Image
from streamshape.media.cameras import open_camera
from streamshape.media.footage import Footage, is_still, open_frames, open_pictures
from streamshape.media.sources import Reading, Source, parse_source


def open_source(source: Source, reading: Reading) -> Footage:
    if source.kind == "camera":
        return open_camera(source, reading)
    if source.kind == "frames":
        return open_frames(source, reading)
    if source.kind == "folder" or (source.kind == "file" and is_still(source.location)):
        return open_pictures(source, reading)
    # PyAV loads after OpenCV: the other way round, OpenCV's windows can hang.
    from streamshape.media.video import open_video

    return open_video(source, reading)


def check_source(source: Source, reading: Reading) -> None:
    """Raise if this is a file or folder that can't be opened."""
    if source.kind in ("file", "folder"):
        open_source(source, reading).frames.close()


def read_frames(source: Any, reading: Reading | None = None) -> Iterator[Image]:
    """Every frame of a source, upright and BGR. After a damaged file's last frame, raises `InputError`."""
    for image, _ in open_source(parse_source(source), reading or Reading()).frames:
        yield image
