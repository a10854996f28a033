"""The arguments of predictions and lists, checked and turned into codes."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

import numpy as np

from latentia.checks.arguments import one_of, whole_number
from latentia.checks.limits import MAX_LIST, MAX_RATINGS
from latentia.data.frames import Frame
from latentia.data.ids import Ids, canonical, encode
from latentia.data.matrices import SparseMatrix
from latentia.data.ratings import Ratings
from latentia.data.sequences import is_single
from latentia.data.sources import as_pairs
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.models.fitted import Fitted
from latentia.scoring.lists import Request, empty_lists
from latentia.scoring.results import Recommendations, flatten

Source = Ratings | Frame | SparseMatrix
Pairs = Ratings | Frame | Iterable[Iterable[object]]
OneId = int | str | np.integer
ManyIds = Iterable[OneId]
Unknown = Literal["fallback", "error"]
UsersOrPairs = OneId | ManyIds | Pairs
ItemsOrNone = OneId | ManyIds | None


class PredictOptions(TypedDict, total=False):
    clip: bool
    unknown: Unknown


def labelled(ids: Ids, values: Any, unknown: str) -> tuple[Codes, Array]:
    """The codes of one id or of many, and the ids to report: the model's own where it has them."""
    one_of("unknown", unknown, "fallback", "error")
    if is_single(values):
        if (code := ids.find_one(values)) != UNKNOWN:
            return np.array([code], np.uint32), ids.labels[code : code + 1]
        values = [canonical(values[()] if isinstance(values, np.ndarray) else values)]
    asked, positions = encode(values, ids.kind)
    codes = ids.translate(asked)
    known = codes != UNKNOWN
    if unknown == "error" and not known.all():
        first = asked.labels[positions[~known[positions]][:1]].tolist()[0]
        raise DataError(f"the model does not know the {ids.kind} {first!r}")
    labels = asked.labels.astype(np.result_type(ids.labels, asked.labels))
    labels[known] = ids.labels[codes[known]]
    return codes[positions], labels[positions]


def codes_of(ids: Ids, values: Any, unknown: str) -> Codes:
    if one_of("unknown", unknown, "fallback", "error") == "error":
        return labelled(ids, values, unknown)[0]
    return np.array([ids.find_one(values)], np.uint32) if is_single(values) else ids.find(values)


def pairs(fitted: Fitted, users: Any, items: Any, unknown: str) -> tuple[Codes, Codes, bool]:
    """The codes of the pairs, and whether one bare pair was asked for."""
    if items is None:
        users, items = as_pairs(users)
    one_user, one_item = is_single(users), is_single(items)
    users = codes_of(fitted.users, users, unknown)
    items = codes_of(fitted.items, items, unknown)
    if one_user != one_item:
        users = users.repeat(len(items)) if one_user else users
        items = items.repeat(len(users)) if one_item else items
    if len(users) != len(items):
        raise DataError(f"{len(users):,} users and {len(items):,} items do not make pairs")
    return users, items, one_user and one_item


def request(
    fitted: Fitted,
    users: Codes,
    n: Any,
    candidates: Any,
    exclude: Any,
    min_ratings: Any,
    unknown: str,
) -> Request:
    items = fitted.items
    most, allowed = len(items), None
    if candidates is not None:
        asked = codes_of(items, candidates, unknown)
        candidates = np.unique(asked[asked != UNKNOWN])
        most = len(candidates)
        if len(asked) and not most:
            raise DataError("the model knows none of the candidates, so it cannot rank them")
    if whole_number("min_ratings", min_ratings, 0, MAX_RATINGS) > 1 or exclude is not None:
        allowed = fitted.histories.item_counts >= min_ratings
    if allowed is not None and exclude is not None:
        excluded = codes_of(items, exclude, "fallback")
        allowed[excluded[excluded != UNKNOWN]] = False
    length = min(whole_number("n", n, 0, MAX_LIST), most)
    return Request(users, length, candidates=candidates, allowed=allowed)


def recommendations(
    fitted: Fitted, request: Request, owners: Array, threads: int
) -> Recommendations:
    lists = empty_lists(len(owners), request.length) or fitted.scorer.rank(request, threads)
    found = flatten(lists, owners, fitted.items.labels)
    fitted.scale.clip(found.scores)
    return found
