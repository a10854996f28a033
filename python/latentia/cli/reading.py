"""The options that say how to read a file, and whether it holds ratings or interactions."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import BadParameter, Option

from latentia.cli.messages import say
from latentia.cli.stdin import local
from latentia.data.feedback import described
from latentia.data.interactions import Interactions
from latentia.data.parsing.arrow import ArrowTable
from latentia.data.parsing.columns import NoRatingsError
from latentia.data.parsing.sources import as_interactions
from latentia.data.ratings import Ratings
from latentia.errors import DataError, warn
from latentia.io.readers.files import (
    Pairs,
    read_either,
    read_interactions,
    read_pairs,
    read_ratings,
)
from latentia.models.base.rating_model import MANY_EQUAL

DATA = (
    "Delimited text or JSON lines, compressed or not; Parquet, also a folder; .xlsx; .mtx; or - "
    "for standard input."
)


def side_table(path: Path | None, purpose: str, encoding: str | None) -> ArrowTable:
    """All columns of a file of features, attributes or lists. None without a `path`."""
    from latentia.io.readers.tables import read_table

    return path and read_table(local(path, purpose), None, encoding, None)


def _column(of: str) -> Any:
    return Option(metavar="COLUMN", help=f"The column of {of}: a name, or a position from 0.")


def _choice(column: str | None) -> str | int | None:
    return int(column) if column and column.isdecimal() else column


def _say_columns(path: Path, columns: dict[str, str | int]) -> None:
    if columns:
        say(f"columns of {path}: {described(columns)}")


def _kind_weight(text: str) -> tuple[str, float]:
    kind, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if kind:
            return kind, float(weight)
    raise BadParameter(f"{text!r} is not like purchase=5", param_hint="--event")


@dataclass
class PairReader:
    """How to read a file of users and items."""

    user_column: Annotated[str | None, _column("users")] = None
    item_column: Annotated[str | None, _column("items")] = None
    sep: Annotated[
        str | None,
        Option(metavar="TEXT", help=r"The separator, such as ';' or '\t'. By default detected."),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, by default UTF-8.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet: a name, or a position from 0.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        user, item = _choice(self.user_column), _choice(self.item_column)
        sheet = {} if self.sheet is None else {"sheet": self.sheet}
        return {"user": user, "item": item, "sep": self.sep, "encoding": self.encoding} | sheet

    def pairs(self, path: Path | str, time: str | int | None = False) -> Pairs:
        pairs = read_pairs(path := local(path), time=time, **self.arguments())
        _say_columns(path, pairs.columns)
        return pairs

    def timed_pairs(self, path: str, column: str | None) -> Pairs:
        """Times are optional, so trouble with a time column that was not named only warns."""
        file = local(path)
        try:
            return self.pairs(file, _choice(column))
        except DataError as error:
            if column is not None or not (os.path.isfile(file) or os.path.isdir(file)):
                raise
            pairs = self.pairs(file)
            warn("no times are used: ", *error.parts)
            return pairs


@dataclass
class Reader(PairReader):
    """How to read a file of ratings or interactions."""

    rating_column: Annotated[str | None, _column("ratings")] = None
    weight_column: Annotated[
        str | None, _column("weights, such as quantities or the weights of ratings")
    ] = None
    no_weights: Annotated[
        bool, "Ignore weights. Without a rating model or --rating-column, rows are interactions."
    ] = False
    time_column: Annotated[str | None, _column("times")] = None
    no_time: Annotated[bool, "Ignore times. A pair's last row then counts as its latest."] = False
    event_column: Annotated[str | None, _column("the kinds of events")] = None
    events: Annotated[
        list[str] | None,
        Option("--event", metavar="KIND=WEIGHT", help="The weight of a kind of event. Repeatable."),
    ] = None
    no_events: Annotated[bool, "Ignore the kinds of events: all count alike."] = False
    missing: Annotated[
        float | None, "A number that stands for no rating or weight, such as -1."
    ] = None
    duplicates: Annotated[
        Literal["latest", "sum", "mean", "error"] | None,
        "How to merge a repeated pair. By default, the latest rating or the sum of the weights.",
    ] = None

    def __post_init__(self) -> None:
        if self.no_weights and self.weight_column is not None:
            raise BadParameter("it does not go with --weight-column", param_hint="--no-weights")
        if self.no_time and self.time_column is not None:
            raise BadParameter("it does not go with --time-column", param_hint="--no-time")
        if self.no_events and (self.event_column is not None or self.events):
            raise BadParameter("it does not go with the kinds of events", param_hint="--no-events")
        if self.rating_column is not None and (option := self._for_interactions(True)):
            raise BadParameter("it does not go with --rating-column", param_hint=option)

    def _for_interactions(self, weighs_ratings: bool) -> str | None:
        """An option that was given and says that the rows are interactions.

        The options for weights count too, unless `weighs_ratings` says that they are for ratings.
        """
        given = {
            "--weight-column": self.weight_column is not None and not weighs_ratings,
            "--no-weights": self.no_weights and not weighs_ratings,
            "--event-column": self.event_column is not None,
            "--event": bool(self.events),
            "--duplicates sum": self.duplicates == "sum",
        }
        return next(filter(given.get, given), None)

    def arguments(self) -> dict[str, Any]:
        time = False if self.no_time else _choice(self.time_column)
        rule = {"duplicates": self.duplicates} if self.duplicates else {}
        return super().arguments() | {"time": time, "missing": self.missing} | rule

    def _weight(self) -> str | int | None:
        return False if self.no_weights else _choice(self.weight_column)

    def rating_arguments(self) -> dict[str, Any]:
        if option := self._for_interactions(True):
            raise BadParameter("it is for interactions, and this needs ratings", param_hint=option)
        return self.arguments() | {"rating": _choice(self.rating_column), "weight": self._weight()}

    def interaction_arguments(self) -> dict[str, Any]:
        return self.arguments() | {
            "weight": self._weight(),
            "event": False if self.no_events else _choice(self.event_column),
            "events": dict(map(_kind_weight, self.events)) if self.events else None,
        }

    def either_arguments(self) -> dict[str, Any]:
        return self.interaction_arguments() | {"rating": _choice(self.rating_column)}

    def ratings(self, path: Path, remedy: str) -> Ratings:
        """Read ratings. If the file has no rating column, the error ends with `remedy`."""
        try:
            data = read_ratings(path := local(path), **self.rating_arguments())
        except NoRatingsError as error:  # Its last part is the remedy for Python.
            raise DataError(*error.parts[:-1], f". Without ratings, {remedy}") from None
        _say_columns(path, data.columns)
        return data

    def either(
        self, path: Path, likely_interactions: bool = False, weighs_ratings: bool = False
    ) -> Ratings | Interactions:
        """Ratings if the file has a column of them, unless the options say otherwise."""
        if self.rating_column is not None:
            return self.ratings(path, "leave out --rating-column")
        if likely_interactions or self._for_interactions(weighs_ratings):
            return self.interactions(path)
        data = read_either(
            path := local(path), **self.either_arguments(), rating_weight=self._weight()
        )
        if isinstance(data, Interactions):
            say(f"found no rating column in {path}, so its rows count as interactions")
        _say_columns(path, data.columns)
        return data

    def interactions(self, path: Path) -> Interactions:
        if self.rating_column is not None:
            raise BadParameter("these rows are interactions", param_hint="--rating-column")
        data = read_interactions(path := local(path), **self.interaction_arguments())
        _say_columns(path, data.columns)
        return data

    def for_lists(self, path: Path) -> Ratings | Interactions:
        """The training data of a list model. Ratings that are all equal count as interactions."""
        data = self.either(path)
        if isinstance(data, Ratings) and len(data) >= MANY_EQUAL and not np.ptp(data.values):
            say(f"every rating in {path} is {data.values[0]:g}, so its rows count as interactions")
            return as_interactions(data)
        return data
