"""Every user's list, written by the workers."""

import os
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.checks.memory import within_memory
from latentia.data.columns import Choice
from latentia.data.sparse import EMPTY, Sparse
from latentia.distributed.pieces import read_pieces
from latentia.distributed.shards import column, shard_count, shuffle, some_rows, survey
from latentia.distributed.workers import (
    addresses,
    aligned,
    aligned_rows,
    releasing,
    require_client,
    submit,
    threads,
)
from latentia.errors import DataError, warn
from latentia.fitted import Fitted, Rows
from latentia.io.atomic import replacing
from latentia.io.files import Path
from latentia.models import arguments
from latentia.models.base import Model, require_model
from latentia.serving.lists import Request


@within_memory
@releasing()
def recommend(
    model: Model,
    source: Any,
    client: Client,
    output: Path,
    n: int = 10,
    *,
    candidates: Any = None,
    exclude: Any = None,
    min_ratings: int = 1,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
) -> list[str]:
    """Write the `n` best items for every user of a factor model, and return the files' paths.

    Args:
        source: The ratings whose items are left out of their users' lists, as for `fit`.
        output: A new or empty folder that the workers see too. It gets Parquet files with the
            columns `user`, `item`, `score` and `rank`.
        candidates, exclude, min_ratings: As for `model.recommend`.
        user, item, rating, time: As for `read_ratings`.
    """
    if require_model(model)._needs_ratings:
        name = type(model).__name__
        raise DataError(f"{name} predicts from the ratings: use its own recommend, on one machine")
    require_client(client)
    fitted = model._fitted
    request = arguments.request(
        fitted, EMPTY.columns, n, candidates, exclude, min_ratings, "fallback"
    )
    folder = _empty_folder(output)
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    pieces, workers = read_pieces(client, source, choices), addresses(client)
    _, rated = survey(client, pieces)
    size = shard_count(rated, len(fitted.users.ids), len(workers))
    users, items = (submit(client, copy, rows.ids) for rows in (fitted.users, fitted.items))
    shards = shuffle(client, pieces, users, items, size)
    del pieces
    known = sum(client.gather([submit(client, _length, tables) for tables in shards]))
    if not known:
        raise DataError("the model knows no pair in the source: are users and items swapped?")
    if known < rated:
        warn(f"ignored {rated - known:,} of {rated:,} ratings, whose user or item is unknown")

    nobody = some_rows(fitted.users, slice(0))
    shared = submit(client, copy, replace(fitted, users=nobody, seen=None))
    paths, tasks = [os.path.join(folder, f"part-{n:03}.parquet") for n in range(size)], []
    for number, (tables, path) in enumerate(zip(shards, paths, strict=True)):
        own, home = slice(number, None, size), workers[number % len(workers)]
        job = replace(model), shared, some_rows(fitted.users, own), tables, request, path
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
    model: Model, fitted: Fitted, users: Rows, tables: list[Any], request: Request, path: str
) -> None:
    model, size = replace(model, threads=threads()), len(users.ids)
    fitted = replace(fitted, users=aligned_rows(users), items=aligned_rows(fitted.items))
    table = pa.concat_tables(part.select(["user", "item", "rating"]) for part in tables)
    who, what, values = (column(table, name) for name in table.column_names)
    request = request._replace(
        users=np.arange(size, dtype=np.uint32),
        seen=Sparse.group(who, what, values, size, threads()),
        candidates=None if request.candidates is None else aligned(request.candidates),
    )
    lists = model._recommendations(fitted, request, users.ids.labels)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(path) as temporary:
            pq.write_table(lists.to_arrow(), temporary)
    except OSError as error:
        raise DataError(f"a worker cannot write {path}: {error.strerror or error}") from None
