"""Features of users or items from a file or a frame."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from latentia.checks.arguments import one_of, refusal
from latentia.checks.memory import within_memory
from latentia.data.features import FeatureTable, Schema
from latentia.data.ids import Ids, encode
from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.columns import Choice
from latentia.data.parsing.feature_columns import KINDS, as_arrow
from latentia.data.parsing.frames import Frame
from latentia.data.parsing.id_column import find_ids, find_new_ids, guess_ids
from latentia.data.parsing.sequences import Values
from latentia.data.parsing.table_columns import TableColumn, table_columns, without_total
from latentia.data.table import arrow_column
from latentia.errors import DataError, warn
from latentia.io.readers.opening import Path, file_name, naming_errors

if TYPE_CHECKING:
    import pyarrow

FeatureSource = Frame | Path


@within_memory
def read_features(
    path: FeatureSource,
    *,
    id: Choice = None,
    kinds: Mapping[str, str] | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: Choice = None,
) -> "pyarrow.Table":
    """Read a table of features with options. `fit` also takes a path or a frame directly.

    Args:
        path: Delimited text or JSON lines, compressed or not; Parquet; a workbook; or a frame.
        id: The column of ids: its name, or its position from 0. By default it is guessed from
            the names, and `fit` checks the guess against the ids of its data.
        kinds: A dict from column names to "categories", "tags", "numbers" or "vectors". The
            kinds of the other columns are inferred from their cells.
        sep, encoding, sheet: As for `read_ratings`.

    Returns:
        An Arrow table whose first column, `id`, has the ids. The kinds are in the metadata of
        its fields, which a conversion to pandas or Polars drops.

    Raises:
        DataError: The file is missing, malformed or ambiguous. The message names a faulty line.
    """
    import pyarrow as pa

    columns = _columns(path, "user or item features", sep, encoding, sheet)
    names = [column.name for column in columns]
    if not isinstance(kinds := {} if kinds is None else kinds, Mapping):
        raise refusal("kinds", "a dict from the names of columns to their kinds", kinds)
    with _naming(path):
        if id is None:
            free = [n for n, name in enumerate(names) if name not in kinds] or [0]
            kind = "user" if is_name_of(names[0], "user") else "item"
            at = free[guess_ids([columns[n] for n in free], kind)[0]]
        elif type(id) in (str, int) and (id in names or id in range(len(names))):
            at = id if isinstance(id, int) else names.index(id)
        else:
            raise DataError(f"the id column {id!r:.80} is none of its columns: {names!r:.200}")
        for name, kind in kinds.items():
            if name not in names or name == names[at]:
                problem = f"kinds= names {name!r:.80}, which is no feature among {names!r:.200}"
                raise DataError(problem)
            one_of(f"the kind of {name!r}", kind, *KINDS)
        columns = without_total(columns, at, None)
        labels, rows = encode(_parsed_ids(key := columns.pop(at), "user or item"), "user or item")
    notes = key.notes._replace(
        name=key.name, untyped=False, kind=key.notes.kind if id is None else "id"
    )
    arrays = [arrow_column(labels.take(rows))]
    fields = [notes.field("id", arrays[0].type)]
    for name, values, notes in columns:
        if notes.pandas_index and id is not None:
            continue
        try:
            arrays.append(as_arrow(values))
        except DataError as error:
            warn(f"left out the feature {name!r}, since {error}")
            continue
        notes = notes._replace(
            kind=kinds.get(name, notes.kind), name="id" if name == "id" else None
        )
        fields.append(notes.field("id_2" if name == "id" else name, arrays[-1].type))
    return pa.table(arrays, schema=pa.schema(fields))


def feature_table(
    source: FeatureSource,
    known: Ids,
    schema: Schema = (),
    encoding: str | None = None,
    noun: str = "features",
) -> FeatureTable:
    """Read a table and find its column of ids.

    `known` are the model's ids. `schema` has the feature columns of its fit, if it is fitted.
    """
    columns = _columns(source, what := f"{known.kind} {noun}", None, encoding, None)
    with _naming(source):
        if schema:
            at, is_id_sure = find_new_ids(columns, known.kind, schema), True
        else:
            at, is_id_sure = find_ids(columns, known)
        columns = without_total(columns, at, known)
        key = columns.pop(at)
        return FeatureTable(
            key._replace(values=_parsed_ids(key, known.kind)), columns, known.kind, is_id_sure, what
        )


def _columns(
    source: FeatureSource, what: str, sep: str | None, encoding: str | None, sheet: Choice
) -> list[TableColumn]:
    if isinstance(source, str | os.PathLike):
        from latentia.io.readers.tables import read_table

        source = read_table(source, sep, encoding, sheet)
    elif (sep, encoding, sheet) != (None, None, None):
        raise DataError("sep=, encoding= and sheet= are for files, and this is a frame")
    return table_columns(source, what)


def _naming(source: FeatureSource) -> AbstractContextManager[None]:
    return (
        naming_errors(file_name(source)) if isinstance(source, str | os.PathLike) else nullcontext()
    )


def _parsed_ids(column: TableColumn, kind: str) -> Values:
    """The ids of a text file as integers or text, by the rules for a file of ratings."""
    values: Values = column.values
    if column.notes.untyped:
        from latentia.io.readers.file_ids import encoded_ids, joined_ids, plain_integers

        text = as_arrow(values).cast("string").fill_null("")
        values = joined_ids([encoded_ids([plain_integers(text)])], kind, (" ", " "), gaps=False)
    return values
