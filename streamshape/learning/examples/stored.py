"""Examples as a model file keeps them, and back."""

import cv2
import numpy as np

from streamshape.arrays import Array, Image
from streamshape.errors import InputError
from streamshape.geometry.affine import invert, transform
from streamshape.geometry.polygons import fill_rings
from streamshape.learning.example import Example, TrainingSet
from streamshape.model.types import Model, TaughtExample, TaughtPicture

JPEG_QUALITY = 95


def stored_example(example: Example, view: int) -> TaughtExample:
    others = None if example.others is None else encoded(example.others.view(np.uint8), ".png")
    picture = encoded(example.picture, ".png" if example.is_drawing else ".jpg")
    return TaughtExample(
        example.source,
        example.source_rings,
        view,
        TaughtPicture(picture, example.to_source, example.is_drawing, others),
    )


def encoded(picture: Array, suffix: str = ".jpg") -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if suffix == ".jpg" else []
    return cv2.imencode(suffix, picture, options)[1].tobytes()


def stored_training_set(model: Model, name: str) -> TrainingSet:
    """What the model was taught from. `name` is its file's, for errors."""
    examples = []
    for example in model.examples:
        if (kept := example.picture) is None:
            raise InputError(f"{name}: a model of format 1 doesn't keep its examples; train from the folder")
        picture = _decoded(kept.encoded, name)
        rings = [transform(invert(kept.to_source), ring) for ring in example.rings]
        mask = fill_rings(rings, (picture.shape[1], picture.shape[0]))
        others = None if kept.others is None else _decoded(kept.others, name, cv2.IMREAD_GRAYSCALE) > 0
        own = kept.is_drawing, model.millimetres_per_pixel, kept.to_source, others
        examples.append(Example(example.source, picture, mask, rings, *own))
    return TrainingSet(model.label, examples, stored_backgrounds(model, name), [])


def stored_backgrounds(model: Model, name: str) -> list[Image]:
    return [_decoded(content, name) for content in model.backgrounds]


def _decoded(content: bytes, name: str, mode: int = cv2.IMREAD_COLOR) -> Array:
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), mode) if content else None
    if picture is None:
        raise InputError(f"{name}: a picture in the model is damaged; train from the folder")
    return picture
