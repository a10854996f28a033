"""JSON lines, for all readers. The keys of nested objects become names such as `order.total`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from latentia.data.parsing.arrow import ArrowArray, ArrowTable, flattened
from latentia.data.parsing.cells import SAMPLE_ROWS
from latentia.data.parsing.columns import Choices, arguments_for, pick_columns
from latentia.data.parsing.frames import Rows, first_cells
from latentia.errors import DataError
from latentia.io.readers.delimited import LineError, check_text


def is_json_lines(head: bytes) -> bool:
    """Whether a file is JSON lines. A few other lines may come first: an error then names them."""
    if re.match(rb'\s*\[\s*({|\[\s*["\d])', head):
        raise DataError("it is one JSON array: save it as JSON lines, an object to a line")
    return bool(re.match(rb'\s*{\s*"|(.*\n){1,20}?{\s*"\w.*}\s*\n', head[: 2**16] + b"\n"))


def json_table(texts: Iterator[bytes]) -> ArrowTable:
    """Every key of the file as a column."""
    blocks = [block.select(block.names) for block in _blocks(texts)]
    names = dict.fromkeys(name for block in blocks for name in block.column_names)
    return pa.table({name: _joined(blocks, name) for name in names})


def json_rows(texts: Iterator[bytes], choices: Choices) -> Rows:
    """The chosen columns. Any key of the file can be one, however late it first appears."""
    sample, blocks, unused = dict[str, list[str]](), list[ArrowTable](), set[str]()
    for block in _blocks(texts):
        if not blocks:
            sample = {name: first_cells(block.table[name]) for name in block.names}
            gaps = [""] * min(len(block.table), SAMPLE_ROWS)
            # To save memory, drop the unused columns, if the first block already has every role.
            with suppress(DataError):
                used = pick_columns(block.names, list(sample.values()), **choices).used
                unused = {name for n, name in enumerate(block.names) if n not in used}
        sample |= {name: gaps for name in block.names if name not in sample}
        blocks.append(block.select([name for name in block.names if name not in unused]))
    columns = pick_columns(list(sample), list(sample.values()), **choices)
    names = [list(sample)[n] for n in columns.used]
    if unused.intersection(names):
        problem = f"its later keys change the columns to {names}: name them with "
        raise DataError(problem, *arguments_for(columns.names))
    return Rows.of(columns, [_joined(blocks, name) for name in names])


class _Block:
    """Some whole lines as a table. `first_line` counts from 0.

    `dates` has the fields to keep as text. All blocks share it, and each adds those that it finds.
    """

    def __init__(self, text: bytes, first_line: int, dates: list[Any]) -> None:
        from pyarrow.json import ParseOptions, ReadOptions, read_json

        self._text, self._first_line = text, first_line
        whole = ReadOptions(use_threads=False, block_size=len(text) + 1)
        try:
            check_text(text)
            table = read_json(pa.BufferReader(text), whole, ParseOptions(pa.schema(dates)))
            self.names: list[str] = flattened(table).column_names
            if found := _dates_as_text(table.schema):
                dates[:] = pa.unify_schemas([pa.schema(dates), pa.schema(found)])
                table = read_json(pa.BufferReader(text), whole, ParseOptions(pa.schema(dates)))
            self.table = flattened(table)
        except LineError as error:
            raise error.shifted(first_line) from None
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            self.table = self._line_by_line()
            self.names = self.table.column_names

    def select(self, names: list[str]) -> ArrowTable:
        table = self.table.select(names)
        # pyarrow rounds integers beyond 64 bits to floats, and they may be ids.
        floats = [column for column in table.columns if pa.types.is_floating(column.type)]
        if any((pc.max(pc.abs(column)).as_py() or 0) >= 2**63 for column in floats):
            return self._line_by_line().select(names)
        return table

    def _line_by_line(self) -> ArrowTable:
        """Slower than pyarrow, but it names a faulty line, and lets a key change its type."""
        rows = []
        for number, line in enumerate(self._text.splitlines(), self._first_line):
            try:
                rows += [dict(_leaves(json.loads(line)))] if line.strip() else []
            except (ValueError, AttributeError, RecursionError):
                found = f"{line.decode()!r:.80} is not one JSON object: mend it, or remove it"
                raise LineError(number, f"{found} if it is a comment") from None
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.table({name: _column([row.get(name) for row in rows]) for name in names})


def _blocks(texts: Iterator[bytes]) -> Iterator[_Block]:
    line, dates = 0, list[Any]()
    for text in texts:
        yield _Block(text, line, dates)
        line += text.count(b"\n")


def _dates_as_text(fields: Any) -> list[Any]:
    """The fields whose text pyarrow took for times, which would respell the id "2024-01-31"."""
    return [
        pa.field(field.name, pa.struct(inner) if inner else pa.string())
        for field in fields
        if (inner := pa.types.is_struct(field.type) and _dates_as_text(field.type))
        or pa.types.is_timestamp(field.type)
    ]


def _leaves(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, inner in value.items():
        if isinstance(inner, dict):
            yield from _leaves(inner, f"{prefix}{key}.")
        else:
            yield prefix + key, inner


def _column(values: list[Any]) -> ArrowArray:
    """Values of several types, such as the users 7 and "guest", become text."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values)
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values])


def _joined(blocks: list[ArrowTable], name: str) -> ArrowArray:
    """One column from all blocks, with nulls where a block lacks the key."""
    parts = [
        b.select([name]) if name in b.column_names else pa.table({name: pa.nulls(len(b))})
        for b in blocks
    ]
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.concat_tables(parts, promote_options="permissive")[0]
    return pa.chunked_array([_column([value for part in parts for value in part[0].to_pylist()])])
