"""What the models that learn by gradient descent share."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, sqrt
from typing import ClassVar

import numpy as np

from latentia.algebra import implicit_terms, used_only
from latentia.checks.settings import Penalties, Settings
from latentia.data.sparse import EMPTY, Sparse
from latentia.errors import DivergenceError
from latentia.fitted import Fitted, Rows
from latentia.kernels.arrays import Floats
from latentia.models.base import Model
from latentia.models.method import Layout
from latentia.serving.growth import Prior
from latentia.training.descent import Descent
from latentia.training.grid import GridTrainer
from latentia.training.job import Job
from latentia.training.loop import Trainer, diverged
from latentia.training.recipes import Recipe, slower
from latentia.training.strength import choose_strength
from latentia.training.summed import BatchTrainer, UserTrainer

_BY_STEP = {"rating": GridTrainer, "user": UserTrainer, "batch": BatchTrainer}


@dataclass(kw_only=True, eq=False, repr=False)
class DescentModel(Model):
    epochs: int | None = None
    learning_rate: float | None = None
    decay: float | str | None = None
    tol: float | None = None
    patience: int | None = None
    hogwild: bool = False

    _recipe: ClassVar[Recipe]
    _descent: ClassVar[type[Descent] | None] = None
    """The trainer, unless `step` decides it."""

    def _trainer(self, job: Job, given: Settings, pace: float = 1) -> Trainer:
        kind = self._descent or _BY_STEP[given.get("step", "rating")]
        recipe = self._recipe.slowed(pace)

        def make(part: Job, strength: float) -> Descent:
            return kind(part, recipe, given, strength)

        derived = "factors" in given and given.get("regularization", given["epochs"]) is None
        return make(job, choose_strength(job, make, self._scores, given["seed"]) if derived else 1)

    def _train(self, job: Job, given: Settings, run: Callable[[Trainer], Fitted]) -> Fitted:
        pace = 1.0
        while True:
            try:
                return self._accept(run(self._trainer(job, given, pace)), job.threads)
            except DivergenceError as error:
                pace = slower(pace, given, error)

    def _accept(self, fitted: Fitted, threads: int) -> Fitted:
        """Refuse a model that is finite, but far worse on its own ratings than it began."""
        seen, settings = fitted.seen or EMPTY, fitted.settings
        sample = np.arange(0, len(seen.values), max(1, len(seen.values) // 2000))
        users = (np.searchsorted(seen.starts, sample, "right") - 1).astype(np.uint32)
        values = seen.values[sample].astype(np.float64)
        predicted = self._scores(fitted, users, seen.columns[sample], threads)
        with np.errstate(all="ignore"):
            error = sqrt(np.mean(np.square(values - predicted)))
        constant = max(sqrt(np.mean(np.square(values - fitted.offset))), fitted.spread)
        factors, noise = settings.get("factors", 0), settings.get("init_scale", 0) ** 2
        start = noise * (factors / 4 if settings.get("init") == "uniform" else sqrt(factors))
        if not error <= 1.5 * (constant + start):
            raise diverged(len(fitted.history))
        return fitted

    def _layout(self, fitted: Fitted) -> Layout:
        if "implicit_regularization" not in fitted.settings:
            return {}
        return {"items.implicit": (np.float32, fitted.items.factors.shape)}

    def _typical(self, rows: Rows) -> Floats | float:
        return 0.0 if hasattr(self, "bias_regularization") else rows.average()

    def _prior(self, fitted: Fitted, kind: str, ratings: Sparse, threads: int) -> Prior:
        settings, side, counts = fitted.settings, int(kind == "item"), ratings.counts()
        # With no penalty at all, a few ratings would not determine a row, so there is always some.
        for_factors, for_biases = np.full((2, len(counts)), [[2 * fitted.spread], [inf]])
        if "regularization" in settings:
            least = 1e-5 * np.hypot(fitted.mean - fitted.offset, fitted.spread) * counts
            own = self._recipe.penalties(settings, "regularization", side, counts)
            for_factors = np.maximum(own, least)
        if "bias_regularization" in settings:
            own = self._recipe.penalties(settings, "bias_regularization", side, counts)
            for_biases = np.maximum(own, 1e-5 * counts)
        prior = Prior(np.column_stack((for_biases, for_factors)) ** -0.5)
        if kind == "user" and "implicit" in fitted.items.extras:
            terms = implicit_terms(*used_only(ratings, fitted.items.extras["implicit"]), threads)
            return prior._replace(factors=terms[:, : fitted.users.factors.shape[1]])
        return prior._replace(factors=self._typical((fitted.host or fitted).sides(kind)[0]))


@dataclass(kw_only=True, eq=False, repr=False)
class WithFactors(DescentModel):
    factors: int | None = None
    init: str | None = None
    init_scale: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class WithSteps(DescentModel):
    step: str = "rating"
    momentum: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class WithPenalty(DescentModel):
    regularization: Penalties | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class WithBiases(WithPenalty):
    bias_learning_rate: float | None = None
    bias_regularization: Penalties | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class WithImplicit(WithFactors, WithBiases):
    implicit_learning_rate: float | None = None
    implicit_regularization: float | None = None
