"""Any sequence that a caller brings, as a column whose values are unchanged."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from latentia.data import arrow
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array

Values: TypeAlias = Iterable[Any]
"""One value for each row: a list, or an array or column of NumPy, pandas, Polars or Arrow."""
Column: TypeAlias = Any
"""What `as_column` gives: a NumPy array, a chunked Arrow array, or a `Factorized`."""


@dataclass
class Factorized:
    """A column as some values, and the position of each row's among them."""

    values: list[Any]
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)


def is_single(value: object) -> bool:
    """Whether an argument is one value, not a column of them."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0
    return isinstance(value, (int, str, bytes)) or not isinstance(value, Iterable)


def as_column(values: Any, name: str) -> Column:
    """A 1-D NumPy array, or an Arrow array where that saves making Python objects."""
    if isinstance(values, Factorized):
        return values
    if is_single(values):
        raise DataError(Argument(name), f" must be a sequence, not {values!r:.80}")
    if isinstance(getattr(values, "dtype", None), np.dtype):
        array = np.asarray(values)
        if np.ma.is_masked(values):
            array = np.where(np.ma.getmaskarray(values), np.array(None), array)
    elif hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _from_arrow(values, name)
    else:
        # NumPy would round a mix of integers and floats, and print a mix with text.
        listed = list(values)
        array = np.fromiter(listed, object, len(listed))
    if array.ndim != 1:
        raise DataError(Argument(name), f" must have one dimension, not the shape {array.shape}")
    return array


def _from_arrow(values: Any, name: str) -> Column:
    import pyarrow as pa

    try:
        column = pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [values])
    except (pa.ArrowException, OverflowError, UnicodeError):  # A pandas categorical of mixed types.
        return as_column(list(values), name)
    if pa.types.is_nested(column.type):
        raise DataError(Argument(name), f" must be one column, not {column.type}")
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return arrow.to_numpy(column) if numeric and not column.null_count else column
