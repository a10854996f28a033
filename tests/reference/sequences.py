"""The terms of `Recommender` that read a user's events: lists of (item, time), oldest first."""

from math import exp, log
from statistics import median

from reference.algebra import solve


def faded(events, fade):
    """By item, the sum of what its events count."""
    sums, counts = {}, {}
    for at, (item, time) in enumerate(events):
        later = events[at + 1 :]
        k = len(later) if fade.power else len({t for _, t in later if t > time})
        if fade.first <= k < fade.length:
            sums[item] = sums.get(item, 0) + (1 + k) ** -fade.power * fade.decay**k
            counts[item] = counts.get(item, 0) + 1
    return {item: total * counts[item] ** fade.count_power for item, total in sums.items()}


def regressions(rows, targets, penalty, items):
    """`B[j][i]`: ridge regressions of each column of `targets` on the others of `rows`.

    Item `j` takes part if it ever comes with `i`, and pays the penalty plus its own sum of squares.
    """
    weights = [[0.0] * items for _ in range(items)]
    gram = [[sum(x[j] * x[k] for x in rows) for k in range(items)] for j in range(items)]
    for i in range(items):
        right = [sum(x[j] * y[i] for x, y in zip(rows, targets, strict=True)) for j in range(items)]
        own = [j for j in range(items) if j != i and right[j] > 0]
        system = [[gram[j][k] + (j == k) * (penalty + gram[j][j]) for k in own] for j in own]
        for j, weight in zip(own, solve(system, [right[j] for j in own]), strict=True):
            weights[j][i] = weight
    return weights


def forward(sequences, reach, penalty, items):
    """A row for each moment, until the last event has faded away, and the event that comes next."""
    rows, targets = [], []
    for events in sequences:
        for moment in range(1, len(events) + reach):
            row = [0.0] * items
            for at in range(max(0, moment - reach), min(moment, len(events))):
                row[events[at][0]] += 1 / (moment - at)
            rows.append(row)
            targets.append([moment < len(events) and events[moment][0] == i for i in range(items)])
    return regressions(rows, targets, penalty, items)


def backward(forward, counts, penalty):
    sizes = [count + penalty / 3 for count in counts]
    return [[forward[i][j] * n / m for i, n in enumerate(sizes)] for j, m in enumerate(sizes)]


def together(sequences, penalty, items):
    """A basket of `n` items has a weight in proportion to `n ^ -0.4`, with a mean of 1 by item."""
    baskets = [
        {item for item, t in events if t == time}
        for events in sequences
        for time in {t for _, t in events}
    ]
    scale = sum(map(len, baskets)) / sum(len(basket) ** 0.6 for basket in baskets)
    rows = [[(i in b) * (scale * len(b) ** -0.4) ** 0.5 for i in range(items)] for b in baskets]
    return regressions(rows, rows, penalty, items)


def again(sequences, power, items):
    """The diagonal has each item's rate of repeats, to a power."""
    events = [sum(item == i for own in sequences for item, _ in own) for i in range(items)]
    users = [sum(i in dict(own) for own in sequences) for i in range(items)]
    usual = 1 - sum(users) / sum(events)
    rates = [((n - m) / usual + 10) / (n + 10) for n, m in zip(events, users, strict=True)]
    return [[(i == j) * rate**power for i in range(items)] for j, rate in enumerate(rates)]


def folded(factors, share):
    """`Q inv(Q'Q + penalty) Q'`, where the penalty is a share of the mean of the diagonal."""
    size = len(factors[0])
    gram = [[sum(q[a] * q[b] for q in factors) for b in range(size)] for a in range(size)]
    penalty = share * sum(gram[a][a] for a in range(size)) / size
    system = [[x + penalty * (a == b) for b, x in enumerate(row)] for a, row in enumerate(gram)]
    users = [solve(system, q) for q in factors]
    return [[sum(a * b for a, b in zip(p, q, strict=True)) for q in factors] for p in users]


def balance(neighbors, factors, length):
    """What brings factors to the size of neighbours. Each has every user's scores of unseen items."""

    def size(users):
        return median(sum(max(0, x) for x in sorted(own)[-length:]) for own in users)

    return size(neighbors) / size(factors)


def log_likelihood(cases, weights, popularity, powers, temperature):
    """A candidate is (personal scores, general value, logarithms of boosts, share of the choice)."""
    total = 0.0
    for candidates in cases:
        odds = [
            (
                (
                    max(0, sum(w * x for w, x in zip(weights, personal, strict=True)))
                    + popularity * value
                )
                * exp(sum(p * x for p, x in zip(powers, logs, strict=True)))
            )
            ** temperature
            for personal, value, logs, _ in candidates
        ]
        total += sum(c[3] * log(x / sum(odds)) for c, x in zip(candidates, odds, strict=True))
    return total
