"""Named columns, which print as a table and convert to any kind of frame."""

from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from latentia.checks.memory import within_memory
from latentia.data.parsing import arrow
from latentia.errors import import_optional
from latentia.kernels.arrays import Array

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

SHOWN = 20
"""The most rows that a printed table shows."""


def arrow_column(values: Array) -> Any:
    """Ids that are not all 64-bit integers become text, which names the same ids."""
    import pyarrow as pa

    if values.dtype != object:
        return arrow.from_numpy(values) if values.dtype.kind in "iuf" else pa.array(values)
    if (text := arrow.many_texts(values)) is not None:
        return text.cast(pa.large_string()).combine_chunks()
    if len(values) and values[0] is None:  # The users of a visitor's list.
        return pa.nulls(len(values), pa.large_string())
    return arrow.texts(list(map(str, values)), "strict")


class Table(ABC):
    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """The arrays by column name."""

    def __len__(self) -> int:
        return len(next(iter(self.arrays().values())))

    @within_memory
    def to_arrow(self) -> "pyarrow.Table":
        """The columns for Arrow.

        Returns:
            A table. A column of ids that are not all 64-bit integers is text.
        """
        import pyarrow as pa

        return pa.table({name: arrow_column(values) for name, values in self.arrays().items()})

    @within_memory
    def to_pandas(self) -> "pandas.DataFrame":
        """The columns for pandas.

        Returns:
            A data frame.

        Raises:
            ImportError: pandas is not installed.
        """
        return import_optional("pandas", "pandas").DataFrame(self.arrays())

    @within_memory
    def to_polars(self) -> "polars.DataFrame":
        """The columns for Polars.

        Returns:
            A data frame, with the types of `to_arrow`.

        Raises:
            ImportError: Polars is not installed.
        """
        return import_optional("polars", "polars").from_arrow(self.to_arrow())

    def _first_rows(self) -> tuple[dict[str, Array], int]:
        """The part of the columns that is shown, and the total number of rows."""
        columns = self.arrays()
        total = len(next(iter(columns.values())))
        return {name: values[:SHOWN] for name, values in columns.items()}, total

    def __repr__(self) -> str:
        columns, total = self._first_rows()
        cells = [[name, *(_cell(x, repr) for x in each.tolist())] for name, each in columns.items()]
        widths = [max(map(len, column)) for column in cells]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]
        return "\n".join(lines + [f"... {total:,} rows"] * (total > SHOWN))

    def _caption(self) -> str:
        return ""

    def _repr_html_(self) -> str:
        columns, total = self._first_rows()
        caption = self._caption() or f"{total:,} rows" * (total > SHOWN)
        return html_table(caption, {name: each.tolist() for name, each in columns.items()})


class IterableTable(Table, ABC):
    def __iter__(self) -> Iterator[Any]:
        """Each row as a named tuple of plain Python values."""
        columns = self.arrays()
        return map(_row_type(*columns), *(values.tolist() for values in columns.values()))


@cache
def _row_type(*names: str) -> Any:
    """A named tuple type. Pickle cannot import it by name, so `__reduce__` rebuilds it."""
    members = {"__slots__": (), "__reduce__": lambda row: (_row, (names, tuple(row)))}
    return type("Row", (namedtuple("Row", names),), members)


def _row(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _row_type(*names)(*values)


def _cell(value: object, to_text: Callable[[object], str]) -> str:
    return f"{value:.4f}" if type(value) is float else to_text(value)


def html_table(caption: str, columns: Mapping[str, Iterable[object]]) -> str:
    """A table for a notebook. The CSS classes keep MathJax away from text between dollar signs."""

    def row(tag: str, values: Iterable[object]) -> str:
        cells = (f"<{tag}>{escape(_cell(value, str)[:200])}</{tag}>" for value in values)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(row("td", values) for values in zip(*columns.values(), strict=True))
    title = f"<p>{escape(caption)}</p>" * bool(caption)
    table = f"<table><thead>{row('th', columns)}</thead><tbody>{body}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}</div>'
