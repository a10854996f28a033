"""Errors of predictions."""

from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Any

import numpy as np

from latentia import kernels
from latentia.data.ids import Ids
from latentia.data.ratings import Ratings
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles, plain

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

    def measure(self, predicted: Doubles) -> Evaluation:
        squared, absolute = kernels.errors(self.values, predicted)
        n = len(predicted)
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


def _means(actual: Any, predicted: Any) -> tuple[float, float]:
    if np.ma.is_masked(actual) or np.ma.is_masked(predicted):
        raise DataError("actual and predicted must have no masked values")
    try:
        actual, predicted = plain(actual, np.float64), plain(predicted, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"actual and predicted must be numbers: {error}") from None
    if actual.shape != predicted.shape or not actual.size:
        shapes = f"{actual.shape} and {predicted.shape}"
        raise DataError(f"actual and predicted must have one shape and not be empty, not {shapes}")
    squared, absolute = kernels.errors(actual, predicted)
    if not isfinite(squared):
        raise DataError("actual and predicted must be finite, with no NaN")
    return squared / actual.size, absolute / actual.size


def mse(actual: Any, predicted: Any) -> float:
    """The mean squared error."""
    return _means(actual, predicted)[0]


def rmse(actual: Any, predicted: Any) -> float:
    """The root of the mean squared error."""
    return sqrt(mse(actual, predicted))


def mae(actual: Any, predicted: Any) -> float:
    """The mean absolute error."""
    return _means(actual, predicted)[1]
