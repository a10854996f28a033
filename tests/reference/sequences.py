"""The terms of `Recommender` that read a user's events: lists of (item, time), oldest first."""

from math import exp, log
from statistics import median

from reference.algebra import apply, dot, inverse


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


def regressions(gram, rights, penalty, items):
    """`B[j][i]`: a ridge regression of each item `i` on the others, from `X'X` and `X'Y`.

    Item `j` takes part if it ever comes with `i`, and pays the penalty plus its own sum of squares.
    """
    weights = [[0.0] * items for _ in range(items)]
    for i in range(items):
        right = [rights[j][i] for j in range(items)]
        own = [j for j in range(items) if j != i and right[j] > 0]
        system = [[gram[j][k] + (j == k) * (penalty + gram[j][j]) for k in own] for j in own]
        for j, weight in zip(own, apply(inverse(system), [right[j] for j in own]), strict=True):
            weights[j][i] = weight
    return weights


def products(left, right):
    return [[dot(a, b) for b in zip(*right, strict=True)] for a in zip(*left, strict=True)]


def forward(sequences, reach, penalty, items, has_baskets):
    """`X` has a row for each moment, until the last event has faded away.

    An event is predicted from the moment before it, or before its basket.
    """
    rows, targets = [], []
    for events in sequences:
        times = [time for _, time in events]
        moments = [times.index(t) if has_baskets else at for at, t in enumerate(times)]
        for moment in range(1, len(events) + reach):
            row = [0.0] * items
            for at in range(max(0, moment - reach), min(moment, len(events))):
                row[events[at][0]] += 1 / (moment - at)
            rows.append(row)
            coming = [item for (item, _), m in zip(events, moments, strict=True) if m == moment]
            targets.append([coming.count(item) for item in range(items)])
    return regressions(products(rows, rows), products(rows, targets), penalty, items)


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
    return regressions(gram := products(rows, rows), gram, penalty, items)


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
    folding = inverse(system)
    return [[dot(p, q) for q in factors] for p in (apply(folding, q) for q in factors)]


def balance(neighbors, factors, length):
    """What brings factors to the size of neighbours, from each user's scores of unseen items."""

    def size(users):
        return median(sum(max(0, x) for x in sorted(own)[-length:]) for own in users)

    return size(neighbors) / size(factors)


def log_likelihood(cases, weights, popularity, powers, temperature):
    """A candidate has personal scores, a value, logarithms of boosts and a share of the choice."""
    total = 0.0
    for candidates in cases:
        odds = [
            ((max(0, dot(weights, personal)) + popularity * value) * exp(dot(powers, logs)))
            ** temperature
            for personal, value, logs, _ in candidates
        ]
        total += sum(c[3] * log(x / sum(odds)) for c, x in zip(candidates, odds, strict=True))
    return total
