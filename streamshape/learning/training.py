"""`train`: reading the examples, checking the options, and fitting."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from streamshape.arrays import Image
from streamshape.errors import InputError
from streamshape.learning.adaptation import adapted
from streamshape.learning.examples.folders import (
    check_label,
    folder_label,
    read_backgrounds,
    read_training_set,
)
from streamshape.learning.examples.footage import sample_frames
from streamshape.learning.examples.stored import stored_backgrounds, stored_training_set
from streamshape.learning.fitting import Progress, fit_model
from streamshape.learning.meshes.reading import read_solid
from streamshape.learning.meshes.source import mesh_file
from streamshape.model.landmarks import Terms
from streamshape.model.solid import Solid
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
    points: Mapping[str, Sequence[float]] | None = None,
    up: str | None = None,
    unit: str | None = None,
    backgrounds: Any = None,
    adapt: Iterable[Any] | None = None,
    terms: Mapping[str, float] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Learn a model from a training folder, a picture's or a mesh's file, or pictures in memory.

    Photos come with `masks` or `boxes`, unless they show one part on a plain ground. A box is
    (x0, y0, x1, y1), or "all" for a tight crop; each picture has one, or a list of them.
    `rotation` is the turn to expect either way, in degrees. `mirror` searches for the mirror image too; by
    default drawings do, unless `rigid`. `scale` limits it to those shares of its taught size in pixels.
    `colour=False` is for an object that comes in any colour. `tolerance` is the least depth of a `rigid`
    part's flaws, in taught pixels. `points` names positions in the first example. `adapt` is
    unlabelled frames to learn the object's appearance from. `terms` sets weights of `Terms`.
    `progress` is called with the share done and the name of the stage.

    A mesh is an STL, PLY, OBJ or GLB file. `unit` is its unit, by default "m" for GLB and otherwise "mm".
    Its `points` are (x, y, z), in that unit. `up`, such as "z" or "-y", is the axis that points up, if it
    is seen only from above and the side.
    """
    if not 0 <= rotation <= 180:
        raise InputError(f"the rotation is in degrees from 0 to 180, not {rotation}")
    if (mesh := mesh_file(source)) is not None:
        unfit = {"masks": masks, "--box": boxes, "--mirror": mirror or None, "--scale": scale}
        _refuse_with_mesh(mesh, unfit | {"--tolerance": tolerance, "--adapt": adapt})
    elif up is not None or unit is not None:
        raise InputError(
            f"{'--unit' if up is None else '--up'} goes with a mesh; "
            "leave it out, or name an STL, PLY, OBJ or GLB file"
        )
    named = _checked_points(points or {}, mesh)
    shares = finite_numbers(scale, 2)
    if scale is not None and not (shares and 0 < shares[0] <= shares[1]):
        raise InputError(
            f"the scale is a least and a greatest share of the taught size, such as (0.9, 1.1), not {scale!r}"
        )
    if tolerance is not None and not (finite_numbers([tolerance], 1) and tolerance > 0):
        raise InputError(f"the tolerance is a number of pixels above 0, not {tolerance!r}")
    if tolerance is not None and not rigid:
        raise InputError("only a rigid part has flaws, so a tolerance needs --rigid")
    report = progress or (lambda done, stage: None)
    options = TrainingOptions(
        rotation=float(rotation),
        mirror=bool(mirror),
        rigid=bool(rigid),
        scale=shares,
        terms=_checked_terms(terms or {}),
        seed=int(seed),
        colour=bool(colour),
        tolerance=None if tolerance is None else float(tolerance),
    )
    if mesh is not None:
        check_label(label)
        report(0.0, "reading the mesh")
        with _one_thread():
            solid = read_solid(mesh, unit=unit, up=up, points=named, colour=options.colour)
        name = label or (folder_label(mesh.parent) if Path(source).is_dir() else mesh.stem)
        return _fit_solid(name, solid, read_backgrounds(source, backgrounds), options, report)
    taught = read_training_set(source, masks=masks, label=label, backgrounds=backgrounds, boxes=boxes)
    if mirror is None:
        mirror = not rigid and all(example.is_drawing for example in taught.examples)
    options = replace(options, mirror=bool(mirror), points=named)
    with _one_thread():
        if adapt is None:
            return fit_model(taught, options, report)
        return adapted(taught, options, sample_frames(adapt), report)


def rebuild(path: Path, progress: Progress) -> Model:
    """The model trained afresh, by this release, from the options and examples or mesh that it keeps."""
    model = load(path)
    if model.solid is not None:
        backgrounds = stored_backgrounds(model, str(path))
        return _fit_solid(model.label, model.solid, backgrounds, model.options, progress)
    with _one_thread():
        return fit_model(stored_training_set(model, str(path)), model.options, progress)


def _fit_solid(
    label: str, solid: Solid, backgrounds: list[Image], options: TrainingOptions, progress: Progress
) -> Model:
    from streamshape.learning.meshes.fitting import fit_solid

    with _one_thread():
        return fit_solid(label, solid, backgrounds, options, progress)


def _one_thread() -> threadpool_limits:
    """It is as fast on matrices this small, and gives the same model on any number of cores."""
    return threadpool_limits(limits=1, user_api="blas")


def _refuse_with_mesh(mesh: Path, given: Mapping[str, Any]) -> None:
    for option, value in given.items():
        if value is not None:
            raise InputError(f"{mesh} is a mesh, and {option} goes with drawings or photos; leave it out")


def _checked_points(points: Mapping[str, Sequence[float]], mesh: Path | None) -> dict[str, Any]:
    named = {}
    for name, point in points.items():
        named[str(name)] = finite_numbers(point, 2 if mesh is None else 3)
        if named[str(name)] is None:
            wanted = "an x and a y" if mesh is None else f"an x, a y and a z, in the coordinates of {mesh}"
            raise InputError(f"the point {name!r} must be {wanted}, not {point}")
    return named


def _checked_terms(terms: Mapping[str, float]) -> Terms:
    names = [field.name for field in fields(Terms)]
    for name, weight in terms.items():
        if name not in names:
            raise InputError(f"there is no term {name!r}; the terms are {', '.join(names)}")
        if not 0 <= weight < math.inf:
            raise InputError(f"the weight of the term {name!r} must be 0 or more, not {weight}")
    return Terms(**{name: float(weight) for name, weight in terms.items()})
