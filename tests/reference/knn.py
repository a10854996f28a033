"""Similarities and nearest neighbours, written for items. For users, transpose the ratings."""

from math import sqrt

from reference.algebra import dot


def similarity(one, other, measure, shrinkage):
    """Of two lists of (rater, value). For "baseline" the values are deviations, else ratings."""
    common = [(x, y) for a, x in one for b, y in other if a == b]
    c = len(common)
    if c < 2:
        return 0.0
    xs, ys = [x for x, _ in common], [y for _, y in common]
    if measure == "pearson":
        xs, ys = [x - sum(xs) / c for x in xs], [y - sum(ys) / c for y in ys]
    if abs(dot(xs, ys)) < 1e-12:
        return 0.0
    return dot(xs, ys) / sqrt(dot(xs, xs) * dot(ys, ys)) * (c - 1) / (c - 1 + shrinkage)


def nearest(similarities, among, k):
    """The `k` with the highest positive similarity; of equal ones, the first."""
    positive = [j for j in among if similarities[j] > 0]
    return sorted(positive, key=lambda j: (-similarities[j], j))[:k]


def contributions(similarities, rated, k, damping):
    """What each (item, deviation) of a user adds to their baseline estimate, as (item, term)."""
    chosen = nearest(similarities, [j for j, _ in rated], k)
    total = damping + sum(similarities[j] for j in chosen)
    return [(j, similarities[j] * d / total) for j, d in rated if j in chosen]
