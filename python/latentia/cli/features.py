"""The options that bring features, and interactions beside ratings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from latentia.cli.reading import Reader, side_table
from latentia.cli.stdin import local

_TABLE = "A table of {} ids, with categories, numbers, tags or embeddings."


@dataclass
class SideData:
    item_features: Annotated[Path | None, Option(metavar="FILE", help=_TABLE.format("item"))] = None
    user_features: Annotated[Path | None, Option(metavar="FILE", help=_TABLE.format("user"))] = None
    interactions: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Views or purchases beside ratings, for SVDpp and Recommender."
        ),
    ] = None

    @property
    def files(self) -> list[Path]:
        return list(filter(None, vars(self).values()))

    def read(self, reader: Reader) -> dict[str, Any]:
        """The files as keyword arguments of `fit`. Of the reader, only the encoding applies."""
        found: dict[str, Any] = {}
        for name, path in vars(self).items():
            if path is not None and name == "interactions":
                found[name] = Reader(encoding=reader.encoding).interactions(local(path, name))
            elif path is not None:
                found[name] = side_table(path, name, reader.encoding)
        return found
