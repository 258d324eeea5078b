"""The teach page's requests. The page holds a frozen frame and sends it along, so none is ever lost here."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import flask
import numpy as np

from streamshape.arrays import Image
from streamshape.display.overlay import TRACK_COLOURS
from streamshape.display.web.live import ENLARGED_SIDE, add_view, css_colour, data_url, describe
from streamshape.display.web.server import MAX_REQUEST_BYTES, new_app
from streamshape.errors import InputError
from streamshape.media.pictures import open_upright, read_picture
from streamshape.media.sources import printable
from streamshape.outline import Outline
from streamshape.teach.choices import Choices
from streamshape.teach.cutout import Box, clutter_patch, one_object, propose_mask
from streamshape.teach.lesson import Lesson
from streamshape.teach.player import Player
from streamshape.teach.trainer import Trainer

Answer = dict[str, Any]
MASK_COLOUR = TRACK_COLOURS[0]
FORM_BYTES = 10_000  # of a request, for what goes with its file
STRAYS_LEFT_OUT = (
    "Added, without the marks that lay apart from the object. Give each object a box of its own."
)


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

    @app.get("/lesson")
    def lesson_so_far() -> Answer:
        contents = lesson.contents()
        return {
            "label": lesson.label,
            "folder": printable(lesson.folder),
            "most_bytes": MAX_REQUEST_BYTES - FORM_BYTES,
            "examples": [asdict(card) for card in contents.examples],
            "clutter": [asdict(card) for card in contents.clutter],
            "removed": [asdict(card) for card in lesson.removed()],
            "training": {**asdict(trainer.status(contents)), "command": command if trainer.has_model else ""},
            "choices": asdict(trainer.choices),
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
        assert shot.result.image is not None
        return {
            **describe(shot, (ENLARGED_SIDE, ENLARGED_SIDE)),
            "frame": data_url(shot.result.image, "png"),
            "messages": [outline.to_message() for outline in shot.result.outlines],
        }

    @app.post("/propose")
    def propose() -> Answer:
        mask = propose_mask(_frame(), _box())
        painted = mask[..., None] * np.array([*MASK_COLOUR, 255], np.uint8)
        return {"mask": data_url(painted, "png"), "empty": not mask.any(), "ink": css_colour(MASK_COLOUR)}

    @app.post("/photo")
    def add_photo() -> Answer:
        upload = open_upright(Path("the mask"), request.files["mask"].read())
        painted = np.asarray(upload.convert("RGBA"))[..., 3] > 127
        mask = one_object(painted, _box())
        lesson.add_photo(_frame(), mask)
        return {"notice": "" if np.array_equal(mask, painted) else STRAYS_LEFT_OUT}

    @app.post("/drawing")
    def add_drawing() -> Answer:
        upload = request.files["drawing"]
        lesson.add_drawing(upload.filename or "", upload.read())
        return {}

    @app.post("/clutter")
    def add_clutter() -> Answer:
        image = _frame()
        try:
            messages, size_wh = json.load(request.files["outlines"]), (image.shape[1], image.shape[0])
            others = [Outline.from_message(message, size_wh) for message in messages]
            wrong = others.pop(_number("outline"))
        except (LookupError, TypeError, ValueError):
            raise InputError("That frame has no such outline. Freeze another.") from None
        lesson.add_clutter(clutter_patch(image, wrong, others))
        return {}

    @app.post("/remove")
    def remove() -> Answer:
        lesson.remove(request.form["path"])
        return {}

    @app.post("/restore")
    def restore() -> Answer:
        lesson.restore(request.form["path"])
        return {}

    @app.post("/choose")
    def choose() -> Answer:
        trainer.choices = Choices.from_json(request.form["choices"])
        return {}

    @app.post("/train")
    def train() -> Answer:
        trainer.train()
        return {}

    @app.post("/adapt")
    def adapt() -> Answer:
        trainer.train(adapt=True)
        return {}

    return app


def _frame() -> Image:
    return read_picture("the frozen frame", flask.request.files["frame"].read())


def _box() -> Box:
    return _number("x0"), _number("y0"), _number("x1"), _number("y1")


def _number(name: str) -> int:
    try:
        return round(float(flask.request.form[name]))
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be a number") from None
