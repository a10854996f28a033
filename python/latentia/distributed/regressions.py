"""The item regressions of `EASE`'s form as Dask tasks.

Their matrix `G` is a sum over the shards of users, and is never whole. A block of its rows travels
round the shards, each of which adds its part. A first pass picks each item's neighbours from its
row. Later passes collect only the cells between the neighbours of some blocks of items, whose
regressions are then solved. Where a block starts depends on the data alone, and so does every sum.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, groupby
from math import ceil

import numpy as np
from distributed import Client

from latentia import kernels
from latentia.data.entries import Entries
from latentia.data.immutable import Immutable
from latentia.data.sparse import Sparse, count
from latentia.distributed.workers import (
    Future,
    Partitions,
    addresses,
    gather,
    submit,
    threads,
    wait,
)
from latentia.kernels.arrays import Array, Codes, Doubles, Floats
from latentia.training.ease.regressions import NO_FADE, Regressions

_BLOCK = 1 << 23
"""About the most cells that a block of rows has on its way."""
_PASS = 1 << 27
"""About the most cells that a later pass collects. Every worker receives them all."""
_NO_ROWS = Sparse.pattern(np.zeros(1, np.int64), np.empty(0, np.uint32))


@dataclass(frozen=True, eq=False)
class _Gram(Immutable):
    """The arguments of a `kernels.GramShard`, which itself cannot pass between workers."""

    histories: Sparse
    weights: Floats
    items: int
    longest: int
    fade: Floats

    @property
    def packed(self) -> kernels.GramShard:
        arguments = self.histories, self.weights, self.items, self.longest, self.fade
        return self.cached("packed", lambda: kernels.GramShard(*arguments))

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to move, and what to spill to disk."""
        return (32 if len(self.fade) else 24) * len(self.histories.columns) + 24 * self.items


def solve_regressions(shards: Partitions, parts: list[Future]) -> Sparse:
    """As `Regressions.solve`, for one of those on each shard. The first one's settings hold."""
    client, size = shards.client, len(parts)
    config = gather(client, [submit(client, lambda first: first.config, parts[0])])[0]
    items = len(config.neighbor_limits)
    counts = shards.total(lambda part: count(part.histories.columns, items), parts)
    by_rank = np.argsort(-counts, kind="stable").astype(np.uint32)
    grams = shards.map(_ranked, parts, [submit(client, np.argsort, by_rank)] * size)
    del parts
    diagonal, sources, earlier = shards.total(lambda gram: gram.packed.totals(), grams).T.copy()
    limits = np.minimum(config.neighbor_limits[by_rank], np.minimum(sources, items))
    wanted = max(np.minimum(sources, items).sum() / _BLOCK, np.square(limits).sum() / _PASS, size)
    ranks, number = np.arange(items, dtype=np.uint32), min(ceil(wanted), items)
    blocks = [ranks[n::number].copy() for n in range(number)]
    shared = submit(client, tuple, [diagonal, limits.astype(np.uint32)])

    def summed(block: Codes, first: int, among: Future | None) -> tuple[Future, str]:
        """Some rows of `G`, and the worker that has them. Each worker's turn is one task."""
        rows, ring = _NO_ROWS, [(first + n) % size for n in range(size)]
        for home, own in groupby(ring, shards.homes.__getitem__):
            rows = submit(client, _add, [grams[n] for n in own], block, rows, among, on=home)
        return rows, home

    chosen = []
    for first, block in enumerate(blocks):
        rows, home = summed(block, first, None)
        chosen.append(submit(client, _choose, block, rows, shared, on=home))
        del rows
        if len(chosen) > size:  # Blocks that wait for their next worker take memory.
            wait(client, [chosen[-size - 1]])
    solved, how = [], (config.regularization, config.penalty_share, config.negligible)
    for batch in _batches(client, chosen, np.minimum(earlier, ranks)):
        among = submit(client, _among, batch, items)
        cells = [summed(ranks[n::size].copy(), n, among)[0] for n in range(size)]
        tasks = [
            submit(client, _solve, own, cells, shared, how, on=home)
            for own, home in zip(batch, cycle(addresses(client)))
        ]
        solved += gather(client, tasks)
        del cells, tasks
    weights = Entries(Sparse.stacked(solved))
    del solved
    weights = weights.take(np.argsort(by_rank[np.concatenate(blocks)]))
    weights.rows.columns[:] = by_rank[weights.rows.columns]
    return weights.rows.transposed(items, 1)


def _batches(client: Client, chosen: list[Future], most: Array) -> Iterator[list[Future]]:
    """Runs of blocks that one pass can serve. A row of `G` has at `most` so many cells to give."""
    batch, cells = list[Future](), np.zeros(len(most))
    for block in chosen:
        [own] = gather(client, [submit(client, _cells_read, block, len(most))])
        if batch and np.minimum(cells + own, most).sum() > _PASS:
            yield batch
            batch, cells = [], np.zeros(len(most))
        batch, cells = [*batch, block], cells + own
    yield batch


def _cells_read(chosen: Sparse, items: int) -> Array:
    """By row of `G`. Each neighbour's row is read at the neighbours before it."""
    places = np.arange(len(chosen.columns)) - chosen.starts[:-1].repeat(chosen.counts())
    return np.bincount(chosen.columns, places, items)


def _ranked(part: Regressions, ranks: Array) -> _Gram:
    histories = part.histories._replace(columns=ranks.astype(np.uint32)[part.histories.columns])
    return _Gram(histories, part.config.user_weights, len(ranks), part.longest, part.fade)


def _among(batch: list[Sparse], items: int) -> _Gram:
    lists = Sparse.stacked(batch)
    return _Gram(lists, np.ones(lists.size, np.float32), items, 2**16 - 1, NO_FADE)


def _add(grams: list[_Gram], block: Codes, rows: Sparse, among: _Gram | None) -> Sparse:
    packed, pattern = [gram.packed for gram in grams], among.packed if among else None
    return Sparse(*kernels.add_gram_rows(packed, block, rows, pattern, threads()))


def _choose(block: Codes, rows: Sparse, shared: tuple[Doubles, Codes]) -> Sparse:
    return Sparse(*kernels.choose_neighbors(block, rows, *shared, threads()))


def _solve(
    chosen: Sparse,
    cells: list[kernels.SparseArrays],
    shared: tuple[Doubles, Codes],
    how: tuple[float, float, float],
) -> Sparse:
    return Sparse(*kernels.solve_regressions(chosen, cells, shared[0], *how, threads()))
