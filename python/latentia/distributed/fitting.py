"""`fit`, on a cluster."""

import os
from dataclasses import replace
from functools import partial
from typing import TypeVar

from distributed import Client

from latentia.checks.arguments import one_of, refusal, whole_number
from latentia.checks.limits import MAX_EPOCHS
from latentia.checks.memory import within_memory
from latentia.data.columns import Choice
from latentia.distributed.checkpoints import read_checkpoint
from latentia.distributed.pieces import Source
from latentia.distributed.shards import read_shards
from latentia.distributed.trainer import ClusterRatings, ClusterTrainer
from latentia.distributed.workers import DaskFrame, releasing, require_client
from latentia.errors import Argument, DataError
from latentia.io.files import Path
from latentia.models.base import install, require_model
from latentia.models.factorization import PMF, BasicMF, BiasedMF, RegularizedMF
from latentia.models.rating import require_variation
from latentia.models.settings import checked_copy, thread_count
from latentia.models.sgd import sgd_settings
from latentia.models.turns import writers_turn
from latentia.training.loop import Callback, Loop, Trained
from latentia.training.sgd import with_retries
from latentia.training.sgd_config import resolve

M = TypeVar("M", bound=BasicMF | RegularizedMF | BiasedMF | PMF)


@within_memory
@releasing()
def fit(
    model: M,
    source: Path | DaskFrame,
    client: Client,
    *,
    checkpoint: Path | None = None,
    checkpoint_every: int = 5,
    callback: Callback | None = None,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    missing: float | None = None,
    duplicates: str = "latest",
) -> M:
    """Train a model on a Dask cluster, and return it. It is the same on any number of workers.

    The model ends up without its ratings, like one that was saved with `with_ratings=False`.

    Args:
        model: A `BasicMF`, `RegularizedMF`, `BiasedMF` or `PMF`.
        source: A Parquet file, folder or glob that the workers see too, or a Dask DataFrame.
        client: A blocking Dask client.
        checkpoint: A file on the driver to write checkpoints to, and to resume from if it exists.
        checkpoint_every: Epochs between checkpoints. Without a file, they are kept in memory.
        callback: Gets the history after each new epoch, and stops the fit by returning True.
        user, item, rating, time, missing, duplicates: As for `read_ratings`.

    Returns:
        The model itself, fitted.

    Raises:
        DataError: The model, the source or the checkpoint cannot be used.
        LatentiaError: The cluster kept losing its workers.
    """
    checked = _checked(model)
    require_client(client)
    one_of("duplicates", duplicates, "latest", "mean", "error")
    every = whole_number("checkpoint_every", checkpoint_every, 1, MAX_EPOCHS)
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise refusal("checkpoint", "a file name", checkpoint)
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    loop, given = Loop(type(model).__name__, checked.progress, callback), sgd_settings(checked)
    read = partial(read_shards, client, Source(source, choices, missing), duplicates, checked.scale)
    ratings = ClusterRatings(client, read)
    try:
        for remark in ratings.remarks:
            remark()
        require_variation(data := replace(ratings.summary, threads=thread_count(model)))
        saved = read_checkpoint(checkpoint)

        def attempt(pace: float) -> Trained:
            config = resolve(model.sgd_defaults, given, data, pace)
            trainer = ClusterTrainer(data, config, ratings, every)
            return trainer.train(loop, checkpoint, saved if saved and saved.pace == pace else None)

        with writers_turn(model):
            trained = with_retries(attempt, given, saved.pace if saved else 1)
            install(model, checked, ratings.ids, data.scale, trained)
    finally:
        ratings.release()
    return model


def _checked(model: M) -> M:
    if not isinstance(require_model(model), BasicMF | RegularizedMF | BiasedMF | PMF):
        raise DataError(
            f"a cluster trains BasicMF, RegularizedMF, BiasedMF and PMF, not "
            f"{type(model).__name__}: fit that on one machine"
        )
    given = sgd_settings(checked := checked_copy(model))
    for name, only in ("step", "rating"), ("hogwild", False), ("patience", None):
        if (value := getattr(given, name)) != only:
            refused = Argument(f"{name}={value!r}")
            raise DataError(
                "a cluster cannot train with ", refused, ": leave it out, or fit on one machine"
            )
    return checked
