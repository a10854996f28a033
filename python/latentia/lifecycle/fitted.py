"""The whole state of a fitted model."""

from dataclasses import dataclass
from typing import Any

from latentia.data.features import Schema
from latentia.data.histories import ITEMS, USERS, Histories
from latentia.data.ids import Ids
from latentia.data.parsing.feature_columns import FeatureColumn
from latentia.data.patched import Patched
from latentia.data.scale import RatingScale
from latentia.errors import DataError
from latentia.io.schema import COUNTS, expect, optional, patched, several, stored
from latentia.kernels.arrays import Array
from latentia.scoring.scorer import Scorer
from latentia.training.history import History
from latentia.training.start import Choices

Settings = dict[str, Any]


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
    """As resolved. They are for showing: the scorer has all that it needs of them."""
    given: Settings
    """As they were given for the fit. `set_params` may have changed the model's since."""
    unsolved: Patched[Array] | None = None
    """For each item, how many rows updates have brought since it was last solved for."""
    choices: Choices | None = None
    schemas: tuple[Schema | None, ...] = None, None
    """How the features of the users and of the items are encoded."""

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
