"""The quality of lists."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.checks.arguments import real_number, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.sources import as_ratings
from latentia.errors import DataError
from latentia.fitted import Rows
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.metrics import HeldOut
from latentia.models.base import Model, require_model
from latentia.serving.lists import Request, by_factors


@dataclass(frozen=True)
class RankingEvaluation:
    """Means over the `users` who have a relevant test rating, at the length `n`."""

    precision: float
    recall: float
    ndcg: float
    coverage: float
    """The share of the catalogue that is in some list."""
    users: int
    n: int
    threshold: float
    popular: "RankingEvaluation | None" = None
    """The same for lists of the most rated items that each user has not seen."""


@within_memory
def evaluate_ranking(
    model: Model, test: Any, n: int = 10, threshold: float | None = None
) -> RankingEvaluation:
    """Rank all unseen items for each test user, and see where their relevant ones land.

    Args:
        threshold: A test rating of at least this is relevant. By default, the training mean.
    """
    fitted, test = require_model(model)._fitted, as_ratings(test)
    n, threads = whole_number("n", n, 1, MAX_LIST), model._threads()
    threshold = fitted.mean if threshold is None else real_number("threshold", threshold)
    held_out = HeldOut(test, fitted.users.ids, fitted.items.ids)
    relevant = np.flatnonzero(test.values >= threshold)
    if not len(relevant):
        raise DataError(f"no test rating reaches threshold={threshold:g}: pass a lower one")
    _, first, owners, wanted = np.unique(
        test.user_side.codes[relevant], return_index=True, return_inverse=True, return_counts=True
    )
    catalogue, items = len(fitted.items.ids), held_out.items[relevant]
    pairs = np.sort((owners << 32) + items)
    request = Request(
        held_out.users[relevant[first]], min(n, catalogue), fitted.ratings("evaluate_ranking")
    )

    def measure(lists: Codes) -> RankingEvaluation:
        listed = (np.arange(len(lists))[:, None] << 32) + lists
        hits = (pairs.take(np.searchsorted(pairs, listed), mode="clip") == listed) & (
            lists != UNKNOWN
        )
        gains = 1 / np.log2(np.arange(2, 2 + min(n, max(catalogue, wanted.max()))))
        ideal = np.cumsum(gains)[np.minimum(wanted, n) - 1]
        return RankingEvaluation(
            float(hits.sum(1).mean() / n),
            float((hits.sum(1) / wanted).mean()),
            float(((hits * gains[: hits.shape[1]]).sum(1) / ideal).mean()),
            len(np.unique(lists[lists != UNKNOWN])) / catalogue,
            len(lists),
            n,
            threshold,
        )

    def scored_by_count(rows: Rows, weight: int) -> Rows:
        biases = (weight * rows.counts).astype(np.float32)
        return Rows(rows.ids, rows.counts, biases, np.empty((len(biases), 0), np.float32))

    by_count = replace(
        fitted, users=scored_by_count(fitted.users, 0), items=scored_by_count(fitted.items, 1)
    )
    popular = measure(by_factors(by_count, request, 0, threads)[0])
    return replace(measure(model._lists(fitted, request, threads)[0]), popular=popular)
