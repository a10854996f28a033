"""Delimited text as pyarrow parses it: blocks of whole lines, and the rows in them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from latentia.data.parsing.arrow import ArrowTable
from latentia.errors import Argument, DataError

MAX_LINE = 2**20
"""The most characters in a line or in a quoted cell. It is also the size of a block."""
SPACES = " "
"""The separator that stands for any run of spaces and tabs."""


class LineError(DataError):
    """One line of a file is at fault. Its arguments are the line, from 0, and the problem."""

    @property
    def parts(self) -> tuple[str, ...]:
        return f"line {self.args[0] + 1}: ", *self.args[1:]

    def shifted(self, first_line: int) -> "LineError":
        """The same error by its line in the file, given the line that its block starts on."""
        return LineError(first_line + self.args[0], *self.args[1:])


def blocks_of_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only at line ends. The last block may stop in an overlong line."""
    rest = b""
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join((rest, memoryview(chunk)[:end]))
        rest = chunk[end:] if end else rest + chunk
        if len(rest) > 4 * MAX_LINE:  # A character has at most four bytes.
            rest = rest.decode(errors="ignore").encode()
            break
    if rest:
        yield rest + b"\n"


def check_text(block: bytes) -> None:
    """Refuse a block that is not UTF-8 text, or that has an overlong line."""
    half = MAX_LINE // 2  # An overlong line covers one of the stretches that are searched.
    long = any(block.find(b"\n", at - half, at) < 0 for at in range(half, len(block), half))
    if not block.isascii():
        block.decode()
    for line, text in enumerate(block.splitlines() if long or b"\0" in block else ()):
        if b"\0" in text:
            problem = "it holds '\\x00', so it is not text, or needs an "
            raise LineError(line, problem, Argument("encoding="), " such as 'utf-16'")
        if len(text.decode()) > MAX_LINE:
            raise LineError(line, f"it is longer than the limit of {MAX_LINE:,} characters")


def unclosed_quote(line: int, text: str) -> LineError:
    return LineError(line, f"the quote in {text.splitlines()[0]!r:.80} is never closed")


class Dialect:
    """A separator, and the single byte that pyarrow is given in its place."""

    def __init__(self, sep: str) -> None:
        self.sep = sep
        self.delimiter = sep if len(sep.encode()) == 1 else "\x1f"
        self.stand_in = "\t" if sep == SPACES else self.delimiter
        """What `normalized` may leave inside a quoted cell where the file had `sep`."""

    def normalized(self, text: bytes) -> bytes:
        """The text as pyarrow can parse it: the same lines, with one delimiter between cells."""
        quoted, delimiter = b'"' in text, self.delimiter.encode()
        if self.sep == SPACES:
            # Extra spaces may belong to a quoted cell. So in text with quotes they become tabs,
            # which pyarrow does not split at, and which are later trimmed or turned back.
            spare = b"\t" * quoted
            text = text.replace(b"\t", b" ")
            while b"  " in text:
                text = text.replace(b"  ", spare + b" ")
            text = text.replace(b" \n", spare + b"\n").replace(b" \r", spare + b"\r")
            flush = re.sub(rb"\r\t* ", b"\r", re.sub(rb"\n\t* ", b"\n", text)).lstrip(b"\t ")
            # Where a quoted cell runs over several lines, their indents are part of it.
            indents = text.splitlines() if quoted and flush != text else ()
            return text if any(line.count(b'"') % 2 for line in indents) else flush
        if self.sep != self.delimiter:
            text = text.replace(self.sep.encode(), delimiter)
        if quoted and b' "' in text:
            # pyarrow sees a quote only at the very start of a cell. Where this one closes a cell
            # instead, the spaces before it would be trimmed anyway.
            text = re.sub(rb' (?<![^\r\n%b] ) *"(?!")' % re.escape(delimiter), b'"', text)
        return text

    def parse(
        self, text: bytes, width: int, types: dict[int, Any] | None = None
    ) -> tuple[ArrowTable, list[Any]]:
        """The rows that have `width` cells or are empty lines, and pyarrow's notes on the others.

        `types` has the type of each column to keep, by default all as text. pyarrow infers no type.
        """
        import pyarrow as pa
        from pyarrow import csv

        types = types or dict.fromkeys(range(width), pa.string())
        named, ragged = {str(n): kind for n, kind in types.items()}, list[Any]()
        names = list(map(str, range(width)))
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char='"' if b'"' in text else False,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            csv.ConvertOptions(check_utf8=False, column_types=named, include_columns=list(named)),
        )
        return table, ragged

    def rows(self, text: bytes) -> Iterator[tuple[int, list[str]]]:
        """The line, from 0, and the cells of each row, whatever its width.

        Slow: for samples, and for blocks whose rows are not one to a line.
        """
        table, wider = self.parse(text, 1)

        @cache
        def quoted_rows(width: int) -> Iterator[tuple[str, ...]]:
            alike = [row.text for row in wider if row.actual_columns == width and '"' in row.text]
            columns = self.parse("\n".join([*alike, ""]).encode(), width)[0].to_pydict()
            return zip(*columns.values(), strict=True)

        line, single, by_number = 0, iter(table[0].to_pylist()), {row.number: row for row in wider}
        for number in range(1, len(table) + len(wider) + 1):
            if (row := by_number.get(number)) is None:
                cells = [next(single)]
            elif '"' in row.text:
                cells = list(next(quoted_rows(row.actual_columns)))
            else:
                cells = row.text.split(self.delimiter)
            yield line, cells
            line += len(f"{' '.join(cells)} ".encode().splitlines())
