"""SGD epochs as Dask tasks. The grid is coarsened to a few squares a side, each a task.

In round `t`, group `g` of the users meets group `g ^ t ^ salt` of the items. That is the top of
the kernel's own recursion, so every row sees the same updates in the same order as on one machine.
"""

from itertools import pairwise
from math import fsum
from typing import Any, NamedTuple, cast

import numpy as np
from distributed import Client

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.trainer import ClusterRatings, ClusterTrainer
from latentia.distributed.workers import Future, Partitions, addresses, gather, submit, threads
from latentia.kernels.arrays import Array, Counts, Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Totals, Trained, diverged
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import SgdDefaults
from latentia.training.sgd.fit import has_blown_up, with_retries
from latentia.training.sgd.grid import Bands, GridTrainer, plan_of
from latentia.training.sgd.rules import resolve


class GroupState(NamedTuple):
    """The state of a group of users after a round."""

    users: Floats
    items: Floats
    """The rows of the group of items that it trained with last."""
    errors: tuple[tuple[float, float], ...] = ()
    """The sums of squared and of absolute errors, for each round of this epoch so far."""
    penalties: tuple[float, ...] = ()
    """After the last round, the penalty of each stripe of users and each block of items."""


class _Epoch(NamedTuple):
    states: list[Future]
    sums: list[Future]
    met: Array
    """Which group of items each group of users (row) trains with in each round (column)."""


def group_count(workers: int, stripes: int) -> int:
    """A power of two: one group for each worker if possible, or else a few, to even the load."""
    return min(workers if workers.bit_count() == 1 else 2 << workers.bit_length(), stripes)


class GridJob(GridTrainer):
    """The grid trainer's tables and layout, without the ratings, which stay on the workers."""

    stage = "sgd"

    def prepare(self) -> None:
        self.lay_out()

    def parameters(self) -> dict[str, Floats]:
        names = "users.biases", "users.factors", "items.biases", "items.factors"
        users, items = (
            kernels.table_parameters(t, self.config.factors) for t in (self.users, self.items)
        )
        return dict(zip(names, users + items, strict=True))

    def distribute(self, client: Client, shards: list[Future], first: int) -> "Rounds":
        return Rounds(client, self, shards, first)

    def scorer_after(self, epochs: int) -> Factors:
        self.done = epochs
        return self.scorer()


def by_descent(
    defaults: SgdDefaults,
    given: SgdSettings,
    data: TrainingData,
    ratings: ClusterRatings,
    checkpoint: Checkpoint,
    loop: Loop,
) -> Trained:
    """`fit_sgd` on a cluster, without its trials."""

    def attempt(retry_scale: float) -> Trained:
        config = resolve(defaults, given, data, retry_scale)
        trainer = ClusterTrainer(GridJob(data, config), ratings, checkpoint, retry_scale)
        trained = trainer.train(loop, data.count, given.tol)
        sampled = cast(Factors, trained.scorer).of_users(ratings.sampled)
        trial = sampled, ratings.sample, config, data.rating_std
        if gather(ratings.client, [submit(ratings.client, has_blown_up, *trial)])[0]:
            raise diverged(len(trained.history))
        return trained

    [retry_scale] = checkpoint.saved(GridJob.stage).get("retry_scale", [1])
    return with_retries(attempt, given, float(retry_scale))


class Rounds:
    """Distributes the ratings and the trainer's tables to the workers, and runs epochs on them.

    The tables are scattered, so Dask cannot recompute them, and it forgets each task that follows
    once its result has been used. So no lineage builds up, and a loss cancels the futures.
    """

    def __init__(
        self, client: Client, trainer: GridTrainer, shards: list[Future], first: int
    ) -> None:
        self.client, self.trainer, self.next = client, trainer, first
        workers = addresses(client)
        count = group_count(len(workers), trainer.size)
        self.groups, self.side = Partitions(client, workers, count), trainer.size // count
        self.plans = [self._plan(shards, group) for group in range(count)]
        self.states = [
            self.groups.scatter(n, GroupState(*self._tables(n, n))) for n in range(count)
        ]
        self.items = self.groups.map(_items, self.states)
        """By group of items, where `states` is by group of users."""
        self.earlier = self.items
        """Each group's last small task. Its next square waits for it, or others would for both."""
        self.epochs: dict[int, _Epoch] = {}

    def _bounds(self, bands: Bands, group: int) -> Counts:
        return bands.bounds[group * self.side : (group + 1) * self.side + 1]

    def _tables(self, users: int, items: int) -> tuple[Floats, Floats]:
        """The rows of two groups in the trainer's tables."""
        trainer = self.trainer
        rows = self._bounds(trainer.user_bands, users)
        columns = self._bounds(trainer.item_bands, items)
        return trainer.users[rows[0] : rows[-1]], trainer.items[columns[0] : columns[-1]]

    def _plan(self, shards: list[Future], group: int) -> Future:
        trainer, bounds = self.trainer, self._bounds(self.trainer.user_bands, group)
        rows, owners = np.divmod(trainer.user_bands.order[bounds[0] : bounds[-1]], len(shards))
        parts = [
            submit(self.client, Sparse.take, shard, rows[owners == n])
            for n, shard in enumerate(shards)
        ]
        order = np.argsort(np.argsort(owners, kind="stable")).astype(np.uint32)
        layout = trainer.config.offset, Bands(order, bounds - bounds[0]), trainer.item_bands
        return submit(self.client, _bucket, parts, *layout, on=self.groups.homes[group])

    def _submit(self, number: int) -> _Epoch:
        coarse, fine = divmod(self.trainer.salt(number), self.side)
        groups, rates = np.arange(len(self.plans)), self.trainer.config.rates(number)
        met = groups[:, None] ^ groups ^ coarse
        for turn, blocks in enumerate(met.T.tolist()):
            items = [self.items[block] for block in blocks]
            columns = self.plans, self.states, self.earlier, items, blocks
            self.states = self.groups.map(_meet, *columns, turn=turn, rates=rates, salt=fine)
            self.earlier = self.groups.map(_items, self.states)
            self.items = [self.earlier[group] for group in blocks]  # `^` is its own inverse.
        self.earlier = self.groups.map(_sums, self.states, self.earlier)
        return _Epoch(self.states, self.earlier, met)

    def totals(self, number: int) -> Totals:
        """Wait for an epoch. The next is submitted first, so that no worker waits for us."""
        while self.next < min(number + 2, self.trainer.epochs):
            self.epochs[self.next] = self._submit(self.next)
            self.next += 1
            self.epochs = {n: epoch for n, epoch in self.epochs.items() if n >= number}
        epoch = self.epochs[number]
        errors, penalties = zip(*gather(self.client, epoch.sums), strict=True)
        squares: Doubles = np.take_along_axis(np.array(errors), epoch.met[:, :, None], 1)
        while len(squares) > 1:  # Added as the kernel adds them, however coarse the squares are.
            top, bottom = squares[::2], squares[1::2]
            squares = (top[:, ::2] + bottom[:, 1::2]) + (top[:, 1::2] + bottom[:, ::2])
        squared, absolute = squares[0, 0].tolist()
        return squared, absolute, fsum(part for group in penalties for part in group)

    def fetch(self, number: int) -> None:
        epoch = self.epochs[number]
        for group, state in enumerate([future.result() for future in epoch.states]):
            users, items = self._tables(group, epoch.met[group, -1])
            users[:], items[:] = state.users, state.items


def _bucket(parts: list[Sparse], offset: float, users: Bands, items: Bands) -> kernels.GridPlan:
    return plan_of(Sparse.stacked(parts), offset, users, items, threads())


def _meet(
    plan: kernels.GridPlan,
    state: GroupState,
    earlier: Any,
    items: Floats,
    block: int,
    turn: int,
    rates: kernels.Rates,
    salt: int,
) -> GroupState:
    """Train one square, on copies of its tables. `earlier` only makes the task wait."""
    side = len(plan.row_bounds) - 1
    span = slice(block * side, (block + 1) * side + 1)
    square = plan._replace(starts=plan.starts[:, span], column_bounds=plan.column_bounds[span])
    tables = kernels.copy_table(state.users), kernels.copy_table(items)
    errors = kernels.grid_epoch(square, *tables, rates, salt, False, threads())
    penalties: tuple[float, ...] = ()
    if (turn + 1) * side == len(plan.column_bounds) - 1:
        penalties = tuple(
            kernels.settle(table[start:end], threads())
            for table, bounds in zip(tables, square[2:], strict=True)
            for start, end in pairwise(bounds - bounds[0])
        )
    return GroupState(*tables, (*state.errors[:turn], errors), penalties)


def _items(state: GroupState) -> Floats:
    return state.items


def _sums(state: GroupState, earlier: Any) -> tuple[Any, Any]:
    return state.errors, state.penalties
