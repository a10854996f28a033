"""Someone whom the model does not know, from what `recommend_for` is told of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.data.entries import Entries
from latentia.data.feedback import Feedback
from latentia.data.interactions import Interactions
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.frames import is_frame
from latentia.data.parsing.sequences import is_pandas, is_single
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse
from latentia.errors import DataError, warn
from latentia.kernels.arrays import UNKNOWN
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.upkeep import scaled


def with_newcomer(
    fitted: Fitted, given: object, needs_ratings: bool, threads: int
) -> Fitted | None:
    """The same items, and a scorer whose only user is the newcomer. None if nothing is known."""
    if (rows := _rows(fitted, given, needs_ratings)) is None:
        return None
    values = scaled(fitted, rows)[1]
    codes = rows.item_side.codes_in(fitted.items)
    if not (known := codes != UNKNOWN).all():
        warn_of_lost_zeros(fitted.items, rows.item_side.ids)
        first = rows.items[~known].tolist()[0]
        missing = f"{(~known).sum():,} of {len(codes):,} items, such as {first!r}, are unknown"
        if needs_ratings and not known.any():
            raise DataError(f"{missing} to the model, which leaves nothing to go on")
        warn(f"{missing} to the model and were left out")
    if not known.any():
        return None
    history = Sparse(np.array([0, known.sum()]), codes[known], values[known].astype(np.float32))
    return replace(fitted, scorer=fitted.scorer.for_newcomer(Entries(history), threads))


def _rows(fitted: Fitted, given: Any, needs_ratings: bool) -> Feedback | None:
    """As data of the kind that the model was fitted on."""
    if is_pandas(given, "Series"):
        # A column of a frame is indexed by row numbers, which are no items.
        numbered = given.index.name is None and given.index.dtype.kind in "iu"
        if numbered and (not needs_ratings or is_name_of(given.name, "item", "rating")):
            given = given.tolist() if is_name_of(given.name, "item") else None
        else:
            return _of_kind(fitted, given.index.tolist(), given.tolist())
    if isinstance(given, Mapping) and (given or not needs_ratings):
        return _of_kind(fitted, list(given), list(given.values())) if given else None
    if needs_ratings:
        raise DataError("someone new is given as a dict {item: rating} with at least one entry")
    if given is None or is_frame(given) or isinstance(given, Feedback):
        raise DataError(
            "someone new is given as a list of items, or a dict of their ratings or weights"
        )
    if not (items := [given] if is_single(given) else list(given)):
        return None
    chosen = Interactions(np.zeros(len(items), int), items)
    if fitted.scale is None:
        weights = chosen.values * (fitted.typical_weight or 1)
        return Interactions.from_sides(chosen.user_side, chosen.item_side, weights, None)
    # An item that comes without a rating counts as one that they liked.
    liked = np.full(len(chosen), (fitted.scale.mean + fitted.scale.high) / 2)
    return Ratings.from_sides(chosen.user_side, chosen.item_side, liked, None)


def _of_kind(fitted: Fitted, items: list[Any], values: list[Any]) -> Feedback:
    return (Interactions if fitted.scale is None else Ratings)(
        np.zeros(len(items), int), items, values
    )
