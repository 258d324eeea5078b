"""The gate: which regions are clutter, which are already accounted for, and which are worth registering."""

from collections.abc import Sequence
from dataclasses import dataclass

from streamshape.arrays import Array
from streamshape.model.types import Model
from streamshape.vision.cascade import survivors
from streamshape.vision.regions import Region, box_overlap, levels_for, propose_regions
from streamshape.vision.scene import LEVELS_PER_OCTAVE, Scene
from streamshape.vision.search import Candidate
from streamshape.vision.tracks import Dismissal

SAME_OBJECT = 0.3  # overlap of a region's box with an outline's
SAME_REGION = 0.6  # and with a dismissed region's
FRESH_RESPONSE = 1.0  # clutter deviations more than when it was dismissed: something has changed there
SETTLED_ODDS = 1.0  # a candidate this sure needs no second guess of the same shape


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


def open_regions(models: Sequence[Model], scene: Scene, left: Sequence[Ambiguity], margin: float) -> list[tuple[int, Region]]:
    """Every model's regions that respond `margin` more than its clutter limit, the likeliest first."""
    regions = [
        (number, region)
        for number, (model, ambiguity) in enumerate(zip(models, left, strict=True))
        for region in propose_regions(model, scene, ambiguity.levels, ambiguity.pixels, model.calibration.least_response + margin)
    ]
    return sorted(regions, key=lambda pair: models[pair[0]].calibration.least_response - pair[1].promise)


def late_survivors(model: Model, scene: Scene, ambiguity: Ambiguity, region: Region) -> float:
    """How many of the region's ambiguous pixels outlast the late phases, for each pixel of its sides."""
    x0, y0, x1, y1 = region.box.tolist()
    side = (x1 - x0 + y1 - y0) / 2 ** scene.octave_for(ambiguity.levels[0])
    return len(survivors(model.late_phases, scene.level(region.level), region.holding(ambiguity.pixels))) / max(side, 1)


def is_accounted_for(model: Model, region: Region, found: Sequence[Candidate]) -> bool:
    """Whether a sure outline covers the region, and no other shape is left to try there."""
    there = [c for c in found if c.odds > SETTLED_ODDS and box_overlap(c.box, region.box) > SAME_OBJECT]
    return any(candidate.shape == region.shape for candidate in there)


def dismissal_of(model: int, region: Region, dismissed: Sequence[Dismissal]) -> Dismissal | None:
    for earlier in dismissed:
        is_unchanged = earlier.model == model and region.response < earlier.response + FRESH_RESPONSE
        if is_unchanged and box_overlap(earlier.box, region.box) > SAME_REGION:
            return earlier
    return None
