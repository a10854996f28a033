"""Options that several commands share. A group is a dataclass, and is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from latentia.data.ratings import Ratings
from latentia.io.files import read_ratings

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by `latentia train`.")]
DATA = "Delimited text or JSON lines, compressed or not; Parquet, also a folder; .xlsx; or .mtx."
Length = Annotated[int, Option("-n", min=1, metavar="N", help="The length of a list.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, all that may be used.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a parameter that is a dataclass as an option of its own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    flat = [each for name, each in own.items() if name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()

    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    call.__name__, call.__doc__ = command.__name__, command.__doc__
    vars(call)["__signature__"] = inspect.Signature(
        [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    )
    return call


def _column(of: str) -> Any:
    return Option(metavar="COLUMN", help=f"The column of {of}: a name, or a position from 0.")


def _choice(column: str | None) -> str | int | None:
    return int(column) if column and column.isdecimal() else column


@dataclass
class PairReader:
    """How to read a file of users and items."""

    user_column: Annotated[str | None, _column("users")] = None
    item_column: Annotated[str | None, _column("items")] = None
    sep: Annotated[
        str | None,
        Option(metavar="TEXT", help=r"The separator, such as ';' or '\t', if not found."),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of the file's text, if it is not UTF-8.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        user, item = _choice(self.user_column), _choice(self.item_column)
        return {"user": user, "item": item, "sep": self.sep, "encoding": self.encoding}


@dataclass
class Reader(PairReader):
    """How to read a file of ratings."""

    rating_column: Annotated[str | None, _column("ratings")] = None
    time_column: Annotated[str | None, _column("times")] = None
    no_time: Annotated[
        bool, Option("--no-time", help="Ignore times: of a repeated pair, the last row is latest.")
    ] = False
    missing: Annotated[
        float | None, Option(metavar="X", help="A number that stands for no rating, such as -1.")
    ] = None
    duplicates: Annotated[
        Literal["latest", "mean", "error"], Option(help="What to make of a repeated pair.")
    ] = "latest"

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {
            "rating": _choice(self.rating_column),
            "time": False if self.no_time else _choice(self.time_column),
            "missing": self.missing,
            "duplicates": self.duplicates,
        }

    def read(self, path: Path) -> Ratings:
        return read_ratings(path, **self.arguments())
