"""Lists of (user, item, rating)."""

from random import Random


def generate(users, items, density, seed):
    """Half stars from 0.5 to 5, in no order. Every user and every item has a rating.

    Only `Random.random` is used, whose stream is the same in all versions of Python.
    """
    draw = Random(seed).random
    tastes, kinds = [2 * draw() - 1 for _ in range(users)], [2 * draw() - 1 for _ in range(items)]
    ratings = []
    for u in range(users):
        for i in range(items):
            if u % items == i or i % users == u or draw() < density:
                stars = 3 + 2 * tastes[u] * kinds[i] + 3 * (draw() - 0.5)
                ratings.append((u, i, min(max(round(2 * stars) / 2, 0.5), 5.0)))
    return sorted(ratings, key=lambda _: draw())


def weights_for(ratings, seed):
    """With a mean of 1. A few are large enough that a plain step would overshoot."""
    draw = Random(seed).random
    weights = [40.0 if draw() < 0.05 else 0.1 + 3 * draw() ** 2 for _ in ratings]
    total = sum(weights)
    return [weight * len(weights) / total for weight in weights]


def mean(ratings):
    return sum(r for _, _, r in ratings) / len(ratings)


def transposed(ratings):
    return [(i, u, r) for u, i, r in ratings]


def by_user(ratings):
    """For each user, their (item, rating)."""
    rated = [[] for _ in range(1 + max(u for u, _, _ in ratings))]
    for u, i, r in ratings:
        rated[u].append((i, r))
    return rated


def by_item(ratings):
    return by_user(transposed(ratings))
