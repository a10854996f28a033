"""A request for top-N lists, and the form that they come in."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.histories import Histories
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse, starts_of
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Array, Codes, Counts

_LISTS_TO_PACK = 16
"""After this many lists with one `where`, packing its items as a catalogue pays for itself."""
_MOST_NARROWED, _MOST_COPIES = 256, 3
"""The most such catalogues that are kept, and their total size in whole catalogues."""


class _Narrowed(NamedTuple):
    flags: Array
    """Held here, so that no other array gets its `id`."""
    lists: int = 0
    size: int = 0
    catalogue: kernels.Catalogue | None = None


class PerList(NamedTuple):
    """Some items for each list of a request."""

    items: Sparse
    rows: Codes
    """Each list's row of `items`."""

    def take(self, lists: slice | Array) -> "PerList":
        return PerList(self.items, self.rows[lists])


class Caps(NamedTuple):
    """How many items of each group a list may have. An item may be in any number of groups."""

    groups: Sparse
    """A row for each item."""
    members: Sparse
    """A row for each group."""
    limits: Counts


class Request(NamedTuple):
    """A list for each of `users`."""

    users: Codes
    length: int
    seen: Histories | None = None
    """What to leave out of each user's list."""
    candidates: Codes | None = None
    """The only items to consider, in ascending order."""
    allowed: Array | None = None
    """A flag for each item."""
    excluded: PerList | None = None
    own_candidates: PerList | None = None
    """In place of `candidates`."""
    diversity: float = 0.0
    caps: Caps | None = None
    few: Codes | None = None
    """A hint: no other items are `allowed`, and they are so few that a search would be slow."""
    matching: Array | None = None
    """A hint: the flags of a `where` that keeps few enough items to be worth its own catalogue.
    Requests that repeat it have the same array, and no other items are `allowed`."""
    is_strict: bool = False
    """Whether a list that the filters empty stays so, even if the scorer has a fallback."""

    @property
    def shortlist(self) -> Codes | None:
        """The items that a scorer should pack for these lists, in place of its catalogue."""
        return self.few if self.candidates is None else self.candidates

    def catalogue(
        self, owner: Immutable, pack: Callable[[Codes | None], kernels.Catalogue]
    ) -> kernels.Catalogue:
        """The catalogue to search, made by `pack`. `owner` caches those of repeated `where`s."""
        if (flags := self.matching) is None or self.candidates is not None:
            return pack(self.shortlist)
        kept: dict[int, _Narrowed] = owner.cached("narrowed", dict)
        _, lists, size, catalogue = kept.get(id(flags)) or _Narrowed(flags)
        if catalogue is None:
            if (lists := lists + len(self.users)) >= _LISTS_TO_PACK:
                size = len(items := np.flatnonzero(flags).astype(np.uint32))
                catalogue, sizes = pack(items), [each.size for each in list(kept.values())]
                if size + sum(sizes) > _MOST_COPIES * len(flags):
                    kept.clear()
            if len(kept) >= _MOST_NARROWED:
                kept.clear()
            kept[id(flags)] = _Narrowed(flags, lists, size, catalogue)
        return pack(self.few) if catalogue is None else catalogue

    @property
    def filter(self) -> kernels.Filter:
        left_out = [] if self.seen is None else self.seen.left_out(self.users)
        if self.excluded:
            left_out.append(self.excluded)
        return kernels.Filter(self.allowed, left_out)

    def filter_with_candidates(self, catalogue_size: int) -> kernels.Filter:
        """For a kernel that scans the whole catalogue, and takes no list of candidates."""
        if (candidates := self.candidates) is None:
            return self.filter
        allowed = np.zeros(catalogue_size, np.bool_)
        allowed[candidates] = True if self.allowed is None else self.allowed[candidates]
        return self.filter._replace(allowed=allowed)

    def filter_of_others(self, catalogue_size: int) -> kernels.Filter:
        """For lists of similar users or items, which leave out the one that they are for."""
        eligible = self.filter_with_candidates(catalogue_size)
        itself = Sparse.pattern(np.arange(len(self.users) + 1), self.users)
        return eligible._replace(left_out=[*eligible.left_out, (itself, itself.rows())])

    def with_others_excluded(self, catalogue_size: int) -> "Request":
        """The same request, with all but each list's own candidates as its exclusions."""
        out = np.ones((len(self.users), catalogue_size), np.bool_)
        for items, flag in (self.own_candidates, False), (self.excluded, True):
            if items:
                pairs = items.items.take(items.rows)
                out[pairs.rows(), pairs.columns] = flag
        others = Sparse.pattern(starts_of(out.sum(1)), out.nonzero()[1].astype(np.uint32))
        rows = np.arange(len(out), dtype=np.uint32)
        return self._replace(own_candidates=None, excluded=PerList(others, rows))

    def excluding(self, lists: Array, items: Codes) -> "Request":
        """The same request, which also leaves each of some items out of one list."""
        if self.excluded:
            old = self.excluded.items.take(self.excluded.rows)
            lists, items = np.hstack((lists, old.rows())), np.hstack((items, old.columns))
        size, values = len(self.users), np.zeros(len(items), np.float32)
        pairs = Sparse.group(lists.astype(np.uint32), items, values, size, 1)
        return self._replace(excluded=PerList(pairs, np.arange(size, dtype=np.uint32)))

    def take(self, lists: slice | Array) -> "Request":
        excluded, own = self.excluded, self.own_candidates
        return self._replace(
            users=self.users[lists],
            excluded=excluded and excluded.take(lists),
            own_candidates=own and own.take(lists),
        )

    def in_batches(self, size: int) -> Iterator["Request"]:
        return (self.take(slice(n, n + size)) for n in range(0, len(self.users), size))


def empty_lists(count: int, length: int) -> Lists | None:
    """The answer if there is nothing to list. Lists that would not fit in memory are refused."""
    if count and length:
        require_memory(52 * count * length, f"{count:,} lists of {length:,}")
        return None
    return np.empty((count, length), np.uint32), np.empty((count, length))


def only_positive(lists: Lists) -> Lists:
    """The same lists, ended in place where their scores stop being positive."""
    codes, scores = lists
    ended = scores <= 0
    codes[ended], scores[ended] = UNKNOWN, np.nan
    return lists


def stacked(parts: Sequence[Lists]) -> Lists:
    """The lists of several batches, one below the other."""
    codes, scores = map(np.concatenate, zip(*parts, strict=True))
    return codes, scores


def best_of(rivals: Sequence[Lists], catalogue_size: int, threads: int) -> Lists:
    """For each user, the best of the items that any of their lists has."""
    codes, scores = map(np.hstack, zip(*rivals, strict=True))
    how = catalogue_size, kernels.ANYTHING, rivals[0][0].shape[1], threads
    return kernels.top_of_pairs(Sparse.of_lists(codes), scores[codes != UNKNOWN], *how)
