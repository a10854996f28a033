"""Where results go: stdout, or a file that is written whole or not at all."""

import errno
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from latentia.errors import LatentiaError
from latentia.io.atomic import journal_of, replacing

ROWS = 1 << 17
"""About this many rows of a result are in memory at a time."""
_STDOUT = 1
_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def is_closed_pipe(error: OSError) -> bool:
    """Whether the reader closed the pipe, which needs no message. Windows reports EINVAL."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)


@contextmanager
def _writing(path: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if path is None and is_closed_pipe(error):
            raise
        problem = f"cannot write {path or 'to stdout'}: {error.strerror or error}"
        raise LatentiaError(problem) from error


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse, before the work, a path that cannot be written, is served or is an input."""
    if os.path.exists(journal_of(path)):
        from latentia.server.journal import refuse_served  # Some builds of Python lack SQLite.

        refuse_served(path)
    with _writing(path):
        if path.exists():
            if not path.is_file():
                raise OSError("it is not a regular file")
            for source in map(os.path.expanduser, filter(None, inputs)):
                if os.path.isdir(source) and Path(source).resolve() in path.resolve().parents:
                    raise OSError(f"it is part of the input {source}")
                if os.path.exists(source) and path.samefile(source):
                    raise OSError("it is also an input of this command")
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


@dataclass
class Output:
    path: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None
    format: Annotated[
        Literal["csv", "jsonl", "parquet", "table"] | None,
        "By default, the file's extension; a table in a terminal, else CSV.",
    ] = None

    @property
    def _terminal(self) -> bool:
        return self.path is None and os.isatty(_STDOUT)

    def _format(self) -> str:
        if self.format == "parquet" and self._terminal:
            raise BadParameter("Parquet is not for a terminal: add -o FILE", param_hint="--format")
        if self.format or self.path is None:
            return self.format or ("table" if self._terminal else "csv")
        if (suffix := self.path.suffix.lower()) not in _BY_SUFFIX:
            problem = f"end {self.path} in .csv, .jsonl or .parquet, or give --format"
            raise BadParameter(problem, param_hint="--output")
        return _BY_SUFFIX[suffix]

    def check(self, *inputs: Path | None) -> None:
        if self.path:
            check_output(self.path, *inputs)
        self._format()

    def write_in_chunks(self, table: Any) -> None:
        """Write one long Arrow table, without holding all of its text in memory."""
        self.write(table[at : at + ROWS] for at in range(0, len(table), ROWS))

    def write(self, tables: Iterable[Any]) -> None:
        """Write one or more Arrow tables with the same columns, each as it comes."""
        from latentia.cli import formats

        with _writing(self.path):
            if self.path is None:
                with open(_STDOUT, "wb", closefd=False) as file:
                    formats.write(tables, file, self._format(), self._terminal)
            else:
                with replacing(self.path) as temporary, open(temporary, "wb") as file:
                    formats.write(tables, file, self._format(), terminal=False)
