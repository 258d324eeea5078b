"""The way of a frame."""

from dataclasses import dataclass

from streamshape.outline import Outline
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inquiry import Inquiry, Query
from streamshape.vision.proposal.gate import run_early_phases
from streamshape.vision.refinement.tracing import trace
from streamshape.vision.reporting import report
from streamshape.vision.scoring.suppression import suppress_overlaps
from streamshape.vision.tracking.association import absent, match_tracks, seen
from streamshape.vision.tracking.tracks import Tracks

SEARCH_EVERY = 3  # frames, while every track is steady: the longest that a new object waits
BEST_CANDIDATES = 10  # reported at threshold 0


@dataclass(frozen=True)
class Advance:
    outlines: list[Outline]
    tracks: Tracks
    inquiry: Inquiry


def advance(query: Query, pyramid: Pyramid, before: Tracks, time: float) -> Advance:
    """One frame's outlines, and what to remember for the next."""
    if before.size_wh != pyramid.size_wh:
        before = Tracks(next_id=before.next_id)
    inquiry = Inquiry(query, pyramid, [run_early_phases(model, pyramid) for model in query.models])
    inquiry.confirm([track for track in before.tracks if not track.missed])
    is_search_due = not inquiry.is_steady or before.frames_since_search + 1 >= SEARCH_EVERY
    if is_search_due:
        inquiry.confirm([track for track in before.tracks if track.missed])
        inquiry.register_doubtful_tracks()
        inquiry.register_ambiguous_regions(before.dismissed)
    winners = suppress_overlaps(inquiry.sightings, query.least_odds)[
        : None if query.threshold else BEST_CANDIDATES
    ]

    outlines, tracks, next_id = [], [], before.next_id
    matched = match_tracks(winners, before.tracks)
    for winner, track in zip(winners, matched, strict=True):
        model = query.models[winner.model]
        number, next_id = (next_id, next_id + 1) if track is None else (track.id, next_id)
        traced = trace(model, pyramid, winner)
        outlines.append(report(model, winner, traced, number, pyramid.size_wh))
        tracks.append(seen(track, number, winner, traced, time))
    # At threshold 0 the poor candidates are shown, but they are nothing to follow.
    tracks = [
        track for track, winner in zip(tracks, winners, strict=True) if query.threshold or winner.odds > 0
    ]
    tracks += absent([track for track in before.tracks if not any(track is m for m in matched)], time)
    dismissed, waited = (
        (inquiry.dismissed, 0) if is_search_due else (before.dismissed, before.frames_since_search + 1)
    )
    return Advance(outlines, Tracks(tracks, dismissed, next_id, waited, pyramid.size_wh), inquiry)
