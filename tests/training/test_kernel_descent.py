"""Every kernel of gradient descent against the reference, from the same start in the same order."""

from dataclasses import fields, replace
from itertools import groupby
from math import inf, log, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import replay
from cases import WITH_MEAN
from reference import baseline, factorization, koren
from reference.parameters import Settings
from reference.ratings import by_item, by_user, generate, weights_for

SEEDS = st.integers(0, 2**16)
SMALL = st.builds(generate, st.integers(1, 12), st.integers(1, 12), st.floats(0.1, 1), SEEDS)
LARGER = st.builds(generate, st.integers(8, 20), st.integers(8, 20), st.floats(0.1, 0.7), SEEDS)
RATE = st.sampled_from([0.02, 0.011, 0.004])
PENALTY = st.sampled_from([0.3, 0.05, 0.9, 0.0])
OPTIONAL = {
    "bias_learning_rate": RATE,
    "bias_regularization": PENALTY | st.tuples(PENALTY, PENALTY),
    "implicit_learning_rate": RATE,
    "implicit_regularization": PENALTY,
    "neighbor_learning_rate": RATE | st.tuples(RATE, RATE),
    "neighbor_regularization": PENALTY | st.tuples(PENALTY, PENALTY),
    "decay": st.sampled_from([0.7, "linear", 1]),
    "hogwild": st.booleans(),
}
REQUIRED = {
    "epochs": st.integers(2, 4),
    "learning_rate": RATE,
    "regularization": st.tuples(PENALTY, PENALTY) | PENALTY,
    "factors": st.sampled_from(replay.FACTORS),
    "init": st.sampled_from(["normal", "uniform", "mean"]),
    "init_scale": st.sampled_from([0.2, 0.05]),
    "neighbors": st.sampled_from([9, 3, 1, 17]),
    "baseline_damping": st.sampled_from([(2, 1), (0.5, 4)]),
    "seed": SEEDS,
}
PLAIN = [lt.BasicMF, lt.RegularizedMF, lt.BiasedMF]
KOREN = [lt.SVDpp, lt.NeighborhoodModel, lt.IntegratedModel]
levels = pytest.mark.parametrize("level", replay.LEVELS)


def applicable(kind, table):
    return {name: table[name] for name in table if name in {each.name for each in fields(kind)}}


def literal_settings(kind):
    return st.fixed_dictionaries(applicable(kind, REQUIRED), optional=applicable(kind, OPTIONAL))


def pair(value):
    return value if isinstance(value, tuple) else (value, value)


def meaning(kind, chosen):
    """A rate and a penalty stand for each prefixed setting that is not given."""
    rate, penalty = chosen["learning_rate"], pair(chosen.get("regularization", 0.0))
    biased = kind is lt.BiasedMF or kind in KOREN
    return Settings(
        rate,
        penalty,
        chosen.get("bias_learning_rate", rate) if biased else 0.0,
        pair(chosen.get("bias_regularization", penalty)),
        chosen.get("implicit_learning_rate", rate),
        chosen.get("implicit_regularization", penalty[1]),
        pair(chosen.get("neighbor_learning_rate", rate)),
        pair(chosen.get("neighbor_regularization", penalty[1])),
        chosen.get("momentum", 0.0),
        0.0 if kind is lt.NMF else -inf,
    )


def close(actual, expected, name):
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=3e-6, err_msg=name)


def check(kind, chosen, ratings, level, stripes=None, viewed=(), weights=None):
    if chosen.get("step") == "batch":  # It has no threads to race, and refuses `hogwild`.
        chosen = chosen | {"hogwild": False}
    model = kind(**chosen, threads=1)
    others = {"interactions": lt.Interactions(*zip(*viewed, strict=True))} if viewed else {}
    others |= {"sample_weight": [7 * weight for weight in weights]} if weights else {}
    with replay.simd_level(level):
        recording = replay.record(model, ratings, stripes, **others)
        pairs = [(u, i) for u in range(len(recording.start.p)) for i in model.item_ids_[:4]]
        predicted = model.predict(*zip(*pairs, strict=True), clip=False)
    m, step = recording.start, chosen.get("step", "rating")
    centre = np.average([r for _, _, r in ratings], weights=weights) if kind in WITH_MEAN else 0
    assert m.logistic == ("loss" in chosen)
    assert m.mu == pytest.approx(log(centre / (1 - centre)) if m.logistic else centre)
    assert len(recording.orders) == len(model.history_) == chosen["epochs"]

    values = {(u, i): r for u, i, r in ratings}
    by_pair = dict(zip(values, weights, strict=True)) if weights else {}
    users, items, velocity = by_user(ratings), by_item(ratings), factorization.at_rest(m)
    once = kind is lt.PMF or step != "rating", kind is lt.PMF or step == "batch"
    if kind in KOREN:
        estimates = baseline.fit(ratings, chosen.get("baseline_damping", (1, 1)))
        rated = by_user(baseline.deviations(ratings, *estimates))
        for u, i in set(viewed) - set(values):
            rated[u].append((i, None))
        fixed = koren.Fixed(rated, replay.neighbor_sets(model))

    for number, order in enumerate(recording.orders):
        s = meaning(kind, chosen).decayed(chosen.get("decay", 1), number, chosen["epochs"])
        s = replace(s, weights=by_pair)
        assert step == "batch" or sorted(order) == sorted(values)
        visits, errors, penalty = [(u, i, values[u, i]) for u, i in order], [], 0.0
        if kind in KOREN:
            for u, i, r in visits:
                # Unlike the other penalties, that of `w` and `c` is gathered as the epoch runs.
                penalty += koren.neighbor_penalty(m, s, fixed, u, i)
                errors.append(koren.step(m, s, fixed, u, i, r))
            penalty += koren.implicit_penalty(m, s, fixed, ratings)
        elif step == "batch":
            errors = factorization.batch_step(m, s, ratings, velocity)
        elif step == "user":
            for u, _ in groupby(u for u, _ in order):
                errors += factorization.user_step(m, s, u, users[u])
        elif kind is lt.PMF:
            for u, i, r in visits:
                errors.append(factorization.pmf_step(m, s, u, i, r, len(users[u]), len(items[i])))
        else:
            errors = [factorization.rating_step(m, s, *rating) for rating in visits]
        pulls = np.multiply(errors, [s.weight(*visited) for visited in order or values])
        squared, history = pulls @ errors, model.history_
        penalty += factorization.penalty(m, s, ratings, once)
        close(history.loss[number], squared + penalty, "loss")
        close(history.train_rmse[number], sqrt(squared / len(ratings)), "RMSE")
        close(history.train_mae[number], sum(map(abs, pulls)) / len(ratings), "MAE")

    actual = replay.parameters(model)
    for name in ["b_user", "b_item", "q", *(["y", "w", "c"] if kind in KOREN else ["p"])]:
        close(getattr(actual, name), getattr(m, name), name)
    if kind in KOREN:
        close(actual.p, [koren.z(m, fixed, u) for u in range(len(users))], "z")
        close(predicted, [koren.predict(m, fixed, u, i) for u, i in pairs], "predictions")
    else:
        close(predicted, [factorization.predict(m, u, i) for u, i in pairs], "predictions")


@levels
@pytest.mark.parametrize("kind", [*PLAIN, lt.PMF, lt.NMF, *KOREN])
@settings(max_examples=12)
@given(data=st.data(), ratings=SMALL)
def test_steps_by_rating(level, kind, data, ratings):
    check(kind, data.draw(literal_settings(kind)), ratings, level)


@levels
@pytest.mark.parametrize("stripes", [2, 4, 8])
@settings(max_examples=10)
@given(
    data=st.data(), kind=st.sampled_from([lt.BiasedMF, lt.PMF, lt.NMF, *PLAIN[:2]]), ratings=LARGER
)
def test_steps_on_a_grid(level, stripes, data, kind, ratings):
    check(kind, data.draw(literal_settings(kind)), ratings, level, stripes)


@levels
@pytest.mark.parametrize("kind", PLAIN)
@settings(max_examples=8)
@given(data=st.data(), ratings=SMALL)
def test_steps_by_user(level, kind, data, ratings):
    check(kind, data.draw(literal_settings(kind)) | {"step": "user"}, ratings, level)


@levels
@pytest.mark.parametrize("kind", PLAIN)
@settings(max_examples=8)
@given(data=st.data(), ratings=SMALL, momentum=st.sampled_from([0.6, 0.0, 0.3]))
def test_batch_steps(level, kind, data, ratings, momentum):
    chosen = data.draw(literal_settings(kind)) | {"step": "batch", "momentum": momentum}
    check(kind, chosen, ratings, level)


@levels
@pytest.mark.parametrize("step", ["rating", "user", "batch"])
@settings(max_examples=8)
@given(data=st.data(), ratings=LARGER)
def test_steps_of_the_logistic_loss(level, step, data, ratings):
    chosen = data.draw(literal_settings(lt.BiasedMF)) | {"step": step, "loss": "logistic"}
    check(
        lt.BiasedMF,
        chosen,
        [(u, i, float(n % 3 > 0)) for n, (u, i, _) in enumerate(ratings)],
        level,
    )


@levels
@settings(max_examples=8)
@given(data=st.data(), ratings=LARGER)
def test_interactions_count_in_the_implicit_term_and_take_no_step(level, data, ratings):
    viewed = data.draw(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=5))
    check(lt.SVDpp, data.draw(literal_settings(lt.SVDpp)), ratings, level, viewed=viewed)


@levels
@pytest.mark.parametrize(
    ("kind", "own"),
    [
        *((kind, {}) for kind in [*PLAIN, lt.PMF, lt.NMF, lt.SVDpp]),
        *((kind, {"step": step}) for kind in PLAIN[1:] for step in ["user", "batch"]),
        *(
            (lt.BiasedMF, {"step": step, "loss": "logistic"})
            for step in ["rating", "user", "batch"]
        ),
    ],
)
@settings(max_examples=4)
@given(data=st.data(), ratings=LARGER, seed=SEEDS)
def test_steps_with_weights(level, kind, own, data, ratings, seed):
    if "loss" in own:
        ratings = [(u, i, float(n % 3 > 0)) for n, (u, i, _) in enumerate(ratings)]
    stripes = None if "step" in own or kind is lt.SVDpp else data.draw(st.sampled_from([1, 4]))
    viewed = [(u, 3 * u % 8) for u in range(seed % 8)] if kind is lt.SVDpp else ()
    chosen = data.draw(literal_settings(kind)) | own
    check(kind, chosen, ratings, level, stripes, viewed, weights_for(ratings, seed))


DISTINCT = {
    "epochs": 3,
    "learning_rate": 0.02,
    "regularization": (0.3, 0.1),
    "bias_learning_rate": 0.03,
    "bias_regularization": (0.5, 0.7),
    "implicit_learning_rate": 0.015,
    "implicit_regularization": 0.2,
    "neighbor_learning_rate": (0.025, 0.01),
    "neighbor_regularization": (0.4, 0.8),
    "neighbors": 11,
    "baseline_damping": (2, 1),
    "decay": 0.8,
    "init": "normal",
    "init_scale": 0.2,
}
"""No two settings are equal, so none can be taken for another."""
KERNELS = {
    "rating": (lt.BiasedMF, {}),
    "user": (lt.BiasedMF, {"step": "user"}),
    "batch": (lt.BiasedMF, {"step": "batch", "momentum": 0.5}),
    "runs": (lt.IntegratedModel, {}),
}


@levels
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("hogwild", [False, True])
def test_every_row_length(level, kernel, hogwild):
    kind, own = KERNELS[kernel]
    for factors in replay.FACTORS:
        chosen = applicable(kind, DISTINCT) | own | {"factors": factors, "hogwild": hogwild}
        check(kind, chosen, generate(6, 6, 0.5, factors), level)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("hogwild", [False, True])
def test_more_rows_and_ratings_than_one_job_takes(kernel, hogwild):
    kind, own = KERNELS[kernel]
    chosen = DISTINCT | {"factors": 2, "epochs": 2, "hogwild": hogwild}
    chosen |= {"learning_rate": 0.002, "bias_learning_rate": 0.001}
    shape = (300, 28, 0.5) if kernel == "rating" else (140, 24, 0.35)
    check(kind, applicable(kind, chosen) | own, generate(*shape, 1), replay.LEVELS[0])
