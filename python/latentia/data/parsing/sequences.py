"""Any sequence that a caller brings, as a column whose values are unchanged."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from latentia.data.parsing import arrow
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array

Values: TypeAlias = Iterable[Any]
"""One value for each row: a list, or an array or column of NumPy, pandas, Polars or Arrow."""
Column: TypeAlias = Any
"""What `as_column` gives: a NumPy array, a chunked Arrow array, or a `Factorized`."""


@dataclass
class Factorized:
    """A dictionary-encoded column: its values, and each row's position among them."""

    values: list[Any]
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)


def is_instance(value: object, module: str, *names: str) -> bool:
    """`isinstance`, without importing a library that the caller has not imported."""
    return any(isinstance(value, getattr(sys.modules.get(module), name, ())) for name in names)


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    return is_instance(value, "pandas", kind)


def is_single(value: object) -> bool:
    """Whether an argument is one value, not a column of them."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0
    return isinstance(value, (int, str, bytes, bytearray)) or not isinstance(value, Iterable)


def as_column(values: Any, name: str) -> Column:
    """A 1-D NumPy array, or an Arrow array where that saves making Python objects."""
    if isinstance(values, Factorized):
        return values
    if is_single(values) or isinstance(values, Mapping):
        raise DataError(Argument(name), f" must be a sequence, not {values!r:.80}")
    if isinstance(getattr(values, "dtype", None), np.dtype):
        array = np.asarray(values)
        if np.ma.is_masked(values):
            array = np.where(np.ma.getmaskarray(values), np.array(None), array)
    elif is_instance(getattr(values, "dtype", None), "polars", "Object"):  # Such as UUIDs.
        return as_column(values.to_list(), name)
    elif hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _from_arrow(values, name)
    else:
        # NumPy would round a mix of integers and floats, and print a mix with text.
        objects = list(values)
        array = np.fromiter(objects, object, len(objects))
    if array.ndim != 1:
        raise DataError(Argument(name), f" must have one dimension, not the shape {array.shape}")
    return array


def listed(column: Column) -> list[Any]:
    """The values of a NumPy or Arrow column as Python objects."""
    if isinstance(column, np.ndarray):
        return list(column) if column.dtype.kind == "M" else column.tolist()
    return list(column.to_pylist())


def aligned_columns(given: Mapping[str, Any], ready: type | tuple[()] = ()) -> list[Column]:
    """Named arguments as columns that line up row by row. Any after the first two may be None.

    An instance of `ready` is not converted, and only its length is checked.
    """
    columns: dict[str, Column] = {}
    series = [(name, values) for name, values in given.items() if is_pandas(values, "Series")]
    for name, values in given.items():
        if isinstance(values, set | frozenset):
            raise DataError(Argument(name), " must be in the order of the rows, and a set has none")
        if values is not None or len(columns) < 2:
            columns[name] = values if isinstance(values, ready) else as_column(values, name)
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{len(column):,} {name}" for name, column in columns.items())
        raise DataError(f"the columns differ in length: {lengths}")
    for name, values in series[1:]:
        if not values.index.equals(series[0][1].index):
            raise DataError(
                *(Argument(series[0][0]), " and ", Argument(name), " have different indexes: "),
                "join them in one frame, or pass .to_numpy() to pair them by position",
            )
    return [columns.get(name) for name in given]


def _from_arrow(values: Any, name: str) -> Column:
    import pyarrow as pa

    try:
        column = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [values])
    except (pa.ArrowException, OverflowError, UnicodeError):  # A pandas categorical of mixed types.
        return as_column(list(values), name)
    if pa.types.is_nested(column.type):
        raise DataError(Argument(name), f" must be one column, not {column.type}")
    if isinstance(column.type, pa.BaseExtensionType) and column.type.extension_name == "arrow.uuid":
        column = column.cast(column.type.storage_type)
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return arrow.to_numpy(column) if numeric and not column.null_count else column
