"""Koren's models of 2008. SVD++ is the integrated model without neighbours, and the neighbourhood
model is the same without factors.
"""

from dataclasses import dataclass
from math import sqrt

from reference import factorization
from reference.algebra import add, dot


@dataclass
class Fixed:
    """What training does not change."""

    rated: list
    """`R(u)`, as (item, d): the rating less its fixed baseline estimate."""
    similar: list
    """`S(i)`."""

    def common(self, u, i):
        """`K`, as (item, d)."""
        return [(j, d) for j, d in self.rated[u] if j in self.similar[i]]


def z(m, fixed, u):
    total = m.p[u]
    for j, _ in fixed.rated[u]:
        total = add(total, m.y[j], 1 / sqrt(len(fixed.rated[u])))
    return total


def contributions(m, fixed, u, i):
    """The terms of `h`, as (item, term)."""
    common = fixed.common(u, i)
    return [(j, (d * m.w[i][j] + m.c[i][j]) / sqrt(len(common))) for j, d in common]


def predict(m, fixed, u, i):
    h = sum(term for _, term in contributions(m, fixed, u, i))
    return m.mu + m.b_user[u] + m.b_item[i] + dot(m.q[i], z(m, fixed, u)) + h


def implicit_penalty(m, s, fixed, ratings):
    used = [(j, s.weight(u, i)) for u, i, _ in ratings for j, _ in fixed.rated[u]]
    return s.implicit_penalty * sum(weight * dot(m.y[j], m.y[j]) for j, weight in used)


def neighbor_penalty(m, s, fixed, u, i):
    """What one rating is charged."""
    l_w, l_c = s.neighbor_penalty
    return sum(l_w * m.w[i][j] ** 2 + l_c * m.c[i][j] ** 2 for j, _ in fixed.common(u, i))


def objective(m, s, fixed, ratings):
    return (
        sum(s.weight(u, i) * (r - predict(m, fixed, u, i)) ** 2 for u, i, r in ratings)
        + factorization.penalty(m, s, ratings)
        + implicit_penalty(m, s, fixed, ratings)
        + sum(neighbor_penalty(m, s, fixed, u, i) for u, i, _ in ratings)
    )


def step(m, s, fixed, u, i, r):
    """Writes every `y` of the user, so it takes O(n k). Gives the error from before it."""
    error, z_u = r - predict(m, fixed, u, i), z(m, fixed, u)
    e = factorization.step_weight(m, s, u, i, z_u) * error
    w_u, w_i = s.mean_weight(0, u), s.mean_weight(1, i)
    m.b_user[u] += s.bias_rate * (e - w_u * s.bias_penalty[0] * m.b_user[u])
    m.b_item[i] += s.bias_rate * (e - w_i * s.bias_penalty[1] * m.b_item[i])
    root = sqrt(len(fixed.rated[u]))
    for f in range(len(z_u)):
        p, q = m.p[u][f], m.q[i][f]
        m.p[u][f] += s.rate * (e * q - w_u * s.penalty[0] * p)
        m.q[i][f] += s.rate * (e * z_u[f] - w_i * s.penalty[1] * q)
        for j, _ in fixed.rated[u]:
            m.y[j][f] += s.implicit_rate * (e * q / root - w_u * s.implicit_penalty * m.y[j][f])
    common, (g_w, g_c), (l_w, l_c) = fixed.common(u, i), s.neighbor_rate, s.neighbor_penalty
    for j, d in common:
        m.w[i][j] += g_w * (e * d / sqrt(len(common)) - l_w * m.w[i][j])
        m.c[i][j] += g_c * (e / sqrt(len(common)) - l_c * m.c[i][j])
    return error
