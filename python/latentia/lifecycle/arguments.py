"""Between callers' ids and a scorer's codes: the arguments of serving calls, and their results."""

from collections.abc import Iterable, Set
from datetime import date
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from latentia.checks.arguments import one_of
from latentia.data.feedback import Feedback
from latentia.data.ids import Ids, encode
from latentia.data.parsing.frames import Frame
from latentia.data.parsing.id_values import canonical
from latentia.data.parsing.matrices import SparseMatrix
from latentia.data.parsing.sequences import aligned_columns, is_single
from latentia.data.parsing.sources import as_pairs
from latentia.data.times import Times
from latentia.errors import DataError
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.lists import Request, empty_lists
from latentia.scoring.results import Explanation, Recommendations, flatten
from latentia.scoring.scorer import Scorer

Source = Feedback | Frame | SparseMatrix
Pairs = Feedback | Frame | Iterable[Iterable[object]]
OneId = int | str | np.integer
ManyIds = Iterable[OneId]
Unknown = Literal["fallback", "error"]
UsersOrPairs = OneId | ManyIds | Pairs
ItemsOrNone = OneId | ManyIds | None
OneOrManyTimes = float | str | date | np.generic | Iterable[Any] | Times


class PredictOptions(TypedDict, total=False):
    clip: bool
    unknown: Unknown
    times: OneOrManyTimes | None


class Asked(NamedTuple):
    """The users or the items that a call is about."""

    ids: Ids
    """All of the model's user ids, or all of its item ids."""
    codes: Codes
    labels: Array
    """The ids to report: the model's own where it has them."""


def asked_for(ids: Ids, values: Any, unknown: str) -> Asked:
    """Look up one id, or a sequence of them."""
    one_of("unknown", unknown, "fallback", "error")
    if is_single(values):
        if (code := ids.find_one(values)) != UNKNOWN:
            return Asked(ids, codes := np.array([code], np.uint32), ids.take(codes))
        values = [canonical(values[()] if isinstance(values, np.ndarray) else values)]
    asked, positions = encode(values, ids.kind)
    codes = ids.translate(asked)
    known = codes != UNKNOWN
    if unknown == "error" and not known.all():
        first = asked.labels[positions[~known[positions]][:1]].tolist()[0]
        raise DataError(f"the model does not know the {ids.kind} {first!r}")
    labels = asked.labels.astype(np.int64 if ids.integral and asked.integral else object)
    labels[known] = ids.take(codes[known])
    return Asked(ids, codes[positions], labels[positions])


def codes_of(ids: Ids, values: Any, unknown: str) -> Codes:
    if one_of("unknown", unknown, "fallback", "error") == "error":
        return asked_for(ids, values, unknown).codes
    return np.array([ids.find_one(values)], np.uint32) if is_single(values) else ids.find(values)


def pairs(fitted: Fitted, users: Any, items: Any, unknown: str) -> tuple[Codes, Codes, bool]:
    """The codes of the pairs, and whether one bare pair was asked for."""
    if items is None:
        users, items = as_pairs(users)
    one_user, one_item = is_single(users), is_single(items)
    if not one_user and not one_item:
        users, items = aligned_columns({"users": users, "items": items})
    elif isinstance(items if one_user else users, Set):
        raise DataError("predictions come in the order of the ids, and a set has none: pass a list")
    users = codes_of(fitted.users, users, unknown)
    items = codes_of(fitted.items, items, unknown)
    if one_user != one_item:
        users = users.repeat(len(items)) if one_user else users
        items = items.repeat(len(users)) if one_item else items
    return users, items, one_user and one_item


def recommendations(
    fitted: Fitted, request: Request, owners: Array, clip: bool, threads: int
) -> Recommendations:
    lists = empty_lists(len(owners), request.length) or fitted.scorer.rank(request, threads)
    return listed(fitted, lists, owners, clip)


def listed(fitted: Fitted, lists: Lists, owners: Array, clip: bool) -> Recommendations:
    found = flatten(lists, owners, fitted.items)
    if clip and fitted.scale:
        fitted.scale.clip(found.scores)
    return found


def explanation(fitted: Fitted, scorer: Scorer, user: Codes, item: Codes) -> Explanation:
    parts = scorer.contributions(user, item)
    base = float(scorer.score(user, item, 1)[0] - parts.sum())
    own, _, kinds, _ = scorer.histories.of_users(user, "explain")
    order = np.argsort(-parts, kind="stable")
    order = order[parts[order] != 0]
    labels, values = fitted.items.take(own.columns[order]), own.values[order].astype(np.float64)
    if kinds is not None:  # An interaction among ratings has no rating to show.
        values[kinds[order] > 0] = np.nan
    name = "weight" if fitted.scale is None else "rating"
    return Explanation(base, labels, values, parts[order], name)
