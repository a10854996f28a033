"""Every user's list, written by the workers."""

import os
from collections.abc import Container
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.blend.scorer import Blend
from latentia.blend.terms.recent import RecentTerm
from latentia.checks.memory import within_memory
from latentia.data.entries import Entries
from latentia.data.feedback import Feedback
from latentia.data.histories import ITEMS, Histories
from latentia.data.ids import Ids
from latentia.data.interactions import Interactions
from latentia.data.kinds import EventWeights
from latentia.data.parsing import arrow
from latentia.data.parsing.columns import Choice, shared_columns
from latentia.data.patched import NO_CODES
from latentia.data.ratings import Ratings
from latentia.data.scale import RatingScale
from latentia.data.sparse import Sparse
from latentia.distributed.pieces import Source, read_pieces
from latentia.distributed.shards import checked_rows, repeat_rule, shard_count, shuffle, survey
from latentia.distributed.user_rows import user_rows, with_users
from latentia.distributed.workers import (
    DaskFrame,
    Partitions,
    addresses,
    gather,
    releasing,
    require_client,
    submit,
    threads,
)
from latentia.errors import Argument, DataError, warn
from latentia.io.atomic import replacing
from latentia.io.readers.opening import Path
from latentia.kernels.arrays import Array
from latentia.lifecycle import arguments, filters
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.rules import MaxPer, Where
from latentia.models.base.model import Model, require_model
from latentia.models.base.serving import state
from latentia.scoring.factors import Factors
from latentia.scoring.lists import PerList, Request
from latentia.scoring.rows import FactorRows


@within_memory
@releasing()
def recommend(
    model: Model,
    source: Path | DaskFrame,
    client: Client,
    output: Path,
    n: int = 10,
    *,
    candidates: filters.Items = None,
    exclude: filters.Items = None,
    min_ratings: int = 1,
    where: Where = None,
    max_per: MaxPer = None,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    weight: Choice = None,
    time: Choice = None,
    event: Choice = None,
    events: EventWeights | None = None,
    missing: float | None = None,
    duplicates: str | None = None,
) -> list[str]:
    """Write the `n` best items for every user of a `Recommender` or a factor model.

    Args:
        model: A fitted `Recommender` or factor model, wherever it was trained.
        source: The ratings or interactions whose items are left out of their users' lists, in
            any form that `fit` takes. For a `Recommender`, they are the users' histories.
        client: A blocking Dask client.
        output: A new or empty folder that the workers see too. It gets Parquet files with the
            columns `user`, `item`, `score` and `rank`.
        n, candidates, exclude, min_ratings: As for `model.recommend`, also for each user.
        where, max_per: As for `model.recommend`.
        user, item, rating, weight, time, event, events, missing, duplicates: As for `read_ratings`
            or `read_interactions`. Rows of a kind that weighs 0 are not left out of the lists.

    Returns:
        The paths of the files.

    Raises:
        DataError: The model, the source or the folder cannot be used.
    """
    fitted = state(require_model(model))
    if not isinstance(scorer := fitted.scorer, Factors | Blend):
        name = type(model).__name__
        raise DataError(f"{name} is no plain factor model or Recommender: use its own recommend")
    require_client(client)
    everyone = np.arange(len(fitted.users), dtype=np.uint32)
    asked = arguments.Asked(fitted.users, everyone, fitted.users.labels)
    request = filters.request(
        fitted, asked, n, candidates, exclude, min_ratings, where=where, max_per=max_per
    )
    folder = _empty_folder(output)
    choices = {"user": user, "item": item, "rating": rating, "weight": weight, "time": time}
    reading = Source.of_either(
        source, choices | {"event": event}, missing, events, fitted.scale is None
    )
    reading = reading._replace(known=fitted.histories.kind_weights)
    pieces, workers = read_pieces(client, reading), addresses(client)
    origins, rated = survey(client, pieces)
    columns = shared_columns(origin.columns for origin in origins if origin.length)
    kind = Ratings if columns and columns.role == "rating" else Interactions
    duplicates = repeat_rule(kind, duplicates)
    if isinstance(scorer, Blend):
        _require_like_training(fitted, scorer, kind, columns.names if columns else {})
    size = shard_count(rated, len(fitted.users), len(workers))
    users, items = (submit(client, copy, ids) for ids in (fitted.users, fitted.items))
    shards = shuffle(client, pieces, users, items, size)
    del pieces
    known = sum(gather(client, [submit(client, _length, tables) for tables in shards]))
    if not known:
        raise DataError("the model knows no pair in the source: are users and items swapped?")
    if known < rated:
        warn(f"ignored {rated - known:,} of {rated:,} rows, whose user or item is unknown")

    nobody, old = Ids(fitted.users.labels[:0], "user"), fitted.histories
    # The kinds' weights are in the values already. A blend's popularity needs the counts.
    features = None, old.features[ITEMS]
    counts = Histories(old.patched_counts, None, kind is Ratings, features=features)
    items_only = with_users(scorer, counts, user_rows(scorer, NO_CODES))
    bare = replace(fitted, users=nobody, scorer=items_only, attributes=None, time_term=None)
    shared = submit(client, copy, bare)
    paths, tasks = [os.path.join(folder, f"part-{n:03}.parquet") for n in range(size)], []
    for number, home in enumerate(Partitions(client, workers, size).homes):
        own, tables = slice(number, None, size), shards[number]
        ids = asked.labels[own]
        if isinstance(scorer, Blend):
            how = origins, [users, items], own, kind, duplicates, True
            history = submit(client, _events, tables, len(ids), fitted.scale, *how, on=home)
        else:
            history = submit(client, _seen, tables, len(ids), on=home)
        job = shared, ids, user_rows(scorer, everyone[own]), history, _part(request, own)
        tasks.append(submit(client, _write, *job, model.ranks_by_rating, paths[number], on=home))
    del shards, tables, history, job  # So that the workers can let go of a shard once it is done.
    gather(client, tasks)
    return paths


def _require_like_training(
    fitted: Fitted, blend: Blend, kind: type[Feedback], roles: Container[str]
) -> None:
    """A blend scores by the values and the times of the rows, so it cannot do without them."""
    if fitted.scale and kind is not Ratings:
        problem = "this Recommender was fitted on ratings, and the source has none: name them with "
        raise DataError(problem, Argument("rating="))
    if not fitted.scale and kind is Ratings:
        problem = "this Recommender was fitted on interactions: leave out "
        raise DataError(problem, Argument("rating="))
    if "time" not in roles and any(isinstance(term, RecentTerm) for term in blend.terms):
        problem = "this Recommender was fitted with times, and the source has none: name them with "
        raise DataError(problem, Argument("time="))


def _empty_folder(output: Any) -> str:
    if not isinstance(output, str | os.PathLike) or "://" in os.fsdecode(output):
        raise DataError(f"output must name a folder, not {output!r:.80}")
    folder = os.path.abspath(os.path.expanduser(os.fsdecode(output)))
    if os.path.exists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise DataError(f"{folder} exists and is no empty folder: old lists would mix with the new")
    return folder


def _part(request: Request, lists: slice) -> Request:
    """Some of the lists, numbered from 0, with only their own rows of the filters."""
    part = request.take(lists)
    rows = np.arange(len(part.users), dtype=np.uint32)
    excluded, own = (
        each and PerList(each.items.take(each.rows), rows)
        for each in (part.excluded, part.own_candidates)
    )
    return part._replace(users=rows, excluded=excluded, own_candidates=own)


def _length(tables: list[Any]) -> int:
    return sum(map(len, tables))


def _seen(tables: list[Any], users: int) -> Entries:
    table = pa.concat_tables(part.select(["user", "item", "value"]) for part in tables)
    who, what, values = map(arrow.to_numpy, table.columns)
    return Entries(Sparse.group(who, what, values, users, threads()))


def _events(tables: list[Any], users: int, scale: RatingScale | None, *how: Any) -> Entries:
    if not _length(tables):
        return _seen(tables, users)
    rows = checked_rows(tables, *how)
    if scale and scale.levels:
        rows = rows._replace(values=scale.levels.corrected(rows.values))
    return rows.by_user(users)


def _write(
    fitted: Fitted,
    ids: Array,
    rows: list[FactorRows],
    events: Entries,
    request: Request,
    clip: bool,
    path: str,
) -> None:
    histories = fitted.histories.of_newcomer(events, threads())
    fitted = replace(fitted, scorer=with_users(fitted.scorer, histories, rows))
    request = request._replace(seen=histories)
    lists = arguments.recommendations(fitted, request, ids, clip, threads())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(path) as temporary:
            pq.write_table(lists.to_arrow(), temporary)
    except OSError as error:
        raise DataError(f"a worker cannot write {path}: {error.strerror or error}") from None
