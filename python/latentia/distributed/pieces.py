"""Workers read the source in pieces, and check and encode each on its own."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from latentia.data.ids import Ids, encode
from latentia.data.parsing import arrow
from latentia.data.parsing.columns import Choices, NoRatingsError, value_role
from latentia.data.parsing.frames import Rows, frame_rows
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.numbers import rating_values
from latentia.distributed.workers import Future, gather, submit
from latentia.errors import Argument, DataError, RowError
from latentia.io.readers.opening import MissingFileError, naming_errors
from latentia.io.readers.parquet import Fragment, list_fragments, parquet_rows

_PIECE = 1 << 22
"""A file is cut between its row groups, about every so many rows."""


class Source(NamedTuple):
    """What to read, and how."""

    data: Any
    """A path, a glob or a Dask DataFrame."""
    choices: Choices
    missing: float | None
    fallback: Choices | None = None
    """The choices for reading interactions instead, if it turns out to have no ratings."""

    @classmethod
    def of_either(
        cls, data: Any, choices: Choices, missing: float | None, likely_interactions: bool = False
    ) -> "Source":
        """Ratings if it has a column of them, unless the choice of columns says otherwise."""
        ratings, interactions = (
            {role: choice for role, choice in choices.items() if role != other}
            for other in ("weight", "rating")
        )
        if choices["rating"] is not None:
            if choices["weight"] is not None:
                both = Argument("rating="), " or ", Argument("weight=")
                raise DataError("give ", *both, ", not both")
            return cls(data, ratings, missing)
        if choices["weight"] is not None or likely_interactions:
            return cls(data, interactions, missing)
        return cls(data, ratings, missing, interactions)


class Origin(NamedTuple):
    """Where a piece comes from."""

    name: str
    first: int
    """Its first row's number there."""
    length: int
    """With the rows that have no rating."""
    time_doubt: tuple[str, ...] | None = None
    role: str = "rating"
    """Or "weight", if it holds interactions."""

    def locate(self, row: int, *problem: str) -> DataError:
        return DataError(f"{self.name}, ", *RowError(self.first + row, *problem).parts)


class Piece(NamedTuple):
    origin: Origin
    users: Ids
    items: Ids
    table: Any
    """Arrow: the codes `user` and `item`, the `value`, the `row` in the piece, maybe `time`."""


def read_pieces(client: Client, source: Source) -> list[Future]:
    """In the order that rows count in."""
    data, how = source.data, source._replace(data=None)
    if hasattr(data, "to_delayed") and hasattr(data, "columns"):
        frames = client.compute(data.to_delayed())
        return [submit(client, _from_frame, frame, n, how) for n, frame in enumerate(frames)]
    files = _fragments(data)
    cuts = gather(client, client.map(_cuts, [each.path for each in files], size=_PIECE, pure=False))
    return [
        submit(client, _from_file, file, *cut, how)
        for file, own in zip(files, cuts, strict=True)
        for cut in own
    ]


def _fragments(path: object) -> list[Fragment]:
    if not isinstance(path, str | os.PathLike):
        raise DataError(
            f"source must be a Parquet path or glob, or a Dask DataFrame, not {path!r:.80}"
        )
    name = os.path.expanduser(os.fsdecode(path))
    if "://" in name:
        raise DataError(f"{name} is a URL: pass dask.dataframe.read_parquet({name!r})")
    with naming_errors(name):
        fragments = list_fragments(name)
    if not fragments:
        raise MissingFileError(f"there is no Parquet file at {name}")
    return fragments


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


def _from_file(file: Fragment, origin: Origin, groups: list[int], how: Source) -> Piece:
    with naming_errors(origin.name, origin.first):
        return _encoded(origin, partial(parquet_rows, file, groups=groups), how)


def _from_frame(frame: Any, number: int, how: Source) -> Piece:
    origin = Origin(f"partition {number}", 0, len(frame))
    with naming_errors(origin.name):
        return _encoded(origin, lambda choices: frame_rows(frame, **choices), how)


def _encoded(origin: Origin, read: Callable[[Choices], Rows], how: Source) -> Piece:
    """Without the rows that `Ratings` or `Interactions` would skip."""
    try:
        data, role = read(how.choices), value_role(how.choices)
    except NoRatingsError:
        if how.fallback is None:
            raise
        data, role = read(how.fallback), "weight"
    given = data.with_gaps(how.missing, role).values
    values = np.ones(origin.length) if given is None else rating_values(given, role=role)
    if role == "rating":
        usable = ~np.isnan(values)
    else:
        usable = (values > 0) & ~absent(data.users) & ~absent(data.items)
    rows, keep = np.flatnonzero(usable).astype(np.uint32), None if usable.all() else usable
    (users, who), (items, what) = encode(data.users, "user", keep), encode(data.items, "item", keep)
    table = {"user": who, "item": what, "value": values[rows], "row": rows}
    if data.times is not None and len(rows):
        times = data.times.column.raw.take(rows)
        mixed = isinstance(times, np.ndarray) and times.dtype == object
        table["time"] = arrow.texts(list(map(str, times))) if mixed else times
        origin = origin._replace(time_doubt=data.times.column.doubt)
    return Piece(origin._replace(role=role), users, items, pa.table(table))
