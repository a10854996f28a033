"""Fills the gaps of a dense matrix."""

from typing import TypedDict, TypeVar, Unpack, cast, overload

import numpy as np

from latentia.checks import settings
from latentia.checks.memory import within_memory
from latentia.data.parsing.frames import ArrowStream, Frame
from latentia.data.parsing.matrices import Matrix, dense_with_gaps, relabelled
from latentia.data.ratings import Ratings
from latentia.errors import DataError
from latentia.kernels.arrays import Array, Doubles
from latentia.lifecycle.settings import unfitted_copy
from latentia.models.base.rating_model import RatingModel, require_rating_model
from latentia.training.als.completion import Alternation
from latentia.training.als.defaults import RANKS

_MOST_FACTORS = 1024
F = TypeVar("F", bound=ArrowStream)


class _Options(TypedDict, total=False):
    factors: int | None
    missing: float | None
    model: RatingModel | None


@overload
def complete(matrix: Array, **options: Unpack[_Options]) -> Doubles: ...
@overload
def complete(matrix: F, **options: Unpack[_Options]) -> F: ...  # type: ignore[overload-overlap]
@overload
def complete(matrix: Matrix, **options: Unpack[_Options]) -> Doubles: ...
@within_memory
def complete(
    matrix: Matrix | Frame,
    *,
    factors: int | None = None,
    missing: float | None = None,
    model: RatingModel | None = None,
) -> Doubles | Frame:
    """A copy of the matrix with its gaps filled, unclipped, and its known cells untouched.

    By default it alternates ridge solves for the rows and the columns, and lowers the penalty for
    as long as the error on held-out cells falls. Columns in different units are standardized, if
    that lowers the error. A row or column with no known cell is an average.

    Args:
        matrix: A dense, masked or sparse matrix, or a pivoted frame. NaN marks a gap.
        factors: The rank. By default, the one up to 63 that suits the held-out cells best.
        missing: A value that marks a gap, besides NaN and a mask.
        model: A model to use instead. A copy of it is fitted.

    Returns:
        A new array of the same shape or, for a frame, a frame with the same labels.

    Raises:
        DataError: The matrix has no known cell, or has zeros that may or may not be gaps.
    """
    result = dense_with_gaps(matrix, missing)
    gaps = np.isnan(result)
    rows, columns = (index.astype(np.uint32) for index in np.nonzero(~gaps))
    known = Ratings(rows, columns, result[~gaps])
    factors = None if factors is None else settings.factors("factors", factors)
    if model is not None:
        copy = unfitted_copy(require_rating_model(model))
        if factors is not None:
            copy.set_params(factors=factors)
        result[gaps] = copy.fit(known).predict(*np.nonzero(gaps), clip=False)
    elif gaps.any():
        if (factors or 0) > _MOST_FACTORS:
            raise DataError(f"complete takes at most {_MOST_FACTORS:,} factors, not {factors:,}")
        solver = Alternation(rows, columns, known.values, result.shape)
        ranks = [factors] if factors else [k for k in RANKS if k <= min(result.shape)]
        result[gaps] = solver.fill(ranks, *(index.astype(np.uint32) for index in np.nonzero(gaps)))
    return cast(Doubles | Frame, relabelled(matrix, result))
