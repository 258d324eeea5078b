"""The way from examples to a model."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from streamshape.arrays import Affine, Image
from streamshape.learning import shapes as priors
from streamshape.learning.calibration import calibrate, run_trial
from streamshape.learning.clutter import clutter_photos
from streamshape.learning.colours import colour_odds, object_pixels, photos_agree
from streamshape.learning.correspondence import correspond
from streamshape.learning.folders import read_training_set
from streamshape.learning.grouping import differ_beyond_affine, group_examples
from streamshape.learning.phases import grow_phases
from streamshape.learning.shapes import build_view
from streamshape.learning.specimens import make_specimen
from streamshape.learning.synthesis import Variation, clutter_scene, object_scene
from streamshape.learning.templates import search_templates, with_template
from streamshape.learning.whitening import Clutter
from streamshape.model.types import Calibration, Model, TaughtExample, Terms
from streamshape.vision.affine import compose, transform

DEBUG: dict = {}


def train(source: Any, *, masks=None, label=None, rotation=20.0, mirror=None, rigid=False, points=None, adapt=None, backgrounds=None, seed=0, progress=None) -> Model:
    taught = source if hasattr(source, "examples") else read_training_set(source, masks=masks, label=label, backgrounds=backgrounds)
    examples = taught.examples
    random = np.random.default_rng(seed)
    from_drawings = all(example.is_drawing for example in examples)
    mirror = from_drawings and not rigid if mirror is None else mirror
    groups, view_of = group_examples(examples, mirror)
    prior = priors.RIGID if rigid else priors.DRAWINGS if from_drawings else priors.PHOTOS
    members = [[make_specimen(examples[m.index], m.mirrored) for m in group] for group in groups]
    specimens = [specimen for group in members for specimen in group]
    coloured = photos_agree(specimens)
    photos = clutter_photos()
    clutter = Clutter.measure(photos, coloured)
    views, shapes, forms = [], [], []
    for number, group in enumerate(members):
        view_forms, ring_ends = correspond(group, group[0].example.is_drawing and not rigid)
        view, view_shapes = build_view(view_forms, ring_ends, prior)
        first = group[0]
        to_view = compose(first.example.to_source, first.to_picture)
        centroid = transform(first.example.to_source, np.argwhere(first.example.mask).mean(0)[::-1])
        to_view[:, 2] -= centroid
        named = {k: tuple((np.array(v) - centroid).tolist()) for k, v in (points or {}).items() if number == 0}
        views.append(replace(view, points=named, rings=[transform(to_view, ring) for ring in view.rings]))
        forms.append(view_forms)
        for shape, form in zip(view_shapes, view_forms, strict=True):
            shape = with_template(shape, form, view_forms, clutter, random)
            shapes.append(replace(shape, view=number, to_view=compose(to_view, shape.to_view)))
    templates = search_templates(forms, clutter, rotation, mirror, random)
    pliable = not rigid and (from_drawings or differ_beyond_affine(examples))
    variation = Variation(rotation, mirror, 0.04 if rigid else 0.12, 0.0 if rigid else 2.5 if from_drawings else 1.5 if pliable else 0.7, coloured)
    scenes = [object_scene(specimens[n % len(specimens)], variation, photos, random) for n in range(120)]
    early, late = grow_phases(scenes[:64], templates.span, 7, coloured, random)
    model = Model(
        label=taught.label, rotation=float(rotation), mirror=mirror, rigid=rigid, from_drawings=from_drawings, pliable=pliable,
        smallest_share=1 / 8, early_phases=early, late_phases=late, templates=templates, views=views, shapes=shapes,
        colours=colour_odds(object_pixels(specimens), photos, random) if coloured else None, textons=None, terms=Terms(),
        calibration=Calibration({}, 0.0, 0.0, 0.0),
        examples=[TaughtExample(e.source, e.source_rings, v) for e, v in zip(examples, view_of, strict=True)],
        millimetres_per_pixel=examples[0].millimetres_per_pixel, notes=list(taught.notes),
    )
    own = {id(form.specimen): n for n, form in enumerate(form for view in forms for form in view)}
    trials = [run_trial(model, made, own[id(made.specimen)] if len(specimens) > 1 and random.random() < (0.7 if from_drawings else 0.3) else None) for made in scenes]
    trials += [run_trial(model, clutter_scene(photos, random), None) for _ in range(64)]
    DEBUG.update(trials=trials, scenes=scenes)
    return replace(model, calibration=calibrate(trials))
