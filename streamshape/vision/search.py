"""One model's search of one frame. Nothing here depends on which other models are loaded."""

from dataclasses import dataclass, replace

from streamshape.vision.candidate import Candidate, Target
from streamshape.vision.movement import vouched
from streamshape.vision.proposal.gate import Ambiguity, run_early_phases
from streamshape.vision.proposal.regions import Region
from streamshape.vision.proposal.votes import Poll
from streamshape.vision.schedule import Effort, effort_due, is_steady
from streamshape.vision.solid_search import find_solids, follow_solids
from streamshape.vision.template_search import propose, register_ambiguous, register_poor
from streamshape.vision.tracking.carrying import carry
from streamshape.vision.tracking.following import realign, refit_all
from streamshape.vision.tracking.standing_scene import news_outside, under_boxes
from streamshape.vision.tracks import Track, Tracks
from streamshape.vision.vote_search import align_votes


@dataclass(frozen=True)
class Search:
    ambiguity: Ambiguity
    regions: list[Region]
    candidates: list[Candidate]
    counters: dict[str, int]


def search(target: Target, before: Tracks) -> Search:
    """A lower threshold adds guesses that the gate turns down, but those never score 0.5."""
    tracks = [track for track in before.accepted.tracks if track.model == target.number]
    carried, tracks = carry(target, tracks)
    has_news = None
    if (motion := target.pyramid.motion) and motion.searched is not None:
        present = [track.expected_box for track in tracks if not track.missed]
        news = news_outside(motion, [candidate.box for candidate in carried] + present)
        has_news = bool(news.any())
        if carried:
            # Movement has explained the rest, so its edges aren't even found.
            searched = news | under_boxes(motion, present)
            target = replace(target, pyramid=target.pyramid.with_motion(replace(motion, searched=searched)))
    if target.model.solid:
        return _search_solid(target, tracks, before.frame, has_news)
    return _search(target, tracks, carried, before.frame, has_news)


def _search_solid(target: Target, tracks: list[Track], frame: int, has_news: bool | None) -> Search:
    followed = follow_solids(target, tracks)
    confirmed, ambiguity, found = sum(map(target.is_confirmed, followed)), Ambiguity({}, [0], 0.0), []
    if effort_due(target, followed, frame, has_news):
        ambiguity = run_early_phases(target.model, target.pyramid, target.options.size)
        found = find_solids(target, ambiguity, followed, tracks) if ambiguity.pixels else []
    counters = {**ambiguity.counters, "alignments": len(found), "confirmed": confirmed}
    return Search(ambiguity, [], followed + found, counters)


def _search(
    target: Target, tracks: list[Track], carried: list[Candidate], frame: int, has_news: bool | None
) -> Search:
    model, pyramid = target.model, target.pyramid
    ambiguity = run_early_phases(model, pyramid, target.options.size)
    poll = Poll(model.voting, pyramid, ambiguity.pixels)

    followed = realign(target, [track for track in tracks if not track.fit], poll)
    followed += refit_all(target, [track for track in tracks if not track.missed])
    followed = vouched(target, followed + carried)
    present = [each for each in followed if each.continues and not each.continues.track.missed]
    effort = effort_due(target, present, frame, has_news)

    aligned: list[Candidate] = []
    registered: list[Candidate] = []
    regions: list[Region] = []
    if ambiguity.pixels and effort:
        followed += vouched(target, refit_all(target, [track for track in tracks if track.missed]))
        aligned = vouched(target, align_votes(target, poll.tallies(), ambiguity))
        clear = [each for each in followed + aligned if not each.fit and target.is_confirmed(each)]
        may_scan = effort is Effort.THOROUGH or not model.voting
        regions, poor = (
            propose(target, ambiguity, clear, is_steady(target, present)) if may_scan else ([], [])
        )
        registered, untried = register_ambiguous(target, followed, clear, regions)
        registered += register_poor(target, followed + clear + vouched(target, registered), untried + poor)

    confirmed = sum(map(target.is_confirmed, followed))
    counters = {
        **ambiguity.counters,
        "alignments": len(aligned),
        "regions": len(regions),
        "confirmed": confirmed,
        "ambiguous": len(regions) + len(followed) - confirmed,
        "registrations": len(registered),
    }
    return Search(ambiguity, regions, [*filter(target.stands, followed + aligned), *registered], counters)
