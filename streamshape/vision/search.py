"""One model's search of one frame. Nothing here depends on which other models are loaded."""

from dataclasses import dataclass

from streamshape.vision.candidate import Candidate, Target
from streamshape.vision.proposal.gate import Ambiguity, run_early_phases
from streamshape.vision.proposal.regions import Region
from streamshape.vision.proposal.votes import cast_all_votes
from streamshape.vision.template_search import propose, register_ambiguous, register_poor
from streamshape.vision.tracking.following import realign, refit_all
from streamshape.vision.tracks import Tracks
from streamshape.vision.vote_search import align_votes

TEMPLATES_EVERY = 3  # frames, while the model's tracks are steady


@dataclass(frozen=True)
class Search:
    ambiguity: Ambiguity
    regions: list[Region]
    candidates: list[Candidate]
    counters: dict[str, int]


def search(target: Target, before: Tracks) -> Search:
    """A lower threshold adds guesses that the gate turns down, but those never score 0.5."""
    model, pyramid = target.model, target.pyramid
    ambiguity = run_early_phases(model, pyramid, target.options.size)

    tracks = [track for track in before.accepted.tracks if track.model == target.number]
    unbent = [track for track in tracks if not track.fit]
    tallies = cast_all_votes(model.voting, pyramid, ambiguity.pixels) if unbent else []
    followed = realign(target, unbent, tallies) + refit_all(
        target, [track for track in tracks if not track.missed]
    )
    present = [each for each in followed if each.continues and not each.continues.track.missed]
    is_steady = bool(present) and all(map(target.is_confirmed, present))

    aligned: list[Candidate] = []
    registered: list[Candidate] = []
    regions: list[Region] = []
    if not (model.templates and is_steady and before.frame % TEMPLATES_EVERY):
        followed += refit_all(target, [track for track in tracks if track.missed])
        aligned = align_votes(
            target, tallies or cast_all_votes(model.voting, pyramid, ambiguity.pixels), ambiguity
        )
        clear = [each for each in followed + aligned if not each.fit and target.is_confirmed(each)]
        regions, poor = propose(target, ambiguity, clear, is_steady)
        registered, untried = register_ambiguous(target, followed, clear, regions)
        registered += register_poor(target, followed + clear + registered, untried + poor)

    confirmed = sum(map(target.is_confirmed, followed))
    counters = {
        "edge_pixels": ambiguity.counts[0],
        **{f"phase_{n}_survivors": count for n, count in enumerate(ambiguity.counts[1:], 1)},
        "alignments": len(aligned),
        "regions": len(regions),
        "confirmed": confirmed,
        "ambiguous": len(regions) + len(followed) - confirmed,
        "registrations": len(registered),
    }
    return Search(ambiguity, regions, [*filter(target.stands, followed + aligned), *registered], counters)
