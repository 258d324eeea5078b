"""The way of a frame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.vision.candidate import Candidate, Target
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.metric.units import in_real_units
from streamshape.vision.options import SearchOptions
from streamshape.vision.refinement.refine import refine
from streamshape.vision.reporting import report
from streamshape.vision.search import Search, search
from streamshape.vision.suppression import resolve_rivals
from streamshape.vision.traced import Traced
from streamshape.vision.tracking.association import associate, resized, waited
from streamshape.vision.tracking.look import look_of
from streamshape.vision.tracking.standing_scene import change_in, observe
from streamshape.vision.tracks import KeptOutlines, Tracks

REFRESH_EVERY = 10  # frames of a scene in which nothing changes, in case something too faint does


@dataclass(frozen=True)
class Advance:
    outlines: list[Outline]
    tracks: Tracks
    searches: list[Search]  # one a model

    @property
    def counters(self) -> dict[str, int]:
        total = Counter(early_phases=int(any(len(each.ambiguity.counts) > 1 for each in self.searches)))
        for each in self.searches:
            total.update(each.counters)
        return dict(total)


def advance(
    models: Sequence[Model], options: SearchOptions, pyramid: Pyramid, before: Tracks | None, time: float
) -> Advance:
    """One frame's outlines, and what to remember for the next. A single picture has no tracks `before` it."""
    tracks = resized(before or Tracks(), pyramid.size_wh)
    change = change_in(pyramid, tracks.scene)
    is_quiet = change is not None and change.is_none
    if is_quiet and (kept := tracks.kept) and kept.options == repr(options) and tracks.frame % REFRESH_EVERY:
        return Advance(kept.outlines, waited(tracks, time), [])
    if before:
        pyramid, tracks = observe(pyramid, tracks, change)
    searches = [search(Target(n, model, options, pyramid), tracks) for n, model in enumerate(models)]
    winners = resolve_rivals(models, [c for each in searches for c in each.candidates], options.least_odds)
    found = refine(models, pyramid, winners)
    ids: Sequence[int | None] = [None] * len(found)
    if before:
        ids, tracks = _identified(models, pyramid, found, tracks, time)
    outlines = []
    for (winner, traced), track in zip(found[: options.max_outlines], ids, strict=False):
        if winner.belief >= options.least_odds:
            outline = report(model := models[winner.model], winner, traced, track, pyramid.size_wh)
            outlines.append(in_real_units(outline, model, winner.model, options, pyramid.image()))
    kept = KeptOutlines(repr(options), outlines) if is_quiet else None
    return Advance(outlines, replace(tracks, kept=kept), searches)


def _identified(
    models: Sequence[Model],
    pyramid: Pyramid,
    found: list[tuple[Candidate, Traced]],
    tracks: Tracks,
    time: float,
) -> tuple[list[int], Tracks]:
    even, size_wh = sum(winner.belief >= 0 for winner, _ in found), pyramid.size_wh
    looks = [look_of(pyramid, models[c.model].shapes[c.shape], c) for c, _ in found]
    sure, accepted = associate(tracks.accepted, found[:even], looks[:even], time, size_wh, False)
    unsure, provisional = associate(tracks.provisional, found[even:], looks[even:], time, size_wh, True)
    return sure + unsure, replace(tracks, accepted=accepted, provisional=provisional, frame=tracks.frame + 1)
