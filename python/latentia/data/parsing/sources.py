"""What `fit`, `evaluate` and `predict` accept."""

import os
from collections.abc import Mapping, Set
from operator import itemgetter
from typing import Any

import numpy as np

from latentia.data.feedback import Feedback
from latentia.data.interactions import Interactions
from latentia.data.parsing.column_names import matches
from latentia.data.parsing.columns import LIST_MODELS, NO_VALUES, NoRatingsError
from latentia.data.parsing.frames import (
    frame_rows,
    in_memory,
    is_frame,
    named_columns,
    refuse_pivot,
)
from latentia.data.parsing.matrices import is_sparse
from latentia.data.parsing.sequences import Column, Values, aligned_columns, is_single
from latentia.data.ratings import Ratings
from latentia.errors import Argument, DataError, RowError


def as_ratings(data: Any, y: Values | None = None, weights: Values | None = None) -> Ratings:
    """Ratings from a `Ratings`, a frame, a sparse or masked matrix, or pairs and their `y`."""
    _refuse_path(data)
    if y is not None:
        return Ratings(*as_pairs(data), as_targets(y), weights=weights)
    if weights is not None:
        return _with_weights(data, weights)
    if isinstance(data, Ratings):
        return data
    if isinstance(data, Interactions):
        raise NoRatingsError(f"this needs ratings, and interactions have none: use {LIST_MODELS}")
    if is_sparse(data) or np.ma.isMaskedArray(data):
        return Ratings.from_matrix(data)
    if is_frame(data):
        return Ratings.from_frame(data)
    if isinstance(data, np.ndarray | list | tuple):
        raise DataError(
            "a bare array is ambiguous: use Ratings.from_matrix(matrix) for users x items, "
            "Ratings(users, items, values) or Interactions(users, items) for rows, or give ",
            *(Argument("y"), " with (user, item) pairs"),
        )
    raise DataError(
        "expected Ratings, Interactions, a frame, or a sparse or masked matrix, not a "
        + type(data).__name__
    )


def _with_weights(data: Any, weights: Values) -> Ratings:
    """Ratings with `sample_weight`, from a frame or from a `Ratings` that has no weights."""
    if is_frame(data):
        rows = frame_rows(data, rating=None, rating_weight=False)
        return Ratings.from_rows(rows._replace(weights=weights), "latest")
    if not isinstance(data, Ratings) or data.weights is not None:
        needs = " goes with pairs and their y, with a frame, or with Ratings that have no weights"
        raise DataError(Argument("sample_weight"), needs)
    return data.with_weights(weights)


def as_feedback(data: Any, y: Values | None = None) -> Ratings | Interactions:
    """What a list model takes.

    A frame is ratings if it has a rating column, and a sparse matrix is interactions.
    """
    if y is None and isinstance(data, Interactions):
        return data
    if y is None and is_sparse(data):
        return Interactions.from_matrix(data)
    if y is not None or not is_frame(data):
        return as_ratings(data, y)
    rows = frame_rows(data, rating=None, weight=None)
    if rows.role == "rating":
        return Ratings.from_rows(rows, "latest")
    return Interactions.from_rows(rows, "sum", None)


def as_interactions(data: Any) -> Interactions:
    """Interactions from any source. Of ratings, only the pairs, times and weights are kept."""
    if is_frame(data):
        return Interactions.from_frame(data)
    if isinstance(rows := as_feedback(data), Interactions):
        return rows
    made = Interactions(rows.users, rows.items, rows.weights, rows.arrays().get("time"))
    made._columns = {role: name for role, name in rows.columns.items() if role != "rating"}
    return made


def as_targets(y: Any) -> Values:
    """The ratings that go with pairs. As in scikit-learn, they may have the shape (n, 1)."""
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        y = (np.asarray(y) if isinstance(y, np.matrix) else y)[:, 0]
    elif is_frame(y) and not isinstance(y, Mapping) and len(data := named_columns(y)[1]) > 0:
        y = data[0] if len(getattr(y, "columns", data)) == 1 else y
    elif isinstance(y, list) and all(isinstance(row, list) and len(row) == 1 for row in y):
        y = [row[0] for row in y]
    targets: Values = y
    return targets


def as_pairs(X: Any) -> tuple[Column, Column]:
    """The user column and the item column of (user, item) pairs."""
    _refuse_path(X)
    if isinstance(X, Feedback):
        return X.users, X.items
    if (is_single(X) and not is_frame(X)) or is_sparse(X) or isinstance(X, set | frozenset):
        order = " in an order" if isinstance(X, Set) else ""
        raise DataError(Argument("X"), f" must be (user, item) pairs{order}, not {X!r:.80}")
    if is_frame(X):
        users, items = _frame_pairs(in_memory(X))
    elif isinstance(X, np.ndarray) and X.ndim == 2:
        if X.shape[1] != 2:
            problem = f" must have two columns, user and item, not the shape {X.shape}"
            raise DataError(Argument("X"), problem)
        array = np.asarray(X) if isinstance(X, np.matrix) else X
        users, items = array[:, 0], array[:, 1]
    else:
        pairs = list(X)
        if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) != {2}:
            for row, pair in enumerate(pairs):
                ordered = isinstance(pair, tuple | list | np.ndarray) and not is_single(pair)
                if not ordered or len(pair) != 2:
                    raise RowError(row, f"{pair!r:.80} is not a (user, item) pair")
        users, items = map(itemgetter(0), pairs), map(itemgetter(1), pairs)
    users, items = aligned_columns({"users": users, "items": items})
    return users, items


def _frame_pairs(frame: Any) -> tuple[Any, Any]:
    names, data = named_columns(frame)
    # A dict whose two keys name nothing is more likely {user: items} than two columns.
    named = matches(names, "user") or matches(names, "item") or not isinstance(frame, Mapping)
    if len(names) == 2 and named and not matches(names, "rating"):
        refuse_pivot(frame, names)
        if matches(names, "user") != [1] and matches(names, "item") != [0]:
            return data[0], data[1]
        if not matches(names[:1], "user"):
            return data[1], data[0]
    return frame_rows(frame, **NO_VALUES)[:2]


def _refuse_path(data: object) -> None:
    if isinstance(data, str | bytes | os.PathLike):
        raise DataError(
            f"{data!r:.200} is not data: read a file with read_ratings(path) or "
            "read_interactions(path) first"
        )
