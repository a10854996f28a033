"""`fit`, on a cluster."""

import os
from dataclasses import replace
from functools import partial
from typing import TypeVar

from distributed import Client

from latentia.checks.arguments import refusal, whole_number
from latentia.checks.limits import MAX_EPOCHS
from latentia.checks.memory import within_memory
from latentia.data.kinds import EventWeights
from latentia.data.parsing.columns import Choice
from latentia.distributed.blend import ClusterFitting
from latentia.distributed.checkpoints import Checkpoint
from latentia.distributed.half_epochs import AlsJob
from latentia.distributed.pieces import Source, interaction_argument
from latentia.distributed.rounds import by_descent
from latentia.distributed.shards import read_shards
from latentia.distributed.trainer import ClusterRatings, ClusterTrainer
from latentia.distributed.workers import DaskFrame, releasing, require_client
from latentia.errors import Argument, DataError
from latentia.io.readers.opening import Path
from latentia.lifecycle.settings import checked_copy, given_settings, own_class, thread_count
from latentia.lifecycle.turns import in_turn
from latentia.models.base.model import as_fitted, require_model
from latentia.models.base.rating_model import require_variation
from latentia.models.base.serving import install
from latentia.models.base.sgd import sgd_settings
from latentia.models.factorization import NMF, PMF, BasicMF, BiasedMF, RegularizedMF
from latentia.models.implicit_mf import ImplicitMF
from latentia.models.recommender import Recommender, train_blend
from latentia.training.als.trainer import als_config
from latentia.training.data import TrainingData
from latentia.training.loop import Callback, Loop, Trained

OnCluster = BasicMF | RegularizedMF | BiasedMF | PMF | NMF | ImplicitMF | Recommender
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
    A `Recommender` then serves visitors, and `recommend` makes the lists of its known users.

    Args:
        model: A `Recommender`, `ImplicitMF`, `BasicMF`, `RegularizedMF`, `BiasedMF`, `PMF` or
            `NMF`.
        source: A Parquet file, folder or glob that the workers see too, or a Dask DataFrame.
        client: A blocking Dask client.
        checkpoint: A file on the driver to write checkpoints to, and to resume from if it exists.
        checkpoint_every: Epochs between checkpoints. Without a file, they are kept in memory.
        callback: Gets the history after each new epoch, and stops the fit by returning True.
        user, item, rating, weight, time, event, events, missing, duplicates: As for `read_ratings`
            or `read_interactions`. `Recommender` and `ImplicitMF` take ratings if the source has a
            column of them. Only interactions may have weights.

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
    loop = Loop(type(model).__name__, checked.progress, callback)
    if isinstance(checked, ImplicitMF | Recommender):
        reading = Source.of_either(
            source, choices | {"weight": weight, "event": event}, missing, events
        )
    elif weight is not None and weight is not False:
        remedy = (
            ", or fit on one machine. Only Recommender and ImplicitMF take those of interactions"
        )
        raise DataError(
            "a cluster takes no weights of ratings: leave out ", Argument("weight="), remedy
        )
    elif argument := interaction_argument(None, event, events):
        raise DataError(
            argument, " is for interactions, which only Recommender and ImplicitMF take"
        )
    else:
        reading = Source(source, choices | {"rating_weight": weight}, missing)
    is_blend = isinstance(checked, Recommender)
    scale = None if isinstance(checked, ImplicitMF) else checked.scale
    read = partial(read_shards, client, reading, duplicates, scale, is_blend)
    ratings, given = ClusterRatings(client, read), given_settings(checked)

    def facts() -> object:
        ids = [each.labels.tolist() for each in ratings.ids]
        return own_class(model).__name__, given, ratings.digest, ids

    try:
        for remark in ratings.remarks:
            remark()
        data = replace(ratings.summary, threads=thread_count(model))

        @in_turn
        def train(model: M) -> M:
            trained = _trained(checked, data, ratings, Checkpoint(checkpoint, every, facts), loop)
            fitted = as_fitted(checked, ratings.ids, data, trained)
            if loop.was_stopped and fitted.choices:
                fitted = replace(fitted, choices=replace(fitted.choices, is_finished=False))
            install(model, replace(fitted, columns=ratings.columns))
            return model

        return train(model)
    finally:
        ratings.release()


def _trained(
    checked: OnCluster, data: TrainingData, ratings: ClusterRatings, saved: Checkpoint, loop: Loop
) -> Trained:
    if isinstance(checked, Recommender):
        return train_blend(checked, ClusterFitting(data, checked.seed, loop, ratings, saved))
    if isinstance(checked, ImplicitMF):
        job = AlsJob(data, als_config(data, **given_settings(checked)))
        return ClusterTrainer(job, ratings, saved).train(loop, None)
    require_variation(data)
    return by_descent(checked.sgd_defaults, sgd_settings(checked), data, ratings, saved, loop)


def _checked(model: M) -> M:
    if not isinstance(require_model(model), OnCluster):
        raise DataError(
            f"a cluster trains Recommender, ImplicitMF, BasicMF, RegularizedMF, BiasedMF, PMF and "
            f"NMF, not {type(model).__name__}: fit that on one machine"
        )
    given = given_settings(checked := checked_copy(model))
    for name, only in ("step", "rating"), ("hogwild", False), ("patience", None):
        if (value := given.get(name, only)) != only:
            refused = Argument(f"{name}={value!r}")
            raise DataError(
                "a cluster cannot train with ", refused, ": leave it out, or fit on one machine"
            )
    return checked
