"""A fit of one model's shape at one place, with the odds that it is real."""

import math
from dataclasses import dataclass, replace

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import compose_each, transform
from streamshape.model.types import ALIGNMENT_CUES, Model
from streamshape.vision.alignment.align import Alignments
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import Box
from streamshape.vision.registration.fit import Registration
from streamshape.vision.scoring.cues import measure_cues
from streamshape.vision.scoring.distractors import familiarity
from streamshape.vision.tracks import Track

CONFIRMED_ODDS = 1.0  # a candidate this sure, on its own frame's evidence, needs no second guess
GONE_ODDS = -4.0  # and one below this is worth no more work
_PRESENCE = ALIGNMENT_CUES.index("presence")


@dataclass(frozen=True)
class Continuation:
    """The track that a candidate was followed from, or lies on."""

    track: Track
    carried: list[Points]  # its last outline, moved on
    credit: float  # log-odds that its past adds to a frame's own evidence


@dataclass(slots=True, eq=False)
class Candidate:
    """It has a `border` if it was aligned, and a `fit` if it was registered."""

    model: int
    shape: int
    pose: Affine  # from the shape's crop to the frame
    box: Box
    odds: float  # log-odds, from one frame alone, that it is a real instance
    coverage: float  # the share of the outline that edges support
    border: Array | None = None
    fit: Registration | None = None
    age: int = 0  # frames since that one, in which its pixels have only moved
    is_poor: bool = False  # the gate turned its guess down, so only a low threshold has it
    continues: Continuation | None = None
    credit: float = 0.0
    rivals: tuple["Candidate", ...] = ()  # poorer fits to the same object

    @property
    def belief(self) -> float:
        return self.odds + self.credit

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.belief / 2)


def rings_of(model: Model, candidate: Candidate) -> list[Points]:
    if candidate.fit:
        return candidate.fit.rings
    return [transform(candidate.pose, ring) for ring in model.shapes[candidate.shape].rings]


def judge_registration(
    number: int, model: Model, pyramid: Pyramid, shape: int, fit: Registration
) -> Candidate:
    if model.options.rigid:
        fit = replace(fit, bending=np.zeros_like(fit.bending))
    cues = measure_cues(model, fit, pyramid, model.score.weights)
    odds = model.score.odds_of(cues) - familiarity(model, pyramid, fit.box)
    return Candidate(number, shape, fit.pose, tuple(fit.box.tolist()), odds, cues["border_presence"], fit=fit)


def judge_alignments(number: int, model: Model, pyramid: Pyramid, found: Alignments) -> list[Candidate]:
    assert model.voting
    odds = model.voting.score.odds(found.cues, ALIGNMENT_CUES)
    poses = compose_each(found.poses, model.voting.edge_models.from_crop[found.shapes])
    places = found.borders[..., :2].transpose(0, 2, 1).copy()
    boxes = np.hstack([places.min(2), places.max(2)])
    for n in np.flatnonzero(odds > GONE_ODDS) if len(model.distractors) else ():
        odds[n] -= familiarity(model, pyramid, boxes[n])
    columns = (
        found.shapes.tolist(),
        poses,
        map(tuple, boxes.tolist()),
        odds.tolist(),
        found.cues[:, _PRESENCE].tolist(),
    )
    return [Candidate(number, *row) for row in zip(*columns, found.borders, strict=True)]
