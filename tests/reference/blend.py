"""Popularity, recency and `Recommender`'s mix, on rows of (user, item, value, time)."""

from collections import Counter
from math import ceil, exp


def counts(rows, items):
    return [sum(row[1] == item for row in rows) for item in range(items)]


def votes(rows):
    """For each user's rows: 1, less in an outsized history, and 0 in a short one."""
    lengths = Counter(row[0] for row in rows)
    usual = 5 * sorted(lengths.values())[int(0.99 * (len(lengths) - 1))]
    vote = {user: min(usual / n, 1) ** 2 for user, n in lengths.items()}
    half = sum(vote[user] * n for user, n in lengths.items()) / 2
    typical = min(
        most
        for most in lengths.values()
        if sum(vote[user] * n for user, n in lengths.items() if n <= most) >= half
    )
    short = min(ceil(0.2 * typical), 10, typical - 1)
    return {user: vote[user] if n > short else 0 for user, n in lengths.items()}


def believed(rows, items, weight=lambda row: 1):
    """Each item's count, in which short histories count only as far as the others agree."""
    vote, voted, of_short = votes(rows), [0.0] * items, [0.0] * items
    for row in rows:
        (voted if vote[row[0]] else of_short)[row[1]] += weight(row)
    share = sum(map(min, voted, of_short)) / sum(voted)
    return [v + min(s, 3 * (1 + share * v)) for v, s in zip(voted, of_short, strict=True)]


def trends(rows, items):
    vote = votes(rows)

    def weight(row):
        later = sum(vote[other[0]] for other in rows if other[3] > row[3])
        return (vote[row[0]] or 1) * 0.5 ** (later / sum(vote[other[0]] for other in rows) / 0.025)

    whole, recent = believed(rows, items), believed(rows, items, weight)
    scale = sum(whole) / sum(recent)
    return [(r * scale + 3) / (n + 3) for r, n in zip(recent, whole, strict=True)]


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
