"""The teach page's requests."""

from __future__ import annotations

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import flask
import numpy as np

from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.web.live import ENLARGED_SIDE, add_view, css_colour, data_url, describe
from streamshape.display.web.server import new_app
from streamshape.errors import InputError
from streamshape.media.pictures import open_upright
from streamshape.media.sources import printable
from streamshape.teach.cutout import clutter_patch, propose_mask
from streamshape.teach.lesson import Lesson
from streamshape.teach.player import Player
from streamshape.teach.trainer import Trainer

Answer = dict[str, Any]
MASK_COLOUR = TRACK_COLOURS[0]


def teach_app(player: Player, lesson: Lesson, trainer: Trainer, command: str) -> flask.Flask:
    """`command` is offered once there is a model, as the way to use it."""
    app = new_app("teach.html")
    request = flask.request
    add_view(app, player.board, 0.0)

    @app.after_request
    def keep_playing(response: flask.Response) -> flask.Response:
        if request.endpoint == "view" and response.status_code == 200:
            player.watch()
        return response

    def listed(paths: list[Path]) -> list[Answer]:
        return [
            {"path": lesson.name_of(path), "name": printable(path.name), "version": path.stat().st_mtime}
            for path in paths
        ]

    @app.get("/lesson")
    def lesson_so_far() -> Answer:
        return {
            "label": trainer.label,
            "folder": printable(lesson.folder),
            "examples": listed(lesson.examples()),
            "clutter": listed(lesson.clutter()),
            "training": {
                **asdict(trainer.progress),
                "outdated": trainer.is_outdated(),
                "command": command if player.detector else "",
            },
        }

    @app.get("/thumbnail")
    def thumbnail() -> flask.Response:
        encoded = cv2.imencode(".png", lesson.thumbnail(request.args["path"]))[1]
        # Its address holds the file's date, so it may be kept.
        headers = {"Cache-Control": "private, max-age=3600"}
        return flask.Response(encoded.tobytes(), mimetype="image/png", headers=headers)

    @app.post("/freeze")
    def freeze() -> Answer:
        shot = player.freeze(_number("serial"))
        return describe(shot, shot.render(caption="", within_wh=(ENLARGED_SIDE, ENLARGED_SIDE)))

    @app.post("/propose")
    def propose() -> Answer:
        image, _ = player.frozen(_number("serial"))
        mask = propose_mask(image, (_number("x0"), _number("y0"), _number("x1"), _number("y1")))
        painted = mask[..., None] * np.array([*MASK_COLOUR, 255], np.uint8)
        return {"picture": data_url(image), "mask": data_url(painted, "png"), "ink": css_colour(MASK_COLOUR)}

    @app.post("/photo")
    def add_photo() -> Answer:
        image, _ = player.frozen(_number("serial"))
        with tempfile.TemporaryDirectory() as scratch:
            request.files["mask"].save(upload := Path(scratch, "mask.png"))
            opacity = np.asarray(open_upright(upload).convert("RGBA"))[..., 3]
        lesson.add_photo(image, opacity > 127)
        return {}

    @app.post("/drawing")
    def add_drawing() -> Answer:
        upload = request.files["drawing"]
        lesson.add_drawing(upload.filename or "", upload.read())
        return {}

    @app.post("/clutter")
    def add_clutter() -> Answer:
        (image, result), index = player.frozen(_number("serial")), _number("outline")
        if not 0 <= index < len(result.outlines):
            raise InputError("That frame has no such outline. Freeze another.")
        others = list(result.outlines)
        lesson.add_clutter(clutter_patch(image, others.pop(index), others))
        return {}

    @app.post("/remove")
    def remove() -> Answer:
        lesson.remove(request.form["path"])
        return {}

    @app.post("/train")
    def train() -> Answer:
        trainer.train(_number("rotation"), request.form["rigid"] == "true")
        return {}

    return app


def _number(name: str) -> int:
    try:
        return round(float(flask.request.form[name]))
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be a number") from None
