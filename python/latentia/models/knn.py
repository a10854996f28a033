"""k nearest neighbours, on what the baseline leaves."""

from dataclasses import dataclass
from typing import ClassVar

from latentia.checks import settings as checks
from latentia.checks.settings import Amounts, setting
from latentia.data.histories import ITEMS, USERS
from latentia.models.base.rating_model import RatingModel
from latentia.scoring.defaults import SHRINKAGE
from latentia.scoring.neighbors import NearestNeighbors
from latentia.training.baseline import DAMPING, BaselineTrainer
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Totals, Trained


@dataclass(kw_only=True, eq=False, repr=False)
class _KNN(RatingModel):
    neighbors: int = setting(checks.neighbors, 40)
    similarity: str = setting(checks.similarity, "baseline")
    shrinkage: float = setting(checks.amount, SHRINKAGE)
    damping: float = setting(checks.amount, 0.1)
    baseline_damping: Amounts = setting(checks.amounts, DAMPING)

    _side: ClassVar[int]
    scores_from_histories = True

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        return Trained(*loop.run(_Trainer(self, data), data.count))


@dataclass(kw_only=True, eq=False, repr=False)
class UserKNN(_KNN):
    """The baseline, plus a weighted mean of the most similar users' baseline residuals.

        prediction = baseline + sum(sim_uv d_vi) / (damping + sum(sim_uv))

    The sums are over the `neighbors` users most like u who rated i, with positive similarity.

    Args:
        neighbors, similarity, shrinkage, damping, baseline_damping: As for `ItemKNN`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.UserKNN().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    _side = USERS


@dataclass(kw_only=True, eq=False, repr=False)
class ItemKNN(_KNN):
    """The baseline, plus a weighted mean of the user's deviations on the most similar items.

        prediction = baseline + sum(sim_ij d_uj) / (damping + sum(sim_ij))

    The sums are over the `neighbors` items most like i that u rated, with positive similarity.

    Args:
        neighbors: How many of the most similar items a prediction uses.
        similarity: The correlation of the deviations from the "baseline"; "pearson"; or "cosine".
        shrinkage: With `c` ratings in common, a similarity keeps `(c - 1) / (c - 1 + shrinkage)`.
        damping: Shrinks predictions with weak neighbours toward the baseline. The textbook's is 0.
        baseline_damping: As for `Baseline`.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.ItemKNN().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    _side = ITEMS


class _Trainer:
    """Only the baseline is trained. Similarities are worked out when they are needed."""

    def __init__(self, model: _KNN, data: TrainingData) -> None:
        self.model, self.baseline = model, BaselineTrainer(data, model.baseline_damping)
        self.epochs = self.baseline.epochs

    def epoch(self, number: int) -> Totals:
        totals, self.epochs = self.baseline.epoch(number), self.baseline.epochs
        return totals

    def scorer(self) -> NearestNeighbors:
        model, baseline = self.model, self.baseline.scorer()
        comparison = baseline.histories, baseline, model.similarity, model.shrinkage
        return NearestNeighbors(*comparison, model._side, model.neighbors, model.damping)
