"""A table of features as a sparse matrix, with a row of length 1 for each id that has any."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from latentia.data.ids import Ids, encode
from latentia.data.parsing.column_names import are_unnamed, is_name_of, may_be_item_id
from latentia.data.parsing.feature_columns import (
    Cells,
    FeatureColumn,
    as_arrow,
    id_position,
    learned,
)
from latentia.data.parsing.frames import Frame, named_columns
from latentia.data.parsing.sequences import is_pandas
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

    def __init__(self, frame: Frame, kind: str) -> None:
        names, columns = named_columns(frame)
        if len(names) < 2 - is_pandas(frame):
            raise DataError(f"{kind} features need a column of ids, and at least one other")
        at = id_position(names, kind)
        self.is_id_sure = (
            is_name_of(names[at], kind) or may_be_item_id(names[at]) or are_unnamed(names)
        )
        if is_pandas(frame) and not self.is_id_sure:
            index = frame.index  # type: ignore[union-attr]
            if index.name is not None:
                at, self.is_id_sure = names.index(index.name), True
            elif index.dtype.kind not in "iu":
                names, columns, at, self.is_id_sure = ["index", *names], [index, *columns], 0, True
        self.id_name = str(names[at])
        self.ids, self.owners = encode(columns[at], kind)
        self.columns = {str(name): columns[n] for n, name in enumerate(names) if n != at}
        if len(self.columns) < len(names) - 1:
            raise DataError(f"two columns of the {kind} features share a name")
        if isinstance(frame, Mapping) and {len(each) for each in columns} != {len(self.owners)}:
            raise DataError(f"the columns of the {kind} features differ in length")
        if not len(self.ids):
            raise DataError(f"the {kind} features have no rows")

    def learn(self) -> Features:
        """Find the kinds. A column that cannot be used is named in a warning."""
        schema, cells, problems = [], [], []
        for name, values in self.columns.items():
            try:
                column = learned(name, values := as_arrow(values), self.owners)
                cells.append(column.cells(values))
                schema.append(column)
            except DataError as error:
                problems.append(f"{name!r}, since {error}")
        if not schema:
            causes = "; ".join(f"not {problem}" for problem in problems)
            raise DataError(f"no column of the {self.ids.kind} features can be used: {causes}")
        for problem in problems:
            warn(f"left out the {self.ids.kind} feature {problem}")
        return self._stacked(tuple(schema), cells)

    def encode(self, schema: Schema) -> Features:
        """As the table of the fit was."""
        cells = []
        for column in schema:
            if column.name not in self.columns:
                raise DataError(
                    f"the features lack the column {column.name!r}, which the fit had: add it, "
                    "even if it is empty"
                )
            try:
                cells.append(column.cells(as_arrow(self.columns[column.name])))
            except DataError as error:
                raise DataError(f"the feature {column.name!r} cannot be used: {error}") from None
        return self._stacked(schema, cells)

    def _stacked(self, schema: Schema, cells: list[Cells]) -> Features:
        """Side by side, so that each column that an id has counts alike."""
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
