"""In place of the `EASE` weights that a new item lacks: how like a history its features are."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.scorer import Blend, Mix, Term
from latentia.blend.terms.factors import FactorTerm
from latentia.blend.terms.neighbors import NeighborTerm
from latentia.data.histories import ITEMS
from latentia.data.sparse import Sparse
from latentia.io.schema import CONSTANT, number, stored
from latentia.kernels import Forms, Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, Floats
from latentia.scoring.lists import Request, best_of, only_positive
from latentia.training.exposure import LENGTH, ExposureTrial


class _NewItems(NamedTuple):
    """The items that have features, and that the fit had no history for, or a very short one."""

    features: Sparse
    """Of all items."""
    weights: kernels.ItemWeights
    """From each feature to those items, times the trust in their features."""
    width: int


def _new_items(blend: Blend) -> _NewItems | None:
    histories, mapped = blend.histories, blend.term(FactorTerm).scorer.items.feature_map
    size = histories.size(ITEMS)
    if mapped is None or (first := 0 if mapped.trained_trust else mapped.trained) >= size:
        return None
    counts, features = histories.patched_counts[ITEMS], cast(Sparse, histories.features[ITEMS])

    def make() -> _NewItems:
        late, width = np.arange(first, size, dtype=np.uint32), len(mapped.weights)
        trust = mapped.trust(late, histories.are_described(ITEMS, late), counts.take(late))
        late, trust = late[trust > 0], trust[trust > 0]
        own = features.take(late)
        by_feature = Sparse.group(
            own.columns, late[own.rows()], own.values * trust[own.rows()], width, 1
        )
        return _NewItems(features, kernels.ItemWeights(by_feature, size), width)

    return counts.cached("new items", make, mapped)


@stored("content_term", scale=number(0, 1e6), damping=number(0, 2), twin_similarity=CONSTANT)
@dataclass(frozen=True, eq=False)
class ContentTerm(Term):
    """The sum of a new item's cosines with the items in a history."""

    scale: float = 0.0
    damping: float = 0.0
    """The sum is divided by the history's length to this power, or it would flood long ones."""
    twin_similarity: float = defaults.TWIN_SIMILARITY

    def weight(self, mix: Mix) -> float:
        return self.scale * mix.get("content", 1)

    def _histories(self, blend: Blend, users: Codes, threads: int) -> Sparse:
        """With what each entry's cosine counts as its value."""
        histories, rows = blend.term(NeighborTerm).scorer.weighted_histories(users, threads)
        lengths = (own := histories.take(rows)).counts()
        return own.holding(own.values * lengths.repeat(lengths) ** -float(self.damping))

    def add_forms(
        self, forms: Forms, blend: Blend, users: Codes, weight: float, threads: int
    ) -> None:
        if new := _new_items(blend):
            histories = self._histories(blend, users, threads)
            profiles = kernels.sparse_times_sparse(histories, new.features, new.width, threads)
            forms.sums.append(
                (weight, new.weights, profiles, np.arange(len(users), dtype=np.uint32))
            )

    def contributions(self, blend: Blend, user: Codes, item: Codes) -> Doubles | float:
        if not (new := _new_items(blend)):
            return 0.0
        own, no_base = self._histories(blend, user, 1), _zeros(blend)
        features, rows = (
            new.features.take(own.columns),
            np.arange(len(own.columns), dtype=np.uint32),
        )
        return own.values * new.weights.pairs(features, no_base, rows, item.repeat(len(rows)), 1)

    def similar(
        self, blend: Blend, side: int, request: Request, found: Lists | None, threads: int
    ) -> Lists | None:
        if side != ITEMS or found is None or not (new := _new_items(blend)):
            return found
        no_base, rows = _zeros(blend), np.arange(len(request.users), dtype=np.uint32)
        own, others = new.features.take(request.users), request.filter_of_others(len(no_base))
        items, cosines = new.weights.top(own, no_base, rows, others, request.length, threads)
        nearest = blend.term(NeighborTerm).scorer.similar(
            ITEMS, Request(request.users, 10), threads
        )
        scores = (
            cosines * self.twin_similarity * np.nan_to_num(np.fmin.reduce(nearest[1], 1))[:, None]
        )
        return only_positive(best_of([found, (items, scores)], len(no_base), threads))

    def with_fair_exposure(self, trial: ExposureTrial) -> Self:
        blend, users = cast(Blend, trial.copied), trial.request.users
        items, scores = trial.best(blend.with_term(replace(self, scale=1, damping=0)))
        rest, without = np.zeros_like(scores), blend.with_term(replace(self, scale=0))
        rest[items != UNKNOWN] = without.score_candidates(
            users, Sparse.of_lists(items), trial.threads
        )
        gains = np.fmax(scores - rest, 1e-30)
        # The damping is the slope of the term's lead over the last place, by the history's length.
        lengths, damping = blend.histories.user_counts[users].astype(np.float64), 0.0
        if (useful := gains[:, 0] > 1e-9).sum() > 10 and (
            x := np.log(lengths[useful])
        ).var() > 0.01:
            leads = np.log(gains[useful, :LENGTH].max(1) / trial.last_places[useful, 0])
            damping = float(np.clip(np.mean((x - x.mean()) * leads) / x.var(), 0, 1.5))
        needed = (trial.last_places - rest) / gains * lengths[:, None] ** damping
        return replace(self, scale=trial.enough(needed), damping=damping)


def _zeros(blend: Blend) -> Floats:
    return np.zeros(blend.histories.size(ITEMS), np.float32)
