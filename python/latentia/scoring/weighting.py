"""How much each entry of a history counts, for a model that learns what people choose."""

from dataclasses import dataclass

import numpy as np

from latentia.checks.settings import choice
from latentia.data.entries import Entries
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse
from latentia.io.schema import CONSTANT, POSITIVE, number, stored
from latentia.kernels.arrays import Array, Floats
from latentia.scoring import defaults


@stored(
    "weighting",
    kind=choice("literal", "log", "liking"),
    centre=number(),
    unit=POSITIVE,
    most=CONSTANT,
    dislike=CONSTANT,
)
@dataclass(frozen=True, eq=False)
class Weighting(Immutable):
    """Turns the values of histories, which are ratings or weights, into weights near 1.

    | `kind` | For | Weight |
    |---|---|---|
    | "literal" | Weights as they are | `value` |
    | "log" | Long-tailed weights, such as plays | `log1p(value / centre) / unit`, up to `most` |
    | "liking" | Ratings | 1 from `centre` up, falling evenly to 0 at `dislike * unit` below it |

    An interaction among ratings has the weight 1.
    """

    kind: str
    centre: float = 1.0
    unit: float = 1.0
    most: float = defaults.MOST_WEIGHT
    dislike: float = defaults.DISLIKE

    def of(self, entries: Entries) -> Sparse:
        """The same entries, with their weights as values."""
        return entries.rows.holding(self.weights(entries.rows.values, entries.unrated))

    def weights(self, values: Floats, unrated: Array | None = None) -> Floats:
        if self.kind == "literal":
            return values
        if self.kind == "log":
            with np.errstate(over="ignore"):
                weights: Floats = np.log1p(values / np.float32(self.centre)) / np.float32(self.unit)
            return np.minimum(weights, self.most, out=weights)
        weights = (values - np.float32(self.centre)) / np.float32(self.dislike * self.unit) + 1
        np.maximum(weights, 0 if unrated is None else unrated, out=weights)
        return np.minimum(weights, 1, out=weights)

    def check(self) -> None:
        if self.kind == "log":
            POSITIVE("centre", self.centre)
