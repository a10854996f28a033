"""ALS and EASE as a competent user would run them. Nothing here uses the product.

Settings are chosen on `validation` rows. The test rows are scored once, after a fit on all
training rows.
"""

from functools import cache, lru_cache

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy.linalg import lapack
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from list_protocol import judge, list_length, split, validation
from tuning import climb, kept

TUNING_USERS = 2000
"""Settings are judged by the lists of so many users."""
LARGE_INVERSE = 6000
"""With more users and more items than this, EASE is tuned without the items of a single user."""
PUBLISHED = {("gowalla", "EASE"): 0.147}
"""From the BARS benchmark, on the same split. One fit would invert a matrix of 30,000 rows."""
BLOCK = 2000
EPOCHS = 10
FACTORS = 4, 8, 16, 32, 64, 128, 256, 512
MANY_IDS, MANY_ROWS = 12_000, 500_000
"""With more users and items or more rows than this, the most factors cost too much to try."""
TREND_DAMPING = 3

HELPS = {
    "liked": ("rating", (None, -1, 0)),
    "weights": ("weight", (0, 0.25, 0.5, 1)),
    "window": ("time", (1, 0.5, 0.25, 0.1)),
    "latest": ("time", (None, 100, 50, 20, 10, 5, 2)),
    "trend": ("time", (0, 0.25, 0.5, 1, 1.5, 2)),
    "half_life": ("time", (0.025, 0.01, 0.005, 0.002)),
    "popular": ("item", (1e-4, 0.1, 0.3, 1, 3, 10)),
}
"""The column that each help needs, and its ladder, which starts without it.

`liked` keeps the ratings from the mean plus so many deviations up. `weights` is the power of a
play count. `window` is the latest share of the rows that is fitted, and `latest` the number of a
user's latest items that their list comes from. `trend` is the power of an item's recent count over
its whole count, with a `half_life` in shares of the rows. `popular` weighs the recent count itself.
"""


def als(matrix, factors, alpha, penalty):
    """A function from users and their histories to scores. `penalty` is in units of `alpha`."""
    model = AlternatingLeastSquares(
        factors, penalty * alpha, alpha, iterations=EPOCHS, num_threads=1, random_state=0
    )
    model.fit(matrix, show_progress=False)

    def scores(users, histories):
        if (histories != matrix[users]).nnz:
            return model.recalculate_user(users, histories) @ model.item_factors.T
        return model.user_factors[users] @ model.item_factors.T

    return scores


def _inverse(rows, penalty):
    """Of `rows @ rows.T + penalty * I`, in the memory of one such matrix."""
    size, columns = rows.shape[0], rows.T.tocsr()
    gram = np.empty((size, size), np.float32)
    for at in range(0, size, BLOCK):
        gram[at : at + BLOCK] = (rows[at : at + BLOCK] @ columns).toarray()
    gram.flat[:: size + 1] += penalty
    factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
    assert not failed
    inverse = lapack.spotri(factor, overwrite_c=True)[0].T
    for at in range(0, size, BLOCK):
        block = slice(at, at + BLOCK)
        inverse[block, block] += np.tril(inverse[block, block], -1).T
        inverse[:at, block] = inverse[block, :at].T
    return inverse


def ease(matrix, penalty):
    """Steck's dense closed form. With fewer users than items, by the Woodbury identity."""
    fitted, by_item = matrix[np.diff(matrix.indptr) > 0], matrix.T.tocsr()
    if fitted.shape[0] > fitted.shape[1]:
        inverse = _inverse(by_item, penalty)
        return lambda _, histories: histories @ inverse / -inverse.diagonal()
    inverse, by_item = _inverse(fitted, penalty), fitted.T.tocsr()
    solved = by_item @ inverse
    diagonal = 1 - by_item.multiply(solved).sum(1).A1
    return lambda _, histories: (histories @ solved) @ fitted / diagonal


PEERS = {
    "ALS": (
        als,
        {"alpha": 4, "penalty": 8, "factors": 64},
        {
            "alpha": (1, 2, 4, 8, 16, 32, 64, 128),
            "penalty": (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64),
        },
    ),
    "EASE": (ease, {"penalty": 200}, {"penalty": (6, 12, 25, 50, 100, 200, 400, 800, 1600, 3200)}),
}
"""Each one's fit, the settings that its search starts from, and their ladders."""


def _judged(name, fit, train, test, columns, sample=None):
    """A function from a peer's settings and helps to its NDCG. It gets only these `columns`."""
    users, score = judge(name, train, test)
    if sample and len(users) > sample:
        drawn = np.random.default_rng(0).choice(users, sample, replace=False)
        users, score = judge(name, train, test[test.user.isin(drawn)])
    rows, length = train[columns], list_length(name)
    rows = rows.sort_values("time", kind="stable") if "time" in rows else rows
    rows = rows.drop_duplicates(["user", "item"], keep="last")
    (owners, user_ids), (items, item_ids) = pd.factorize(rows.user), pd.factorize(rows.item)
    age = np.linspace(1, 0, len(rows), endpoint=False)
    rows, asked = rows.assign(user=owners, item=items, age=age), user_ids.get_indexer(users)

    @cache
    def matrix(liked=None, weights=0, window=1, latest=None):
        part = rows[rows.age <= window]
        if liked is not None:
            part = part[part.rating >= rows.rating.mean() + liked * rows.rating.std()]
        part = part.groupby("user").tail(latest) if latest else part
        values = np.ones(len(part))
        if weights:
            values = (part.weight / part.groupby("user").weight.transform("mean")) ** weights
        shape = len(user_ids), len(item_ids)
        return csr_matrix((values, (part.user, part.item)), shape, np.float32)

    @lru_cache(3)
    def fitted(liked, weights, window, **settings):
        return fit(matrix(liked, weights, window), **settings)

    @lru_cache(3)
    def personal(at, liked, weights, window, latest, **settings):
        """Each user's scores of unseen items, with 1 for the best."""
        block = asked[at : at + BLOCK]
        histories = matrix(liked, weights, 1, latest)[block]
        scores = fitted(liked, weights, window, **settings)(block, histories)
        scores = np.maximum(scores, 0, dtype=np.float32, order="C")
        scores[matrix()[block].nonzero()] = -np.inf
        return scores / scores.max(1, keepdims=True).clip(1e-9)

    def ndcg(trend, half_life, popular, **settings):
        counts = recent = np.bincount(items)
        if "time" in rows:
            recent = np.bincount(items, 0.5 ** (age / half_life))
            recent *= counts.sum() / recent.sum()
        boosts = ((recent + TREND_DAMPING) / (counts + TREND_DAMPING)) ** trend
        lists = []
        for at in range(0, len(asked), BLOCK):
            losses = personal(at, **settings) * -boosts.astype(np.float32)
            losses -= (popular * recent / recent.max()).astype(np.float32)
            best = np.argpartition(losses, length)[:, :length]
            order = np.take_along_axis(losses, best, 1).argsort(1)
            lists.append(np.take_along_axis(best, order, 1).ravel())
        listed = item_ids[np.concatenate(lists)]
        return score(pd.DataFrame({"user": users.repeat(length), "item": listed}))

    return ndcg


@kept
@threadpool_limits.wrap(1)
def tuned(name, peer, given):
    """The test NDCG and the settings of a peer that is given the "pairs" of a set, or "all"."""
    if (name, peer) in PUBLISHED:
        return {"ndcg": PUBLISHED[name, peer], "settings": "as published"}
    (fit, start, ladders), (train, held) = PEERS[peer], validation(name)
    columns = ["user", "item"] if given == "pairs" else list(train)
    start = start | {help_: rungs[0] for help_, (_, rungs) in HELPS.items()}
    if given == "all":
        if len(columns) == 2:
            return tuned(name, peer, "pairs")
        start = tuned(name, peer, "pairs")["first"]
    if peer == "EASE" and train[["user", "item"]].nunique().min() > LARGE_INVERSE:
        train = train[train.groupby("item").user.transform("nunique") > 1]
    quality = cache(_judged(name, fit, train, held, columns, TUNING_USERS))
    helps = {help_: rungs for help_, (needs, rungs) in HELPS.items() if needs in columns}
    settings = first = climb(quality, helps | ladders, start)
    if "factors" in start:  # Many factors are costly, so all else is chosen first.
        is_large = len(train) > MANY_ROWS or train[["user", "item"]].nunique().sum() > MANY_IDS
        factors = FACTORS[:-1] if is_large else FACTORS
        settings = climb(quality, {"factors": factors, "penalty": ladders["penalty"]}, first)
    ndcg = _judged(name, fit, *split(name), columns)(**settings)
    return {"ndcg": ndcg, "settings": settings, "first": first}
