"""Running every kernel once, in two halves that can be compiled side by side.

It goes step by step, because a real search skips whichever steps its picture doesn't call for.
"""

import math
from dataclasses import replace

import numpy as np

from streamshape.model.types import Model
from streamshape.vision.alignment.align import align
from streamshape.vision.candidate import Candidate, judge_alignments, judge_registration
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import Ambiguity, run_early_phases
from streamshape.vision.proposal.regions import propose_regions
from streamshape.vision.proposal.votes import cast_votes, guess_poses, without_side_lobes
from streamshape.vision.refinement.refine import refine
from streamshape.vision.refinement.segmentation import segment
from streamshape.vision.registration.fit import register_at
from streamshape.vision.suppression import resolve_rivals
from streamshape.vision.tracking.association import associate
from streamshape.vision.tracking.following import follow
from streamshape.vision.tracks import Roster


def first_half(model: Model) -> None:
    pyramid = Pyramid(model.shapes[0].picture)
    candidates: list[Candidate] = []
    ambiguity = Ambiguity({1: pyramid.edge_pixels(1)}, [], 0.0) if model.voting else Ambiguity({}, [], 0.0)
    tallies = lambda octave: cast_votes(model.voting, pyramid, octave, ambiguity.pixels[octave])
    if model.templates:
        candidates += [judge_registration(0, model, pyramid, 0, register_at(model, pyramid, 0, np.eye(2, 3)))]
    if model.voting:
        models, shapes = model.voting.edge_models, np.zeros(2, np.int64)
        found = align(models, model.colours, pyramid, tallies(1), shapes, models.to_crop[shapes])
        candidates += judge_alignments(0, model, pyramid, found)
    for candidate in candidates:
        candidate.odds = 10.0
    resolve_rivals([model], candidates, 0.0)
    roster, outlines = Roster(), refine([model], pyramid, candidates)
    for missed in (0, 1):  # only moved, and refitted
        _, roster = associate(roster, outlines, 0.0, pyramid.size_wh, is_provisional=False)
        follow(
            0, model, pyramid, [replace(track, missed=missed) for track in roster.tracks], ambiguity, tallies
        )


def second_half(model: Model) -> None:
    shape = model.shapes[0]
    pyramid = Pyramid(shape.picture)
    ambiguity = run_early_phases(model, pyramid, None)
    if model.deformable:
        segment(pyramid, [(1.0, shape.rings)], None, None)
    if model.templates:
        propose_regions(model, model.templates, pyramid, None, ambiguity.outside([]), -math.inf, True)
    if model.voting:
        guesses = guess_poses(
            model.voting,
            model.options.rotation,
            cast_votes(model.voting, pyramid, 0, pyramid.edge_pixels(0)),
            0.0,
        )
        without_side_lobes([guesses])
