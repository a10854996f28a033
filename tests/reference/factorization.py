"""BasicMF, RegularizedMF, BiasedMF, PMF and NMF, and the three ways to learn them.

A step changes the parameters in place, and gives the errors from before it.
"""

from dataclasses import replace
from math import exp, sqrt
from random import Random

from reference.algebra import add, dot
from reference.parameters import Parameters, Settings
from reference.ratings import by_item, by_user


def predict(m, u, i):
    total = m.mu + m.b_user[u] + m.b_item[i] + dot(m.p[u], m.q[i])
    return 1 / (1 + exp(-total)) if m.logistic else total


def user_penalty(m, s, u):
    return s.penalty[0] * dot(m.p[u], m.p[u]) + s.bias_penalty[0] * m.b_user[u] ** 2


def item_penalty(m, s, i):
    return s.penalty[1] * dot(m.q[i], m.q[i]) + s.bias_penalty[1] * m.b_item[i] ** 2


def penalty(m, s, ratings, once=(False, False)):
    """`once` says, for users and for items, whether a vector is charged once or per rating."""
    users = (
        [(u, 1) for u in range(len(m.p))]
        if once[0]
        else [(u, s.weight(u, i)) for u, i, _ in ratings]
    )
    items = (
        [(i, 1) for i in range(len(m.q))]
        if once[1]
        else [(i, s.weight(u, i)) for u, i, _ in ratings]
    )
    return sum(w * user_penalty(m, s, u) for u, w in users) + sum(
        w * item_penalty(m, s, i) for i, w in items
    )


def objective(m, s, ratings, once=(False, False)):
    squares = sum(s.weight(u, i) * (r - predict(m, u, i)) ** 2 for u, i, r in ratings)
    return squares + penalty(m, s, ratings, once)


def step_weight(m, s, u, i, p=None):
    """The rating's weight. One above 1 counts only until the step would fit the rating exactly."""
    weight, p = s.weight(u, i), m.p[u] if p is None else p
    if weight <= 1:
        return weight
    removed = 2 * s.bias_rate + s.rate * (dot(p, p) + dot(m.q[i], m.q[i]))
    return min(weight, max(1, (4 if m.logistic else 1) / removed))


def rating_step(m, s, u, i, r):
    error, w_u, w_i = r - predict(m, u, i), s.mean_weight(0, u), s.mean_weight(1, i)
    e = step_weight(m, s, u, i) * error
    m.b_user[u] += s.bias_rate * (e - w_u * s.bias_penalty[0] * m.b_user[u])
    m.b_item[i] += s.bias_rate * (e - w_i * s.bias_penalty[1] * m.b_item[i])
    for f in range(len(m.p[u])):
        p, q = m.p[u][f], m.q[i][f]
        m.p[u][f] = max(s.floor, p + s.rate * (e * q - w_u * s.penalty[0] * p))
        m.q[i][f] = max(s.floor, q + s.rate * (e * p - w_i * s.penalty[1] * q))
    return error


def pmf_step(m, s, u, i, r, n_u, n_i):
    """A penalty of `L` once per vector is `L / n` per rating, whatever the weights."""
    n_u, n_i = n_u * s.mean_weight(0, u), n_i * s.mean_weight(1, i)
    return rating_step(m, replace(s, penalty=(s.penalty[0] / n_u, s.penalty[1] / n_i)), u, i, r)


def user_step(m, s, u, rated):
    errors = [r - predict(m, u, i) for i, r in rated]
    gradient = [-s.penalty[0] * p for p in m.p[u]]
    pulls = [step_weight(m, s, u, i) * e for (i, _), e in zip(rated, errors, strict=True)]
    for (i, _), e in zip(rated, pulls, strict=True):
        w_i = s.mean_weight(1, i)
        m.b_item[i] += s.bias_rate * (e - w_i * s.bias_penalty[1] * m.b_item[i])
        for f in range(len(gradient)):
            gradient[f] += e * m.q[i][f]
            m.q[i][f] += s.rate * (e * m.p[u][f] - w_i * s.penalty[1] * m.q[i][f])
    m.b_user[u] += s.bias_rate * (sum(pulls) - s.bias_penalty[0] * m.b_user[u])
    m.p[u] = add(m.p[u], gradient, s.rate)
    return errors


def at_rest(m):
    """The velocity before the first batch step."""
    p, q = ([[0.0] * len(row) for row in rows] for rows in (m.p, m.q))
    return Parameters(0.0, [0.0] * len(p), [0.0] * len(q), p, q)


def batch_step(m, s, ratings, v):
    """`v` is the last step, and becomes this one."""
    errors = [r - predict(m, u, i) for u, i, r in ratings]
    by_pair = [
        (u, i, step_weight(m, s, u, i) * e) for (u, i, _), e in zip(ratings, errors, strict=True)
    ]
    sides = [
        (by_user(by_pair), m.b_user, m.p, m.q, v.b_user, v.p),
        (by_item(by_pair), m.b_item, m.q, m.p, v.b_item, v.q),
    ]
    for side, (rows, biases, own, other, v_biases, v_own) in enumerate(sides):
        for a, row in enumerate(rows):
            gradient = sum(e for _, e in row) - s.bias_penalty[side] * biases[a]
            v_biases[a] = s.momentum * v_biases[a] + s.bias_rate * gradient
            for f in range(len(own[a])):
                gradient = sum(e * other[b][f] for b, e in row) - s.penalty[side] * own[a][f]
                v_own[a][f] = s.momentum * v_own[a][f] + s.rate * gradient
    for _, biases, own, _, v_biases, v_own in sides:
        for a in range(len(own)):
            biases[a] += v_biases[a]
            own[a] = add(own[a], v_own[a])
    return errors


def train_regularized_mf(
    ratings, epochs, factors=8, learning_rate=0.01, regularization=0.02, seed=0
):
    """Funk's whole training loop. Gives the parameters, and the RMSE of each epoch."""
    random, users, items = Random(seed), len(by_user(ratings)), len(by_item(ratings))
    p, q = (
        [[random.random() / sqrt(factors) for _ in range(factors)] for _ in range(rows)]
        for rows in (users, items)
    )
    m = Parameters(0.0, [0.0] * users, [0.0] * items, p, q)
    s = Settings(rate=learning_rate, penalty=(regularization, regularization))
    curve = []
    for _ in range(epochs):
        squared = sum(rating_step(m, s, u, i, r) ** 2 for u, i, r in ratings)
        curve.append(sqrt(squared / len(ratings)))
    return m, curve
