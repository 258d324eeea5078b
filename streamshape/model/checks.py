"""Whether a loaded model hangs together. The kernels check no bounds, so this is where they are checked."""

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import (
    CHANNELS,
    COLOUR_LEVELS,
    CUES,
    GABOR_FILTERS,
    GLIMPSE_SIDE,
    PAD,
    Model,
    Phase,
    Shape,
    Templates,
    View,
)

MOST_CROP_PX = 512
ANY = -1


def check_model(model: Model) -> None:
    """Raises ValueError, naming the first part that is wrong."""
    _expect("views and shapes", bool(model.views and model.shapes))
    for phase in model.early_phases + model.late_phases:
        _check_phase(phase)
    _check_templates(model.templates, len(model.shapes))
    for shape in model.shapes:
        _expect("a shape's view", 0 <= shape.view < len(model.views))
        _check_shape(shape, model.views[shape.view])
    _array("the score's weights", model.calibration.weights, "f8", len(CUES))
    _array("distractors", model.distractors, "f4", ANY, 3 * GLIMPSE_SIDE**2)
    _array("distractors", model.distractor_limits, "f4", len(model.distractors))
    if model.colours is not None:
        _array("colours", model.colours, "f4", *[COLOUR_LEVELS] * 3)
    if model.textons is not None:
        _array("textons", model.textons, "f4", ANY, GABOR_FILTERS)


def _check_phase(phase: Phase) -> None:
    trees, nodes = _array("a phase's thresholds", phase.thresholds, "f4", ANY, ANY).shape
    _expect("a phase's depth", nodes & (nodes + 1) == 0)
    _array("a phase's leaves", phase.leaves, "f4", trees, nodes + 1)
    probes = _array("a phase's probes", phase.probes, "f4", trees, nodes, 3)
    _within("a phase's aperture", np.hypot(probes[..., 0], probes[..., 1]), PAD - 0.5)
    _within("a phase's channels", probes[..., 2], CHANNELS)


def _check_templates(templates: Templates, shapes: int) -> None:
    count, rows, columns, _ = _array("templates", templates.weights, "f4", ANY, ANY, ANY, CHANNELS).shape
    _expect(
        "the templates' size",
        count > 0 and max(rows, columns) <= 2 * PAD + 1 and 1 <= templates.span <= 4 * PAD,
    )
    keys = _array("key probes", templates.key_probes, "i8", count, ANY, 3).shape[1]
    _expect("the number of key probes", keys % 4 == 0)
    _within("key probes", templates.key_probes, np.array([rows, columns, CHANNELS]))
    _array("key weights", templates.key_weights, "i2", count, keys + 1)
    _array("the templates' biases", templates.biases, "f4", count)
    _array("placements", templates.placements, "f8", count, 2, 3)
    _array("boxes", templates.boxes, "f8", count, 4)
    _within("the templates' shapes", _array("the templates' shapes", templates.shapes, "i8", count), shapes)


def _check_shape(shape: Shape, view: View) -> None:
    height, width, _ = _array("a shape's picture", shape.picture, "u1", ANY, ANY, 3).shape
    _expect("a shape's size", min(height, width) >= 16 and max(height, width) <= MOST_CROP_PX)
    _array("a shape's pose", shape.to_view, "f8", 2, 3)
    for name, columns in (
        ("contour", 2),
        ("inside", 2),
        ("outside", 2),
        ("landmarks", 2),
        ("border_edges", 4),
        ("exact_edges", 4),
    ):
        _expect(
            f"a shape's {name}",
            len(_array(f"a shape's {name}", getattr(shape, name), "f4", ANY, columns)) > 0,
        )
    _array("a shape's inner edges", shape.inner_edges, "f4", ANY, 4)
    lengths = np.diff(_array("a shape's rings", shape.ring_ends, "i8", ANY), prepend=0)
    _expect("a shape's rings", lengths.sum() == len(shape.contour) and bool((lengths >= 3).all()))
    landmarks = len(shape.landmarks)
    _array("arms", shape.arms, "f4", landmarks, ANY, 4)
    _expect("flanks", _array("flanks", shape.flanks, "f4", landmarks, 2, ANY, 2).shape[2] >= 3)
    for template in (shape.fine, shape.coarse, shape.blob):
        _array("a shape's template", template.weights, "f4", ANY, ANY, CHANNELS)
    _array("the landmarks' spread", view.spread, "f4", landmarks, 2)
    _within("pairs", _array("pairs", view.pairs, "i8", ANY, 2), landmarks)
    _expect(
        "the pairs' spread",
        bool((_array("the pairs' spread", view.pair_spread, "f4", len(view.pairs), 2) > 0).all()),
    )
    _array("the kinds of pair", view.is_opposite, "u1", len(view.pairs))


def _array(name: str, array: Array, dtype: str, *shape: int) -> Array:
    fits = array.ndim == len(shape) and all(
        wanted in (ANY, got) for wanted, got in zip(shape, array.shape, strict=True)
    )
    _expect(name, fits and array.dtype == dtype and bool(np.isfinite(array).all()))
    return array


def _within(name: str, values: Array, limit: Array | float) -> None:
    _expect(name, bool(((values >= 0) & (values < limit)).all()))


def _expect(name: str, holds: bool) -> None:
    if not holds:
        raise ValueError(f"wrong: {name}")
