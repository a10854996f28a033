"""What a user comes back to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.scorer import FADES, Blend, Fitting, Shard
from latentia.blend.terms.recent import Reading, RecentWeights
from latentia.data.histories import ITEMS
from latentia.data.sparse import Sparse
from latentia.io.schema import stored
from latentia.kernels.arrays import Array
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.data import TrainingData


def _diagonal(values: Array) -> Sparse:
    size = len(values)
    return Sparse(np.arange(size + 1), np.arange(size, dtype=np.uint32), values.astype(np.float32))


def _events_and_pairs(shard: Shard) -> Array:
    """Of each item, by their users' votes."""
    data, (events, votes, _) = shard.data, shard.sequences
    both, size = (events, data.by_user), data.sizes[ITEMS]
    return np.stack([np.bincount(rows.columns, votes.repeat(rows.counts()), size) for rows in both])


@stored("again_term", fades=FADES, weights=WeightMatrix)
@dataclass(frozen=True, eq=False)
class AgainTerm(RecentWeights):
    """The user's own faded count of the item, times powers of the plain count and of its rate.

    The diagonal of its weights has the rates: the share of an item's events that are repeats, over
    that share among all events. An item that came after the fit has the rate 1.
    """

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if not fitting.has_times or fitting.of_sample(lambda own: own.data.histories.are_pairs):
            return None
        events, pairs = fitting.total(_events_and_pairs)
        repeats = np.maximum(events - pairs, 0)
        if (usual := repeats.sum() / events.sum()) < defaults.LEAST_REPEATS:
            return None
        rates = (repeats / usual + defaults.RATE_DAMPING) / (events + defaults.RATE_DAMPING)
        return cls(defaults.AGAIN, WeightMatrix(_diagonal(rates)))

    def matrix(self, blend: Blend, reading: Reading) -> kernels.ItemWeights:
        matrix, size = self.weights, blend.histories.size(ITEMS)

        def make() -> kernels.ItemWeights:
            rates = np.ones(size)
            rates[matrix.by_source.columns] = np.abs(matrix.by_source.values)
            return kernels.ItemWeights(_diagonal(rates**reading.rate_power), size)

        grown = blend.histories.patched_counts[ITEMS] if size > matrix.by_source.size else None
        return matrix.cached(reading.rate_power, make, grown)
