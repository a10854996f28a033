"""From tags to a row's bias or one of its factors."""

from math import log, sqrt

from reference import ridge
from reference.algebra import diagonal, dot


def tf_idf(known, tags):
    """A row of length 1 for some tags, among rows whose tags are `known`."""
    words = sorted({tag for row in known for tag in row})
    rarities = [log((len(known) + 1) / (sum(w in row for row in known) + 1)) + 1 for w in words]
    row = [(word in tags) * rarity**1.5 for word, rarity in zip(words, rarities, strict=True)]
    return [x / sqrt(dot(row, row)) for x in row]


def mapped(design, counts, targets, penalty, new):
    """A ridge regression weighted by the counts' roots, shifted to be right for the mean rating."""
    weights = [sqrt(n) * len(counts) / sum(map(sqrt, counts)) for n in counts]
    centre, width = dot(weights, targets) / len(targets), len(new)
    rows = [[sqrt(w) * x for x in row] for w, row in zip(weights, design, strict=True)]
    wanted = [sqrt(w) * (t - centre) for w, t in zip(weights, targets, strict=True)]
    slopes = ridge.posterior(rows, wanted, 1.0, [0.0] * width, diagonal([penalty] * width))[0]
    left = [t - dot(row, slopes) for t, row in zip(targets, design, strict=True)]
    return dot(counts, left) / sum(counts) + dot(new, slopes)
