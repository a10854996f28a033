"""The columns of pandas, Polars and Arrow tables, each in its own type."""

import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from latentia.data.columns import Choice, Columns, Sample, are_unnamed, pick_columns
from latentia.data.sequences import Values, as_column
from latentia.data.times import Times
from latentia.errors import DataError
from latentia.kernels.arrays import Array


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame: TypeAlias = ArrowStream | Mapping[Any, Values] | Array
"""A pandas, Polars or Arrow table, a dict of columns, or a structured array."""


class Rows(NamedTuple):
    """The columns that were picked from a table, in the order of the arguments of `Ratings`."""

    users: Any
    items: Any
    values: Any
    times: Times | None

    @classmethod
    def of(cls, columns: Columns, data: Sequence[Any]) -> "Rows":
        """From the data of the columns that are used."""
        times = None if columns.time is None else Times(data[-1], columns.time_doubt)
        return cls(data[0], data[1], None if columns.value is None else data[2], times)


def _is(value: object, module: str, name: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_frame(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    return isinstance(value, Mapping) or (
        hasattr(value, "__arrow_c_stream__") and not hasattr(value, "dtype")
    )


def named_columns(frame: Any) -> tuple[list[Any], list[Any]]:
    """The names and the columns. None is converted, so one that is not needed cannot fail."""
    if _is(frame, "pandas", "DataFrame"):
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        columns = [frame.iloc[:, n] for n in range(frame.shape[1])]
        return [*frame.columns, *levels], columns + [
            frame.index.get_level_values(n) for n in levels
        ]
    if _is(frame, "polars", "DataFrame"):
        return frame.columns, frame.get_columns()
    if not is_frame(frame):
        raise DataError(
            f"expected a pandas, Polars or Arrow table, not a {type(frame).__name__} "
            "(collect or compute a lazy one first)"
        )
    if isinstance(frame, np.ndarray | Mapping):
        names = list(frame if isinstance(frame, Mapping) else frame.dtype.names or ())
        return names, [frame[name] for name in names]
    import pyarrow as pa

    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"this {type(frame).__name__} is not a table: {error}") from error
    return table.column_names, table.columns


def sample_of(columns: Callable[[], Sequence[Any]], names: Sequence[Any]) -> Sample:
    """The first cells as text, where columns have no names to go by."""
    if not are_unnamed(names):
        return ()
    return [[str(cell) for cell in islice(as_column(c, "a column"), 100)] for c in columns()]


def frame_rows(frame: Frame, **choices: Choice) -> Rows:
    names, data = named_columns(frame)
    columns = pick_columns(names, sample_of(lambda: data, names), **choices)
    return Rows.of(columns, [data[n] for n in columns.used])
