"""A table of features as a sparse matrix, with a row of length 1 for each id that has any."""

from typing import NamedTuple

import numpy as np

from latentia.data.ids import Ids, encode
from latentia.data.parsing.feature_columns import Cells, FeatureColumn, as_arrow, learned
from latentia.data.parsing.id_column import is_row_label
from latentia.data.parsing.table_columns import TableColumn
from latentia.data.sparse import Sparse, starts_of
from latentia.errors import DataError, warn
from latentia.kernels.arrays import Codes

Schema = tuple[FeatureColumn, ...]


class Features(NamedTuple):
    ids: Ids
    matrix: Sparse
    schema: Schema


class FeatureTable:
    """An id may have several rows, as in a table with a row for each of its tags."""

    def __init__(
        self, ids: TableColumn, others: list[TableColumn], kind: str, is_id_sure: bool, what: str
    ) -> None:
        self.id_name, self.is_id_sure = ids.name, is_id_sure
        self.ids, self.owners = encode(ids.values, kind)
        own = [c for c in others if not (c.notes.pandas_index and is_row_label(c))]
        self.columns = {column.name: column for column in own}
        if len(self.columns) < len(own):
            raise DataError(f"two columns of the {what} share a name")
        if not len(self.ids):
            raise DataError(f"the {what} have no rows")

    def learn(self) -> Features:
        """Find the kinds. A column that cannot be used is named in a warning."""
        schema, cells, problems = [], [], []
        for name, values, notes in self.columns.values():
            if not notes.kind and is_row_label(self.columns[name]):
                continue
            try:
                values = as_arrow(values)
                column = learned(name, values, self.owners, notes.kind, notes.decimal_commas)
                cells.append(column.cells(values))
                schema.append(column._replace(id_name=self.id_name))
            except DataError as error:
                if notes.kind:
                    raise DataError(
                        f"the feature {name!r} cannot be {notes.kind}: {error}"
                    ) from None
                problems.append(f"{name!r}, since {error}")
        if not schema:
            causes = "; ".join(f"not {problem}" for problem in problems) or "it has only ids"
            raise DataError(f"no column of the {self.ids.kind} features can be used: {causes}")
        for problem in problems:
            warn(f"left out the {self.ids.kind} feature {problem}")
        return self._stacked(tuple(schema), cells)

    def encode(self, schema: Schema) -> Features:
        """Encode the columns with the words, quantiles and weights that a fit learned."""
        cells = []
        for column in schema:
            # `read_features` renames a feature "id" to "id_2", and older fits kept that name.
            source = self.columns.get(
                column.name, self.columns.get("id") if column.name == "id_2" else None
            )
            if source is None:
                raise DataError(
                    f"the features lack the column {column.name!r}, which the fit had: add it, "
                    "even if it is empty"
                )
            try:
                cells.append(column.cells(as_arrow(source.values)))
            except DataError as error:
                raise DataError(f"the feature {column.name!r} cannot be used: {error}") from None
        return self._stacked(schema, cells)

    def _stacked(self, schema: Schema, cells: list[Cells]) -> Features:
        """One matrix of all columns. Each column is scaled to length 1, so that all weigh alike."""
        size, offsets = len(self.ids), starts_of(np.array([len(each.weights) for each in schema]))
        blocks = []
        for column, block, offset in zip(schema, cells, offsets, strict=False):
            block = _summed(block._replace(rows=self.owners[block.rows]), len(column.weights))
            if column.kind != "vectors":
                block = _of_unit_length(block, size)
            blocks.append(block._replace(features=block.features + offset))
        whole = _of_unit_length(Cells(*map(np.concatenate, zip(*blocks, strict=True))), size)
        codes: Codes = whole.rows.astype(np.uint32)
        matrix = Sparse.group(codes, whole.features.astype(np.uint32), whole.values, size, 1)
        return Features(self.ids, matrix, schema)


def _summed(cells: Cells, width: int) -> Cells:
    """One entry for each row and feature."""
    keys = cells.rows.astype(np.int64) * width + cells.features
    if (np.diff(keys) > 0).all():
        return cells
    keys, slots = np.unique(keys, return_inverse=True)
    return Cells(keys // width, keys % width, np.bincount(slots, cells.values, len(keys)))


def _of_unit_length(cells: Cells, size: int) -> Cells:
    lengths = np.sqrt(np.bincount(cells.rows, np.square(cells.values), size))
    return cells._replace(values=cells.values / np.maximum(lengths, 1e-30)[cells.rows])
