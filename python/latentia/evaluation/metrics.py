"""Errors of predictions."""

from collections.abc import Callable
from math import isfinite, sqrt
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from latentia import kernels
from latentia.errors import DataError
from latentia.kernels.arrays import plain

Metric = TypeVar("Metric", bound=Callable[..., float])

_SECTIONS = """
Args:
    actual: The true values.
    predicted: As many predictions, in the same shape.

Returns:
    The error, over all values.

Raises:
    DataError: The shapes differ, or a value is missing or not finite.
"""


def _documented(metric: Metric) -> Metric:
    """Complete a metric's docstring with the sections that all three share."""
    metric.__doc__ = f"{metric.__doc__}\n{_SECTIONS}"
    return metric


def _mse_and_mae(actual: ArrayLike, predicted: ArrayLike) -> tuple[float, float]:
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


@_documented
def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean squared error."""
    return _mse_and_mae(actual, predicted)[0]


@_documented
def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The root of the mean squared error."""
    return sqrt(mse(actual, predicted))


@_documented
def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error."""
    return _mse_and_mae(actual, predicted)[1]
