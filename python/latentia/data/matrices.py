"""The known cells of a users x items matrix."""

import sys
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latentia.checks.memory import require_memory, within_memory
from latentia.data.values import rating_values
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import Array, Doubles


class SparseMatrix(Protocol):
    def tocoo(self) -> Any: ...


Matrix: TypeAlias = ArrayLike | SparseMatrix
"""Users x items: dense, masked, or in any sparse format of SciPy."""


def is_sparse(matrix: object) -> bool:
    scipy = sys.modules.get("scipy.sparse")
    return scipy is not None and bool(scipy.issparse(matrix))


def known_cells(matrix: Any, missing: float | None) -> tuple[Array, Array, Doubles]:
    """The row, the column and the value of each rating. A sparse matrix may repeat a cell."""
    if not is_sparse(matrix):
        dense = dense_with_gaps(matrix, missing)
        rows, columns = np.nonzero(~np.isnan(dense))
        return rows, columns, dense[rows, columns]
    _check_shape(matrix.shape)
    entries = matrix.tocoo()  # Unlike `nonzero` and `tocsr`, it keeps zeros and adds nothing up.
    rows, columns = entries.row, entries.col
    try:
        values = _with_gaps(entries.data, missing)
    except RowError as error:
        raise DataError(
            f"cell ({rows[error.row]}, {columns[error.row]}): ", *error.problem
        ) from None
    known = ~np.isnan(values)
    return rows[known], columns[known], values[known]


@within_memory
def dense_with_gaps(matrix: Any, missing: float | None = None) -> Doubles:
    """A new 2-D array with NaN at the gaps."""
    if is_sparse(matrix):
        rows, columns, values = known_cells(matrix, missing)
        require_memory(8 * int(matrix.shape[0]) * int(matrix.shape[1]), "the dense matrix")
        dense = np.full(matrix.shape, np.nan)
        cells = rows.astype(np.int64) * dense.shape[1] + columns
        cells, latest = np.unique(cells[::-1], return_index=True)
        dense.flat[cells] = values[::-1][latest]
        if len(cells) < len(values):
            repeats = len(values) - len(cells)
            warn(f"merged {repeats:,} repeated ratings of a pair, keeping the latest of each")
        return dense

    masked = np.ma.isMaskedArray(matrix)
    try:
        array = np.asarray(matrix)
    except (TypeError, ValueError):
        raise DataError("the rows of the matrix must be numbers, and equally long") from None
    _check_shape(array.shape)
    flat = array.ravel()
    if masked:  # What lies under a mask may be anything.
        flat = np.where(np.ma.getmaskarray(matrix).ravel(), np.zeros((), flat.dtype), flat)
    try:
        dense = _with_gaps(flat, missing).reshape(array.shape)
    except RowError as error:
        raise DataError(f"cell {divmod(error.row, array.shape[1])}: ", *error.problem) from None
    if masked:
        dense[np.ma.getmaskarray(matrix)] = np.nan
    elif missing is None and not dense.all() and not np.isnan(dense).any():
        raise DataError(
            *("the matrix has zeros and no NaN. Is zero a gap? Pass ", Argument("missing=0")),
            *(" if it is, or ", Argument("missing=np.nan"), " if zero is a rating"),
        )
    return dense


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise DataError(f"a matrix of users x items has two dimensions, not the shape {shape}")


def _with_gaps(cells: Array, missing: Any) -> Doubles:
    if missing is None:
        return rating_values(cells)
    if not isinstance(missing, Real):
        raise DataError(Argument("missing"), f" must be a number, not {missing!r:.80}")
    # Floats are compared in their own precision, and first, since infinity may mark the gaps.
    floats = cells if cells.dtype.kind == "f" else rating_values(cells)
    with np.errstate(over="ignore"):
        return rating_values(np.where(floats == float(missing), np.nan, floats))
