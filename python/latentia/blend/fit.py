"""`Recommender`'s fit: its terms, and for each question the mix that suits held-out rows best."""

from dataclasses import replace
from typing import cast

import numpy as np

from latentia.blend import cases, defaults
from latentia.blend.likelihood import most_likely
from latentia.blend.scorer import Blend, Fitting, Mix
from latentia.blend.terms import SETTINGS, TERMS
from latentia.training.data import TrainingData
from latentia.training.loop import Loop
from latentia.training.trials.lists import has_times, list_trial


def fit_blend(given: Mix, fitting: Fitting) -> Blend:
    """The settings that are given hold for every question."""
    # The trial comes last, so that the memory which it leaves behind adds nothing to the peak.
    blend, usual, seed = fit_terms(fitting), _usual(given), fitting.seed
    mixes = fitting.of_sample(lambda sample: _fitted_mixes(sample.data, given, seed))
    mix = usual | mixes.get("new", {}) | given
    others = {
        question: mix | (mixes.get(question) or fades) | given
        for question, fades in _starts(blend).items()
    }
    return fitting.mixed(replace(blend, mixes=others), mix)


def fit_terms(fitting: Fitting) -> Blend:
    """The blend has no mix yet."""
    start = (data := fitting.data).start
    for kind in TERMS:
        old = fitting.earlier(kind)
        own = replace(start, scorer=old.part) if start and old and old.part else None
        if term := kind.fit(replace(data, start=own), fitting):
            fitting.terms.append(term)
    return Blend(data.histories, tuple(fitting.terms), {})


def _usual(given: Mix) -> Mix:
    return {name: float(given.get(name, setting.start)) for name, setting in SETTINGS.items()}


def _starts(blend: Blend) -> dict[str, Mix]:
    """The other questions that the data can tell apart, and the usual weights of their fades."""
    fades = {name for term in blend.terms for name in term.weight_names}
    return {
        question: {name: weight for name, weight in weights.items() if name in fades}
        for question, (needed, weights) in defaults.QUESTIONS.items()
        if needed is None or needed in fades
    }


def _fitted_mixes(data: TrainingData, given: Mix, seed: int) -> dict[str, Mix]:
    """By question. One that has too few cases is left out."""
    mixes: dict[str, Mix] = {}
    if data.start and data.start.choices:
        earlier = cast(Blend, data.start.scorer)
        mixes = {"new": earlier.mix, **(earlier.mixes or {})}
        if earlier.mixes and not data.start.is_check_due:
            return mixes
    random, threads, usual = np.random.default_rng(seed), data.threads, _usual(given)
    if (trial := list_trial(data, random, defaults.MOST_CASES)) is None:
        return mixes
    blend = fit_terms(
        Fitting(trial.data, seed, Loop(), defaults.TRIAL_EPOCHS, defaults.TRIAL_NEIGHBORS)
    )
    blend, home = blend.with_mix(usual, threads), cases.Cases(trial.users, trial.relevant)
    # Whatever the mix, its best items are among the most personal or the most general ones.
    general = {n: s.tried[-1] for n, s in SETTINGS.items() if s.is_general and n not in given}
    if usual.keys() - given and (
        mix := most_likely(blend, home, usual, given, [{}, general], threads)
    ):
        mixes["new"] = mix = _for_more_neighbors(mix, data) | given
        blend = blend.with_mix(mix, threads)
    shape = {name: blend.mix[name] for name in SETTINGS if SETTINGS[name].role == "shape"}
    starts, ends = _starts(blend), [{n: min(blend.mix[n], defaults.MIDDLE) for n in general}]
    has_baskets = "together" in starts["cart"]
    for question, fades in starts.items():
        if question == "cart":
            own = cases.carts(trial, has_baskets, random)
        elif question == "next":
            own = cases.next_steps(trial, has_baskets, random)
        else:
            own = cases.later_events(trial, random)
        own = own._replace(has_repeats="any" in starts and question != "cart")
        if mix := most_likely(blend, own, usual | shape | fades, given | shape, ends, threads):
            mixes[question] = mix
    return mixes


def _for_more_neighbors(mix: Mix, data: TrainingData) -> Mix:
    """The trial's few neighbours undersell those of the fit, most on large data without times.

    A lower share of the factors also makes lists several times as quick.
    """
    if has_times(data):
        return mix
    scale = np.clip((defaults.TRIAL_ENOUGH_PAIRS / data.count) ** 1.5, defaults.LEAST_ODDS, 1)
    odds, rest = float(scale) * mix["factor_share"], 1 - mix["factor_share"]
    return mix | {"factor_share": odds / (odds + rest)}
