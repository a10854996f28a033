"""One step for each rating, on a schedule of blocks that share no user and no item."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Codes, Counts, Floats
from latentia.scoring.factors import Factors
from latentia.training.data import TrainingData
from latentia.training.loop import Totals
from latentia.training.sgd import defaults as tuned
from latentia.training.sgd.trainer import SgdTrainer

_COUNTS = 1024
"""Rows with this many ratings or more all count as equally busy."""


def grid_size(data: TrainingData) -> int:
    """The number of bands on each side: a power of two that does not depend on the threads."""
    most = min((data.count / tuned.LEAST_BLOCK) ** 0.5, min(data.sizes) / tuned.LEAST_BLOCK_SIDE)
    for_threads = (data.count / tuned.SPARSE_BLOCK) ** 0.5
    # With more blocks than a row has ratings, each of them would fetch the row from memory anew.
    useful = max(data.count / max(data.sizes), tuned.SPARSE_GRID, for_threads)
    return 1 << (max(int(min(most, useful, tuned.LARGEST_GRID)), 1).bit_length() - 1)


class Bands(NamedTuple):
    """One side, shuffled and cut into bands with about equal numbers of ratings."""

    order: Codes
    """The code in each row of the table."""
    bounds: Counts

    @classmethod
    def cut(cls, counts: Counts, size: int, random: "np.random.Generator") -> "Bands":
        order = random.permutation(len(counts)).astype(np.uint32)
        shuffled = counts[order]
        ends = np.cumsum(shuffled)
        cuts = np.arange(size) * (ends[-1] / size)
        bounds = np.append(np.searchsorted(ends - shuffled / 2, cuts), len(order))
        if size < tuned.SORTED_GRID:
            return cls(order, bounds)
        # Within a band, rows with like counts lie together, so the busy ones stay in the cache.
        bands = np.arange(size).repeat(np.diff(bounds))
        keys = (bands * _COUNTS + np.minimum(shuffled, _COUNTS - 1)).astype(np.uint32)
        return cls(order[kernels.order_by_key(keys, size * _COUNTS, 1)[1]], bounds)

    def positions(self) -> Codes:
        """The row of the table for each code."""
        positions = np.empty_like(self.order)
        positions[self.order] = np.arange(len(self.order))
        return positions

    def places(self) -> Codes:
        """For each code, its band and its row within that."""
        bands = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        places = np.empty((len(bands), 2), np.uint32)
        places[self.order] = np.column_stack((bands, np.arange(len(bands)) - self.bounds[bands]))
        return places


def plan_of(
    ratings: Sparse,
    offset: float,
    users: Bands,
    items: Bands,
    threads: int,
    weights: Floats | None = None,
) -> kernels.GridPlan:
    """The ratings bucketed into blocks, in the order that they are visited."""
    entries, starts = kernels.bucket(
        ratings, offset, *users, items.places(), threads, len(items.bounds) - 1, weights
    )
    return kernels.GridPlan(entries, starts, users.bounds, items.bounds)


class GridTrainer(SgdTrainer):
    def prepare(self) -> None:
        self.lay_out()
        data, bands = self.data, (self.user_bands, self.item_bands)
        self.plan = plan_of(data.by_user, self.config.offset, *bands, data.threads, data.weights)

    def lay_out(self) -> None:
        """Everything that needs the counts but not the ratings."""
        histories, self.size = self.data.histories, grid_size(self.data)
        self.user_bands = Bands.cut(histories.user_counts, self.size, self.random)
        self.item_bands = Bands.cut(histories.item_counts, self.size, self.random)
        self.users = self.table(USERS, self.user_bands.order)
        self.items = self.table(ITEMS, self.item_bands.order)

    def salt(self, number: int) -> int:
        """Varies the order of the blocks from epoch to epoch."""
        return (number * 0x9E3779B1 >> 16) % self.size

    def epoch(self, number: int) -> Totals:
        how = self.config.rates(number), self.salt(number), self.config.given.hogwild
        errors = kernels.grid_epoch(self.plan, self.users, self.items, *how, self.data.threads)
        return *errors, self.penalty()

    def scorer(self) -> Factors:
        users = self.rows(USERS, self.user_bands.positions())
        return self.factor_scorer(users, self.rows(ITEMS, self.item_bands.positions()))
