"""Fitting a score to cues whose ground truth is known."""

import numpy as np
from scipy import optimize, special

from streamshape.arrays import Array
from streamshape.model.types import Score


def fit_score(names: tuple[str, ...], cues: Array, rightness: Array, ridge: float) -> Score:
    """No weight is negative. `ridge` spreads the weight among the cues, as real scenes differ."""
    mean, deviation = cues.mean(0), cues.std(0) + 1e-6
    standard = np.column_stack([(cues - mean) / deviation, np.ones(len(cues))])
    ridges = np.append(np.full(len(mean), ridge), 0)

    def loss(weights: Array) -> tuple[float, Array]:
        odds = standard @ weights
        value = np.mean(np.logaddexp(0, odds) - rightness * odds) + ridges @ weights**2 / 2
        return value, standard.T @ (special.expit(odds) - rightness) / len(odds) + ridges * weights

    bounds = [(0, None)] * len(mean) + [(None, None)]
    fitted = optimize.minimize(loss, np.zeros(len(ridges)), jac=True, bounds=bounds).x
    weights = fitted[:-1] / deviation
    return Score(
        {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if weight},
        float(fitted[-1] - weights @ mean),
    )
