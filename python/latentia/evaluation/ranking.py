"""The quality of lists."""

from dataclasses import dataclass, replace

import numpy as np

from latentia.checks.arguments import flag, real_number, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.checks.record import Record
from latentia.data.feedback import Feedback
from latentia.data.histories import USERS, Histories
from latentia.data.interactions import Interactions
from latentia.data.parsing.columns import NoRatingsError
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.data.table import Table
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.lifecycle import filters
from latentia.lifecycle.arguments import Asked, Source
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.settings import thread_count
from latentia.models.base.model import Model, require_model
from latentia.models.base.serving import state
from latentia.scoring.lists import empty_lists
from latentia.scoring.popularity import Popularity
from latentia.training.trials import list_quality
from latentia.training.trials.validation import LARGE_SHARE, HeldOut, figure_columns


@dataclass(frozen=True)
class RankingEvaluation(Record, Table):
    """Means over the `users` who have a relevant test pair, at the length `n`.

    As a table it has one row for the model's lists, and one for the popular ones.
    """

    precision: float
    recall: float
    ndcg: float
    coverage: float
    """The share of the catalogue that is in some list."""
    users: int
    n: int
    threshold: float | None
    """None if no rating was needed to be relevant."""
    trained_on: int | None
    """How many test pairs the model was given. None if it has no histories to tell by."""
    popular: "RankingEvaluation | None" = None
    """The same for lists of the most rated items, under the same filters."""

    def arrays(self) -> dict[str, Array]:
        return beside_popular(self)


def beside_popular(result: Record) -> dict[str, Array]:
    """The columns of a table with the figures of a model's lists, and those of its `popular`."""
    results = {"model": result} | ({"popular": result["popular"]} if result["popular"] else {})
    rows = [{k: v for k, v in r.items() if k != "popular"} for r in results.values()]
    return {"lists": np.array(list(results), object)} | figure_columns(rows)


@within_memory
def evaluate_ranking(
    model: Model,
    test: Source,
    n: int = 10,
    threshold: float | None = None,
    *,
    candidates: filters.Items = None,
    exclude: filters.Items = None,
    min_ratings: int = 1,
    include_seen: bool = False,
    diversity: float = 0,
) -> RankingEvaluation:
    """Make a list for each test user, and see where their relevant items land.

    A test pair is relevant if the model knows its user, was not trained on the pair, and its
    rating, if it has one, reaches the threshold. Interactions must net out above zero. A pair
    counts even if its item cannot be listed, because the model lacks it or a filter leaves it out.

    Args:
        model: A fitted model that has its histories.
        test: Ratings or interactions, in any form that `fit` takes.
        n: The length of a list.
        threshold: The lowest relevant rating. By default the training mean, or any rating if the
            model was fitted on interactions.
        candidates, exclude, min_ratings, diversity: As for `recommend`.
        include_seen: Whether items from a user's history may be listed and be relevant, as for
            things that people buy again.

    Returns:
        Precision, recall, NDCG and coverage, and the same for lists of the most rated items.

    Raises:
        DataError: No pair is relevant, the user and item columns are swapped, or there is a
            `threshold` and no ratings.
    """
    fitted, threads = state(require_model(model)), thread_count(model)
    test, n = _as_test_rows(fitted, test), whole_number("n", n, 1, MAX_LIST)
    threshold, histories = _threshold(fitted, test, threshold), fitted.histories
    held_out = HeldOut(test, fitted.users, fitted.items)
    if not flag("include_seen", include_seen):
        histories.require("evaluate_ranking")
    seen = None if histories.log is None else held_out.seen(histories.log.whole.rows, threads)
    rows = _relevant_rows(held_out, histories, None if include_seen else seen, threshold)
    if isinstance(test, Interactions) and not len(rows := rows[test.values[rows] > 0]):
        raise DataError("every unseen test pair nets out to zero or less, so none is relevant")
    if seen is not None and len(seen) and isinstance(test, Ratings):  # Interactions may recur.
        effect = "flatter its lists" if include_seen else "do not count as relevant"
        warn(f"the model was trained on {len(seen):,} of {len(test):,} test pairs, which {effect}")

    users, owners = np.unique(held_out.users[rows], return_inverse=True)
    relevant = Sparse.group(
        owners.astype(np.uint32), held_out.items[rows], test.values[rows], len(users), threads
    )
    asked = Asked(fitted.users, users, fitted.users.take(users))
    request = filters.request(
        fitted, asked, n, candidates, exclude, min_ratings, diversity=diversity
    )
    request = request._replace(seen=None if include_seen else histories)

    def measure(lists: Codes) -> RankingEvaluation:
        hits = list_quality.hits(lists, relevant).sum(1)
        return RankingEvaluation(
            precision=float(hits.mean() / n),
            recall=float((hits / relevant.counts()).mean()),
            ndcg=float(list_quality.ndcg(lists, relevant, n).mean()),
            coverage=len(np.unique(lists[lists != UNKNOWN])) / len(fitted.items),
            users=len(users),
            n=n,
            threshold=threshold,
            trained_on=None if seen is None else len(seen),
        )

    empty = empty_lists(len(users), request.length)
    most_rated = Popularity.of(histories.without_rows())
    popular = measure((empty or most_rated.rank(request._replace(diversity=0), threads))[0])
    scorer = fitted.scorer.answering("any" if include_seen else "new")
    return replace(measure((empty or scorer.rank(request, threads))[0]), popular=popular)


def _as_test_rows(fitted: Fitted, test: Source) -> Feedback:
    """What could be either kind, such as a sparse matrix, is the kind that the model was given."""
    if fitted.scale is None or isinstance(test, Interactions):
        return as_feedback(test)
    try:
        return as_ratings(test)
    except NoRatingsError:
        interactions = as_feedback(test)
    warn(
        "found no rating column in the test rows, so disliked items count as relevant too: pass "
        "Ratings.from_frame(frame, rating=...), or Interactions.from_frame(frame) if there is none"
    )
    return interactions


def _threshold(fitted: Fitted, test: Feedback, given: float | None) -> float | None:
    if given is None:
        return fitted.scale.mean if fitted.scale and isinstance(test, Ratings) else None
    if not isinstance(test, Ratings):
        raise DataError(
            Argument("threshold"), " is for ratings, and these test rows have none: leave it out"
        )
    return real_number("threshold", given)


def _relevant_rows(
    held_out: HeldOut, histories: Histories, seen: Array | None, threshold: float | None
) -> Array:
    kept = histories.patched_counts[USERS].take(held_out.users) > 0
    kept |= histories.are_described(USERS, held_out.users)
    total, unknown = len(kept), np.count_nonzero(~kept)
    if unknown == total:
        raise DataError(
            "the model has a history for no test user, so no pair is relevant: check the ids, or "
            "split with by='per_user'"
        )
    if seen is not None:
        kept[seen] = False
    if not kept.any():
        raise DataError(
            "the model was trained on every test pair whose user it knows, so none is relevant: "
            "split the rows before the fit"
        )
    if threshold is not None and not (kept := kept & (held_out.values >= threshold)).any():
        raise DataError(
            "no unseen test rating of a known user reaches ",
            Argument(f"threshold={threshold:g}"),
            ": lower it",
        )
    if unknown >= LARGE_SHARE * total:
        warn(
            f"{unknown / total:.0%} of the test rows ({unknown:,} of {total:,}) have a user that "
            "the model has not seen, and are left out"
        )
    return np.flatnonzero(kept)
