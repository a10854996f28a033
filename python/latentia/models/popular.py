"""The list that others have to beat."""

from dataclasses import dataclass

from latentia.models.base.list_model import ListModel, point_out_unusable_times
from latentia.scoring.popularity import Popularity
from latentia.training.data import TrainingData
from latentia.training.history import History
from latentia.training.loop import Loop, Trained


@dataclass(kw_only=True, eq=False, repr=False)
class Popular(ListModel):
    """The most popular items, by number of users. With times, recent users count more.

        score = n_i (recent_i + 3) / (n_i + 3)

    `n_i` is the item's number of users. `recent_i` counts them with an exponential decay, whose
    half-life is 2.5% of all rows, and is scaled to the same total. Without times it is `n_i`.

    Args:
        seed, threads, progress: As for every `Model`. Nothing here is random.

    Example:
        >>> orders = lt.Interactions(["ann", "bo", "bo"], ["tea", "tea", "jam"])
        >>> lt.Popular().fit(orders).recommend("someone new").items.tolist()
        ['tea', 'jam']
    """

    def _train(self, data: TrainingData, loop: Loop) -> Trained:
        point_out_unusable_times(data)
        return Trained(Popularity.of(data.histories), History())
