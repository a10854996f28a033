"""How much each entry of a history counts, for a model that learns what people choose."""

from dataclasses import dataclass

import numpy as np

from latentia.checks.arguments import one_of, real_number
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Floats
from latentia.scoring.parts import Part

_MOST = 8.0
"""No entry counts for more than so many usual ones, unless weights are taken literally."""
_DISLIKE = 1.4
"""So many standard deviations below the mean, a rating is no sign of taste for its item. Whatever
their distribution, at most a third of the ratings are that low."""


@dataclass(frozen=True, eq=False)
class Weighting(Part):
    """Turns the values of histories, which are ratings or weights, into weights near 1.

    | `kind` | For | Weight |
    |---|---|---|
    | "literal" | Weights as they are | `value` |
    | "log" | Long-tailed weights, such as plays | `log1p(value / centre) / unit` |
    | "liking" | Ratings | 1 from `centre` up, falling evenly to 0 at 1.4 `unit` below it |

    An interaction among ratings, whose value is NaN, has the weight 1.
    """

    kind: str
    centre: float = 1.0
    unit: float = 1.0

    def of(self, entries: Sparse) -> Sparse:
        """The same entries, with their weights as values."""
        return entries.holding(self.weights(entries.values))

    def weights(self, values: Floats) -> Floats:
        if self.kind == "literal":
            return values
        if self.kind == "log":
            with np.errstate(over="ignore"):
                weights: Floats = np.log1p(values / np.float32(self.centre)) / np.float32(self.unit)
            return np.minimum(weights, _MOST, out=weights)
        weights = (values - np.float32(self.centre)) / np.float32(_DISLIKE * self.unit) + 1
        return np.fmin(np.maximum(weights, 0, out=weights), 1, out=weights)

    def check(self) -> None:
        one_of("kind", self.kind, "literal", "log", "liking")
        real_number("centre", self.centre, 1e-30 if self.kind == "log" else -1e30, 1e30)
        real_number("unit", self.unit, 1e-30, 1e30)
