"""Delimited text, cut into blocks of whole rows that pyarrow can parse side by side."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

from latentia.data.arrow import texts
from latentia.errors import DataError

MAX_LINE = 2**20
"""Characters in a line, or in a quoted cell. It is also the size of a block."""
SPACES = " "
"""The separator that stands for any run of spaces and tabs."""
ESCAPE = "\x1e"
_STAND_IN = "\x1f"


class LineError(DataError):
    """One line of a file is at fault."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)

    def __str__(self) -> str:
        return f"line {self.args[0]}: {self.args[1]}"


class Dialect:
    """A separator, and the quoting around it, which people follow more loosely than pyarrow."""

    def __init__(self, sep: str) -> None:
        self.sep = sep
        self.delimiter = sep if len(sep) == 1 and sep.isascii() else _STAND_IN
        """The one byte that separates cells once text is made `regular`."""
        edge = r"[ \t]" if sep == SPACES else re.escape(sep)
        # Each pattern starts with the quote itself, which `re` can search for quickly.
        opening = rf'"(?:(?<![^\n]")|(?<={edge}")|(?<=[ \t]"))'
        quoted = rf'{opening}(?:[^"]++|"")*+"(?= *(?:{edge}|\n))'
        unclosed = rf'"(?:(?<![^\n]")|(?<={edge}"))(?:[^"\n]++|"")*+\n'
        self._quoted = re.compile(f"({quoted})")
        self._closed = re.compile(rf'(?:[^"]++|{quoted}|(?!{unclosed})")*+')
        mark = rf"\x{ord(self.delimiter):02x}"
        self._strict = rf'^(?:(?:"(?:[^"]|"")*"|[^"{mark}\n]*)[{mark}\n])*$'
        self._cell = re.compile(rf'(?:"((?:[^"]++|"")*+)"|([^{mark}\n]*+))([{mark}\n])')
        self._blank = re.compile(rf'^(?:[ \t\xa0\x1a{mark}]|"")++$', re.MULTILINE)
        self._padding = re.compile(rf"(?<![^{mark}\n]) ++(?=\0)|(?<=\0) ++(?=[{mark}\n])")

    def is_strict(self, text: str) -> bool:
        """Whether pyarrow can take the text as it is."""
        if self.sep == SPACES or self.sep != self.delimiter:
            return False
        if '"' not in text:
            return True
        import pyarrow.compute as pc

        return bool(pc.match_substring_regex(texts([text]), self._strict)[0].as_py())

    def open_quote(self, text: str, start: int = 0) -> int | None:
        """Where a quoted cell starts that the text does not close."""
        closed = self._closed.match(text, start) if '"' in text else None
        return closed.end() if closed and closed.end() < len(text) else None

    def regular(self, text: str) -> str:
        """The same cells on the same lines, as strict CSV with `ESCAPE` before a stray quote."""
        parts = self._quoted.split(text) if '"' in text else [text]
        bare = "\0".join(parts[::2]).replace('"', ESCAPE + '"')
        if self.sep == SPACES:
            bare = bare.replace("\t", " ")
            while "  " in bare:
                bare = bare.replace("  ", " ")
            bare = bare.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
        else:
            bare = bare.replace(self.sep, self.delimiter)
            bare = self._padding.sub("", bare) if len(parts) > 1 else bare
        parts[::2] = bare.split("\0")
        return "".join(parts)

    def without_blanks(self, regular: str) -> str:
        """Empty the rows that hold only separators and spaces."""
        return self._blank.sub("", regular)

    def rows(self, regular: str) -> Iterator[tuple[int, list[str]]]:
        """The line, from 0, and the cells of each row. Slow: for samples and messages."""
        # Not the csv module, whose limit on a cell's length is lower, and is process-wide.
        line, start, cells = 0, 0, []
        for found in self._cell.finditer(regular):
            quoted, bare, end = found.groups()
            cells.append(bare.replace(ESCAPE, "") if quoted is None else quoted.replace('""', '"'))
            if end == "\n":
                if found.end() > start + 1:
                    yield line, cells
                line += regular.count("\n", start, found.end())
                start, cells = found.end(), []

    def parse(self, regular: str, width: int, types: dict[int, Any]) -> Any:
        """An Arrow table of some columns, which are never left to guess their type."""
        import pyarrow as pa
        from pyarrow import csv

        data = regular.encode() or b"\n"
        return csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(data) + 1,
                column_names=[str(n) for n in range(width)],
            ),
            csv.ParseOptions(
                delimiter=self.delimiter,
                escape_char=ESCAPE if ESCAPE in regular else False,
                quote_char='"' if '"' in regular else False,
                newlines_in_values=True,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types={str(n): kind for n, kind in types.items()},
                include_columns=[str(n) for n in types],
            ),
        )


def read_lines(stream: TextIO, line: int, size: int = MAX_LINE) -> str:
    """About `size` characters of whole lines, of which the first has the number `line`."""
    text = stream.read(size)
    text += stream.readline(MAX_LINE + 1)
    if text and not text.endswith("\n"):
        text += "\n"
    if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE:
        problem = f"it is longer than the limit of {MAX_LINE:,} characters"
        raise LineError(line + text.count("\n") - 1, problem)
    for mark in "\0" + ESCAPE:
        if mark in text:
            raise LineError(
                line + text.count("\n", 0, text.index(mark)),
                f"it holds {mark!r}, so it is not text, or needs an encoding= such as 'utf-16'",
            )
    return text


def close_quotes(stream: TextIO, dialect: Dialect, text: str, line: int) -> str:
    """The text, with the further lines that its last quoted cell runs over."""
    start = dialect.open_quote(text)
    while start is not None:
        more, room = [text], MAX_LINE
        while room > 0 and (following := read_lines(stream, line, 0)):
            more.append(following)
            room -= len(following)
            if following.count('"') % 2:
                break
        text, before = "".join(more), start
        start = dialect.open_quote(text, start)
        if start == before or len(text) > 4 * MAX_LINE:
            cell = text[before : text.index("\n", before)]
            raise LineError(
                line + text.count("\n", 0, before), f"the quote in {cell!r:.80} is never closed"
            )
    return text
