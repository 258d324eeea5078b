"""One model's search of one frame. Nothing here depends on which other models are loaded."""

import math
from dataclasses import dataclass

import numpy as np

from streamshape.geometry.affine import scale_of
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.model.types import Model
from streamshape.vision.alignment.align import align
from streamshape.vision.candidate import (
    CONFIRMED_ODDS,
    GONE_ODDS,
    Candidate,
    judge_alignments,
    judge_registration,
)
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import SearchOptions
from streamshape.vision.proposal.gate import Ambiguity, run_early_phases
from streamshape.vision.proposal.regions import Region, propose_regions
from streamshape.vision.proposal.votes import vote
from streamshape.vision.registration.fit import register_at
from streamshape.vision.tracking.following import follow
from streamshape.vision.tracks import Tracks

CLEAR_ODDS = 3.0  # an alignment this sure needs no registration
SETTLED_COVERAGE = 0.9  # a track that fits this well needs no guess of another shape
TEMPLATES_EVERY = 3  # frames, while the model's tracks are steady
STEADY_MARGIN = 1.0  # clutter deviations more that a region needs, beside steady tracks, to cost time
LOYALTY = 0.7  # nats by which a new guess must beat a track's own, so that poses don't flip
POOR_GUESSES = 20  # that are fitted though the gate turns them down, when the threshold is low
POOR_VOTES = 0.1  # of the limit
_BATCH = 256  # guesses that are aligned together, few enough for their profiles to stay in the cache


@dataclass(frozen=True)
class Search:
    ambiguity: Ambiguity
    regions: list[Region]
    candidates: list[Candidate]
    counters: dict[str, int]


def search(number: int, model: Model, options: SearchOptions, pyramid: Pyramid, before: Tracks) -> Search:
    """A lower threshold adds guesses that the gate turns down, but those never score 0.5."""
    ambiguity = run_early_phases(model, pyramid, options.size)
    tracks = [track for track in before.accepted.tracks if track.model == number]
    followed = follow(number, model, pyramid, [track for track in tracks if not track.missed])
    is_steady = bool(followed) and all(candidate.odds > CONFIRMED_ODDS for candidate in followed)
    is_due = not is_steady or not model.templates or before.frame % TEMPLATES_EVERY == 0
    aligned, regions, registered = [], [], []
    if is_due:
        followed += follow(number, model, pyramid, [track for track in tracks if track.missed])
        aligned = _align_votes(number, model, pyramid, ambiguity, options.least_odds)
    if is_due and model.templates:
        clear = [c for c in followed + aligned if c.fit is None and c.odds > CLEAR_ODDS]
        least = model.templates.least_response + STEADY_MARGIN * is_steady
        unexplained = ambiguity.outside([candidate.box for candidate in clear])
        regions, poor = propose_regions(
            model, model.templates, pyramid, options.size, unexplained, least, options.least_odds < 0
        )
        registered = _register_ambiguous(number, model, pyramid, followed, clear, regions)
        registered += _register_poor(
            number, model, pyramid, followed + clear + registered, poor, least, options
        )
    counters = {
        "edge_pixels": ambiguity.counts[0],
        **{f"phase_{n}_survivors": count for n, count in enumerate(ambiguity.counts[1:], 1)},
        "alignments": len(aligned),
        "regions": len(regions),
        "confirmed": sum(candidate.odds > CONFIRMED_ODDS for candidate in followed),
        "ambiguous": len(regions) + sum(candidate.odds <= CONFIRMED_ODDS for candidate in followed),
        "registrations": len(registered),
    }
    candidates = [c for c in followed + aligned + registered if _has_taught_size(model, c)]
    return Search(ambiguity, regions, candidates, counters)


def _align_votes(
    number: int, model: Model, pyramid: Pyramid, ambiguity: Ambiguity, least_odds: float
) -> list[Candidate]:
    if not (voting := model.voting):
        return []
    found = []
    for octave, pixels in ambiguity.pixels.items():
        least = voting.least_votes * (POOR_VOTES if least_odds < 0 else 1)
        guesses = vote(voting, model.options.rotation, pyramid, octave, pixels, least)
        order = np.argsort(-guesses.votes, kind="stable")
        guesses = guesses.where(order[: (guesses.votes > voting.least_votes).sum() + POOR_GUESSES])
        for start in range(0, len(guesses.shapes), _BATCH):
            shapes, poses, votes = (column[start : start + _BATCH] for column in guesses)
            alignments = align(voting.edge_models, model.colours, pyramid, octave, shapes, poses)
            for candidate, count in zip(
                judge_alignments(number, model, pyramid, alignments), votes.tolist(), strict=True
            ):
                if count <= voting.least_votes:
                    _mark_poor(candidate, math.log(count / voting.least_votes))
                found.append(candidate)
    return found


def _register_ambiguous(
    number: int,
    model: Model,
    pyramid: Pyramid,
    followed: list[Candidate],
    clear: list[Candidate],
    regions: list[Region],
) -> list[Candidate]:
    """The tracks that a refit left in doubt, and then the regions that nothing sure explains."""
    found: list[Candidate] = []
    for doubtful in followed:
        if doubtful.odds <= CONFIRMED_ODDS and doubtful.belief > GONE_ODDS:
            fit = register_at(model, pyramid, doubtful.shape, doubtful.pose)
            found.append(
                _continuing(judge_registration(number, model, pyramid, doubtful.shape, fit), followed, 0.0)
            )
    for region in regions:
        if not _is_explained(region, followed + clear + found):
            fit = register_at(model, pyramid, region.shape, region.pose)
            found.append(
                _continuing(judge_registration(number, model, pyramid, region.shape, fit), followed, LOYALTY)
            )
    return found


def _register_poor(
    number: int,
    model: Model,
    pyramid: Pyramid,
    known: list[Candidate],
    poor: list[Region],
    least: float,
    options: SearchOptions,
) -> list[Candidate]:
    found = []
    for region in poor[:POOR_GUESSES]:
        shortfall = min(region.response - least, 0)
        if shortfall >= options.least_odds and not _is_explained(region, known):
            fit = register_at(model, pyramid, region.shape, region.pose)
            found.append(candidate := judge_registration(number, model, pyramid, region.shape, fit))
            _mark_poor(candidate, shortfall)
    return found


def _mark_poor(candidate: Candidate, shortfall: float) -> None:
    """The gate turned its guess down by `shortfall`, so its odds are no better than that."""
    candidate.odds, candidate.is_poor = -float(np.logaddexp(-candidate.odds, 1e-3 - shortfall)), True


def _is_explained(region: Region, known: list[Candidate]) -> bool:
    """Whether a sure candidate lies there, and the region's guess is no better shape for it."""
    return any(
        candidate.odds > CONFIRMED_ODDS
        and box_overlap(candidate.box, region.box) > SAME_PLACE
        and (
            candidate.shape == region.shape
            or ((candidate.continues or not candidate.fit) and candidate.coverage > SETTLED_COVERAGE)
        )
        for candidate in known
    )


def _continuing(candidate: Candidate, followed: list[Candidate], handicap: float) -> Candidate:
    """The candidate, with the credit of the track that lies there, if any does."""
    nearest = max(followed, key=lambda other: box_overlap(other.box, candidate.box), default=None)
    if nearest and box_overlap(nearest.box, candidate.box) > SAME_PLACE:
        candidate.continues, candidate.credit = nearest.continues, max(nearest.credit - handicap, 0)
    return candidate


def _has_taught_size(model: Model, candidate: Candidate) -> bool:
    """To within a pixel of its length, which is as well as a small object can be measured."""
    if not model.options.scale:
        return True
    shape, (least, most) = model.shapes[candidate.shape], model.options.scale
    slack = 1 / model.taught_lengths[0]
    return least - slack <= scale_of(candidate.pose) / shape.taught_scale <= most + slack
