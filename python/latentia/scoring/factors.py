"""The scorer of every factor model: `offset + b_u + b_i + p_u . q_i`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.io.schema import CONSTANT, Rule, number, stored
from latentia.kernels import Lists
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats
from latentia.scoring import defaults
from latentia.scoring.fold_in.priors import NormalPrior
from latentia.scoring.lists import Request
from latentia.scoring.rows import FactorRows, row_lengths
from latentia.scoring.scorer import Scorer
from latentia.scoring.similarity import Comparer

_PACKING = 20
"""Packing an item for lists takes about as long as scoring it this many times."""
KEYS: dict[str, Rule] = {
    "users": FactorRows,
    "items": FactorRows,
    "offset": number(),
    "mean": number(),
    "support": CONSTANT,
    "shrinkage": CONSTANT,
}


@stored("factors", **KEYS)
@dataclass(frozen=True, eq=False)
class Factors(Scorer):
    """With no factors at all, it is the baseline."""

    users: FactorRows
    items: FactorRows
    offset: float = 0.0
    mean: float = 0.0
    """A pair with an unknown side scores this, plus the bias of its known side."""
    support: float = defaults.SUPPORT
    shrinkage: float = defaults.SHRINKAGE

    def sides(self, side: int) -> tuple[FactorRows, FactorRows]:
        """The rows of one side, and then those opposite."""
        return (self.users, self.items) if side == USERS else (self.items, self.users)

    @property
    def item_factors(self) -> FactorRows | None:
        return self.items if len(self.items.cold_start) else None

    def vectors(self) -> tuple[Floats, Floats]:
        users, items = self.users, self.items
        return (
            np.column_stack(
                (users.factors, users.biases + self.offset, np.ones_like(users.biases))
            ),
            np.column_stack((items.factors, np.ones_like(items.biases), items.biases)),
        )

    def score(self, users: Codes, items: Codes, threads: int) -> Doubles:
        form = kernels.FactorForm(self.offset, self.users.side, self.items.side)
        return kernels.predict(form, self.mean, users, items, threads)

    def _user_length(self) -> float:
        """A typical norm of user factors, by which the catalogue sorts promising items first."""
        users = self.users.patched_factors.base[:256]
        return self.items.of_base("user length", lambda *_: 0.5 * float(row_lengths(users).mean()))

    def listed_items(self, lists: int) -> FactorRows:
        """The item rows. Patched items are scored one by one, so many lists repay a merge."""
        items = self.items
        patch = items.side.patch
        return items.whole if patch and lists * len(patch.codes) > _PACKING * items.size else items

    def listing_form(self, codes: Codes) -> kernels.FactorForm:
        """With a row for each of some users, only to be read. Unknown ones have the cold start."""
        biases, factors, patch = self.users.side
        if len(codes) == 1 and patch is None and (row := codes.item()) < len(biases):
            users = kernels.Side(biases[row : row + 1], factors[row : row + 1])  # The usual call.
        else:
            users = self.users.at(codes)
        return kernels.FactorForm(self.offset, users, self.listed_items(len(codes)).side)

    def score_candidates(self, users: Codes, candidates: Sparse, threads: int) -> Doubles:
        return kernels.predict(
            self.listing_form(users), 0, candidates.rows(), candidates.columns, threads
        )

    def rank_catalogue(self, request: Request, threads: int) -> Lists:
        form, items = self.listing_form(request.users), self.listed_items(len(request.users))

        def pack(chosen: Codes | None) -> kernels.Catalogue:
            def make(*_: Floats) -> kernels.Catalogue:
                return kernels.Catalogue(form.items, chosen, self._user_length())

            return items.of_base("catalogue", make) if chosen is None else make()

        catalogue = request.catalogue(self.items, pack)
        return kernels.top(form, catalogue, request.filter, request.length, threads)

    def comparer(self, similarity: str, shrinkage: float) -> Comparer:
        """Compares users or items by their ratings, with these biases as the baseline."""
        baseline = self.histories, self.mean, self.users.biases, self.items.biases
        return self.cached(
            (similarity, shrinkage), lambda: Comparer(*baseline, similarity, shrinkage)
        )

    def effective_counts(self, side: int, rows: Codes, counts: Counts) -> Array:
        """The counts, plus a typical history's length times the trust in each row's features."""
        if (mapped := self.sides(side)[0].feature_map) is None:
            return counts
        described = self.histories.are_described(side, rows)
        return np.asarray(counts + mapped.typical_count * mapped.trust(rows, described, counts))

    def similar(self, side: int, request: Request, threads: int) -> Lists:
        """By the cosine of the factors around the cold start, shrunk for rows with few ratings."""
        own, counts = self.sides(side)[0], self.histories.patched_counts[side]
        if not len(own.cold_start):
            return self.comparer("baseline", self.shrinkage).nearest(side, request, threads)

        def directions(factors: Floats) -> kernels.Side:
            factors = factors - own.cold_start
            lengths = row_lengths(factors)
            factors /= np.where(lengths > 0, lengths, 1)[:, None]
            return kernels.Side(np.zeros(len(factors), np.float32), factors)

        def shrunk(factors: Floats, rows: Codes, own_counts: Counts) -> kernels.Side:
            result, seen = directions(factors), self.effective_counts(side, rows, own_counts)
            result.factors[:] *= (seen / (seen + self.support)).astype(np.float32)[:, None]
            return result

        def pack(_: Floats, factors: Floats) -> tuple[kernels.Side, kernels.Catalogue]:
            """Uses only unpatched arrays, since models with other patches share the result."""
            size = min(len(factors), len(counts.base))
            rows = np.arange(size, dtype=np.uint32)
            packed = shrunk(factors[:size], rows, counts.base[:size])
            return packed, kernels.Catalogue(packed, None, 1)

        everyone, whole = own.of_base("directions", pack, counts.base)
        if len(changed := np.union1d(own.patched_biases.rows, counts.rows)):
            late = shrunk(own.at(changed).factors, changed, counts.take(changed))
            everyone = everyone._replace(patch=kernels.Patch(changed, *late[:2]))
        catalogue = request._replace(candidates=None).catalogue(
            self, lambda chosen: whole if chosen is None else kernels.Catalogue(everyone, chosen, 1)
        )
        form = kernels.FactorForm(0, directions(own.at(request.users).factors), everyone)
        others = request.filter_of_others(own.size)
        return kernels.top(form, catalogue, others, request.length, threads)

    def contributions(self, user: Codes, item: Codes) -> Doubles:
        return self.contributions_of(self.histories.of_users(user, "explain"), user, item)

    def contributions_of(self, history: Entries, user: Codes, item: Codes) -> Doubles:
        """Each entry's part of the score, by the equations that fold in the user's row."""
        own = self.users.take(user)
        return own.solver.contributions(
            self.histories.scaled(history), self.offset, own, self.items, item
        )

    def fold_in(
        self, histories: Histories, side: int, rows: Codes, entries: Entries, threads: int
    ) -> Self:
        own, other = self.sides(side)
        other, size = other.grown(histories.size(1 - side)), histories.size(side)
        mapped = own.feature_map
        centres = mapped.centres(histories, side, rows, threads) if mapped else None
        entries = histories.scaled(entries)
        solved = own.solver.solving(rows).solve(entries, self.offset, own, other, threads, centres)
        if not np.isfinite(solved[1]).all():
            raise DataError("these rows are too unlike those of the fit to be taken in: fit anew")
        if size < own.size:  # Only newcomers are left, and they replace all users.
            own = FactorRows.of(*solved, own.cold_start, own.solver)
        else:
            own = own.grown(size).with_rows(rows, *solved, threads)
        users, items = (own, other) if side == USERS else (other, own)
        return replace(self, histories=histories, users=users, items=items)

    def selected(self, histories: Histories, users: Codes, items: Codes) -> Self:
        """An UNKNOWN user or item gets the cold-start row."""
        sides = [
            replace(own.take(rows), feature_map=own.feature_map and own.feature_map.selected(rows))
            for own, rows in ((self.users, users), (self.items, items))
        ]
        return replace(self, histories=histories, users=sides[USERS], items=sides[ITEMS])

    def with_factors(self, change: Callable[["Factors"], "Factors"]) -> "Factors":
        return change(self)

    def with_side(self, side: int, rows: FactorRows) -> Self:
        return replace(self, users=rows) if side == USERS else replace(self, items=rows)

    def of_users(self, rows: Codes) -> Self:
        """Only some users, and no histories: what a worker on a cluster is sent."""
        counts = Histories.of_counts(self.histories.user_counts[rows], self.histories.item_counts)
        return replace(self, histories=counts, users=self.users.take(rows))

    def with_features_of(self, users: Codes) -> Self:
        """For histories whose users stand for these ascending ones, yet to be solved for."""
        mapped = self.users.feature_map
        return self.with_side(
            USERS, replace(self.users, feature_map=mapped and mapped.selected(users))
        )

    def for_newcomer(self, history: Entries, threads: int, users: Codes | None = None) -> Self:
        self._user_length()  # The newcomer shares the catalogue, and may not be typical.
        return super().for_newcomer(history, threads, users)

    def check(self) -> None:
        for side in USERS, ITEMS:
            own, other = self.sides(side)
            own.check_against(other, self.histories.size(side), self.histories.features[side])


def takes_weights(scorer: Scorer) -> bool:
    """Whether it folds in ratings by their weights."""
    return isinstance(scorer, Factors) and isinstance(scorer.users.solver, NormalPrior)
