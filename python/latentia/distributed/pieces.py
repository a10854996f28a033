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
from latentia.data.kinds import EventWeights, KindWeights, read_kinds, weighted, with_stated
from latentia.data.parsing import arrow
from latentia.data.parsing.columns import Choice, Choices, Columns
from latentia.data.parsing.frames import Rows, frame_rows
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import as_column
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
    events: EventWeights | None = None
    known: KindWeights = ()
    """The weights of kinds that a model has settled already."""

    @classmethod
    def of_either(
        cls,
        data: Any,
        choices: Choices,
        missing: float | None,
        events: EventWeights | None,
        likely_interactions: bool = False,
    ) -> "Source":
        """Ratings if it has a column of them, unless the choice of columns says otherwise."""
        if choices["rating"] is not None and choices["weight"] is False:
            choices = choices | {"weight": None, "rating_weight": False}
        given = interaction_argument(choices["weight"], choices["event"], events)
        if choices["rating"] is not None:
            if given:
                raise DataError("give ", Argument("rating="), " or ", given, ", not both")
            choices = {role: c for role, c in choices.items() if role != "weight"}
        elif given or likely_interactions:
            choices = {role: c for role, c in choices.items() if role != "rating"}
        return cls(data, choices, missing, events)


def interaction_argument(
    weight: Choice, event: Choice, events: EventWeights | None
) -> Argument | None:
    """An argument that was given and says that the rows are interactions."""
    given = {"weight=": weight, "event=": None if event is False else event, "events=": events}
    return next((Argument(name) for name, value in given.items() if value is not None), None)


class Origin(NamedTuple):
    """Where a piece comes from."""

    name: str
    first: int
    """Its first row's number there."""
    length: int
    """With the rows that have no rating."""
    columns: Columns | None = None
    kinds: tuple[str, ...] = ()
    """The kinds of events in it."""
    given_kinds: frozenset[str] = frozenset()
    """The keys of the kinds that did not get default weights."""
    kind_weights: KindWeights = ()
    """Also of the kinds that `events=` names and no row has."""
    skipped: int = 0
    """How many rows lack an id or a value."""

    def locate(self, row: int, *problem: str) -> DataError:
        return DataError(f"{self.name}, ", *RowError(self.first + row, *problem).parts)


class Piece(NamedTuple):
    origin: Origin
    users: Ids
    items: Ids
    table: Any
    """Arrow: the codes `user` and `item`, the `value`, the `row` in the piece, maybe `time`.

    The value of an interaction includes the weight of its kind.
    """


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
    data = read(how.choices).with_gaps(how.missing)
    given, role = data.values, data.role
    values = np.ones(origin.length) if given is None else rating_values(given, role=role)
    if role == "rating":
        usable = ~np.isnan(values)
    else:
        if data.kinds is not None:
            values[np.isnan(values)] = 1
        sides = as_column(data.users, "users"), as_column(data.items, "items")
        usable = (np.abs(values) > 0) & ~absent(sides[0]) & ~absent(sides[1])
    origin = origin._replace(columns=data.columns, skipped=int((~usable).sum()))
    column = None if data.kinds is None else as_column(data.kinds, "kinds")
    if kinds := read_kinds(column, with_stated(column, data.weights, how.events), usable):
        values[usable] = weighted(values[usable], kinds.codes, kinds.under(how.known).weights)
        usable &= values != 0
        origin = origin._replace(
            kinds=tuple(kinds.in_use()), given_kinds=kinds.given, kind_weights=kinds.weights
        )
    rows, keep = np.flatnonzero(usable).astype(np.uint32), None if usable.all() else usable
    (users, who), (items, what) = encode(data.users, "user", keep), encode(data.items, "item", keep)
    table = {"user": who, "item": what, "value": values[rows], "row": rows}
    if data.times is not None and len(rows):
        times = data.times.column.raw.take(rows)
        mixed = isinstance(times, np.ndarray) and times.dtype == object
        table["time"] = arrow.texts(list(map(str, times))) if mixed else times
    return Piece(origin, users, items, pa.table(table))
