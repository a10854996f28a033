"""The weights of ratings: checked as they are given, and scaled as models use them."""

import numpy as np

from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import Values
from latentia.errors import RowError
from latentia.kernels.arrays import Array, Doubles, Floats

MOST_WEIGHT = 100
"""The largest scaled weight. Without a limit, one huge weight would scale all others to nothing."""
LEAST_WEIGHT = 1e-9
"""The smallest scaled weight, which keeps sums of weights above zero in 32-bit floats."""


def checked_weights(given: Values, rated: Array) -> Doubles:
    """A new array. A row that `rated` does not flag needs no weight, and gets 0."""
    weights = np.where(rated, rating_values(given, role="weight"), 0)
    if (faulty := ~(weights >= 0)).any():
        weight = weights[row := int(np.argmax(faulty))]
        problem = "missing" if np.isnan(weight) else f"{weight:g}"
        raise RowError(
            row, f"the weight is {problem}; it must be 0 or more, and 0 skips the rating"
        )
    return weights


def unit_of(weights: Doubles) -> float:
    """The weight that scales to 1: their mean, with none counted above `MOST_WEIGHT` times it."""
    unit, limited = float(weights.mean()), 0
    while (count := int((above := weights > MOST_WEIGHT * unit).sum())) > limited:
        limited = count
        unit = float(weights[~above].sum()) / max(len(weights) - MOST_WEIGHT * count, 1)
    return unit


def scaled_weights(weights: Doubles, unit: float) -> Floats:
    """The weights divided by `unit` and clipped. A zero means no weight was given, and gives 1."""
    limited = weights.clip(LEAST_WEIGHT * unit, MOST_WEIGHT * unit)
    return np.where(weights > 0, limited / unit, 1).astype(np.float32)
