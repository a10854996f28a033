"""The model that others have to beat."""

from dataclasses import dataclass

import numpy as np

from latentia.checks.settings import Settings, both
from latentia.data.sparse import Sparse
from latentia.fitted import Fitted
from latentia.models.base import Model
from latentia.models.estimator import FactorViews
from latentia.serving.growth import Prior
from latentia.training.baseline import DAMPING, BaselineTrainer
from latentia.training.job import Job
from latentia.training.loop import Trainer


@dataclass(kw_only=True, eq=False, repr=False)
class DampedMeans(Model):
    baseline_damping: float | tuple[float, float] = DAMPING

    def _trainer(self, job: Job, given: Settings) -> Trainer:
        return BaselineTrainer(job, given)

    def _prior(self, fitted: Fitted, kind: str, ratings: Sparse, threads: int) -> Prior:
        damping = both(fitted.settings["baseline_damping"])[kind == "item"]
        return Prior(np.full((ratings.size, 2), max(damping, 1e-8) ** -0.5))


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(DampedMeans, FactorViews):
    """The mean and two biases, each a damped mean of what the rest leaves.

        prediction = mu + b_u + b_i
        b_u = sum(r - mu - b_i) / (baseline_damping + n_u), and likewise b_i

    Args:
        baseline_damping: One number, or a pair for users and items.
    """
