"""Learning what a score means, and where the gate's limits lie, from trials."""

import numpy as np
from scipy import optimize, special

from streamshape.arrays import Array
from streamshape.learning.calibration.scored_scenes import Trial
from streamshape.learning.synthesis.scenes import Kind
from streamshape.model.types import MOST_DISTRACTORS, Calibration

RIDGE = 0.006  # on standardised cues: spreads the weight, since real scenes differ from made ones
# Share of the wrong candidates, among pasted look-alikes, that may reach 0.5; by "from drawings".
WRONG_ALLOWED = {True: 0.012, False: 0.01}
GATE_LOSS = 0.03  # share of the objects that would be accepted, which each of the gate's limits may cost
# Real objects may fare worse at the gate than made ones.
RESPONSE_MARGIN = 1.0  # clutter deviations
SURVIVOR_MARGIN = 0.6  # a factor
CLUTTER_STOPPED = 0.8  # share of clutter scenes: the response limit rises no further than stops these
DISTRACTOR_ODDS = -3.0  # anything in the backgrounds that scores more is remembered
REPEAT_LIKENESS = 0.97
LIMIT_RANGE = (0.75, 0.98)  # of likeness to a distractor: below it is chance, and above it is noise


def calibrate(trials: list[Trial], from_drawings: bool) -> Calibration:
    cues, rightness = np.concatenate([t.cues for t in trials]), np.concatenate([t.rightness for t in trials])
    weights, bias = fit_logistic(cues, rightness)
    # Not the user's own pictures: those may hold a second instance that nobody marked.
    wrong = [t.cues[t.rightness == 0] for t in trials if t.kind not in (Kind.PHOTO, Kind.BACKGROUND)]
    excess = float(np.quantile(np.concatenate(wrong) @ weights + bias, 1 - WRONG_ALLOWED[from_drawings]))
    # How often a drawn stranger is found says more about the artists than about real objects,
    # so for drawings the wrong candidates alone say where 0.5 lies.
    bias -= excess if from_drawings else max(excess, 0)
    passed = [trial.gate[(trial.cues @ weights + bias > 0) & (trial.rightness > 0.5)] for trial in trials]
    best = [gate.max(0) for gate in passed if len(gate)]
    response, early, late = np.quantile(best, GATE_LOSS, axis=0).tolist() if best else (0.0, 0.0, 0.0)
    clutter = float(
        np.quantile([t.gate[:, 0].max(initial=0) for t in trials if t.kind is Kind.CLUTTER], CLUTTER_STOPPED)
    )
    least_response = min(response - RESPONSE_MARGIN, clutter)
    return Calibration(weights, bias, least_response, early * SURVIVOR_MARGIN, late * SURVIVOR_MARGIN)


def share_found(calibration: Calibration, trials: list[Trial]) -> float:
    """Of the scenes with an object, those in which a right outline scores 0.5 or more."""
    return float(
        np.mean(
            [
                ((_odds(calibration, t) > 0) & (t.rightness > 0.5)).any()
                for t in trials
                if t.kind is Kind.OBJECT
            ]
        )
    )


def distractors(calibration: Calibration, trials: list[Trial]) -> tuple[Array, Array]:
    """Glimpses of whatever in the user's backgrounds came nearest to passing, and the limit of each."""
    glimpses = np.concatenate([trial.glimpses for trial in trials])
    odds = np.concatenate(
        [np.where(trial.kind is Kind.BACKGROUND, _odds(calibration, trial), -np.inf) for trial in trials]
    )
    kept = glimpses[:0]
    for glimpse in glimpses[np.argsort(-odds, kind="stable")[: (odds > DISTRACTOR_ODDS).sum()]]:
        if len(kept) < MOST_DISTRACTORS and (kept @ glimpse).max(initial=0) < REPEAT_LIKENESS:
            kept = np.vstack([kept, glimpse])
    own = glimpses[np.concatenate([trial.rightness for trial in trials]) > 0.5]
    return kept, (kept @ own.T).max(1, initial=0).clip(*LIMIT_RANGE)


def fit_logistic(cues: Array, rightness: Array) -> tuple[Array, float]:
    """Weights, none of them negative, and the bias."""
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


def _odds(calibration: Calibration, trial: Trial) -> Array:
    return trial.cues @ calibration.weights + calibration.bias
