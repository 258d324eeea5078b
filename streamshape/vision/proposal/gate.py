"""The gate: which regions are clutter, which are already accounted for, and which are worth registering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Array
from streamshape.model.types import Model
from streamshape.vision.features.pyramid import LEVELS_PER_OCTAVE, Pyramid
from streamshape.vision.kernel import kernel
from streamshape.vision.proposal.cascade import survivors
from streamshape.vision.proposal.regions import (
    Region,
    box_overlap,
    levels_for,
    propose_regions,
    span_in_edge_pixels,
)
from streamshape.vision.scoring.candidate import Sighting
from streamshape.vision.tracking.tracks import Dismissal

SAME_OBJECT = 0.45  # overlap of a region's box with an outline's
SAME_REGION = 0.6  # and with a dismissed region's
FRESH_RESPONSE = 1.0  # clutter deviations more than when it was dismissed: something has changed there
CLEAR_RESPONSE = 4.0  # clutter deviations above the model's limit
SETTLED_ODDS = 1.0  # a candidate this sure needs no second guess of the same shape
SETTLED_COVERAGE = 0.9  # and a track that fits this well needs none of another
OUTDONE = 0.8  # of the response of the model that has settled a place
UNEXPLAINED_SHARE = 0.35  # of a region's ambiguous pixels, outside sure outlines: too few for another object
BOX_SLACK = 0.05  # of a box's sides, for the edges that lie on it


@dataclass(frozen=True)
class Ambiguity:
    """What the early phases leave of one frame, for one model."""

    levels: range
    pixels: Array


def run_early_phases(model: Model, pyramid: Pyramid) -> Ambiguity:
    levels = levels_for(model, pyramid)
    level = early_level(levels)
    return Ambiguity(
        levels, survivors(model.early_phases, pyramid.level(level), pyramid.edge_pixels(levels[0]))
    )


def early_level(levels: range) -> int:
    """Where the early phases read their probes: half an octave up, where there are half as many to make."""
    return min(levels[0] + LEVELS_PER_OCTAVE // 2, levels[-1])


def open_regions(
    models: Sequence[Model], pyramid: Pyramid, left: Sequence[Ambiguity], margin: float
) -> list[tuple[int, Region]]:
    """Every model's regions that respond `margin` more than its clutter limit, the likeliest first."""
    regions = [
        (number, region)
        for number, (model, ambiguity) in enumerate(zip(models, left, strict=True))
        for region in propose_regions(
            model, pyramid, ambiguity.levels, ambiguity.pixels, model.calibration.least_response + margin
        )
    ]
    return sorted(regions, key=lambda pair: models[pair[0]].calibration.least_response - pair[1].promise)


def is_clutter(model: Model, pyramid: Pyramid, ambiguity: Ambiguity, region: Region) -> bool:
    """The late phases' verdict, which can't overrule a response that clutter never gives."""
    limits = model.calibration
    return (
        region.response < limits.least_response + CLEAR_RESPONSE
        and late_survivors(model, pyramid, ambiguity, region) < limits.least_late_survivors
    )


def late_survivors(model: Model, pyramid: Pyramid, ambiguity: Ambiguity, region: Region) -> float:
    """How many of the region's ambiguous pixels outlast the late phases, for each pixel of its span."""
    left = survivors(
        model.late_phases, pyramid.level(region.level), within(region.box, ambiguity.pixels, True)
    )
    return len(left) / span_in_edge_pixels(model, pyramid, ambiguity.levels, region.level)


def is_accounted_for(region: Region, ambiguity: Ambiguity, found: Sequence[Sighting]) -> bool:
    """Whether sure outlines explain the region's edges, and its guess is no better shape for one of them."""
    near = [s for s in found if s.candidate.odds > SETTLED_ODDS]
    there = [s for s in near if box_overlap(s.candidate.box, region.box) > SAME_OBJECT]
    is_settled = any(
        s.candidate.shape == region.shape or (s.followed and s.candidate.coverage > SETTLED_COVERAGE)
        for s in there
    )
    if not near or (there and not is_settled):
        return False
    pixels = unexplained = within(region.box, ambiguity.pixels, True)
    for sighting in near:
        unexplained = within(sighting.candidate.box, unexplained, False)
    return len(unexplained) <= UNEXPLAINED_SHARE * len(pixels)


def is_outdone(
    model: int, region: Region, regions: Sequence[tuple[int, Region]], sightings: Sequence[Sighting]
) -> bool:
    """Whether another model has settled what is there, and responds far more to it."""
    for sighting in sightings:
        found = sighting.candidate
        is_settled = found.odds > SETTLED_ODDS and found.coverage > SETTLED_COVERAGE
        if sighting.model != model and is_settled and box_overlap(found.box, region.box) > SAME_OBJECT:
            own = (
                r for n, r in regions if n == sighting.model and box_overlap(r.box, found.box) > SAME_REGION
            )
            if region.response < OUTDONE * next(own, region).response:
                return True
    return False


@kernel
def within(box: Array, pixels: Array, inside: bool) -> Array:
    """The edge pixels in or on the box, or those out of it."""
    dx, dy = BOX_SLACK * (box[2] - box[0]), BOX_SLACK * (box[3] - box[1])
    kept, count = np.empty_like(pixels), 0
    for i in range(len(pixels)):
        if (box[0] - dx < pixels[i, 0] < box[2] + dx and box[1] - dy < pixels[i, 1] < box[3] + dy) == inside:
            for column in range(pixels.shape[1]):
                kept[count, column] = pixels[i, column]
            count += 1
    return kept[:count]


def dismissal_of(model: int, region: Region, dismissed: Sequence[Dismissal]) -> Dismissal | None:
    for earlier in dismissed:
        is_unchanged = earlier.model == model and region.response < earlier.response + FRESH_RESPONSE
        if is_unchanged and box_overlap(earlier.box, region.box) > SAME_REGION:
            return earlier
    return None
