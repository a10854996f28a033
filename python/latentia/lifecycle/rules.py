"""A model's item attributes, and what `where` and `max_per` make of them for a request."""

import hashlib
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from latentia.checks.arguments import refusal, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.data.attributes import Attributes
from latentia.data.ids import Ids
from latentia.data.leading_zeros import warn_of_lost_zeros
from latentia.data.parsing import arrow
from latentia.data.sparse import Sparse, sorted_distinct
from latentia.errors import Argument, DataError, warn
from latentia.io.readers.feature_files import FeatureSource, feature_table
from latentia.kernels.arrays import UNKNOWN, Array, Codes, read_only
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.lists import Caps, Request

Condition = tuple[str, str, Any]
Where = Sequence[Condition] | Sequence[Sequence[Condition]] | None
"""Conditions that must all hold, or several such lists of which one must."""
MaxPer = Mapping[str, int] | None
T = TypeVar("T")

_MOST_KEPT, _KEPT_ITEMS, _LONGEST_KEY = 256, 1 << 26, 1000
"""Limits of the cache of masks: their number, their total length, and the bytes of a key."""
_FEW_SHARE, _FEW_ITEMS = 0.04, 2000
"""Within both limits, packing the matching items is quicker than searching the whole catalogue."""
_NARROW_SHARE = 0.7
"""A `where` that keeps more of the items hardly slows the search of the whole catalogue."""
_CAPS_COST = 64
"""In the cache, the groups of one `max_per` count as this many masks."""


def with_attributes(fitted: Fitted, source: FeatureSource | None, threads: int) -> Fitted:
    return replace(
        fitted, attributes=None if source is None else attributes_of(fitted.items, source)
    )


def attributes_of(items: Ids, source: FeatureSource) -> Attributes:
    """`items` tell which column has the ids."""
    table = feature_table(source, items, noun="attributes")
    attributes = Attributes.of(table)
    warn_of_lost_zeros(items, table.ids)
    if (items.translate(table.ids) == UNKNOWN).all():
        problem = f"the column {table.id_name!r} of the attributes has none of the model's items"
        if not table.is_id_sure:
            raise DataError(f"{problem}: name the column that has the ids 'item'")
        warn(problem)
    return attributes


def applied(fitted: Fitted, request: Request, where: Where, max_per: MaxPer) -> Request:
    """An empty `where` or `max_per` is no rule."""
    if where is not None and not (isinstance(where, (list, tuple)) and not where):
        mask, few, matching = _kept(fitted, "where", where, _mask, 1)
        allowed = mask if request.allowed is None else request.allowed & mask
        length = request.length if few is None else min(request.length, len(few))
        request = request._replace(
            length=length, allowed=allowed, few=few, matching=matching, is_strict=True
        )
    if max_per is not None and not (isinstance(max_per, Mapping) and not max_per):
        caps = _kept(fitted, "max_per", max_per, _caps, _CAPS_COST)
        request = request._replace(caps=caps, is_strict=True)
    return request


def _kept(
    fitted: Fitted, name: str, rule: Any, make: Callable[[Attributes, Ids, Any], T], cost: int
) -> T:
    """What `make` gives for a rule. A service repeats a few rules, so the results are cached."""
    if (attributes := fitted.attributes) is None:
        remedy = Argument("set_item_attributes")
        raise DataError(Argument(name), " needs item attributes: give the model some with ", remedy)
    try:
        key = pickle.dumps(rule)  # Unlike the values themselves, it tells 1 from True.
    except (pickle.PicklingError, TypeError, AttributeError, RecursionError):
        return make(attributes, fitted.items, rule)
    key = key if len(key) <= _LONGEST_KEY else hashlib.sha256(key).digest()
    cache: dict[bytes, T] = attributes.cached(name, dict, fitted.items)
    if (result := cache.get(key)) is None:
        result = make(attributes, fitted.items, rule)
        if len(cache) >= min(_MOST_KEPT, _KEPT_ITEMS // (cost * len(fitted.items))):
            cache.clear()  # One step, which other threads cannot disturb.
        cache[key] = result
    return result


def _mask(
    attributes: Attributes, items: Ids, where: object
) -> tuple[Array, Codes | None, Array | None]:
    """The mask of the items that meet `where`, and the hints `few` and `matching` of `Request`."""
    from latentia.data.conditions import matching_rows

    mask = read_only(matching_rows(attributes, where)[attributes.rows_of(items)])
    kept = np.flatnonzero(mask).astype(np.uint32)
    few = kept if len(kept) <= min(_FEW_SHARE * len(mask), _FEW_ITEMS) else None
    return mask, few, mask if len(kept) <= _NARROW_SHARE * len(mask) else None


def _caps(attributes: Attributes, items: Ids, max_per: object) -> Caps:
    from latentia.data.conditions import entries_of

    if not isinstance(max_per, Mapping):
        raise refusal("max_per", 'a dict such as {"category": 2}', max_per)
    pairs, limits = [], list[int]()
    for name, limit in max_per.items():
        rows, entries = entries_of(attributes.column(name, "max_per"))
        most = whole_number("max_per", limit, 1, MAX_LIST)
        values = entries.drop_null().dictionary_encode()
        groups = len(limits) + arrow.to_numpy(values.indices).astype(np.int64)
        pairs.append((rows[arrow.to_numpy(entries.is_valid())] << 32) + groups)
        limits += [most] * len(values.dictionary)
    keys = sorted_distinct(np.hstack(pairs))
    owners, joined = (part.astype(np.uint32) for part in divmod(keys, 2**32))
    by_row = Sparse.group(owners, joined, np.zeros(len(joined)), len(attributes.ids), 1)
    by_item = by_row.take(attributes.rows_of(items))
    return Caps(by_item, by_item.transposed(len(limits), 1), np.array(limits, np.int64))
