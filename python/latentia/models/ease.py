"""EASE: each item as a linear function of other items."""

from dataclasses import dataclass, replace

from latentia.checks import settings as checks
from latentia.checks.settings import setting
from latentia.models.base.list_model import ListModel, point_out_unusable_times
from latentia.scoring.item_weights import Discount
from latentia.training.data import TrainingData
from latentia.training.ease import defaults
from latentia.training.ease.regressions import derive_config, fit_item_weights
from latentia.training.ease.tuning import adjusted, tune
from latentia.training.history import History
from latentia.training.loop import Loop, Trained
from latentia.training.trials.lists import has_times


@dataclass(kw_only=True, eq=False, repr=False)
class EASE(ListModel):
    """A ridge regression of each item on its neighbours (Steck 2019).

        G = X' diag(w) X
        B[N, i] = inv(G[N, N] + diag(penalty)) G[N, i]
        score(u, i) = sum(h_uj B[j, i] for j in u's history)

    `X` is users by items, with 1 for each interaction or rating. The neighbours `N` of item i are
    those with the highest `G[j, i] / sqrt(G[j, j])`, of the items that share a user with it.

    A new user or interaction counts at once. A new item has no weights until the next `fit`.

    Args:
        regularization: The penalty of every weight, with `w = 1` and `h = 1` as in the paper. By
            default the penalty grows with `G[j, j]`, `w` falls with a history's length and age,
            and `h` is lower for a rating below the mean and, without times, for a popular item.
            That penalty is checked on held-out rows. The weights of interactions do not count.
        neighbors: The most items in a regression. With as many as there are other items, `B` is
            the paper's closed form, whose memory grows with the square of the catalogue. By
            default 80 to 300, by the item's count.
        seed, threads, progress: As for every `Model`. The seed only picks the held-out rows.

    Example:
        >>> orders = lt.Interactions([1, 1, 2, 2, 3], ["tea", "milk", "tea", "milk", "jam"])
        >>> lt.EASE().fit(orders).recommend_for(["tea"], n=1).items.tolist()
        ['milk']
    """

    regularization: float | None = setting(checks.amount)
    neighbors: int | None = setting(checks.neighbors)

    scores_from_histories = True

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        times = data.histories.pairs.times
        config = derive_config(data, self.regularization, self.neighbors, times)
        if self.regularization is not None:
            return Trained(fit_item_weights(data, config, None, loop), History(), config)
        point_out_unusable_times(data)
        # A low rating is weaker evidence of taste. Repeats of an interaction add no evidence.
        weighting = data.weighting() if data.scale else None
        chosen = tune(data, self.neighbors, weighting, self.seed)
        scorer = fit_item_weights(data, config := adjusted(config, chosen), weighting, loop)
        if not has_times(data):
            scorer = replace(scorer, discount=Discount.of(data.histories, defaults.DISCOUNT))
        return Trained(scorer, History(), config, data.choices(chosen))
