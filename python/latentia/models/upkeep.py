"""A fitted model with more rows, but no refit."""

from dataclasses import replace

import numpy as np

from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.errors import DataError, warn
from latentia.kernels.arrays import UNKNOWN
from latentia.models.fitted import Fitted

THIN = 20
"""An item with fewer ratings than this is solved again when it gets more."""


def updated(old: Fitted, new: Ratings, threads: int) -> Fitted:
    scale = old.scale.including(new.values)
    user_ids, users = old.users.extended(new.user_side.ids)
    item_ids, items = old.items.extended(new.item_side.ids)
    rows = users[new.user_side.codes], items[new.item_side.codes], new.values
    histories = old.histories.merged(*rows, (len(user_ids), len(item_ids)), threads)
    is_thin = old.histories.item_counts.take(items, mode="clip") < THIN
    scorer = old.scorer.updated(
        histories, users, items[is_thin | (items >= len(old.items))], threads
    )
    settings = old.settings | {"scale": scale[:2]}
    return replace(
        old, users=user_ids, items=item_ids, scorer=scorer, scale=scale, settings=settings
    )


def with_newcomer(fitted: Fitted, given: Ratings, threads: int) -> Fitted:
    """The same items, and a scorer whose only user has given these ratings."""
    fitted.scale.including(given.values)
    codes = fitted.items.translate(given.item_side.ids)[given.item_side.codes]
    if not (known := codes != UNKNOWN).all():
        first = given.items[~known].tolist()[0]
        missing = f"{(~known).sum():,} of {len(codes):,} items, such as {first!r}, are unknown"
        if not known.any():
            raise DataError(f"{missing} to the model, which leaves nothing to go on")
        warn(f"{missing} to the model and were left out")
    values = given.values[known].astype(np.float32)
    history = Sparse(np.array([0, len(values)]), codes[known], values)
    return replace(fitted, scorer=fitted.scorer.for_newcomer(history, threads))
