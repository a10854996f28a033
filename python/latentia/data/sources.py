"""What `fit`, `evaluate` and `predict` accept."""

import os
from operator import itemgetter
from typing import Any

import numpy as np

from latentia.data.columns import NO_VALUES, matches
from latentia.data.frames import frame_rows, is_frame, named_columns
from latentia.data.matrices import is_sparse
from latentia.data.ratings import Ratings
from latentia.data.sequences import Column, Values, as_column, is_single
from latentia.errors import Argument, DataError, RowError


def as_ratings(data: Any, y: Values | None = None) -> Ratings:
    """Ratings from a `Ratings`, a frame, a sparse or masked matrix, or pairs and their `y`."""
    _refuse_path(data)
    if y is not None:
        return Ratings(*as_pairs(data), y)
    if isinstance(data, Ratings):
        return data
    if is_frame(data):
        return Ratings.from_frame(data)
    if is_sparse(data) or np.ma.isMaskedArray(data):
        return Ratings.from_matrix(data)
    if isinstance(data, np.ndarray | list | tuple):
        raise DataError(
            "a bare array is ambiguous: use Ratings.from_matrix(matrix) for users x items, "
            "Ratings(users, items, values) for rows of ratings, or give ",
            Argument("y"),
            " with (user, item) pairs",
        )
    raise DataError(
        f"expected Ratings, a frame, or a sparse or masked matrix, not a {type(data).__name__}"
    )


def as_pairs(X: Any) -> tuple[Column, Column]:
    """The user column and the item column of (user, item) pairs."""
    _refuse_path(X)
    if isinstance(X, Ratings):
        return X.users, X.items
    if is_frame(X):
        users, items = _frame_pairs(X)
    elif isinstance(X, np.ndarray) and X.ndim == 2:
        if X.shape[1] != 2:
            raise DataError(
                Argument("X"), f" must have two columns, user and item, not the shape {X.shape}"
            )
        array = np.asarray(X) if isinstance(X, np.matrix) else X
        users, items = array[:, 0], array[:, 1]
    elif is_single(X) or is_sparse(X):
        raise DataError(Argument("X"), f" must be (user, item) pairs, not {X!r:.80}")
    else:
        pairs = list(X)
        if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) != {2}:
            for row, pair in enumerate(pairs):
                if (
                    not isinstance(pair, tuple | list | np.ndarray)
                    or is_single(pair)
                    or len(pair) != 2
                ):
                    raise RowError(row, f"{pair!r:.80} is not a (user, item) pair")
        users, items = map(itemgetter(0), pairs), map(itemgetter(1), pairs)
    return as_column(users, "users"), as_column(items, "items")


def _frame_pairs(frame: Any) -> tuple[Any, Any]:
    names, data = named_columns(frame)
    if len(names) == 2:
        swapped = matches(names, "user") == [1] or matches(names, "item") == [0]
        if not swapped and not matches(names, "rating"):
            return data[0], data[1]
        if swapped and not matches(names, "rating") and not matches(names[:1], "user"):
            return data[1], data[0]
    return frame_rows(frame, **NO_VALUES)[:2]


def _refuse_path(data: Any) -> None:
    if isinstance(data, str | bytes | os.PathLike):
        raise DataError(f"{data!r:.200} is not data: read a file with read_ratings(path) first")
