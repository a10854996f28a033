"""Values with named fields that go into JSON as they are."""

from dataclasses import dataclass, fields
from typing import Any, NoReturn


@dataclass(frozen=True, eq=False, repr=False)
class Record(dict[str, Any]):
    """A frozen dataclass that is also a read-only dict of its fields, which `json` can write."""

    def __post_init__(self) -> None:
        dict.update(self, {each.name: getattr(self, each.name) for each in fields(self)})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be changed: dict() makes a copy that can")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse
