"""Predictions that are a sum over the user's own ratings."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.data.sparse import Sparse
from latentia.errors import DataError
from latentia.fitted import Fitted
from latentia.kernels.arrays import Doubles
from latentia.models import arguments
from latentia.models.base import Model
from latentia.neighbors import deviations
from latentia.serving.results import Explanation


@dataclass(kw_only=True, eq=False, repr=False)
class Explaining(Model):
    @abstractmethod
    def _contributions(self, fitted: Fitted, item: int, own: Sparse) -> Doubles:
        """What each of one user's deviations adds to their prediction for an item."""

    def explain(self, user: Any, item: Any) -> Explanation:
        """The user's own ratings that moved the prediction, and by how much each did."""
        fitted = self._fitted
        (users, items), single = arguments.pairs(fitted, user, item, "error")
        if not single:
            raise DataError("explain takes one user and one item")
        own = fitted.ratings("explain").take(users)
        parts = self._contributions(fitted, int(items[0]), deviations(fitted, own, users))
        order = np.argsort(-np.abs(parts), kind="stable")[: np.count_nonzero(parts)]
        return Explanation(
            float(fitted.predict(users, items, 1)[0]),
            fitted.items.ids.labels[own.columns[order]],
            own.values[order].astype(np.float64),
            parts[order],
        )
