"""The costly part of one frame: tracks are confirmed, and what is still ambiguous is registered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from streamshape.arrays import Affine
from streamshape.geometry.affine import about
from streamshape.model.types import Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.proposal.gate import (
    Ambiguity,
    dismissal_of,
    is_accounted_for,
    is_clutter,
    is_outdone,
    open_regions,
)
from streamshape.vision.proposal.regions import Region, box_overlap
from streamshape.vision.scoring.candidate import Followed, Sighting, register_at
from streamshape.vision.tracking.following import CONFIRMED_ODDS, follow
from streamshape.vision.tracking.tracks import Dismissal, Track

GONE_ODDS = -4.0  # a refit below this, with its credit, is not worth registering
CONTINUES = 0.5  # overlap of a candidate's box with a track's
LOYALTY = 0.7  # nats by which a new guess must beat a track's own, so that poses don't flip
# Registrations that find nothing new, after which the rest of the regions are left.
PATIENCE_WITH_PHOTOS = 3
PATIENCE_WITH_DRAWINGS = 8
PATIENCE_AT_THRESHOLD_0 = 20
STEADY_MARGIN = 1.0  # clutter deviations more that a region needs, beside steady tracks, to cost time
LAST_SHAPE_TRIES = 2  # regions at which a lost object's last shape is tried too


@dataclass(frozen=True)
class Query:
    models: Sequence[Model]
    threshold: float

    @property
    def least_odds(self) -> float:
        if self.threshold in (0, 1):
            return math.inf if self.threshold else -math.inf
        return math.log(self.threshold / (1 - self.threshold))

    @property
    def patience(self) -> float:
        own = PATIENCE_WITH_DRAWINGS if any(m.from_drawings for m in self.models) else PATIENCE_WITH_PHOTOS
        return (own if self.threshold else PATIENCE_AT_THRESHOLD_0) * len(self.models) ** 0.4


@dataclass
class Inquiry:
    query: Query
    pyramid: Pyramid
    ambiguities: list[Ambiguity]  # one a model
    sightings: list[Sighting] = field(default_factory=list)
    confirmed: list[Followed] = field(default_factory=list)
    doubtful: list[Followed] = field(default_factory=list)
    regions: list[tuple[int, Region]] = field(default_factory=list)
    dismissed: list[Dismissal] = field(default_factory=list)
    ambiguous: int = 0
    registrations: int = 0

    @property
    def is_steady(self) -> bool:
        """Whether there are tracks, and all that were seen in the last frame are confirmed."""
        return bool(self.confirmed) and all(followed.track.missed for followed in self.doubtful)

    @property
    def counters(self) -> dict[str, int]:
        return {
            "early_phases": int(bool(self.ambiguities)),
            "regions": len(self.regions),
            "confirmed": len(self.confirmed),
            "ambiguous": self.ambiguous,
            "registrations": self.registrations,
        }

    def confirm(self, tracks: list[Track]) -> None:
        """The cheap refit of each track."""
        for track in tracks:
            followed = follow(self.query.models[track.model], self.pyramid, track)
            candidate = followed.candidate
            self.sightings.append(
                Sighting(track.model, candidate, candidate.odds + followed.credit, followed)
            )
            (self.confirmed if candidate.odds > CONFIRMED_ODDS else self.doubtful).append(followed)

    def register_doubtful_tracks(self) -> None:
        for followed in self.doubtful:
            if followed.candidate.odds + followed.credit > GONE_ODDS:
                self.ambiguous += 1
                self._register(followed.track.model, followed.track.shape, followed.candidate.fit.pose, 0.0)

    def register_ambiguous_regions(self, dismissed: list[Dismissal]) -> None:
        query, is_steady = self.query, self.is_steady
        margin = min(query.least_odds, 0) + STEADY_MARGIN * is_steady
        self.regions = open_regions(query.models, self.pyramid, self.ambiguities, margin)
        fruitless, patience = 0.0, query.patience
        for number, region in self.regions:
            if fruitless >= patience:
                break
            model = query.models[number]
            near = [s for s in self.sightings if s.odds > 0 and box_overlap(s.candidate.box, region.box)]
            found = [s for s in near if s.model == number]
            if is_accounted_for(region, self.ambiguities[number], found) or is_outdone(
                number, region, self.regions, near
            ):
                continue
            if is_steady and (earlier := dismissal_of(number, region, dismissed)):
                self.dismissed.append(earlier)
                continue
            self.dismissed.append(Dismissal(number, region.box, region.response))
            if query.threshold and is_clutter(model, self.pyramid, self.ambiguities[number], region):
                fruitless += 0.2
                continue
            self.ambiguous += 1
            sighting = self._register(number, region.shape, region.pose, LOYALTY)
            is_new = sighting.odds > 0 and all(
                box_overlap(s.candidate.box, sighting.candidate.box) < CONTINUES for s in found
            )
            fruitless += not is_new
            if fruitless <= LAST_SHAPE_TRIES:
                self._try_last_shapes(number, region, sighting)

    def _try_last_shapes(self, number: int, region: Region, sighting: Sighting) -> None:
        """An object that was tilted when it was lost may come back so, beyond what the templates allow."""
        lost = [f.track for f in self.doubtful if f.track.model == number and f.track.missed]
        if lost and sighting.odds > 2 * GONE_ODDS:
            track = min(lost, key=lambda track: abs(track.box - region.box).sum())
            centre = self.query.models[number].shapes[track.shape].centre
            pose = about(track.pose[:, :2], centre, (region.box[:2] + region.box[2:]) / 2)
            self._register(number, track.shape, pose, 0.0)

    def _register(self, number: int, shape: int, pose: Affine, handicap: float) -> Sighting:
        candidate = register_at(self.query.models[number], self.pyramid, shape, pose)
        self.registrations += 1
        own = [followed for followed in self.confirmed + self.doubtful if followed.track.model == number]
        nearest = max(
            own, key=lambda followed: box_overlap(followed.candidate.box, candidate.box), default=None
        )
        if nearest and box_overlap(nearest.candidate.box, candidate.box) > CONTINUES:
            sighting = Sighting(
                number, candidate, candidate.odds + nearest.credit - min(handicap, nearest.credit), nearest
            )
        else:
            sighting = Sighting(number, candidate, candidate.odds)
        self.sightings.append(sighting)
        return sighting
