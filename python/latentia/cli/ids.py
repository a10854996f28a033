"""Ids as people type them: one to an argument, or several with commas between."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from typer import BadParameter

from latentia.cli.stdin import with_lines
from latentia.data.ids import Ids
from latentia.data.parsing.id_values import canonical
from latentia.errors import DataError, warn
from latentia.kernels.arrays import UNKNOWN, Array

_MOST_COMMAS = 20
"""The most commas that an id can hold when it shares an argument with other ids."""


def is_known(text: str, ids: Ids) -> bool:
    return bool(text.strip()) and ids.find_one(text) != UNKNOWN


def _split(text: str, known: Callable[[str], bool], integral: bool) -> list[str]:
    """The entries of one argument. An id may hold commas, so the longest that is known wins."""
    if known(text):
        return [text]
    if integral:
        return re.findall(r"[^,;\s]+", re.sub(r"\s*=\s*", "=", text)) or [text]
    pieces, entries, start = text.split(","), [], 0
    while start < len(pieces):
        ends = range(min(start + _MOST_COMMAS + 1, len(pieces)), start, -1)
        end = next((end for end in ends if known(",".join(pieces[start:end]))), start + 1)
        entries.append(",".join(pieces[start:end]))
        start = end
    return list(filter(str.strip, entries)) if any(map(known, entries)) else [text]


def split_ids(texts: Iterable[str], ids: Ids) -> list[str]:
    return [id_ for text in texts for id_ in _split(text, lambda x: is_known(x, ids), ids.integral)]


def parse_ids(texts: list[str], ids: Ids) -> Array:
    """The ids in some arguments: in the model's own type if it knows them all, else as text."""
    texts = texts if is_known("-", ids) else with_lines(texts)
    if ((codes := ids.find(texts)) == UNKNOWN).any():
        codes = ids.find(texts := split_ids(texts, ids))
    return np.array(texts, object) if (codes == UNKNOWN).any() else ids.labels[codes]


def describe_unknown(asked: Array, ids: Ids) -> str | None:
    """A message about the ids that the model does not know, or None if it knows them all."""
    if not len(unknown := asked[ids.find(asked) == UNKNOWN]):
        return None
    share = f" ({len(unknown):,} of {len(asked):,} {ids.kind}s are unknown)" * (len(unknown) > 1)
    return f"the model does not know the {ids.kind} {unknown.item(0)!r}{share}"


def check_known(asked: Array, ids: Ids, unknown: str) -> None:
    """Warn or stop. The API falls back silently, but an unknown id here is often a typo."""
    if message := describe_unknown(asked, ids):
        if unknown == "error":
            raise DataError(message)
        warn(f"{message}, and takes an average {ids.kind} instead")


def history_of(texts: list[str], items: Ids, needs_ratings: bool) -> dict[str, float] | list[str]:
    """The history that `--rated` gives a new user: items with their ratings, or items alone."""

    def parsed(entry: str) -> tuple[str, float | None]:
        item, equals, value = entry.rpartition("=")
        try:
            return (entry, None) if not equals or is_known(entry, items) else (item, float(value))
        except ValueError:
            return entry, None

    def known(entry: str) -> bool:
        return is_known(parsed(entry)[0], items)

    entries = [parsed(entry) for text in texts for entry in _split(text, known, items.integral)]
    if not needs_ratings and all(value is None for _, value in entries):
        return [item for item, _ in entries]
    ratings: dict[str, float] = {}
    for item, value in entries:
        if value is None:
            problem = f"{item!r} is not ITEM=RATING" + ", as the others are" * (not needs_ratings)
            raise BadParameter(problem, param_hint="--rated")
        if ratings.setdefault(str(canonical(item) or item), value) is not value:
            raise BadParameter(f"{item!r} is rated more than once", param_hint="--rated")
    return ratings
