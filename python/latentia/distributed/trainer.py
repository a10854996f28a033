"""Epochs on a cluster, and the checkpoints that they fall back on."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from math import isfinite
from typing import Protocol

import numpy as np
from distributed import Client

from latentia.data.sparse import Sparse
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.shards import SOURCE_CHANGED, Sharded
from latentia.distributed.workers import Future, releasing, submit
from latentia.errors import DataError, LatentiaError
from latentia.kernels.arrays import Floats
from latentia.scoring.factors import Factors
from latentia.training.history import History
from latentia.training.loop import Loop, Totals, Trained

_ATTEMPTS = 4
"""The most attempts at one epoch, when workers are lost."""
_LOST = (CancelledError, OSError, KeyError)
"""What Dask raises when data is gone, when a worker does not answer, and when it has left."""
_SAMPLE_USERS = 2000


class ClusterRatings:
    """Ratings on the workers. There is no second copy: after a loss the source is read again."""

    def __init__(self, client: Client, read: Callable[[], Sharded]) -> None:
        self.client, self._read = client, read
        shards, self.ids, self.summary, self.digest, self.remarks, self.columns, self.events = (
            read()
        )
        self._stay = bool(self.events)
        self._shards: list[Future] | None = shards
        self._set_sample_aside(shards)

    def take_shards(self) -> list[Future]:
        """With events they stay, since several jobs need them, and Dask then replaces any loss."""
        shards, self._shards = self._shards, self._shards if self._stay else None
        if shards is None:
            if (again := self._read()).digest != self.digest:
                raise DataError(SOURCE_CHANGED)
            self._set_sample_aside(shards := again.shards)
        return shards

    def _set_sample_aside(self, shards: list[Future]) -> None:
        """Some users' ratings stay on a worker, to check the finished model for divergence."""
        codes = np.arange(0, self.summary.sizes[0], len(shards), dtype=np.uint32)
        self.sampled = codes[:: -(-len(codes) // _SAMPLE_USERS)]
        self.sample = submit(self.client, Sparse.take, shards[0], self.sampled // len(shards))

    def release(self) -> None:
        self._shards, self.sample, self.events = None, None, []


class Epochs(Protocol):
    """A job that has been distributed to the workers."""

    def totals(self, number: int) -> Totals:
        """Wait for an epoch, and for any before it."""

    def fetch(self, number: int) -> None:
        """Copy the parameters of the epoch last waited for into the job: all of them or none."""


class Job(Protocol):
    """A model's parameters on the driver, and how workers train them."""

    epochs: int
    stage: str
    """Its name in a checkpoint."""

    @property
    def config(self) -> object:
        """Its settings, as they were resolved."""

    def parameters(self) -> dict[str, Floats]:
        """Writable views of the parameters, by their names in a checkpoint."""

    def distribute(self, client: Client, shards: list[Future], first: int) -> Epochs:
        """Send the job to the workers, to continue with the epoch `first`."""

    def scorer_after(self, epochs: int) -> Factors: ...


class ClusterTrainer:
    """The job's parameters are the checkpoint in memory, as of `kept` finished epochs."""

    def __init__(
        self, job: Job, ratings: ClusterRatings, checkpoint: Checkpoint, retry_scale: float = 1
    ) -> None:
        self.job, self.ratings, self.checkpoint = job, ratings, checkpoint
        self.epochs, self.done, self.kept, self.retry_scale = job.epochs, 0, 0, retry_scale
        self.totals: list[Totals] = []
        self.running: Epochs | None = None

    def train(self, loop: Loop, count: int | None, tol: float | None = None) -> Trained:
        """Run the epochs that the checkpoint lacks."""
        self._resume()
        resumed, callback = self.kept, loop.callback

        def report(history: History) -> bool | None:
            return callback is not None and len(history) > resumed and callback(history)

        try:
            return Trained(*replace(loop, callback=report).run(self, count, tol), self.job.config)
        finally:
            self.running = None  # Lets the workers drop all that they hold for these epochs.

    def epoch(self, number: int) -> Totals:
        self.done = number + 1
        if number == len(self.totals):
            keep = self.done % self.checkpoint.every == 0 or self.done == self.epochs
            self.totals.append(self._finish(number, keep))
            if keep and isfinite(sum(self.totals[-1])):
                self._save()
        return self.totals[number]

    def scorer(self) -> Factors:
        if self.kept < self.done:
            self._finish(self.done - 1, True)
        return self.job.scorer_after(self.done)

    def _finish(self, number: int, keep: bool) -> Totals:
        """Run an epoch to its end, again from the last checkpoint if a worker is lost."""
        ratings = self.ratings
        for _ in range(_ATTEMPTS):
            try:
                with releasing():
                    self.running = self.running or self.job.distribute(
                        ratings.client, ratings.take_shards(), self.kept
                    )
                    totals = self.running.totals(number)
                    if keep:
                        self.running.fetch(number)
                        self.kept = number + 1
                return totals
            except _LOST as error:
                self.running, cause = None, repr(error)
        raise LatentiaError(
            f"the cluster lost its work {_ATTEMPTS} times on the way to epoch {number + 1} "
            f"({cause}): see the workers' logs, and give them more memory or add some"
        )

    def _save(self) -> None:
        progress = {
            "totals": np.array(self.totals),
            "retry_scale": np.full(1, self.retry_scale, np.float64),
        }
        self.checkpoint.save(self.job.stage, progress | self.job.parameters())

    def _resume(self) -> None:
        saved = self.checkpoint.saved(self.job.stage)
        if saved and saved["retry_scale"].item() == self.retry_scale:
            for name, view in self.job.parameters().items():
                view[:] = saved[name]
            self.totals = list(map(tuple, saved["totals"].tolist()))
            self.kept = len(self.totals)
