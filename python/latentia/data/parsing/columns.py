"""Which column holds the users, the items, the values, the times and the kinds of events."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

from latentia.data.parsing import cells as sampled
from latentia.data.parsing.candidates import Names, Sample, candidates, ignored_feedback, rivals
from latentia.data.parsing.cells import Cells, counts_rows, determines
from latentia.data.parsing.column_names import are_unnamed, matches, names_date_of, plain
from latentia.errors import Argument, DataError, warn

Choice = str | int | None
"""A column's name, its position from 0, or None to have it found."""
Choices = dict[str, Choice]
"""The choice for each role: user, item, rating or weight, time and event. False means no column.

With None for both rating and weight, the rows are ratings if there is a rating column, and
otherwise interactions. `weight` is for interactions, and `rating_weight` for weighted ratings.
"""
NO_VALUES: Choices = {"rating": False, "time": False}

LIST_MODELS = "a list model: Recommender, ImplicitMF or EASE"

_REQUIRED = "user", "item", "rating"
_WEIGHT_NAMES = "weight", "weights", "sampleweight"
_LONG_NUMBER = re.compile(r"\d{8,}(\.\d*)?|\d(\.\d+)?[eE]\+?(0?[89]|1\d)")
_FEWEST_ROW_NUMBERS = 20
_FEWEST_REPEATED_DATES = 5
"""If ids recur this often, always with the same date, the date may describe the user or item."""


class NoRatingsError(DataError):
    """The data has users and items, but no ratings. It may still be interactions."""


class Columns(NamedTuple):
    """The position from 0 of the column of each role, and what to tell the caller of them."""

    user: int
    item: int
    value: int | None
    time: int | None
    event: int | None
    weight: int | None
    """The column of the ratings' weights or, for interactions, of the event kinds' weights."""
    role: str
    """What the values are: "rating", or "weight" for interactions."""
    names: dict[str, str | int]
    """The name of each role's column, or its position if it has none."""
    ignored: list[Any]
    """The names of unused columns that may tell likes from dislikes, or that may weigh ratings."""

    @property
    def used(self) -> list[int]:
        return [n for n in self[:6] if n is not None]

    def warn_of_opinions(self) -> None:
        if self.ignored:
            rating = self.names.get("rating")
            beside = () if rating is None else ("beside ", Argument(f"rating={rating!r}"), ", ")
            counts = "counts alike" if beside else "counts"
            warn(
                f"every row {counts}, whatever its {_listed(self.ignored)}: ",
                *beside,
                *("pass ", Argument(f"weight={self.ignored[0]!r}"), " to weigh rows by it, or "),
                *(Argument(f"weight={self.names.get('weight', False)!r}"), " to ignore it"),
            )


def shared_columns(parts: Iterable[Columns | None]) -> Columns | None:
    """The columns of a source in several parts, of which some may lack a weight or a time."""
    every = [part for part in parts if part is not None]
    if len({part.role for part in every}) > 1:
        problem = "only some of its parts have a column of ratings: read those alone, or pass "
        raise DataError(problem, Argument("weight=False"), " to take all as interactions")
    if len(kinds := {part.names.get("event") for part in every}) > 1:
        problem = f"its parts differ in their column of kinds ({_listed(sorted(kinds, key=str))}): "
        raise DataError(problem, "pass ", Argument("event="), ", or ", Argument("event=False"))
    return max(every, key=lambda part: (len(part.names), len(part.ignored)), default=None)


def pick_columns(names: Names, sample: Sample = (), **given: Choice) -> Columns:
    """Find each role's column by its name and its first cells, or by order if there are no names.

    Raises:
        DataError: A column is lacking, or a wrong guess among several would change the meaning.
    """
    sample = [["" if sampled.is_gap(cell) else cell for cell in cells] for cells in sample]
    sample = sample or [[]] * len(names)
    if "rating" in given and "weight" in given and (matches(names, "rating") or are_unnamed(names)):
        with suppress(NoRatingsError):
            return _pick(names, sample, "rating", given)
    return _pick(names, sample, "weight" if "weight" in given else "rating", given)


def _pick(names: Names, sample: Sample, value: str, given: Choices) -> Columns:
    others, weight = [value, "time", "event"], "event_weight"
    if value == "rating":  # The weights of ratings are never guessed.
        given, weight = given | {"weight": given.get("rating_weight")}, "weight"
        others = [value, "time"] if given["weight"] is None else [value, "time", weight]
    roles = ["user", "item", *(role for role in others if given.get(role) is not False)]
    found = {r: _chosen(names, r, given[r]) for r in roles if given.get(r) is not None}
    if len(set(found.values())) < len(found):
        raise DataError(*arguments_for(found), " must name different columns")
    left, unused = [role for role in roles if role not in found], []
    if are_unnamed(names):
        found |= _by_order(sample, found, left, value == "weight")
        labels = list[str | int](range(len(names)))
    else:
        free = _by_name(names, sample, found, left)
        labels = [int(name) if isinstance(name, Integral) else str(name) for name in names]
        if "weight" in left:
            unused = [names[n] for n in ignored_feedback(*free, "weight" in found)]
        elif "rating" in found and given["weight"] is None:
            unused = [name for name in free[0] if plain(name) in _WEIGHT_NAMES]
    every = "user", "item", value, "time", "event", weight
    taken = {role: labels[found[role]] for role in every if role in found}
    user, item = found["user"], found["item"]
    values, times, kinds, weights = map(found.get, every[2:])
    return Columns(user, item, values, times, kinds, weights, value, taken, unused)


def _by_name(
    names: Names, sample: Sample, found: dict[str, int], left: list[str]
) -> tuple[Names, Sample]:
    """Add the roles that are `left` to `found`. Gives the names and cells that remain unused."""
    free, cells = list(names), list(sample)

    def take(role: str, fits: list[int]) -> None:
        if len(fits) > 1:
            none = (", or ", Argument(f"{role}=False")) if role not in _REQUIRED else ()
            problem = f"the {role} column could be {_listed([names[n] for n in fits])}: pass "
            raise DataError(problem, Argument(f"{role}="), *none)
        for n in fits:
            found[role], free[n], cells[n] = n, "", []

    for role, position in found.items():
        take(role, [position])
    for role in left:
        take(role, candidates(role, free, cells))
    if "event" in found:
        take("event_weight", matches(free, "event_weight")[:1])
    if lacking := [role for role in left if role not in found and role in _REQUIRED]:
        problem = f"found no {' or '.join(lacking)} column among {_listed(names)}"
        if "rating" in lacking and (prices := matches(free, "rating")):
            problem += f" ({names[prices[0]]!r} may be a price)"
        wide = len(found) < 2 and not found.keys() & {"rating", "weight"} and len(names) > 2
        unrated = "rating" in lacking and not wide
        raise _refusal(unrated, wide, f"{problem}: name it with ", *arguments_for(lacking))
    for role, other in ("user", "item"), ("item", "user"):
        if role in left and any(cells):
            n = found[role]
            take(role, [n, *rivals(free, cells, names[n], sample[n], sample[found[other]])])
    guessed_time = "time" in left and "time" in found and not matches(names, "time")
    for role in "item", "user":
        if not guessed_time or not determines(sample[found[role]], sample[n := found["time"]]):
            continue
        if names_date_of(names[n], role):
            del found["time"]
            break
        if _recur_out_of_order(sample[found[role]], sample[n]):
            raise DataError(
                f"{names[n]!r} may be a date of the {role}, not the time of the row: pass ",
                *(Argument("time="), ", or ", Argument("time=False")),
            )
    return free, cells


def _recur_out_of_order(ids: Cells, dates: Cells) -> bool:
    """Whether ids come back after other dates. The rows of one order or visit stand together."""
    changes = sum(a != b for a, b in pairwise(dates))
    repeats = len(ids) - len(set(ids))
    return repeats >= _FEWEST_REPEATED_DATES and changes > len(set(dates))


def _refusal(unrated: bool, wide: bool, *problem: str) -> DataError:
    """An error that also says which call to use if the table may be interactions or a matrix."""
    if unrated:
        remedy = "read_interactions or Interactions.from_frame"
        return NoRatingsError(*problem, f". Without ratings, use {remedy}, and {LIST_MODELS}")
    hint = (
        ". A wide table, with a column for each item, is a matrix: pass it as a frame to "
        "Ratings.from_matrix or Interactions.from_matrix"
    )
    return DataError(*problem, hint if wide else "")


def arguments_for(roles: Iterable[str]) -> list[str]:
    """The parts of a message that reads "user=, item="."""
    return [part for role in roles for part in (", ", Argument(f"{role}="))][1:]


def _listed(names: Names) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:30]) + (", ..." if len(names) > 30 else "")


def _chosen(names: Names, role: str, choice: Any) -> int:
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


def _by_order(
    sample: Sample, found: dict[str, int], left: list[str], are_interactions: bool
) -> dict[str, int]:
    """Assign the roles that are `left` to unnamed columns in order. Raise if the cells disagree."""
    cells = [list(filter(None, column)) for column in sample]
    free = [n for n in range(len(cells)) if n not in found.values()]
    needed = [role for role in left if role in _REQUIRED]
    while any(cells) and len(free) > len(needed) and not cells[free[0]]:
        free.pop(0)  # An empty margin on the left.
    dates = [n for n in free if sampled.are_dates(cells[n])]
    long = [n for n in free if cells[n] and all(map(_LONG_NUMBER.fullmatch, cells[n]))]
    numbers = [n for n in free if sampled.are_numbers(cells[n]) and n not in long]
    kinds = [n for n in free if sampled.share_of_kinds(cells[n]) > 0.5]

    guessed, spare = dict(zip(needed, free, strict=False)), free[len(needed) :]
    times, events = [n for n in spare if n in dates + long], [n for n in spare if n in kinds]
    others = [n for n in spare if cells[n] and n not in times]
    # Long numbers may be ids, and "watch" may be an item, unless the other columns fit worse.
    odd = dict.fromkeys(kinds if len(free) > 2 and not events else (), "kinds of events")
    unix = [n for n in long if len(free) > 2 and not times and sampled.are_numeric_times(cells[n])]
    odd |= dict.fromkeys(dates + unix + [n for n in long if n == guessed.get("rating")], "times")
    misfits = [role for role, n in guessed.items() if n in odd]
    problem, asked = None, needed
    if lacking := [role for role in needed if role not in guessed]:
        problem = f"there is no {lacking[0]} column"
    elif misfits:
        problem = f"column {(n := guessed[misfits[0]])} holds {odd[n]}, not {misfits[0]}s"
    elif "user" in guessed and len(free) > 2 and counts_rows(first := cells[free[0]]):
        # A few users in order are no evidence, unless the next three columns fit as well.
        fewest = 2 if set(free[3:4]) & set(numbers) else _FEWEST_ROW_NUMBERS
        problem = f"column {free[0]} may only number the rows" if len(first) >= fewest else None
    wide = not found and len(free) > 4 and set(free[2:5]) <= set(numbers)
    if wide and not problem:
        problem = "they look like a matrix, or like several ratings"
    if not problem and "rating" in guessed and (events or (times and spare[0] in others)):
        problem = f"column {guessed['rating']} may be no rating, since others than a time follow"
        asked = [*needed, "weight"]
    if "weight" in left and set(others) & set(numbers):
        # Only user, item, number and maybe a time is the usual order. Else it could be a price.
        if others == spare[:1] and "event" not in found:
            guessed["weight"] = spare[0]
        elif not problem:
            problem, asked = "a weight could be any of their numbers", [*needed, "weight"]
    if not are_interactions and not found and not times:  # The fourth column is the time.
        times = [n for n in spare[:1] if not any(cells) or re.search(r"\d", "".join(cells[n]))]
    for role, fits in ("time", times), ("event", events):
        if role in left and len(fits) == 1:
            guessed[role] = fits[0]
        elif role in left and fits and not problem:
            problem, asked = f"the {role} could be any of the columns {_listed(fits)}", [role]
    if problem:
        seen = f" (first row: {_listed([''.join(c[:1]) for c in sample])})" if any(cells) else ""
        raise _refusal(
            ["rating"] in (misfits, lacking),
            wide,
            f"the {len(cells)} columns have no names{seen}, and {problem}: ",
            *("give positions from 0 with ", *arguments_for(asked)),
            *((" (or ", Argument("weight=False"), ")") if "weight" in asked else ()),
        )
    return guessed
