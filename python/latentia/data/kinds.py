"""Kinds of events, such as views and purchases, and what each weighs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from latentia.checks.limits import MAX_KINDS
from latentia.data.ids import encode
from latentia.data.parsing.id_values import absent
from latentia.data.parsing.kind_names import VIEW, default_weight, kind_key
from latentia.data.parsing.numbers import rating_values
from latentia.data.parsing.sequences import Column, as_column
from latentia.data.sparse import count
from latentia.errors import Argument, DataError, RowError, warn
from latentia.kernels.arrays import Array, Codes, Doubles, Floats

KindWeights = tuple[tuple[str, float], ...]
"""The name and the weight of each kind, from code 1 on. Code 0 is an event without one."""
EventWeights = Mapping[Any, float]
"""The argument `events=`: a weight for the name of each kind."""
V = TypeVar("V", Floats, Doubles)

_MIN_WEIGHT, _MAX_WEIGHT = 1e-6, 1e6
"""Times the smallest or the largest value of an event, they still fit a 32-bit float."""
_SHOWN = 10
_OF_MODEL: ContextVar[KindWeights] = ContextVar("kind_weights", default=())


class Kinds(NamedTuple):
    """The kind of each of some events."""

    codes: Codes
    weights: KindWeights
    given: frozenset[str] = frozenset()
    """The keys of the kinds whose weights the caller chose."""

    def factors(self) -> Doubles:
        """The weight of each event's kind."""
        return np.array([1.0, *(weight for _, weight in self.weights)]).take(self.codes)

    def in_use(self) -> dict[str, float]:
        """The weights of the kinds that some event has."""
        counts = count(self.codes, len(self.weights) + 1)[1:]
        return dict(kind for kind, events in zip(self.weights, counts, strict=True) if events)

    def are_default(self) -> bool:
        return all(weight == _usual(name) for name, weight in self.weights)

    def under(self, known: KindWeights) -> "Kinds":
        """With a model's weights for the kinds that it knows.

        Raises:
            DataError: The caller chose another weight for one of them.
        """
        settled = {kind_key(name): weight for name, weight in known}
        for name, weight in self.weights:
            if (key := kind_key(name)) in self.given and settled.get(key, weight) != weight:
                raise DataError(
                    *(Argument("events="), f" gives {name!r} the weight {weight:g}, and the model"),
                    f" has {settled[key]:g}: leave it out to keep the model's weight, or fit a new "
                    "model on all the events with the new one",
                )
        weights = tuple((name, settled.get(kind_key(name), w)) for name, w in self.weights)
        return self._replace(weights=weights)


def _usual(name: str) -> float:
    return VIEW if (weight := default_weight(name)) is None else weight


def checked_weights(events: EventWeights | None) -> dict[str, float]:
    """The argument `events=`, with text for its names."""
    if not isinstance(events, Mapping | None):
        example = "{'view': 1, 'purchase': 5}"
        raise DataError(
            Argument("events="), f" must be a dict such as {example}, not {events!r:.80}"
        )
    by_key: dict[str, float] = {}
    for name, weight in (events or {}).items():
        size: Any = abs(weight) if isinstance(weight, Real) else np.nan
        if size != 0 and not _MIN_WEIGHT <= size <= _MAX_WEIGHT:
            expected = (
                f"a number within {_MAX_WEIGHT:g} that is 0 or at least {_MIN_WEIGHT:g} from it"
            )
            problem = f" must give {name!r:.60} {expected}, not {weight!r:.60}"
            raise DataError(Argument("events="), problem)
        if by_key.setdefault(kind_key(name), weight) != weight:
            problem = f" gives {name!r:.60} two weights: case and punctuation do not count"
            raise DataError(Argument("events="), problem)
    return {str(name): float(weight) for name, weight in (events or {}).items()}


def read_kinds(column: Column | None, events: EventWeights | None, keep: Array) -> Kinds | None:
    """The kinds of the rows that `keep` selects, with the weights in `events` or their defaults.

    A kind in `events` that no row has is kept in the table, for the updates of a model.
    """
    given = checked_weights(events)
    if column is None:
        if given:
            problem = " needs the kind of each row, and none was found: name their column with "
            raise DataError(Argument("events="), problem, Argument("event="))
        return None
    try:
        ids, codes = encode(column, "kind", None if keep.all() else keep)
        codes = codes + np.uint32(1)
    except RowError:  # Some rows have no kind.
        ids, some = encode(column, "kind", has_kind := keep & ~absent(column))
        codes = np.zeros(np.count_nonzero(keep), np.uint32)
        codes[has_kind[keep]] = some + 1
    _require_few(len(ids))
    names, chosen = list(map(str, ids.labels)), {kind_key(name): w for name, w in given.items()}
    present = set(map(kind_key, names))
    names += [name for name in given if kind_key(name) not in present]
    weights = tuple((name, chosen.get(kind_key(name), _usual(name))) for name in names)
    return Kinds(codes, weights, frozenset(chosen))


def _require_few(kinds: int) -> None:
    if kinds > MAX_KINDS:
        raise DataError(
            f"{kinds:,} kinds of events are more than the limit of {MAX_KINDS:,}: check that they "
            "are names such as 'view', or leave them out with ",
            Argument("event=False"),
        )


def with_stated(column: Any, stated: Any, events: EventWeights | None) -> EventWeights | None:
    """The kinds' weights from a table's `event_weight` column, if any, overridden by `events`."""
    if stated is None:
        return events
    values = rating_values(stated, role="event_weight")
    has_weight = ~np.isnan(values) & ~absent(column := as_column(column, "kinds"))
    ids, codes = encode(column, "kind", has_weight)
    weights = np.empty(len(ids))
    weights[codes] = values[has_weight]
    if (weights[codes] != values[has_weight]).any():
        problem = (
            "the column event_weight gives one kind several weights: rename it, or pass it as "
        )
        raise DataError(problem, Argument("weight="), " with ", Argument("event=False"))
    given = checked_weights(events)
    keys = set(map(kind_key, given))
    pairs = zip(ids.labels.tolist(), weights.tolist(), strict=True)
    return {name: weight for name, weight in pairs if kind_key(name) not in keys} | given


@contextmanager
def reading_for(known: KindWeights) -> Iterator[None]:
    """Within the block, readers do not warn of kinds whose weights are among `known`."""
    token = _OF_MODEL.set(known)
    try:
        yield
    finally:
        _OF_MODEL.reset(token)


def warn_of_kinds(names: Collection[str], given: Collection[str]) -> None:
    """Point out what was guessed of the kinds in some data. `given` has the keys of `events=`."""
    settled = {*given, *(kind_key(name) for name, _ in _OF_MODEL.get())}
    left = [name for name in names if kind_key(name) not in settled]
    if unknown := [name for name in left if default_weight(name) is None]:
        warn(
            f"events of the unknown kind {_listed(unknown)} count as views, unless they update a "
            "model that has a weight for it: give one with ",
            Argument("events="),
        )
    if ignored := [name for name in left if default_weight(name) == 0]:
        problem = f"skipped the rows of {_listed(ignored)}, since an impression shows no interest: "
        warn(problem, Argument("events="), " gives it a weight, also of 0")
    # A file may well lack a kind. Only if another kind got no weight can the key be a misspelling.
    if left and (unmatched := sorted(set(given) - set(map(kind_key, names)))):
        problem = f" names {_listed(unmatched)}, which no row has, but not {_listed(left)}"
        warn(Argument("events="), problem, ": check the spelling")


def _listed(names: list[str]) -> str:
    return ", ".join(f"{name!r:.60}" for name in names[:_SHOWN]) + ", ..." * (len(names) > _SHOWN)


def weighted(values: V, codes: Codes | None, weights: KindWeights) -> V:
    """Each value times the weight of its kind. A refund of -1 is as negative as one of 1."""
    if codes is None:
        return values
    factors = np.array([1, *(weight for _, weight in weights)], values.dtype).take(codes)
    return np.where(factors < 0, np.abs(values), values) * factors


def recoded(
    kinds: Kinds | None, count: int, known: KindWeights, among_ratings: bool
) -> tuple[Codes | None, KindWeights]:
    """The kinds of `count` new events in the codes of a model, and its kinds with any new ones.

    The kinds that the model knows keep its weights. Among ratings, which have the code 0, an
    interaction without a kind gets the kind "".
    """
    if kinds is None and not among_ratings:
        return None, known
    own = ("", 1.0), *(kinds.under(known).weights if kinds else ())
    _require_few(len(weights := dict(known) | dict(own[not among_ratings :])))
    places = {name: n for n, name in enumerate(weights, 1)}
    codes = np.array([places.get(name, 0) for name, _ in own], np.uint32)
    return codes.take(kinds.codes) if kinds else codes.repeat(count), tuple(weights.items())
