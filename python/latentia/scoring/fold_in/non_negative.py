"""Folding in for NMF."""

from dataclasses import dataclass

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.io.schema import stored
from latentia.kernels.arrays import Floats
from latentia.scoring.fold_in.priors import RIDGE_KEYS, Normal, RidgePrior
from latentia.scoring.rows import FactorRows


def require_non_negative(lowest: float) -> None:
    if lowest < 0:
        raise DataError(
            f"NMF predicts no rating below zero, and one is {lowest:g}: shift them, or use BiasedMF"
        )


@stored("non_negative_prior", **RIDGE_KEYS)
@dataclass(frozen=True, eq=False)
class NonNegativePrior(RidgePrior):
    """The most likely row among those with no factor below zero."""

    def posterior(
        self, prior: Normal, entries: Sparse, offset: float, other: FactorRows, threads: int
    ) -> tuple[Floats, Floats]:
        require_non_negative(entries.values.min(initial=0))
        penalties, (biases, centres, _) = (prior.stds[:, 1] ** -2).astype(np.float32), prior.mean
        factors = kernels.non_negative_ridge(
            entries, other.factors, penalties, centres, threads, prior.weights
        )
        return np.zeros_like(biases), factors

    def linearized(
        self, prior: Normal, entries: Sparse, offset: float, own: FactorRows, other: FactorRows
    ) -> tuple[Normal, Sparse]:
        """Factors that are zero stay so."""
        free = own.factors[0] > 0
        prior.mean.factors[0, ~free] = 0
        return prior._replace(root=np.diag(np.append(0.0, free))), entries
