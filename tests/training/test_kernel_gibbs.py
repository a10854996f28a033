"""The Gibbs sampler: each conditional against the reference, and then the joint distribution.

Seeds are fixed. A statistic may be off by `LIMIT` standard errors, which chance all but rules out.
"""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

import replay
from latentia.kernels import GibbsSampler
from reference import bayesian
from reference.algebra import apply, dot
from reference.ratings import by_item, by_user, generate, weights_for
from replay_gibbs import ITEMS, USERS, Gibbs, hyperprior

LIMIT = 5
HYPER = hyperprior(2, 5)
RELAXATION = GibbsSampler.RELAXATION
ALPHA = 2.5
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def state(ratings, size, seed=0):
    """Two sides in which nothing is zero, one or diagonal, so that no term can go missing."""
    random, rows = np.random.default_rng(seed), (by_user(ratings), by_item(ratings))
    sides = []
    for own, other in rows, rows[::-1]:
        root = random.normal(size=(size, 2 * size))
        y, w = (random.normal(0, 0.7, (len(each), size)).tolist() for each in (other, own))
        rated = [[j for j, _ in row] for row in own]
        precision, m = (root @ root.T / size).tolist(), random.normal(size=size).tolist()
        s = random.uniform(0.3, 2.5, len(own)).tolist()
        sides.append(bayesian.Side(rated, precision, m, 1.7, y, w, s, 1.5 * HYPER.least_shape))
    return sides


def loaded(ratings, users, items, weights=None):
    sampler = Gibbs(ratings, len(users.m), 0, weights=weights)
    sampler.load(users, items, ALPHA)
    return sampler


def repeated(sampler, draw, times):
    """Draws that each begin from the loaded state."""
    draws = []
    for _ in range(times):
        sampler.rewind()
        draws.append(draw())
    return draws


def check_mean(draws, expected):
    draws = np.asarray(draws, np.float64)
    errors = draws.std(0) / np.sqrt(len(draws))
    assert np.abs((draws.mean(0) - expected) / errors).max() < LIMIT


def check_white(draws):
    """Mean zero, and the identity as covariance."""
    count, size = draws.shape
    assert np.abs(draws.mean(0)).max() * np.sqrt(count) < LIMIT
    off = (draws.T @ draws / count - np.eye(size)) / np.sqrt((1 + np.eye(size)) / count)
    assert np.abs(off).max() < LIMIT
    check_mean(np.square(draws).mean(1), 1)


def check_gamma(draws, shape, rate):
    """Of a Gamma's draws, each with its own rate."""
    unit = np.multiply(draws, rate)
    check_mean(unit, shape)
    check_mean(np.square(unit - shape), shape)


@pytest.mark.parametrize("level", replay.LEVELS)
@pytest.mark.parametrize(
    ("size", "count"), [(3, 1), (3, 5), (11, 9), (19, 12), (3, 6), (11, 14), (35, 69)]
)
@with_and_without_weights
def test_rows(level, size, count, weighted):
    """With up to two thirds as many ratings as the padded size, the dual form is used."""
    own, twins = generate(1, count, 1, count), 200
    users, items = state(own, size)
    weights = weights_for(own, 1) if weighted else None
    mean, covariance = bayesian.row_conditional(users, 0, by_user(own)[0], items, ALPHA, weights)
    mean, share = bayesian.overrelaxed(users.w[0], mean, RELAXATION)
    ratings = [(u, i, r) for u in range(twins) for _, i, r in own]
    users = replace(users, rated=users.rated * twins, w=users.w * twins, s=users.s * twins)
    items = replace(items, y=items.y * twins)
    sampler = loaded(ratings, users, items, weights and weights * twins)
    with replay.simd_level(level):
        draws = np.array(repeated(sampler, sampler.draw_rows, 30))
    white = (draws - mean) @ np.linalg.inv(np.linalg.cholesky(share * np.array(covariance))).T
    check_white(white.reshape(-1, size))
    # Users must not share their noise, nor may sweeps.
    check_mean((white[:, ::2] * white[:, 1::2]).ravel(), 0)
    check_mean((white[::2] * white[1::2]).ravel(), 0)


@pytest.mark.parametrize("level", replay.LEVELS)
@pytest.mark.parametrize(("size", "count"), [(3, 32), (19, 70), (32, 75)])
@with_and_without_weights
def test_long_rows_settle_on_their_conditional(level, size, count, weighted):
    """They are drawn a coordinate at a time, so one draw still depends on where the row was."""
    own, twins = generate(1, count, 1, count), 300
    users, items = state(own, size)
    weights = weights_for(own, 1) if weighted else None
    mean, covariance = bayesian.row_conditional(users, 0, by_user(own)[0], items, ALPHA, weights)
    ratings = [(u, i, r) for u in range(twins) for _, i, r in own]
    users = replace(users, rated=users.rated * twins, w=users.w * twins, s=users.s * twins)
    sampler = loaded(ratings, users, replace(items, y=items.y * twins), weights and weights * twins)
    # A few heavy ratings tie the coordinates together, so that the row takes longer to settle.
    gap = 40 if weighted else 10
    with replay.simd_level(level):
        draws = np.array([sampler.draw_rows() for _ in range(10 * gap)][3 * gap :: gap])
    white = (draws - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    check_white(white.reshape(-1, size))
    check_mean((white[:, ::2] * white[:, 1::2]).ravel(), 0)


@pytest.mark.parametrize(("size", "level"), list(zip([19, 11, 3], replay.LEVELS * 3, strict=False)))
def test_each_y_given_the_newest_of_the_others(size, level):
    ratings = generate(4, 3, 0.5, 1)
    users, items = state(ratings, size)
    sampler, root, white = loaded(ratings, users, items), np.linalg.cholesky(users.precision), []
    with replay.simd_level(level):
        draws = repeated(sampler, sampler.draw_implicit, 1000)
    for new in draws:
        for j, y in enumerate(new):
            mean, weight = bayesian.implicit_conditional(replace(users, y=new[:j] + users.y[j:]), j)
            mean, share = bayesian.overrelaxed(users.y[j], mean, RELAXATION)
            white.append(np.subtract(y, mean) @ root * np.sqrt(weight / share))
    check_white(np.reshape(white, (len(draws), -1)))
    check_white(np.array(white))


@pytest.mark.parametrize(("size", "count"), [(2, 4), (9, 4), (2, 1300)])
def test_precision_and_mean(size, count):
    """With many rows, the prior has more degrees of freedom."""
    ratings = generate(count, 3, 0.5, 1)
    users, items = state(ratings, size)
    centre, pseudo_rows, scale, degrees = bayesian.prior_conditional(
        users, hyperprior(size, len(users.w + items.w))
    )
    sampler, scale = loaded(ratings, users, items), np.array(scale)
    means, precisions = map(
        np.array, zip(*repeated(sampler, sampler.draw_prior, 2000), strict=True)
    )
    check_mean(precisions, degrees * scale)
    variances = degrees * (np.square(scale) + np.outer(scale.diagonal(), scale.diagonal()))
    check_mean(np.square(precisions - degrees * scale), variances)
    roots = np.linalg.cholesky(pseudo_rows * precisions)
    check_white(np.einsum("ni,nij->nj", means - centre, roots))


def test_beta():
    ratings = generate(4, 3, 0.5, 1)
    users, items = state(ratings, 3)
    sampler = loaded(ratings, users, items)
    draws = repeated(sampler, sampler.draw_beta, 4000)
    check_gamma(draws, *bayesian.beta_conditional(users, HYPER))


@with_and_without_weights
def test_noise_weights(weighted):
    ratings = generate(4, 9, 0.5, 1)
    users, items = state(ratings, 11)
    given = weights_for(ratings, 1) if weighted else None
    sampler = loaded(ratings, users, items, given)
    draws, units = repeated(sampler, sampler.draw_noise, 3000), []
    for weights, a in draws:
        for u, rated in enumerate(by_user(ratings)):
            own = given and [w for row, w in zip(ratings, given, strict=True) if row[0] == u]
            shape, rate = bayesian.weight_conditional(users, u, rated, items, ALPHA, a, own)
            units.append((weights[u] * rate - shape) / shape**0.5)
    check_white(np.reshape(units, (len(draws), -1)))


@pytest.mark.parametrize("true_shape", [3, 25])
def test_the_shape_of_the_noise_weights(true_shape):
    """A Metropolis chain, against the mean of `1 / a` by the midpoint rule."""
    ratings, random = generate(60, 30, 0.7, 1), Random(1)
    users, items = state(ratings, 2)
    users.s = [random.gammavariate(true_shape, 1 / true_shape) for _ in users.s]
    ratings = bayesian.draw_ratings(random, [(u, i) for u, i, _ in ratings], users, items, ALPHA)
    grid, rows = (np.arange(100) + 0.5) / 100 / HYPER.least_shape, by_user(ratings)
    logs = [bayesian.log_likelihood_of_shape(users, rows, items, ALPHA, 1 / x) for x in grid]
    expected = np.average(grid, weights=np.exp(np.subtract(logs, max(logs))))
    sampler = loaded(ratings, users, items)
    draws = 1 / np.array([sampler.draw_noise()[1] for _ in range(20_200)][200:])
    check_mean(draws.reshape(40, -1).mean(1), expected)


@with_and_without_weights
def test_alpha_and_the_errors_of_a_sweep(weighted):
    ratings = generate(3, 2, 0.5, 1)
    weights = weights_for(ratings, 1) if weighted else None
    sampler, draws, rates = loaded(ratings, *state(ratings, 3), weights), [], []
    for _ in range(1000):
        totals = sampler.sweep()
        users, items, alpha = sampler.read()
        errors = np.array([r - bayesian.predict(users.w[u], items.w[i]) for u, i, r in ratings])
        pulls = errors * (weights or 1)
        assert totals == pytest.approx((pulls @ errors, np.abs(pulls).sum()), rel=1e-3, abs=1e-3)
        shape, rate = bayesian.alpha_conditional(ratings, users, items, HYPER, weights)
        draws.append(alpha)
        rates.append(rate)
    check_gamma(draws, shape, rates)


@pytest.mark.parametrize("size", [3, 11, 19, 32])
def test_residuals_stay_current(size):
    ratings = generate(40, 35, 0.2, 1)
    sampler = loaded(ratings, *state(ratings, size))
    for draw in sampler.draw_prior, sampler.draw_implicit, sampler.draw_rows, sampler.sweep:
        draw()
        for side, carried in zip(sampler.read()[:2], sampler.residuals(), strict=True):
            expected = [bayesian.residual(side, u) for u in range(len(side.w))]
            np.testing.assert_allclose(carried, expected, atol=1e-4)


def test_the_covariance_is_the_inverse_of_the_precision():
    ratings = generate(4, 3, 0.5, 1)
    sides = state(ratings, 9)
    sampler = loaded(ratings, *sides).sampler
    for number, side in zip((USERS, ITEMS), sides, strict=True):
        np.testing.assert_allclose(sampler.covariance(number), np.linalg.inv(side.precision))


def test_the_chain_is_the_same_on_any_number_of_threads():
    ratings, chains = generate(2200, 60, 0.1, 1), set()
    for threads in 1, 2, 3:
        sampler = Gibbs(ratings, 35, 7, threads).sampler
        errors = tuple(sampler.sweep() for _ in range(3))
        tables = sampler.rows(USERS), sampler.implicit(ITEMS), sampler.weights(USERS)
        chains.add((errors, *(table.tobytes() for table in tables)))
    assert len(chains) == 1


def statistics(ratings, users, items, alpha):
    """Bounded functions of a state, since the prior's tails are too heavy for moments."""
    errors = [r - bayesian.predict(users.w[u], items.w[i]) for u, i, r in ratings]
    weighted = [users.s[u] * items.s[i] * e for (u, i, _), e in zip(ratings, errors, strict=True)]
    positive = [alpha * HYPER.rate / HYPER.shape, alpha * dot(errors, weighted) / len(errors)]
    signed = [users.w[0][0] * items.w[0][0], users.w[0][1] * items.w[0][1]]
    for side in users, items:

        def length(vectors, side=side):
            return np.mean([dot(v, apply(side.precision, v)) for v in vectors]) / len(side.m)

        positive += [
            side.beta * HYPER.rate / HYPER.shape,
            side.precision[0][0] * HYPER.scatter / HYPER.degrees,
            np.linalg.det(HYPER.scatter / HYPER.degrees * np.array(side.precision)),
            HYPER.least_shape / side.a,
            side.s[0],
            side.a * (side.s[0] - 1) ** 2,
            length([side.m]),
            length(side.y) * side.beta,
            length([bayesian.residual(side, u) for u in range(len(side.w))]),
        ]
        signed += [side.precision[0][1], side.m[0], side.w[0][0] * side.w[1][0], side.y[0][1] ** 2]
    return [*(x / (1 + x) for x in positive), *np.tanh(signed)]


def test_sweeps_keep_the_joint_distribution():
    """Geweke's test: a draw from the prior stays one while sweeps and new ratings alternate.

    Many short chains stand for one long one, so that the differences are independent.
    """
    random, size, differences = Random(0), 2, []
    ratings = [(0, 0, 0.0), (0, 1, 0.0), (1, 0, 0.0), (2, 0, 0.0), (2, 1, 0.0)]
    pairs, sampler = [(u, i) for u, i, _ in ratings], Gibbs(ratings, size, 0)
    templates = state(ratings, size)
    for _ in range(1000):
        sides = [bayesian.draw_side(random, HYPER, t.rated, len(t.y), size) for t in templates]
        # The prior's far tails are beyond 32-bit floats. Too few are left out to move a mean.
        if max(np.abs(side.w + side.y).max() for side in sides) > 300 * HYPER.scatter**0.5:
            continue
        now = *sides, random.gammavariate(HYPER.shape, 1 / HYPER.rate)
        sampler.load(*now)
        for sweep in range(3):
            ratings = bayesian.draw_ratings(random, pairs, *now)
            if sweep == 0:
                before = statistics(ratings, *now)
            sampler.observe(ratings)
            sampler.sweep()
            now = sampler.read()
        differences.append(np.subtract(statistics(ratings, *now), before))
    assert len(differences) > 950
    check_mean(differences, 0)
