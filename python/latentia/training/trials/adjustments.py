"""Checking the derived settings of `EASE` and `ImplicitMF` by the NDCG of held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from latentia import kernels
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import Doubles
from latentia.scoring.lists import Request
from latentia.scoring.scorer import Scorer
from latentia.training.data import TrainingData
from latentia.training.start import Adjustments
from latentia.training.trials.list_quality import ndcg
from latentia.training.trials.lists import list_trial
from latentia.training.trials.search import climb, sample_of_users

_LEAST_ROWS, _SHARE = 150_000, 0.1
"""A trial samples about this many rows, or this share of the data if that is more."""
_MOST_USERS, _LENGTH = 2000, 10
_SHORTLIST = 50
"""The catalogue is ranked only once. Other settings reorder this many of each user's best items."""

Fit = Callable[[Adjustments], Scorer]


class Ladder(NamedTuple):
    values: Sequence[float]
    caution: float
    """The gain, in standard errors, that a step needs."""


def choose_adjustments(
    data: TrainingData,
    prepare: Callable[[TrainingData, Adjustments], Fit],
    ladders: Mapping[str, Ladder],
    seed: int,
) -> Adjustments:
    """Keep the start's adjustments, or the defaults, unless others give clearly better lists.

    Args:
        prepare: Takes the trial's data and the adjustments that are tried first, and gives a quick
            fit on that data.
        ladders: By field of `Adjustments`, in the order that they are climbed.
    """
    first = data.start.choices.adjustments if data.start and data.start.choices else Adjustments()
    if data.start and not data.start.is_check_due:
        return first
    random = np.random.default_rng(seed)
    sample = sample_of_users(data, max(_LEAST_ROWS, int(_SHARE * data.count)), random)
    if (trial := list_trial(sample, random)) is None:
        return first
    some = np.sort(random.permutation(len(trial.users))[:_MOST_USERS])
    users, relevant = trial.users[some], trial.relevant.take(some)
    fit, items, threads = prepare(trial.data, first), data.sizes[1], data.threads
    request = Request(users, min(_SHORTLIST, items), trial.data.histories)
    lists = fit(first).rank(request, threads)[0]
    shortlist = Sparse.of_lists(np.sort(lists))

    def quality(settings: Mapping[str, Any]) -> Doubles:
        if settings == usual:
            return ndcg(lists, relevant, _LENGTH)
        pairs = users[shortlist.rows()], shortlist.columns
        scores = fit(replace(first, **settings)).score(*pairs, threads)
        best = kernels.top_of_pairs(shortlist, scores, items, kernels.ANYTHING, _LENGTH, threads)
        return ndcg(best[0], relevant, _LENGTH)

    chosen = usual = {name: getattr(first, name) or 0.0 for name in ladders}
    for name, (values, caution) in ladders.items():
        chosen = climb(chosen, {name: sorted({*values, chosen[name]})}, quality, caution)
    return replace(first, **cast(dict[str, Any], chosen))
