"""Which column holds the users, the items, the ratings and the times."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from latentia.data.parsing.column_names import TITLE, are_unnamed, matches, may_be_item_id, plain
from latentia.errors import Argument, DataError, warn

Choice = str | int | None
"""A column's name, its position from 0, or None to have it found."""
Choices = dict[str, Choice]
"""By role: user, item, rating or weight, and time. False says to take no such column."""
NO_VALUES: Choices = {"rating": False, "time": False}
Sample = Sequence[Sequence[str]]
"""The first cells of each column."""

LIST_MODELS = "a list model: Recommender, ImplicitMF or EASE"

_OPTIONAL = "weight", "time"
_LABELS = "label", "target", "liked", "clicked", "click", "purchased"
_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MOMENT = re.compile(r"\d{8,}(\.\d*)?|\d(\.\d+)?[eE]\+?(0?[89]|1\d)|\d+[-/.]\w+[-/.]\d+.*")


class NoRatingsError(DataError):
    """The data has users and items, but no ratings. It may still be interactions."""


class Columns(NamedTuple):
    """Positions from 0."""

    user: int
    item: int
    value: int | None = None
    time: int | None = None
    time_doubt: tuple[str, ...] | None = None
    """Why the times cannot be trusted, to be said only if something needs them."""

    @property
    def used(self) -> list[int]:
        return [n for n in self[:4] if n is not None]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def value_role(choices: Choices) -> str:
    return "weight" if "weight" in choices else "rating"


def needs_sample(names: Sequence[Any]) -> bool:
    """Whether `pick_columns` has to see some cells as well as these names."""
    return are_unnamed(names) or {"id", "title"} <= set(map(plain, names))


def pick_columns(names: Sequence[Any], sample: Sample = (), **given: Choice) -> Columns:
    """Match columns by name, or by order where they have only numbers for names.

    `sample` lets a guess be checked against what the columns hold.
    """
    value = value_role(given)
    roles = ["user", "item", *(role for role in (value, "time") if given.get(role) is not False)]
    found = {r: _chosen(names, r, given[r]) for r in roles if given.get(r) is not None}
    if len(set(found.values())) < len(found):
        raise DataError(*_arguments(found), " must name different columns")
    left, doubt = [role for role in roles if role not in found], None
    if are_unnamed(names):
        found |= _by_order(len(names), found, left, sample, given.get("weight") is False)
        left = []
    for role in left:
        free = ["" if n in found.values() else name for n, name in enumerate(names)]
        fits = matches(free, role)
        if role == "item" and fits and re.fullmatch(TITLE, plain(names[fits[0]])):
            fits = _id_or_title(free, fits, sample)
        if len(fits) > 1:
            candidates = _listed([names[n] for n in fits])
            doubt = f"the {role} column could be {candidates}: pass ", Argument(f"{role}=")
            if role != "time":
                raise DataError(*doubt)
        if fits:
            found[role] = fits[0]
        elif role == "weight":
            _point_out_opinions(free)
    if lacking := [role for role in left if role not in found and role not in _OPTIONAL]:
        problem = f"found no {' or '.join(lacking)} column among {_listed(names)}: name it with "
        wide = len(found) < 2 and value not in found and len(names) > 2
        raise _refusal("rating" in lacking and not wide, wide, problem, *_arguments(lacking))
    return Columns(found["user"], found["item"], found.get(value), found.get("time"), doubt)


def _id_or_title(names: Sequence[Any], titles: list[int], sample: Sample) -> list[int]:
    """The columns that could be the item, where the only one with an item's name is a title."""
    ids = [n for n, name in enumerate(names) if may_be_item_id(name)]
    if sample:  # A plain `id` that is another in every row, as the titles repeat, is the row's.
        ids = [n for n in ids if plain(names[n]) != "id" or not _keys_rows(sample, n, titles[0])]
    # A bare title may be a review's headline. Beside `product_name`, an id may be anything's.
    sure = len(ids) == 1 and plain(names[titles[0]]) == "title"
    if sure and plain(names[ids[0]]) == "id":
        sure = bool(sample) and len(set(sample[ids[0]])) < len(sample[ids[0]])
    return ids if sure else ids + titles


def _keys_rows(sample: Sample, column: int, title: int) -> bool:
    distinct = len(set(sample[column])) == len(sample[column]) > len(set(sample[title]))
    return distinct or counts_rows(sample[column])


def _point_out_opinions(names: Sequence[Any]) -> None:
    """A rating or a label is no weight, but to drop it silently would make a like of a dislike."""
    labels = [n for n, name in enumerate(names) if plain(name) in _LABELS]
    if opinions := matches(names, "rating") or labels:
        name = names[opinions[0]]
        warn(
            f"every row counts alike, whatever its {name!r}: pass ",
            *(Argument(f"weight={name!r}"), " to weigh rows by it, or "),
            *(Argument("weight=False"), " to ignore it"),
        )


def _refusal(unrated: bool, wide: bool, *problem: str) -> DataError:
    """An error that also names the way in for another kind of table, if it may be one."""
    if unrated:
        remedy = "read_interactions or Interactions.from_frame"
        return NoRatingsError(*problem, f". Without ratings, use {remedy}, and {LIST_MODELS}")
    hint = (
        ". A wide table, with a column for each item, is a matrix: pass it as a frame to "
        "Ratings.from_matrix or Interactions.from_matrix"
    )
    return DataError(*problem, hint if wide else "")


def _arguments(roles: Iterable[str]) -> list[str]:
    """The parts of a message that reads "user=, item="."""
    return [part for role in roles for part in (", ", Argument(f"{role}="))][1:]


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:30]) + (", ..." if len(names) > 30 else "")


def _chosen(names: Sequence[Any], role: str, choice: Any) -> int:
    fits = []
    if isinstance(choice, str):
        fits = matches(names, role, choice)
    elif isinstance(choice, Integral) and not isinstance(choice, bool):
        # A frame's columns may be labelled with integers that are not their positions.
        fits = [n for n, name in enumerate(names) if name == choice]
        fits = fits or [n for n in range(len(names)) if n == choice]
    if len(fits) != 1:
        raise DataError(
            Argument(f"{role}="),
            f"{choice!r:.60} fits {len(fits) or 'none'} of the columns {_listed(names)}: "
            "give one name, or a position from 0",
        )
    return fits[0]


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column numbers the rows, from 0 or from 1."""
    return any(list(cells) == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _by_order(
    width: int, found: dict[str, int], left: list[str], sample: Sample, unweighted: bool
) -> dict[str, int]:
    """The positions of the roles that are `left`, unless the cells speak against them."""
    cells = [[cell for cell in column if cell] for column in sample] or [[]] * width
    free = [n for n in range(width) if n not in found.values()]
    needed = [role for role in left if role not in _OPTIONAL]
    while sample and free and not cells[free[0]] and len(free) > len(needed):
        free.pop(0)  # An empty margin on the left.

    def moments(n: int) -> bool:
        return bool(cells[n]) and all(map(_MOMENT.fullmatch, cells[n]))

    def scores(n: int) -> bool:
        return bool(cells[n]) and all(map(is_number, cells[n])) and not moments(n)

    guessed, spare = dict(zip(needed, free, strict=False)), free[len(needed) :]
    problem, asked = None, needed
    if "weight" in left and any(map(scores, spare)):
        # Only user, item, number and maybe a time is the usual order. Else it could be a price.
        if scores(spare[0]) and all(moments(n) or not cells[n] for n in spare[1:]):
            guessed["weight"] = spare.pop(0)
        else:
            problem, asked = "a weight could be any of their numbers", [*needed, "weight"]
    if unweighted or "weight" in [*left, *found]:
        times = list(filter(moments, spare))
    elif found:  # The order is not the usual one, so what remains could be anything.
        times = []
    else:
        times = [n for n in spare[:1] if not sample or re.search(r"\d", "".join(cells[n]))]
    if "time" in left and len(times) == 1:
        guessed["time"] = times[0]

    lacking = [role for role in needed if role not in guessed]
    timed = "rating" in guessed and moments(guessed["rating"])
    wide = not found and len(free) > 4 and all(map(scores, free[2:5]))
    if lacking:
        problem = f"there is no {lacking[0]} column"
    elif timed:
        problem = f"column {guessed['rating']} holds times, not ratings"
    elif "user" in guessed and len(free) > 2 and counts_rows(first := cells[free[0]]):
        # A few users in order are no evidence, unless the next three columns fit as well.
        fourth = free[3] if len(free) > 3 else None
        if len(first) >= 20 or (len(first) > 1 and fourth is not None and scores(fourth)):
            problem = f"column {free[0]} may only number the rows"
    if wide and not problem:
        problem = "they look like a matrix, or like several ratings"
    if problem:
        seen = f" (first row: {_listed([column[0] for column in sample])})" if any(cells) else ""
        raise _refusal(
            timed or lacking == ["rating"],
            wide,
            f"the {width} columns have no names{seen}, and {problem}: give positions from 0 with ",
            *_arguments(asked),
            *((" (or ", Argument("weight=False"), ")") if "weight" in asked else ()),
        )
    return guessed
