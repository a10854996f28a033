"""Ratings from a file."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

from latentia.checks.arguments import one_of
from latentia.checks.memory import within_memory
from latentia.data.columns import Choice, Columns, pick_columns
from latentia.data.frames import rows_of, sample_of
from latentia.data.ids import encode
from latentia.data.ratings import Ratings
from latentia.errors import DataError, RowError
from latentia.io.delimited import SPACES, LineError
from latentia.kernels.arrays import Array

Path = str | os.PathLike[str]


class MissingFileError(DataError, FileNotFoundError):
    """There is no such file."""


@within_memory
def read_ratings(
    path: Path,
    *,
    user: Choice = None,
    item: Choice = None,
    rating: Choice = None,
    time: Choice = None,
    sep: str | None = None,
    encoding: str | None = None,
    duplicates: str = "latest",
) -> Ratings:
    """Read delimited text, compressed or not, or Parquet.

    Args:
        user, item, rating, time: A column's name, or its position from 0. By default the usual
            names are matched, and a file without a header is taken in this order.
            `time=False` ignores the times.
        sep: The separator, found by default. " " is any run of spaces and tabs.
        encoding: Of the text, by default UTF-8.
        duplicates: "latest", "mean" or "error", as for `Ratings`.
    """
    one_of("duplicates", duplicates, "latest", "mean", "error")
    choices = {"user": user, "item": item, "rating": rating, "time": time}
    with _reading(path, sep, encoding, choices) as (columns, data):
        return Ratings(*rows_of(columns, data), duplicates=duplicates)


@within_memory
def read_pairs(
    path: Path,
    *,
    user: Choice = None,
    item: Choice = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> tuple[Array, Array]:
    """The user and the item of every row of a file, which need not have ratings."""
    with _reading(path, sep, encoding, {"user": user, "item": item}) as (_, data):
        (users, by_user), (items, by_item) = encode(data[0], "user"), encode(data[1], "item")
        return users.labels[by_user], items.labels[by_item]


@contextlib.contextmanager
def _reading(
    path: Path, sep: str | None, encoding: str | None, choices: dict[str, Any]
) -> Iterator[tuple[Columns, list[Any]]]:
    """The chosen columns of a file. Errors, also in their use, come out naming the file."""
    import lzma
    import zipfile
    import zlib

    import pyarrow as pa

    from latentia.io.text_table import TextTable

    if not isinstance(path, str | os.PathLike) or "\0" in (name := os.fsdecode(path)):
        raise DataError(f"path must name a file, not {path!r:.80}")
    sep, rated, table = _separator(sep), "rating" in choices, None
    try:
        with open(os.path.expanduser(name), "rb") as file:
            if file.peek(5)[:5] == b"PAR1\x15" or name.lower().endswith(".parquet"):
                yield _parquet(file, rated, choices)
                return
            with _decoded(_unpacked(file, name), encoding) as stream:
                table = TextTable(stream, sep, rated, choices)
                yield table.layout.columns, table.read()
    except RowError as error:
        located = (
            error if table is None else LineError(table.line(error.row), "".join(error.problem))
        )
        raise DataError(f"{name}, {located}") from None
    except DataError as error:
        raise DataError(f"{name}{',' if isinstance(error, LineError) else ':'} {error}") from None
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        near = getattr(error, "object", b"")[max(start - 20, 0) : start + 20]
        raise DataError(
            f"{name} is not {encoding or 'UTF-8'} text, near {near!r}: name its encoding with "
            "encoding=, such as 'cp1252' or 'utf-16'"
        ) from None
    except FileNotFoundError:
        raise MissingFileError(f"there is no file {name}") from None
    except MemoryError:
        raise
    except (
        OSError,
        EOFError,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
        pa.ArrowException,
    ) as error:
        raise DataError(f"{name} cannot be read: {error}") from error


def _separator(sep: Any) -> str | None:
    if sep is None:
        return None
    if not isinstance(sep, str) or not 0 < len(sep) < 20 or set(sep) & set('"\r\n\0\x1e'):
        raise DataError(f"sep must be a few characters without quotes or line ends, not {sep!r}")
    return {r"\t": "\t", r"\s+": SPACES}.get(sep, sep)


def _unpacked(file: IO[bytes], name: str) -> Any:
    import importlib
    import zipfile

    import pyarrow as pa

    suffix = name.rpartition(".")[2].lower()
    if module := {"gz": "gzip", "bz2": "bz2", "xz": "lzma"}.get(suffix):
        return importlib.import_module(module).open(file)
    if codec := {"zst": "zstd", "lz4": "lz4"}.get(suffix):
        return pa.CompressedInputStream(file, codec)
    if suffix in ("xls", "xlsx", "ods", "json", "jsonl"):
        raise DataError("only delimited text and Parquet are read: save it as CSV")
    if suffix != "zip":
        return file
    try:
        archive = zipfile.ZipFile(file)
        members = [m for m in archive.namelist() if m[-1:] != "/" and not m.startswith("__MACOSX")]
        if len(members) != 1:
            raise DataError(f"it holds {len(members)} files: unpack the one with the ratings")
        return archive.open(members[0])
    except RuntimeError as error:  # A password, or a rare method of compression.
        raise DataError(str(error)) from error


def _decoded(binary: Any, encoding: str | None) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(binary, "utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise DataError(f"encoding={encoding!r} is not a known encoding") from None


def _parquet(file: IO[bytes], rated: bool, choices: dict[str, Any]) -> tuple[Columns, list[Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    source = pq.ParquetFile(file)
    names = source.schema_arrow.names
    if not source.metadata.num_rows:
        raise DataError("there are no ratings: it is empty")
    sample = sample_of(lambda: next(source.iter_batches(100, use_threads=False)).columns, names)
    columns = pick_columns(names, rated=rated, sample=sample, **choices)
    wanted = [names[n] for n in columns[:4] if n is not None]
    # In batches, so that Ctrl-C is heard between them.
    table = pa.Table.from_batches(list(source.iter_batches(2**20, columns=wanted)))
    if table.num_columns != len(wanted):
        raise DataError(f"several columns share a name among {names}")
    return columns, [table[name] for name in wanted]
