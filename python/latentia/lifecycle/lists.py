"""Which scorer makes each list of a call, and what it does with the items that its user has."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from latentia.checks.arguments import flag
from latentia.data.histories import ITEMS, Histories
from latentia.errors import Argument
from latentia.kernels import Lists
from latentia.kernels.arrays import UNKNOWN, Array
from latentia.lifecycle.arguments import listed
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.sessions import Sessions, continued
from latentia.scoring.lists import PerList, Request, empty_lists
from latentia.scoring.results import Recommendations
from latentia.scoring.scorer import NEWCOMER, Question, Scorer

LEAVING_OUT = "leaving out seen items (which ", Argument("include_seen=True"), " turns off)"
_LONGEST_PLAIN, _ONE_ID = 1000, (int, str, np.integer)


class Purpose(NamedTuple):
    question: Question
    seen: Literal["left out", "included", "only"]

    @classmethod
    def of(cls, question: Question, include_seen: object, only_seen: object) -> "Purpose":
        """If seen items may be listed, the question "new" becomes "any"."""
        includes, only = flag("include_seen", include_seen), flag("only_seen", only_seen)
        if not includes and not only:
            return cls(question, "left out")
        return cls("any" if question == "new" else question, "only" if only else "included")


def plain_list(
    fitted: Fitted, user: object, n: object, clip: bool, threads: int
) -> Recommendations | None:
    """One known user's list without options, which services ask for most. None for any other call.

    On a small catalogue, the checks of the general path take half as long as the kernel does.
    """
    if type(n) is not int or not 0 < n <= _LONGEST_PLAIN or not isinstance(user, _ONE_ID):
        return None
    scorer, code = fitted.scorer, fitted.users.find_one(user)
    if code == UNKNOWN or not scorer.histories.has_rows or n > len(fitted.items):
        return None
    users = np.array([code], np.uint32)
    found = scorer.answering("new").rank_catalogue(Request(users, n, scorer.histories), threads)
    return listed(fitted, found, fitted.users.take(users), clip)


def ranked(
    fitted: Fitted, request: Request, purpose: Purpose, sessions: Sessions | None, threads: int
) -> Lists:
    """The lists of a request. With `sessions` there is one for each, and they name the users."""
    shape, lists = (len((sessions or request).users), request.length), None
    for places, scorer, part in parts(fitted, request, purpose, sessions, threads):
        codes, scores = empty_lists(len(part.users), part.length) or scorer.rank(part, threads)
        if places is None:
            return codes, scores
        if lists is None:
            lists = empty_lists(*shape) or (np.full(shape, UNKNOWN, "u4"), np.full(shape, np.nan))
        lists[0][places, : codes.shape[1]], lists[1][places, : codes.shape[1]] = codes, scores
    assert lists is not None
    return lists


def parts(
    fitted: Fitted, request: Request, purpose: Purpose, sessions: Sessions | None, threads: int
) -> Iterator[tuple[Array | None, Scorer, Request]]:
    """Split a request by scorer. Yields list positions (None for all), a scorer and a request.

    A user whose session is empty is served as the model has stored them.
    """

    def joined(own: Sessions) -> Scorer:
        return continued(fitted, own, purpose.question == "next", threads)

    if sessions is None or not len(sessions.events.rows.columns):
        request = request._replace(users=sessions.users) if sessions else request
        yield None, *_served(fitted.scorer, request, purpose)
    elif len(sessions.users) == 1:  # A service's usual call.
        yield None, *_served(joined(sessions), request._replace(users=NEWCOMER), purpose)
    else:
        request, lengths = request._replace(users=sessions.users), sessions.events.rows.counts()
        if len(idle := np.flatnonzero(lengths == 0)):
            yield idle, *_served(fitted.scorer, request.take(idle), purpose)
        active = np.flatnonzero(lengths)
        active = active[np.argsort(sessions.users[active], kind="stable")]
        part = request.take(active)._replace(users=np.arange(len(active), dtype=np.uint32))
        yield active, *_served(joined(sessions.take(active)), part, purpose)


def _served(scorer: Scorer, request: Request, purpose: Purpose) -> tuple[Scorer, Request]:
    return scorer.answering(purpose.question), _with_seen(request, scorer.histories, purpose)


def _with_seen(request: Request, histories: Histories, purpose: Purpose) -> Request:
    if purpose.seen == "included":
        return request
    if not histories.has_rows and (request.users == UNKNOWN).all():
        return request if purpose.seen == "left out" else request._replace(length=0)
    if purpose.seen == "left out":
        histories.require(*LEAVING_OUT)
        return request._replace(seen=histories)
    # The pairs lack the items that were returned in full, which the log still has.
    own = histories.of_users(request.users, Argument("only_seen=True")).rows
    if given := request.own_candidates:
        kept = np.zeros(len(own.columns), np.bool_)
        kept[given.items.take(given.rows).find(own.rows(), own.columns)[0]] = True
        own = own.where(kept)
    return request._replace(
        length=min(request.length, int(own.counts().max(initial=0))),
        candidates=None,
        allowed=request.filter_with_candidates(histories.size(ITEMS)).allowed,
        own_candidates=PerList(own, np.arange(own.size, dtype=np.uint32)),
    )
