"""The known cells of a users x items matrix."""

import sys
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from latentia.checks.memory import require_memory, within_memory
from latentia.data.ids import encode
from latentia.data.parsing import arrow
from latentia.data.parsing.frames import Frame, Rows, is_frame
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.pivots import Pivot, split_pivot
from latentia.data.parsing.sequences import Factorized, is_instance, is_pandas
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import Array, Doubles


class SparseMatrix(Protocol):
    def tocoo(self) -> Any: ...


Matrix: TypeAlias = ArrayLike | SparseMatrix | Frame
"""Users x items: dense, masked, in any sparse format of SciPy, or a pivoted frame."""


def is_sparse(matrix: object) -> bool:
    scipy = sys.modules.get("scipy.sparse")
    return scipy is not None and bool(scipy.issparse(matrix))


def _is_pivot(matrix: object) -> bool:
    return is_frame(matrix) and not isinstance(matrix, Mapping | np.ndarray)


def known_cells(matrix: Any, missing: float | None, role: str = "rating") -> Rows:
    """The user, the item and the value of each cell that is no gap. A weight of zero is a gap.

    A sparse matrix may repeat a cell.
    """
    if is_sparse(matrix):
        return Rows(*_stored_cells(matrix, missing, role))
    if isinstance(matrix, Mapping):
        return _nested_cells(matrix, missing, role)
    pivot = split_pivot(matrix) if _is_pivot(matrix) else None
    dense = _dense(pivot or matrix, missing, role)
    rows, columns = np.nonzero(_known(dense, role))
    if pivot is None:
        return Rows(rows, columns, dense[rows, columns])
    if pivot.row_labels is None:
        raise DataError(
            f"the column {pivot.column_labels[0]!r:.60} may hold ids or cells: name it 'user' if "
            "it holds ids, or else make it floats"
        )
    sides = (
        _labelled(pivot.row_labels, rows, "row"),
        _labelled(pivot.column_labels, columns, "column"),
    )
    users, items = reversed(sides) if pivot.transposed else sides
    return Rows(users, items, dense[rows, columns])


def _known(values: Doubles, role: str) -> Array:
    known: Array = ~np.isnan(values) if role == "rating" else np.abs(values) > 0
    return known


def _labelled(labels: Any, positions: Array, kind: str) -> Factorized:
    try:
        ids, codes = encode(labels, kind)
    except RowError as error:
        raise DataError(f"the label of {kind} {error.row}: ", *error.problem) from None
    return Factorized(ids.labels.tolist(), codes[positions])


def _nested_cells(matrix: Mapping[Any, Any], missing: float | None, role: str) -> Rows:
    if not all(isinstance(row, Mapping) for row in matrix.values()):
        raise DataError(f"a dict is a matrix only as {{user: {{item: {role}}}}}: see from_frame")
    cells = [(user, *cell) for user, row in matrix.items() for cell in row.items()]
    users, items, given = (np.fromiter((c[n] for c in cells), object, len(cells)) for n in range(3))
    known = _known(values := rating_values(given, missing, role), role)
    return Rows(users[known], items[known], values[known])


def _stored_cells(matrix: Any, missing: float | None, role: str) -> tuple[Array, Array, Doubles]:
    _check_shape(matrix.shape)
    entries = matrix.tocoo()  # Unlike `nonzero` and `tocsr`, it keeps zeros and adds nothing up.
    rows, columns = entries.row, entries.col
    padded = matrix.format == "dia" or (matrix.format == "bsr" and matrix.blocksize != (1, 1))
    if padded and role == "rating" and missing != 0 and np.count_nonzero(entries.data) < matrix.nnz:
        raise DataError(
            f"a {matrix.format.upper()} matrix is padded with zeros, which cannot be told from "
            "ratings of zero: use the CSR or COO matrix that it came from, or from_matrix with ",
            Argument("missing=0"),
        )
    try:
        values = rating_values(entries.data, missing, role)
    except RowError as error:
        cell = f"cell ({rows[error.row]}, {columns[error.row]}): "
        raise DataError(cell, *error.problem) from None
    known = _known(values, role)
    return rows[known], columns[known], values[known]


@within_memory
def dense_with_gaps(matrix: Any, missing: float | None = None) -> Doubles:
    """A new 2-D array with NaN at the gaps. Of a frame, it leaves out the labels."""
    if not is_sparse(matrix):
        return _dense(split_pivot(matrix) if _is_pivot(matrix) else matrix, missing, "rating")
    rows, columns, values = _stored_cells(matrix, missing, "rating")
    require_memory(8 * int(matrix.shape[0]) * int(matrix.shape[1]), "the dense matrix")
    dense = np.full(matrix.shape, np.nan)
    cells = rows.astype(np.int64) * dense.shape[1] + columns
    cells, latest = np.unique(cells[::-1], return_index=True)
    dense.flat[cells] = values[::-1][latest]
    if repeats := len(values) - len(cells):
        warn(f"merged {repeats:,} repeated ratings of a pair, keeping the latest of each")
    return dense


def relabelled(original: Any, filled: Doubles) -> Any:
    """The cells that `dense_with_gaps` gave, back in a frame like the original if that was one."""
    if not _is_pivot(original):
        return filled
    cells = dict(zip(split_pivot(original).positions, np.ascontiguousarray(filled.T), strict=True))
    if is_pandas(original):
        columns = {
            n: cells[n] if n in cells else original.iloc[:, n].array
            for n in range(original.shape[1])
        }
        return type(original)(columns, original.index).set_axis(original.columns, axis=1)
    if is_instance(original, "polars", "DataFrame"):
        return type(original)({c.name: cells.get(n, c) for n, c in enumerate(original)})
    import pyarrow as pa

    table = pa.table(original)
    data = [arrow.from_numpy(cells[n]) if n in cells else c for n, c in enumerate(table.columns)]
    kind = pa.RecordBatch if isinstance(original, pa.RecordBatch) else pa.Table
    data = [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in data]
    return kind.from_arrays(data, table.column_names, metadata=table.schema.metadata)


def _dense(matrix: Any, missing: float | None, role: str) -> Doubles:
    masked = np.ma.isMaskedArray(matrix)
    if isinstance(matrix, Pivot):
        columns = []
        for label, column in zip(matrix.column_labels, matrix.cells, strict=True):
            try:
                columns.append(rating_values(column, missing, role))
            except RowError as error:
                raise DataError(f"column {label!r:.60}, ", *error.parts) from None
        dense = np.stack(columns, axis=1) if columns else np.empty((0, 0))
    else:
        dense = _array_cells(matrix, missing, role)
    if (
        role == "rating"
        and missing is None
        and not (masked or dense.all() or np.isnan(dense).any())
    ):
        raise DataError(
            *("the matrix has zeros and no NaN. Is zero a gap? Pass ", Argument("missing=0")),
            *(" if it is, or ", Argument("missing=np.nan"), " if zero is a rating"),
        )
    return dense


def _array_cells(matrix: Any, missing: float | None, role: str) -> Doubles:
    rows = matrix if isinstance(matrix, list | tuple) else ()
    if any(is_pandas(row, "Series") for row in rows) or is_instance(matrix, "xarray", "DataArray"):
        raise DataError("the labels of this matrix would be lost: make it a pandas frame first")
    try:
        array = np.asarray(matrix)
    except (TypeError, ValueError):
        raise DataError("the rows of the matrix must be numbers, and equally long") from None
    _check_shape(array.shape)
    flat, mask = array.ravel(), np.ma.getmask(matrix)
    if mask is not np.ma.nomask:  # What lies under a mask may be anything.
        flat = np.where(mask.ravel(), np.zeros((), flat.dtype), flat)
    try:
        dense = rating_values(flat, missing, role).reshape(array.shape)
    except RowError as error:
        raise DataError(f"cell {divmod(error.row, array.shape[1])}: ", *error.problem) from None
    dense[mask] = np.nan
    return dense


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise DataError(f"a matrix of users x items has two dimensions, not the shape {shape}")
