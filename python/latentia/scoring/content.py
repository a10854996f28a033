"""In place of the `EASE` weights that a new item lacks: how like a history its features are."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, Histories
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    number,
    stored,
)
from latentia.kernels.arrays import Floats
from latentia.scoring.feature_map import FeatureMap


@stored("content", weight=number(0, 1e6), damping=number(0, 2))
@dataclass(frozen=True, eq=False)
class Content(Immutable):
    """Both numbers are set by `training/exposure.py`."""

    weight: float
    """Of the sum of an item's cosines with the items in a history."""
    damping: float
    """That sum is divided by the history's length to this power, or it would flood long ones."""

    def weighted(self, histories: Sparse) -> Sparse:
        """With what each entry's cosine counts as its value."""
        lengths = histories.counts().repeat(histories.counts())
        return histories.holding(histories.values * self.weight * lengths ** -float(self.damping))


class NewItems(NamedTuple):
    """The items that have features, and that the fit had no history for."""

    features: Sparse
    """Of all items."""
    trust: Floats
    """For every item, so zero for most."""
    weights: kernels.ItemWeights
    """From each feature to those items."""
    width: int

    @classmethod
    def of(cls, histories: Histories, mapped: FeatureMap) -> "NewItems":
        features, size = cast(Sparse, histories.features[ITEMS]), histories.size(ITEMS)
        late, trust = np.arange(mapped.trained, size, dtype=np.uint32), np.zeros(size, np.float32)
        described, width = histories.are_described(ITEMS, late), len(mapped.weights)
        trust[late] = mapped.trust(late, described, histories.patched_counts[ITEMS].take(late))
        own = features.take(late)
        items = late[own.rows()]
        by_feature = Sparse.group(own.columns, items, own.values * trust[items], width, 1)
        return cls(features, trust, kernels.ItemWeights(by_feature, size), width)

    def profiles(self, histories: Sparse, threads: int) -> Sparse:
        """For each history, the weighted sum of its items' features."""
        return Sparse(*kernels.sparse_times_sparse(histories, self.features, self.width, threads))
