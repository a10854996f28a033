"""Every user's list, written by the workers."""

import os
from copy import copy
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.checks.memory import within_memory
from latentia.data.columns import Choice
from latentia.data.ids import Ids
from latentia.data.sparse import EMPTY, Sparse
from latentia.distributed.pieces import read_pieces
from latentia.distributed.shards import column, shard_count, shuffle, survey
from latentia.distributed.workers import (
    DaskFrame,
    addresses,
    aligned,
    releasing,
    require_client,
    submit,
    threads,
)
from latentia.errors import DataError, warn
from latentia.io.atomic import replacing
from latentia.io.files import Path
from latentia.kernels.arrays import Array
from latentia.models import arguments, filters
from latentia.models.arguments import ManyIds, OneId
from latentia.models.base import Model, require_model, state
from latentia.models.fitted import Fitted
from latentia.scoring.factors import Factors
from latentia.scoring.lists import Request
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
    candidates: OneId | ManyIds | None = None,
    exclude: OneId | ManyIds | None = None,
    min_ratings: int = 1,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
) -> list[str]:
    """Write the `n` best items for every user of a factor model.

    Args:
        model: A fitted factor model, wherever it was trained.
        source: The ratings whose items are left out of their users' lists, as for `fit`.
        client: A blocking Dask client.
        output: A new or empty folder that the workers see too. It gets Parquet files with the
            columns `user`, `item`, `score` and `rank`.
        n, candidates, exclude, min_ratings: As for `model.recommend`.
        user, item, rating, time: As for `read_ratings`.

    Returns:
        The paths of the files.

    Raises:
        DataError: The model, the source or the folder cannot be used.
    """
    fitted = state(require_model(model))
    if not isinstance(scorer := fitted.scorer, Factors):
        name = type(model).__name__
        raise DataError(f"{name} predicts from the ratings: use its own recommend, on one machine")
    require_client(client)
    request = filters.request(
        fitted, EMPTY.columns, None, n, candidates, exclude, min_ratings, "fallback"
    )
    folder = _empty_folder(output)
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    pieces, workers = read_pieces(client, source, choices), addresses(client)
    _, rated = survey(client, pieces)
    size = shard_count(rated, len(fitted.users), len(workers))
    users, items = (submit(client, copy, ids) for ids in (fitted.users, fitted.items))
    shards = shuffle(client, pieces, users, items, size)
    del pieces
    known = sum(client.gather([submit(client, _length, tables) for tables in shards]))
    if not known:
        raise DataError("the model knows no pair in the source: are users and items swapped?")
    if known < rated:
        warn(f"ignored {rated - known:,} of {rated:,} ratings, whose user or item is unknown")

    nobody = Ids(fitted.users.labels[:0], "user")
    shared = submit(client, copy, replace(fitted, users=nobody, scorer=scorer.of_users(slice(0))))
    paths, tasks = [os.path.join(folder, f"part-{n:03}.parquet") for n in range(size)], []
    for number, (tables, path) in enumerate(zip(shards, paths, strict=True)):
        own, home = slice(number, None, size), workers[number % len(workers)]
        job = shared, fitted.users.labels[own], scorer.users.take(own), tables, request, path
        tasks.append(submit(client, _write, *job, on=home))
    client.gather(tasks)
    return paths


def _empty_folder(output: Any) -> str:
    if not isinstance(output, str | os.PathLike) or "://" in os.fsdecode(output):
        raise DataError(f"output must name a folder, not {output!r:.80}")
    folder = os.path.abspath(os.path.expanduser(os.fsdecode(output)))
    if os.path.exists(folder) and (not os.path.isdir(folder) or os.listdir(folder)):
        raise DataError(f"{folder} exists and is no empty folder: old lists would mix with the new")
    return folder


def _length(tables: list[Any]) -> int:
    return sum(map(len, tables))


def _write(
    fitted: Fitted, ids: Array, users: FactorRows, tables: list[Any], request: Request, path: str
) -> None:
    fitted, size = (
        replace(fitted, scorer=replace(cast(Factors, fitted.scorer), users=users)),
        len(ids),
    )
    table = pa.concat_tables(part.select(["user", "item", "rating"]) for part in tables)
    who, what, values = (column(table, name) for name in table.column_names)
    request = request._replace(
        users=np.arange(size, dtype=np.uint32),
        seen=Sparse.group(who, what, values, size, threads()),
        candidates=None if request.candidates is None else aligned(request.candidates),
    )
    lists = arguments.recommendations(fitted, request, ids, True, threads())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(path) as temporary:
            pq.write_table(lists.to_arrow(), temporary)
    except OSError as error:
        raise DataError(f"a worker cannot write {path}: {error.strerror or error}") from None
