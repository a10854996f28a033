"""`Recommender`'s scorer: what someone will choose, times whether they will like it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, Histories
from latentia.data.immutable import Immutable
from latentia.data.patched import spliced, take_or_fill
from latentia.data.sparse import Sparse
from latentia.io.schema import (
    POSITIVE,
    number,
    stored,
)
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Codes, Counts, Doubles, Floats
from latentia.scoring.content import Content, NewItems
from latentia.scoring.factors import Factors
from latentia.scoring.item_weights import ItemWeights
from latentia.scoring.lists import Request, best_of, only_positive, stacked
from latentia.scoring.popularity import Popularity
from latentia.scoring.rows import FactorRows
from latentia.scoring.scorer import Scorer

LIMITS = {
    "factor_share": (0, 1),
    "popularity": (0, 1e6),
    "novelty": (-1, 1),
    "liking": (0, 4),
    "recency": (0, 4),
    "trend": (0, 2),
}
"""Of each weight of the mix. Within them, no score leaves the range of 32-bit floats."""
_LEAST_POPULARITY = 1e-6
"""It orders the items that a history says nothing about, so that lists are always full."""
_PROFILES_AT_ONCE = 2048
"""A history may have thousands of features."""
_ODDS_UNIT = 0.47
"""So many standard deviations of a rating multiply the odds that it is a liking by `e`."""


@stored("mix", **{name: number(*limits) for name, limits in LIMITS.items()})
@dataclass(frozen=True, eq=False)
class Mix(Immutable):
    """The weights, which `Recommender` describes."""

    factor_share: float
    popularity: float
    novelty: float
    liking: float
    recency: float
    trend: float

    @property
    def neighbor_share(self) -> float:
        """Never quite zero, since the features of new items count through it."""
        return max(1 - self.factor_share, 1e-9)


@stored(
    "blend",
    neighbors=ItemWeights,
    factors=Factors,
    popularity=Popularity,
    predictor=Factors | None,
    rating_std=POSITIVE,
    balance=number(0, 1e6),
    mix=Mix,
    content=Content | None,
)
@dataclass(frozen=True, eq=False)
class Blend(Scorer):
    neighbors: ItemWeights
    """Its `recency` is the mix's."""
    factors: Factors
    popularity: Popularity
    predictor: Factors | None
    """Of ratings, where there are any."""
    rating_std: float
    balance: float
    """What brings the scores of `factors` to the size of those of `neighbors`."""
    mix: Mix
    content: Content | None = None
    """Where items have features."""

    @property
    def ratings(self) -> Scorer:
        return self.predictor or self

    @property
    def item_factors(self) -> FactorRows | None:
        return self.factors.items

    def _item_terms(self) -> tuple[Floats, Floats]:
        """Each item's count, and what its choice is multiplied by.

        Those of the unpatched counts are kept with the trend, so that they outlive small updates.
        """
        mix, trend = self.mix, self.popularity.trend
        counts, key = self.popularity.histories.patched_counts[ITEMS], (mix.novelty, mix.trend)

        def terms(items: Codes, plain: Counts) -> tuple[Floats, Floats]:
            own = self.factors.effective_counts(ITEMS, items, plain)
            boost = (own + 3.0) ** -mix.novelty * take_or_fill(trend.ratios, items, 1) ** mix.trend
            return np.maximum(own, 0.5).astype(np.float32), boost.astype(np.float32)

        def unpatched() -> tuple[Floats, Floats]:
            return terms(np.arange(len(counts.base), dtype=np.uint32), counts.base)

        def patched() -> tuple[Floats, Floats]:
            old, new = trend.cached(key, unpatched, counts.base), terms(counts.rows, counts.values)
            own, boost = (spliced(old[n], new[n], counts.rows) for n in (0, 1))
            return own, boost

        return self.popularity.cached(key, patched)

    def _new_items(self) -> NewItems | None:
        histories, mapped = self.popularity.histories, self.factors.items.feature_map
        if self.content is None or mapped is None or mapped.trained >= histories.size(ITEMS):
            return None
        return self.popularity.cached("new items", lambda: NewItems.of(histories, mapped))

    def _sums(self, users: Codes, threads: int) -> list[kernels.WeightSum]:
        """That of the neighbours and, if there are new items, that of their features."""
        histories, rows = self.neighbors.weighted_histories(users, threads)
        sums = [kernels.WeightSum(self.neighbors.matrix.packed, histories, rows)]
        if self.content and (new := self._new_items()):
            own = self.content.weighted(histories.take(rows))
            profiles = new.profiles(own.holding(own.values / self.mix.neighbor_share), threads)
            lists = np.arange(len(rows), dtype=np.uint32)
            sums.append(kernels.WeightSum(new.weights, profiles, lists))
        return sums

    def _kernel_mix(self, users: Codes) -> kernels.Mix:
        mix, liking = self.mix, None
        if self.predictor is not None and mix.liking:
            form, unit = self.predictor.listing_form(users), _ODDS_UNIT * self.rating_std
            liking = kernels.Liking(form, self.predictor.mean, unit, mix.liking)
        popularity = max(mix.popularity, _LEAST_POPULARITY) / self.popularity.histories.total
        weights = mix.neighbor_share, mix.factor_share * self.balance, popularity
        return kernels.Mix(*weights, *self._item_terms(), liking)

    def part_scores(
        self, users: Codes, candidates: Sparse, threads: int
    ) -> tuple[Doubles, Doubles]:
        """Those of the neighbours and of the factors, for a row of candidates for each user."""
        no_base, counts = np.zeros(self.histories.size(ITEMS), np.float32), candidates.counts()
        neighbors = np.zeros(len(items := candidates.columns))
        for weights, histories, rows in self._sums(users, threads):
            neighbors += weights.pairs(histories, no_base, rows.repeat(counts), items, threads)
        return neighbors, self.factors.score_candidates(users, candidates, threads)

    def mixed(
        self, users: Codes, candidates: Sparse, parts: tuple[Doubles, Doubles], threads: int
    ) -> Doubles:
        mix = self._kernel_mix(users)
        return kernels.mixed(mix, candidates.rows(), candidates.columns, *parts, threads)

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        return self.mixed(users, candidates, self.part_scores(users, candidates, threads), threads)

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        pairs = Sparse.pattern(np.arange(len(items) + 1), items)
        return self.score_candidates(users, pairs, threads)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        users, size = request.users, self.histories.size(ITEMS)
        if request.candidates is not None and 50 * len(request.candidates) < size:
            return super().rank_catalogue(request, threads)
        if self._new_items() and len(users) > _PROFILES_AT_ONCE:
            parts = request.in_batches(_PROFILES_AT_ONCE)
            return stacked([self.rank_catalogue(part, threads) for part in parts])
        return kernels.top_of_blend(
            self._kernel_mix(users),
            self._sums(users, threads),
            self.factors.listing_form(users),
            *self.factors.items.bounds,
            request.filter_with_candidates(size),
            request.length,
            threads,
        )

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """By the neighbours. One who has none, as an item that came after the fit, has factors."""
        codes, scores = self.neighbors.similar(side, request, threads)
        alone = codes[:, 0] == UNKNOWN
        if side == ITEMS and (new := self._new_items()):
            codes, scores = self._with_new_items(new, request, (codes, scores), threads)
        if alone.any():
            codes[alone], scores[alone] = self.factors.similar(side, request.take(alone), threads)
        return only_positive((codes, scores))

    def _with_new_items(self, new: NewItems, request: Request, found: Lists, threads: int) -> Lists:
        """One with the very features of the item asked about is nearer than its tenth neighbour."""
        size, count = len(new.trust), len(request.users)
        nearest = self.neighbors.similar(ITEMS, Request(request.users, 10), threads)[1]
        own, rows = new.features.take(request.users), np.arange(count, dtype=np.uint32)
        others, no_base = request.filter_of_others(size), np.zeros_like(new.trust)
        items, cosines = new.weights.top(own, no_base, rows, others, request.length, threads)
        scores = cosines * 1.5 * np.nan_to_num(np.fmin.reduce(nearest, 1))[:, None]
        return best_of([found, (items, scores)], size, threads)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        """Each entry's part of the choice, times all that the choice is multiplied by."""
        mix, score = self._kernel_mix(user), self.score(user, item, 1).item()
        parts = mix.neighbor_weight * self.neighbors.contributions(user, item)
        parts += mix.factor_weight * self.factors.contributions(user, item)
        if self.content and (new := self._new_items()) and new.trust[item[0]]:
            histories, row = self.neighbors.weighted_histories(user, 1)
            own = self.content.weighted(histories.take(row))
            rows, no_base = np.arange(len(parts), dtype=np.uint32), np.zeros_like(new.trust)
            features = new.features.take(own.columns)
            cosines = new.weights.pairs(features, no_base, rows, item.repeat(len(rows)), 1)
            parts += own.values * cosines
        parts *= score / (max(parts.sum(), 0) + mix.popularity_weight * mix.counts.item(item[0]))
        return parts

    def _changed(self, change: Callable[[Any], Any], popularity: Popularity) -> Self:
        factors = change(self.factors)
        return replace(
            self,
            histories=factors.histories,
            neighbors=change(self.neighbors),
            factors=factors,
            popularity=popularity,
            predictor=self.predictor and change(self.predictor),
        )

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Entries, threads: int
    ) -> Self:
        """Only for a newcomer, who changes no item's popularity."""
        arguments = histories, side, rows, entries, threads
        return self._changed(lambda part: part.fold_in(*arguments), self.popularity)

    def with_factors(self, change: Callable[[Factors], Factors]) -> Self:
        predictor = self.predictor and change(self.predictor)
        return replace(self, factors=change(self.factors), predictor=predictor)

    def with_described(self, histories: Histories, side: int, rows: Codes, threads: int) -> Self:
        return self._changed(
            lambda part: part.with_described(histories, side, rows, threads),
            replace(self.popularity, histories=histories),
        )

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        arguments = histories, users, items, threads
        return self._changed(
            lambda part: part.updated(*arguments), self.popularity.updated(*arguments)
        )

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        arguments = histories, users, items
        return self._changed(
            lambda part: part.selected(*arguments), self.popularity.selected(*arguments)
        )
