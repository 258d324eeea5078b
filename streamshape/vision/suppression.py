"""One outline for one object."""

import cv2
import numpy as np

from streamshape.arrays import Array
from streamshape.vision.regions import box_overlap
from streamshape.vision.search import Candidate, Sighting

SAME_BOX = 0.7  # overlap at which two boxes hold one object, however little two wiry masks share
SHARED = 0.5  # of the smaller one's area, which two separate objects don't exceed
SHARED_IF_UNSURE = 0.15  # and which a doubtful outline beside a better one mustn't
UNSURE_ODDS = 2.0
_RASTER = 40  # pixels along the longer side of the two outlines' joint box


def suppress_overlaps(sightings: list[Sighting], least_odds: float) -> list[Sighting]:
    """Those that reach `least_odds` and repeat no better one, best first."""
    winners: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.odds):
        if sighting.odds >= least_odds and not any(_repeats(sighting, winner) for winner in winners):
            winners.append(sighting)
    return winners


def _repeats(weaker: Sighting, stronger: Sighting) -> bool:
    boxes = box_overlap(weaker.candidate.box, stronger.candidate.box)
    if boxes == 0:
        return False
    if weaker.model != stronger.model:
        # A wheel within a car is another object; a look-alike in the same place is not.
        return boxes > SAME_BOX
    if boxes > SAME_BOX or (weaker.followed is not None and weaker.followed is stronger.followed):
        return True
    is_unsure = weaker.odds < UNSURE_ODDS and stronger.odds > 0
    return _shared(weaker.candidate, stronger.candidate) > (SHARED_IF_UNSURE if is_unsure else SHARED)


def _shared(a: Candidate, b: Candidate) -> float:
    low = np.minimum(a.box[:2], b.box[:2])
    scale = _RASTER / max((np.maximum(a.box[2:], b.box[2:]) - low).max(), 1)

    def silhouette(candidate: Candidate) -> Array:
        """Every piece, with its holes filled."""
        filled = np.zeros((_RASTER + 1, _RASTER + 1), np.uint8)
        for ring in np.split(candidate.contour, candidate.fit.shape.ring_ends[:-1]):
            cv2.fillPoly(filled, [((ring[::3] - low) * scale).astype(np.int32)], (1,))
        return filled

    # Eroded, since the fill is half a pixel generous and touching outlines would seem to overlap.
    first, second = silhouette(a), silhouette(b)
    both = cv2.countNonZero(cv2.erode(cv2.bitwise_and(first, second), np.ones((2, 2), np.uint8)))
    return both / max(min(cv2.countNonZero(first), cv2.countNonZero(second)), 1)
