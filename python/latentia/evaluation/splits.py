"""Training and test rows."""

from collections.abc import Callable, Iterator
from datetime import date
from numbers import Integral
from typing import Literal, TypeVar, overload

import numpy as np

from latentia import kernels
from latentia.checks import settings
from latentia.checks.arguments import one_of, real_number, refusal, whole_number
from latentia.checks.memory import within_memory
from latentia.data.feedback import Feedback
from latentia.data.interactions import Interactions
from latentia.data.parsing.matrices import is_sparse
from latentia.data.parsing.sources import as_feedback, as_ratings
from latentia.data.ratings import Ratings
from latentia.data.times import UNIX_SECONDS, Times
from latentia.errors import Argument, DataError, warn
from latentia.kernels.arrays import Array
from latentia.lifecycle.arguments import Source

F = TypeVar("F", bound=Feedback)
By = Literal["rating", "per_user", "time", "latest"]
Size = float | str | date | np.datetime64


@overload
def train_test_split(  # type: ignore[overload-overlap]
    ratings: F, test_size: Size = ..., by: By = ..., seed: int = ...
) -> tuple[F, F]: ...
@overload
def train_test_split(
    ratings: Source, test_size: Size = ..., by: By = ..., seed: int = ...
) -> tuple[Ratings, Ratings] | tuple[Interactions, Interactions]: ...
@within_memory
def train_test_split(
    ratings: Source, test_size: Size = 0.2, by: By = "rating", seed: int = 0
) -> tuple[Feedback, Feedback]:
    """Split ratings or interactions in two. Both parts keep their rows in order.

    Args:
        ratings: `Ratings` or `Interactions`; a frame, which is ratings if it has a column of
            them; or a sparse matrix of ratings.
        test_size: A share, or a whole number of rows (of each user, with "per_user" and
            "latest"). With "time" it may be the date on which the test set starts.
        by: "rating" draws rows at random. "per_user" draws from each user, and leaves each at
            least one row to train on. "time" tests on the latest rows, cut between two different
            times and before repeated interactions are added up. "latest" tests on each user's
            latest rows, and leaves each at least one.
        seed: The seed for the random draw, and for breaking ties between equal times.

    Returns:
        The training rows and the test rows, of the kind that was given.

    Raises:
        DataError: A part would be empty, or a split by time has no usable times.
    """
    data: Feedback = as_ratings(ratings) if is_sparse(ratings) else as_feedback(ratings)
    random = np.random.default_rng(settings.seed("seed", seed))
    by_time = one_of("by", by, "rating", "per_user", "time", "latest") in ("time", "latest")
    take: Callable[[Array], Feedback] = data.take
    if by_time and isinstance(data, Interactions):
        take, data = data.take_events, data.events
    if isinstance(test_size, str | date | np.datetime64):
        if by != "time":
            raise DataError(
                Argument("test_size"), " may be a date only with ", Argument("by='time'")
            )
        return _parts(take, _from_date(data, test_size))
    total, counted = len(data), isinstance(test_size, Integral)
    if counted:
        whole_number("test_size", test_size, 1, total)
    else:
        real_number("test_size", test_size, 0, 1)
    size = int(test_size) if counted else max(round(test_size * total), int(test_size > 0))
    in_test = np.zeros(total, np.bool_)
    if by in ("per_user", "latest"):
        rows = random.permutation(total).astype(np.uint32)
        if by == "latest":
            rows = rows[np.argsort(_times(data, by)[rows], kind="stable")[::-1]]
        starts, order = kernels.order_by_key(data.user_side.codes[rows], data.n_users, 1)
        counts = np.diff(starts)
        wanted = np.minimum(test_size if counted else np.rint(test_size * counts), counts - 1)
        if not wanted.any():
            raise DataError(
                f"no user has a row to spare: each keeps one, and the most is {counts.max():,}. ",
                *("Raise ", Argument("test_size"), ", or split with ", Argument("by='rating'")),
            )
        ends = np.repeat(starts[:-1] + wanted.astype(np.int64), counts)
        in_test[rows[order]] = np.arange(total) < ends
    elif by == "time" and 0 < size < total:
        in_test = _latest(_times(data, by), size)
    else:
        in_test[random.choice(total, size, replace=False, shuffle=False)] = True
    return _parts(take, in_test)


def _times(data: Feedback, by: str) -> Array:
    if (times := data.times) is None:
        needs = " needs rows with times: name their column with "
        raise DataError(Argument(f"by={by!r}"), needs, Argument("time="))
    if times.min() == times.max():
        problem = "all rows have the same time, so none is the latest: split with "
        raise DataError(problem, Argument("by='rating'"))
    return times


def _from_date(data: Feedback, first: str | date | np.datetime64) -> Array:
    """A mask of the rows from `first` on. A date without a zone is in UTC, as the times are."""
    times, (seconds, is_date) = _times(data, "time"), Times([first]).sortable()
    if not is_date or seconds[0] == -np.inf:
        raise refusal("test_size", "a share, a number of rows or a date such as 2024-01-31", first)
    if times.dtype.kind == "M":
        return np.asarray(times >= np.rint(seconds * 1e6).astype("M8[us]"))
    if times.dtype.kind in "iuf" and (per_second := units_per_second(times)):
        return np.asarray(times >= seconds * per_second)
    problem = f"times such as {times[0]} are neither dates nor Unix times, so "
    raise DataError(problem, Argument("test_size"), " cannot be a date: give a share")


def units_per_second(times: Array) -> float | None:
    """1 for Unix times in seconds, and so on to 1e9 for nanoseconds. None for other numbers."""
    (low, high), middle = UNIX_SECONDS, np.median(times)
    return next((each for each in (1, 1e3, 1e6, 1e9) if low < middle / each < high), None)


def _latest(times: Array, size: int) -> Array:
    """A mask of the latest rows, as close to `size` as possible without splitting equal times."""
    boundary = np.partition(times, -size)[-size]
    cuts = [cut for cut in (times >= boundary, times > boundary) if cut.any() and not cut.all()]
    in_test: Array = min(cuts, key=lambda cut: abs(np.count_nonzero(cut) - size))
    if not size / 2 <= (actual := np.count_nonzero(in_test)) <= size * 2:
        warn(f"the test set has {actual:,} rows, not {size:,}: rows of one time stay together")
    return in_test


def k_folds(data: F, folds: int, seed: int) -> Iterator[tuple[F, F]]:
    """Shuffled folds, made one at a time."""
    folds = whole_number("folds", folds, 2, max(len(data), 2))
    numbers = np.random.default_rng(settings.seed("seed", seed)).permutation(len(data)) % folds
    return (_parts(data.take, numbers == fold) for fold in range(folds))


def _parts(take: Callable[[Array], F], in_test: Array) -> tuple[F, F]:
    if in_test.all() or not in_test.any():
        empty = "training" if in_test.all() else "test"
        raise DataError(f"that split of {len(in_test):,} rows leaves the {empty} set empty")
    return take(np.flatnonzero(~in_test)), take(np.flatnonzero(in_test))
