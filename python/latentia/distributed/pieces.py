"""Workers read the source in pieces, and check and encode each on its own."""

import glob
import os
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.data import arrow
from latentia.data.columns import Choices as Choices
from latentia.data.frames import Rows, frame_rows
from latentia.data.ids import Ids, encode
from latentia.data.values import rating_values
from latentia.distributed.workers import Future, submit
from latentia.errors import DataError, RowError
from latentia.io.files import MissingFileError, naming_errors
from latentia.io.parquet import parquet_rows

_PIECE = 1 << 22
"""A file is cut between its row groups, about every so many rows."""


class Origin(NamedTuple):
    """Where a piece comes from."""

    name: str
    first: int
    """Its first row's number there."""
    length: int
    """With the rows that have no rating."""
    time_doubt: tuple[str, ...] | None = None

    def locate(self, row: int, *problem: str) -> DataError:
        return DataError(f"{self.name}, ", *RowError(self.first + row, *problem).parts)


class Piece(NamedTuple):
    origin: Origin
    users: Ids
    items: Ids
    table: Any
    """Arrow: the codes `user` and `item`, `rating`, the `row` in the piece, and maybe `time`."""


def read_pieces(client: Client, source: Any, choices: Choices) -> list[Future]:
    """In the order that rows count in."""
    if hasattr(source, "to_delayed") and hasattr(source, "columns"):
        frames = client.compute(source.to_delayed())
        return [submit(client, _from_frame, frame, n, choices) for n, frame in enumerate(frames)]
    cuts = client.gather(client.map(_cuts, _paths(source), size=_PIECE, pure=False))
    return [submit(client, _from_file, *cut, choices) for file in cuts for cut in file]


def _paths(source: Any) -> list[str]:
    if not isinstance(source, str | os.PathLike):
        raise DataError(
            f"source must be a Parquet path or glob, or a Dask DataFrame, not {source!r:.80}"
        )
    name = os.path.expanduser(os.fsdecode(source))
    if "://" in name:
        raise DataError(f"{name} is a URL: pass dask.dataframe.read_parquet({name!r})")
    pattern = glob.escape(name) if os.path.exists(name) else name
    if os.path.isdir(name):
        pattern = os.path.join(pattern, "**", "*.parquet")
    if not (paths := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))):
        raise MissingFileError(f"there is no Parquet file at {name}")
    return list(map(os.path.abspath, paths))


def _cuts(path: str, size: int) -> list[tuple[Origin, list[int]]]:
    """The pieces of a file, each with its row groups."""
    with naming_errors(path, form=" as Parquet on a worker"):
        metadata = pq.read_metadata(path)
    cuts, groups, first, length = [], [], 0, 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        length += metadata.row_group(group).num_rows
        if length >= size or (length and group + 1 == metadata.num_row_groups):
            cuts.append((Origin(path, first, length), groups))
            groups, first, length = [], first + length, 0
    return cuts


def _from_file(origin: Origin, groups: list[int], choices: Choices) -> Piece:
    with naming_errors(origin.name, origin.first):
        return _encoded(origin, parquet_rows(origin.name, choices, groups))


def _from_frame(frame: Any, number: int, choices: Choices) -> Piece:
    origin = Origin(f"partition {number}", 0, len(frame))
    with naming_errors(origin.name):
        return _encoded(origin, frame_rows(frame, **choices))


def _encoded(origin: Origin, data: Rows) -> Piece:
    values = rating_values(data.values)
    rows = np.flatnonzero(rated := ~np.isnan(values)).astype(np.uint32)
    keep = None if rated.all() else rated
    (users, who), (items, what) = encode(data.users, "user", keep), encode(data.items, "item", keep)
    table = {"user": who, "item": what, "rating": values[rows], "row": rows}
    if data.times is not None and len(rows):
        times = data.times.column.raw.take(rows)
        mixed = isinstance(times, np.ndarray) and times.dtype == object
        table["time"] = arrow.texts(list(map(str, times))) if mixed else times
        origin = origin._replace(time_doubt=data.times.column.doubt)
    return Piece(origin, users, items, pa.table(table))
