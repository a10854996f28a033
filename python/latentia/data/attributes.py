"""The table of item attributes that a model keeps for `where` and `max_per`."""

from dataclasses import dataclass

import numpy as np

from latentia.data.features import FeatureTable
from latentia.data.ids import Ids, encode
from latentia.data.immutable import Immutable
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray, ArrowTable
from latentia.data.parsing.id_column import is_row_label
from latentia.data.table import arrow_column
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Array, Codes


@dataclass(frozen=True, eq=False)
class Attributes(Immutable):
    """The table of attributes. It has its own ids, so it may describe items that come later."""

    packed: Array
    """The bytes of an Arrow stream. Its first column is `item`."""

    @classmethod
    def of(cls, source: FeatureTable) -> "Attributes":
        import pyarrow as pa

        from latentia.data.parsing.attribute_columns import attribute_column

        if len(source.owners) > len(source.ids):
            repeated = source.ids.labels.item(np.bincount(source.owners).argmax())
            raise DataError(
                f"the attributes have several rows for the item {repeated!r}: keep one, with a "
                "list in a column that has several values"
            )
        columns = {"item": arrow_column(source.ids.take(source.owners))}
        for name, column in source.columns.items():
            try:
                if name == "item":
                    raise DataError("that is the name of the ids")
                if not is_row_label(column):
                    columns[name] = attribute_column(column)
            except (DataError, pa.ArrowException) as error:
                warn(f"left out the attribute {name!r}, since {error}")
        if len(columns) == 1:
            raise DataError("the attributes have no column that can be used, beside the ids")
        return cls._of_table(pa.table(columns))

    @classmethod
    def _of_table(cls, table: ArrowTable) -> "Attributes":
        import pyarrow as pa

        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as stream:
            stream.write_table(table.combine_chunks())
        return cls(np.frombuffer(sink.getvalue(), np.uint8))

    @property
    def table(self) -> ArrowTable:
        import pyarrow as pa

        return self.cached("table", lambda: pa.ipc.open_stream(self.packed.data).read_all())

    @property
    def ids(self) -> Ids:
        """The item ids, in the order of the table's rows."""

        def make() -> Ids:
            ids, codes = encode(self.table["item"], "item")
            return Ids(ids.take(codes), "item")

        return self.cached("ids", make)

    def rows_of(self, items: Ids) -> Codes:
        """The row of each of a model's items. One that has none gets the row after the last."""
        size = len(self.ids)
        return self.cached("rows", lambda: np.minimum(self.ids.translate(items), size), items)

    def column(self, name: object, argument: str) -> ArrowArray:
        """A column, with one null appended that stands for items without a row."""
        import pyarrow as pa

        if not isinstance(name, str) or name not in (names := self.table.column_names[1:]):
            problem = f" names {name!r:.80}, which is none of the item attributes "
            raise DataError(Argument(argument), f"{problem}{self.table.column_names[1:]!r:.300}")
        column = self.table.column(1 + names.index(name))
        return pa.concat_arrays([*column.chunks, pa.nulls(1, column.type)])

    def selected(self, rows: Codes) -> "Attributes":
        """A copy of some rows, which retains no data of the others."""
        return self._of_table(self.table.take(arrow.from_numpy(rows)))

    def check(self) -> None:
        import pyarrow as pa

        from latentia.data.parsing.attribute_columns import kind_of

        try:
            self.table.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"the attributes are no table: {error}") from None
        is_valid = self.table.column_names[:1] == ["item"] and all(map(kind_of, self.table.columns))
        if not is_valid or len(set(self.ids.labels.tolist())) < len(self.table):
            raise ValueError("the attributes are no table with a row for each item")
