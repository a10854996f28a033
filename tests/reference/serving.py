"""Diverse lists, and the parts of a folded-in user's prediction."""

from math import sqrt

from reference import ridge
from reference.algebra import dot


def diversified(pool, vectors, diversity, length):
    """Maximal marginal relevance. `pool` has (item, score), the best first."""
    high, low, chosen = pool[0][1], pool[-1][1], [pool[0][0]]

    def cosine(a, b):
        x, y = vectors[a], vectors[b]
        return dot(x, y) / sqrt(dot(x, x) * dot(y, y))

    def merit(entry):
        likeness = max(cosine(entry[0], other) for other in chosen)
        return (1 - diversity) * (entry[1] - low) / (high - low) - diversity * likeness

    while len(chosen) < length:
        chosen.append(max((entry for entry in pool if entry[0] not in chosen), key=merit)[0])
    return chosen


def contributions(factors, targets, penalty, bias_penalty, wanted):
    """The solution is linear in the targets, so each one's part is the solution for it alone."""
    parts = []
    for n, target in enumerate(targets):
        alone = [target * (k == n) for k in range(len(targets))]
        bias, own = ridge.fold_in(factors, alone, penalty, bias_penalty, [0.0] * len(wanted))
        parts.append(bias + dot(own, wanted))
    return parts
