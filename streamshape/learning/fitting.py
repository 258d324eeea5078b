"""The way from examples to a model. What differs between kinds of object is decided here."""

import math
from dataclasses import replace

import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.learning.advice import missed_example_notes, view_notes
from streamshape.learning.calibration.colours import colour_odds, foreign_colours, photos_agree
from streamshape.learning.calibration.distractors import with_distractors
from streamshape.learning.calibration.textons import cluster_textons
from streamshape.learning.cascade.growing import grow_cascade, grow_gate
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.example import Example, TrainingSet
from streamshape.learning.examples.normalised import normalise
from streamshape.learning.examples.stored import encoded, stored_example
from streamshape.learning.examples.tightening import without_shadows
from streamshape.learning.registration import SMALLER_THAN_TAUGHT, Progress, with_registration
from streamshape.learning.shape.grouping import differ_beyond_affine, group_examples
from streamshape.learning.shape.rigid_views import group_rigid
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.crowds import CrowdMaker
from streamshape.learning.synthesis.scenes import Variation
from streamshape.learning.synthesis.training_scenes import chosen_backgrounds, object_scenes
from streamshape.learning.views import LearnedView, learn_view
from streamshape.model.landmarks import CROP_MARGIN
from streamshape.model.types import GLIMPSE_SIDE, Model, Score, TrainingOptions

# Degrees. Templates find a half-hidden object in clutter, where votes don't, at a cost for each turn. A rigid
# part has them only if that is low, as alignment fits it as well as registration could.
FEW_TURNS = 45
DRAWING_TRUST = 0.6  # in its shape, against a photo's


def fit_model(taught: TrainingSet, options: TrainingOptions, progress: Progress) -> Model:
    examples, random = taught.examples, np.random.default_rng(options.seed)
    if options.rigid:
        examples = list(map(without_shadows, examples))
    progress(0.0, "grouping examples")
    placings: list[Affine] = []
    if options.rigid:
        groups, view_of, placings = group_rigid(examples, options)
    else:
        groups, view_of = group_examples(examples, options.mirror)
    members = [[normalise(examples[m.index], m.mirrored, m.angle) for m in group] for group in groups]
    kept = [member for group in members for member in group]
    from_drawings = any(example.is_drawing for example in examples)
    coloured = options.colour and not from_drawings and photos_agree(kept)
    deformable = not options.rigid and (from_drawings or differ_beyond_affine(examples))
    variation = Variation.of(options, from_drawings, deformable, coloured)
    photos = clutter_photos()
    clutter = Clutter.measure(photos, coloured)
    colours = colour_odds(kept, photos, random) if coloured else None

    progress(0.05, "placing landmarks")
    views = []
    for number, group in enumerate(members):
        placed = [(examples[n], placing) for n, placing in enumerate(placings) if view_of[n] == number]
        first, points = taught.examples[groups[number][0].index], {} if number else options.points
        views.append(learn_view(number, first, group, placed, points, clutter, random))
    progress(0.15, "growing the cascade")
    maker = CrowdMaker(kept, variation, photos, random)
    if from_drawings and deformable:
        early, voting = grow_gate(maker, taught.backgrounds, random), None
    else:
        early, voting = grow_cascade(kept, maker, variation, taught.backgrounds, colours, random)
    photographed = [_length(example) for example in examples if not example.is_drawing]
    model = replace(
        model_of_shapes(taught, examples, options, views, view_of, colours),
        notes=[*taught.notes, *view_notes(members)],
        deformable=deformable,
        shape_trust=DRAWING_TRUST if from_drawings else 1.0,
        least_length=SMALLER_THAN_TAUGHT * min(photographed, default=math.inf),
        size_per_length=float(
            np.median([each.size / (max(each.size_wh) - 2 * CROP_MARGIN) for each in kept])
        ),
        early_phases=early,
        voting=voting,
        foreign_colours=foreign_colours(kept) if coloured else None,
        textons=cluster_textons(photos, random) if options.terms.texture else None,
    )
    has_templates = not options.rigid or options.rotation <= FEW_TURNS
    loose = Variation.of(replace(options, rigid=False), from_drawings, deformable, coloured)
    scenes = object_scenes(kept, loose, photos, random) if taught.backgrounds or has_templates else []
    if has_templates:
        model = with_registration(model, taught, kept, views, scenes, photos, clutter, random, progress)
    if taught.backgrounds:
        model = with_distractors(model, chosen_backgrounds(taught.backgrounds), scenes)
    progress(0.95, "finding its own examples")
    model = replace(model, notes=model.notes + missed_example_notes(model, examples))
    progress(1.0, "done")
    return model


def model_of_shapes(
    taught: TrainingSet,
    examples: list[Example],
    options: TrainingOptions,
    views: list[LearnedView],
    view_of: list[int],
    colours: Array | None,
) -> Model:
    """What a model has whatever it is from. It can't yet search: it has no cascade and no score.

    `examples` are the taught ones, as the views were learnt from them.
    """
    lengths = [_length(example) for example in examples]
    return Model(
        label=taught.label,
        options=options,
        examples=list(map(stored_example, taught.examples, view_of)),
        backgrounds=list(map(encoded, taught.backgrounds)),
        millimetres_per_pixel=examples[0].millimetres_per_pixel,
        notes=taught.notes,
        deformable=False,
        shape_trust=1.0,
        taught_lengths=(min(lengths), max(lengths)),
        least_length=math.inf,
        size_per_length=1.0,
        early_phases=[],
        voting=None,
        templates=None,
        score=Score({}, 0.0),
        views=[view.view for view in views],
        shapes=[shape for view in views for shape in view.shapes],
        colours=colours,
        textons=None,
        distractors=np.zeros((0, 3 * GLIMPSE_SIDE**2), np.float32),
        distractor_limits=np.zeros(0, np.float32),
    )


def _length(example: Example) -> float:
    return float(np.ptp(np.concatenate(example.source_rings), axis=0).max())
