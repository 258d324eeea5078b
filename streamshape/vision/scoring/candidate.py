"""From a guess at a pose to a candidate with its odds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from streamshape.arrays import Affine, Array, Points
from streamshape.geometry.polygons import split_rings
from streamshape.model.types import CUES, Model
from streamshape.vision.features.pyramid import Pyramid
from streamshape.vision.registration.fit import Crop, Registration, register
from streamshape.vision.scoring.cues import measure_cues
from streamshape.vision.scoring.distractors import familiarity
from streamshape.vision.tracking.tracks import Track

PASSES = 2  # of registration; each crops the frame at the pose that the one before found
RIGID_PASSES = 3  # a stiff shape gets less far in each
_COVERAGE = CUES.index("border_presence")


@dataclass(frozen=True)
class Candidate:
    shape: int
    fit: Registration
    cues: Array
    odds: float  # log odds, from one frame alone, that it is a real instance
    age: int = 0  # frames since that one, in which its pixels have only moved

    @property
    def coverage(self) -> float:
        """The share of the outline that edges support."""
        return float(self.cues[_COVERAGE])

    @property
    def rings(self) -> list[Points]:
        return split_rings(self.fit.contour, self.fit.shape.ring_ends)

    @property
    def box(self) -> Array:
        return self.fit.box


@dataclass(frozen=True)
class Followed:
    """A track, carried into this frame."""

    track: Track
    candidate: Candidate
    carried: list[Points]  # its last outline, moved on
    credit: float  # log odds that its past lends to whatever continues it


@dataclass(frozen=True)
class Sighting:
    model: int
    candidate: Candidate
    odds: float  # with the credit of the track that it continues
    followed: Followed | None = None
    rivals: tuple["Sighting", ...] = ()  # poorer fits to the same object

    @property
    def score(self) -> float:
        return 0.5 + 0.5 * math.tanh(self.odds / 2)

    @property
    def carried(self) -> list[Points] | None:
        """The object's last outline, where it is recent and like enough to guide this one."""
        is_guide = self.followed is not None and self.followed.credit > 0 and self.followed.track.missed < 2
        return self.followed.carried if self.followed and is_guide else None


def register_at(model: Model, pyramid: Pyramid, number: int, pose: Affine) -> Candidate:
    """Full registration of one of the model's shapes."""
    shape = model.shapes[number]
    for _ in range(RIGID_PASSES if model.rigid else PASSES):
        fit = register(shape, model.views[shape.view], model.terms, Crop.at(pyramid, pose, shape.size_wh))
        pose = fit.pose
    return judge(model, pyramid, number, fit)


def judge(model: Model, pyramid: Pyramid, shape: int, fit: Registration) -> Candidate:
    if model.rigid:
        fit = replace(fit, bending=np.zeros_like(fit.bending))
    cues = measure_cues(model, fit, pyramid)
    odds = float(cues @ model.calibration.weights) + model.calibration.bias
    return Candidate(shape, fit, cues, odds - familiarity(model, pyramid, fit.box))
