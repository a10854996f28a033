"""Popularity, recency and `Recommender`'s mix, on rows of (user, item, value, time)."""

from math import exp


def counts(rows, items):
    return [sum(row[1] == item for row in rows) for item in range(items)]


def trends(rows, items):
    recent = [0.0] * items
    for _, item, _, time in rows:
        later = sum(other[3] > time for other in rows) / len(rows)
        recent[item] += 0.5 ** (later / 0.025)
    scale = len(rows) / sum(recent)
    return [(r * scale + 3) / (n + 3) for r, n in zip(recent, counts(rows, items), strict=True)]


def recencies(history, power):
    """For each row of one user, by item."""
    return {
        item: (1 + sum(other[3] > time for other in history) / 3) ** -power
        for _, item, _, time in history
    }


def like(prediction, mean, std):
    return 1 / (1 + exp(-(prediction - mean) / (0.47 * std)))


def score(neighbors, factors, share_of_rows, count, trend, like, mix):
    f = mix["factor_share"]
    choice = max(0, (1 - f) * neighbors + f * factors) + mix["popularity"] * share_of_rows
    return choice * (count + 3) ** -mix["novelty"] * trend ** mix["trend"] * like ** mix["liking"]
