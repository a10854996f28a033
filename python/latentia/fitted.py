"""The one form that every model ends in."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from latentia import kernels
from latentia.checks.settings import Settings
from latentia.data.ids import Ids
from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.history import History
from latentia.kernels.arrays import Array, Codes, Counts, Doubles, Floats

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Remembering:
    """Keeps what is derived from the fields. Threads may race to make it; no lock can be forked."""

    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = make()
        value: T = self._derived[key]
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self) if each.init)


@dataclass(frozen=True, eq=False)
class Rows(_Remembering):
    """The users or the items. Every array has a row for each id."""

    ids: Ids
    counts: Counts
    biases: Floats
    factors: Floats
    extras: dict[str, Array] = field(default_factory=dict)

    def average(self) -> Floats:
        """The factors of the average row."""
        mean: Doubles = self.remember("average", lambda: self.factors.mean(0, np.float64))
        return mean.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Fitted(_Remembering):
    """A model's whole state. It is replaced, never changed, so any thread may read it."""

    users: Rows
    items: Rows
    offset: float
    mean: float
    """Of the training ratings."""
    spread: float
    """Their standard deviation."""
    seen: Sparse | None
    """The ratings by user, unless they were left out of the model's file."""
    settings: Settings
    history: History = field(default_factory=History)
    arrays: dict[str, Array] = field(default_factory=dict)
    given: Settings = field(default_factory=dict)
    """The settings as they were given for the fit. `set_params` may have changed them since."""
    host: "Fitted | None" = None
    """Where the only user is a guest, the model that they are a guest of."""

    def sides(self, kind: str) -> tuple[Rows, Rows]:
        """The rows of one kind, "user" or "item", and then the others."""
        return (self.users, self.items) if kind == "user" else (self.items, self.users)

    def ratings(self, purpose: str) -> Sparse:
        if self.seen is None:
            raise DataError(
                f"{purpose} needs the training ratings, and this model has none: it was saved "
                "with with_ratings=False or trained on a cluster"
            )
        return self.seen

    def predict(self, users: Codes, items: Codes, threads: int) -> Doubles:
        """The offset, the biases and the product of the factors."""
        out = np.empty(len(users))
        u, i = self.users, self.items
        form = (self.offset, u.biases, u.factors, i.biases, i.factors)
        kernels.predict(form, self.mean, users, items, out, threads)
        return out

    def clip(self, scores: Doubles) -> Doubles:
        """In place."""
        low, high = self.settings["scale"]
        np.minimum(np.maximum(scores, low, out=scores), high, out=scores)
        return scores
