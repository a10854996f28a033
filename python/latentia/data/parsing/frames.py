"""The columns of pandas, Polars and Arrow tables, each in its own type."""

from collections.abc import Mapping, Sequence, Sized
from itertools import islice
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from latentia.data.parsing.cells import SAMPLE_ROWS
from latentia.data.parsing.column_names import are_unnamed, matches
from latentia.data.parsing.columns import Choice, Columns, pick_columns
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import (
    Values,
    aligned_columns,
    is_instance,
    is_pandas,
    is_single,
)
from latentia.data.times import Times
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Frame: TypeAlias = ArrowStream | Mapping[Any, Values] | Array
"""A pandas, Polars or Arrow table, a dict of columns, or a structured array."""


class Rows(NamedTuple):
    """The data of the columns that were picked from a table, in the order of `Columns`."""

    users: Any
    items: Any
    values: Any = None
    times: Times | None = None
    kinds: Any = None
    weights: Any = None
    """The weights of the ratings or, for interactions, of each row's kind of event."""
    columns: Columns | None = None

    @classmethod
    def of(cls, columns: Columns, data: Sequence[Any]) -> "Rows":
        """Build the rows from the data of `columns.used`, in that order."""
        given = iter(data)
        users, items, values, times, kinds, weights = (
            None if n is None else next(given) for n in columns[:6]
        )
        times = None if times is None else Times(times)
        return cls(users, items, values, times, kinds, weights, columns)

    @property
    def role(self) -> str:
        """What the values of rows from a table are: "rating" or "weight"."""
        return self.columns.role if self.columns else "rating"

    def with_gaps(self, missing: float | None) -> "Rows":
        """The rows with NaN for each value that equals `missing`."""
        if missing is None:
            return self
        if self.values is None:
            problem = f"there is no {self.role} column for "
            raise DataError(problem, Argument("missing="), " to apply to")
        return self._replace(values=rating_values(self.values, missing, self.role))


def is_frame(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.names is not None
    if is_instance(value, "scipy.sparse", "dok_array", "dok_matrix"):  # These are dicts too.
        return False
    return isinstance(value, Mapping) or (
        hasattr(value, "__arrow_c_stream__") and not hasattr(value, "dtype")
    )


def in_memory(frame: Any) -> Any:
    """A frame that can be looked at twice: an Arrow stream, which cannot, becomes a table."""
    held = is_pandas(frame) or is_instance(frame, "polars", "DataFrame")
    if held or (is_frame(frame) and isinstance(frame, np.ndarray | Mapping)):
        return frame
    if not is_frame(frame):
        raise DataError(
            f"expected a pandas, Polars or Arrow table, not a {type(frame).__name__} "
            "(collect or compute a lazy one first)"
        )
    import pyarrow as pa

    try:
        return pa.table(frame)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"this {type(frame).__name__} is not a table: {error}") from error


def named_columns(frame: Any) -> tuple[list[Any], list[Any]]:
    """The names and the columns, unconverted, so that an unused column cannot cause an error."""
    frame = in_memory(frame)
    if is_pandas(frame):
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        columns = [frame.iloc[:, n] for n in range(frame.shape[1])]
        return [*frame.columns, *levels], [*columns, *map(frame.index.get_level_values, levels)]
    if is_instance(frame, "polars", "DataFrame"):
        return frame.columns, frame.get_columns()
    if isinstance(frame, np.ndarray | Mapping):
        names = list(frame if isinstance(frame, Mapping) else frame.dtype.names or ())
        return names, [frame[name] for name in names]
    return frame.column_names, frame.columns


def first_cells(column: Any) -> list[str]:
    """The first cells of a column as text, for `pick_columns`."""
    if is_single(column) or not isinstance(column, Sized):  # An iterator can be read only once.
        return []
    cells: Any = column
    if hasattr(cells, "to_pylist"):
        cells = cells[:SAMPLE_ROWS]
        if str(cells.type).startswith("timestamp"):  # As Python objects, some would need pandas.
            cells = cells.cast("timestamp[s]", safe=False)
        cells = [] if cells.type.num_fields else cells.to_pylist()
    return [str(cell).strip() if is_single(cell) else "" for cell in islice(cells, SAMPLE_ROWS)]


def refuse_pivot(frame: Any, names: Sequence[Any]) -> None:
    """Refuse a matrix with labels, whose first columns could pass for users, items and values."""
    if isinstance(frame, Mapping):
        nested = any(isinstance(column, Mapping) for column in frame.values())
        labelled = nested or (len(names) > 0 and all(str(name).isdigit() for name in names))
    else:
        labelled = is_pandas(frame) and (
            frame.columns.names[-1] is not None
            or (are_unnamed(list(frame.columns)) and frame.index.dtype.kind not in "iuM")
        )
    if labelled and not (matches(names, "user") and matches(names, "item")):
        raise DataError(
            "this looks like a wide table of users by items, not like rows of user and item: use "
            "Ratings.from_matrix or Interactions.from_matrix, or name the columns with ",
            *(Argument("user="), " and ", Argument("item=")),
        )


def frame_rows(frame: Frame, **choices: Choice) -> Rows:
    """The columns that `choices` name, or that are found by their names and cells."""
    names, data = named_columns(frame)
    if choices.get("user") is None and choices.get("item") is None:
        refuse_pivot(frame, names)
    columns = pick_columns(names, list(map(first_cells, data)), **choices)
    picked = [data[n] for n in columns.used]
    if isinstance(frame, Mapping):  # Unlike a frame's, its columns may differ in length.
        roles = zip(Rows._fields, columns[:6], strict=False)
        picked = aligned_columns({role: data[n] for role, n in roles if n is not None})
    return Rows.of(columns, picked)
