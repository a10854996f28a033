"""BayesianMF: the joint distribution, and each conditional of it. A row is (bias, factors).

    alpha, beta ~ Gamma(shape, rate)
    Lambda ~ Wishart(inv(scatter I), degrees)               m ~ Normal(0, inv(Lambda))
    y_j ~ Normal(0, inv(beta Lambda))
    w_u ~ Normal(m + sum(y_j for j in R(u)) / sqrt(n_u), inv(Lambda))
    1 / a ~ Uniform(0, 1 / least_shape)                     s_u ~ Gamma(a, a)
    r_ui ~ Normal(b_u + b_i + p_u . q_i, 1 / (alpha s_u s_i weight_ui))

All is written for the users' side. For the items', swap the sides and transpose the ratings.
"""

from dataclasses import dataclass
from math import lgamma, log, sqrt
from typing import NamedTuple

from reference import ridge
from reference.algebra import add, add_outer, apply, cholesky, diagonal, dot, inverse, scaled


class Hyperprior(NamedTuple):
    shape: float
    rate: float
    scatter: float
    degrees: int
    least_shape: float


@dataclass
class Side:
    rated: list
    """`R(u)`."""
    precision: list
    m: list
    beta: float
    y: list
    w: list
    s: list
    a: float


def predict(w_u, w_i):
    return w_u[0] + w_i[0] + dot(w_u[1:], w_i[1:])


def prior_mean(side, u):
    total = side.m
    for j in side.rated[u]:
        total = add(total, side.y[j], 1 / sqrt(len(side.rated[u])))
    return total


def residual(side, u):
    return add(side.w[u], prior_mean(side, u), -1)


def draw_normal(random, mean, covariance):
    return add(mean, apply(cholesky(covariance), [random.gauss() for _ in mean]))


def draw_side(random, hyper, rated, others, size):
    """From the prior."""
    zero = [0.0] * size
    precision = diagonal(zero)
    for _ in range(hyper.degrees):
        precision = add_outer(precision, [random.gauss() for _ in zero], 1 / hyper.scatter)
    covariance, beta = inverse(precision), random.gammavariate(hyper.shape, 1 / hyper.rate)
    y = [draw_normal(random, zero, scaled(covariance, 1 / beta)) for _ in range(others)]
    a = hyper.least_shape / random.random()
    s = [random.gammavariate(a, 1 / a) for _ in rated]
    side = Side(rated, precision, draw_normal(random, zero, covariance), beta, y, [], s, a)
    side.w = [draw_normal(random, prior_mean(side, u), covariance) for u in range(len(rated))]
    return side


def draw_ratings(random, pairs, users, items, alpha):
    ratings = []
    for u, i in pairs:
        std = 1 / sqrt(alpha * users.s[u] * items.s[i])
        ratings.append((u, i, random.gauss(predict(users.w[u], items.w[i]), std)))
    return ratings


def overrelaxed(old, mean, relaxation):
    """Adler's step (1981) from `old`: its mean, and its share of the conditional's covariance."""
    return add(mean, add(mean, old, -1), relaxation), 1 - relaxation**2


def row_conditional(side, u, rated, other, alpha, weights=None):
    """The mean and the covariance of `w_u`. `rated` is the user's (item, rating)."""
    design = [[sqrt(other.s[i]) * x for x in (1.0, *other.w[i][1:])] for i, _ in rated]
    targets = [sqrt(other.s[i]) * (r - other.w[i][0]) for i, r in rated]
    return ridge.posterior(
        design, targets, alpha * side.s[u], prior_mean(side, u), side.precision, weights
    )


def weight_conditional(side, u, rated, other, alpha, a, weights=None):
    """The shape and the rate of the Gamma of `s_u`. `weights` are those of the ratings."""
    squares = [other.s[i] * (r - predict(side.w[u], other.w[i])) ** 2 for i, r in rated]
    squares = dot(squares, weights or [1.0] * len(rated))
    return a + len(rated) / 2, a + alpha * squares / 2


def log_likelihood_of_shape(side, ratings_by_row, other, alpha, a):
    """With every `s_u` integrated out: the ratio of each prior's normalizer to its posterior's."""
    total = 0.0
    for u, rated in enumerate(ratings_by_row):
        shape, rate = weight_conditional(side, u, rated, other, alpha, a)
        total += (lgamma(shape) - shape * log(rate)) - (lgamma(a) - a * log(a))
    return total


def implicit_conditional(side, j):
    """The mean of `y_j`, and its precision as a multiple of `Lambda`."""
    total, weight = [0.0] * len(side.m), side.beta
    for u, rated in enumerate(side.rated):
        if j in rated:
            share = 1 / sqrt(len(rated))
            total = add(total, add(residual(side, u), side.y[j], share), share)
            weight += share**2
    return [x / weight for x in total], weight


def prior_conditional(side, hyper):
    """The Normal-Wishart of `(m, Lambda)`: centre, pseudo-rows, scale matrix and degrees."""
    n, size = len(side.w), len(side.m)
    rows = [add(residual(side, u), side.m) for u in range(n)]
    average = [sum(column) / n for column in zip(*rows, strict=True)]
    scatter = add_outer(diagonal([hyper.scatter] * size), average, n / (n + 1))
    for row in rows:
        scatter = add_outer(scatter, add(row, average, -1))
    for y in side.y:
        scatter = add_outer(scatter, y, side.beta)
    return (
        [x * n / (n + 1) for x in average],
        n + 1,
        inverse(scatter),
        hyper.degrees + n + len(side.y),
    )


def beta_conditional(side, hyper):
    """The shape and the rate of a Gamma."""
    squares = sum(dot(y, apply(side.precision, y)) for y in side.y)
    return hyper.shape + len(side.y) * len(side.m) / 2, hyper.rate + squares / 2


def alpha_conditional(ratings, users, items, hyper, weights=None):
    """The shape and the rate of a Gamma."""
    squares = [
        users.s[u] * items.s[i] * (r - predict(users.w[u], items.w[i])) ** 2 for u, i, r in ratings
    ]
    squares = dot(squares, weights or [1.0] * len(ratings))
    return hyper.shape + len(ratings) / 2, hyper.rate + squares / 2
