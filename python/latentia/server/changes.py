"""The bodies of `/events` and `/forget`, which the journal stores, and what they do to a model."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from latentia.data.interactions import Interactions
from latentia.data.parsing.id_values import absent, why_no_id
from latentia.data.parsing.kind_names import kind_key
from latentia.data.ratings import Ratings
from latentia.data.times import Times
from latentia.errors import DataError, RowError
from latentia.models.base.model import Model
from latentia.models.base.serving import state

Id = int | str


class Event(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A rating if it has `rating`, and otherwise an interaction of the kind `event`."""

    user: Id
    item: Id
    id: int | Annotated[str, Meta(min_length=1)] | None = None
    time: int | float | str | None = None
    event: str | None = None
    rating: float | None = None
    weight: float | None = None


class Events(Struct, forbid_unknown_fields=True):
    """New events, which are taken in together or not at all."""

    events: list[Event]

    def applied(self, model: Model, places: list[int] | None = None) -> Model:
        """A changed copy. `places` has each event's place in its request, for an error."""
        model, numbered = copy.copy(model), list(enumerate(self.events))
        for are_rated in True, False:
            if part := {n: e for n, e in numbered if (e.rating is not None) == are_rated}:
                with _rows_at([places[n] if places else n for n in part]):
                    model.update(_rows(list(part.values()), are_rated, model))
        return model


class Forget(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The arguments of `forget`."""

    users: Id | list[Id] | None = None
    items: Id | list[Id] | None = None
    pairs: list[tuple[Id, Id]] | None = None

    def applied(self, model: Model) -> Model:
        return copy.copy(model).forget(**structs.asdict(self))


Change = Events | Forget
KINDS: dict[str, type[Change]] = {"Events": Events, "Forget": Forget}


@contextmanager
def _rows_at(places: list[int]) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise DataError(f"events[{places[error.row]}]: ", *error.problem) from None


def _rows(events: list[Event], are_rated: bool, model: Model) -> Ratings | Interactions:
    def column(name: str, default: object = None) -> Any:
        values = [getattr(event, name) for event in events]
        if values.count(None) == len(values):
            return None
        return [default if value is None else value for value in values]

    # In a file, a row without an id is skipped and an unreadable time counts as none. Here the
    # sender can mend them, and would otherwise take them for stored.
    users, items, times = column("user"), column("item"), column("time")
    if times is not None:
        are_numbers = set(map(type, times)) <= {int, float}  # A list would be read as text.
        times = Times(np.array(times) if are_numbers else times)
        given = np.flatnonzero([event.time is not None for event in events])
        (times if len(given) == len(events) else times.take(given)).values()
    histories = state(model).histories
    if are_rated:  # One without a weight gets the mean weight, as it would alone.
        weights = column("weight", histories.weight_unit or 1)
        return Ratings(users, items, column("rating"), times, weights=weights)
    for kind, ids in ("user", users), ("item", items):
        for row in absent(np.array(ids, object)).nonzero()[0].tolist():
            raise RowError(row, why_no_id(ids[row], kind))
    # The model's own kinds are neither unknown nor ignored, however they are spelled.
    kinds, weights = column("event"), {kind_key(k): w for k, w in histories.kind_weights if k}
    known = {k: weights[kind_key(k)] for k in kinds or () if k and kind_key(k) in weights}
    return Interactions(users, items, column("weight", 1), times, kinds=kinds, events=known)
