"""The reference's steps against finite differences of its objectives.

Taken from one point, the steps of an epoch add up to minus half the gradient, times the rates.
"""

from copy import deepcopy
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import baseline, factorization, koren, ridge, train_regularized_mf
from reference.algebra import dot
from reference.parameters import Parameters, Settings
from reference.ratings import by_item, by_user, generate

S = Settings(0.02, (0.3, 0.1), 0.03, (0.5, 0.7), 0.015, 0.2, (0.025, 0.01), (0.4, 0.8))
few = settings(max_examples=5)
SEEDS = st.integers(0, 2**16)
USERS, ITEMS = 3, 4


def problem(seed, factors=2):
    random = Random(seed)

    def matrix(rows, columns):
        return [[random.gauss(0, 0.5) for _ in range(columns)] for _ in range(rows)]

    biases = matrix(1, USERS)[0], matrix(1, ITEMS)[0]
    vectors = (matrix(rows, factors) for rows in (USERS, ITEMS, ITEMS))
    m = Parameters(3.0, *biases, *vectors, matrix(ITEMS, ITEMS), matrix(ITEMS, ITEMS))
    return m, generate(USERS, ITEMS, 0.5, seed)


def cells(m, s):
    """Each parameter as its list, its position in that, and its rate."""
    groups = [([m.b_user, m.b_item], s.bias_rate), (m.p + m.q, s.rate), (m.y, s.implicit_rate)]
    groups += zip((m.w, m.c), s.neighbor_rate, strict=True)
    return [(row, n, rate) for rows, rate in groups for row in rows for n in range(len(row))]


def slope(function, row, n):
    old, h = row[n], 1e-5
    row[n] = old + h
    above = function()
    row[n] = old - h
    below = function()
    row[n] = old
    return (above - below) / (2 * h)


def check(m, s, objective, step, arguments):
    moved = []
    for each in arguments:
        copy = deepcopy(m)
        step(copy, s, *each)
        moved.append([row[n] for row, n, _ in cells(copy, s)])
    for (row, n, rate), ends in zip(cells(m, s), zip(*moved, strict=True), strict=True):
        total = sum(end - row[n] for end in ends)
        assert total == pytest.approx(-rate / 2 * slope(objective, row, n), abs=1e-8)


@few
@given(SEEDS)
def test_steps_by_rating(seed):
    m, ratings = problem(seed)
    check(m, S, lambda: factorization.objective(m, S, ratings), factorization.rating_step, ratings)


@few
@given(SEEDS)
def test_pmf_charges_each_vector_once(seed):
    (m, ratings), s = problem(seed), replace(S, bias_rate=0.0)
    users, items = by_user(ratings), by_item(ratings)
    steps = [(u, i, r, len(users[u]), len(items[i])) for u, i, r in ratings]
    once = True, True
    check(m, s, lambda: factorization.objective(m, s, ratings, once), factorization.pmf_step, steps)


@few
@given(SEEDS)
def test_steps_by_user_charge_users_once(seed):
    m, ratings = problem(seed)
    steps, step = enumerate(by_user(ratings)), factorization.user_step
    check(m, S, lambda: factorization.objective(m, S, ratings, (True, False)), step, steps)


@few
@given(SEEDS)
def test_a_batch_step_charges_each_vector_once(seed):
    m, ratings = problem(seed)
    steps, step = [(ratings, factorization.at_rest(m))], factorization.batch_step
    check(m, S, lambda: factorization.objective(m, S, ratings, (True, True)), step, steps)


def test_momentum_repeats_a_share_of_the_last_step():
    m, ratings = problem(0)
    velocity, points = factorization.at_rest(m), [deepcopy(m)]
    for s in S, Settings(momentum=0.6):
        factorization.batch_step(m, s, ratings, velocity)
        points.append(deepcopy(m))
    for a, b, c in zip(*([row[n] for row, n, _ in cells(p, S)] for p in points), strict=True):
        assert c - b == pytest.approx(0.6 * (b - a))


@pytest.mark.parametrize(
    ("factors", "neighbors"), [(2, 0), (0, 2), (2, 2)], ids=["svdpp", "neighborhood", "integrated"]
)
@few
@given(SEEDS)
def test_korens_steps(factors, neighbors, seed):
    m, ratings = problem(seed, factors)
    rated = by_user(baseline.deviations(ratings, *baseline.fit(ratings, (1, 1))))
    similar = [[(i + n + 1) % ITEMS for n in range(neighbors)] for i in range(ITEMS)]
    fixed = koren.Fixed(rated, similar)
    steps = [(fixed, *rating) for rating in ratings]
    check(m, S, lambda: koren.objective(m, S, fixed, ratings), koren.step, steps)


@few
@given(SEEDS)
def test_the_baseline_is_a_minimum(seed):
    ratings, s = generate(USERS, ITEMS, 0.5, seed), Settings(bias_penalty=(2, 0.5))
    m = Parameters(*baseline.fit(ratings, s.bias_penalty), [[]] * USERS, [[]] * ITEMS)
    for row, n, _ in cells(m, s):
        assert abs(slope(lambda: factorization.objective(m, s, ratings, (1, 1)), row, n)) < 1e-7


@few
@given(SEEDS)
def test_a_fold_in_is_a_minimum(seed):
    m, _ = problem(seed, 3)
    targets, centre = m.b_item, m.p[0]
    bias, factors = ridge.fold_in(m.q, targets, 0.3, 0.7, centre)
    w = [bias, *factors]

    def objective():
        errors = [t - w[0] - dot(w[1:], q) for t, q in zip(targets, m.q, strict=True)]
        away = [p - c for p, c in zip(w[1:], centre, strict=True)]
        return dot(errors, errors) + 0.7 * w[0] ** 2 + 0.3 * dot(away, away)

    assert max(abs(slope(objective, w, n)) for n in range(len(w))) < 1e-7


def test_the_training_loop_recovers_a_product():
    ratings = [(u, i, (1 + u / 4) * (1 + i / 5)) for u in range(5) for i in range(6)]
    m, curve = train_regularized_mf(ratings, 100, factors=1, learning_rate=0.05, regularization=0)
    assert len(curve) == 100
    assert curve[-1] < 1e-6 < 1 < curve[0]
    assert factorization.predict(m, 4, 5) == pytest.approx(4)
