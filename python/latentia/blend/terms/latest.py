"""The neighbours and the factors once more, for the latest events alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.scorer import FADES, Blend, Fitting
from latentia.blend.terms.factors import FactorTerm
from latentia.blend.terms.neighbors import NeighborTerm
from latentia.blend.terms.recent import Reading, RecentSum, RecentTerm
from latentia.data.sparse import Sparse
from latentia.io.schema import expect, stored, tensor
from latentia.kernels import Forms
from latentia.kernels.arrays import Doubles
from latentia.training.data import TrainingData


@stored("latest_neighbor_term", fades=FADES)
@dataclass(frozen=True, eq=False)
class LatestNeighborTerm(RecentSum):
    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        return cls(defaults.LATEST_NEIGHBORS) if fitting.has_times else None

    def matrix(self, blend: Blend, reading: Reading) -> kernels.ItemWeights:
        return blend.term(NeighborTerm).scorer.matrix.packed


@stored("latest_factor_term", fades=FADES, inverse=tensor(np.float64, 2))
@dataclass(frozen=True, eq=False)
class LatestFactorTerm(RecentTerm):
    """The user is the faded sum of their items' factors `Q`, times `inverse`."""

    inverse: Doubles
    """That of `Q'Q + penalty`."""

    @classmethod
    def fit(cls, data: TrainingData, fitting: Fitting) -> Self | None:
        if not fitting.has_times or not (factors := fitting.term(FactorTerm)):
            return None
        values, vectors = kernels.eigh(factors.scorer.items.current_gram(data.threads))
        scaled = vectors / (values + defaults.FOLDING_PENALTY * values.mean() + 1e-9)
        return cls(defaults.LATEST_FACTORS, kernels.product(scaled, vectors.T.copy()))

    def add_faded(
        self, forms: Forms, blend: Blend, faded: Sparse, reading: Reading, threads: int
    ) -> None:
        items = blend.term(FactorTerm).scorer.listed_items(faded.size)
        needed, rows = faded.columns, np.arange(len(faded.columns), dtype=np.uint32)
        if len(needed) > items.size:
            needed, rows = np.arange(items.size, dtype=np.uint32), needed
        sums = kernels.sparse_times_dense(
            faded._replace(columns=rows), items.at(needed).factors, threads
        )
        users = kernels.multiply(sums, self.inverse, threads)
        # One product with the same items costs half as much as two, and has a tighter bound.
        if forms.products and forms.products[-1][1].items is items.side:
            weight, usual, *_ = forms.products.pop()
            users += np.float32(weight) * usual.users.factors
        side = kernels.Side(np.zeros(faded.size, np.float32), users)
        forms.products.append((1.0, kernels.FactorForm(0.0, side, items.side), *items.bounds))

    def check_in(self, blend: Blend) -> None:
        expect(2 * blend.term(FactorTerm).scorer.items.cold_start.shape, self.inverse)
