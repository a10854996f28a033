"""`ImplicitMF`'s epochs as Dask tasks.

Users and items are both cut into as many shards as the data has, and a shard's rows stay with its
entries. In a half epoch, each worker gathers the other side's rows once, and a task improves one
shard. Only the shards' Gram matrices go to the driver, which adds them up in order. So nothing
depends on the number of workers.
"""

from operator import getitem

import numpy as np
from distributed import Client

from latentia import kernels
from latentia.checks.memory import require_memory
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, USERS
from latentia.data.sparse import Sparse
from latentia.distributed.workers import Future, Partitions, addresses, gather, submit, threads
from latentia.kernels.arrays import Doubles, Floats
from latentia.scoring.factors import Factors
from latentia.scoring.fold_in.confidence import ConfidenceSolver
from latentia.training.als.defaults import STEPS
from latentia.training.als.trainer import AlsConfig, als_scorer, random_start
from latentia.training.data import TrainingData
from latentia.training.loop import Totals


class AlsJob:
    stage = "als"

    def __init__(self, data: TrainingData, config: AlsConfig) -> None:
        self.data, self.config, self.epochs = data, config, config.epochs
        require_memory(8 * sum(data.sizes) * config.factors, f"a fit with {config.factors} factors")
        users = random_start(data.histories.user_counts, config, data.threads)
        self.tables = users, np.zeros((data.sizes[ITEMS], config.factors), np.float32)

    def parameters(self) -> dict[str, Floats]:
        return dict(zip(("users.factors", "items.factors"), self.tables, strict=True))

    def distribute(self, client: Client, shards: list[Future], first: int) -> "HalfEpochs":
        return HalfEpochs(client, self, shards, first)

    def scorer_after(self, epochs: int) -> Factors:
        return als_scorer(self.data.histories, self.config.solver, *self.tables)


class HalfEpochs:
    """The rows are scattered, so Dask cannot recompute them, and a loss cancels the futures."""

    def __init__(self, client: Client, job: AlsJob, shards: list[Future], first: int) -> None:
        self.client, self.job, self.next = client, job, first
        size, items = len(shards), job.data.sizes[ITEMS]
        self.shards = Partitions(client, addresses(client), size)
        by_user = self.shards.map(_weights, shards, [job.config.solver] * size)
        by_item = self.shards.map(_by_item, by_user, range(size), shards=size, items=items)
        parts = [
            [submit(client, Sparse.take, each, np.arange(n, items, size)) for each in by_item]
            for n in range(size)
        ]
        self.weights = by_user, self.shards.map(_side_by_side, parts)
        self.rows = [
            [self.shards.scatter(n, table[n::size].copy()) for n in range(size)]
            for table in job.tables
        ]
        users = job.tables[USERS]
        self.grams = [kernels.gram(users[n::size], job.data.threads) for n in range(size)]
        """The Gram matrix of each shard of the side that was solved for last."""

    def _half_epoch(self, side: int) -> float:
        """Solve for one side's rows, and return the whole loss after that."""
        client, penalty, homes = self.client, self.job.config.regularization, self.shards.homes
        gram = np.sum(self.grams, axis=0)
        whitening = kernels.als_whitening(gram, penalty)
        tables = {
            home: submit(client, _whitened, self.rows[1 - side], whitening, on=home)
            for home in set(homes)
        }
        fixed, size = [tables[home] for home in homes], len(homes)
        columns = self.weights[side], self.rows[side], fixed, [whitening] * size
        results = self.shards.map(_improve, *columns)
        self.rows[side], reports = (self.shards.map(getitem, results, [n] * size) for n in (0, 1))
        self.grams, losses = map(list, zip(*gather(client, reports), strict=True))
        return float(sum(losses) + penalty * gram.trace())

    def totals(self, number: int) -> Totals:
        while self.next <= number:
            self._half_epoch(ITEMS)
            self.loss, self.next = self._half_epoch(USERS), self.next + 1
        return self.loss, 0.0, 0.0

    def fetch(self, number: int) -> None:
        sides = [gather(self.client, shards) for shards in self.rows]
        for table, shards in zip(self.job.tables, sides, strict=True):
            _interleave(shards, table)


def _interleave(shards: list[Floats], table: Floats) -> None:
    for n, rows in enumerate(shards):
        table[n :: len(shards)] = rows


def _by_item(by_user: Sparse, shard: int, shards: int, items: int) -> Sparse:
    """The entries of a shard of users, with the users' own codes as the columns."""
    users = by_user.rows() * np.uint32(shards) + np.uint32(shard)
    return Sparse.group(by_user.columns, users, by_user.values, items, threads())


def _side_by_side(parts: list[Sparse]) -> Sparse:
    """Matrices with the same rows, joined so that each row has its entries from all of them."""
    _, columns, values = Sparse.stacked(parts)
    rows = np.concatenate([part.rows() for part in parts])
    return Sparse.group(rows, columns, values, parts[0].size, threads())


def _whitened(shards: list[Floats], whitening: Doubles) -> Floats:
    table = np.empty((sum(map(len, shards)), len(whitening)), np.float32)
    _interleave(shards, table)
    return kernels.als_whitened(table, whitening, threads())


def _improve(
    weights: Sparse, rows: Floats, fixed: Floats, whitening: Doubles
) -> tuple[Floats, tuple[Doubles, float]]:
    rows, loss = kernels.als_improve(weights, rows, fixed, whitening, STEPS, threads())
    return rows, (kernels.gram(rows, threads()), loss)


def _weights(shard: Sparse, solver: ConfidenceSolver) -> Sparse:
    return solver.weights(Entries(shard))
