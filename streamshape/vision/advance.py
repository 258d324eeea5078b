"""The way of a frame."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamshape.model.types import Model
from streamshape.outline import Outline
from streamshape.vision.candidate import Target
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.metric.units import in_real_units
from streamshape.vision.options import SearchOptions
from streamshape.vision.refinement.refine import refine
from streamshape.vision.reporting import report
from streamshape.vision.search import Search, search
from streamshape.vision.suppression import resolve_rivals
from streamshape.vision.tracking.association import associate, resized
from streamshape.vision.tracks import Tracks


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
    searches = [
        search(Target(number, model, options, pyramid), tracks) for number, model in enumerate(models)
    ]
    winners = resolve_rivals(models, [c for each in searches for c in each.candidates], options.least_odds)
    found = refine(models, pyramid, winners)
    ids: Sequence[int | None] = [None] * len(found)
    if before:
        even = sum(winner.belief >= 0 for winner, _ in found)
        sure, accepted = associate(tracks.accepted, found[:even], time, pyramid.size_wh, is_provisional=False)
        unsure, provisional = associate(
            tracks.provisional, found[even:], time, pyramid.size_wh, is_provisional=True
        )
        ids, tracks = (
            sure + unsure,
            replace(tracks, accepted=accepted, provisional=provisional, frame=tracks.frame + 1),
        )
    outlines = [
        in_real_units(
            report(models[winner.model], winner, traced, track, pyramid.size_wh),
            models[winner.model],
            winner.model,
            options,
            pyramid.image(),
        )
        for (winner, traced), track in zip(found[: options.max_outlines], ids, strict=False)
        if winner.belief >= options.least_odds
    ]
    return Advance(outlines, tracks, searches)
