"""Named columns, which print as a table and convert to any kind of frame."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from latentia.errors import import_optional
from latentia.kernels.arrays import Array

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


def arrow_column(values: Array) -> Any:
    """Ids that are not all 64-bit integers become text, which names the same ids."""
    import pyarrow as pa

    if values.dtype != object:
        return pa.array(values)
    try:
        return pa.array(values, pa.large_string())
    except pa.ArrowTypeError:
        return pa.array(list(map(str, values)), pa.large_string())


class Table(ABC):
    @abstractmethod
    def columns(self) -> dict[str, Array]:
        """The arrays by column name."""

    def __len__(self) -> int:
        return len(next(iter(self.columns().values())))

    def to_arrow(self) -> "pyarrow.Table":
        """The columns for Arrow.

        Returns:
            A table. A column of ids that are not all 64-bit integers is text.
        """
        import pyarrow as pa

        return pa.table({name: arrow_column(values) for name, values in self.columns().items()})

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns for pandas.

        Returns:
            A data frame.

        Raises:
            ImportError: pandas is not installed.
        """
        return import_optional("pandas", "pandas").DataFrame(self.columns())

    def to_polars(self) -> "polars.DataFrame":
        """The columns for Polars.

        Returns:
            A data frame, with the types of `to_arrow`.

        Raises:
            ImportError: Polars is not installed.
        """
        return import_optional("polars", "polars").from_arrow(self.to_arrow())

    def __repr__(self) -> str:
        shown, columns = 20, self.columns()
        cells = [
            [name, *(f"{x:.4f}" if type(x) is float else repr(x) for x in values[:shown].tolist())]
            for name, values in columns.items()
        ]
        widths = [max(map(len, column)) for column in cells]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
        return "\n".join(lines + [f"... {len(self):,} rows"] * (len(self) > shown))
