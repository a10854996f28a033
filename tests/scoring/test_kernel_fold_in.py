"""`recommend_for` and `update` against the reference's ridge solve."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import latentia as lt
import replay
from reference import baseline, factorization, knn, koren, ridge
from reference.algebra import add, dot
from reference.ratings import by_item, by_user, generate, weights_for

USERS, ITEMS = 12, 90
RATINGS = generate(USERS, ITEMS, 0.3, 0)
WIDE = (-1000, 1000)
"""A scale that clips nothing."""
PENALTY, BIAS_PENALTY, DAMPING = (0.11, 0.23), (0.37, 0.05), (2, 1)
PLAIN = {"epochs": 4, "learning_rate": 0.02, "init_scale": 0.3, "regularization": PENALTY}
STOPPING = 1 / (4 * 0.02)
"""The penalty that stands for stopping after these epochs at this rate."""
BIASED = PLAIN | {"bias_regularization": BIAS_PENALTY}
MODELS = {
    "regularized": (lt.RegularizedMF, PLAIN),
    "pmf": (lt.PMF, PLAIN | {"regularization": (1.1, 2.3)}),
    "biased": (lt.BiasedMF, BIASED),
    "by_user": (lt.BiasedMF, BIASED | {"step": "user", "regularization": (1.1, 0.23)}),
    "batch": (lt.BiasedMF, BIASED | {"step": "batch", "regularization": (1.1, 2.3)}),
    "svdpp": (lt.SVDpp, BIASED),
    "integrated": (lt.IntegratedModel, BIASED | {"neighbors": 20, "baseline_damping": DAMPING}),
}
SIZES = [(3, 1), (3, 5), (3, 6), (13, 9), (13, 11), (27, 2), (27, 18), (27, 22), (21, 85), (8, 40)]
"""Factors and ratings. Up to two thirds of the padded width, the dual system is solved."""
SEEDS = st.integers(0, 2**16)
LEVELS = st.sampled_from(replay.LEVELS)
models = pytest.mark.parametrize("name", MODELS)


def fit(name, factors, ratings=RATINGS):
    kind, chosen = MODELS[name]
    return kind(**chosen, factors=factors, scale=WIDE).fit(replay.as_ratings(ratings))


def history(count, seed, among=ITEMS):
    random = Random(seed)
    return [(j, random.randint(1, 10) / 2) for j in random.sample(range(among), count)]


def swapped(m):
    return replace(m, b_user=m.b_item, b_item=m.b_user, p=m.q, q=m.p)


def solve(name, m, rated, side=0, fitted=None, weights=None):
    """A row's bias and factors. For an item (side 1), `m` is swapped."""
    kind, chosen = MODELS[name]
    once = name in [("pmf", "by_user", "batch"), ("pmf", "batch")][side]
    charges, centre = 1 if once else sum(weights or [1] * len(rated)), [0.0] * len(m.q[0])
    if kind in (lt.RegularizedMF, lt.PMF):
        # With no biases, a penalty around zero would lose what all rows have in common.
        centre = np.mean(m.p if fitted is None else (fitted.p, fitted.q)[side], 0).tolist()
    if side == 0 and m.y[0]:
        for j, _ in rated:
            centre = add(centre, m.y[j], len(rated) ** -0.5)
    return ridge.fold_in(
        [m.q[j] for j, _ in rated],
        [r - m.mu - m.b_item[j] for j, r in rated],
        charges * chosen["regularization"][side] + STOPPING,
        charges * BIAS_PENALTY[side] + STOPPING if "bias_regularization" in chosen else None,
        centre,
        weights,
    )


def guest_deviations(rated, ratings=RATINGS):
    mu, _, b_item = baseline.fit(ratings, DAMPING)
    bias = baseline.damped_mean(rated, mu, b_item, DAMPING[0])
    estimates = [mu + bias + b for b in b_item]
    return estimates, [(j, r - estimates[j]) for j, r in rated]


def predictions(name, model, m, rated, ratings=RATINGS):
    """For every item, of a user who is solved for from these ratings."""
    h = [0.0] * len(m.q)
    if name == "integrated":
        fixed = koren.Fixed([guest_deviations(rated, ratings)[1]], replay.neighbor_sets(model))
        h = [sum(term for _, term in koren.contributions(m, fixed, 0, i)) for i in range(len(h))]
    bias, factors = solve(name, m, [(j, r - h[j]) for j, r in rated])
    return [m.mu + bias + m.b_item[i] + dot(factors, m.q[i]) + h[i] for i in range(len(h))]


def check_list(model, rated, expected):
    found = model.recommend_for(dict(rated), ITEMS)
    assert sorted(found.items) == sorted(set(range(ITEMS)) - set(dict(rated)))
    assert (np.diff(found.scores) <= 0).all()
    np.testing.assert_allclose(found.scores, np.take(expected, found.items), atol=2e-4)


@models
@pytest.mark.parametrize("level", replay.LEVELS)
def test_recommend_for(name, level):
    for factors, count in SIZES:
        model, rated = fit(name, factors), history(count, count)
        with replay.simd_level(level):
            check_list(model, rated, predictions(name, model, replay.parameters(model), rated))


@models
@settings(max_examples=8)
@given(st.sampled_from(SIZES), st.sampled_from([2 * replay.THIN, 3]), SEEDS, LEVELS)
def test_update_solves_a_user_on_all_their_ratings(name, size, user, seed, level):
    # Every item is well rated, so that only the user moves.
    dense = generate(2 * replay.THIN, 24, 0.9, 0)
    model, new = fit(name, size[0], dense), history(min(size[1], 24), seed, 24)
    before = replay.parameters(model)
    with replay.simd_level(level):
        model.update(replay.as_ratings([(user, j, r) for j, r in new]))
    old = {j: r for u, j, r in dense if u == user}
    assume(old | dict(new) != old)
    rated = list((old | dict(new)).items())
    actual, after = model.predict(user, range(24), clip=False), replay.parameters(model)
    np.testing.assert_allclose(actual, predictions(name, model, before, rated, dense), atol=2e-4)
    assert (after.b_item, after.q, after.p[:3]) == (before.b_item, before.q, before.p[:3])


@pytest.mark.parametrize("name", [name for name in MODELS if name != "integrated"])
@settings(max_examples=5)
@given(st.sampled_from([3, 13]), st.integers(1, USERS), st.sampled_from([ITEMS, 5]), SEEDS)
def test_update_solves_a_new_or_thin_item_and_then_its_raters(name, factors, count, item, seed):
    model, new = fit(name, factors), [(u, item, r) for u, r in history(count, seed, USERS)]
    m, fitted = replay.parameters(model), replay.parameters(model)
    model.update(replay.as_ratings(new))
    ratings = [(*pair, r) for pair, r in {(u, i): r for u, i, r in RATINGS + new}.items()]
    if item == ITEMS:
        biased = "bias_regularization" in MODELS[name][1]
        m.q.append([0.0] * factors if biased else np.mean(m.q, 0).tolist())
        m.b_item.append(0.0)
        m.y.append([0.0] * len(m.y[0]))
    changed = [u for u, _, r in new if (u, item, r) not in RATINGS]
    assume(changed)

    def solve_item_and_raters():
        m.b_item[item], m.q[item] = solve(name, swapped(m), by_item(ratings)[item], 1, fitted)
        for u in changed:
            m.b_user[u], m.p[u] = solve(name, m, by_user(ratings)[u], 0, fitted)

    # Every user is well known here. An item that is not takes two rounds.
    before = len(by_item(RATINGS)[item]) if item < ITEMS else 0
    for _ in range(2 if before < 0.75 * len(by_item(ratings)[item]) else 1):
        solve_item_and_raters()
    pairs = [(u, i) for u in range(USERS) for i in (0, 1, item)]
    expected = [factorization.predict(m, u, i) for u, i in pairs]
    actual = model.predict(*zip(*pairs, strict=True), clip=False)
    np.testing.assert_allclose(actual, expected, atol=2e-4)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "integrated"])
@pytest.mark.parametrize("level", replay.LEVELS)
@pytest.mark.parametrize(("factors", "count"), [(3, 1), (13, 5), (3, 20)])
def test_update_solves_a_user_by_their_weights_in_the_unit_of_the_fit(name, level, factors, count):
    dense, rated = generate(2 * replay.THIN, 24, 0.9, 0), history(count, count, 24)
    kind, chosen = MODELS[name]
    model = kind(**chosen, factors=factors, scale=WIDE)
    model.fit(replay.as_ratings(dense, 50 * np.array(weights_for(dense, 0))))
    m, weights = replay.parameters(model), [0.3 + n % 4 for n in range(count)]
    with replay.simd_level(level):
        model.update(replay.as_ratings([(99, *each) for each in rated], 50 * np.array(weights)))
    bias, p = solve(name, m, rated, weights=weights)
    expected = [m.mu + bias + m.b_item[i] + dot(p, m.q[i]) for i in range(24)]
    np.testing.assert_allclose(model.predict(99, range(24), clip=False), expected, atol=2e-4)


def test_the_baseline_with_weights():
    weights = weights_for(RATINGS, 0)
    m = replay.parameters(
        lt.Baseline(baseline_damping=DAMPING).fit(replay.as_ratings(RATINGS, weights))
    )
    mu, b_user, b_item = baseline.fit_weighted(RATINGS, weights, DAMPING)
    np.testing.assert_allclose([m.mu, *m.b_user, *m.b_item], [mu, *b_user, *b_item], atol=1e-5)


@pytest.mark.parametrize("count", [1, 6, 40])
def test_a_guest_of_the_baseline_and_of_knn(count):
    chosen, rated = {"baseline_damping": DAMPING, "scale": WIDE}, history(count, 1)
    data, (estimates, own) = replay.as_ratings(RATINGS), guest_deviations(rated)
    check_list(lt.Baseline(**chosen).fit(data), rated, estimates)

    chosen |= {"neighbors": 3, "shrinkage": 5, "damping": 0.2}
    deviations = baseline.deviations(RATINGS, *baseline.fit(RATINGS, DAMPING))
    users, items = by_user(deviations), by_item(deviations)

    def predicted(i, row, voters):
        return estimates[i] + sum(term for _, term in knn.contributions(row, voters, 3, 0.2))

    rows = [{j: knn.similarity(item, items[j], "baseline", 5) for j, _ in own} for item in items]
    expected = [predicted(i, rows[i], own) for i in range(ITEMS)]
    check_list(lt.ItemKNN(**chosen).fit(data), rated, expected)
    row = [knn.similarity(own, user, "baseline", 5) for user in users]
    expected = [predicted(i, row, items[i]) for i in range(ITEMS)]
    check_list(lt.UserKNN(**chosen).fit(data), rated, expected)


@pytest.mark.parametrize("count", [2, 40])
def test_a_guest_of_bayesian_mf_has_the_learned_prior(count):
    model = lt.BayesianMF(factors=3, epochs=20, scale=WIDE).fit(replay.as_ratings(RATINGS))
    m, rated = replay.parameters(model), history(count, 2)
    mean, root, noise, weights = replay.learned_prior(model)
    mean = mean + sum(np.array(m.y[j]) for j, _ in rated) / count**0.5
    design = [[weights[j] ** 0.5 * x for x in (1.0, *m.q[j])] for j, _ in rated]
    targets = [weights[j] ** 0.5 * (r - m.mu - m.b_item[j]) for j, r in rated]
    precision = np.linalg.inv(root @ root.T).tolist()
    w, _ = ridge.posterior(design, targets, noise**-2, mean.tolist(), precision)
    check_list(model, rated, [m.mu + w[0] + m.b_item[i] + dot(w[1:], m.q[i]) for i in range(ITEMS)])
