"""Each winner's exact pose and rings; and for a rigid part, its flaws."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamshape.geometry.affine import scale_of
from streamshape.model.types import Model
from streamshape.vision.candidate import CLEAR_ODDS, Candidate
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.inspection.flaws import Neighbours, inspect_parts
from streamshape.vision.refinement.placing import place
from streamshape.vision.refinement.silhouette import outline_solid
from streamshape.vision.refinement.tracing import reading_step, trace
from streamshape.vision.traced import Traced

MOST_BARE = 0.15  # share of a part's border


def refine(
    models: Sequence[Model], pyramid: Pyramid, winners: list[Candidate]
) -> list[tuple[Candidate, Traced]]:
    """An outline that may bend is traced on its own. Like rigid parts are placed and inspected together."""
    traced: dict[Candidate, Traced] = {}
    batches: dict[tuple[int, int, int], dict[Candidate, int]] = defaultdict(dict)
    for number, winner in enumerate(winners):
        if (solid := models[winner.model].solid) and winner.solid:
            traced[winner] = outline_solid(solid, winner.shape, winner.pose, winner.solid, pyramid.size_wh)
        elif not models[winner.model].views[0].gauge:
            traced[winner] = trace(models[winner.model], pyramid, winner)
        else:
            for each in winner, *winner.look_alikes:
                batches[each.model, each.shape, round(2 * math.log2(reading_step(each.pose)))][each] = number
    for (model, _, step), batch in batches.items():
        traced.update(zip(batch, place(models[model], pyramid, list(batch), 2 ** (step / 2)), strict=True))

    accepted = [winner for winner in winners if winner.belief >= 0]
    neighbours = Neighbours([traced[each] for each in accepted], np.array([each.box for each in accepted]))
    for (model, shape, _), batch in batches.items():
        parts, places = [traced[each] for each in batch], list(batch.values())
        inspect_parts(models[model], shape, pyramid, parts, places, neighbours)

    found = []
    for winner in winners:
        if fits := [
            each
            for each in (winner, *winner.look_alikes)
            if _is_as_taught(models[each.model], each, traced[each])
        ]:
            # Look-alikes fit about as well as a whole. The part is the one that it differs from least.
            best = min(fits, key=lambda each: sum(flaw.depth for flaw in traced[each].flaws or ()))
            found.append(
                (
                    best if best is winner else replace(best, odds=winner.odds, credit=winner.credit),
                    traced[best],
                )
            )
    return found


def _is_as_taught(model: Model, candidate: Candidate, traced: Traced) -> bool:
    least, most = model.options.scale or (0, math.inf)
    scale = scale_of(traced.pose) / model.shapes[candidate.shape].taught_scale
    # What can't be seen may be hidden. But if bare ground shows there, and the score is unsure or a
    # registration's, which never asks, this is another part.
    is_doubtful = candidate.belief >= 0 and (candidate.fit or candidate.odds < CLEAR_ODDS)
    return least - 1e-6 <= scale <= most + 1e-6 and not (is_doubtful and traced.bare > MOST_BARE)
