"""Judging ambiguous regions: the late phases, then full registration."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamshape.arrays import Affine, Array
from streamshape.model.types import Model
from streamshape.vision.cues import CUES, measure_cues
from streamshape.vision.registration import Crop, Registration, register
from streamshape.vision.scene import Scene


@dataclass(frozen=True)
class Candidate:
    shape: int
    fit: Registration
    cues: Array
    odds: float  # log odds that it is a real instance

    @cached_property
    def contour(self) -> Array:
        return self.fit.in_frame(self.fit.shape.contour)

    @cached_property
    def box(self) -> Array:
        return np.concatenate([self.contour.min(0), self.contour.max(0)])


def judge(model: Model, scene: Scene, shape: int, fit: Registration) -> Candidate:
    cues = measure_cues(model, fit, scene.size_wh)
    weights = model.calibration.weights
    return Candidate(shape, fit, cues, sum(weights.get(n, 0.0) * v for n, v in zip(CUES, cues.tolist(), strict=True)) + model.calibration.bias)


def register_region(model: Model, scene: Scene, number: int, pose: Affine) -> Candidate:
    shape = model.shapes[number]
    for _ in range(2):
        fit = register(shape, model.views[shape.view], model.terms, Crop.at(scene, pose, shape.size_wh))
        pose = fit.pose
    return judge(model, scene, number, fit)
