"""`Recommender` on a cluster: what its terms ask of the data is worked out on the workers."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TypeVar

import numpy as np

from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Mix, Shard
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS, Histories
from latentia.data.sparse import Sparse
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.half_epochs import AlsJob
from latentia.distributed.regressions import solve_regressions
from latentia.distributed.rounds import by_descent
from latentia.distributed.trainer import ClusterRatings, ClusterTrainer
from latentia.distributed.user_rows import user_rows, with_users
from latentia.distributed.workers import Future, Partitions, addresses, gather, submit, threads
from latentia.kernels.arrays import Array, Codes
from latentia.scoring.item_weights import WeightMatrix
from latentia.training.als.trainer import AlsConfig
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import Regressions
from latentia.training.loop import Loop, Trained
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.defaults import BIASED_MF

R = TypeVar("R")

_SAMPLE = 2_000_000
"""The most events in the sample of users that trials run on."""


class ClusterFitting(Fitting):
    """`data` has only counts and moments. If a worker is lost, Dask works its shards out again."""

    def __init__(
        self, data: TrainingData, seed: int, loop: Loop, ratings: ClusterRatings, saved: Checkpoint
    ) -> None:
        super().__init__(data, seed, loop)
        self.ratings, self.checkpoint, self.client = ratings, saved, ratings.client
        events, ratings.events = ratings.events, []
        summary = submit(self.client, copy, data)
        self.sampled, self.sample = self._sample(events, summary)
        has_baskets = self.has_times and self.has_baskets
        counts, size = data.histories.user_counts, len(events)
        events = [own for n, own in enumerate(events) if counts[n::size].any()]
        self.shards = Partitions(self.client, addresses(self.client), len(events))
        self.parts = self.shards.map(_shard, events, [summary] * len(events), baskets=has_baskets)

    def _sample(self, events: list[Future], summary: Future) -> tuple[Codes, Future]:
        """Random users, in ascending order, and a shard of their whole histories."""
        client, size, lengths = self.client, len(events), np.empty(self.data.sizes[0], np.int64)
        tasks = [submit(client, lambda own: own.rows.counts(), own) for own in events]
        for n, own in enumerate(gather(client, tasks)):
            lengths[n::size] = own
        most = max(_SAMPLE, lengths[self.data.histories.user_counts > 0].min())
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(lengths <= most))
        users = np.sort(order[lengths[order].cumsum() <= most]).astype(np.uint32)
        rows, owners = np.divmod(users, size)
        parts = [submit(client, Entries.take, e, rows[owners == n]) for n, e in enumerate(events)]
        places = np.argsort(np.argsort(owners, kind="stable"))
        return users, submit(client, _joined, parts, places, summary)

    def of_sample(self, call: Callable[[Shard], R]) -> R:
        result: R = gather(self.client, [submit(self.client, call, self.sample)])[0]
        return result

    def total(self, call: Callable[[Shard], Array]) -> Array:
        return self.shards.total(call, self.parts)

    def regressions(
        self, name: str, pose: Callable[[Shard], Regressions], old: WeightMatrix | None
    ) -> WeightMatrix:
        if not (tensors := self.checkpoint.saved(name)):
            # The workers may be others by now, if some were lost.
            self.shards = Partitions(self.client, addresses(self.client), len(self.parts))
            tensors = solve_regressions(self.shards, self.shards.map(pose, self.parts))._asdict()
            self.checkpoint.save(name, tensors)
        return WeightMatrix(Sparse(**tensors))

    def choice_factors(self, data: TrainingData, config: AlsConfig) -> Trained:
        trainer = ClusterTrainer(AlsJob(data, config), self.ratings, self.checkpoint)
        return trainer.train(self.loop, None)

    def rating_factors(self, data: TrainingData) -> Trained:
        given = SgdSettings(self.seed)
        return by_descent(BIASED_MF, given, data, self.ratings, self.checkpoint, Loop())

    def mixed(self, blend: Blend, mix: Mix) -> Blend:
        """The terms size themselves by a few users' lists, so the driver fetches those users."""
        rows = np.flatnonzero(blend.histories.user_counts[self.sampled]).astype(np.uint32)
        rows = rows[:: 1 + len(rows) // defaults.SAMPLE_LISTS]
        events = self.of_sample(lambda sample: sample.data.histories.require().take(rows))
        few = with_users(
            blend, _noted(self.data).of_newcomer(events, 1), user_rows(blend, self.sampled[rows])
        )
        return with_users(super().mixed(few, mix), blend.histories, user_rows(blend))


def _noted(data: TrainingData) -> Histories:
    return replace(data.histories, are_ratings=data.scale is not None)


def _shard(events: Entries, summary: TrainingData, baskets: bool) -> Shard:
    histories = _noted(summary).of_newcomer(events, threads())
    return Shard(replace(summary, histories=histories, threads=threads(), sample=None), baskets)


def _joined(parts: list[Entries], places: Array, summary: TrainingData) -> Shard:
    """The users of all parts as data in their own right, with their own counts of the items."""
    times = [part.times for part in parts if part.times is not None]
    rows = Sparse.stacked([part.rows for part in parts])
    events = Entries(rows, np.concatenate(times) if times else None).take(places)
    histories = _noted(summary).with_events(events, summary.sizes[ITEMS], threads())
    return Shard(replace(summary, histories=histories, threads=threads(), sample=None))
