"""`fit`, on a cluster."""

import os
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from distributed import Client

from latentia.checks.arguments import refusal, whole_number
from latentia.checks.limits import MAX_EPOCHS
from latentia.checks.memory import within_memory
from latentia.data.kinds import EventWeights
from latentia.data.parsing.columns import Choice
from latentia.distributed.checkpoints import Checkpoint, read_checkpoint
from latentia.distributed.half_epochs import AlsJob
from latentia.distributed.pieces import Source, interaction_argument
from latentia.distributed.rounds import GridJob
from latentia.distributed.shards import read_shards
from latentia.distributed.trainer import ClusterRatings, ClusterTrainer
from latentia.distributed.workers import (
    DaskFrame,
    gather,
    releasing,
    require_client,
    submit,
)
from latentia.errors import Argument, DataError
from latentia.io.readers.opening import Path
from latentia.lifecycle.settings import checked_copy, given_settings, thread_count
from latentia.lifecycle.turns import in_turn
from latentia.models.base.model import as_fitted, require_model
from latentia.models.base.rating_model import require_variation
from latentia.models.base.serving import install
from latentia.models.base.sgd import SgdModel, sgd_settings
from latentia.models.factorization import NMF, PMF, BasicMF, BiasedMF, RegularizedMF
from latentia.models.implicit_mf import ImplicitMF
from latentia.scoring.factors import Factors
from latentia.training.als.trainer import als_config
from latentia.training.data import TrainingData
from latentia.training.loop import Callback, Loop, Trained, diverged
from latentia.training.sgd.fit import has_blown_up, with_retries
from latentia.training.sgd.rules import resolve

OnCluster = BasicMF | RegularizedMF | BiasedMF | PMF | NMF | ImplicitMF
M = TypeVar("M", bound=OnCluster)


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
    weight: Choice = None,
    time: Choice = None,
    event: Choice = None,
    events: EventWeights | None = None,
    missing: float | None = None,
    duplicates: str | None = None,
) -> M:
    """Train a model on a Dask cluster, and return it. It is the same on any number of workers.

    The model ends up without its training data, like one that was saved with `with_ratings=False`.

    Args:
        model: A `BasicMF`, `RegularizedMF`, `BiasedMF`, `PMF`, `NMF` or `ImplicitMF`.
        source: A Parquet file, folder or glob that the workers see too, or a Dask DataFrame.
        client: A blocking Dask client.
        checkpoint: A file on the driver to write checkpoints to, and to resume from if it exists.
        checkpoint_every: Epochs between checkpoints. Without a file, they are kept in memory.
        callback: Gets the history after each new epoch, and stops the fit by returning True.
        user, item, rating, weight, time, event, events, missing, duplicates: As for `read_ratings`
            or `read_interactions`. `ImplicitMF` takes ratings if the source has a column of them.
            Only interactions may have weights.

    Returns:
        The model itself, fitted.

    Raises:
        DataError: The model, the source or the checkpoint cannot be used.
        LatentiaError: The cluster kept losing its workers.
    """
    checked = _checked(model)
    require_client(client)
    every = whole_number("checkpoint_every", checkpoint_every, 1, MAX_EPOCHS)
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise refusal("checkpoint", "a file name", checkpoint)
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    loop, scale = Loop(type(model).__name__, checked.progress, callback), None
    if isinstance(checked, ImplicitMF):
        reading = Source.of_either(
            source, choices | {"weight": weight, "event": event}, missing, events
        )
    elif weight is not None and weight is not False:
        remedy = ", or fit on one machine. Only ImplicitMF takes those of interactions"
        raise DataError(
            "a cluster takes no weights of ratings: leave out ", Argument("weight="), remedy
        )
    elif given := interaction_argument(None, event, events):
        raise DataError(given, " is for interactions, which only ImplicitMF takes")
    else:
        reading, scale = Source(source, choices | {"rating_weight": weight}, missing), checked.scale
    ratings = ClusterRatings(client, partial(read_shards, client, reading, duplicates, scale))
    try:
        for remark in ratings.remarks:
            remark()
        data = replace(ratings.summary, threads=thread_count(model))
        saved = read_checkpoint(checkpoint)

        @in_turn
        def train(model: M) -> M:
            if isinstance(checked, ImplicitMF):
                job = AlsJob(data, als_config(data, **given_settings(checked)))
                trained = ClusterTrainer(job, ratings, every).train(loop, checkpoint, saved, None)
            else:
                trained = _by_descent(checked, data, ratings, every, loop, checkpoint, saved)
            fitted = as_fitted(checked, ratings.ids, data, trained)
            install(model, replace(fitted, columns=ratings.columns))
            return model

        return train(model)
    finally:
        ratings.release()


def _by_descent(
    checked: SgdModel,
    data: TrainingData,
    ratings: ClusterRatings,
    every: int,
    loop: Loop,
    path: Path | None,
    saved: Checkpoint | None,
) -> Trained:
    require_variation(data)
    given = sgd_settings(checked)

    def attempt(retry_scale: float) -> Trained:
        config = resolve(checked.sgd_defaults, given, data, retry_scale)
        trainer = ClusterTrainer(GridJob(data, config), ratings, every, retry_scale)
        resumed = saved if saved and saved.retry_scale == retry_scale else None
        trained = trainer.train(loop, path, resumed, data.count, given.tol)
        sampled = cast(Factors, trained.scorer).of_users(ratings.sampled)
        trial = sampled, ratings.sample, config, data.rating_std
        if gather(ratings.client, [submit(ratings.client, has_blown_up, *trial)])[0]:
            raise diverged(len(trained.history))
        return trained

    return with_retries(attempt, given, saved.retry_scale if saved else 1)


def _checked(model: M) -> M:
    if not isinstance(require_model(model), OnCluster):
        raise DataError(
            f"a cluster trains BasicMF, RegularizedMF, BiasedMF, PMF, NMF and ImplicitMF, not "
            f"{type(model).__name__}: fit that on one machine"
        )
    given = given_settings(checked := checked_copy(model))
    for name, only in ("step", "rating"), ("hogwild", False), ("patience", None):
        if (value := given.get(name, only)) != only:
            refused = Argument(f"{name}={value!r}")
            raise DataError(
                "a cluster cannot train with ", refused, ": leave it out, or fit on one machine"
            )
    return checked
