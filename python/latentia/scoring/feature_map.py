"""From the features of a user or an item to a bias and factors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, Histories
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    CONSTANT,
    FLOATS,
    expect,
    number,
    optional,
    several,
    stored,
    tensor,
    whole,
)
from latentia.kernels.arrays import Array, Codes, Counts, Floats
from latentia.scoring import defaults


class Centres(NamedTuple):
    """Where the features put some rows that are to be solved for."""

    rows: Floats
    """A bias and then factors."""
    trust: Floats
    """From 1 without a history down to 0, which is also that of a row without features."""
    explained: Floats
    nudges: Floats
    """The shift of the prior mean for a trained row with few ratings, whose trust is 0."""


@stored(
    "feature_map",
    weights=tensor(np.float32, 2),
    intercept=FLOATS,
    mean=FLOATS,
    trained=whole(0, 2**32),
    typical_count=number(0, 2**32),
    explained=FLOATS,
    half_trust=CONSTANT,
    thin_below=CONSTANT,
    trained_trust=optional(number(0, 1)),
    trusted_below=optional(CONSTANT),
)
@dataclass(frozen=True, eq=False)
class FeatureMap(Immutable):
    """A linear function, which `training/features.py` fits."""

    weights: Floats
    """For each feature, a bias and then factors."""
    intercept: Floats
    mean: Floats
    """The mean of the rows of the fit, weighted by their counts."""
    trained: int
    """The fit had a history for the rows below this code. Later ones go by their features."""
    typical_count: float
    """The number of ratings that a row counts as having when it has only features."""
    explained: Floats
    """The shares of the biases' and of the factors' variance that features take out of a prior."""
    half_trust: float = defaults.HALF_TRUST
    thin_below: float = defaults.THIN_BELOW
    trained_trust: float | None = None
    trusted_below: float | None = None
    """In a model of choices, a row of the fit keeps that share of the trust that a new one has. The
    share falls evenly to zero at this count."""

    def rows(self, features: Sparse, threads: int) -> Floats:
        return kernels.sparse_times_dense(features, self.weights, threads) + self.intercept

    def trust(self, rows: Codes, described: Array, counts: Counts) -> Floats:
        """The weight of the features in each row, from 0 to 1. It falls as the history grows."""
        shares: Array = rows >= self.trained
        if self.trained_trust and self.trusted_below:
            shares = np.maximum(shares, self.trained_trust * (1 - counts / self.trusted_below))
        trust = described * shares * (self.half_trust / (self.half_trust + counts))
        return np.asarray(trust, np.float32)

    def centres(self, histories: Histories, side: int, rows: Codes, threads: int) -> Centres | None:
        """None if features move none of the rows."""
        counts = histories.patched_counts[side].take(rows)
        described = histories.are_described(side, rows)
        trust, is_trained = self.trust(rows, described, counts), described & (rows < self.trained)
        thinness = (is_trained * (1 - counts / self.thin_below).clip(0)).astype(np.float32)
        if (features := histories.features[side]) is None or not (trust.any() or thinness.any()):
            return None
        mapped = self.rows(features.take(rows), threads)
        nudges = thinness[:, None] * (mapped - self.mean)
        if side == ITEMS:  # Rare items that their few raters liked would crowd everyone's list.
            np.minimum(nudges[:, 0], 0, out=nudges[:, 0])
        return Centres(mapped, trust, self.explained, nudges)

    def selected(self, rows: Codes) -> "FeatureMap":
        """The map for a model that keeps only some ascending rows."""
        return replace(self, trained=int(np.count_nonzero(rows < self.trained)))

    def check_against(self, factors: int, features: Sparse | None) -> None:
        expect((len(self.weights), 1 + factors), self.weights)
        expect((1 + factors,), self.intercept, self.mean)
        expect((2,), self.explained)
        several(number(0, 0.99))("explained", self.explained.tolist())
        if features is not None and features.columns.max(initial=0) >= len(self.weights):
            raise ValueError("a feature has no weights")
