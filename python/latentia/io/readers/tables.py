"""A file with a row for each user or item: an id, and any other columns."""

import pyarrow as pa
import pyarrow.compute as pc

from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowTable
from latentia.data.parsing.columns import Choice
from latentia.data.parsing.table_columns import Notes
from latentia.io.readers.json_lines import is_json_lines, json_table
from latentia.io.readers.layout import feature_layout
from latentia.io.readers.opening import Path, Text, opened
from latentia.io.readers.text_table import Pool, TextColumns


def read_table(path: Path, sep: str | None, encoding: str | None, sheet: Choice) -> ArrowTable:
    """Every column. Those of delimited text and of workbooks are text."""
    with opened(path, sep, encoding, sheet) as source:
        if not isinstance(source, Text):
            import pyarrow.parquet as pq

            return arrow.flattened(pq.read_table(source))
        return json_table(source.blocks) if is_json_lines(source.head) else _delimited(source)


def _delimited(source: Text) -> ArrowTable:
    dialect, _, names, commas = layout = feature_layout(source)
    text = TextColumns(source.blocks, layout, dict.fromkeys(range(len(names)), pa.string()))
    with Pool() as pool:
        blocks = [[arrow.trimmed(column) for column in block] for block in text.blocks(pool)]
    columns = [
        pc.replace_substring(pa.chunked_array(parts), dialect.stand_in, dialect.sep)
        for parts in zip(*blocks, strict=True)
    ]
    notes = Notes(untyped=True, decimal_commas=commas)
    return pa.table(columns, schema=pa.schema(notes.field(n, pa.large_string()) for n in names))
