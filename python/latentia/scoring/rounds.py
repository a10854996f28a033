"""Lists that take several rankings: those with caps on groups, and those that are filled up."""

from collections.abc import Callable, Sequence

import numpy as np

from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Array, Codes
from latentia.scoring.lists import Caps, Request, stacked

Ranker = Callable[[Request], Lists]

_ENTRIES_AT_ONCE = 1 << 20
_POOL = 3
"""The first round ranks this many times the length of a list. Each later one doubles that."""


def capped(rank: Ranker, request: Request, caps: Caps) -> Lists:
    """Down the full ranking, each item is listed unless one of its groups is at its limit.

    A list that is still short after a round is ranked again without its full groups, so it takes
    few rounds however far down its next item is.
    """
    size, length = caps.groups.size, request.length
    entries = size + len(caps.groups.columns)

    def extended(part: Request, found: Lists, pool: int) -> Lists:
        ranked = rank(part._replace(length=pool))
        codes, scores = _side_by_side(found, ranked)
        kept, (lists, groups) = _within(caps, codes)
        codes, scores = _first((codes, scores), kept, length)
        is_short = (codes[:, -1] == UNKNOWN) & (ranked[0][:, -1] != UNKNOWN)
        short, step = np.flatnonzero(is_short & (pool < size)), _ENTRIES_AT_ONCE // entries + 1
        for start in range(0, len(short), step):
            rows = short[start : start + step]
            own = np.isin(lists, rows)
            members = caps.members.take(groups[own])
            owners = rows.searchsorted(lists[own]).repeat(members.counts())
            rest = part.take(rows).excluding(owners, members.columns)
            rest, earlier = _excluding(rest, codes[rows]), (codes[rows], scores[rows])
            codes[rows], scores[rows] = extended(rest, earlier, min(2 * pool, size))
        return codes, scores

    pool, parts = min(_POOL * length, size), []
    for part in request._replace(caps=None).in_batches(
        _ENTRIES_AT_ONCE * size // (pool * entries) + 1
    ):
        count = len(part.users)
        parts.append(extended(part, (np.empty((count, 0), np.uint32), np.empty((count, 0))), pool))
    return stacked(parts)


def filled(rankers: Sequence[Ranker], request: Request) -> Lists:
    """Each ranker goes on where those before it ran out. What it adds scores no more than 0."""
    codes, scores = rankers[0](request)
    for rank in rankers[1:]:
        if not len(short := np.flatnonzero(codes[:, -1] == UNKNOWN)):
            break
        found = codes[short], scores[short]
        more = rank(_excluding(request.take(short), found[0]))[0]
        lowest = np.fmin.reduce(found[1], 1, initial=0, keepdims=True)
        both = _side_by_side(found, (more, np.broadcast_to(lowest, more.shape)))
        codes[short], scores[short] = _first(both, both[0] != UNKNOWN, request.length)
    return codes, scores


def _within(caps: Caps, codes: Codes) -> tuple[Array, tuple[Array, Array]]:
    """Which entries of some rankings the caps let through, and each (list, group) that is full."""
    listed = (codes != UNKNOWN).ravel()
    own = caps.groups.take(codes.ravel())
    places = own.rows().astype(np.int64)
    keys = places // codes.shape[1] * len(caps.limits) + own.columns
    order = np.argsort(keys, kind="stable")
    keys, places, limits = keys[order], places[order], caps.limits[own.columns[order]]
    firsts, kept = keys.searchsorted(keys), listed
    # An entry depends only on those above it, so each pass settles more of them. Where an item has
    # one group, the first pass settles all.
    while True:
        counted = kept[places]
        above = counted.cumsum() - counted
        room = limits - (above - above[firsts])
        earlier, kept = kept, listed.copy()
        kept[places[room <= 0]] = False
        if np.array_equal(earlier, kept):
            full = np.divmod(keys[counted & (room == 1)], len(caps.limits))
            return kept.reshape(codes.shape), full


def _excluding(request: Request, codes: Codes) -> Request:
    listed = Sparse.of_lists(codes)
    return request.excluding(listed.rows(), listed.columns)


def _side_by_side(left: Lists, right: Lists) -> Lists:
    return np.concatenate((left[0], right[0]), 1), np.concatenate((left[1], right[1]), 1)


def _first(lists: Lists, kept: Array, length: int) -> Lists:
    """The first of the entries that are kept."""
    places = np.arange(len(kept))[:, None], np.argsort(~kept, 1, kind="stable")[:, :length]
    is_kept = kept[places]
    return np.where(is_kept, lists[0][places], UNKNOWN), np.where(is_kept, lists[1][places], np.nan)
