"""Lists of similar items or users, and what fills the short ones."""

from functools import partial

import numpy as np

from latentia.blend.scorer import Blend
from latentia.blend.terms.factors import FactorTerm
from latentia.data.histories import ITEMS
from latentia.kernels import Lists
from latentia.kernels.arrays import Array
from latentia.lifecycle.fitted import Fitted
from latentia.scoring.lists import Request, empty_lists, only_positive
from latentia.scoring.popularity import Popularity, Trend
from latentia.scoring.results import SIMILAR_NAMES, Recommendations, flatten
from latentia.scoring.rounds import Ranker, capped, filled
from latentia.scoring.scorer import Scorer

_NO_TREND = np.empty(0, np.float32)


def similar(
    fitted: Fitted, side: int, request: Request, queries: Array, threads: int, fill: bool = False
) -> Recommendations:
    ids, scorer = fitted.ids(side), fitted.scorer
    request = request._replace(length=min(request.length, len(ids) - 1))
    rank: Ranker = partial(scorer.rank_similar, side, threads=threads)
    if fill:
        request = request._replace(is_strict=True)
        rank = partial(filled, [rank, *_fillers(scorer, threads)])
    if request.caps:
        rank = partial(capped, rank, caps=request.caps)
    lists = empty_lists(len(queries), request.length) or rank(request)
    return flatten(lists, queries, ids, SIMILAR_NAMES[ids.kind])


def _fillers(scorer: Scorer, threads: int) -> list[Ranker]:
    """A blend has factors, which its own lists use only for an item without neighbours."""

    def by_factors(request: Request) -> Lists:
        assert isinstance(scorer, Blend)
        return only_positive(scorer.term(FactorTerm).scorer.rank_similar(ITEMS, request, threads))

    def by_counts(request: Request) -> Lists:
        counts = scorer.cached("counts", lambda: Popularity(scorer.histories, Trend(_NO_TREND)))
        return counts.rank(request.excluding(np.arange(len(request.users)), request.users), threads)

    return [by_factors, by_counts] if isinstance(scorer, Blend) else [by_counts]
