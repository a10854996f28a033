"""Counting rules for the next item, click, basket and cart. Nothing here uses the product.

They answer the calls that `next_protocol` makes of a model, and get the same rows.
"""

from functools import cache, lru_cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, diags

from next_protocol import TARGETS
from tuning import climb, kept

TUNING_LISTS = 4000
"""While settings are tried, only about so many lists of a call are made."""
FILLERS = 100
"""So many of the most popular items complete a list."""

_COMMON = {"cosine": (0, 0.25, 0.5, 0.75), "popular": (1e-6, 0.03, 0.1, 0.3, 1, 3)}
_ORDER = {"reach": (1, 2, 5, 10, 20, 40), "backward": (0, 0.5, 1)}
_DECAY = {"decay": (0.01, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1)}
_OWN = {"own": (0, 0.1, 0.3, 1, 3, 10, 30, 1000)}
_RECENT = {"half_life": (100, 0.5, 0.2, 0.1, 0.05, 0.02)}
_START = {"cosine": 0.25, "popular": 1e-6, "reach": 5, "backward": 0.5, "decay": 0.7, "own": 0}
RULES = {
    "item": ({}, _COMMON | _ORDER | _DECAY),
    "click": ({"own": 1}, _COMMON | _ORDER | _DECAY | _OWN),
    "basket": ({"reach": 0, "own": 1000, "decay": 0.9}, _DECAY | _OWN | _COMMON),
    "cart": ({"reach": 0, "decay": 1, "cosine": 0.5}, _COMMON | _RECENT),
}
"""For each kind of question, where its search starts and the ladders of its settings."""


class Counts:
    """What followed each item, or shared a basket with it, in some training rows."""

    def __init__(self, train):
        rows = train.sort_values(["user", "time"], kind="stable")
        (self.owners, self.users), (self.codes, self.items) = map(
            pd.factorize, (rows.user, rows.item)
        )
        self.baskets = rows.groupby(["user", "time"]).ngroup().to_numpy()
        self.age = 1 - rows.time.rank(pct=True).to_numpy()
        self.in_order = rows.groupby("user").cumcount(ascending=False).to_numpy()
        self.by_basket = rows.groupby("user").time.rank("dense", ascending=False).to_numpy() - 1
        self.links = lru_cache(3)(self._links)

    def matrix(self, values, rows, columns, height):
        return csr_matrix((values, (rows, columns)), (height, len(self.items)), np.float32)

    def _links(self, reach, backward, cosine, half_life):
        """An item so many steps later counts by one over the steps. A `reach` of 0 is a basket."""
        weights = 0.5 ** (self.age / half_life)
        if reach:
            links = 0
            for step in range(1, reach + 1):
                at = np.flatnonzero(self.owners[step:] == self.owners[:-step])
                pairs = self.codes[at], self.codes[at + step]
                links += self.matrix(weights[at] / step, *pairs, len(self.items))
            links += backward * links.T
        else:
            baskets = self.matrix(weights**0.5, self.baskets, self.codes, self.baskets.max() + 1)
            links = baskets.T @ baskets
        links = links - diags(links.diagonal())
        counts = np.bincount(self.codes, weights)
        return (diags(counts**-0.5) @ links @ diags(counts**-cosine)).tocsr(), counts


class Rule:
    """The links of a history's items, plus `own` times those items, plus `popular` times counts.

    Each part is scaled to a best of 1. A step back in the history multiplies a weight by `decay`.
    """

    def __init__(self, counts, most, decay, own, popular, half_life=100, **links):
        self.counts, self.most, self.decay, self.own = counts, most, decay, own
        self.links, totals = counts.links(half_life=half_life, **links)
        self.steps = counts.in_order if links["reach"] else counts.by_basket
        self.fillers = np.argsort(-totals)[:FILLERS]
        self.fill = popular * totals[self.fillers] / totals.max()

    def _lists(self, histories, n, include_seen):
        for at in range(0, histories.shape[0], 1000):
            block = histories[at : at + 1000]
            linked = block @ self.links
            for row in range(block.shape[0]):
                (seen, weights), (items, sums) = (
                    (each.indices[part], each.data[part])
                    for each in (block, linked)
                    for part in [slice(*each.indptr[row : row + 2])]
                )
                scores = np.zeros(block.shape[1])
                scores[items] = sums / sums.max(initial=1e-30)
                scores[self.fillers] += self.fill
                scores[seen] += self.own * weights / weights.max(initial=1e-30)
                scores[seen] *= include_seen
                items = np.flatnonzero(scores > 0)
                items = items[np.argpartition(-scores[items], min(n, len(items) - 1))[:n]]
                yield items[np.argsort(-scores[items], kind="stable")]

    def _histories(self, sessions):
        rows = [
            (n, item, len(s) - 1 - k) for n, s in enumerate(sessions) for k, item in enumerate(s)
        ]
        owners, items, steps = map(np.array, zip(*rows, strict=True))
        known = (codes := self.counts.items.get_indexer(items)) >= 0
        weights = (self.decay ** steps[known]).clip(1e-20)
        return self.counts.matrix(weights, owners[known], codes[known], len(sessions))

    def recommend_next(self, users=None, n=10, after=None, include_seen=False):
        counts, users = self.counts, np.array(list(after or users))
        users = users[:: 1 + len(users) // self.most]
        if after:
            histories = self._histories([after[user] for user in users])
        else:
            weights = (self.decay**self.steps).clip(1e-20)
            histories = counts.matrix(weights, counts.owners, counts.codes, len(counts.users))
            histories = histories[counts.users.get_indexer(users)]
        lists = list(self._lists(histories, n, include_seen))
        owners, items = users.repeat(list(map(len, lists))), counts.items[np.concatenate(lists)]
        return SimpleNamespace(to_pandas=lambda: pd.DataFrame({"user": owners, "item": items}))

    def recommend_for(self, cart):
        [codes] = self._lists(self._histories([cart]), 10, False)
        return SimpleNamespace(items=self.counts.items[codes])


@kept
def tuned(target):
    """The test figure and the settings of the rule for one of `TARGETS`."""
    (protocol, arguments, _), (start, ladders) = TARGETS[target], RULES[target.split()[0]]
    train, score = protocol(*arguments, back=1)
    counts = Counts(train)
    quality = cache(lambda **settings: score(Rule(counts, TUNING_LISTS, **settings)))
    settings = climb(quality, ladders, _START | {"half_life": 100} | start)
    train, score = protocol(*arguments)
    return {"figure": score(Rule(Counts(train), 10**9, **settings)), "settings": settings}
