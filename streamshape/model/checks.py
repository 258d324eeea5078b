"""Whether a loaded model hangs together. The kernels check no bounds, so this is where they are checked."""

import numpy as np

from streamshape.model.cascade import Ballot
from streamshape.model.expectations import ANY, checked_array, expect, within
from streamshape.model.landmarks import Shape, Templates, View
from streamshape.model.solid_checks import check_solid
from streamshape.model.types import (
    CHANNELS,
    COLOUR_LEVELS,
    GABOR_FILTERS,
    GLIMPSE_SIDE,
    GRIDS,
    PAD,
    RELATIVE,
    VOTES_A_LEAF,
    EdgeModels,
    Model,
    Phase,
)

MOST_CROP_PX = 512
MOST_REACH_PX = 10_000


def check_model(model: Model) -> None:
    """Raises ValueError, naming the first part that is wrong."""
    expect("views and shapes", bool(model.views and model.shapes))
    for phase in model.early_phases:
        _check_phase(phase)
    if model.voting:
        _check_edge_models(model.voting.edge_models, len(model.shapes))
    if model.templates:
        _check_templates(model.templates, len(model.shapes))
    for shape in model.shapes:
        expect("a shape's view", 0 <= shape.view < len(model.views))
        _check_shape(shape, model.views[shape.view])
    checked_array("distractors", model.distractors, "f4", ANY, 3 * GLIMPSE_SIDE**2)
    checked_array("distractors", model.distractor_limits, "f4", len(model.distractors))
    if model.colours is not None:
        checked_array("colours", model.colours, "f4", *[COLOUR_LEVELS] * 3)
    if model.foreign_colours is not None:
        checked_array("foreign colours", model.foreign_colours, "u1", *[COLOUR_LEVELS] * 3)
    for gauge in (view.gauge for view in model.views if view.gauge):
        checked_array("a gauge's depths", gauge.depths, "i2", ANY, ANY)
        expect(
            "a gauge's pose",
            np.linalg.det(checked_array("a gauge's pose", gauge.to_view, "f8", 2, 3)[:, :2]) != 0,
        )
        expect("a gauge's border", checked_array("a gauge's border", gauge.border, "f4", ANY, 5).size > 0)
        checked_array("a gauge's edges", gauge.steady_edges, "f4", ANY, 5)
    if model.solid:
        check_solid(model.solid, len(model.shapes))
        expect("the mesh's views", model.solid.views is not None)
    if model.ballot:
        _check_ballot(model.ballot, len(model.shapes))
    expect("the sampling of edges", 0 <= model.edge_sampling <= 10_000)
    if model.textons is not None:
        checked_array("textons", model.textons, "f4", ANY, GABOR_FILTERS)


def _check_phase(phase: Phase) -> None:
    probes = checked_array("a phase's probes", phase.probes, "f4", ANY, 4)
    within("a phase's aperture", np.hypot(probes[:, 0], probes[:, 1]), MOST_REACH_PX)
    within("a phase's channels", probes[:, 2], 2 * RELATIVE)
    within("a phase's channels", probes[:, 2] % 16, CHANNELS)
    within("a phase's grids", probes[:, 2] % RELATIVE // 16, GRIDS)
    within("a phase's roots", checked_array("a phase's roots", phase.roots, "i4", ANY), len(probes))
    children = checked_array("a phase's trees", phase.children, "i4", len(probes))
    within(
        "a phase's leaves",
        -1 - children[children < 0],
        len(checked_array("leaves", phase.chances, "f4", ANY)),
    )
    # Children come after their parents, so every descent ends.
    is_later = (children > np.arange(len(probes))) & (children < len(probes) - 1)
    expect("a phase's trees", len(phase.roots) > 0 and bool((is_later | (children < 0)).all()))


def _check_ballot(ballot: Ballot, shapes: int) -> None:
    _check_phase(ballot.phase)
    votes = checked_array("votes", ballot.votes, "f4", len(ballot.phase.chances), VOTES_A_LEAF, 8)
    within("votes", np.abs(votes), MOST_REACH_PX)
    within("the votes' shapes", votes[..., 4], 2 * shapes)


def _check_edge_models(models: EdgeModels, shapes: int) -> None:
    checked_array("the edge models' poses", models.to_crop, "f8", shapes, 2, 3)
    checked_array("which shapes are round", models.is_round, "u1", shapes)
    checked_array("taught sizes", models.taught_sizes, "f8", shapes)
    checked_array("the edge models' texture", models.texture, "f4", shapes)
    checked_array("size limits", models.size_limits, "f8", shapes, 2)
    expect("slips", checked_array("slips", models.slips, "f8", shapes, ANY, 2, 3).size > 0)
    for name, edges in ("rough", models.rough), ("border", models.border), ("inner", models.inner):
        expect(f"{name} edges", checked_array(f"{name} edges", edges, "f4", shapes, ANY, 5).size > 0)
    count = checked_array("surface points", models.inside, "f4", shapes, ANY, 2).shape[1]
    expect("tones", checked_array("tones", models.tones, "f4", shapes, 3, count).size > 0)
    listed = models.exact, models.exact_ends, models.near_symmetries, models.distinctive
    expect("exact edges", all(len(each) == shapes for each in listed))
    for edges, ends, turns, distinctive in zip(*listed, strict=True):
        checked_array("near symmetries", turns, "f8", ANY, 2, 3)
        checked_array("distinctive edges", distinctive, "f4", ANY, 5)
        lengths = np.diff(checked_array("exact rings", ends, "i8", ANY), prepend=0)
        expect("exact edges", 0 < len(checked_array("exact edges", edges, "f4", ANY, 5)) == lengths.sum())
        expect("exact rings", bool((lengths > 0).all()))


def _check_templates(templates: Templates, shapes: int) -> None:
    count, rows, columns, _ = checked_array(
        "templates", templates.weights, "f4", ANY, ANY, ANY, CHANNELS
    ).shape
    expect(
        "the templates' size",
        count > 0 and max(rows, columns) <= 2 * PAD + 1 and 1 <= templates.span <= 4 * PAD,
    )
    keys = checked_array("key probes", templates.key_probes, "i8", count, ANY, 3).shape[1]
    expect("the number of key probes", keys % 4 == 0)
    within("key probes", templates.key_probes, np.array([rows, columns, CHANNELS]))
    checked_array("key weights", templates.key_weights, "i2", count, keys + 1)
    checked_array("the templates' biases", templates.biases, "f4", count)
    checked_array("placements", templates.placements, "f8", count, 2, 3)
    checked_array("boxes", templates.boxes, "f8", count, 4)
    within(
        "the templates' shapes", checked_array("the templates' shapes", templates.shapes, "i8", count), shapes
    )


def _check_shape(shape: Shape, view: View) -> None:
    height, width, _ = checked_array("a shape's picture", shape.picture, "u1", ANY, ANY, 3).shape
    expect("a shape's size", min(height, width) >= 16 and max(height, width) <= MOST_CROP_PX)
    checked_array("a shape's pose", shape.to_view, "f8", 2, 3)
    for name, columns in (
        ("contour", 2),
        ("inside", 2),
        ("outside", 2),
        ("landmarks", 2),
        ("border_edges", 4),
        ("exact_edges", 4),
    ):
        expect(
            f"a shape's {name}",
            len(checked_array(f"a shape's {name}", getattr(shape, name), "f4", ANY, columns)) > 0,
        )
    checked_array("a shape's inner edges", shape.inner_edges, "f4", ANY, 4)
    lengths = np.diff(checked_array("a shape's rings", shape.ring_ends, "i8", ANY), prepend=0)
    expect("a shape's rings", lengths.sum() == len(shape.contour) and bool((lengths >= 3).all()))
    landmarks = len(shape.landmarks)
    checked_array("arms", shape.arms, "f4", landmarks, ANY, 4)
    expect("flanks", checked_array("flanks", shape.flanks, "f4", landmarks, 2, ANY, 2).shape[2] >= 3)
    for template in (shape.fine, shape.blob):
        checked_array("a shape's template", template.weights, "f4", ANY, ANY, CHANNELS)
    checked_array("the landmarks' spread", view.spread, "f4", landmarks, 2)
    within("pairs", checked_array("pairs", view.pairs, "i8", ANY, 2), landmarks)
    expect(
        "the pairs' spread",
        bool((checked_array("the pairs' spread", view.pair_spread, "f4", len(view.pairs), 2) > 0).all()),
    )
    checked_array("the kinds of pair", view.is_opposite, "u1", len(view.pairs))
