"""The grid trainer with its epochs on a cluster, and the checkpoints that it falls back on."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from math import isfinite

import numpy as np
from distributed import Client

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.rounds import Rounds
from latentia.distributed.shards import Sharded
from latentia.distributed.workers import Future, aligned, gather, releasing, submit
from latentia.errors import Argument, DataError, LatentiaError
from latentia.io.files import Path
from latentia.kernels.arrays import Floats
from latentia.scoring.factors import Factors
from latentia.training.data import TrainingData
from latentia.training.grid import GridTrainer
from latentia.training.history import History
from latentia.training.loop import Loop, Totals, Trained, diverged
from latentia.training.sgd import has_blown_up
from latentia.training.sgd_config import SgdConfig

_ATTEMPTS = 4
"""At one epoch."""
_LOST = (CancelledError, OSError, KeyError)
"""What Dask raises when data is gone, when a worker does not answer, and when it has left."""
_SAMPLE = 2000


class ClusterRatings:
    """Ratings on the workers. There is no second copy: after a loss the source is read again."""

    def __init__(self, client: Client, read: Callable[[], Sharded]) -> None:
        self.client, self._read = client, read
        shards, self.ids, self.summary, self.digest, self.remarks = read()
        self._shards: list[Future] | None = shards
        self._set_sample_aside(shards)

    def take_shards(self) -> list[Future]:
        shards, self._shards = self._shards, None
        if shards is None:
            if (again := self._read()).digest != self.digest:
                raise DataError("the source changed during the fit: keep it as it is until the end")
            self._set_sample_aside(shards := again.shards)
        return shards

    def _set_sample_aside(self, shards: list[Future]) -> None:
        """Some users' ratings stay on a worker, to try the finished model on."""
        codes = np.arange(0, self.summary.sizes[0], len(shards), dtype=np.uint32)
        self.sampled = codes[:: -(-len(codes) // _SAMPLE)]
        self.sample = submit(self.client, Sparse.take, shards[0], self.sampled // len(shards))

    def release(self) -> None:
        self._shards = self.sample = None


class ClusterTrainer(GridTrainer):
    """The driver's tables are the checkpoint in memory: they are `kept` epochs old."""

    def __init__(
        self, data: TrainingData, config: SgdConfig, ratings: ClusterRatings, every: int
    ) -> None:
        super().__init__(data, config)
        self.ratings, self.every = ratings, every
        self.totals: list[Totals] = []
        self.kept = 0
        self.rounds: Rounds | None = None

    def prepare(self) -> None:
        self.lay_out()

    def train(self, loop: Loop, path: Path | None, saved: Checkpoint | None) -> Trained:
        """Run the epochs that `saved` lacks, and write checkpoints to `path`."""
        self.path, self.fingerprint = path, "" if path is None else self._fingerprint()
        if saved is None:
            self._save()  # A path that cannot be written fails now, not epochs later.
        else:
            self._resume(saved)
        resumed, callback, ratings = self.kept, loop.callback, self.ratings

        def report(history: History) -> bool | None:
            return callback is not None and len(history) > resumed and callback(history)

        try:
            history = replace(loop, callback=report).run(
                self, self.data.count, self.config.given.tol
            )[1]
            scorer = self.scorer()
        finally:
            self.rounds = None  # Lets the workers drop all that they hold for these epochs.
        trial = scorer.of_users(ratings.sampled), ratings.sample, self.config, self.data.rating_std
        if gather(ratings.client, [submit(ratings.client, _has_blown_up, *trial)])[0]:
            raise diverged(len(history))
        return Trained(scorer, history, self.config)

    def epoch(self, number: int) -> Totals:
        self.done = number + 1
        if number == len(self.totals):
            keep = self.done % self.every == 0 or self.done == self.epochs
            self.totals.append(self._finish(number, keep))
            if keep and isfinite(sum(self.totals[-1])):
                self._save()
        return self.totals[number]

    def scorer(self) -> Factors:
        if self.kept < self.done:
            self._finish(self.done - 1, True)
        return super().scorer()

    def _finish(self, number: int, keep: bool) -> Totals:
        """See an epoch through, from the last checkpoint if a worker is lost."""
        ratings = self.ratings
        for _ in range(_ATTEMPTS):
            try:
                with releasing():
                    self.rounds = self.rounds or Rounds(
                        ratings.client, self, ratings.take_shards(), self.kept
                    )
                    totals = self.rounds.totals(number)
                    if keep:
                        self.rounds.fetch(number)
                        self.kept = number + 1
                return totals
            except _LOST as error:
                self.rounds, cause = None, repr(error)
        raise LatentiaError(
            f"the cluster lost its work {_ATTEMPTS} times on the way to epoch {number + 1} "
            f"({cause}): see the workers' logs, and give them more memory or add some"
        )

    def _fingerprint(self) -> str:
        ids = [each.labels.tolist() for each in self.ratings.ids]
        facts = kernels.VERSION, self.config, self.size, self.ratings.digest, ids
        return hashlib.sha256(json.dumps(facts, default=vars).encode()).hexdigest()

    def _parameters(self) -> dict[str, Floats]:
        """Views of the tables, by their names in a checkpoint."""
        names = "users.biases", "users.factors", "items.biases", "items.factors"
        users, items = (
            kernels.table_parameters(t, self.config.factors) for t in (self.users, self.items)
        )
        return dict(zip(names, users + items, strict=True))

    def _save(self) -> None:
        if self.path is not None:
            tensors = {"totals": np.array(self.totals), **self._parameters()}
            Checkpoint(self.fingerprint, self.config.pace, tensors).write(self.path)

    def _resume(self, saved: Checkpoint) -> None:
        if saved.fingerprint != self.fingerprint:
            raise DataError(
                f"{self.path} is no checkpoint of these ratings, these settings and this release "
                "of Latentia: delete it to start afresh, or pass another ",
                Argument("checkpoint="),
            )
        for name, view in self._parameters().items():
            view[:] = saved.tensors[name]
        self.totals = list(map(tuple, saved.tensors["totals"].tolist()))
        self.kept = len(self.totals)


def _has_blown_up(scorer: Factors, sample: Sparse, config: SgdConfig, rating_std: float) -> bool:
    return has_blown_up(scorer, Sparse(*map(aligned, sample)), config, rating_std)
