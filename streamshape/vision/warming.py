"""Running every kernel once, in two halves that can be compiled side by side.

It goes step by step, because a real search skips whichever steps its picture doesn't call for.
"""

import math
from dataclasses import replace

import numpy as np

from streamshape.model.landmarks import CUES, Gauge
from streamshape.model.types import COLOUR_LEVELS, VOTES_A_LEAF, EdgeModels, Model, Score, Voting
from streamshape.vision.alignment.align import align
from streamshape.vision.candidate import Candidate, Target, judge_alignments, judge_registration
from streamshape.vision.features.edge_pixels import on_cells
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.differences import differences, material_in
from streamshape.vision.inspection.flaws import grounds_of
from streamshape.vision.movement import moved_shares, on_movement
from streamshape.vision.options import SearchOptions
from streamshape.vision.proposal.gate import Ambiguity, run_early_phases
from streamshape.vision.proposal.regions import propose_regions
from streamshape.vision.proposal.votes import cast_all_votes, guess_poses, without_side_lobes
from streamshape.vision.refinement.refine import refine
from streamshape.vision.refinement.segmentation import segment
from streamshape.vision.registration.fit import register_at
from streamshape.vision.registration.limbs import match_rings
from streamshape.vision.scoring.hue import hue_penalties
from streamshape.vision.solid_search import judge_solid, locator_for
from streamshape.vision.solids.peaks import Peak
from streamshape.vision.suppression import resolve_rivals
from streamshape.vision.tracking.association import associate
from streamshape.vision.tracking.following import refit_all
from streamshape.vision.tracking.look import look_of
from streamshape.vision.tracking.standing_scene import change_in, observe
from streamshape.vision.tracks import Roster, Tracks


def first_half(model: Model) -> None:
    if model.templates:
        target = _on_its_own_crop(model)
        _carry_through(
            target, [judge_registration(target, 0, register_at(model, target.pyramid, 0, np.eye(2, 3)))]
        )


def second_half(model: Model) -> None:
    target = _on_its_own_crop(model)
    pyramid, ambiguity = target.pyramid, run_early_phases(model, target.pyramid, None)
    _, tracks = observe(pyramid, Tracks(), None)
    motion = observe(pyramid, tracks, change_in(pyramid, tracks.scene))[0].motion
    assert motion
    on_cells(pyramid.edge_pixels(0), motion.moved, 1.0)
    moved_shares(
        motion,
        model.shapes[0],
        on_movement(motion, model.shapes[0], np.eye(2, 3), np.zeros((0, 4))),
    )
    if model.deformable:
        segment(pyramid, [(1.0, model.shapes[0].rings)], None, None)
        match_rings(model.shapes[0].rings[0], model.shapes[0].rings[0])
    if model.templates:
        propose_regions(model, model.templates, pyramid, None, ambiguity.outside([]), -math.inf, True)
    if model.solid:
        _locate_once(target, ambiguity)
    if model.voting:
        models, shapes = model.voting.edge_models, np.zeros(2, np.int64)
        tally, poses = cast_all_votes(model.voting, pyramid, ambiguity.pixels)[0], models.to_crop[shapes]
        without_side_lobes([guess_poses(model.voting, model.options.rotation, tally, 0.0)])
        hue_penalties(model, Pyramid(np.full((2, 2, 3), (0, 0, 255), np.uint8)), models.inside[shapes], poses)
        gauge = Gauge(np.zeros((2, 2), np.int16), np.eye(2, 3), models.border[0], models.border[0], 1.0, 1.0)
        ground = grounds_of(pyramid.image(), gauge, poses)[0]
        material_in(pyramid.image(), ground)
        differences(pyramid.image(), gauge.depths, poses[0], ground, 1.0, 1.0, np.zeros((2, 2), np.uint8))
        _carry_through(
            target, judge_alignments(target, align(models, model.colours, pyramid, tally, shapes, poses))
        )


def with_every_stage(model: Model) -> Model:
    """A model from drawings, with a voting phase and colours that find nothing, but call on every kernel."""
    shape, count = model.shapes[0], len(model.shapes)
    edges = np.repeat(shape.exact_border, count, axis=0)
    inside = np.ascontiguousarray(edges[..., :2])
    models = EdgeModels(
        to_crop=np.tile(np.eye(2, 3), (count, 1, 1)),
        taught_sizes=np.ones(count),
        size_limits=np.ones((count, 2)),
        stiffness=1.0,
        rough=edges,
        slips=np.tile(np.eye(2, 3), (count, 2, 1, 1)),
        border=edges,
        inner=edges,
        inside=inside,
        tones=np.zeros((count, 3, inside.shape[1]), np.float32),
        texture=np.ones(count, np.float32),
        exact=list(edges),
        exact_ends=[np.array([edges.shape[1]])] * count,
        is_round=np.zeros(count, np.uint8),
        near_symmetries=[],
        distinctive=[],
    )
    phase = model.early_phases[0]
    voting = Voting(
        phase, np.zeros((len(phase.chances), VOTES_A_LEAF, 8), np.float32), 0.0, 0.0, models, model.score
    )
    colours = np.zeros((COLOUR_LEVELS,) * 3, np.float32)
    return replace(
        model,
        voting=voting,
        colours=colours,
        foreign_colours=colours.astype(np.uint8),
        score=Score(dict.fromkeys(CUES, 0.0), 0.0),
    )


def _locate_once(target: Target, ambiguity: Ambiguity) -> None:
    locator = locator_for(target)
    locator.peaks(ambiguity.pixels)
    rough, _ = locator.glance(Peak(np.array(locator.camera.centre), 40.0, np.zeros(1), 0.0))
    _carry_through(target, [judge_solid(target, each, np.eye(3)) for each in locator.rivals(rough, 1.0)[:2]])


def _on_its_own_crop(model: Model) -> Target:
    return Target(0, model, SearchOptions(), Pyramid(model.shapes[0].picture))


def _carry_through(target: Target, candidates: list[Candidate]) -> None:
    """Whatever their odds and size."""
    model = replace(target.model, options=replace(target.model.options, scale=None))
    sure = [replace(candidate, odds=10.0) for candidate in candidates]
    resolve_rivals([model], sure, 0.0)
    roster, outlines = Roster(), refine([model], target.pyramid, sure)
    looks = [look_of(target.pyramid, model.shapes[0], c) for c, _ in outlines]
    for missed in (0, 1):  # only moved, and refitted
        _, roster = associate(roster, outlines, looks, 0.0, target.pyramid.size_wh, is_provisional=False)
        refit_all(target, [replace(track, missed=missed) for track in roster.tracks])
