"""A fitted model with more rows, but no refit."""

from dataclasses import replace

import numpy as np

from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS
from latentia.data.merging import NewRows, merged
from latentia.data.patched import Patched
from latentia.data.scale import RatingScale
from latentia.kernels.arrays import Doubles
from latentia.models.fitted import Fitted

GROWTH = 0.05
"""An item is solved again once this share of its ratings has come since it last was."""


def scaled(fitted: Fitted, new: Feedback) -> tuple[RatingScale | None, Doubles]:
    """The scale once it has new rows, and their values as the model takes them."""
    return (None, new.values) if fitted.scale is None else fitted.scale.including(new)


def updated(old: Fitted, new: Feedback, threads: int) -> Fitted:
    """`new` is of the kind that the model was fitted on."""
    scale, values = scaled(old, new)
    user_ids, users = old.users.extended(new.user_side.ids)
    item_ids, items = old.items.extended(new.item_side.ids)
    rows = NewRows(users[new.user_side.codes], items[new.item_side.codes], values, new)
    histories, changed = merged(old.histories, rows, threads, adding=scale is None)
    items, slots = np.unique(rows.items, return_inverse=True)
    unsolved = old.unsolved or Patched.of(np.zeros(len(old.items), np.int64))
    waiting = unsolved.take(items) + np.bincount(slots[changed], minlength=len(items))
    is_due = waiting >= GROWTH * histories.patched_counts(ITEMS).take(items)
    due, unsolved = items[is_due], unsolved.with_rows(items, np.where(is_due, 0, waiting))
    scorer = old.scorer.updated(histories, np.unique(rows.users[changed]), due, threads)
    return replace(
        old, users=user_ids, items=item_ids, scorer=scorer, scale=scale, unsolved=unsolved
    )
