"""`--web`: the live view. A browser asks when it is ready for more, and gets only the newest frames."""

from __future__ import annotations

import base64
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import flask

from streamshape.arrays import Image
from streamshape.display.board import Board
from streamshape.display.lettering import Colour
from streamshape.display.overlay import colour_of
from streamshape.display.shot import Shot, short_name
from streamshape.display.web.server import new_app, serving
from streamshape.outline import Outline

log = logging.getLogger(__name__)

JPEG_QUALITY = 85
SIDE_RANGE = 160, 1920  # pixels: a browser may ask for pictures of any size within this
ENLARGED_SIDE = 1024  # pixels: a small frame is enlarged this far, for sharp lines on a large screen


@contextmanager
def serve_live_view(address: str, board: Board, threshold: float) -> Iterator[None]:
    app = new_app("live.html")
    add_view(app, board, threshold)
    with serving(app, address) as url:
        log.info("live view at %s", url)
        yield


def add_view(app: flask.Flask, board: Board, least_threshold: float) -> None:
    """Answer /view with every source's health, and its picture unless the browser has that already."""
    drawing = threading.Lock()  # however many browsers there are, they take one core at most

    @app.get("/view")
    def view() -> dict[str, Any]:
        asked = flask.request.args
        layers, seen = asked.getlist("layer"), asked.getlist("seen")
        threshold = asked.get("threshold", 0.0, float)
        least, most = SIDE_RANGE
        width, height = (min(max(asked.get(side, most, int), least), most) for side in ("width", "height"))
        sources = []
        for source, shot in board.newest().items():
            entry = {"source": source, "name": short_name(source), "health": board.health(source)}
            entry["trouble"] = board.trouble(source)
            if shot and (stamp := f"{shot.serial}@{shot.posted:.3f}") not in seen:
                largest = max(shot.result.width, shot.result.height, ENLARGED_SIDE)
                within_wh = min(width, largest), min(height, largest)
                with drawing:
                    picture = shot.render(layers, threshold=threshold, within_wh=within_wh, caption="")
                    entry["shot"] = {"stamp": stamp, **describe(shot, picture, threshold)}
            sources.append(entry)
        return {"least_threshold": least_threshold, "sources": sources}


def describe(shot: Shot, picture: Image, threshold: float = 0.0) -> dict[str, Any]:
    result = shot.result
    return {
        "serial": shot.serial,
        "picture": data_url(picture),
        "width": result.width,
        "height": result.height,
        "caption": shot.caption,
        "outlines": [_summary(outline) for outline in result.outlines if outline.score >= threshold],
    }


def _summary(outline: Outline) -> dict[str, Any]:
    colour = css_colour(colour_of(outline))
    return {"label": outline.label, "track": outline.track, "score": outline.score, "colour": colour}


def css_colour(colour: Colour) -> str:
    return "#" + bytes(colour[::-1]).hex()


def data_url(picture: Image, kind: str = "jpeg") -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if kind == "jpeg" else []
    encoded = cv2.imencode(f".{kind}", picture, options)[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.data).decode()}"
