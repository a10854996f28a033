"""Which test pairs a list should hold, and so which users need one."""

from typing import NamedTuple

import numpy as np

from latentia.checks.arguments import real_number
from latentia.data.feedback import Feedback
from latentia.data.histories import USERS, Histories
from latentia.data.ids import Ids
from latentia.data.interactions import Interactions
from latentia.data.parsing.columns import NoRatingsError
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.errors import Argument, DataError, warn
from latentia.evaluation.list_metrics import NEW
from latentia.kernels.arrays import Array, Codes, Counts
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.fitted import Fitted
from latentia.training.trials.validation import LARGE_SHARE, HeldOut


class NothingRelevantError(DataError):
    """The test rows leave no list to score."""


class Relevance(NamedTuple):
    users: Ids
    """The test users who have a relevant pair, new ones included."""
    history: Counts
    items: Ids
    """The model's items, followed by those that only the test rows have."""
    pairs: Sparse
    threshold: float | None
    trained_on: int | None


def history_lengths(histories: Histories, users: Codes) -> Counts:
    """Each user's number of items, or NEW if the model has neither items nor features of them."""
    counts = histories.patched_counts[USERS].take(users).astype(np.int64)
    return np.where((counts > 0) | histories.are_described(USERS, users), counts, NEW)


def relevance(
    fitted: Fitted, given: Source, threshold: float | None, seen: str, threads: int, checked: bool
) -> Relevance:
    """Find the relevant pairs. `seen` is as in `Purpose`. Our own folds need not be `checked`."""
    test, histories = _as_test_rows(fitted, given), fitted.histories
    threshold = _threshold(fitted, test, threshold)
    held_out = HeldOut(test, fitted.users, fitted.items, checked=checked)
    if seen != "included":
        histories.require("evaluate_ranking")
    again = None if histories.log is None else held_out.seen(histories.log.whole.rows, threads)
    history = history_lengths(histories, held_out.users)
    kept = _relevant_rows(test, is_known := history != NEW, again, seen, threshold)
    if checked and (unknown := np.count_nonzero(~is_known)) >= LARGE_SHARE * len(test):
        warn(
            f"{unknown / len(test):.0%} of the test rows ({unknown:,} of {len(test):,}) have a "
            "user that the model has not seen, and are left out of all figures but by_history"
        )
    if again is not None and len(again) and isinstance(test, Ratings):  # Interactions may recur.
        effect = "do not count as relevant" if seen == "left out" else "flatter its lists"
        warn(f"the model was trained on {len(again):,} of {len(test):,} test pairs, which {effect}")

    users, owners = test.user_side.take(rows := np.flatnonzero(kept))
    items, codes = fitted.items.extended(test.item_side.ids)
    columns, lengths = codes[test.item_side.codes[rows]], np.empty(len(users), np.int64)
    lengths[owners] = history[rows]
    pairs = Sparse.group(owners, columns, test.values[rows], len(users), threads)
    return Relevance(users, lengths, items, pairs, threshold, None if again is None else len(again))


def _as_test_rows(fitted: Fitted, test: Source) -> Feedback:
    """Ambiguous data, such as a sparse matrix, is read as the kind that the model was given."""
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
    test: Feedback, is_known: Array, again: Array | None, seen: str, threshold: float | None
) -> Array:
    """A mask of the relevant test rows. `again` has the rows whose pair was trained on."""
    kept = np.full(len(test), seen != "only")

    def require(*problem: str) -> None:
        if not (kept & is_known).any():
            raise NothingRelevantError(*problem)

    if not is_known.any():
        raise NothingRelevantError(
            "the model has a history for no test user, so no pair is relevant: check the ids, or ",
            *("split with ", Argument("by='per_user'")),
        )
    if again is not None:
        kept[again] = seen != "left out"
    if seen == "only":
        require("no test pair repeats a training pair, as ", Argument("only_seen=True"), " needs")
    require(
        "the model was trained on every test pair whose user it knows, so none is relevant: "
        "split the rows before the fit"
    )
    if threshold is not None:
        kept &= test.values >= threshold
        problem = "no unseen test rating of a known user reaches "
        require(problem, Argument(f"threshold={threshold:g}"), ": lower it")
    if isinstance(test, Interactions):
        kept &= test.values > 0
        require("every unseen test pair nets out to zero or less, so none is relevant")
    return kept
