"""One model's search of one frame. Nothing here depends on which other models are loaded."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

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
from streamshape.vision.proposal.regions import Region, least_length, propose_regions
from streamshape.vision.proposal.sizes import CASCADE_SIZES
from streamshape.vision.proposal.votes import Tally, cast_votes, guess_poses, without_side_lobes
from streamshape.vision.registration.fit import register_at
from streamshape.vision.tracking.following import follow
from streamshape.vision.tracks import Tracks

CLEAR_ODDS = 2.0
SETTLED_COVERAGE = 0.9  # a candidate that fits this well needs no guess of another shape
TEMPLATES_EVERY = 3  # frames, while the model's tracks are steady
STEADY_MARGIN = 1.0  # clutter deviations more that a region needs, beside steady tracks, to cost time
LOYALTY = 0.7  # nats by which a new guess must beat a track's own, so that poses don't flip
POOR_GUESSES = 20  # that are fitted though the gate turns them down, when the threshold is low
SIZE_SLACK = 0.7
POOR_VOTES = 0.1  # of the limit
_BATCH = 64  # guesses that are aligned together, few enough for their profiles to stay in the cache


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
    tallies = cache(lambda octave: cast_votes(model.voting, pyramid, octave, ambiguity.pixels[octave]))
    followed = follow(
        number, model, pyramid, [track for track in tracks if not track.missed], ambiguity, tallies
    )
    # Where the templates reach, a doubtful alignment says less than a registration will.
    reach = _reach_of_templates(model, pyramid, options)
    is_steady = bool(followed) and all(_is_confirmed(candidate, reach) for candidate in followed)
    is_due = not is_steady or not model.templates or before.frame % TEMPLATES_EVERY == 0
    aligned: list[Candidate] = []
    regions: list[Region] = []
    registered: list[Candidate] = []
    if is_due:
        followed += follow(
            number, model, pyramid, [track for track in tracks if track.missed], ambiguity, tallies
        )
    if is_due and model.voting:
        aligned = _align_votes(
            number,
            model,
            pyramid,
            list(map(tallies, ambiguity.pixels)),
            ambiguity.least_size,
            reach,
            options.least_odds,
        )
    if is_due and model.templates:
        clear = [c for c in followed + aligned if not c.fit and _is_confirmed(c, reach)]
        least = model.templates.least_response + STEADY_MARGIN * is_steady
        unexplained = ambiguity.outside([candidate.box for candidate in clear])
        regions, poor = propose_regions(
            model, model.templates, pyramid, options.size, unexplained, least, options.least_odds < 0
        )
        registered, untried = _register_ambiguous(number, model, pyramid, followed, clear, regions, reach)
        registered += _register_poor(
            number,
            model,
            pyramid,
            [c for c in followed if c.fit] + clear + registered,
            untried + poor,
            least,
            options,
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
    candidates = [c for c in followed + aligned if _stands(c, reach)] + registered
    return Search(ambiguity, regions, candidates, counters)


def _align_votes(
    number: int,
    model: Model,
    pyramid: Pyramid,
    tallies: list[Tally],
    least_size: float,
    reach: float,
    least_odds: float,
) -> list[Candidate]:
    voting, limits, guesses = model.voting, [], []
    assert voting
    for tally in tallies:
        is_small = CASCADE_SIZES[0] * 2**tally.octave < reach * model.size_per_length
        limits.append(voting.least_votes if is_small else voting.clear_votes)
        least = limits[-1] * (POOR_VOTES if least_odds < 0 and is_small else 1)
        guesses.append(guess_poses(voting, model.options.rotation, tally, least))
    found = []
    for tally, limit, own in zip(tallies, limits, without_side_lobes(guesses), strict=True):
        if not len(own.votes):
            continue
        # A smaller guess is either not wanted, or is read better at the octave below.
        smallest = max(least_size, CASCADE_SIZES[0] * 2**tally.octave * bool(tally.octave))
        own = own.where(np.hypot(*own.poses[..., 0].T) > SIZE_SLACK * smallest)
        own = own.where(slice((own.votes > limit).sum() + POOR_GUESSES))
        for start in range(0, len(own.shapes), _BATCH):
            shapes, poses, votes = own.where(slice(start, start + _BATCH))
            alignments = align(voting.edge_models, model.colours, pyramid, tally, shapes, poses)
            for candidate, count in zip(
                judge_alignments(number, model, pyramid, alignments), votes.tolist(), strict=True
            ):
                if count <= limit:
                    _mark_poor(candidate, math.log(count / limit))
                found.append(candidate)
    return found


def _register_ambiguous(
    number: int,
    model: Model,
    pyramid: Pyramid,
    followed: list[Candidate],
    clear: list[Candidate],
    regions: list[Region],
    reach: float,
) -> tuple[list[Candidate], list[Region]]:
    """The tracks that a refit left in doubt, and the regions that nothing sure explains; and the regions left."""
    found: list[Candidate] = []
    tried: list[Region] = []
    untried: list[Region] = []
    assert model.templates
    known = [candidate for candidate in followed if candidate.fit] + clear
    for doubtful in followed:
        if (
            not _is_confirmed(doubtful, reach)
            and doubtful.belief > GONE_ODDS
            and (doubtful.fit or _length(doubtful) >= reach)
        ):
            fit = register_at(model, pyramid, doubtful.shape, doubtful.pose)
            found.append(
                _continuing(judge_registration(number, model, pyramid, doubtful.shape, fit), followed, 0.0)
            )
    for region in regions:
        if not _is_explained(region, known + found) and not _is_exhausted(
            region, tried, model.templates.tries
        ):
            fit = register_at(model, pyramid, region.shape, region.pose)
            found.append(
                _continuing(judge_registration(number, model, pyramid, region.shape, fit), followed, LOYALTY)
            )
            tried.append(region)
        else:
            untried.append(region)
    return found, untried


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
    for region in poor[: POOR_GUESSES * (options.least_odds < 0)]:
        shortfall = min(region.response - least, 0)
        if shortfall >= options.least_odds and not _is_explained(region, known):
            fit = register_at(model, pyramid, region.shape, region.pose)
            found.append(candidate := judge_registration(number, model, pyramid, region.shape, fit))
            _mark_poor(candidate, shortfall)
    return found


def _mark_poor(candidate: Candidate, shortfall: float) -> None:
    """The gate turned its guess down by `shortfall`, so its odds are no better than that."""
    candidate.odds, candidate.is_poor = min(candidate.odds, shortfall - 1e-3), True


def _reach_of_templates(model: Model, pyramid: Pyramid, options: SearchOptions) -> float:
    """The length below which objects are sought by votes alone; 0 if none so small is expected."""
    if not model.templates:
        return math.inf
    reach = least_length(model, model.templates, pyramid)
    return reach if min(model.least_length, *options.size or (reach,)) < reach else 0.0


def _length(candidate: Candidate) -> float:
    x0, y0, x1, y1 = candidate.box
    return max(x1 - x0, y1 - y0)


def _stands(candidate: Candidate, reach: float) -> bool:
    """Whether its own odds count, as no registration will have more to say of it."""
    is_clear = candidate.odds > CLEAR_ODDS and candidate.coverage > SETTLED_COVERAGE
    return is_clear or candidate.fit is not None or _length(candidate) < reach


def _is_confirmed(candidate: Candidate, reach: float) -> bool:
    return candidate.odds > CONFIRMED_ODDS and _stands(candidate, reach)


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


def _is_exhausted(region: Region, tried: list[Region], tries: float) -> bool:
    """Whether enough likelier regions, which overlap this one, have been registered."""
    return sum(box_overlap(other.box, region.box) for other in tried) > tries


def _continuing(candidate: Candidate, followed: list[Candidate], handicap: float) -> Candidate:
    """The candidate, with the credit of the track that lies there, if any does."""
    nearest = max(followed, key=lambda other: box_overlap(other.box, candidate.box), default=None)
    if nearest and box_overlap(nearest.box, candidate.box) > SAME_PLACE:
        candidate.continues, candidate.credit = nearest.continues, max(nearest.credit - handicap, 0)
    return candidate
