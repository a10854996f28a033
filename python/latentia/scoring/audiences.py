"""The best users for each of some items."""

import numpy as np

from latentia import kernels
from latentia.data.histories import USERS
from latentia.data.sparse import Sparse
from latentia.kernels import Lists
from latentia.kernels.arrays import Doubles
from latentia.scoring.lists import Request, best_of, stacked
from latentia.scoring.scorer import Scorer

_SCORES_AT_ONCE, _USERS_AT_ONCE = 1 << 21, 4096


def audiences(scorer: Scorer, request: Request, weights: Doubles | None, threads: int) -> Lists:
    """The request has its sides swapped: a list for each item, whose candidates are users.

    A user's scores are multiplied by their weight. Memory grows only with the lists themselves.
    """
    size, everyone = scorer.histories.size(USERS), request.candidates
    everyone = np.arange(size, dtype=np.uint32) if everyone is None else everyone
    blocks = np.array_split(everyone, -(-len(everyone) // _USERS_AT_ONCE))
    parts = []
    for part in request.in_batches(_SCORES_AT_ONCE // len(blocks[0])):
        items, found = part.users, list[Lists]()
        for users in blocks:
            starts = np.arange(len(users) + 1) * len(items)
            pairs = Sparse.pattern(starts, np.tile(items, len(users)))
            scores = scorer.score_candidates(users, pairs, threads).reshape(len(users), -1)
            scores = scores if weights is None else scores * weights[users, None]
            how = users, size, part.filter, part.length, threads
            best = kernels.top_of_scores(scores.T.ravel(), *how)
            found = [best_of([*found, best], size, threads)]
        parts += found
    return stacked(parts)
