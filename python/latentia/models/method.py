"""What a kind of model decides, in codes. The defaults suit a factor model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from latentia import kernels
from latentia.algebra import ridge
from latentia.checks.settings import Settings
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import Codes, Doubles, Floats
from latentia.neighbors import Comparer
from latentia.serving import lists
from latentia.serving.growth import Prior
from latentia.serving.lists import Lists, Request
from latentia.training.job import Job
from latentia.training.loop import Trainer

Layout = dict[str, tuple[Any, tuple[int, ...]]]
"""The type and the shape of each array that a model adds to the fitted form."""


class Method(ABC):
    _needs_ratings = False
    """Whether predictions read the training ratings."""

    @abstractmethod
    def _trainer(self, job: Job, given: Settings) -> Trainer: ...

    @abstractmethod
    def _prior(self, fitted: Fitted, kind: str, ratings: Sparse, threads: int) -> Prior:
        """For users or items that are to be solved for from these ratings."""

    def _train(self, job: Job, given: Settings, run: Callable[[Trainer], Fitted]) -> Fitted:
        return run(self._trainer(job, given))

    def _layout(self, fitted: Fitted) -> Layout:
        return {}

    def _typical(self, rows: Rows) -> Floats | float:
        """The factors of a user or an item of whom nothing is known."""
        return 0.0

    def _scores(self, fitted: Fitted, users: Codes, items: Codes, threads: int) -> Doubles:
        return fitted.predict(users, items, threads)

    def _explained(self, fitted: Fitted, users: Codes, items: Codes, threads: int) -> Doubles:
        """The part of a rating that is fitted together with the biases and the factors."""
        return self._scores(fitted, users, items, threads)

    def _lists(self, fitted: Fitted, request: Request, threads: int) -> Lists:
        if not self._needs_ratings:
            return lists.by_factors(fitted, request, self._typical(fitted.users), threads)

        def score(users: Codes, items: Codes) -> Doubles:
            return self._scores(fitted, users, items, threads)

        return lists.by_scores(score, len(fitted.items.ids), request, threads)

    def _alike(self, fitted: Fitted, kind: str, request: Request, threads: int) -> Lists:
        rows = fitted.sides(kind)[0]
        if rows.factors.shape[1]:
            return lists.alike(rows, request, self._typical(rows), threads)
        similarity = Comparer(fitted, threads).similarity(kind)
        found = request.room()
        kernels.nearest(similarity, request.users, found, threads)
        return found

    def _solve(
        self, fitted: Fitted, kind: str, codes: Codes, ratings: Sparse, threads: int
    ) -> None:
        """Set some rows from all their ratings, in a fitted form that nobody else sees yet."""
        own, other = fitted.sides(kind)
        prior = self._prior(fitted, kind, ratings, threads)
        own.biases[codes], own.factors[codes] = prior.biases, prior.factors
        mine, theirs = np.repeat(codes, ratings.counts()), ratings.columns
        users, items = (mine, theirs) if kind == "user" else (theirs, mine)
        left = ratings.holding(ratings.values - self._explained(fitted, users, items, threads))
        step = ridge(left, other.factors, prior.spreads, threads, prior.root)
        own.biases[codes] += step[:, 0]
        own.factors[codes] += step[:, 1:]
