"""A fit of one model's shape at one place, with the odds that it is real."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.affine import compose_each, transform
from streamshape.model.types import ALIGNMENT_CUES, Model
from streamshape.vision.alignment.align import Alignments
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.options import Box, SearchOptions
from streamshape.vision.proposal.regions import least_length
from streamshape.vision.registration.fit import Registration
from streamshape.vision.scoring.cues import measure_cues
from streamshape.vision.scoring.distractors import familiarity
from streamshape.vision.scoring.hue import hue_penalties
from streamshape.vision.solids.locating import Located
from streamshape.vision.tracks import Track

CONFIRMED_ODDS = 1.0  # a candidate this sure, on its own frame's evidence, needs no second guess
GONE_ODDS = -4.0  # and one below this is worth no more work
CLEAR_ODDS = 2.0  # an alignment this sure, which covers this much, needs no registration
SETTLED_COVERAGE = 0.9
POOR_GUESSES = 20  # that are fitted though the gate turns them down, when the threshold is low
LEAST_IN_FRAME, OUT_OF_FRAME_NATS = 0.6, 100.0  # a share of the outline, and the cost of each share less
_PRESENCE, _IN_FRAME = map(ALIGNMENT_CUES.index, ("presence", "in_frame"))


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
    solid: Located | None = None  # the full pose of a mesh
    age: int = 0  # frames since that one, in which its pixels have only moved
    is_poor: bool = False  # the gate turned its guess down, so only a low threshold has it
    continues: Continuation | None = None
    credit: float = 0.0
    is_carried: bool = False  # movement alone placed it
    movement: float = 0.0  # nats, for enclosing just what moved before a still camera
    rivals: tuple["Candidate", ...] = ()  # poorer fits to the same object
    look_alikes: tuple["Candidate", ...] = ()  # fits of other rigid models with nearly its outline

    @property
    def own_odds(self) -> float:
        """From this frame's evidence, its movement included."""
        return self.odds + self.movement

    @property
    def belief(self) -> float:
        return self.own_odds + self.credit

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.belief / 2)

    def turned_down(self, shortfall: float) -> "Candidate":
        """For a guess that fell this many nats short at the gate: its odds are no better than that."""
        return replace(self, odds=min(self.odds, shortfall - 1e-3), is_poor=True)


@dataclass(frozen=True)
class Target:
    """One of the loaded models, as it is sought in one frame."""

    number: int
    model: Model
    options: SearchOptions
    pyramid: Pyramid

    @cached_property
    def reach(self) -> float:
        """The length below which an alignment alone decides; 0 if nothing so small is expected."""
        if not self.model.templates or self.model.options.rigid:
            return math.inf
        reach = least_length(self.model, self.model.templates, self.pyramid)
        return reach if min(self.model.least_length, *self.options.size or (reach,)) < reach else 0.0

    def stands(self, candidate: Candidate) -> bool:
        """Whether its own odds count. A doubtful alignment's don't, where a registration will say more."""
        x0, y0, x1, y1 = candidate.box
        is_clear = candidate.odds > CLEAR_ODDS and candidate.coverage > SETTLED_COVERAGE
        is_clear |= candidate.is_carried or (candidate.movement > 0 and candidate.own_odds > CLEAR_ODDS)
        return is_clear or candidate.fit is not None or max(x1 - x0, y1 - y0) < self.reach

    def is_confirmed(self, candidate: Candidate) -> bool:
        return candidate.own_odds > CONFIRMED_ODDS and self.stands(candidate)


def rings_of(model: Model, candidate: Candidate) -> list[Points]:
    if candidate.fit:
        return candidate.fit.rings
    return [transform(candidate.pose, ring) for ring in model.shapes[candidate.shape].rings]


def judge_registration(target: Target, shape: int, fit: Registration) -> Candidate:
    model, pyramid = target.model, target.pyramid
    cues = measure_cues(model, fit, pyramid, model.score.weights)
    odds = model.score.odds_of(cues) - familiarity(model, pyramid, fit.box)
    odds -= float(hue_penalties(model, pyramid, fit.shape.inside[None], fit.pose[None])[0])
    return Candidate(
        target.number, shape, fit.pose, tuple(fit.box.tolist()), odds, cues["border_presence"], fit=fit
    )


def judge_alignments(target: Target, found: Alignments) -> list[Candidate]:
    model = target.model
    assert model.voting
    odds = model.voting.score.odds(found.cues, ALIGNMENT_CUES)
    # Less than half of an outline fits too many other poses and shapes.
    odds -= OUT_OF_FRAME_NATS * np.maximum(LEAST_IN_FRAME - found.cues[:, _IN_FRAME], 0)
    odds -= hue_penalties(model, target.pyramid, model.voting.edge_models.inside[found.shapes], found.poses)
    poses = compose_each(found.poses, model.voting.edge_models.from_crop[found.shapes])
    places = found.borders[..., :2].transpose(0, 2, 1).copy()
    boxes = np.hstack([places.min(2), places.max(2)])
    for n in np.flatnonzero(odds > GONE_ODDS) if len(model.distractors) else ():
        odds[n] -= familiarity(model, target.pyramid, boxes[n])
    columns = (
        found.shapes.tolist(),
        poses,
        map(tuple, boxes.tolist()),
        odds.tolist(),
        found.cues[:, _PRESENCE].tolist(),
    )
    return [Candidate(target.number, *row) for row in zip(*columns, found.borders, strict=True)]
