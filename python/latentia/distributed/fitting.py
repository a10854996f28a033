"""`fit`, on a cluster."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from distributed import Client

from latentia.checks.arguments import one_of, whole_number
from latentia.checks.limits import MAX_EPOCHS
from latentia.checks.memory import within_memory
from latentia.data.columns import Choice
from latentia.data.sparse import Sparse
from latentia.distributed.shards import read_shards, some_rows
from latentia.distributed.trainer import ClusterTrainer
from latentia.distributed.workers import aligned, aligned_rows, releasing, require_client, submit
from latentia.errors import DataError, DivergenceError
from latentia.fitted import Fitted
from latentia.history import History
from latentia.io.files import Path
from latentia.models.base import require_model
from latentia.models.descent import DescentModel
from latentia.models.factorization import PMF, BasicMF, BiasedMF, RegularizedMF
from latentia.training.loop import Callback, require_callback, train
from latentia.training.recipes import slower

M = TypeVar("M", bound=BasicMF | RegularizedMF | BiasedMF | PMF)


@within_memory
@releasing()
def fit(
    model: M,
    source: Any,
    client: Client,
    *,
    checkpoint: Path | None = None,
    checkpoint_every: int = 5,
    callback: Callback | None = None,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    duplicates: str = "latest",
) -> M:
    """Train a model on a Dask cluster, and return it. It is the same on any number of workers.

    The model ends up without its ratings, like one that was saved with `with_ratings=False`.

    Args:
        model: A `BasicMF`, `RegularizedMF`, `BiasedMF` or `PMF`.
        source: A Parquet file, folder or glob that the workers see too, or a Dask DataFrame.
        checkpoint: A file on the driver to write checkpoints to, and to resume from if it exists.
        checkpoint_every: Epochs between checkpoints. Without a file, they are kept in memory.
        callback: Gets the history after each new epoch, and stops the fit by returning True.
        user, item, rating, time, duplicates: As for `read_ratings`.
    """
    _require_supported(model)
    require_client(client)
    one_of("duplicates", duplicates, "latest", "mean", "error")
    every = whole_number("checkpoint_every", checkpoint_every, 1, MAX_EPOCHS)
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise DataError(f"checkpoint must be a file name, not {checkpoint!r:.80}")
    require_callback(callback)
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    read = partial(read_shards, client, source, choices, duplicates)
    pace = None
    while True:
        trainer = ClusterTrainer(model, client, read, checkpoint, every, pace)
        try:
            model._state = replace(_train(model, trainer, callback), given=model._given())
            return model
        except DivergenceError as error:
            pace = slower(trainer.pace, trainer.given, error)
        finally:
            trainer.release()


def _require_supported(model: Any) -> None:
    if not isinstance(require_model(model), BasicMF | RegularizedMF | BiasedMF | PMF):
        raise DataError(
            f"a cluster trains BasicMF, RegularizedMF, BiasedMF and PMF, not "
            f"{type(model).__name__}: fit that on one machine"
        )
    given = model._given()
    for name, only in ("step", "rating"), ("hogwild", False), ("patience", None):
        if given.get(name, only) != only:
            raise DataError(
                f"a cluster cannot train with {name}={given[name]!r}: leave it out, or fit on one "
                "machine"
            )


def _train(model: DescentModel, trainer: ClusterTrainer, callback: Callback | None) -> Fitted:
    resumed = trainer.kept

    def report(history: History) -> bool | None:
        return callback is not None and len(history) > resumed and callback(history)

    count, label = trainer.job.summary.count, type(model).__name__
    fitted = train(trainer, count, label=label, progress=model.progress, callback=report)
    part = replace(fitted, users=some_rows(fitted.users, trainer.sampled))
    submit(trainer.client, _accept, replace(model), part, trainer.sample).result()
    return fitted


def _accept(model: DescentModel, fitted: Fitted, ratings: Sparse) -> None:
    users, items = aligned_rows(fitted.users), aligned_rows(fitted.items)
    model._accept(replace(fitted, users=users, items=items, seen=Sparse(*map(aligned, ratings))), 1)
