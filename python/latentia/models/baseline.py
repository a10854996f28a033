"""The model that others have to beat."""

from dataclasses import dataclass

from latentia.checks import settings as checks
from latentia.checks.settings import Amounts, setting
from latentia.models.base.attributes import FactorAttributes
from latentia.models.base.rating_model import RatingModel
from latentia.training.baseline import DAMPING, BaselineTrainer
from latentia.training.data import TrainingData
from latentia.training.loop import Loop, Trained


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(RatingModel, FactorAttributes):
    """The global mean plus a user bias and an item bias, each a damped mean of residuals.

        prediction = mu + b_u + b_i
        b_u = sum(r - mu - b_i) / (baseline_damping + n_u), and likewise b_i

    Args:
        baseline_damping: Shrinks each bias toward zero: one number, or a pair for users and items.
        scale, seed, threads, progress: As for every `RatingModel`.

    Example:
        >>> model = lt.Baseline().fit(lt.datasets.synthetic(50, 30, 600))
        >>> 1 <= model.predict(7, 12) <= 5
        True
    """

    baseline_damping: Amounts = setting(checks.amounts, DAMPING)

    takes_weights = True

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        return Trained(*loop.run(BaselineTrainer(data, self.baseline_damping), data.count))
