"""The base of the values that a fitted model is made of."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np

from latentia.kernels.arrays import plain

T = TypeVar("T")


class derived(Generic[T]):
    """A property of an `Immutable` that is worked out once, and then costs what a field does.

    Before Python 3.12, `cached_property` has a lock, which a fork could copy while it is held.
    """

    def __init__(self, make: Callable[[Any], T]) -> None:
        self.make, self.__doc__ = make, make.__doc__

    def __get__(self, owner: object, kind: type | None = None) -> T:
        if owner is None:
            return cast(T, self)
        value = vars(owner)[self.make.__name__] = self.make(owner)
        return value


@dataclass(frozen=True, eq=False)
class Immutable:
    """It is replaced and never changed, so any thread may read it, and no cache goes stale."""

    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def cached(self, key: Hashable, make: Callable[[], T], source: object = None) -> T:
        """The value is made again if its `source` is another object than it was.

        Threads may race to make it. A lock could be copied by a fork while it is held.
        """
        known: tuple[object, T] | None = self._cache.get(key)
        if known is None or known[0] is not source:
            known = self._cache[key] = source, make()
        return known[1]

    def knowing(self, **values: Any) -> Self:
        """For a new object: put values in its cache that would be costly to work out again."""
        self._cache.update((key, (None, value)) for key, value in values.items())
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), *(getattr(self, f.name) for f in fields(self) if f.init))


def _unpickled(kind: Any, *values: Any) -> Any:
    """Realign the arrays: an unpickled one may start at any byte, which the kernels refuse."""
    return kind(*(plain(v, v.dtype) if isinstance(v, np.ndarray) else v for v in values))
