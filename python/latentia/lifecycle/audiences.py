"""The arguments of `recommend_users`, and its result."""

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.blend.scorer import Blend
from latentia.checks.arguments import flag, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.data.sparse import distinct
from latentia.kernels.arrays import Codes
from latentia.lifecycle import filters
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.lists import LEAVING_OUT
from latentia.scoring.activity import activity_of
from latentia.scoring.audiences import audiences
from latentia.scoring.lists import PerList, Request, empty_lists
from latentia.scoring.popularity import Popularity
from latentia.scoring.results import Recommendations, flatten


def request(
    fitted: Fitted,
    items: Codes,
    n: object,
    candidates: Any,
    exclude: Any,
    include_seen: object,
    threads: int,
) -> Request:
    """A request with users and items swapped: its `users` are the items that the lists are for."""
    chosen = np.full(len(fitted.users), candidates is None)
    for name, given in ("candidates", candidates), ("exclude", exclude):
        if given is not None:
            chosen[filters.known_users(fitted, name, given)] = name == "candidates"
    users = np.flatnonzero(chosen).astype(np.uint32)
    length = min(whole_number("n", n, 0, MAX_LIST), len(users))
    if flag("include_seen", include_seen):
        return Request(items, length, candidates=users)
    # The log also has the items that were returned or disliked, which the pairs lack.
    events, (columns, rows) = fitted.histories.require(*LEAVING_OUT).whole.rows, distinct(items)
    holders = events.take_columns(columns, len(fitted.items), threads)
    return Request(items, length, candidates=users, excluded=PerList(holders, rows))


def listed(
    fitted: Fitted, request: Request, by_rating: bool, clip: bool, threads: int
) -> Recommendations:
    """A rating model ranks `by_rating` alone, which compares across users as it is."""
    scorer = fitted.scorer.answering("new" if request.excluded else "any")
    if isinstance(blend := scorer, Blend) and blend.mix.get("recency"):
        # Recency shrinks long histories most, so scores with it do not compare across users.
        mix = blend.mix | {"recency": 0.0}
        scorer = blend.cached("audiences", lambda: blend.with_mix(mix, threads))
    weights = None
    if not by_rating:
        activity = fitted.histories.cached("activity", lambda: activity_of(fitted.histories))
        # Popularity's scores do not depend on the user, so they need the whole expected activity.
        weights = activity.expected if isinstance(scorer, Popularity) else activity.boosts
    lists = empty_lists(len(request.users), request.length) or audiences(
        scorer, request, weights, threads
    )
    found = flatten(lists, fitted.items.take(request.users), fitted.users)
    if clip and by_rating:
        fitted.rating_scale.clip(found.scores)
    return replace(found, users=found.items, items=found.users)
