"""The gate: which regions are clutter, which are already accounted for, and which are worth registering."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamshape.arrays import Array
from streamshape.model.types import Model
from streamshape.vision.cascade import survivors
from streamshape.vision.regions import Region, box_overlap, levels_for, propose_regions, span_in_edge_pixels
from streamshape.vision.scene import LEVELS_PER_OCTAVE, Scene
from streamshape.vision.search import Sighting
from streamshape.vision.tracks import Dismissal

SAME_OBJECT = 0.45  # overlap of a region's box with an outline's
SAME_REGION = 0.6  # and with a dismissed region's
FRESH_RESPONSE = 1.0  # clutter deviations more than when it was dismissed: something has changed there
CLEAR_RESPONSE = 4.0  # clutter deviations above the model's limit
SETTLED_ODDS = 1.0  # a candidate this sure needs no second guess of the same shape
SETTLED_COVERAGE = 0.9  # and a track that fits this well needs none of another
UNEXPLAINED_SHARE = 0.35  # of a region's ambiguous pixels, outside sure outlines: too few for another object
BOX_SLACK = 0.05  # of a box's sides, for the edges that lie on it


@dataclass(frozen=True)
class Ambiguity:
    """What the early phases leave of one frame, for one model."""

    levels: range
    pixels: Array


def run_early_phases(model: Model, scene: Scene) -> Ambiguity:
    levels = levels_for(model, scene)
    level = early_level(levels)
    return Ambiguity(levels, survivors(model.early_phases, scene.level(level), scene.edge_pixels(levels[0])))


def early_level(levels: range) -> int:
    """Where the early phases read their probes: half an octave up, where there are half as many to make."""
    return min(levels[0] + LEVELS_PER_OCTAVE // 2, levels[-1])


def open_regions(
    models: Sequence[Model], scene: Scene, left: Sequence[Ambiguity], margin: float
) -> list[tuple[int, Region]]:
    """Every model's regions that respond `margin` more than its clutter limit, the likeliest first."""
    regions = [
        (number, region)
        for number, (model, ambiguity) in enumerate(zip(models, left, strict=True))
        for region in propose_regions(
            model, scene, ambiguity.levels, ambiguity.pixels, model.calibration.least_response + margin
        )
    ]
    return sorted(regions, key=lambda pair: models[pair[0]].calibration.least_response - pair[1].promise)


def is_clutter(model: Model, scene: Scene, ambiguity: Ambiguity, region: Region) -> bool:
    """The late phases' verdict, which can't overrule a response that clutter never gives."""
    limits = model.calibration
    return (
        region.response < limits.least_response + CLEAR_RESPONSE
        and late_survivors(model, scene, ambiguity, region) < limits.least_late_survivors
    )


def late_survivors(model: Model, scene: Scene, ambiguity: Ambiguity, region: Region) -> float:
    """How many of the region's ambiguous pixels outlast the late phases, for each pixel of its span."""
    left = survivors(model.late_phases, scene.level(region.level), within(region.box, ambiguity.pixels))
    return len(left) / span_in_edge_pixels(model, scene, ambiguity.levels, region.level)


def is_accounted_for(region: Region, ambiguity: Ambiguity, found: Sequence[Sighting]) -> bool:
    """Whether sure outlines explain the region's edges, and its guess is no better shape for one of them."""
    near = [
        s for s in found if s.candidate.odds > SETTLED_ODDS and box_overlap(s.candidate.box, region.box) > 0
    ]
    there = [s for s in near if box_overlap(s.candidate.box, region.box) > SAME_OBJECT]
    is_settled = any(
        s.candidate.shape == region.shape or (s.followed and s.candidate.coverage > SETTLED_COVERAGE)
        for s in there
    )
    if not near or (there and not is_settled):
        return False
    pixels = unexplained = within(region.box, ambiguity.pixels)
    for sighting in near:
        unexplained = within(sighting.candidate.box, unexplained, inside=False)
    return len(unexplained) <= UNEXPLAINED_SHARE * len(pixels)


def within(box: Array, pixels: Array, inside: bool = True) -> Array:
    """The edge pixels in or on the box, or those out of it."""
    (x0, y0, x1, y1), xs, ys = box.tolist(), pixels[:, 0], pixels[:, 1]
    dx, dy = BOX_SLACK * (x1 - x0), BOX_SLACK * (y1 - y0)
    is_within = (xs > x0 - dx) & (xs < x1 + dx) & (ys > y0 - dy) & (ys < y1 + dy)
    return pixels.compress(is_within == inside, axis=0)


def dismissal_of(model: int, region: Region, dismissed: Sequence[Dismissal]) -> Dismissal | None:
    for earlier in dismissed:
        is_unchanged = earlier.model == model and region.response < earlier.response + FRESH_RESPONSE
        if is_unchanged and box_overlap(earlier.box, region.box) > SAME_REGION:
            return earlier
    return None
