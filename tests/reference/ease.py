"""EASE (Steck 2019). A history is a list of items, and `weights[j][i]` is the paper's `B[j, i]`."""

from math import sqrt

from reference.algebra import apply, inverse


def gram(histories, items, user_weights):
    """`X' diag(w) X`."""
    matrix = [[0.0] * items for _ in range(items)]
    for history, weight in zip(histories, user_weights, strict=True):
        for i in history:
            for j in history:
                matrix[i][j] += weight
    return matrix


def penalized(g, penalties, among):
    return [[g[j][k] + (penalties[j] if j == k else 0.0) for k in among] for j in among]


def closed_form(g, penalties):
    """Every item on all others, from one inverse."""
    items = range(len(g))
    p = inverse(penalized(g, penalties, items))
    return [[0.0 if i == j else -p[j][i] / p[i][i] for i in items] for j in items]


def neighbors(g, i, most):
    """Of the items that share a user with `i`, those with the highest `G[j, i] / sqrt(G[j, j])`."""
    met = [j for j in range(len(g)) if j != i and g[j][i] > 0]
    return sorted(met, key=lambda j: -g[j][i] / sqrt(g[j][j]))[:most]


def regressions(g, penalties, limits):
    """Each item `i` on at most `limits[i]` neighbours."""
    weights = [[0.0] * len(g) for _ in g]
    for i, most in enumerate(limits):
        chosen = neighbors(g, i, most)
        solution = apply(inverse(penalized(g, penalties, chosen)), [g[j][i] for j in chosen])
        for j, weight in zip(chosen, solution, strict=True):
            weights[j][i] = weight
    return weights


def score(weights, history, item):
    """`history` is a list of (item, h)."""
    return sum(h * weights[j][item] for j, h in history)
