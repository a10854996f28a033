"""The columns of a delimited file, parsed a block at a time on all threads."""

from bisect import bisect_right
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, islice
from typing import Any, NamedTuple, TextIO

import numpy as np

from latentia import kernels
from latentia.data import arrow
from latentia.errors import DataError
from latentia.io.delimited import close_quotes, read_lines
from latentia.io.file_ids import joined_ids, plain_integers
from latentia.io.layout import detect, ragged


class _Block(NamedTuple):
    columns: list[Any]
    lines: int
    text: str | None
    """Kept only if rows and lines differ, to find the line of a faulty row."""


class TextTable:
    def __init__(
        self, stream: TextIO, sep: str | None, rated: bool, choices: dict[str, Any]
    ) -> None:
        self._stream = stream
        self._head = read_lines(stream, 1).removeprefix("\ufeff")
        self.layout = detect(self._head, sep, rated, choices)
        self._blocks: list[_Block] = []

    def read(self) -> list[Any]:
        """Users, items, and the ratings and times if the layout has them."""
        import pyarrow as pa

        threads = min(kernels.all_threads(), 16)
        pool = ThreadPoolExecutor(threads)
        try:
            self._parse_all(pool, 2 * threads)
            users, items, *rest = zip(*(block.columns for block in self._blocks), strict=True)
            ids = [pool.submit(joined_ids, users, "user"), pool.submit(joined_ids, items, "item")]
            return [*(job.result() for job in ids), *map(pa.chunked_array, rest)]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a job.

    def _parse_all(self, pool: ThreadPoolExecutor, ahead: int) -> None:
        dialect, skip = self.layout.dialect, self.layout.skip
        text, line = self._head.split("\n", skip)[skip], skip + 1
        jobs: deque[Future[_Block]] = deque()
        while text:
            strict = dialect.is_strict(text)
            if not strict:
                text = close_quotes(self._stream, dialect, text, line)
            lines = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            jobs.append(pool.submit(self._parse, text, strict, line, lines))
            if len(jobs) > ahead:
                self._blocks.append(jobs.popleft().result())
            line += lines
            text = read_lines(self._stream, line)
        self._blocks.extend(job.result() for job in jobs)

    def _parse(self, text: str, strict: bool, line: int, lines: int) -> _Block:
        import pyarrow as pa

        dialect, width = self.layout.dialect, self.layout.width
        text = text if strict else dialect.regular(text)
        columns = self._columns(text)
        # Blank rows are rare, so they are looked for only after they could have done harm.
        if columns is None or (pa.types.is_string(columns[0].type) and _starts_blank(columns[0])):
            text = dialect.without_blanks(text)
            columns = self._columns(text)
        if columns is None:
            for offset, cells in dialect.rows(text):
                if len(cells) != width:
                    raise ragged(line + offset, cells, width, dialect)
            raise DataError(f"the lines from {line} on are not a table")
        return _Block(columns, lines, None if len(columns[0]) == lines else text)

    def _columns(self, text: str) -> list[Any] | None:
        import pyarrow as pa

        dialect, _, width, columns = self.layout
        kinds = [pa.string(), pa.string(), pa.dictionary(pa.int32(), pa.string()), pa.string()]
        types = {n: kind for n, kind in zip(columns[:4], kinds, strict=True) if n is not None}
        try:
            table = dialect.parse(text, width, types)
        except pa.ArrowInvalid:
            return None
        users, items, *rest = (
            c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns
        )
        return [plain_integers(users), plain_integers(items), *rest]

    def line(self, row: int) -> int:
        """The number, from 1, of the line that a row starts on."""
        starts = [0, *accumulate(len(block.columns[0]) for block in self._blocks)]
        at = bisect_right(starts, row) - 1
        offset, text = row - starts[at], self._blocks[at].text
        if text is not None:
            offset = next(islice(self.layout.dialect.rows(text), offset, None))[0]
        return self.layout.skip + 1 + sum(block.lines for block in self._blocks[:at]) + offset


def _starts_blank(text: Any) -> bool:
    """Whether any cell may be empty or only spaces."""
    ends, data = arrow.text_buffers(text)
    if not np.diff(ends).all():
        return True
    first = data.take(ends[:-1])
    return bool(((first <= ord(" ")) | (first == "\xa0".encode()[0])).any())
