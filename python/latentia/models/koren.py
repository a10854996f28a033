"""Koren's neighbourhood models (2008), whose weights are learned."""

from dataclasses import dataclass

import numpy as np

from latentia import kernels
from latentia.checks.settings import ByCount, both
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, padded
from latentia.models.descent import WithBiases, WithImplicit
from latentia.models.explaining import Explaining
from latentia.models.method import Layout
from latentia.neighbors import SHRINKAGE, deviations, queries, scatter
from latentia.training.baseline import DAMPING
from latentia.training.recipes import Recipe
from latentia.training.runs import LinksTrainer


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborhoodModel(WithBiases, Explaining):
    """Item neighbours with learned weights `w` and offsets `c`.

    With `K` the items that u rated among the `neighbors` most like i, and `d` a rating less its
    fixed baseline estimate:

        prediction = mu + b_u + b_i + sum(d_uj w_ij + c_ij for j in K) / sqrt(|K|)
        w_ij += g (e d_uj / sqrt(|K|) - l w_ij)      c_ij += g (e / sqrt(|K|) - l c_ij)

    `neighbor_learning_rate` and `neighbor_regularization` are `g` and `l`: one number, or a pair
    for `w` and `c`. The other settings are `ItemKNN`'s and `BiasedMF`'s.
    """

    neighbors: int | None = None
    similarity: str = "baseline"
    shrinkage: float = SHRINKAGE
    baseline_damping: float | tuple[float, float] = DAMPING
    neighbor_learning_rate: float | tuple[float, float] | None = None
    neighbor_regularization: float | tuple[float, float] | None = None

    _recipe = Recipe(
        epochs=10,
        bias_rate=0.04,
        bias_penalty=ByCount(0, 1.5),
        neighbors=128,
        neighbor_rates=(0.048, 0.032),
        neighbor_penalties=(0.015, 0.1),
    )
    _descent = LinksTrainer
    _needs_ratings = True

    def _layout(self, fitted: Fitted) -> Layout:
        items = len(fitted.items.ids)
        stored = fitted.items.extras.get("neighbors", np.empty(0))
        width = max(padded(stored.size // items), 1)
        return super()._layout(fitted) | {
            "users.baselines": (np.float32, (len(fitted.users.ids),)),
            "items.baselines": (np.float32, (items,)),
            "items.neighbors": (np.uint32, (items, width)),
            "items.weights": (np.float32, (items, 2 * width)),
        }

    def _scores(self, fitted: Fitted, users: Codes, items: Codes, threads: int) -> Doubles:
        asked, positions = queries(users, items, len(fitted.users.ids), threads)
        active = np.flatnonzero(asked.counts()).astype(np.uint32)
        asked = asked._replace(starts=np.append(asked.starts[active], len(positions)))
        own = deviations(fitted, fitted.ratings("predict").take(active), active)
        terms, extras = np.empty(len(positions)), fitted.items.extras
        kernels.link_terms(extras["neighbors"], extras["weights"], own, asked, terms, threads)
        return fitted.predict(users, items, threads) + scatter(terms, positions, len(users))

    def _solve(
        self, fitted: Fitted, kind: str, codes: Codes, ratings: Sparse, threads: int
    ) -> None:
        own, other = fitted.sides(kind)
        left = ratings.values - fitted.mean - other.extras["baselines"][ratings.columns]
        damping = both(fitted.settings["baseline_damping"])[kind == "item"]
        sums = np.bincount(ratings.rows(), left, ratings.size)
        own.extras["baselines"][codes] = sums / (damping + ratings.counts())
        super()._solve(fitted, kind, codes, ratings, threads)

    def _contributions(self, fitted: Fitted, item: int, own: Sparse) -> Doubles:
        neighbors = fitted.items.extras["neighbors"][item]
        w, c = np.split(fitted.items.extras["weights"][item].astype(np.float64), 2)
        _, rated, slots = np.intersect1d(
            own.columns, neighbors[neighbors != UNKNOWN], return_indices=True
        )
        parts = np.zeros(len(own.columns))
        parts[rated] = (own.values[rated] * w[slots] + c[slots]) / max(len(rated), 1) ** 0.5
        return parts


@dataclass(kw_only=True, eq=False, repr=False)
class IntegratedModel(NeighborhoodModel, WithImplicit):
    """`SVDpp`'s prediction plus `NeighborhoodModel`'s sum, trained together on one error.

    It has the settings of both.
    """

    _recipe = Recipe(
        factors=32,
        rate=0.02,
        bias_rate=0.02,
        penalty=ByCount(0.035, 2),
        implicit_rate=0.012,
        neighbors=64,
        neighbor_rates=(0.002, 0.001),
        neighbor_penalties=(0.015, 0.015),
    )
