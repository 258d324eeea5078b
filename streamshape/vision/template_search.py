"""From what alignment leaves ambiguous to scored registrations."""

from streamshape.arrays import Affine
from streamshape.geometry.boxes import SAME_PLACE, box_overlap
from streamshape.vision.candidate import (
    GONE_ODDS,
    POOR_GUESSES,
    SETTLED_COVERAGE,
    Candidate,
    Target,
    judge_registration,
)
from streamshape.vision.proposal.gate import Ambiguity
from streamshape.vision.proposal.regions import Region, propose_regions
from streamshape.vision.registration.fit import passes_at, register_at

STEADY_MARGIN = 1.0  # clutter deviations more that a region needs, beside steady tracks, to cost time
LOYALTY = 0.7  # nats by which a new guess must beat a track's own, so that poses don't flip

Poor = list[tuple[Region, float]]  # regions that the gate turned down, each with its shortfall in nats


def propose(
    target: Target, ambiguity: Ambiguity, clear: list[Candidate], is_steady: bool
) -> tuple[list[Region], Poor]:
    """The regions that are worth registering; and, for a low threshold, the best of the others."""
    model, options = target.model, target.options
    if not (templates := model.templates):
        return [], []
    least = templates.least_response + STEADY_MARGIN * is_steady
    unexplained = ambiguity.outside([candidate.box for candidate in clear])
    regions, weak = propose_regions(
        model, templates, target.pyramid, options.size, unexplained, least, options.least_odds < 0
    )
    return regions, [(region, min(region.response - least, 0)) for region in weak]


def register_ambiguous(
    target: Target, followed: list[Candidate], clear: list[Candidate], regions: list[Region]
) -> tuple[list[Candidate], Poor]:
    """The tracks that are in doubt, and the regions that nothing sure explains; and the regions left."""
    if not (templates := target.model.templates):
        return [], []
    found = [
        _continuing(_register(target, each.shape, each.pose), followed, 0.0)
        for each in followed
        if not target.is_confirmed(each) and each.belief > GONE_ODDS and (each.fit or not target.stands(each))
    ]
    tried: list[Region] = []
    untried: Poor = []
    for region in regions:
        # Patience is local, so that what else is in the frame can't use it up.
        is_exhausted = sum(box_overlap(other.box, region.box) for other in tried) > templates.tries
        if is_exhausted or _is_explained(target, region, followed + clear + found):
            untried.append((region, 0.0))
        else:
            found.append(_continuing(_register(target, region.shape, region.pose), followed, LOYALTY))
            tried.append(region)
    return found, untried


def register_poor(target: Target, known: list[Candidate], poor: Poor) -> list[Candidate]:
    least = target.options.least_odds
    return [
        _register(target, region.shape, region.pose).turned_down(shortfall)
        for region, shortfall in poor[: POOR_GUESSES * (least < 0)]
        if shortfall >= least and not _is_explained(target, region, known)
    ]


def _register(target: Target, shape: int, pose: Affine) -> Candidate:
    model, pyramid = target.model, target.pyramid
    assert model.templates
    if model.templates.hopeless_odds is None:
        return judge_registration(target, shape, register_at(model, pyramid, shape, pose))
    found = []
    for fit in passes_at(model, pyramid, shape, pose):
        found.append(judge_registration(target, shape, fit))
        if found[-1].odds < model.templates.hopeless_odds:
            break
    # A loose fit can slide off the object as well as on to it.
    return max(found, key=lambda candidate: candidate.odds)


def _is_explained(target: Target, region: Region, known: list[Candidate]) -> bool:
    """Whether a sure candidate lies there, and the region's guess is no better shape for it."""
    return any(
        box_overlap(each.box, region.box) > SAME_PLACE
        and target.is_confirmed(each)
        and (
            each.shape == region.shape
            or ((each.continues or not each.fit) and each.coverage > SETTLED_COVERAGE)
        )
        for each in known
    )


def _continuing(candidate: Candidate, followed: list[Candidate], handicap: float) -> Candidate:
    """The candidate, with the credit of the track that lies there, if any does."""
    nearest = max(followed, key=lambda other: box_overlap(other.box, candidate.box), default=None)
    if nearest and box_overlap(nearest.box, candidate.box) > SAME_PLACE:
        candidate.continues, candidate.credit = nearest.continues, max(nearest.credit - handicap, 0)
    return candidate
