"""One outline for one object."""

from dataclasses import replace

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.vision.proposal.regions import box_overlap
from streamshape.vision.scoring.candidate import Candidate, Sighting

SAME_BOX = 0.7  # overlap at which two boxes hold one object, however little two wiry masks share
NEAR_BOX = 0.35  # and at which a doubtful outline is taken for another fit to the same
SHARED = 0.5  # of the smaller one's area, which two separate objects don't exceed
SHARED_IF_UNSURE = 0.15  # and which a doubtful outline beside a better one mustn't
UNSURE_ODDS = 2.0
RIVAL_NATS = 3.0  # by which a fit may score less, and still have a say in the outline
MOST_RIVALS = 4
_RASTER = 40  # pixels along the longer side of the two outlines' joint box


def suppress_overlaps(sightings: list[Sighting], least_odds: float) -> list[Sighting]:
    """Those that reach `least_odds` and repeat no better one, best first, each with its rivals."""
    winners: list[Sighting] = []
    losers: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.odds):
        wins = sighting.odds >= least_odds and not any(_repeats(sighting, winner) for winner in winners)
        (winners if wins else losers).append(sighting)
    return [replace(winner, rivals=_rivals(winner, losers)) if losers else winner for winner in winners]


def _rivals(winner: Sighting, losers: list[Sighting]) -> tuple[Sighting, ...]:
    return tuple(
        loser
        for loser in losers
        if loser.model == winner.model
        and 0 <= winner.odds - loser.odds < RIVAL_NATS
        and box_overlap(loser.candidate.box, winner.candidate.box) > NEAR_BOX
    )[:MOST_RIVALS]


def _repeats(weaker: Sighting, stronger: Sighting) -> bool:
    boxes = box_overlap(weaker.candidate.box, stronger.candidate.box)
    if boxes == 0:
        return False
    is_unsure = weaker.odds < UNSURE_ODDS and stronger.odds > 0
    if weaker.model != stronger.model:
        # A wheel within a car is another object; a look-alike in the same place is not.
        return boxes > (NEAR_BOX if is_unsure else SAME_BOX)
    if boxes > SAME_BOX or (weaker.followed is not None and weaker.followed is stronger.followed):
        return True
    return _shared(weaker.candidate, stronger.candidate) > (SHARED_IF_UNSURE if is_unsure else SHARED)


def _shared(a: Candidate, b: Candidate) -> float:
    low = np.minimum(a.box[:2], b.box[:2])
    scale = _RASTER / max((np.maximum(a.box[2:], b.box[2:]) - low).max(), 1)

    def silhouette(candidate: Candidate) -> Array:
        """Every piece, with its holes filled."""
        filled = np.zeros((_RASTER + 1, _RASTER + 1), np.uint8)
        for ring in candidate.rings:
            cv2.fillPoly(filled, [((ring[::3] - low) * scale).astype(np.int32)], (1,))
        return filled

    # Eroded, since the fill is half a pixel generous and touching outlines would seem to overlap.
    first, second = silhouette(a), silhouette(b)
    both = cv2.countNonZero(cv2.erode(cv2.bitwise_and(first, second), np.ones((2, 2), np.uint8)))
    return both / max(min(cv2.countNonZero(first), cv2.countNonZero(second)), 1)
