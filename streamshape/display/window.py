"""`--show`: the sources in one window, with keys."""

from __future__ import annotations

import logging
import math
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgpack
import numpy as np

from streamshape.arrays import Image
from streamshape.children import start_module
from streamshape.display import screen
from streamshape.display.board import Board
from streamshape.display.lettering import paste, tag
from streamshape.display.overlay import DARK, LIGHT, TAG_HEIGHT, TRACK_COLOURS
from streamshape.display.saver import file_stem
from streamshape.display.shot import Shot, fitted, letterboxed, short_name
from streamshape.errors import StreamshapeError
from streamshape.media.pictures import write_picture
from streamshape.outline import Result

log = logging.getLogger(__name__)

LAYER_KEYS = {"l": "landmarks", "e": "edges", "c": "survivors"}
KEYS = {" ": "pause", "n": "step", "s": "save", **LAYER_KEYS, "q": "quit"}
MAX_SIZE_WH = (1280, 800)  # fits a laptop's screen; the user can enlarge it
EMPTY_SIZE_WH = (640, 480)
MIN_WIDTH = 640  # pixels: room for the row of keys
REPAINT_SECONDS = 1 / 30
NOTICE_SECONDS = 3.0
WARNING_COLOUR = (40, 190, 255)


class NoWindowError(StreamshapeError):
    """There is no display, or OpenCV was built without windows."""


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Window:
    """Pausing holds a file back, so no frame is missed. A live source runs on behind its frozen picture."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._layers: frozenset[str] = frozenset()
        self._paused = False
        self._frozen: dict[str, Shot] = {}
        self._stepping = threading.Event()
        self._notice = "", 0.0

    def __enter__(self) -> Window:
        remedy = "use --web or --save instead"
        if not has_display():
            raise NoWindowError(f"there is no display to open a window on; {remedy}")
        # Qt fills standard error with remarks about fonts and threads.
        self._process = start_module(screen.__name__, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._process.stdin and self._process.stdout
        self._pictures, self._keys = self._process.stdin, self._process.stdout
        if (answer := self._keys.read(1)) != screen.READY:
            self._process.communicate()
            if answer == screen.HEADLESS:
                raise NoWindowError(f"this OpenCV has no windows; install opencv-python, or {remedy}")
            raise NoWindowError(f"a window can't be opened on this display; check DISPLAY, or {remedy}")
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._paint, self._listen)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._board.closed = True
        self._process.kill()
        self._process.wait()
        for thread in self._threads:
            thread.join()

    def wait_for_turn(self, result: Result) -> None:
        while self._paused and result.captured is None and not self._board.closed:
            if self._stepping.wait(REPAINT_SECONDS):
                self._stepping.clear()
                return

    def _listen(self) -> None:
        with self._keys:
            while (key := self._keys.read(1)).lower() not in (b"", b"q", screen.ESCAPE):
                self._press(key.decode().lower())
        self._board.closed = True

    def _press(self, key: str) -> None:
        if key in LAYER_KEYS:
            self._layers ^= {LAYER_KEYS[key]}
        elif key == "s":
            self._save()
        elif key == " " and self._paused:
            self._paused, self._frozen = False, {}
        elif key in " n":
            shots = filter(None, self._board.newest().values())
            self._frozen = {shot.result.source: shot for shot in shots if shot.result.captured is not None}
            if self._paused:
                self._stepping.set()
            else:
                self._stepping.clear()
                self._paused = True

    def _shots(self) -> dict[str, Shot | None]:
        return {**self._board.newest(), **self._frozen}

    def _save(self) -> None:
        for shot in filter(None, self._shots().values()):
            stem = f"streamshape-{file_stem(shot.result.source)}-{shot.result.frame:06d}"
            paths = (Path(f"{stem}-{copy}.png" if copy > 1 else f"{stem}.png") for copy in count(1))
            path = next(path for path in paths if not path.exists())
            try:
                write_picture(path, shot.render(self._layers))
                notice = f"saved {path}"
            except StreamshapeError as error:
                notice = str(error)
            except OSError as error:
                notice = f"{path}: can't be saved ({error.strerror})"
            log.info("%s", notice)
            self._notice = notice, time.monotonic() + NOTICE_SECONDS

    def _paint(self) -> None:
        painted = None
        with suppress(OSError), self._pictures:  # the pipe breaks when the window is closed
            while not self._board.closed:
                due = time.monotonic() + REPAINT_SECONDS
                shots = self._shots()
                troubles = ["" if self._paused else self._board.trouble(source) for source in shots]
                notice = self._notice[0] if time.monotonic() < self._notice[1] else ""
                wanted = shots, troubles, notice, self._layers, self._paused
                if wanted != painted:
                    painted = wanted
                    grid = self._grid(shots, troubles)
                    picture = np.vstack([grid, self._key_row(grid.shape[1], notice)])
                    self._pictures.write(msgpack.packb((picture.shape, picture.data.cast("B"))))
                    self._pictures.flush()
                time.sleep(max(due - time.monotonic(), 0))

    def _grid(self, shots: dict[str, Shot | None], troubles: list[str]) -> Image:
        columns = max(math.ceil(math.sqrt(len(shots))), 1)
        rows = max(math.ceil(len(shots) / columns), 1)
        sizes = [(shot.result.width, shot.result.height) for shot in shots.values() if shot]
        size_wh = max(sizes, default=EMPTY_SIZE_WH)
        room_wh = min(max(size_wh[0], MIN_WIDTH), MAX_SIZE_WH[0] // columns), MAX_SIZE_WH[1] // rows
        width, height = fitted(size_wh, room_wh)
        grid = np.zeros((rows * height, max(columns * width, MIN_WIDTH), 3), np.uint8)
        for index, ((source, shot), trouble) in enumerate(zip(shots.items(), troubles, strict=True)):
            tile = np.zeros((height, width, 3), np.uint8)
            if shot:
                caption = f"{short_name(source)} · {shot.caption}"
                picture = shot.render(self._layers, within_wh=(width, height), caption=caption)
                tile = letterboxed(picture, (width, height))
            if trouble:
                tile //= 3
                warning = tag(f"{short_name(source)}: {trouble}", TAG_HEIGHT, WARNING_COLOUR, DARK)
                paste(tile, warning, (width - warning.shape[1]) / 2, (height - TAG_HEIGHT) / 2)
            margin = (grid.shape[1] - columns * width) // 2
            paste(grid, tile, margin + index % columns * width, index // columns * height)
        return grid

    def _key_row(self, width: int, notice: str) -> Image:
        lit = self._layers | ({"pause"} if self._paused else set())
        tags = [
            tag(
                f"[{key.strip() or 'space'}] {job}",
                TAG_HEIGHT,
                DARK,
                TRACK_COLOURS[0] if job in lit else LIGHT,
            )
            for key, job in KEYS.items()
        ]
        row = np.full((TAG_HEIGHT + 8, width, 3), DARK, np.uint8)
        paste(row, tag(notice, TAG_HEIGHT, DARK, WARNING_COLOUR) if notice else np.hstack(tags), 0, 4)
        return row
