"""Ratings that a model is scored on and not trained on."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from latentia import kernels
from latentia.data.ids import Ids
from latentia.data.ratings import Ratings
from latentia.data.scale import RatingScale
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Codes
from latentia.scoring.scorer import Scorer

_NEARLY_NONE = 0.15
"""A test set is refused when less than this share of both its rows and its ids is known."""


@dataclass(frozen=True)
class Evaluation:
    """Errors over all `count` test rows, of which some had an unknown user or item."""

    rmse: float
    mae: float
    mse: float
    count: int
    unknown_users: int
    unknown_items: int


class HeldOut:
    """Test ratings in the codes of a model."""

    def __init__(self, test: Ratings, users: Ids, items: Ids) -> None:
        self.users, self.unknown_users = _translate(users, *test.user_side)
        self.items, self.unknown_items = _translate(items, *test.item_side)
        self.values = test.values

    def measure(self, scorer: Scorer, scale: RatingScale, threads: int) -> Evaluation:
        predicted, n = scale.clip(scorer.score(self.users, self.items, threads)), len(self.values)
        squared, absolute = kernels.errors(self.values, predicted)
        unknown = self.unknown_users, self.unknown_items
        return Evaluation(sqrt(squared / n), absolute / n, squared / n, n, *unknown)


def _translate(known: Ids, asked: Ids, codes: Codes) -> tuple[Codes, int]:
    mapping = known.translate(asked)
    translated = mapping[codes]
    unknown = int(np.count_nonzero(translated == UNKNOWN))
    if min(unknown / len(codes), np.mean(mapping == UNKNOWN)) > 1 - _NEARLY_NONE:
        raise DataError(
            f"{unknown:,} of {len(codes):,} test rows have a {known.kind} that the model has not "
            "seen, so their error would say nothing about it. The usual causes are swapped user "
            "and item columns, or folds cut from a sorted file without a shuffle: use "
            "cross_validate, or scikit-learn's KFold(shuffle=True)"
        )
    return translated, unknown
