"""Errors of predictions."""

from math import isfinite, sqrt

import numpy as np
from numpy.typing import ArrayLike

from latentia import kernels
from latentia.errors import DataError
from latentia.kernels.arrays import plain


def _means(actual: ArrayLike, predicted: ArrayLike) -> tuple[float, float]:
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


def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean squared error.

    Args:
        actual: The true values.
        predicted: As many predictions, in the same shape.

    Returns:
        The error, over all values.

    Raises:
        DataError: The shapes differ, or a value is missing or not finite.
    """
    return _means(actual, predicted)[0]


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The root of the mean squared error.

    Args:
        actual: The true values.
        predicted: As many predictions, in the same shape.

    Returns:
        The error, over all values.

    Raises:
        DataError: The shapes differ, or a value is missing or not finite.
    """
    return sqrt(mse(actual, predicted))


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error.

    Args:
        actual: The true values.
        predicted: As many predictions, in the same shape.

    Returns:
        The error, over all values.

    Raises:
        DataError: The shapes differ, or a value is missing or not finite.
    """
    return _means(actual, predicted)[1]
