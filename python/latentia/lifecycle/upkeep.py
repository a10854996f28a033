"""A fitted model with more rows, but no refit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, USERS
from latentia.data.ids import Ids
from latentia.data.interactions import Interactions
from latentia.data.kinds import reading_for
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.merging import NewRows, merged
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.data.patched import Patched
from latentia.data.scale import RatingScale
from latentia.data.sparse import distinct
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Doubles
from latentia.lifecycle.arguments import Source
from latentia.lifecycle.fitted import Fitted
from latentia.training.data import TrainingData

GROWTH = 0.05
"""An item is solved again once this share of its ratings has come since it last was."""
_FAR_WEIGHT = 1000
"""Beside weights of this size, such as milliseconds played, a weight of 1 is next to nothing."""


def scaled(fitted: Fitted, new: Feedback) -> tuple[RatingScale | None, Doubles]:
    """The scale once it has new rows, and their values as the model takes them."""
    if fitted.scale is None or new.role != "rating":
        return fitted.scale, new.values
    return fitted.scale.including(new)


def _in_codes(
    ids: tuple[Ids, Ids], new: Feedback, values: Doubles
) -> tuple[tuple[Ids, Ids], NewRows]:
    """The ids with the new ones at their ends, and the rows in the codes of those."""
    user_ids, users = ids[USERS].extended(new.user_side.ids)
    item_ids, items = ids[ITEMS].extended(new.item_side.ids)
    for old, own, extended in zip(
        ids, (new.user_side.ids, new.item_side.ids), (user_ids, item_ids), strict=True
    ):
        if extended is not old:
            warn_of_lost_zeros(old, own)
    codes = users[new.user_side.codes], items[new.item_side.codes]
    return (user_ids, item_ids), NewRows(*codes, values, new)


def updated(
    old: Fitted,
    given: Source,
    takes_interactions: bool,
    check: Callable[[Feedback], None],
    threads: int,
) -> Fitted:
    """With rows of the kind that it was fitted on, or with interactions among its ratings.

    `check` refuses rows that the model cannot use.
    """
    either = old.scale is None or (takes_interactions and isinstance(given, Interactions))
    with reading_for(old.histories.kind_weights):
        rows = as_feedback(given) if either else as_ratings(given)
    check(rows)
    if (new := rows.log_under(old.histories.kind_weights)) is None:
        return old
    if old.scale is None and new.role == "rating":
        raise DataError(
            "this model was fitted on interactions, and these are ratings: pass "
            "Interactions(users, items), or fit anew"
        )
    scale, values = scaled(old, new)
    if (typical := old.typical_weight or 1) > _FAR_WEIGHT and (values == 1).all():
        warn(f"the new rows weigh 1, and the model's typically {typical:g}: give them weights too")
    column = (old.columns or {}).get("weight") if old.scale else None
    if column is not None and "rating" in rows.columns and rows.rating_weights is None:
        name = Argument(f"weight={column!r}")
        warn("the new ratings get the mean weight: the fit read its own with ", name)
    (user_ids, item_ids), coded = _in_codes((old.users, old.items), new, values)
    histories, changed = merged(old.histories, coded, threads)
    items, slots = distinct(coded.items)
    unsolved = old.unsolved or Patched.of(np.zeros(len(old.items), np.int64))
    waiting = unsolved.take(items) + np.bincount(slots[changed], minlength=len(items))
    is_due = waiting >= GROWTH * histories.patched_counts[ITEMS].take(items)
    due, unsolved = items[is_due], unsolved.with_rows(items, np.where(is_due, 0, waiting))
    scorer = old.scorer.updated(histories, distinct(coded.users[changed])[0], due, threads)
    return replace(
        old, users=user_ids, items=item_ids, scorer=scorer, scale=scale, unsolved=unsolved
    )


def with_interactions(
    data: TrainingData, ids: tuple[Ids, Ids], new: Interactions, are_carried: bool
) -> tuple[TrainingData, tuple[Ids, Ids]]:
    """Ratings for a fit, with these among them. Those that a start carries over need no check."""
    name = Argument("interactions=")
    if data.scale is None:
        raise DataError(name, " goes with ratings, and the data has none")
    histories, events = data.histories, new.log
    if histories.has_times != (events.sortable_times() is not None):
        warn("only one of the ratings and ", name, " has times, so none are used")
        histories = histories.with_events(histories.pairs._replace(times=None), data.sizes[ITEMS])
        events = events.without_times()
    all_ids, rows = _in_codes(ids, events, events.values)
    are_apart = rows.users.min() >= len(ids[USERS]) or rows.items.min() >= len(ids[ITEMS])
    if are_apart and not are_carried:
        raise DataError(name, " has none of the ratings' users or items: check its ids")
    log = merged(histories, rows, data.threads)[0]
    histories = log.with_events(log.require("a fit").whole, len(all_ids[ITEMS]), data.threads)
    return replace(data, histories=histories), all_ids
