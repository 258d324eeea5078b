"""`--web`: the live view. A browser asks when it is ready for more, and gets only the newest frames."""

from __future__ import annotations

import base64
import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import flask
import numpy as np

from streamshape.arrays import Image
from streamshape.display.board import Board
from streamshape.display.lettering import Colour
from streamshape.display.overlay import colour_of, flaw_in_words
from streamshape.display.shot import Shot, short_name
from streamshape.display.web.server import new_app, serving
from streamshape.outline import Outline, counts_in_words

log = logging.getLogger(__name__)

JPEG_QUALITY = 85
SIDE_RANGE = 160, 1920  # pixels: a browser may ask for pictures of any size within this
ENLARGED_SIDE = 1024  # pixels: a small frame is enlarged this far, for sharp lines on a large screen
LOOKING_SECONDS = 5.0  # a browser that asked this lately is still looking
FAREWELL_SECONDS = 3.0  # at most, for which the server outlives its run, so that those see how it ended


@contextmanager
def serve_live_view(address: str, board: Board, threshold: float) -> Iterator[None]:
    app = new_app("live.html")
    view = add_view(app, board, threshold)
    with serving(app, address) as url:
        log.info("live view at %s", url)
        try:
            yield
        except Exception:  # but not Ctrl-C, which waits for nobody
            view.take_leave()
            raise
        view.take_leave()


def add_view(app: flask.Flask, board: Board, least_threshold: float) -> View:
    view = View(board, least_threshold)
    app.add_url_rule("/view", "view", view.answer)
    return view


class View:
    """Answers with every source's health, and its picture unless the browser has that already."""

    def __init__(self, board: Board, least_threshold: float) -> None:
        self._board, self._least_threshold = board, least_threshold
        self._drawing = threading.Lock()  # however many browsers there are, they take one core at most
        self._edge_finder = _EdgeFinder()
        self._has_ended = False
        self._looking: dict[str, float] = {}  # when each browser that doesn't know of the end last asked
        self._asked = threading.Condition()

    def answer(self) -> dict[str, Any]:
        asked, has_ended = flask.request.args, self._has_ended
        self._note_browser(asked.get("browser"), knows_of_end=has_ended and "ended" in asked)
        shots, layers = self._board.newest(), set(asked.getlist("layer"))
        lacks_edges = any(shot and shot.edges is None and "edges" in shot.layers for shot in shots.values())
        is_preparing = "edges" in layers and lacks_edges and not self._edge_finder.is_ready()
        layers -= {"edges"} if is_preparing else set()
        sources = [self._entry(source, shot, layers, has_ended) for source, shot in shots.items()]
        return {
            "ended": has_ended,
            "least_threshold": self._least_threshold,
            "layers": sorted(self._board.layers),
            "preparing": ["edges"] if is_preparing else [],
            "sources": sources,
        }

    def take_leave(self) -> None:
        with self._asked:
            self._has_ended = True
            self._note_browser(None, knows_of_end=False)
            self._asked.wait_for(lambda: not self._looking, FAREWELL_SECONDS)

    def _note_browser(self, browser: str | None, knows_of_end: bool) -> None:
        now = time.monotonic()
        with self._asked:
            self._looking = {
                other: at
                for other, at in self._looking.items()
                if other != browser and now - at < LOOKING_SECONDS
            }
            if browser and not knows_of_end:
                self._looking[browser] = now
            self._asked.notify()

    def _entry(self, source: str, shot: Shot | None, layers: set[str], has_ended: bool) -> dict[str, Any]:
        asked, health, trouble = flask.request.args, self._board.health(source), self._board.trouble(source)
        if has_ended and health.get("state") not in ("ended", "failed"):
            health, trouble = {**health, "state": "stopped", "error": None}, "stopped"
        entry: dict[str, Any] = {
            "source": source,
            "name": short_name(source),
            "health": health,
            "trouble": trouble,
            "frame": shot and shot.result.frame,
        }
        if shot and (stamp := f"{shot.serial}@{shot.posted:.3f}+{len(layers)}") not in asked.getlist("seen"):
            with self._drawing:
                described = describe(shot, _wanted_size(shot), layers, asked.get("threshold", 0.0, float))
            entry["shot"] = {"stamp": stamp, **described}
        return entry


def _wanted_size(shot: Shot) -> tuple[int, int]:
    least, most = SIDE_RANGE
    most = min(most, max(shot.result.width, shot.result.height, ENLARGED_SIDE))
    width, height = (flask.request.args.get(side, most, int) for side in ("width", "height"))
    return min(max(width, least), most), min(max(height, least), most)


class _EdgeFinder:
    """Where frames come without edge maps, the first can take many seconds to make: no request waits."""

    def __init__(self) -> None:
        self._loader = threading.Thread(target=self._load, name="edges", daemon=True)
        self._starting = threading.Lock()

    def is_ready(self) -> bool:
        with self._starting:
            if self._loader.ident is None:
                self._loader.start()
        return not self._loader.is_alive()

    def _load(self) -> None:
        from streamshape.vision.features.edges import edge_map

        edge_map(np.zeros((48, 64, 3), np.uint8))


def describe(
    shot: Shot, within_wh: tuple[int, int], layers: Collection[str] = (), threshold: float = 0.0
) -> dict[str, Any]:
    """The caption and the counts are the page's own text, which covers nothing."""
    result = shot.result
    picture = shot.render(layers, threshold=threshold, within_wh=within_wh, caption="", counts=False)
    return {
        "serial": shot.serial,
        "picture": data_url(picture),
        "width": result.width,
        "height": result.height,
        "caption": shot.caption,
        "outlines": [_summary(outline) for outline in result.outlines if outline.score >= threshold],
        "counts": [counts_in_words(*place) for place in result.counts.items()],
    }


def _summary(outline: Outline) -> dict[str, Any]:
    flaws = sorted(outline.flaws or (), key=lambda flaw: -flaw.depth)
    return {
        "label": outline.label,
        "track": outline.track,
        "score": outline.score,
        "colour": css_colour(colour_of(outline)),
        "flaws": [flaw_in_words(outline, flaw) for flaw in flaws],
    }


def css_colour(colour: Colour) -> str:
    return "#" + bytes(colour[::-1]).hex()


def data_url(picture: Image, kind: str = "jpeg") -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if kind == "jpeg" else []
    encoded = cv2.imencode(f".{kind}", picture, options)[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.data).decode()}"
