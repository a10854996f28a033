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


def deviations(ratings, mu, b_user, b_item):
    return [(u, i, r - mu - b_user[u] - b_item[i]) for u, i, r in ratings]
