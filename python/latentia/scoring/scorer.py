"""What every scorer can do. Users and items are codes here, and UNKNOWN is one that it lacks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, cast

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.immutable import Immutable
from latentia.data.patched import NO_CODES
from latentia.data.sparse import Sparse
from latentia.errors import Argument, DataError
from latentia.kernels import Lists
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.scoring.lists import Request, stacked
from latentia.scoring.rounds import capped
from latentia.scoring.rows import FactorRows

Question = Literal["new", "any", "next", "cart"]
"""What will they choose in the coming days, of new items or of any? What comes right after this?
What goes with these few items?"""
NEWCOMER = np.zeros(1, np.uint32)
"""The code of the user that `for_newcomer` makes of a single row of events."""
_SCORES_AT_ONCE = 1 << 22
_LEAST_POOL = 100
"""A diverse list is picked from at least this many of the best items."""
_MOSTLY = 0.75
"""A user or an item is well known if the model had at least this share of its history."""


@dataclass(frozen=True, eq=False)
class Scorer(Immutable, ABC):
    """`threads` never changes a result."""

    histories: Histories

    @abstractmethod
    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        """A new array with the score of each pair."""

    @abstractmethod
    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """For each of the request's users or items, a list of the others that are most like it."""

    def with_parts(self, histories: Histories, change: Callable[[Any], Any]) -> Self:
        """For other histories, with each scorer that it is made of, if any, changed."""
        return replace(self, histories=histories)

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Entries, threads: int
    ) -> Self:
        """A scorer for new histories, with some users or items solved for again.

        The histories decide how many users and items it has. `entries` has the pairs of `rows`.
        """
        return self.with_parts(
            histories, lambda p: p.fold_in(histories, side, rows, entries, threads)
        )

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        """A scorer of only some ascending users and items, with no array that has the others."""
        return self.with_parts(histories, lambda part: part.selected(histories, users, items))

    @property
    def ratings(self) -> "Scorer":
        """The part whose scores are predicted ratings, for a model that has any."""
        return self

    @property
    def item_factors(self) -> FactorRows | None:
        """The item factors that measure similarity, or None for a model without any."""
        return None

    def with_factors(self, change: Callable[[Any], Any]) -> "Scorer":
        """With each part that is `Factors` changed. By default there is none."""
        return self

    def with_described(
        self, histories: Histories, side: int, rows: Codes, threads: int
    ) -> "Scorer":
        """Fold in some ascending users or items that have features and no history."""
        nothing = Sparse.pattern(np.zeros(len(rows) + 1, np.int64), NO_CODES)
        return self.fold_in(histories, side, rows, Entries(nothing), threads)

    def vectors(self) -> tuple[Floats, Floats]:
        """For the users and the items, such that their inner products are the scores."""
        raise DataError(
            "this model's scores are no inner products, so it has no vectors: those of ImplicitMF, "
            "BiasedMF and the other factor models are"
        )

    def rank(self, request: Request, threads: int) -> Lists:
        """Exact lists."""
        if request.diversity:
            return self._diversified(request, threads)
        if request.caps:
            return capped(lambda part: self.rank(part, threads), request, request.caps)
        if (own := request.own_candidates) is None:
            return self.rank_catalogue(request, threads)
        pairs, size = own.items.take(own.rows), self.histories.size(ITEMS)
        scores = self.score_candidates(request.users, pairs, threads)
        return kernels.top_of_pairs(pairs, scores, size, request.filter, request.length, threads)

    def _diversified(self, request: Request, threads: int) -> Lists:
        if (items := self.item_factors) is None:
            raise DataError(
                Argument("diversity"),
                " compares items by their factors, and this model has none: Recommender, "
                "ImplicitMF, BiasedMF and the other factor models do",
            )
        length = request.length
        centre = items.of_base("centre", lambda _, rows: rows.mean(0, np.float64).astype("f4"))
        pool = min(max(_LEAST_POOL, 3 * length), items.size)
        parts = []
        for part in request._replace(length=pool, diversity=0).in_batches(_SCORES_AT_ONCE // pool):
            how = items.side, centre, request.diversity, length, threads
            parts.append(kernels.diversified(self.rank(part, threads), *how))
        return stacked(parts)

    def rank_similar(self, side: int, request: Request, threads: int) -> Lists:
        """`similar`, for a request whose lists may each have their own candidates."""
        if request.own_candidates is None:
            return self.similar(side, request, threads)
        size, parts = self.histories.size(side), []
        for part in request.in_batches(max(1, _SCORES_AT_ONCE // size)):
            parts.append(self.similar(side, part.with_others_excluded(size), threads))
        return stacked(parts)

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        """The score that lists give each entry of `candidates`, which has a row for each user."""
        return self.score(users.repeat(candidates.counts()), candidates.columns, threads)

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        """Lists that share their candidates. By default it scores every pair, in batches."""
        size, items = self.histories.size(ITEMS), request.shortlist
        items = np.arange(size, dtype=np.uint32) if items is None else items
        parts = []
        for part in request.in_batches(max(1, _SCORES_AT_ONCE // len(items))):
            users = part.users
            scores = self.score(users.repeat(len(items)), np.tile(items, len(users)), threads)
            parts.append(
                kernels.top_of_scores(scores, items, size, part.filter, part.length, threads)
            )
        return stacked(parts)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        """What each entry of the user's history adds to the score of one pair."""
        raise DataError(
            "UserKNN goes by other users' ratings, and has no explanations: all other models do"
        )

    def for_newcomer(self, history: Entries, threads: int, users: Codes | None = None) -> Self:
        """A scorer with the same items, whose only users have these rows of events.

        They keep the features of `users`, which are ascending codes in this scorer, or UNKNOWN.
        """
        scorer, alone = self, self.histories.of_newcomer(history, threads)
        rows = np.arange(history.size, dtype=np.uint32)
        if users is not None and (features := self.histories.features[USERS]) is not None:
            alone = alone.with_features(USERS, rows, features.take(users)).knowing(
                total=alone.total
            )
            scorer = cast(Self, self.with_factors(lambda part: part.with_features_of(users)))
        return scorer.fold_in(alone, USERS, rows, alone.pairs, threads)

    def answering(self, question: Question) -> "Scorer":
        """The scorer for one kind of list. By default one serves them all."""
        return self

    def updated(self, histories: Histories, users: Codes, items: Codes, threads: int) -> Self:
        """A scorer for longer histories, with some users and items solved for again.

        Items go before the users that are well known already, who would otherwise absorb what
        their ratings say of a new item.
        """

        def solve_users(scorer: Self, rows: Codes) -> Self:
            return scorer.fold_in(histories, USERS, rows, histories.of_users(rows), threads)

        def fresh(side: int, rows: Codes) -> Codes:
            known = self.histories.patched_counts[side].take(rows)
            return rows[known < _MOSTLY * histories.patched_counts[side].take(rows)]

        if not len(items):
            return solve_users(self, users)
        scorer = solve_users(self, first) if len(first := fresh(USERS, users)) else self
        by_item = histories.of_items(items, threads)
        # Small updates let a new item and its users settle on each other, so a large one does too.
        for _ in range(2 if len(fresh(ITEMS, items)) else 1):
            scorer = solve_users(scorer.fold_in(histories, ITEMS, items, by_item, threads), users)
        return scorer
