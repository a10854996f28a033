"""Training and test ratings."""

from collections.abc import Iterator
from numbers import Integral
from typing import Literal

import numpy as np

from latentia import kernels
from latentia.checks import settings
from latentia.checks.arguments import one_of, real_number, whole_number
from latentia.checks.memory import within_memory
from latentia.data.ratings import Ratings
from latentia.data.sources import as_ratings
from latentia.errors import Argument, DataError
from latentia.kernels.arrays import Array
from latentia.models.arguments import Source


def _parts(ratings: Ratings, in_test: Array) -> tuple[Ratings, Ratings]:
    if in_test.all() or not in_test.any():
        empty = "training" if in_test.all() else "test"
        raise DataError(f"that split of {len(ratings):,} ratings leaves the {empty} set empty")
    return ratings.take(np.flatnonzero(~in_test)), ratings.take(np.flatnonzero(in_test))


@within_memory
def train_test_split(
    ratings: Source,
    test_size: float = 0.2,
    by: Literal["rating", "per_user", "time"] = "rating",
    seed: int = 0,
) -> tuple[Ratings, Ratings]:
    """Split ratings in two. Both parts keep their rows in order.

    Args:
        ratings: In any form that `fit` takes.
        test_size: A share, or a whole number of ratings (of each user, with "per_user").
        by: "rating" draws at random. "per_user" draws from each user, and leaves each at least one
            rating to train on. "time" tests on the latest ratings.
        seed: Decides the random draw.

    Returns:
        The training ratings and the test ratings.

    Raises:
        DataError: A part would be empty, or a split by time has no usable times.
    """
    ratings, random = as_ratings(ratings), np.random.default_rng(settings.seed("seed", seed))
    one_of("by", by, "rating", "per_user", "time")
    total, counted = len(ratings), isinstance(test_size, Integral)
    if counted:
        whole_number("test_size", test_size, 1, total)
    else:
        real_number("test_size", test_size, 0, 1)
    size = int(test_size) if counted else max(round(test_size * total), test_size > 0)
    in_test = np.zeros(total, np.bool_)
    if by == "rating":
        in_test[random.choice(total, size, replace=False, shuffle=False)] = True
    elif by == "time":
        if (times := ratings.times) is None:
            raise DataError(
                "by='time' needs ratings with times: name their column with ", Argument("time=")
            )
        in_test[np.argsort(times, kind="stable")[total - size :]] = True
    else:
        rows = random.permutation(total).astype(np.uint32)
        starts, order = kernels.order_by_key(ratings.user_side.codes[rows], ratings.n_users, 1)
        counts = np.diff(starts)
        wanted = np.minimum(test_size if counted else np.rint(test_size * counts), counts - 1)
        ends = np.repeat(starts[:-1] + wanted.astype(np.int64), counts)
        in_test[rows[order]] = np.arange(total) < ends
    return _parts(ratings, in_test)


def k_folds(ratings: Ratings, folds: int, seed: int) -> Iterator[tuple[Ratings, Ratings]]:
    """Shuffled folds, made one at a time."""
    folds = whole_number("folds", folds, 2, max(len(ratings), 2))
    numbers = np.random.default_rng(settings.seed("seed", seed)).permutation(len(ratings)) % folds
    return (_parts(ratings, numbers == fold) for fold in range(folds))
