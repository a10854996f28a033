"""The grid trainer with its epochs on a cluster, and the checkpoints that it falls back on."""

import hashlib
import json
import os
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from math import isfinite

import numpy as np
from distributed import Client

from latentia import kernels, modelfile
from latentia.data.sparse import EMPTY, Sparse
from latentia.distributed.rounds import Rounds
from latentia.distributed.shards import Sharded
from latentia.distributed.workers import releasing, submit
from latentia.errors import DataError, LatentiaError, warn
from latentia.fitted import Fitted
from latentia.io.files import Path
from latentia.kernels.arrays import LANES
from latentia.models.descent import DescentModel
from latentia.training.descent import BIAS
from latentia.training.grid import GridTrainer
from latentia.training.job import Job, resolved_scale
from latentia.training.loop import Totals

_ATTEMPTS = 4
"""At one epoch."""
_LOST = (CancelledError, OSError, KeyError)
"""What Dask raises when data is gone, when a worker does not answer, and when it has left."""
_SAMPLE = 2000


class ClusterTrainer(GridTrainer):
    """The driver's tables are the checkpoint in memory: they are `kept` epochs old."""

    def __init__(
        self,
        model: DescentModel,
        client: Client,
        read: Callable[[], Sharded],
        path: Path | None,
        every: int,
        pace: float | None = None,
    ) -> None:
        """With a `pace` for the derived rates, it starts afresh after an attempt that blew up."""
        self.client, self.read, self.path, self.every = client, read, path, every
        given, data = model._given(), read()
        summary, self.digest = data.summary, data.digest
        name, saved = None, None
        if pace is None:
            for remark in data.remarks:
                warn(remark)
            if path is not None and os.path.exists(path):
                name, _, saved = modelfile.read(path)
            pace = saved.arrays["pace"].item() if saved and "pace" in saved.arrays else 1.0
        self.pace: float = pace
        given["scale"] = resolved_scale(given["scale"], summary.low, summary.high)
        super().__init__(Job(summary, EMPTY, model._threads()), model._recipe.slowed(pace), given)
        self.totals: list[Totals] = []
        self.kept = self.done = 0
        self.data: Sharded | None = data
        self.rounds: Rounds | None = None
        if path is not None:
            self.name = f"checkpoint {self._fingerprint(type(model).__name__)}"
            if saved is None:
                self._save(path)  # A path that cannot be written fails now, not epochs later.
            elif name == self.name:
                self._resume(saved)
            else:
                raise DataError(
                    f"{os.fspath(path)} is no checkpoint of these ratings, these settings and this "
                    "release of Latentia: delete it to start afresh, or pass another checkpoint="
                )
        self._sample(data)

    def prepare(self) -> None:
        self.lay_out()

    def epoch(self, number: int) -> Totals:
        self.done = number + 1
        if number == len(self.totals):
            keep = self.done % self.every == 0 or self.done == self.epochs
            self.totals.append(self._finish(number, keep))
            if keep and self.path is not None and isfinite(sum(self.totals[-1])):
                self._save(self.path)
        return self.totals[number]

    def fitted(self) -> Fitted:
        if self.kept < self.done:
            self._finish(self.done - 1, True)
        return replace(super().fitted(), seen=None)

    def _finish(self, number: int, keep: bool) -> Totals:
        """See an epoch through, from the last checkpoint if a worker is lost."""
        for _ in range(_ATTEMPTS):
            try:
                with releasing():
                    self.rounds = self.rounds or self._deal()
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

    def _deal(self) -> Rounds:
        # Workers keep no second copy of the ratings, so after a loss the source is read again.
        data, self.data = self.data, None
        if data is None:
            if (data := self.read()).digest != self.digest:
                raise DataError("the source changed during the fit: keep it as it is until the end")
            self._sample(data)
        return Rounds(self.client, self, data.shards, self.kept)

    def _sample(self, data: Sharded) -> None:
        """Set some users' ratings aside on a worker, to try the finished model on."""
        codes = np.arange(0, len(data.summary.users), len(data.shards), dtype=np.uint32)
        self.sampled = codes[:: -(-len(codes) // _SAMPLE)]
        rows = self.sampled // len(data.shards)
        self.sample = submit(self.client, Sparse.take, data.shards[0], rows)

    def release(self) -> None:
        """Let the workers drop all that they hold for this fit."""
        self.data = self.rounds = self.sample = None

    def _fingerprint(self, model: str) -> str:
        summary = self.job.summary
        ids = summary.users.labels.tolist(), summary.items.labels.tolist()
        facts = kernels.VERSION, model, self.given, self.settings, self.size, self.digest, ids
        return hashlib.sha256(json.dumps(facts, default=vars).encode()).hexdigest()

    def _save(self, path: Path) -> None:
        """As a model file, whose name of the model says what it may be resumed with."""
        arrays = {"totals": np.array(self.totals), "pace": np.array([self.pace])}
        modelfile.write(path, self.name, self.given, replace(self.fitted(), arrays=arrays))

    def _resume(self, saved: Fitted) -> None:
        for table, bands, rows in (
            (self.users, self.user_bands, saved.users),
            (self.items, self.item_bands, saved.items),
        ):
            table[:, BIAS] = rows.biases[bands.order]
            table[:, LANES : LANES + self.factors] = rows.factors[bands.order]
        self.totals = list(map(tuple, saved.arrays["totals"].tolist()))
        self.kept = len(self.totals)
