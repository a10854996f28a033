"""Bayesian matrix factorization, which has nothing to tune."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.algebra import implicit_terms, used_only
from latentia.checks.arguments import flag
from latentia.checks.memory import within_memory
from latentia.checks.settings import Settings
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted
from latentia.kernels.arrays import Codes, Doubles
from latentia.models import arguments
from latentia.models.base import Model
from latentia.models.estimator import FactorViews
from latentia.models.method import Layout
from latentia.serving.growth import Prior
from latentia.training.job import Job
from latentia.training.loop import Trainer
from latentia.training.posterior import PosteriorTrainer


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianMF(Model, FactorViews):
    """Bayesian PMF by Gibbs sampling, with an implicit term in both priors. The most accurate.

    On standardized ratings, with a row `w = (bias, factors)`, and likewise for items:

        r_ui ~ Normal(b_u + b_i + p_u . q_i, 1 / alpha)
        w_u  ~ Normal(m + sum(y_j for j in R(u)) / sqrt(n_u), inv(Lambda))
        y_j  ~ Normal(0, inv(beta Lambda))

    Args:
        factors: The length of `p` and `q` in a sample. The posterior mean keeps twice as many.
        epochs: Sweeps of the sampler. More are slowly more accurate.
    """

    factors: int | None = None
    epochs: int | None = None

    def _trainer(self, job: Job, given: Settings) -> Trainer:
        summary = job.summary
        # Rows with a handful of ratings cannot tell many factors apart, but would pay for them.
        per_row = summary.count / (len(summary.users) + len(summary.items))
        factors = given["factors"] or (31 if per_row >= 16 else 15 if per_row >= 4 else 7)
        # Little data leaves wide posteriors, whose mean takes more samples to find.
        epochs = given["epochs"] or (400 if per_row >= 4 and summary.count <= 250_000 else 200)
        return PosteriorTrainer(job, given | {"factors": factors, "epochs": epochs})

    def _layout(self, fitted: Fitted) -> Layout:
        width = fitted.users.factors.shape[1] + 1
        layout: Layout = {"noise": (np.float64, (1,))}
        for kind in "user", "item":
            layout |= {
                f"{kind}s.implicit": (np.float32, (len(fitted.sides(kind)[0].ids), width)),
                f"{kind}_prior_mean": (np.float64, (width,)),
                f"{kind}_prior_root": (np.float64, (width, width)),
                f"{kind}_spectrum": (np.float64, (width + fitted.settings["factors"] + 1,)),
            }
        return layout

    def _prior(self, fitted: Fitted, kind: str, ratings: Sparse, threads: int) -> Prior:
        mean = fitted.arrays[f"{kind}_prior_mean"].astype(np.float32)
        vectors = fitted.sides(kind)[1].extras["implicit"]
        means = mean + implicit_terms(*used_only(ratings, vectors), threads)[:, : len(mean)]
        root = fitted.arrays[f"{kind}_prior_root"]
        spreads = np.full((ratings.size, 2), 1 / fitted.arrays["noise"][0])
        return Prior(spreads, means[:, 0], means[:, 1:], root)

    @within_memory
    def predict(
        self,
        users: Any,
        items: Any = None,
        *,
        clip: bool = True,
        unknown: str = "fallback",
        return_std: bool = False,
    ) -> Any:
        """As `Model.predict`. With `return_std`, a pair: the predictions and their deviations.

        The deviation is that of a new rating: the noise, and the doubt about the user and the item.
        """
        fitted = self._fitted
        codes, single = arguments.pairs(fitted, users, items, unknown)
        predictions = self._predictions(fitted, codes, single, clip)
        if not flag("return_std", return_std):
            return predictions
        doubts = _doubt(fitted, "user", codes[0]) + _doubt(fitted, "item", codes[1])
        deviations = np.sqrt(fitted.arrays["noise"] ** 2 + doubts)
        return predictions, float(deviations[0]) if single else deviations


def _doubt(fitted: Fitted, kind: str, codes: Codes) -> Doubles:
    """The variance that is left in a row's predictions after its number of typical ratings.

    The spectrum holds two estimates of the prior's variances, which are averaged.
    """

    def by_row() -> Doubles:
        counts = np.append(fitted.sides(kind)[0].counts, 0)
        distinct, positions = np.unique(counts, return_inverse=True)
        spectrum, noise = fitted.arrays[f"{kind}_spectrum"], fitted.arrays["noise"] ** 2
        left: Doubles = (spectrum / (1 + distinct[:, None] * spectrum / noise)).sum(1) / 2
        return left[positions]

    # The last is for unknown ids.
    return fitted.remember(("doubt", kind), by_row).take(codes, mode="clip")
