"""`--titles`: names beside the ids of items."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from latentia.cli.stdin import local
from latentia.data.arrow import ArrowTable, from_numpy, is_text, trimmed
from latentia.data.column_names import TITLE, plain
from latentia.data.ids import Ids, encode
from latentia.errors import DataError
from latentia.io.feature_files import features_in
from latentia.kernels.arrays import UNKNOWN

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
    ids, rows = encode(listed[0], "item")
    texts = [n for n in range(1, listed.num_columns) if is_text(listed[n])]
    named = [n for n in texts if re.fullmatch(f"{TITLE}|name", plain(listed.column_names[n]))]
    if not texts or (items.translate(ids) == UNKNOWN).all():
        raise DataError(f"{path} needs a column of the model's items, and then one of their titles")
    titles = pa.concat_arrays(
        [*trimmed(listed[(named or texts)[0]]).chunks, pa.array([""], pa.large_string())]
    )
    row_of = np.append(np.unique(rows, return_index=True)[1], len(rows))

    def titled(table: ArrowTable) -> ArrowTable:
        for name in {"item", "similar_item"} & set(table.column_names):
            column = titles.take(from_numpy(row_of.take(ids.find(table[name]), mode="clip")))
            place = table.column_names.index(name) + 1
            table = table.add_column(place, name.replace("item", "title"), column)
        return table

    return titled
