"""The quality of lists."""

from dataclasses import dataclass, replace

import numpy as np

from latentia import kernels
from latentia.checks.arguments import real_number, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.sources import as_ratings
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.models.arguments import Source
from latentia.models.base import Model, require_model, state
from latentia.models.settings import thread_count
from latentia.scoring.lists import Request, empty_lists
from latentia.training.validation import HeldOut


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
    model: Model, test: Source, n: int = 10, threshold: float | None = None
) -> RankingEvaluation:
    """Rank all unseen items for each test user, and see where their relevant ones land.

    Args:
        model: A fitted model that has its histories.
        test: Ratings that it was not trained on, in any form that `fit` takes.
        n: The length of a list.
        threshold: A test rating of at least this is relevant. By default, the training mean.

    Returns:
        Precision, recall, NDCG and coverage, and the same for lists of the most rated items.

    Raises:
        DataError: No test rating is relevant, or nearly all users or items are unknown.
    """
    fitted, test = state(require_model(model)), as_ratings(test)
    n, threads = whole_number("n", n, 1, MAX_LIST), thread_count(model)
    threshold = (
        fitted.rating_scale.mean if threshold is None else real_number("threshold", threshold)
    )
    held_out = HeldOut(test, fitted.users, fitted.items)
    relevant = np.flatnonzero(test.values >= threshold)
    if not len(relevant):
        raise DataError(
            "no test rating reaches ", Argument(f"threshold={threshold:g}"), ": lower it"
        )
    _, first, owners, wanted = np.unique(
        test.user_side.codes[relevant], return_index=True, return_inverse=True, return_counts=True
    )
    catalogue, items = len(fitted.items), held_out.items[relevant]
    pairs = np.sort((owners << 32) + items)
    request = Request(
        held_out.users[relevant[first]],
        min(n, catalogue),
        fitted.histories.require("evaluate_ranking"),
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

    empty_lists(len(request.users), request.length)
    counts, nobody = (c.astype(np.float32) for c in (fitted.histories.item_counts, 0 * wanted))
    by_count = kernels.FactorForm(0, nobody, nobody[:, None][:, :0], counts, counts[:, None][:, :0])
    packed = kernels.Catalogue(by_count.item_biases, by_count.item_factors, None, 0)
    popular = measure(kernels.top(by_count, packed, request.filter, request.length, threads)[0])
    return replace(measure(fitted.scorer.rank(request, threads)[0]), popular=popular)
