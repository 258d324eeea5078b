"""From cues to the odds that something is real."""

from dataclasses import dataclass

import numpy as np

from streamshape.arrays import Array


@dataclass(frozen=True, eq=False)
class Score:
    """A logistic function of cues. A cue that has no weight here counts for nothing."""

    weights: dict[str, float]
    bias: float

    def odds_of(self, cues: dict[str, float]) -> float:
        return self.bias + sum(weight * cues.get(name, 0.0) for name, weight in self.weights.items())

    def odds(self, cues: Array, names: tuple[str, ...]) -> Array:
        """For each row of `cues`, whose columns have those `names`."""
        return cues @ np.array([self.weights.get(name, 0.0) for name in names]) + self.bias
