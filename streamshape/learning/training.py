"""`train`: reading the examples, checking the options, and fitting."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from streamshape.errors import InputError
from streamshape.learning.adaptation import adapted
from streamshape.learning.examples.folders import read_training_set
from streamshape.learning.examples.footage import sample_frames
from streamshape.learning.examples.stored import stored_training_set
from streamshape.learning.fitting import Progress, fit_model
from streamshape.model.landmarks import Terms
from streamshape.model.storage import load
from streamshape.model.types import Model, TrainingOptions
from streamshape.vision.options import finite_numbers


def train(
    source: Any,
    *,
    masks: Any = None,
    boxes: Any = None,
    label: str | None = None,
    rotation: float = 20.0,
    mirror: bool | None = None,
    rigid: bool = False,
    scale: tuple[float, float] | None = None,
    colour: bool = True,
    tolerance: float | None = None,
    points: Mapping[str, tuple[float, float]] | None = None,
    backgrounds: Any = None,
    adapt: Iterable[Any] | None = None,
    terms: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Learn a model from a training folder, a picture's file, or pictures in memory.

    Photos come with `masks` or `boxes`, unless they show one part on a plain ground. A box is
    (x0, y0, x1, y1), or "all" for a tight crop; each picture has one, or a list of them.
    `rotation` is the turn to expect either way, in degrees. `mirror` searches for the mirror image too; by
    default drawings do, unless `rigid`. `scale` limits it to those shares of its taught size in pixels.
    `colour=False` is for an object that comes in any colour. `tolerance` is the least depth of a `rigid`
    part's flaws, in taught pixels. `points` names positions in the first example. `adapt` is
    unlabelled frames to learn the object's appearance from. `terms` sets weights of `Terms`.
    `progress` is called with the share done and the name of the stage.
    """
    if not 0 <= rotation <= 180:
        raise InputError(f"the rotation is in degrees from 0 to 180, not {rotation}")
    for name, point in (points or {}).items():
        if len(point) != 2 or not math.isfinite(sum(point)):
            raise InputError(f"the point {name!r} must be an x and a y, not {point}")
    shares = finite_numbers(scale, 2)
    if scale is not None and not (shares and 0 < shares[0] <= shares[1]):
        raise InputError(
            f"the scale is a least and a greatest share of the taught size, such as (0.9, 1.1), not {scale!r}"
        )
    if tolerance is not None and not (finite_numbers([tolerance], 1) and tolerance > 0):
        raise InputError(f"the tolerance is a number of pixels above 0, not {tolerance!r}")
    if tolerance is not None and not rigid:
        raise InputError("only a rigid part has flaws, so a tolerance needs --rigid")
    named = {str(name): (float(x), float(y)) for name, (x, y) in (points or {}).items()}
    weights = _checked_terms(terms or {})
    report = progress or (lambda done, stage: None)
    taught = read_training_set(source, masks=masks, label=label, backgrounds=backgrounds, boxes=boxes)
    if mirror is None:
        mirror = not rigid and all(example.is_drawing for example in taught.examples)
    options = TrainingOptions(
        rotation=float(rotation),
        mirror=bool(mirror),
        rigid=bool(rigid),
        scale=shares,
        points=named,
        terms=weights,
        seed=int(seed),
        colour=bool(colour),
        tolerance=None if tolerance is None else float(tolerance),
    )
    # One thread is as fast on matrices this small, and gives the same model on any number of cores.
    with threadpool_limits(limits=1, user_api="blas"):
        if adapt is None:
            return fit_model(taught, options, report)
        return adapted(taught, options, sample_frames(adapt), report)


def rebuild(path: Path, progress: Progress) -> Model:
    """The model trained afresh, by this release, from the examples and options that its file keeps."""
    model = load(path)
    with threadpool_limits(limits=1, user_api="blas"):
        return fit_model(stored_training_set(model, str(path)), model.options, progress)


def _checked_terms(terms: Mapping[str, float]) -> Terms:
    names = [field.name for field in fields(Terms)]
    for name, weight in terms.items():
        if name not in names:
            raise InputError(f"there is no term {name!r}; the terms are {', '.join(names)}")
        if not 0 <= weight < math.inf:
            raise InputError(f"the weight of the term {name!r} must be 0 or more, not {weight}")
    return Terms(**{name: float(weight) for name, weight in terms.items()})
