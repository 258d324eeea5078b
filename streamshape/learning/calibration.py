"""Learning what a score means, by searching synthetic scenes whose truth is known."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import optimize, special

from streamshape.arrays import Array, Mask
from streamshape.learning.synthesis import Synthetic
from streamshape.model.types import Calibration, Model
from streamshape.polygons import fill_rings
from streamshape.vision.cascade import edge_pixels, survivors
from streamshape.vision.cues import CUES
from streamshape.vision.regions import levels_for, propose_regions
from streamshape.vision.search import Candidate, register_region

REGIONS_A_SCENE = 10
OVERLAP_RANGE = (0.45, 0.8)  # from surely wrong to surely right
RIDGE = 0.003


@dataclass(frozen=True)
class Trial:
    """What the search made of one scene."""

    cues: Array  # (candidates, cues)
    overlaps: Array
    responses: Array
    has_object: bool


def run_trial(model: Model, made: Synthetic, barred: int | None) -> Trial:
    """`barred` is a shape that may not be used: the scene's own, so that it stands for one never taught."""
    levels = levels_for(model, made.scene, None)
    regions = propose_regions(model, made.scene, levels, np.zeros((0, 3), np.float32), -math.inf)
    regions = [region for region in regions if region.shape != barred][:REGIONS_A_SCENE]
    candidates = [register_region(model, made.scene, region.shape, region.pose) for region in regions]
    overlaps = [0.0 if made.truth is None else _overlap(candidate, made.truth) for candidate in candidates]
    cues = np.array([candidate.cues for candidate in candidates]).reshape(-1, len(CUES))
    return Trial(cues, np.array(overlaps), np.array([r.response for r in regions]), made.truth is not None)


def _overlap(candidate: Candidate, truth: Mask) -> float:
    """Of masks thickened a little, so that a thin part that is a pixel off still counts."""
    rings = np.split(candidate.contour, candidate.fit.shape.ring_ends[:-1])
    found = cv2.fillPoly(np.zeros(truth.shape, np.uint8), [np.round(ring).astype(np.int32) for ring in rings], (1,))
    brush = np.ones((int(0.03 * np.ptp(candidate.contour, axis=0).max()) | 1,) * 2, np.uint8)
    a, b = cv2.dilate(found, brush), cv2.dilate(truth.view(np.uint8), brush)
    return cv2.countNonZero(a & b) / max(cv2.countNonZero(a | b), 1)


def calibrate(trials: list[Trial]) -> Calibration:
    cues = np.concatenate([trial.cues for trial in trials])
    rightness = np.interp(np.concatenate([trial.overlaps for trial in trials]), OVERLAP_RANGE, (0, 1))
    weights, bias = _fit_logistic(cues, rightness)
    tops = np.array([(trial.cues @ weights).max() + bias for trial in trials if not trial.has_object and len(trial.cues)])
    return Calibration(dict(zip(CUES, weights.tolist(), strict=True)), bias, 2.0, 0.0)


def _fit_logistic(cues: Array, rightness: Array) -> tuple[Array, float]:
    mean, deviation = cues.mean(0), cues.std(0) + 1e-6
    standard = np.column_stack([(cues - mean) / deviation, np.ones(len(cues))])
    ridge = np.append(np.full(len(mean), RIDGE), 0)

    def loss(weights: Array) -> tuple[float, Array]:
        odds = standard @ weights
        value = np.mean(np.logaddexp(0, odds) - rightness * odds) + ridge @ weights**2 / 2
        return value, standard.T @ (special.expit(odds) - rightness) / len(odds) + ridge * weights

    bounds = [(0, None)] * len(mean) + [(None, None)]
    fitted = optimize.minimize(loss, np.zeros(len(ridge)), jac=True, bounds=bounds).x
    weights = fitted[:-1] / deviation
    return weights, float(fitted[-1] - weights @ mean)
