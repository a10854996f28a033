"""Which column holds the users, the items, the ratings and the times."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from latentia.errors import Argument, DataError

Choice = str | int | None
"""A column's name, its position from 0, or None to have it found."""
Choices = dict[str, Choice]
"""By role: user, item, rating and time. False says to take no such column."""
NO_VALUES: Choices = {"rating": False, "time": False}
Sample = Sequence[Sequence[str]]
"""The first cells of each column."""

_USER = "(user|customer|cust|reviewer|rater|member|visitor|viewer|reader|client|person|account)"
_ITEM = (
    "(item|movie|film|product|book|song|track|artist|album|joke|anime|game|business|restaurant"
    "|recipe|article|video|show|course|hotel|place|beer|wine|app|content)"
)
_KEY = "(id|idx|index|key|no|nr|number|code)"
# From the surest names down: `movie_id` wins over `title`, and two of one rank are a doubt.
_NAMES = {
    "user": [f"{_USER}{_KEY}|id{_USER}|uid", f"{_USER}s?|u", f"{_USER}name"],
    "item": [
        f"{_ITEM}{_KEY}|id{_ITEM}|iid",
        f"{_ITEM}s?|isbn(10|13)?|asin|sku|i",
        f"{_ITEM}(name|title)|title",
    ],
    "rating": [
        "ratings?",
        f"({_USER}|{_ITEM}|star|review|my|your|overall)rating|ratingvalue",
        "(user|review|my)?score|stars?|overall|grade|rate|vote",
        "values?|r",
    ],
    "time": [
        "(unix|rating|review|event)?timestamp(ms|s|utc)?|ts|datetime|unix(review)?time|ratedat",
        "(rating|review|event)?(time|date)|daterated|ratedon|(created|updated)(at|on)?|when|t",
    ],
}
_AUTOMATIC = re.compile(r"(column_?|f|v|x|_c)?\d+", re.IGNORECASE)
_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MOMENT = re.compile(r"\d{8,}(\.\d*)?|\d(\.\d+)?[eE]\+?(0?[89]|1\d)|\d+[-/.]\w+[-/.]\d+.*")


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


def are_unnamed(names: Sequence[Any]) -> bool:
    """Whether the names are only those that libraries give to columns without any."""
    return all(_AUTOMATIC.fullmatch(str(name)) for name in names)


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def matches(names: Sequence[Any], role: str, choice: Choice = None) -> list[int]:
    """The positions of the names that fit a role, or a chosen name, best."""
    plain = [_plain(name) for name in names]
    if isinstance(choice, str):
        exact = [n for n, name in enumerate(names) if name == choice]
        return exact or [n for n, name in enumerate(plain) if name and name == _plain(choice)]
    for pattern in _NAMES[role]:
        if found := [n for n, name in enumerate(plain) if re.fullmatch(pattern, name)]:
            return found
    return []


def pick_columns(names: Sequence[Any], sample: Sample = (), **given: Choice) -> Columns:
    """Match columns by name, or by order where they have only numbers for names.

    `sample` lets columns that are taken by order be checked against what they hold.
    """
    roles = [role for role in _NAMES if given.get(role) is not False or role in ("user", "item")]
    found = {r: _chosen(names, r, given[r]) for r in roles if given.get(r) is not None}
    if len(set(found.values())) < len(found):
        raise DataError(*_arguments(found), " must name different columns")
    left, doubt = [role for role in roles if role not in found], None
    if are_unnamed(names):
        found |= _by_order(len(names), found, left, sample)
        left = []
    for role in left:
        fits = matches(["" if n in found.values() else x for n, x in enumerate(names)], role)
        if len(fits) > 1:
            candidates = _listed([names[n] for n in fits])
            doubt = f"the {role} column could be {candidates}: pass ", Argument(f"{role}=")
            if role != "time":
                raise DataError(*doubt)
        if fits:
            found[role] = fits[0]
    if lacking := [role for role in left if role not in found and role != "time"]:
        problem = f"found no {' or '.join(lacking)} column among {_listed(names)}: name it with "
        raise DataError(problem, *_arguments(lacking))
    return Columns(found["user"], found["item"], found.get("rating"), found.get("time"), doubt)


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


def _by_order(width: int, found: dict[str, int], left: list[str], sample: Sample) -> dict[str, int]:
    """The positions of the roles that are `left`, unless the cells speak against them."""
    cells = [[cell for cell in column if cell] for column in sample] or [[]] * width
    free = [n for n in range(width) if n not in found.values()]
    while sample and free and not cells[free[0]] and len(free) >= len(left):
        free.pop(0)  # An empty margin on the left.
    if found and "time" in left:
        left.remove("time")  # The order is not the usual one, so what remains could be anything.
    guessed = dict(zip(left, free, strict=False))

    def moments(n: int) -> bool:
        return bool(cells[n]) and all(map(_MOMENT.fullmatch, cells[n]))

    def scores(n: int) -> bool:
        return bool(cells[n]) and all(map(is_number, cells[n])) and not moments(n)

    problem = None
    if lacking := [role for role in left if role not in guessed and role != "time"]:
        problem = f"there is no {lacking[0]} column"
    elif "rating" in guessed and moments(guessed["rating"]):
        problem = f"column {guessed['rating']} holds times, not ratings"
    elif "user" in guessed and len(free) > 2 and counts_rows(first := cells[free[0]]):
        # A few users in order are no evidence, unless the next three columns fit as well.
        fourth = free[3] if len(free) > 3 else None
        if len(first) >= 20 or (len(first) > 1 and fourth is not None and scores(fourth)):
            problem = f"column {free[0]} may only number the rows"
    if not problem and not found and len(free) > 4 and all(map(scores, free[2:5])):
        problem = "they look like a matrix (see Ratings.from_matrix), or like several ratings"
    if problem:
        seen = f" (first row: {_listed([column[0] for column in sample])})" if any(cells) else ""
        raise DataError(
            f"the {width} columns have no names{seen}, and {problem}: give positions from 0 with ",
            *_arguments(role for role in left if role != "time"),
        )
    if sample and "time" in guessed and not re.search(r"\d", "".join(cells[guessed["time"]])):
        del guessed["time"]
    return guessed
