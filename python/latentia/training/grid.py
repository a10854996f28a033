"""One step per rating, on the block schedule."""

from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted
from latentia.kernels.arrays import Codes, Counts
from latentia.training.descent import Descent
from latentia.training.job import Summary
from latentia.training.loop import Totals

_BLOCK = 5000
"""The fewest ratings in a block. Smaller blocks allow more threads, but reuse rows less."""
_BLOCK_SIDE = 16
"""The fewest rows or columns in a block: with fewer, neighbouring updates keep colliding."""
_LARGEST_GRID = 256


def grid_size(summary: Summary) -> int:
    """A power of two, from the data alone."""
    narrowest = min(len(summary.users), len(summary.items))
    most = min((summary.count / _BLOCK) ** 0.5, narrowest / _BLOCK_SIDE, _LARGEST_GRID)
    return 1 << (max(int(most), 1).bit_length() - 1)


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
        cuts = np.arange(size + 1) * (ends[-1] / size)
        return cls(order, np.searchsorted(ends - shuffled / 2, cuts))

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


class Plan(NamedTuple):
    """Ratings bucketed into blocks, in the order that they are visited."""

    entries: Codes
    """The row (under a flag bit) and the column in the block, and the rating less the offset."""
    starts: Counts
    """For each stripe, where its blocks begin, and where the last ends."""
    row_bounds: Counts
    column_bounds: Counts

    @classmethod
    def of(
        cls, ratings: Sparse, offset: float, rows: Bands, columns: Bands, threads: int
    ) -> "Plan":
        entries = np.empty((len(ratings.values), 3), np.uint32)
        starts = np.empty((len(rows.bounds) - 1, len(columns.bounds)), np.int64)
        kernels.bucket(ratings, offset, *rows, columns.places(), entries, starts, threads)
        return cls(entries, starts, rows.bounds, columns.bounds)


class GridTrainer(Descent):
    def prepare(self) -> None:
        self.lay_out()
        job, bands = self.job, (self.user_bands, self.item_bands)
        self.plan = Plan.of(job.by_user, self.offset, *bands, job.threads)

    def lay_out(self) -> None:
        """Everything that needs the counts but not the ratings."""
        summary = self.job.summary
        self.size = grid_size(summary)
        self.user_bands = Bands.cut(summary.user_counts, self.size, self.random)
        self.item_bands = Bands.cut(summary.item_counts, self.size, self.random)
        self.users = self.table(0, summary.user_counts[self.user_bands.order])
        self.items = self.table(1, summary.item_counts[self.item_bands.order])

    def salt(self, number: int) -> int:
        """Varies the order of the blocks from epoch to epoch."""
        return (number * 0x9E3779B1 >> 16) % self.size

    def epoch(self, number: int) -> Totals:
        squared, absolute = kernels.grid_epoch(
            self.plan,
            (self.users, self.items),
            self.rates(number),
            self.salt(number),
            self.settings["hogwild"],
            self.job.threads,
        )
        return squared, absolute, self.penalty()

    def fitted(self) -> Fitted:
        users = self.rows("user", self.users, self.user_bands.positions())
        items = self.rows("item", self.items, self.item_bands.positions())
        return self.job.fitted(users, items, self.offset, self.settings)
