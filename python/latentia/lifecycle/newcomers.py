"""What a call is told of its users, as sessions: the history of someone new, or `after`."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.feedback import Feedback
from latentia.data.ids import encode
from latentia.data.interactions import Interactions
from latentia.data.kinds import recoded, weighted
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.frames import Frame, is_frame
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.sequences import as_column, is_pandas, is_single
from latentia.data.parsing.sources import as_feedback
from latentia.data.ratings import Ratings
from latentia.data.sparse import Sparse, starts_of
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts
from latentia.lifecycle import filters
from latentia.lifecycle.arguments import Asked, ManyIds, OneId, asked_for
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.sessions import Sessions
from latentia.lifecycle.upkeep import scaled
from latentia.scoring.factors import takes_weights

After = OneId | ManyIds | Mapping[Any, ManyIds | str] | Frame | Feedback | None
"""One user's items, oldest first; or those of many, as `{user: items}` or a table of events."""

_AFTER = Argument("after")
_SOMEONE_NEW = np.array([UNKNOWN], np.uint32)


def of_newcomer(fitted: Fitted, given: Any, needs_ratings: bool, in_order: bool) -> Sessions:
    """A session from the first argument of `recommend_for`. If `in_order`, it needs no ratings."""
    items, values = given, None
    if is_pandas(given, "Series"):
        # A column of a frame is indexed by row numbers, which are no items.
        numbered = given.index.name is None and given.index.dtype.kind in "iu"
        if numbered and (not needs_ratings or is_name_of(given.name, "item", "rating")):
            items = given if is_name_of(given.name, "item") else None
        else:
            items, values = given.index.tolist(), given.tolist()
    elif isinstance(given, Mapping):
        items, values = list(given), list(given.values()) or None
    if values is not None:
        kind = Interactions if fitted.scale is None else Ratings
        rows = kind(np.zeros(len(items), int), items, values)
        items, values = rows.items, scaled(fitted, rows)[1]
    elif needs_ratings and not in_order:
        raise DataError("someone new is given as a dict {item: rating} with at least one entry")
    elif items is None or _is_table(items):
        raise DataError(
            "someone new is given as a list of items, or a dict of their ratings or weights"
        )
    elif in_order:
        _require_order(items)
    return _of_items(fitted, _SOMEONE_NEW, None, items, values, needs_ratings)


def of_after(
    fitted: Fitted, users: Any, after: Any, unknown: str, needs_ratings: bool
) -> tuple[Asked | None, Sessions | None]:
    """Whom `recommend_next` is asked about, which is None for a visitor, and their sessions."""
    asked = None if users is None else asked_for(fitted.users, users, unknown)
    if after is None:
        if asked is None:
            raise DataError("give ", Argument("users"), ", ", _AFTER, " or both")
        return asked, None
    if is_pandas(after, "Series") and len(after) and not is_single(after.iloc[0]):
        after = filters.items_by_user(after.index.tolist(), after.tolist())
    if not _is_table(after):
        if asked is not None and len(asked.codes) != 1:
            remedy = "for several, give it as {user: items} or a table, and no users"
            raise DataError(_AFTER, f" as a list of items is for one user: {remedy}")
        _require_order(after)
        user = _SOMEONE_NEW if asked is None else asked.codes
        return asked, _of_items(fitted, user, None, after, None, needs_ratings)
    if asked is not None:
        raise DataError(_AFTER, " names its own users: leave out ", Argument("users"))
    if isinstance(after, Mapping) and not filters.has_columns(after, fitted.users):
        for own in after.values():
            _require_order(own)
        asked = asked_for(fitted.users, list(after), unknown)
        rows, items = filters.pairs_of_mapping("after", after, np.arange(len(after), dtype="u4"))
        starts = starts_of(np.bincount(rows, minlength=len(after)))
        return asked, _of_items(fitted, asked.codes, starts, items, None, False)
    asked, sessions, items = of_rows(fitted, as_feedback(after), unknown)
    known = sessions.events.rows.columns < len(fitted.items)
    return asked, _of_known_items(fitted, sessions, items, known, False)


def of_rows(
    fitted: Fitted, data: Ratings | Interactions, unknown: str
) -> tuple[Asked, Sessions, Array]:
    """The users in the order that they first appear, their sessions, and each event's item id.

    Items that the model does not know have codes past its own.
    """
    histories, scale = fitted.histories, fitted.scale
    if (log := data.log_under(histories.kind_weights)) is None:
        raise DataError("every row has a kind of event that weighs 0 in the model")
    if log.rating_weights is not None and not takes_weights(fitted.scorer):
        raise DataError("this model takes no weights of ratings: leave them out")
    _ = log.times  # A time that cannot be read leaves the order in doubt.
    times = (log.sortable_times() or (None,))[0]
    kinds, weights = recoded(log.kinds, len(log), histories.kind_weights, False)
    values, order = scaled(fitted, log)[1], np.arange(len(log))
    if scale is None:
        has_weights = kinds is not None or "weight" in data.columns or (values != 1).any()
        if log.role == "rating" or not has_weights:
            values = np.full(len(log), _bare_value(fitted))
    elif log.role != "rating" and histories.has_unrated:
        kinds, weights = recoded(log.kinds, len(log), histories.kind_weights, True)
    elif log.role != "rating":  # Interactions count as likes, so leave out refunds.
        order = order[weighted(values, kinds, weights) > 0]
        values, kinds, weights = np.full(len(log), np.nan), None, histories.kind_weights

    firsts = np.unique(log.user_side.codes, return_index=True)[1]
    asked = asked_for(
        fitted.users, log.user_side.ids.take(np.argsort(firsts).astype("u4")), unknown
    )
    owners = firsts.argsort().argsort().astype(np.uint32)[log.user_side.codes]
    order = order if times is None else order[np.argsort(times[order], kind="stable")]
    starts, by_user = kernels.order_by_key(owners[order], len(firsts), 1)
    order, side = order[by_user], log.item_side
    codes = fitted.items.translate(side.ids)
    new = np.flatnonzero(codes == UNKNOWN)
    codes[new] = len(fitted.items) + np.arange(len(new))
    rows = Sparse(starts, codes[side.codes], values.astype(np.float32))
    events = Entries(rows, times, kinds, log.rating_weights)
    return asked, Sessions(asked.codes, events.at(starts, order), weights), side.labels[order]


def _is_table(given: object) -> bool:
    return type(given) is not list and (isinstance(given, Mapping | Feedback) or is_frame(given))


def _require_order(items: object) -> None:
    if type(items) is not list and isinstance(items, Set):
        raise DataError("a session's items come oldest first, and a set has no order: pass a list")


def _bare_value(fitted: Fitted) -> float:
    """The value of an item that comes without a rating or a weight."""
    return np.nan if fitted.scale else fitted.typical_weight or 1


def _of_items(
    fitted: Fitted,
    users: Codes,
    starts: Counts | None,
    items: Any,
    values: Array | None,
    needs_items: bool,
) -> Sessions:
    """From the ids of all sessions' items, end to end. One session needs no `starts`."""
    items = as_column([items] if is_single(items) else items, "items")
    try:
        codes = fitted.items.find(items)
    except DataError:
        if not (gaps := absent(items)).any():
            raise
        warn(f"skipped {gaps.sum():,} of {len(gaps):,} rows, which have no item")
        items = np.fromiter(items if isinstance(items, np.ndarray) else items.to_pylist(), object)
        starts = None if starts is None else starts_of(~gaps)[starts]
        codes = fitted.items.find(items := items[~gaps])
    starts = np.array([0, len(codes)]) if starts is None else starts
    if values is None:
        values = np.full(len(codes), _bare_value(fitted), np.float32)
    events = Entries(Sparse(starts, codes, values.astype(np.float32, copy=False)))
    sessions = Sessions(users, events, fitted.histories.kind_weights)
    return _of_known_items(fitted, sessions, items, codes != UNKNOWN, needs_items)


def _of_known_items(
    fitted: Fitted, sessions: Sessions, items: Any, known: Array, needs_items: bool
) -> Sessions:
    """Drop unknown items. With `needs_items`, it is an error if a new user is left with none."""
    if np.count_nonzero(known) == len(known):
        return sessions
    ids, codes = encode(items, "item", ~known)
    warn_of_lost_zeros(fitted.items, ids)
    first = ids.labels.item(codes[0])
    missing = f"{len(codes):,} of {len(known):,} items, such as {first!r}, are unknown to the model"
    if needs_items and not known.any() and sessions.users.item() == UNKNOWN:
        raise DataError(f"{missing}, which leaves nothing to go on")
    warn(f"{missing} and were left out")
    return sessions._replace(events=sessions.events.where(known))
