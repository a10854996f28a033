"""`--titles`: names beside the ids of items."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from latentia.cli.stdin import local
from latentia.data.ids import Ids, encode
from latentia.data.parsing.arrow import ArrowTable, from_numpy, is_text, matching, texts, trimmed
from latentia.data.parsing.column_names import TITLE, plain
from latentia.errors import DataError
from latentia.io.readers.feature_files import features_in
from latentia.kernels.arrays import UNKNOWN

_NAMES = f"{TITLE}|name", r"\w*description"
"""Of the column of titles, the surer first. Without either, it is the first that has text."""

Titles = Annotated[
    Path | None, Option(metavar="FILE", help="A table of item ids and their names, to show both.")
]


def titler(
    path: Path | None, items: Ids, encoding: str | None
) -> Callable[[ArrowTable], ArrowTable]:
    """What puts a column of titles after each column of items. One that has none is empty."""
    if path is None:
        return lambda table: table
    import pyarrow as pa

    listed = features_in(local(path, "titles"), "item", encoding=encoding)
    worded = [n for n in range(1, listed.num_columns) if is_text(listed[n])]
    if not worded or (items.find(listed[0]) == UNKNOWN).all():
        raise DataError(f"{path} needs a column of the model's items, and then one of their titles")
    names = list(map(plain, listed.column_names))
    named = [n for pattern in _NAMES for n in worded if re.fullmatch(pattern, names[n])]
    column = trimmed(listed[(named or worded)[0]])
    # An export repeats an item in each of its orders, and some of those may lack the title.
    filled = np.flatnonzero(~matching(column, ""))
    ids, rows = encode(listed[0].take(from_numpy(filled)), "item")
    row_of = np.append(filled[np.unique(rows, return_index=True)[1]], len(column))
    titles = pa.concat_arrays([*column.chunks, texts([""])])

    def titled(table: ArrowTable) -> ArrowTable:
        for name in {"item", "similar_item"} & set(table.column_names):
            column = titles.take(from_numpy(row_of.take(ids.find(table[name]), mode="clip")))
            place = table.column_names.index(name) + 1
            table = table.add_column(place, name.replace("item", "title"), column)
        return table

    return titled
