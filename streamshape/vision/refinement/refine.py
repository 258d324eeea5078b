"""Each winner's exact pose and rings."""

import math
from collections import defaultdict
from collections.abc import Sequence

from streamshape.arrays import Affine
from streamshape.geometry.affine import scale_of
from streamshape.model.types import Model
from streamshape.vision.candidate import Candidate
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.refinement.placing import place
from streamshape.vision.refinement.tracing import Traced, reading_step, trace


def refine(
    models: Sequence[Model], pyramid: Pyramid, winners: list[Candidate]
) -> list[tuple[Candidate, Traced]]:
    """An outline that may bend is traced on its own. Like rigid parts are placed together."""
    traced: dict[Candidate, Traced] = {}
    batches: dict[tuple[int, int, int], list[Candidate]] = defaultdict(list)
    for winner in winners:
        if winner.fit or not models[winner.model].options.rigid:
            traced[winner] = trace(models[winner.model], pyramid, winner)
        else:
            batches[winner.model, winner.shape, round(2 * math.log2(reading_step(winner.pose)))].append(
                winner
            )
    for (number, _, step), batch in batches.items():
        traced.update(zip(batch, place(models[number], pyramid, batch, 2 ** (step / 2)), strict=True))
    return [(w, traced[w]) for w in winners if _has_taught_size(models[w.model], w.shape, traced[w].pose)]


def _has_taught_size(model: Model, shape: int, pose: Affine) -> bool:
    least, most = model.options.scale or (0, math.inf)
    return least - 1e-6 <= scale_of(pose) / model.shapes[shape].taught_scale <= most + 1e-6
