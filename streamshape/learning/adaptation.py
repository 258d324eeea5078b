"""A second stage: the surest outlines in the user's unlabelled frames become examples too."""

from dataclasses import replace

from streamshape.arrays import Image
from streamshape.detector import Detector
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.geometry.polygons import trace_rings
from streamshape.learning.example import Example, TrainingSet, cut_example
from streamshape.learning.fitting import Progress, fit_model
from streamshape.model.types import Model, TrainingOptions
from streamshape.outline import Outline

SURE_SCORE = 0.6
MOST_ADOPTED = 5
HELD_OUT = 2  # one frame in this many is kept back to judge the result


def adapted(taught: TrainingSet, options: TrainingOptions, frames: list[Image], progress: Progress) -> Model:
    """The adapted model if it does better on frames that it didn't learn from; otherwise the plain one."""
    plain = fit_model(taught, options, lambda done, stage: progress(0.4 * done, stage))
    before: list[Outline | None] = []
    for frame in frames:
        progress(0.4 + 0.1 * len(before) / len(frames), "searching the footage")
        before.append(_best(plain, frame))
    sure = [(n, old) for n, old in enumerate(before) if n % HELD_OUT == 0 and old and old.score >= SURE_SCORE]
    sure.sort(key=lambda pair: -pair[1].score)
    adopted = [_example(frames[n], outline, n) for n, outline in sure[:MOST_ADOPTED]]
    if not adopted or len(frames) < HELD_OUT:
        return _noting(plain, "not adapted: too few of the unlabelled frames show the object clearly")
    richer = replace(taught, examples=[*taught.examples, *adopted])
    model = fit_model(richer, options, lambda done, stage: progress(0.5 + 0.45 * done, f"{stage}, adapted"))
    progress(0.95, "comparing the two models")
    held_out = [(before[n], _best(model, frames[n])) for n in range(len(frames)) if n % HELD_OUT]
    # With no labels, a gain is an outline that the plain model also put first, but wasn't sure of.
    was = sum(old.score >= 0.5 for old, _ in held_out if old)
    now = sum(
        new.score >= 0.5 and box_overlap(old.box, new.box) > SAME_PLACE
        for old, new in held_out
        if old and new
    )
    figures = f"{now} of {len(held_out)} held-out frames have a sure outline with it, and {was} without"
    progress(1.0, "done")
    if now <= was:
        return _noting(plain, f"not adapted, as that didn't help: {figures}")
    return _noting(model, f"adapted from {len(adopted)} frames: {figures}")


def _best(model: Model, frame: Image) -> Outline | None:
    """None in a frame with no edges to guess from, as when a lens is covered."""
    return next(iter(Detector(model, threshold=0).detect(frame)), None)


def _example(frame: Image, outline: Outline, number: int) -> Example:
    return cut_example(
        f"unlabelled frame {number}, model-labelled", frame, trace_rings(outline.mask()), is_drawing=False
    )


def _noting(model: Model, note: str) -> Model:
    return replace(model, notes=[*model.notes, note])
