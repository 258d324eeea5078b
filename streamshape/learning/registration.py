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
from streamshape.learning.views import LearnedView, learn_view
from streamshape.model.types import Model

Progress = Callable[[float, str], None]

SMALLER_THAN_TAUGHT = 0.8
HELD_OUT_CHANCE = {True: 0.9, False: 0.3}  # that a scene's own example is kept from the search; by "is drawn"
MANY_DRAWINGS = 8  # in a view, among which one has too little say to be worth learning it again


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
    without = {each: _without(model, each, views, clutter, random) for each in kept}
    for number, made in enumerate([*scenes, *other_scenes(kept, taught.backgrounds, photos, random)]):
        progress(0.65 + 0.2 * min(number / len(scenes), 1.5), "calibrating the score")
        own = made.specimen
        if number < len(scenes) and len(kept) > 1 and random.random() < HELD_OUT_CHANCE[from_drawings] and own:
            searched.append(search_scene(without[own], templates, made, wanted, owners.index(own)))
        else:
            searched.append(search_scene(model, templates, made, wanted, None))
    score, templates = calibrate(templates, searched, from_drawings, options.terms)
    notes = confusion_notes(share_found(score, searched), model, from_drawings)
    return replace(model, templates=templates, score=score, notes=model.notes + notes)


def _without(
    model: Model, withheld: NormalisedExample, views: list[LearnedView], clutter: Clutter, random: np.random.Generator
) -> Model:
    """The model, with the drawing's view learned again from the others. Its own shape must not be used.

    A drawing also shapes its view's mean, landmarks and priors, and the others' fitted templates.
    """
    owners = [form.specimen for view in views for form in view.forms]
    number = model.shapes[owners.index(withheld)].view
    others = [f.specimen for f in views[number].forms if f.specimen and f.specimen is not withheld]
    if not (withheld.example.is_drawing and 0 < len(others) < MANY_DRAWINGS):
        return model
    again = learn_view(number, others[0].example, others, [], {}, clutter, random)
    own = {form.specimen: shape for form, shape in zip(again.forms, again.shapes, strict=True)}
    # The mean comes last; that of one drawing is the drawing.
    shapes = [
        own.get(owner, again.shapes[-1]) if shape.view == number else shape
        for owner, shape in zip(owners, model.shapes, strict=True)
    ]
    return replace(model, shapes=shapes, views=[*model.views[:number], again.view, *model.views[number + 1 :]])


def _least_share(examples: list[Example]) -> float:
    photos = [example.mask for example in examples if not example.is_drawing]
    shares = [max(cv2.boundingRect(mask.view(np.uint8))[2:]) / max(mask.shape) for mask in photos]
    return SMALLER_THAN_TAUGHT * min(shares, default=1)
