"""The quality of one list for each test user, from a model or from a frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from latentia.checks.arguments import whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.parsing.frames import Frame, in_memory, is_frame
from latentia.errors import Argument, DataError, warn
from latentia.evaluation.list_frames import Listed, as_matrix, columns_of
from latentia.evaluation.list_metrics import NEW, ListQuality, Tally
from latentia.evaluation.relevance import relevance
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.feature_sources import FeatureSource
from latentia.lifecycle.lists import Purpose
from latentia.lifecycle.settings import thread_count
from latentia.models.base.model import Model, require_model
from latentia.models.base.serving import install, state
from latentia.models.popular import Popular
from latentia.scoring.popularity import Popularity
from latentia.scoring.results import Recommendations

_NOT_FILTERS = "self", "users", "n", "unknown", "clip"
"""The parameters of `recommend` that are not filters."""


@dataclass(frozen=True)
class RankingEvaluation(ListQuality):
    """Means over the known `users` who have a relevant test pair, at the length `n`."""

    threshold: float | None
    """The lowest relevant rating, or None if relevance did not depend on ratings."""
    trained_on: int | None
    """How many test pairs were in the training data. None if the model does not hold that data."""


@within_memory
def evaluate_ranking(
    model: Model | Frame | Recommendations,
    test: Source,
    n: int = 10,
    threshold: float | None = None,
    *,
    train: Source | None = None,
    item_attributes: FeatureSource | None = None,
    **filters: object,
) -> RankingEvaluation:
    """Measure top-n accuracy: how high each test user's relevant items rank in their list.

    A test pair is relevant if the model was not trained on it, and its rating, if it has one,
    reaches the threshold. The weights of a pair's interactions must add up to more than zero. A
    pair counts even if its item cannot be listed, because the model lacks it or a filter leaves it
    out. Users who are new in the test rows count only in `by_history`.

    Args:
        model: A fitted model that has its histories. Or the lists of any system, as a frame of
            `user`, `item` and `rank`, in which a user without a list scores zero.
        test: Ratings or interactions, in any form that `fit` takes.
        n: The length of a list.
        threshold: The lowest relevant rating. By default the training mean, or any rating if the
            training rows are interactions.
        train: With a frame of lists, the rows that were known when they were made.
        item_attributes: With a frame of lists, the table for `where` and `max_per`.
        filters: Those of `recommend`, such as `candidates`, `exclude` or `diversity`. With
            `include_seen`, items from a user's history are relevant too, and with `only_seen`
            only those are. A frame is scored as it is, and only `Popular`'s lists are filtered.

    Returns:
        NDCG and the other metrics: overall, with intervals, for each user and by the length of
        their history. `popular` has the same for the lists of `Popular`.

    Raises:
        DataError: No pair is relevant, the user and item columns are swapped, there is a
            `threshold` and no ratings, or a frame has no usable ranks or none of the test users.
    """
    n, filters = whole_number("n", n, 1, MAX_LIST), checked_filters(filters)
    lists: Any = model
    if not isinstance(lists, Recommendations) and not is_frame(lists):
        for name, given in ("train", train), ("item_attributes", item_attributes):
            if given is not None:
                raise DataError(Argument(name), " has no effect with a model, which has its own")
        return score_lists(require_model(lists), test, n, filters, threshold)
    if train is None:
        raise DataError(
            *("a frame of lists needs ", Argument("train="), ", the rows that were known when "),
            "they were made: those say what each user had seen, and what was popular",
        )
    if filters.get("diversity"):
        raise DataError(Argument("diversity"), " has no effect on a frame of lists")
    listed = columns_of(lists)
    popular = Popular().fit(train).set_item_attributes(item_attributes)
    return score_lists(popular, test, n, filters, threshold, listed)


def checked_filters(filters: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments for `recommend`, in a form that several calls can read."""
    known = [name for name in signature(Model.recommend).parameters if name not in _NOT_FILTERS]
    if unknown := filters.keys() - known:
        problem = f" is no argument here, and none of the filters {', '.join(known)}"
        raise DataError(Argument(min(unknown)), problem)
    return {
        name: in_memory(each) if is_frame(each) else [*each] if isinstance(each, Iterator) else each
        for name, each in filters.items()
    }


def score_lists(
    model: Model,
    test: Source,
    n: int,
    filters: Mapping[str, Any],
    threshold: float | None = None,
    listed: Listed | None = None,
    checked: bool = True,
) -> RankingEvaluation:
    """Score the model's lists. Or score `listed`, and then `model` is the `Popular` baseline."""
    fitted, threads = state(model), thread_count(model)
    purpose = Purpose.of("new", filters.get("include_seen", False), filters.get("only_seen", False))
    wanted = relevance(fitted, test, threshold, purpose.seen, threads, checked)
    users, is_known = wanted.users, wanted.history != NEW

    def lists_of(each: Model, **changes: Any) -> Codes:
        found = each.recommend(users.labels, n, **{**filters, **changes})
        return as_matrix(columns_of(found), users, wanted.items, n, threads)

    if listed is None:
        baseline: Model = Popular(threads=model.threads)
        install(baseline, replace(fitted, scorer=Popularity.of(fitted.histories)))
        lists = lists_of(model)
    else:
        baseline, lists = model, as_matrix(listed, users, wanted.items, n, threads)
        _check_ids_match(lists[is_known], len(wanted.items))
    tally = Tally(users.labels, wanted.history, is_known, fitted.histories.item_counts, n)
    tally.add(np.arange(len(users)), lists, lists_of(baseline, diversity=0), wanted.pairs)
    return tally.result(RankingEvaluation, threshold=wanted.threshold, trained_on=wanted.trained_on)


def _check_ids_match(lists: Codes, items: int) -> None:
    """Ids in another form than the data's would look like a system that finds nothing."""
    if (absent := np.count_nonzero((lists == UNKNOWN).all(1))) == len(lists):
        raise DataError("the lists are for none of the known test users: check their user ids")
    if not (lists < items).any():
        raise DataError("the lists have no item of the training or test rows: check their item ids")
    if absent:
        warn(f"{absent:,} of {len(lists):,} known test users have no list, and score zero")
