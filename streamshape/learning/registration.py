"""Giving a model the templates that propose registrations, and the score that judges them."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from streamshape.arrays import Image
from streamshape.learning.advice import confusion_notes
from streamshape.learning.calibration.registration_score import (
    calibrate,
    search_scene,
    share_found,
    useful_cues,
)
from streamshape.learning.cascade.templates import search_templates
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.example import Example, TrainingSet
from streamshape.learning.examples.normalised import NormalisedExample
from streamshape.learning.synthesis.scenes import Synthetic
from streamshape.learning.synthesis.training_scenes import other_scenes
from streamshape.learning.views import LearnedView
from streamshape.model.types import Model

Progress = Callable[[float, str], None]

SMALLER_THAN_TAUGHT = 0.8
HELD_OUT_CHANCE = {True: 0.9, False: 0.3}  # that a scene's own example is kept from the search; by "is drawn"


def with_registration(
    model: Model,
    taught: TrainingSet,
    kept: list[NormalisedExample],
    views: list[LearnedView],
    scenes: list[Synthetic],
    photos: list[Image],
    clutter: Clutter,
    random: np.random.Generator,
    progress: Progress,
) -> Model:
    examples, options, coloured = taught.examples, model.options, model.colours is not None
    from_drawings = any(example.is_drawing for example in examples)
    progress(0.55, "whitening templates")
    forms = [view.forms for view in views]
    templates = search_templates(
        forms, clutter, options.rotation, options.mirror, _least_share(examples), random
    )
    wanted = useful_cues(from_drawings, coloured)
    owners, searched = [form.specimen for view in forms for form in view], []
    for number, made in enumerate([*scenes, *other_scenes(kept, taught.backgrounds, photos, random)]):
        progress(0.65 + 0.2 * min(number / len(scenes), 1.5), "calibrating the score")
        is_held_out = (
            number < len(scenes) and len(kept) > 1 and random.random() < HELD_OUT_CHANCE[from_drawings]
        )
        searched.append(
            search_scene(model, templates, made, wanted, owners.index(made.specimen) if is_held_out else None)
        )
    score, templates = calibrate(templates, searched, from_drawings, options.terms)
    notes = confusion_notes(share_found(score, searched), model, from_drawings)
    return replace(model, templates=templates, score=score, notes=model.notes + notes)


def _least_share(examples: list[Example]) -> float:
    photos = [example.mask for example in examples if not example.is_drawing]
    shares = [max(cv2.boundingRect(mask.view(np.uint8))[2:]) / max(mask.shape) for mask in photos]
    return SMALLER_THAN_TAUGHT * min(shares, default=1)
