"""The columns that could play a role, by their names and their first cells.

A column that another role has taken comes with an empty name and no cells.
"""

import re
from collections.abc import Sequence
from typing import Any

from latentia.data.parsing import cells as sampled
from latentia.data.parsing.cells import Cells, determines, has_repeats
from latentia.data.parsing.column_names import (
    ends_in_key,
    is_nameless,
    is_title,
    matches,
    may_be_id,
    may_be_item_id,
    may_name_days,
    plain,
)

Names = Sequence[Any]
Sample = Sequence[Cells]
"""The first cells of each column."""

_VAGUE_RATINGS = "value", "values", "rate"
_HIGHEST_VAGUE_RATING = 10
_MOST_KINDS = 40
"""A column with more distinct first cells holds kinds only if it is named so and they repeat."""
_FEWEST_TITLES = 5
"""Codes that match at least this many titles one to one may be their ids, whatever their name."""
_LABEL = re.compile("label|target|liked|click(ed)?|purchased")


def candidates(role: str, names: Names, sample: Sample) -> list[int]:
    """The positions that fit a role best. If there are several, the user has to choose."""
    named = matches(names, role)
    if role == "item" and named and plain(names[named[0]]) == "title":
        return _id_beside_title(names, sample, sample[named[0]]) or named
    if role == "rating":
        return [n for n in named if not _may_be_price(names, sample, n)]
    if role == "time":
        return _times(names, sample, named)
    return _kinds(names, sample, named) if role == "event" else named


def _id_beside_title(names: Names, sample: Sample, titles: Cells) -> list[int]:
    """A bare title may be a review's headline, so the only id beside it is the item."""
    ids = [n for n, name in enumerate(names) if may_be_item_id(name)]
    ids = [n for n in ids if not _is_row_id(names[n], sample[n], titles)]
    is_item = len(ids) == 1 and (plain(names[ids[0]]) != "id" or has_repeats(sample[ids[0]]))
    return ids if is_item else []


def _is_row_id(name: Any, cells: Cells, titles: Cells) -> bool:
    differs_in_every_row = has_repeats(titles) and not has_repeats(cells)
    return plain(name) == "id" and (differs_in_every_row or sampled.counts_rows(cells))


def _may_be_price(names: Names, sample: Sample, column: int) -> bool:
    """A name such as `value` is a rating only if its cells fit a usual scale, outside of sales."""
    return plain(names[column]) in _VAGUE_RATINGS and (
        any(sampled.magnitude(cell) > _HIGHEST_VAGUE_RATING for cell in sample[column] if cell)
        or (bool(sample[column]) and not any(sample[column]))
        or bool(matches(names, "weight") or candidates("event", names, sample))
        or any("currency" in plain(name) for name in names)
    )


def _times(names: Names, sample: Sample, named: list[int]) -> list[int]:
    """The time columns. A usual name wins, unless it holds no dates and another column does."""
    if len(named) == 1 and sampled.are_numbers(sample[named[0]]):
        return named
    timed = [n for n, cells in enumerate(sample) if _holds_times(names[n], cells)]
    return [n for n in named if n in timed] or timed or named


def _holds_times(name: Any, cells: Cells) -> bool:
    if sampled.are_numeric_times(cells) or sampled.are_serial_days(cells, may_name_days(name)):
        return not (ends_in_key(name) or matches([name], "user") or matches([name], "item"))
    return sampled.are_dates(cells)


def _kinds(names: Names, sample: Sample, named: list[int]) -> list[int]:
    """The columns of event kinds: with a usual name and few values, or with usual kinds in them."""
    if named and matches(names, "event_weight"):  # As in the table of `Interactions.events`.
        return named
    few = [n for n, cells in enumerate(sample) if len(set(cells)) <= _MOST_KINDS]
    few += [n for n in named if has_repeats(sample[n])]
    shares = {n: sampled.share_of_kinds(sample[n]) for n in few if not sampled.are_flags(sample[n])}
    named = [n for n in named if n in shares]
    typed = [n for n in shares if plain(names[n]).endswith(("type", "kind"))]
    usual = [n for n, share in shares.items() if share > 0.5]
    return [n for n in named if shares[n]] or usual or [n for n in typed if shares[n]] or named


def rivals(names: Names, sample: Sample, name: Any, own: Cells, opposite: Cells) -> list[int]:
    """The columns that could be the user or the item as well as the one that `name` fits.

    `own` has that column's cells, and `opposite` those of the other side.
    """
    has_key = ends_in_key(name)
    has_titles = not has_key and (is_title(name) or any(" " in cell for cell in own))
    is_doubtful = not all(own) or not (has_key or re.search(r"\d", "".join(own)))

    def is_rival(other: Any, cells: Cells) -> bool:
        distinct, is_finer = len(set(cells)), determines(cells, own)
        if not any(cells) or sampled.are_flags(cells) or _is_row_id(other, cells, own):
            return False
        if not is_finer and has_repeats(opposite) and determines(opposite, cells):
            return False  # It describes the other side.
        if not may_be_id(other):
            are_codes = all(re.fullmatch(r"[\w-]*\d[\w-]*", cell) for cell in cells)
            follows = is_finer and has_repeats(cells) and distinct >= _FEWEST_TITLES
            return has_titles and are_codes and follows and determines(own, cells)
        if has_titles:
            return True
        if is_doubtful:  # Words or gaps, where the other column has ids.
            return has_repeats(cells) and distinct >= len(set(own)) and distinct > 1
        return has_repeats(cells) and is_finer and distinct > len(set(own)) > 1

    return [n for n, cells in enumerate(sample) if cells and is_rival(names[n], cells)]


def ignored_feedback(names: Names, sample: Sample, has_weights: bool) -> list[int]:
    """The unused columns of ratings or 0/1 labels. Without them, a dislike counts as a like."""

    def is_label(name: Any, cells: Cells) -> bool:
        is_telling = len(set(cells) - {""}) > 1 or re.match("(?i:is|has|was)[_ A-Z]", str(name))
        is_flag = is_telling and sampled.are_flags(cells) and not is_nameless(name)
        return bool(is_flag and not ends_in_key(name)) or bool(_LABEL.fullmatch(plain(name)))

    labels = [n for n, cells in enumerate(sample) if is_label(names[n], cells)]
    return sorted({*labels, *([] if has_weights else matches(names, "rating"))})
