"""The filters of a list, checked and turned into codes."""

from collections.abc import Iterable, Mapping
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np

from latentia import kernels
from latentia.checks.arguments import real_number, refusal, whole_number
from latentia.checks.limits import MAX_DIVERSE_LIST, MAX_LIST, MAX_RATINGS
from latentia.data.feedback import Feedback
from latentia.data.ids import Ids, encode
from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.frames import Frame, is_frame, named_columns
from latentia.data.parsing.sequences import is_pandas, is_single
from latentia.data.parsing.sources import as_pairs
from latentia.data.sparse import Sparse
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.lifecycle import rules
from latentia.lifecycle.arguments import Asked, ManyIds, OneId, codes_of
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.lists import PerList, Request
from latentia.scoring.results import Recommendations
from latentia.scoring.scorer import NEWCOMER

Items = OneId | ManyIds | Mapping[Any, ManyIds | str] | Frame | Feedback | Recommendations | None
"""The same items for everyone; or each user's own, as `{user: items}` or a table of pairs."""


def request(
    fitted: Fitted,
    owners: Asked | None,
    n: object,
    candidates: Items,
    exclude: Items,
    min_ratings: object,
    unknown: str = "fallback",
    diversity: object = 0,
    where: rules.Where = None,
    max_per: rules.MaxPer = None,
) -> Request:
    """`owners` are the users or items that the lists are for, or None for a new user."""
    length = min(whole_number("n", n, 0, MAX_LIST), len(fitted.items))
    min_count = whole_number("min_ratings", min_ratings, 0, MAX_RATINGS)
    allowed = fitted.histories.item_counts >= min_count if min_count > 1 else None
    users = NEWCOMER if owners is None else owners.codes
    diversity = real_number("diversity", diversity, 0, 1)
    result = Request(users, length, allowed=allowed, diversity=diversity)
    if result.diversity and length > MAX_DIVERSE_LIST:
        raise DataError(Argument("diversity"), f" is for lists of up to {MAX_DIVERSE_LIST:,} items")
    if candidates is not None:
        chosen = _codes(fitted, "candidates", candidates, owners, unknown)
        if isinstance(chosen, PerList):
            most = int(chosen.items.counts().max(initial=0))
            result = result._replace(length=min(length, most), own_candidates=chosen)
        else:
            chosen = np.unique(chosen)
            result = result._replace(length=min(length, len(chosen)), candidates=chosen)
    if exclude is not None:
        chosen = _codes(fitted, "exclude", exclude, owners, "fallback")
        if isinstance(chosen, PerList):
            result = result._replace(excluded=chosen)
        else:
            allowed = np.ones(len(fitted.items), np.bool_) if allowed is None else allowed
            allowed[chosen] = False
            result = result._replace(allowed=allowed)
    return rules.applied(fitted, result, where, max_per)


def _codes(
    fitted: Fitted, name: str, given: Any, owners: Asked | None, unknown: str
) -> Codes | PerList:
    """The items of one filter that the model knows."""
    given = _normalized(given, fitted.users if owners is None else owners.ids)
    if not isinstance(given, Mapping | _Pairs):
        items = codes_of(fitted.items, given, unknown)
        return items[_known(name, items)]
    if owners is None:
        raise DataError(Argument(name), " for someone new is a list of items, with no users")
    asked, rows = encode(owners.labels, kind := owners.ids.kind)
    if isinstance(given, Mapping):
        users, listed = pairs_of_mapping(name, given, keys := asked.find(list(given)))
        items, named = codes_of(fitted.items, listed, unknown), list(given)
    else:
        users, items = asked.find(given.users), codes_of(fitted.items, given.items, unknown)
        keys, named = users, given.users
    if len(keys) and len(rows) and (keys == UNKNOWN).all():
        if (owners.ids.find(named) == UNKNOWN).all():
            _matches_nothing(name, f"{kind}s: its keys, or its first column, must be {kind}s")
    elif (users == UNKNOWN).any():
        users, items = users[users != UNKNOWN], items[users != UNKNOWN]
    kept = _known(name, items) & (users != UNKNOWN)
    values = np.zeros(np.count_nonzero(kept), np.float32)
    by_user = Sparse.group(users[kept], items[kept], values, len(asked), kernels.all_threads())
    if name == "candidates" and (absent := np.setdiff1d(rows, keys[keys != UNKNOWN])).size:
        who = f"{len(absent):,} of {len(asked):,} {kind}s, such as {asked.labels.item(absent[0])!r}"
        warn(Argument(name), f" has no entry for {who}, whose lists are empty")
    return PerList(by_user, rows)


def known_users(fitted: Fitted, name: str, given: Any) -> Codes:
    """The users of one filter of audiences that the model knows."""
    if isinstance(given, Mapping | Recommendations | Feedback) or is_frame(given):
        raise refusal(name, "one list of users, for all the items", given)
    users = codes_of(fitted.users, given, "fallback")
    return users[_known(name, users, "users")]


class _Pairs(NamedTuple):
    users: Any
    items: Any


def _normalized(given: Any, owners: Ids) -> Any:
    """A filter in one of three forms: item ids, a mapping from users to item ids, or `_Pairs`."""
    if isinstance(given, Recommendations | Feedback):
        # A newcomer's list has no user, so it can only stand for its items.
        anonymous = isinstance(given, Recommendations) and None in given.users[:1].tolist()
        return given.items if anonymous else _Pairs(given.users, given.items)
    if is_pandas(given, "Series"):
        if len(given) and not is_single(given.iloc[0]):
            return items_by_user(given.index.tolist(), given.tolist())
        return _Pairs(given.index, given) if is_name_of(given.index.name, "user") else given
    if isinstance(given, Mapping) and not has_columns(given, owners):
        return given
    if is_frame(given):
        names, columns = named_columns(given)
        if len(names) == 1:
            return columns[0]
        # For similar items both columns are items, so only their order tells them apart.
        return _Pairs(*columns[:2] if owners.kind == "item" else as_pairs(given))
    return given


def has_columns(given: Mapping[Any, Any], owners: Ids) -> bool:
    """Whether a mapping is a table with a user and an item column, and not `{user: items}`."""
    columns = [key for key in islice(given, 50) if isinstance(key, str)]
    has = [any(is_name_of(key, role) for key in columns) for role in ("user", "item")]
    return all(has) and bool((owners.find(columns) == UNKNOWN).all())


def items_by_user(users: list[Any], items: list[Iterable[Any]]) -> Mapping[Any, list[Any]]:
    """Each user's items, merged if the user occurs more than once."""
    result: dict[Any, list[Any]] = {}
    for user, own in zip(users, items, strict=True):
        result.setdefault(user, []).extend([own] if is_single(own) else own)
    return result


def pairs_of_mapping(name: str, given: Mapping[Any, Any], keys: Codes) -> tuple[Codes, Any]:
    """The row and the item of each pair, for the keys that have a row."""
    wanted = keys != UNKNOWN
    own = list(compress(given.values(), wanted.tolist()))
    if not set(map(type, own)) <= {list, tuple, set, np.ndarray} or not own:
        for items in own or list(given.values())[:1]:
            is_number = is_single(items) and not isinstance(items, str)
            if is_number or isinstance(items, Mapping) or is_frame(items):
                # Such a mapping could just as well mean {item: rating}.
                raise DataError(
                    Argument(name), f" by user takes a list of items for each, not {items!r:.80}"
                )
        own = [[items] if isinstance(items, str) else list(items) for items in own]
    kinds = {(items.dtype, items.ndim) if type(items) is np.ndarray else None for items in own}
    if any(kind and kind[1] != 1 for kind in kinds):
        raise DataError(Argument(name), " by user takes arrays of one dimension")
    is_uniform = len(kinds) == 1 and None not in kinds
    listed = np.concatenate(own) if is_uniform else list(chain.from_iterable(own))
    return keys[wanted].repeat(list(map(len, own))), listed


def _known(name: str, items: Codes, what: str = "items") -> Array:
    known: Array = items != UNKNOWN
    if len(items) and not known.any():
        _matches_nothing(name, what)
    elif name == "candidates" and (unknown := np.count_nonzero(~known)):
        count = f"{unknown:,} of {len(items):,} entries"
        warn(Argument(name), f" has {count} that the model does not know, and cannot list")
    return known


def _matches_nothing(name: str, what: str) -> None:
    message = Argument(name), f" names none of the model's {what}"
    if name == "candidates":
        raise DataError(*message)
    warn(*message)
