"""Tables as CSV, JSON Lines, Parquet or aligned text. Arrow does all the per-row work."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from latentia.cli.messages import CONTROLS, visible
from latentia.data.parsing import arrow
from latentia.data.parsing.arrow import ArrowArray, ArrowTable, is_text
from latentia.errors import warn

Tables = Iterable[ArrowTable]

_TEXT = pa.large_string()
_FORMULA = "^[-=+@\uff0d\uff1d\uff0b\uff20]"  # Some spreadsheets take the full-width signs too.
_NEGATIVE = r"^-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write(tables: Tables, file: IO[bytes], format: str, terminal: bool) -> None:
    rest = iter(tables)
    first = next(rest)  # Before any header, so that a refused request writes nothing.
    tables = chain([first], rest)
    if format == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetWriter(file, first.schema) as writer:
            for table in tables:
                writer.write_table(table)
        return
    if format == "csv":
        file.write(f"{','.join(first.column_names)}\n".encode())
        chunks = _csv(tables, terminal)
    else:
        chunks = _json(tables) if format == "jsonl" else _aligned(tables)
    for lines in chunks:
        if len(lines):  # Lines that were just joined lie end to end in one buffer.
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def _csv(tables: Tables, terminal: bool) -> Iterator[ArrowArray]:
    escaped = 0

    def cells(column: ArrowArray) -> ArrowArray:
        nonlocal escaped
        if not is_text(column):
            return _numbers(column, "")
        texts, rows = _distinct(column)
        formulas = pc.and_not(_has(texts, _FORMULA), _has(texts, _NEGATIVE))
        if formulas.true_count:
            escaped += formulas.take(rows).true_count
            texts = pc.if_else(formulas, _join("'", texts), texts)
        if terminal:
            texts = _escape(texts, f"[{CONTROLS}]", visible)
        # Also around other separators, at which a spreadsheet might start a cell with a formula.
        quoted = _join('"', pc.replace_substring(texts, '"', '""'), '"')
        return pc.if_else(_has(texts, r'[",;|\s]'), quoted, texts).take(rows)

    for table in tables:
        yield _join(_join(*map(cells, _columns(table)), separator=","), "\n")
    if escaped:
        warn(
            f"put a ' before {escaped:,} id{'s' * (escaped > 1)} that a spreadsheet would run as a "
            "formula; --format jsonl and --format parquet leave ids unchanged"
        )


def _json(tables: Tables) -> Iterator[ArrowArray]:
    def values(column: ArrowArray) -> ArrowArray:
        if not is_text(column):
            return _numbers(column, "null")
        texts, rows = _distinct(column)
        texts = _escape(texts, rf'["\\{CONTROLS}]', lambda text: json.dumps(text)[1:-1])
        return _join('"', texts, '"').take(rows)

    for table in tables:
        keys = [f'{"," if n else "{"}"{name}":' for n, name in enumerate(table.column_names)]
        yield _join(*chain(*zip(keys, map(values, _columns(table)), strict=True)), "}\n")


def _aligned(tables: Tables) -> Iterator[ArrowArray]:
    def cells(column: ArrowArray) -> ArrowArray:
        if is_text(column):
            return _escape(column.cast(_TEXT), f"[{CONTROLS}]", visible)
        column = column.cast(pa.decimal128(38, 4)) if pa.types.is_floating(column.type) else column
        return column.cast(_TEXT).fill_null(_scalar(""))

    widths: list[int] = []
    for table in tables:
        columns = list(map(cells, _columns(table)))
        if not widths:
            headers = (arrow.texts([name]) for name in table.column_names)
            columns = list(map(pa.concat_arrays, zip(headers, columns, strict=True)))
            widths = [pc.max(pc.utf8_length(column)).as_py() for column in columns]
        pads = [pc.utf8_rpad if is_text(column) else pc.utf8_lpad for column in table.columns]
        padded = (pad(*each) for pad, *each in zip(pads, columns, widths, strict=True))
        yield _join(_join(*padded, separator="  "), "\n")


def _numbers(column: ArrowArray, null: str) -> ArrowArray:
    texts = column.cast(_TEXT)
    if pa.types.is_floating(column.type):
        # Arrow writes 5.0 as 5, and a reader that guesses from the first rows would take integers.
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        texts = pc.if_else(whole, _join(texts, ".0"), texts)
    return texts.fill_null(_scalar(null))


def _escape(texts: ArrowArray, pattern: str, escape: Callable[[str], str]) -> ArrowArray:
    """Escape the texts that hold the pattern. Python handles each distinct one only once."""
    marked = _has(texts, pattern)
    distinct, rows = _distinct(texts.filter(marked))
    escaped = arrow.texts(list(map(escape, distinct.to_pylist())))
    return pc.replace_with_mask(texts, marked, escaped.take(rows))


def _columns(table: ArrowTable) -> list[ArrowArray]:
    """The columns, with dates as text and with null in place of NaN."""
    columns = [column.combine_chunks() for column in table.columns]
    for n, column in enumerate(columns):
        if pa.types.is_temporal(column.type):
            columns[n] = column.cast(_TEXT).fill_null(_scalar(""))
        elif pa.types.is_floating(column.type):
            columns[n] = pc.if_else(pc.is_nan(column), pa.nulls(1, column.type)[0], column)
    return columns


def _distinct(column: ArrowArray) -> tuple[ArrowArray, ArrowArray]:
    coded = column.dictionary_encode()
    return coded.dictionary.cast(_TEXT), coded.indices


def _has(texts: ArrowArray, pattern: str) -> ArrowArray:
    return pc.match_substring_regex(texts, pattern)


def _scalar(text: str) -> Any:
    return arrow.texts([text])[0]


def _join(*parts: ArrowArray | str, separator: str = "") -> ArrowArray:
    return pc.binary_join_element_wise(
        *(_scalar(p) if isinstance(p, str) else p for p in (*parts, separator))
    )
