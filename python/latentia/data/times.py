"""When each rating was given."""

from typing import Any

import numpy as np

from latentia.arrays import Array
from latentia.data.ids import as_column


class Times:
    """A time column, interpreted only once something needs its order."""

    def __init__(self, column: Any) -> None:
        self._column = np.array(as_column(column, "times"))

    def __len__(self) -> int:
        return len(self._column)

    def take(self, rows: Array) -> "Times":
        return Times(self._column[rows])

    def values(self) -> Array:
        """Numbers or `datetime64`, which sort by time."""
        return self._column
