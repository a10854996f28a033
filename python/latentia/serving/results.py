"""Lists and explanations, as callers get them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.arrays import Array, Doubles
from latentia.errors import import_optional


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

    def to_arrow(self) -> Any:
        import pyarrow as pa

        return pa.table({name: arrow_column(values) for name, values in self.columns().items()})

    def to_pandas(self) -> Any:
        return import_optional("pandas", "pandas").DataFrame(self.columns())

    def to_polars(self) -> Any:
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


@dataclass(frozen=True, eq=False, repr=False)
class Recommendations(Table):
    """Lists as flat arrays, one list after the other, best first.

    In a list of similar items or users, `users` is the query and `items` are those like it.
    """

    users: Array
    items: Array
    scores: Doubles
    ranks: Array
    """From 1."""
    names: tuple[str, str] = ("user", "item")
    """Of the first two columns in a table."""

    def columns(self) -> dict[str, Array]:
        first, second = self.names
        return {first: self.users, second: self.items, "score": self.scores, "rank": self.ranks}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Table):
    """The user's own ratings behind a prediction, those that moved it most first.

    `base + contributions.sum()` is `prediction`, which is not clipped.
    """

    base: float
    items: Array
    ratings: Doubles
    contributions: Doubles

    @property
    def prediction(self) -> float:
        return self.base + float(np.sum(self.contributions))

    def columns(self) -> dict[str, Array]:
        return {"item": self.items, "rating": self.ratings, "contribution": self.contributions}
