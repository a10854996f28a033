"""The whole state of a fitted model."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from latentia.checks.arguments import refusal
from latentia.checks.limits import MAX_METADATA
from latentia.data.attributes import Attributes
from latentia.data.features import Schema
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.ids import Ids
from latentia.data.parsing.feature_columns import FeatureColumn
from latentia.data.patched import Patched
from latentia.data.scale import RatingScale
from latentia.errors import DataError
from latentia.io.schema import COUNTS, expect, number, optional, patched, several, stored
from latentia.kernels.arrays import Array
from latentia.scoring.scorer import Scorer
from latentia.scoring.time_term import TimeTerm
from latentia.training.history import History
from latentia.training.start import Choices
from latentia.training.trials.times import PendingTimeTerm

Settings = dict[str, Any]


def _json_object(key: str, text: str) -> str:
    if not isinstance(json.loads(text), dict):
        raise ValueError(f"{key} is no JSON object")
    return text


@stored(
    "fitted",
    users=lambda _, packed: Ids.unpacked(packed, "user"),
    items=lambda _, packed: Ids.unpacked(packed, "item"),
    scorer=Scorer,
    scale=RatingScale | None,
    history=History,
    settings=dict,
    given=dict,
    unsolved=optional(patched(COUNTS)),
    choices=Choices | None,
    schemas=several(optional(several(FeatureColumn))),
    typical_weight=optional(number(0)),
    columns=dict | None,
    metadata=optional(_json_object),
    time_term=TimeTerm | None,
    attributes=Attributes | None,
)
@dataclass(frozen=True, eq=False)
class Fitted:
    """It is replaced and never changed, so any thread may read it."""

    users: Ids
    items: Ids
    scorer: Scorer
    scale: RatingScale | None
    """None if it was fitted on interactions."""
    history: History
    settings: Settings
    """The resolved settings, for display only: the scorer holds the values that it needs."""
    given: Settings
    """As they were given for the fit. `set_params` may have changed the model's since."""
    unsolved: Patched[Array] | None = None
    """For each item, how many rows updates have brought since it was last solved for."""
    choices: Choices | None = None
    schemas: tuple[Schema | None, ...] = None, None
    """How the features of the users and of the items are encoded."""
    typical_weight: float | None = None
    """The median weight of a pair, which an item that comes without one gets. None on ratings."""
    columns: dict[str, str | int] | None = None
    """The column of the source that each role had."""
    metadata: str | None = None
    """The metadata that the caller gave to `save`, as JSON text."""
    time_term: TimeTerm | PendingTimeTerm | None = None
    """None unless it was fitted on ratings with times."""
    attributes: Attributes | None = None

    @property
    def histories(self) -> Histories:
        return self.scorer.histories

    @property
    def rating_scale(self) -> RatingScale:
        if self.scale is None:
            raise DataError(
                "this model was fitted on interactions, so it predicts no ratings: use recommend "
                "and evaluate_ranking, or fit it, or BiasedMF, on ratings"
            )
        return self.scale

    @property
    def summary(self) -> str:
        rows = f"{self.histories.total:,} {'ratings' if self.scale else 'interactions'}"
        return f"{rows} by {len(self.users):,} users of {len(self.items):,} items"

    def with_metadata(self, metadata: object) -> "Fitted":
        """It must come back from JSON as it went in, but for tuples, which become lists."""

        def has_text_keys(value: object) -> bool:
            if isinstance(value, dict):
                return all(type(key) is str and has_text_keys(v) for key, v in value.items())
            return not isinstance(value, list | tuple) or all(map(has_text_keys, value))

        with suppress(TypeError, ValueError, RecursionError):
            text = json.dumps(metadata, allow_nan=False)
            if isinstance(metadata, dict) and has_text_keys(metadata) and len(text) <= MAX_METADATA:
                return replace(self, metadata=text)
        expected = f"a dict of JSON values with text keys, of up to {MAX_METADATA:,} characters"
        raise refusal("metadata", expected, metadata)

    def ids(self, side: int) -> Ids:
        return (self.users, self.items)[side]

    def check(self) -> None:
        histories = self.histories
        if histories.has_rows and histories.are_ratings != (self.scale is not None):
            raise ValueError("its events and its scale disagree")
        expect((len(self.items),), None if self.unsolved is None else self.unsolved.whole)
        for side, schema, rows in zip(
            (USERS, ITEMS), self.schemas, histories.features, strict=True
        ):
            expect((size := len(self.ids(side)),), histories.counts(side))
            if rows is not None:
                width = sum(len(column.weights) for column in schema or ())
                rows.require_shape(min(rows.size, size), width)
