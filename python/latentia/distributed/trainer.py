"""Epochs on a cluster, and the checkpoints that they fall back on."""

import hashlib
import json
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from math import isfinite
from typing import Protocol

import numpy as np
from distributed import Client

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.shards import Sharded
from latentia.distributed.workers import Future, releasing, submit
from latentia.errors import Argument, DataError, LatentiaError
from latentia.io.readers.opening import Path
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
        shards, self.ids, self.summary, self.digest, self.remarks, self.columns = read()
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
        """Some users' ratings stay on a worker, to check the finished model for divergence."""
        codes = np.arange(0, self.summary.sizes[0], len(shards), dtype=np.uint32)
        self.sampled = codes[:: -(-len(codes) // _SAMPLE_USERS)]
        self.sample = submit(self.client, Sparse.take, shards[0], self.sampled // len(shards))

    def release(self) -> None:
        self._shards = self.sample = None


class Epochs(Protocol):
    """A job that has been distributed to the workers."""

    def totals(self, number: int) -> Totals:
        """Wait for an epoch, and for any before it."""

    def fetch(self, number: int) -> None:
        """Copy the parameters of the epoch last waited for into the job: all of them or none."""


class Job(Protocol):
    """A model's parameters on the driver, and how workers train them."""

    epochs: int

    @property
    def config(self) -> object:
        """Everything that decides the result, except the data."""

    def parameters(self) -> dict[str, Floats]:
        """Writable views of the parameters, by their names in a checkpoint."""

    def distribute(self, client: Client, shards: list[Future], first: int) -> Epochs:
        """Send the job to the workers, to continue with the epoch `first`."""

    def scorer_after(self, epochs: int) -> Factors: ...


class ClusterTrainer:
    """The job's parameters are the checkpoint in memory, as of `kept` finished epochs."""

    def __init__(
        self, job: Job, ratings: ClusterRatings, every: int, retry_scale: float = 1
    ) -> None:
        self.job, self.ratings, self.every, self.retry_scale = job, ratings, every, retry_scale
        self.epochs, self.done, self.kept = job.epochs, 0, 0
        self.totals: list[Totals] = []
        self.running: Epochs | None = None

    def train(
        self,
        loop: Loop,
        path: Path | None,
        saved: Checkpoint | None,
        count: int | None,
        tol: float | None = None,
    ) -> Trained:
        """Run the epochs that `saved` lacks, and write checkpoints to `path`."""
        self.path, self.fingerprint = path, "" if path is None else self._fingerprint()
        if saved is None:
            self._save()  # A path that cannot be written fails now, not epochs later.
        else:
            self._resume(saved)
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
            keep = self.done % self.every == 0 or self.done == self.epochs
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

    def _fingerprint(self) -> str:
        ids = [each.labels.tolist() for each in self.ratings.ids]
        facts = kernels.VERSION, self.job.config, self.ratings.digest, ids
        return hashlib.sha256(json.dumps(facts, default=_public_fields).encode()).hexdigest()

    def _save(self) -> None:
        if self.path is not None:
            tensors = {"totals": np.array(self.totals), **self.job.parameters()}
            Checkpoint(self.fingerprint, self.retry_scale, tensors).write(self.path)

    def _resume(self, saved: Checkpoint) -> None:
        if saved.fingerprint != self.fingerprint:
            raise DataError(
                f"{self.path} is no checkpoint of this data, these settings and this release "
                "of Latentia: delete it to start afresh, or pass another ",
                Argument("checkpoint="),
            )
        for name, view in self.job.parameters().items():
            view[:] = saved.tensors[name]
        self.totals = list(map(tuple, saved.tensors["totals"].tolist()))
        self.kept = len(self.totals)


def _public_fields(value: object) -> dict[str, object]:
    return {name: field for name, field in vars(value).items() if not name.startswith("_")}
