"""The mean and two biases."""

from reference.ratings import by_item, by_user, mean


def damped_mean(rated, mu, others, damping):
    return sum(r - mu - others[j] for j, r in rated) / (damping + len(rated))


def fit(ratings, damping):
    """`mu` and the biases of users and items, alternated until they stand still."""
    mu, users, items = mean(ratings), by_user(ratings), by_item(ratings)
    b_item, moved = [0.0] * len(items), 1.0
    while moved > 1e-11:
        b_user = [damped_mean(rated, mu, b_item, damping[0]) for rated in users]
        before, b_item = b_item, [damped_mean(raters, mu, b_user, damping[1]) for raters in items]
        moved = max(abs(new - old) for new, old in zip(b_item, before, strict=True))
    return mu, b_user, b_item


def fit_weighted(ratings, weights, damping):
    """The same, with a weight for each rating. Their mean is 1."""
    rows = [(u, i, r, w) for (u, i, r), w in zip(ratings, weights, strict=True)]
    mu = sum(w * r for _, _, r, w in rows) / sum(weights)
    biases, moved = [[0.0] * len(by_user(ratings)), [0.0] * len(by_item(ratings))], 1.0
    while moved > 1e-11:
        moved = 0.0
        for side in 0, 1:
            for a, old in enumerate(biases[side]):
                own = [(row[1 - side], *row[2:]) for row in rows if row[side] == a]
                left = sum(w * (r - mu - biases[1 - side][b]) for b, r, w in own)
                biases[side][a] = left / (damping[side] + sum(w for _, _, w in own))
                moved = max(moved, abs(biases[side][a] - old))
    return mu, *biases


def deviations(ratings, mu, b_user, b_item):
    return [(u, i, r - mu - b_user[u] - b_item[i]) for u, i, r in ratings]
