"""From a file's name to its lines of text, with errors that name the file."""

import contextlib
import importlib
import io
import os
from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

from latentia.data.parsing.columns import Choice, NoRatingsError
from latentia.errors import Argument, DataError, RowError
from latentia.io.readers.delimited import MAX_LINE, SPACES, LineError, blocks_of_lines
from latentia.io.readers.workbooks import sheet_as_text

Path = str | os.PathLike[str]
_WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"


class MissingFileError(DataError, FileNotFoundError):
    """There is no such file."""


def file_name(path: Path) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in (name := os.fsdecode(path)):
        raise DataError(Argument("path"), f" must name a file, not {path!r:.80}")
    return name


class Text(NamedTuple):
    """A file's text in UTF-8."""

    head: bytes
    """Its first lines."""
    blocks: Iterator[bytes]
    """All of it, from the head on, in blocks of whole lines."""
    sep: str | None
    """The separator, if it is known."""


@contextlib.contextmanager
def opened(
    path: Path, sep: str | None, encoding: str | None, sheet: Choice
) -> Iterator[Text | IO[bytes]]:
    """The file's text, or the file itself if it is Parquet. Errors in the block name the file."""
    name, sep = file_name(path), _separator(sep)
    if sheet is not None and not name.lower().endswith(_WORKBOOKS):
        raise DataError(Argument("sheet="), f" is for workbooks, and {name} is none")
    with naming_errors(name), open(os.path.expanduser(name), "rb") as file:
        if file.peek(5)[:5] == b"PAR1\x15" or name.lower().endswith(".parquet"):
            yield file
        else:
            yield from _as_text(file, name, sep, encoding, sheet)


def _as_text(
    file: IO[bytes], name: str, sep: str | None, encoding: str | None, sheet: Choice
) -> Iterator[Text]:
    advice: tuple[str, ...] = ()
    try:
        if name.lower().endswith(_WORKBOOKS):
            file, advice = sheet_as_text(file, sheet)
            chunks, sep = _utf8(file, None), ","
        else:
            chunks = _utf8(_unpacked(file, name), encoding)
        first = next(chunks, b"").removeprefix("\ufeff".encode())
        blocks = blocks_of_lines(chain([first], chunks))
        head = next(blocks, b"")
        head += next(blocks, b"") if len(head) < MAX_LINE // 2 else b""  # A long line cut it short.
        yield Text(head, chain([head], blocks), sep)
    except DataError as error:
        if advice:  # The last part of a `NoRatingsError` is a remedy, which has to stay last.
            end = len(error.args) - isinstance(error, NoRatingsError)
            error.args = (*error.args[:end], "; ", *advice, *error.args[end:])
        raise
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        near = getattr(error, "object", b"")[max(start - 20, 0) : start + 20]
        problem = f"it is not {encoding or 'UTF-8'} text, near {near!r}: name its encoding with "
        examples = ", such as 'cp1252' or 'utf-16'"
        raise DataError(problem, Argument("encoding="), examples) from None


@contextlib.contextmanager
def naming_errors(name: str, first_row: int = 0, form: str = "") -> Iterator[None]:
    """Make whatever goes wrong in reading a source a `DataError` that names it."""
    import lzma
    import zipfile
    import zlib

    import pyarrow as pa

    damaged = OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException
    try:
        yield
    except RowError as error:
        located = RowError(first_row + error.row, *error.problem)
        raise DataError(f"{name}, ", *located.parts) from None
    except DataError as error:
        joint = ", " if isinstance(error, LineError) else ": "
        kept = isinstance(error, NoRatingsError)
        raise (type(error) if kept else DataError)(name + joint, *error.parts) from None
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {name}") from None
    except MemoryError:
        raise
    except damaged as error:
        raise DataError(f"{name} cannot be read{form}: {error}") from error


def _separator(sep: str | None) -> str | None:
    if sep is None:
        return None
    if not isinstance(sep, str) or not 0 < len(sep) < 20 or set(sep) & set('"\r\n\0'):
        problem = f" must be a few characters without quotes or line ends, not {sep!r}"
        raise DataError(Argument("sep"), problem)
    return {r"\t": "\t", r"\s+": SPACES}.get(sep, sep)


def _unpacked(file: IO[bytes], name: str) -> IO[bytes]:
    import zipfile

    import pyarrow as pa

    suffix = name.rpartition(".")[2].lower()
    if module := {"gz": "gzip", "bz2": "bz2", "xz": "lzma"}.get(suffix):
        file = importlib.import_module(module).open(file)
    if codec := {"zst": "zstd", "lz4": "lz4"}.get(suffix):
        file = pa.CompressedInputStream(file, codec)
    if suffix != "zip":
        return file
    try:
        archive = zipfile.ZipFile(file)
        members = [m for m in archive.namelist() if m[-1:] != "/" and not m.startswith("__MACOSX")]
        if len(members) != 1:
            raise DataError(f"it holds {len(members)} files: unpack the one with the data")
        return archive.open(members[0])
    except RuntimeError as error:  # A password, or a rare method of compression.
        raise DataError(str(error)) from error


def _utf8(file: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """The file in chunks of at most `MAX_LINE` characters, recoded if it has an `encoding`."""
    try:
        text = None if encoding is None else io.TextIOWrapper(file, encoding, newline="")
    except (LookupError, TypeError, ValueError):
        raise DataError(Argument("encoding="), f"{encoding!r} is not a known encoding") from None
    with text or file:
        yield from iter(lambda: text.read(MAX_LINE).encode() if text else file.read(MAX_LINE), b"")
