"""The chosen columns of a Parquet file, on one machine or on a worker."""

from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from latentia.data.columns import Choices, pick_columns
from latentia.data.frames import Rows, sample_of
from latentia.errors import DataError


def parquet_rows(file: IO[bytes] | str, choices: Choices, groups: list[int] | None = None) -> Rows:
    """Read some row groups, by default all. The file's first rows decide what its columns are."""
    with pq.ParquetFile(file) as source:
        names = source.schema_arrow.names
        if not source.metadata.num_rows:
            raise DataError("there are no ratings: it is empty")
        sample = sample_of(lambda: next(source.iter_batches(100, use_threads=False)).columns, names)
        columns = pick_columns(names, sample, **choices)
        wanted = [names[n] for n in columns.used]
        # In batches, so that Ctrl-C is heard between them.
        table = pa.Table.from_batches(list(source.iter_batches(2**20, groups, wanted)))
    if table.num_columns != len(wanted):
        raise DataError(f"several columns share a name among {names}")
    return Rows.of(columns, [table[name] for name in wanted])
