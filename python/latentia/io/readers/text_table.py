"""The columns of a delimited file, parsed a block at a time on all threads."""

from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from latentia import kernels
from latentia.data.parsing import arrow
from latentia.data.parsing.columns import Choices
from latentia.data.parsing.frames import Rows
from latentia.data.parsing.numbers import read_numbers
from latentia.errors import Argument
from latentia.io.readers.delimited import MAX_LINE, LineError, check_text, unclosed_quote
from latentia.io.readers.file_ids import encoded_ids, joined_ids, plain_integers
from latentia.io.readers.layout import Layout, end_of_lines, feedback_layout
from latentia.io.readers.opening import Text

_BATCH = 32
"""The number of blocks whose ids are dictionary-encoded together."""
_MAX_THREADS = 16


class _Block(NamedTuple):
    columns: list[arrow.ArrowArray]
    lines: Sequence[int]
    """The line of the block that each row starts on."""
    length: int
    """The number of lines, not counting those of `unfinished`."""
    unfinished: bytes
    """The last row, if the block ends inside one of its quoted cells."""


def _threads() -> int:
    return min(kernels.all_threads(), _MAX_THREADS)


class Pool(ThreadPoolExecutor):
    def __init__(self) -> None:
        super().__init__(_threads())

    def __exit__(self, *error: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for a job.

    def submit(self, *job: Any, **options: Any) -> Any:
        try:
            return super().submit(*job, **options)
        except RuntimeError as error:  # There is no room for another thread's stack.
            raise MemoryError(error) from None


class TextColumns:
    """Some columns of a delimited file, which is given as blocks of whole lines.

    `types` says which columns to keep. In each block, the first two, which hold the ids, are
    converted to integers if that loses nothing.
    """

    def __init__(self, texts: Iterator[bytes], layout: Layout, types: dict[int, Any]) -> None:
        self._dialect, self._skip, names, self._decimal_commas = layout
        head = next(texts)
        self._texts = chain([head[end_of_lines(head, self._skip) :]], texts)
        self._width, self._types = len(names), types
        self._lines: list[tuple[int, Sequence[int]]] = []

    def line(self, row: int) -> int:
        """The line, from 0, that a row starts on."""
        return next(islice((at + n for at, lines in self._lines for n in lines), row, None))

    def blocks(self, pool: ThreadPoolExecutor) -> Iterator[list[arrow.ArrowArray]]:
        """The columns of each block, without blank rows."""
        started = ((text, pool.submit(self._parse, text)) for text in self._texts)
        jobs, line, unfinished = deque(islice(started, 2 * _threads())), self._skip, b""
        while jobs and len(unfinished) <= 4 * MAX_LINE:
            text, job = jobs.popleft()
            jobs.extend(islice(started, 1))
            try:
                # A job assumes that its block starts with a row. If not, parse it again.
                block = self._parse(unfinished + text) if unfinished else job.result()
            except LineError as error:
                raise error.shifted(line) from None
            self._lines.append((line, block.lines))
            line, unfinished = line + block.length, block.unfinished
            yield block.columns
        if unfinished:
            raise unclosed_quote(line, unfinished.decode())

    def _parse(self, raw: bytes) -> _Block:
        check_text(raw)
        # The empty line that is added comes back as the last row, unless an open quote takes it.
        text = self._dialect.normalized(raw) + b"\r\n"
        table, ragged = self._dialect.parse(text, self._width, self._types)
        if ragged or (b'"' in text and len(table) != len(text.splitlines())):
            lines, length = self._row_lines(text)
            unfinished = b"".join(raw.splitlines(True)[length:])
        else:
            lines, length, unfinished = range(len(table) - 1), len(table) - 1, b""
        cells = [column.chunk(0)[: len(lines)] for column in table.columns]
        users = plain_integers(cells[0])
        # Blank rows are rare. One has a user that is empty, or starts with a space.
        if users is cells[0] and _may_have_blanks(users):
            sizes = [arrow.to_numpy(pc.binary_length(arrow.trimmed(column))) for column in cells]
            filled = np.flatnonzero(sum(sizes))
            cells = [column.take(arrow.from_numpy(filled)) for column in cells]
            lines = array("i", (lines[n] for n in filled.tolist()))
            users = plain_integers(cells[0])
        return _Block([users, plain_integers(cells[1]), *cells[2:]], lines, length, unfinished)

    def _row_lines(self, text: bytes) -> tuple[Sequence[int], int]:
        """The line that each whole row starts on, and that of the last row, which is left out.

        A ragged row that is not blank is refused, and so is a quote that is never closed.
        """
        dialect, width = self._dialect, self._width
        source, lines, at, following = text.splitlines(), array("i"), 0, 0
        for (line, cells), (following, _) in pairwise(dialect.rows(text)):
            # pyarrow lets the next quote in the file close an open one, and joins the rows between.
            # A cell that truly has several lines is in the file just as a writer would quote it.
            for cell in cells if following > line + 1 else ():
                if "\n" in cell or "\r" in cell:
                    at = text.find(b'"%b"' % cell.encode().replace(b'"', b'""'), at)
                if at < 0:
                    raise unclosed_quote(line, f'"{cell}')
            if len(cells) == width or not source[line]:
                lines.append(line)
            elif "".join(cells).strip(" \t\xa0\x1a"):
                found = f"{dialect.sep.join(cells)!r:.120} has {len(cells)} cells"
                remedy = (
                    "mend the row, or give ",
                    Argument("sep="),
                    f" if the separator is not {dialect.sep!r}",
                )
                raise LineError(line, f"{found} where the table has {width}: ", *remedy)
        return lines, following


class TextTable(TextColumns):
    """A delimited file of ratings or interactions."""

    def __init__(self, text: Text, choices: Choices) -> None:
        layout, self._columns = feedback_layout(text, choices)
        types = dict.fromkeys(self._columns.used, pa.string())
        if self._columns.value is not None:
            types[self._columns.value] = pa.dictionary(pa.int32(), pa.string())
        super().__init__(text.blocks, layout, types)

    def read(self) -> Rows:
        with Pool() as pool:
            blocks, batches, rest = self.blocks(pool), [], list[Sequence[Any]]()
            # Encoding ids a batch at a time lets go of their text, whose memory is then used again.
            while batch := list(islice(blocks, _BATCH)):
                users, items = zip(*(columns[:2] for columns in batch), strict=True)
                batches.append([pool.submit(encoded_ids, parts) for parts in (users, items)])
                rest += [columns[2:] for columns in batch]
            swap = self._dialect.stand_in, self._dialect.sep
            join = partial(joined_ids, swap=swap, gaps=self._columns.role == "weight")
            sides = [[job.result() for job in jobs] for jobs in zip(*batches, strict=True)]
            ids = pool.map(join, sides, ("user", "item"))
            others = map(pa.chunked_array, zip(*rest, strict=True))
            rows = Rows.of(self._columns, [*ids, *others])
        if self._decimal_commas and rows.values is not None:
            values = read_numbers(*arrow.factorized(rows.values), rows.role, decimal_commas=True)
            rows = rows._replace(values=values)
        if self._decimal_commas and rows.role == "rating" and rows.weights is not None:
            weights = read_numbers(*arrow.factorized(rows.weights), "weight", decimal_commas=True)
            rows = rows._replace(weights=weights)
        return rows


def _may_have_blanks(text: arrow.ArrowArray) -> bool:
    ends, data = arrow.text_buffers(text)
    return bool(len(text)) and (not np.diff(ends).all() or data.take(ends[:-1]).min() <= ord(" "))
