"""`Recommender`'s fit: its terms, and the mix of them that suits held-out rows best."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.scorer import Blend, Fitting, Mix
from latentia.blend.terms import SETTINGS, TERMS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles
from latentia.scoring.lists import Request
from latentia.training.data import TrainingData
from latentia.training.loop import Loop
from latentia.training.trials.list_quality import ndcg
from latentia.training.trials.lists import ListTrial, list_trial
from latentia.training.trials.search import climb


def fit_terms(data: TrainingData, fitting: Fitting) -> Blend:
    """The blend has no mix yet."""
    start, terms = data.start, []
    earlier = {type(t): t.part for t in cast(Blend, start.scorer).terms} if start else {}
    for kind in TERMS:
        own = replace(start, scorer=part) if start and (part := earlier.get(kind)) else None
        terms.append(kind.fit(replace(data, start=own), fitting))
    return Blend(data.histories, tuple(filter(None, terms)), {})


def choose_mix(data: TrainingData, given: Mix, seed: int) -> Mix:
    """The settings that are not given, by the NDCG of lists for held-out rows."""
    start = {name: float(given.get(name, setting.start)) for name, setting in SETTINGS.items()}
    if data.start and data.start.choices:
        # A setting moves only for a clear gain, so starting from the last mix keeps lists steady.
        start = start | cast(Blend, data.start.scorer).mix | given
        if not data.start.is_check_due:
            return start
    ladders = {
        n: sorted({*map(float, s.ladder), start[n]}) for n, s in SETTINGS.items() if n not in given
    }
    if not ladders or (trial := list_trial(data, np.random.default_rng(seed))) is None:
        return start
    threads, users, length = data.threads, trial.users, defaults.TRIAL_LENGTH
    unmixed = fit_terms(trial.data, Fitting(seed, Loop(), defaults.TRIAL_EPOCHS))

    def shape(mix: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
        return tuple((name, value) for name, value in mix.items() if SETTINGS[name].reshapes)

    @cache
    def shaped(*settings: tuple[str, float]) -> Blend:
        return unmixed.with_mix(start | dict(settings), threads)

    # Whatever the mix, its best items are among the most personal or the most general ones.
    ends = (
        {n: rungs[at] for n, rungs in ladders.items() if SETTINGS[n].is_general} for at in (0, -1)
    )
    shortlist = _shortlist([replace(shaped(*shape(start)), mix=start | end) for end in ends], trial)

    @cache
    def term_scores(number: int, *settings: tuple[str, float]) -> Doubles:
        blend = shaped(*settings)
        forms = blend.forms(users, threads, only=[blend.terms[number]])
        return kernels.personal_scores(forms, shortlist, threads)

    def quality(mix: Mapping[str, float]) -> Doubles:
        blend, scores = (
            replace(shaped(*shape(mix)), mix=dict(mix)),
            np.zeros(len(shortlist.columns)),
        )
        weights = [term.weight(blend.mix) for term in blend.terms]
        for number, weight in enumerate(weights):
            if weight:
                scores += weight * term_scores(number, *shape(mix))
        others = [term for term, weight in zip(blend.terms, weights, strict=True) if weight is None]
        kernels.finish_scores(blend.forms(users, threads, only=others), shortlist, scores, threads)
        how = data.sizes[1], kernels.ANYTHING, length, threads
        return ndcg(kernels.top_of_pairs(shortlist, scores, *how)[0], trial.relevant, length)

    return climb(start, ladders, quality, defaults.TRIAL_CAUTION, rounds=2)


def _shortlist(blends: list[Blend], trial: ListTrial) -> Sparse:
    """For each user, the unseen items that any of some blends puts near the top."""
    data = trial.data
    request = Request(trial.users, min(4 * defaults.TRIAL_LENGTH, data.sizes[1]), data.histories)
    found: Codes = np.sort(np.hstack([blend.rank(request, data.threads)[0] for blend in blends]))
    found[:, 1:][found[:, 1:] == found[:, :-1]] = UNKNOWN
    return Sparse.of_lists(found)
