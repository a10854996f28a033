"""The chosen columns of a Parquet file or folder, on one machine or on a worker."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import flattened
from latentia.data.parsing.cells import SAMPLE_ROWS
from latentia.data.parsing.columns import Choices, pick_columns, shared_columns
from latentia.data.parsing.frames import Rows, first_cells
from latentia.data.parsing.numbers import SHORT_INTEGER
from latentia.data.times import Times
from latentia.errors import DataError, RowError
from latentia.io.readers.opening import naming_errors

_SUFFIXES = ".parquet", ".parq", ".pq"


class Fragment(NamedTuple):
    """One file of a dataset."""

    path: str
    partition: Mapping[str, int | str | None]
    """The columns that the folders above it give to all its rows, as `day=3/` does."""


def list_fragments(name: str) -> list[Fragment]:
    """The files of a Parquet file, folder or glob, in the order in which they are read.

    They are sorted by path, with partition values in numeric order: month=9, then month=10.
    Names that start with "_" or "." are skipped, as Arrow skips them.
    """
    if os.path.isfile(name):
        return [Fragment(os.path.abspath(name), {})]
    if os.path.isdir(root := name):
        import pyarrow.dataset as ds

        if os.path.exists(os.path.join(root, "_delta_log")):
            raise DataError("it is a Delta table, which keeps deleted rows: pass it as a frame")
        paths = ds.dataset(os.path.abspath(root), pa.schema([]), "parquet").files
        paths = [path for path in paths if path.lower().endswith(_SUFFIXES)] or paths
    else:
        root = os.path.dirname(re.split(r"[*?[]", name)[0]) or "."
        paths = list(filter(os.path.isfile, glob.glob(name, recursive=True)))
    steps = {path: os.path.relpath(path, root).split(os.sep) for path in paths}
    found = {
        path: {
            unquote(k): unquote(v) for k, has, v in (s.partition("=") for s in below[:-1]) if has
        }
        for path, below in steps.items()
        if not any(step.startswith(("_", ".")) for step in below)
    }
    # Arrow's inference would turn the id 007 into 7, so the types of partitions are found here.
    null = "__HIVE_DEFAULT_PARTITION__"
    cells = {cell for partition in found.values() for cell in partition.items() if cell[1] != null}
    texts = {key for key, value in cells if not re.fullmatch(SHORT_INTEGER, value)}
    typed = {(key, value): value if key in texts else int(value) for key, value in cells}

    def order(path: str) -> str:
        return re.sub(r"(?<==)\d+", lambda digits: digits[0].zfill(20), path)

    return [
        Fragment(os.path.abspath(path), {cell[0]: typed.get(cell) for cell in found[path].items()})
        for path in sorted(found, key=order)
    ]


def parquet_rows(
    file: Fragment | IO[bytes] | str, choices: Choices, groups: list[int] | None = None
) -> Rows:
    """Read some row groups, by default all. The file's first rows decide what its columns are."""
    source, partition = file if isinstance(file, Fragment) else (file, {})
    # With a buffer, the first rows of an unused column are read without the rest of it.
    with pq.ParquetFile(source, buffer_size=2**20) as stored:
        own = flattened(stored.schema_arrow.empty_table()).column_names
        names = own + [key for key in partition if key not in own]
        if not stored.metadata.num_rows:
            raise DataError("there are no ratings or interactions: it is empty")
        head = flattened(pa.table(next(stored.iter_batches(SAMPLE_ROWS, use_threads=False))))
        above = [[partition[name]] * len(head) for name in names[len(own) :]]
        columns = pick_columns(names, list(map(first_cells, [*head.columns, *above])), **choices)
        wanted = [names[n] for n in columns.used if n < len(own)]
        # In batches, since Ctrl-C cannot interrupt one call of pyarrow.
        table = flattened(pa.Table.from_batches(list(stored.iter_batches(2**20, groups, wanted))))
    if table.num_columns != len(wanted):
        raise DataError(f"several columns share a name among {names}")
    data = [
        table[names[n]] if n < len(own) else _repeated(partition[names[n]], len(table))
        for n in columns.used
    ]
    return Rows.of(columns, data)


def _repeated(value: int | str | None, length: int) -> arrow.ArrowArray:
    if value is None:
        return pa.chunked_array([pa.nulls(length)])
    one = arrow.texts([value]) if isinstance(value, str) else arrow.from_numpy(np.array([value]))
    return pa.chunked_array([pa.repeat(one[0], length)])


@contextmanager
def folder_rows(name: str, choices: Choices) -> Iterator[Rows]:
    """The rows of a folder of Parquet files. An error about a row names the file it is in."""
    parts = {}
    with naming_errors(name):
        fragments = list_fragments(name)
    for fragment in fragments:
        with naming_errors(fragment.path, form=" as Parquet"):
            if pq.read_metadata(fragment.path).num_rows:
                parts[os.path.relpath(fragment.path, name)] = parquet_rows(fragment, choices)
    with naming_errors(name):
        if not parts:
            raise DataError("this folder has no Parquet file with any rows")
        try:
            yield _concatenated(list(parts.values()))
        except RowError as error:
            row, paths = error.row, iter(parts)
            while row >= (length := len(parts[path := next(paths)].users)):
                row -= length
            raise DataError(f"{path}, ", *RowError(row, *error.problem).parts) from None


def _concatenated(parts: Sequence[Rows]) -> Rows:
    """The Arrow columns of several parts, one below the other. One that a part lacks is null."""
    tables = []
    for part in parts:
        times = None if part.times is None else part.times.column.raw
        columns = zip(Rows._fields, (*part[:3], times, part.kinds, part.weights), strict=False)
        tables.append(pa.table({name: data for name, data in columns if data is not None}))
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise DataError(f"a column changes its type: {error}") from None
    whole = dict(zip(table.column_names, table.columns, strict=True))
    times = Times(whole.pop("times")) if "times" in whole else None
    return Rows(**whole, times=times, columns=shared_columns(part.columns for part in parts))
