"""The way from examples to a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamshape.learning.calibration.colours import colour_odds, photos_agree
from streamshape.learning.calibration.scored_scenes import run_trial
from streamshape.learning.calibration.textons import cluster_textons
from streamshape.learning.calibration.weights import calibrate, distractors, share_found
from streamshape.learning.cascade.phases import grow_phases
from streamshape.learning.cascade.templates import search_templates
from streamshape.learning.cascade.whitening import Clutter
from streamshape.learning.example import Example, TrainingSet
from streamshape.learning.examples.normalised import Specimen, make_specimen
from streamshape.learning.shape.grouping import differ_beyond_affine, group_examples
from streamshape.learning.synthesis import training_scenes as practice
from streamshape.learning.synthesis.clutter import clutter_photos
from streamshape.learning.synthesis.scenes import Variation
from streamshape.learning.views import learn_view
from streamshape.model.types import CUES, Calibration, Model, TaughtExample, Terms

Progress = Callable[[float, str], None]

SMALLER_THAN_TAUGHT = 0.8
SMALLEST_FOUND_PX = 35
CASCADE_SCENES = 64
# Chance that a practice scene's own example is kept from the search, which makes it a stranger.
STRANGER_CHANCE = {True: 0.9, False: 0.3}  # by "is a drawing"
EASILY_CONFUSED = {True: 0.2, False: 0.4}  # share of practice objects found, by "from drawings"
PLAIN = 0.6  # cosine between a shape's template and a featureless lump's


@dataclass(frozen=True)
class TrainingOptions:
    rotation: float
    mirror: bool
    rigid: bool
    points: Mapping[str, tuple[float, float]]
    terms: Terms
    seed: int


def fit_model(taught: TrainingSet, options: TrainingOptions, progress: Progress) -> Model:
    examples, random = taught.examples, np.random.default_rng(options.seed)
    progress(0.0, "grouping examples")
    groups, view_of = group_examples(examples, options.mirror)
    members = [[make_specimen(examples[m.index], m.mirrored) for m in group] for group in groups]
    specimens = [specimen for group in members for specimen in group]
    from_drawings = any(example.is_drawing for example in examples)
    coloured = not from_drawings and photos_agree(specimens)
    pliable = not options.rigid and (from_drawings or differ_beyond_affine(examples))
    photos = clutter_photos()
    clutter = Clutter.measure(photos, coloured)

    progress(0.05, "placing landmarks")
    views = [
        learn_view(number, group, options.rigid, {} if number else options.points, clutter, random)
        for number, group in enumerate(members)
    ]
    progress(0.15, "whitening templates")
    templates = search_templates(
        [view.forms for view in views], clutter, options.rotation, options.mirror, random
    )
    progress(0.3, "making scenes")
    variation = Variation.of(
        options.rotation, options.mirror, options.rigid, from_drawings, pliable, coloured
    )
    scenes = practice.object_scenes(specimens, variation, photos, random)
    progress(0.4, "growing the cascade")
    early, late = grow_phases(scenes[:CASCADE_SCENES], templates.span, coloured, random)
    model = Model(
        label=taught.label,
        rotation=options.rotation,
        mirror=options.mirror,
        rigid=options.rigid,
        from_drawings=from_drawings,
        pliable=pliable,
        taught_share=_taught_share(examples),
        early_phases=early,
        late_phases=late,
        templates=templates,
        views=[view.view for view in views],
        shapes=[shape for view in views for shape in view.shapes],
        colours=colour_odds(specimens, photos, random) if coloured else None,
        textons=cluster_textons(photos, random) if options.terms.texture else None,
        distractors=np.zeros((0, 0), np.float32),
        distractor_limits=np.zeros(0, np.float32),
        terms=options.terms,
        calibration=Calibration(np.zeros(len(CUES)), 0.0, 0.0, 0.0, 0.0),
        examples=[
            TaughtExample(e.source, e.source_rings, view) for e, view in zip(examples, view_of, strict=True)
        ],
        millimetres_per_pixel=examples[0].millimetres_per_pixel,
        notes=[],
    )

    owners = [form.specimen for view in views for form in view.forms]
    trials = []
    for number, made in enumerate(scenes):
        progress(0.55 + 0.3 * number / len(scenes), "calibrating the score")
        is_stranger = (
            len(specimens) > 1 and not options.rigid and random.random() < STRANGER_CHANCE[from_drawings]
        )
        trials.append(run_trial(model, made, owners.index(made.specimen) if is_stranger else None))
    trials += [
        run_trial(model, made)
        for made in practice.other_scenes(specimens, taught.backgrounds, photos, random)
    ]
    if options.rigid:
        trials += [
            run_trial(model, made) for made in practice.decoy_scenes(specimens, variation, photos, random)
        ]
    calibration = calibrate(trials, from_drawings)
    notes = [
        *taught.notes,
        *_view_notes(members),
        *_size_notes(examples),
        *_confusion_notes(share_found(calibration, trials), model),
    ]
    progress(1.0, "done")
    glimpses, limits = distractors(calibration, trials)
    return replace(
        model, calibration=calibration, distractors=glimpses, distractor_limits=limits, notes=notes
    )


def _taught_share(examples: list[Example]) -> float:
    shares = [
        max(cv2.boundingRect(e.mask.view(np.uint8))[2:]) / max(e.mask.shape)
        for e in examples
        if not e.is_drawing
    ]
    return SMALLER_THAN_TAUGHT * min(shares, default=1)


def _view_notes(members: list[list[Specimen]]) -> list[str]:
    drawn = [group for group in members if group[0].example.is_drawing]
    return [
        f"{group[0].example.source} is like no other drawing, so it is a view of its own"
        for group in drawn
        if len(group) == 1 and len(drawn) > 1
    ]


def _size_notes(examples: list[Example]) -> list[str]:
    sizes = [np.ptp(np.concatenate(e.source_rings), axis=0).max() for e in examples if not e.is_drawing]
    if not sizes or max(sizes) >= SMALLEST_FOUND_PX:
        return []
    return [
        f"the object is only {max(sizes):.0f} pixels long, and the search needs about {SMALLEST_FOUND_PX}: "
        "move the camera closer, or raise its resolution"
    ]


def _confusion_notes(found: float, model: Model) -> list[str]:
    fine, blob = (template.weights for template in (model.shapes[0].fine, model.shapes[0].blob))
    is_plain = model.colours is None and np.vdot(fine, blob) > PLAIN * np.linalg.norm(fine) * np.linalg.norm(
        blob
    )
    if found >= EASILY_CONFUSED[model.from_drawings] and not is_plain:
        return []
    cause = (
        "many things have such an outline"
        if is_plain
        else f"{found:.0%} of practice objects stood out from it"
    )
    remedies = [
        "masked photos of the object" if model.from_drawings else "photos that show more of its detail"
    ]
    remedies += ["pictures of the empty scene in backgrounds/", "--size or --region when detecting"]
    return [f"this shape is easily confused with clutter: {cause}. These would help: {'; '.join(remedies)}"]
