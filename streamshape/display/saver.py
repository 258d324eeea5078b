"""`--save`: every frame's overlay, as video or pictures, written on a thread of its own."""

from __future__ import annotations

import os
import queue
import re
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from streamshape.display.shot import Shot, short_name
from streamshape.errors import InputError, KeptAsideError, StreamshapeError
from streamshape.media.pictures import PICTURE_SUFFIXES, write_picture

if TYPE_CHECKING:
    from streamshape.display.video import Video

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
UNFIT_SUFFIXES = (".avi", ".flv", ".h264", ".mpeg", ".mpg", ".ogv", ".ts", ".webm", ".wmv")
BACKLOG = 8  # frames: rides out a key frame, and is written well within a second of Ctrl-C
STILL_SECONDS = 1.0  # for which a video shows each separate picture
MAX_STEM = 60  # characters, of up to four bytes each


def file_stem(source: str) -> str:
    """A source's name as part of a file's."""
    return safe_name(re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,3}$", "", short_name(source)))


def safe_name(name: str) -> str:
    """Without the characters that some system forbids in a file's name."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]+', "_", name).strip(". ")[:MAX_STEM] or "_"


class Saver:
    def __init__(
        self, path: Path, sources: Sequence[str], inputs: Sequence[str | Path], stills: bool
    ) -> None:
        self._path, self._stills, self._several = path, stills, len(sources) > 1
        suffix = "" if path.is_dir() else path.suffix.lower()
        if suffix in UNFIT_SUFFIXES:
            raise InputError(f"{path}: video is saved as H.264 with its timing; end the name in .mp4 or .mkv")
        self._is_video, self._is_folder = suffix in VIDEO_SUFFIXES, suffix not in PICTURE_SUFFIXES
        self._is_folder &= not self._is_video
        self._inputs = {os.path.realpath(name) for name in [*inputs, *(sources if stills else ())]}
        self._stems: dict[str, str] = {}
        self._taken: set[str] = set()
        for source in sources:
            self._stem(source)
        self._refuse_input(path)
        self._first: Shot | None = None
        self._count = 0
        self._videos: dict[str, tuple[Video, ExitStack]] = {}  # the open ones
        self._kept_aside: list[str] = []
        # A name is that source's end, and None the end of all.
        self._shots: queue.SimpleQueue[Shot | str | None] = queue.SimpleQueue()
        # Not a bounded queue, where Ctrl-C could catch the closing None waiting, and leave the file open.
        self._room = threading.Semaphore(BACKLOG)
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._write_all, name="saver")

    def __enter__(self) -> Saver:
        # Better to hear of a folder that can't be written now than after the models have loaded.
        folder = self._path if self._is_folder else self._path.parent
        try:
            tempfile.TemporaryFile(dir=next(up for up in (folder, *folder.parents) if up.exists())).close()
        except OSError as error:
            raise self._explained(error) from None
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._shots.put(None)
        self._thread.join()
        self._raise_failure()
        if self._kept_aside:
            raise KeptAsideError("\n".join(self._kept_aside))

    def add(self, shot: Shot) -> None:
        self._raise_failure()
        self._room.acquire()
        self._shots.put(shot)

    def end(self, source: str) -> None:
        """Finish the video of a source that will give no more, which frees its encoder and its file."""
        self._shots.put(source)

    def _raise_failure(self) -> None:
        if isinstance(self._failure, OSError) and not isinstance(self._failure, StreamshapeError):
            raise self._explained(self._failure)
        if self._failure:
            raise self._failure

    def _explained(self, error: OSError) -> StreamshapeError:
        return StreamshapeError(f"{self._path}: can't be saved ({error.strerror}); save it somewhere else")

    def _write_all(self) -> None:
        try:
            with ExitStack() as files:
                for shot in iter(self._shots.get, None):
                    if isinstance(shot, str):
                        self._finish_video(shot)
                        continue
                    self._room.release()
                    self._count += 1
                    if self._is_video:
                        self._add_to_video(shot, files)
                    else:
                        self._add_picture(shot)
                for key in list(self._videos):
                    self._finish_video(key)
                if self._first:
                    self._write_picture(self._first, self._path)
        except Exception as error:
            self._failure = error
            self._room.release()

    def _add_to_video(self, shot: Shot, files: ExitStack) -> None:
        from streamshape.display.video import writing_video

        key = "" if self._stills else shot.result.source
        if key not in self._videos:
            path = self._path
            if key and (self._several or self._videos):
                path = path.with_stem(f"{path.stem}-{self._stem(key)}")
            self._refuse_input(path)
            file = files.enter_context(ExitStack())
            self._videos[key] = file.enter_context(writing_video(path)), file
        video, _ = self._videos[key]
        if self._stills:
            video.add(shot.render(caption=shot.result.source), self._count * STILL_SECONDS)
        else:
            video.add(shot.render(), shot.result.time)

    def _finish_video(self, key: str) -> None:
        try:
            if key in self._videos:
                self._videos.pop(key)[1].close()
        except KeptAsideError as error:  # nothing is lost, so the other sources go on
            self._kept_aside.append(str(error))

    def _add_picture(self, shot: Shot) -> None:
        if self._count == 1 and not self._is_folder:
            self._first = shot  # it gets the very name asked for, unless others follow
            return
        for each in filter(None, (self._first, shot)):
            stem = self._stem(each.result.source)
            if self._stills:
                parts = [stem]
            else:
                named = self._several or stem != next(iter(self._stems.values()))
                parts = [stem] * named + [f"{each.result.frame:06d}"]
            if self._is_folder:
                self._write_picture(each, self._path / ("/".join(parts) + ".jpg"))
            else:
                self._write_picture(each, self._path.with_stem("-".join([self._path.stem, *parts])))
        self._first = None

    def _write_picture(self, shot: Shot, path: Path) -> None:
        self._refuse_input(path)
        write_picture(path, shot.render(caption=(shot.result.error or "") if self._stills else None))

    def _stem(self, source: str) -> str:
        """Its own for each source, also where file names ignore case."""
        if source not in self._stems:
            stem = file_stem(source)
            if stem.casefold() in self._taken:
                stem = f"{stem}-{len(self._stems) + 1}"
            while stem.casefold() in self._taken:
                stem += "_"
            self._stems[source] = stem
            self._taken.add(stem.casefold())
        return self._stems[source]

    def _refuse_input(self, path: Path) -> None:
        if os.path.realpath(path) in self._inputs:
            raise InputError(
                f"{path}: this is being read, and saving would overwrite it; choose another name"
            )
