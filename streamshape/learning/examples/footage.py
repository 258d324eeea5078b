"""A bounded, even sample of unlabelled pictures and videos."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from streamshape.arrays import Image
from streamshape.errors import InputError, MissingFileError
from streamshape.learning.example import reduced
from streamshape.media.frames import as_bgr
from streamshape.media.pictures import PICTURE_SUFFIXES, list_files, read_picture

MAX_FRAMES = 64
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"}
)
FOOTAGE_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES


def sample_footage(paths: Sequence[Path]) -> list[Image]:
    """At most `MAX_FRAMES` reduced frames from these pictures, videos and folders of them."""
    files = []
    for path in paths:
        if not path.exists():
            raise MissingFileError(f"{path}: no such file or folder; check the path")
        found = list_files(path, FOOTAGE_SUFFIXES, nested=True) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: no pictures or videos in it; add some")
        files += found
    files = files[:: math.ceil(len(files) / MAX_FRAMES) or 1]
    frames = [reduced(read_picture(file)) for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    videos = [file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES]
    if videos:
        from streamshape.media.opening import read_frames

        share = (MAX_FRAMES - len(frames)) // len(videos)
        frames += [frame for video in videos for frame in sample_frames(read_frames(video), share)]
    return frames


def sample_frames(frames: Iterable[Any], most: int = MAX_FRAMES) -> list[Image]:
    """Evenly spaced frames from a sequence of unknown length, with no more than `most` held at once."""
    kept: list[Image] = []
    stride = 1
    for number, frame in enumerate(frames):
        if number % stride == 0:
            kept.append(reduced(as_bgr(frame)))
        if len(kept) > most:
            kept, stride = kept[::2], 2 * stride
    return kept
