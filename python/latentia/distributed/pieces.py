"""Workers read the source in pieces, and check and encode each on its own."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.data import arrow
from latentia.data.columns import Choice, Columns, pick_columns
from latentia.data.frames import named_columns, sample_of
from latentia.data.ids import Ids, encode
from latentia.data.sequences import as_column
from latentia.data.values import rating_values
from latentia.distributed.workers import Future, submit
from latentia.errors import DataError, RowError
from latentia.io.files import MissingFileError

Choices = dict[str, Choice]

_PIECE = 1 << 22
"""A file is cut between its row groups, about every so many rows."""


class Origin(NamedTuple):
    """Where a piece comes from."""

    name: str
    first: int
    """Its first row's number there."""
    length: int
    """With the rows that have no rating."""
    time_doubt: str | None = None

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


@contextmanager
def _naming(origin: Origin) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise origin.locate(error.row, *error.problem) from None
    except DataError as error:
        raise DataError(f"{origin.name}: {error}") from None
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"{origin.name} cannot be read as Parquet on a worker: {error}") from None


def _cuts(path: str, size: int) -> list[tuple[Origin, list[int]]]:
    """The pieces of a file, each with its row groups."""
    with _naming(Origin(path, 0, 0)):
        metadata = pq.read_metadata(path)
    cuts, groups, first, length = [], [], 0, 0
    for group in range(metadata.num_row_groups):
        groups.append(group)
        length += metadata.row_group(group).num_rows
        if length >= size or (length and group + 1 == metadata.num_row_groups):
            cuts.append((Origin(path, first, length), groups))
            groups, first, length = [], first + length, 0
    return cuts


def _from_file(origin: Origin, groups: list[int], choices: dict[str, Any]) -> Piece:
    with _naming(origin), pq.ParquetFile(origin.name) as file:
        names = file.schema_arrow.names
        sample = sample_of(lambda: next(file.iter_batches(100)).columns, names)
        columns = pick_columns(names, sample=sample, **choices)
        wanted = [names[n] for n in columns[:4] if n is not None]
        table = file.read_row_groups(groups, wanted, use_threads=False)
        if table.num_columns != len(wanted):
            raise DataError(f"several columns share a name among {names}")
        return _encoded(origin, columns, [table[name] for name in wanted])


def _from_frame(frame: Any, number: int, choices: dict[str, Any]) -> Piece:
    origin = Origin(f"partition {number}", 0, len(frame))
    with _naming(origin):
        names, data = named_columns(frame)
        columns = pick_columns(names, sample=sample_of(lambda: data, names), **choices)
        return _encoded(origin, columns, [data[n] for n in columns[:4] if n is not None])


def _encoded(origin: Origin, columns: Columns, data: Sequence[Any]) -> Piece:
    values = rating_values(data[2])
    rows = np.flatnonzero(rated := ~np.isnan(values)).astype(np.uint32)
    keep = None if rated.all() else rated
    (users, who), (items, what) = encode(data[0], "user", keep), encode(data[1], "item", keep)
    table = {"user": who, "item": what, "rating": values[rows], "row": rows}
    if columns.time is not None and len(rows):
        times = as_column(data[3], "times").take(rows)
        mixed = isinstance(times, np.ndarray) and times.dtype == object
        table["time"] = arrow.texts(list(map(str, times))) if mixed else times
    return Piece(origin._replace(time_doubt=columns.time_doubt), users, items, pa.table(table))
