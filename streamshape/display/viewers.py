"""The one way in to `--save`, `--show` and `--web`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from streamshape.arrays import Array, Points
from streamshape.display.board import Board
from streamshape.display.shot import Shot
from streamshape.outline import Message, Result

if TYPE_CHECKING:
    from streamshape.display.saver import Saver
    from streamshape.display.window import Window


class Viewers:
    """Hands each result to the viewers. They draw and encode on threads of their own."""

    def __init__(self, board: Board, saver: Saver | None, window: Window | None) -> None:
        self._board, self._saver, self._window = board, saver, window

    def show(
        self,
        result: Result,
        *,
        edges: Array | None = None,
        survivors: Points | None = None,
        rate: float | None = None,
        latency: float | None = None,
        hint: str = "",
    ) -> None:
        """Pass on one frame's result. Its arrays are read later, so they must not be reused.

        `result.image` may be a smaller preview, or None for a plain background. `edges` is the frame's
        edge map; without it, one is made if the user asks. `survivors` are frame positions. `rate` (frames
        a second) and `latency` (seconds) default to the rate of these calls and the age of `captured`.
        `hint` is advice for the caption.

        This waits only while saving has fallen behind, or the user has paused a source that isn't live.
        It raises if saving has failed.
        """
        shot = Shot(result, edges, survivors, rate, latency, hint)
        if self._window:
            self._window.wait_for_turn(result)
        shot = self._board.post(shot)
        if self._saver:
            self._saver.add(shot)

    def end(self, source: str) -> None:
        """The source has no more frames, so its recording can be finished."""
        if self._saver:
            self._saver.end(source)

    def health(self, message: Message) -> None:
        """Pass on a health message, as it is published."""
        self._board.report(message)

    def start_run(self, old_sources: Collection[str], sources: Collection[str]) -> None:
        """Clear away what an earlier run left. Sources that the new one has too keep their places."""
        self._board.start_run(old_sources, sources)

    @property
    def quit_requested(self) -> bool:
        """True once the user has closed the window. Look after each `show` and `health`."""
        return self._board.closed


@contextmanager
def open_viewers(
    *,
    save: Path | None = None,
    show: bool = False,
    web: str | None = None,
    sources: Sequence[str] = (),
    inputs: Sequence[str | Path] = (),
    stills: bool = False,
    threshold: float = 0.0,
) -> Iterator[Viewers]:
    """Open the viewers asked for. However the block is left, what was saved is whole and playable.

    `save` is a video (.mp4, .mov, .mkv), a picture (.jpg, .png, ...) or a folder for pictures.
    `show` opens a window, or raises `NoWindowError` where there can't be one.
    `web` is "PORT" or "HOST:PORT"; "" takes the usual port and "0" any free one.
    `sources` are the names that results will carry, where they are known in advance.
    `inputs` are the files and folders being read, which `save` refuses to write over.
    `stills` says that each result is a picture of its own, named by its `source`, as in `detect`.
    `threshold` is the run's own, where the page's slider starts. The slider hides weaker outlines in
    that browser alone: looking at a run never changes what it publishes or saves.
    """
    board = Board(() if stills else sources, keep=show or web is not None)
    saver = window = None
    with ExitStack() as stack:
        if save is not None:
            from streamshape.display.saver import Saver

            saver = stack.enter_context(Saver(Path(save), sources, inputs, stills))
        if web is not None:
            from streamshape.display.web.live import serve_live_view

            stack.enter_context(serve_live_view(web, board, threshold))
        if show:
            from streamshape.display.window import Window

            window = stack.enter_context(Window(board))
        yield Viewers(board, saver, window)
