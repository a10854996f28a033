"""The calls that read a fitted model: lists, similar ids, explanations and vectors."""

import operator
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from latentia.checks.arguments import flag, one_of, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.histories import ITEMS, USERS
from latentia.data.parsing.sequences import is_single
from latentia.errors import DataError, NotFittedError
from latentia.kernels.arrays import Floats
from latentia.lifecycle import arguments, audiences, filters, lists, newcomers
from latentia.lifecycle.arguments import Asked, ManyIds, OneId, Unknown
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.lists import Purpose
from latentia.lifecycle.rules import MaxPer, Where
from latentia.lifecycle.sessions import Sessions, continued
from latentia.lifecycle.settings import Configurable, thread_count
from latentia.lifecycle.similar import similar
from latentia.scoring.lists import Request
from latentia.scoring.results import Explanation, Recommendations
from latentia.scoring.scorer import NEWCOMER, Question

_NOBODY = np.array([None])
"""The `users` of a list for someone new."""
_DEFAULTS = None, None, 1, None, None, False, False, "fallback", 0, True
"""Those of the options of `recommend`."""


class Serving(Configurable):
    """The half of `Model` that changes nothing."""

    ranks_by_rating: ClassVar[bool] = False
    """Whether the scores of its lists are predicted ratings."""

    _state = None  # type: Fitted | None

    @within_memory
    def recommend(
        self,
        users: OneId | ManyIds,
        n: int = 10,
        *,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
        where: Where = None,
        max_per: MaxPer = None,
        include_seen: bool = False,
        only_seen: bool = False,
        unknown: Unknown = "fallback",
        diversity: float = 0,
        clip: bool = True,
    ) -> Recommendations:
        """The best items for one user or for many.

        Args:
            users: One id, or a sequence of them.
            n: The length of a list. One with fewer eligible items is shorter.
            candidates: The only items to consider: the same for everyone, or each user's own, as
                `{user: items}` or a table of (user, item) pairs. A user without any gets no list.
            exclude: Items to leave out, in the same forms.
            min_ratings: Leave out items with fewer ratings or interactions than this.
            where: Conditions on the item attributes, all of which must hold, in the form of
                pyarrow's `filters`: `[("price", "<", 5), ("category", "in", ["mugs"])]`. Of a list
                of such lists, one must hold.
            max_per: The most items of a list that may share a value of an attribute, such as
                `{"category": 2}`. The next best items take the places of the others.
            include_seen: Whether a list may have items that are in its user's history.
            only_seen: Whether it has only those, as for "buy again". An item that was returned in
                full is not among them.
            unknown: For an unknown user, "fallback" gives an average user's list; "error" raises.
            diversity: From 0 to 1: how much of its score an entry may give up for being unlike
                those above it. It needs a model with factors.
            clip: Whether predicted ratings are kept within the scale, once they are ranked.

        Returns:
            The lists, in the order of `users`.

        Raises:
            DataError: An id or a filter cannot be used, or the model has no histories to leave out.
        """
        fitted = state(self)
        options = candidates, exclude, min_ratings, where, max_per, include_seen, only_seen
        if all(map(operator.is_, (*options, unknown, diversity, clip), _DEFAULTS)):
            found = lists.plain_list(fitted, users, n, self.ranks_by_rating, thread_count(self))
            if found is not None:
                return found
        asked = arguments.asked_for(fitted.users, users, unknown)
        request = filters.request(
            fitted, asked, n, candidates, exclude, min_ratings, unknown, diversity, where, max_per
        )
        purpose = Purpose.of("new", include_seen, only_seen)
        return self._lists(fitted, asked, request, purpose, None, clip)

    @within_memory
    def recommend_next(
        self,
        users: OneId | ManyIds | None = None,
        n: int = 10,
        *,
        after: newcomers.After = None,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
        where: Where = None,
        max_per: MaxPer = None,
        include_seen: bool = False,
        only_seen: bool = False,
        unknown: Unknown = "fallback",
        diversity: float = 0,
        clip: bool = True,
    ) -> Recommendations:
        """What comes right after the latest events of users or visitors. The model is not changed.

        Models other than `Recommender` give their ordinary list for the joined history.

        Args:
            users: One id, or a sequence of them. Leave it out for a visitor, or if `after` names
                the users.
            n: The length of a list.
            after: Events that follow those which the model has stored. For a visitor or one user,
                a list of items, oldest first. For many, known or not, `{user: items}`, a frame,
                `Interactions` or `Ratings`. Unknown items are left out. In a model of ratings, an
                item without one counts as liked, unless the user has rated it.
            candidates, exclude, min_ratings, include_seen, only_seen: As for `recommend`. The
                items of `after` count as seen.
            where, max_per, unknown, diversity, clip: As for `recommend`.

        Returns:
            The lists, in the order of `users`, or in which `after` first names them. The `users`
            of a visitor's list are None.

        Raises:
            DataError: `users` and `after` do not go together, an id or a filter cannot be used, a
                rating model knows none of a visitor's items, or a known user's history is needed
                and the model has none.
        """
        fitted, purpose = state(self), Purpose.of("next", include_seen, only_seen)
        one_of("unknown", unknown, "fallback", "error")
        asked, sessions = newcomers.of_after(fitted, users, after, unknown, self.ranks_by_rating)
        request = filters.request(
            fitted, asked, n, candidates, exclude, min_ratings, unknown, diversity, where, max_per
        )
        return self._lists(fitted, asked, request, purpose, sessions, clip)

    @within_memory
    def recommend_for(
        self,
        ratings: Mapping[Any, float] | OneId | ManyIds,
        n: int = 10,
        *,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
        where: Where = None,
        max_per: MaxPer = None,
        include_seen: bool = False,
        only_seen: bool = False,
        diversity: float = 0,
        clip: bool = True,
    ) -> Recommendations:
        """The best items for someone new, or what goes with a cart. The model is not changed.

        Args:
            ratings: Their `{item: rating}`. `Recommender` and the list models also take a list of
                items, or `{item: weight}` if fitted on interactions. Unknown items are left out.
            n, candidates, exclude, min_ratings, diversity, clip: As for `recommend`.
            where, max_per: As for `recommend`.
            include_seen, only_seen: Whether the list may have the given items, or only those.

        Returns:
            One list, whose `users` are None.

        Raises:
            DataError: A rating model knows none of the items, or a filter cannot be used.
        """
        fitted, purpose = state(self), Purpose.of("cart", include_seen, only_seen)
        request = filters.request(
            fitted, None, n, candidates, exclude, min_ratings, "fallback", diversity, where, max_per
        )
        sessions = newcomers.of_newcomer(fitted, ratings, self.ranks_by_rating, in_order=False)
        return self._lists(fitted, None, request, purpose, sessions, clip)

    def _lists(
        self,
        fitted: Fitted,
        asked: Asked | None,
        request: Request,
        purpose: Purpose,
        sessions: Sessions | None,
        clip: bool,
    ) -> Recommendations:
        clip = flag("clip", clip) and self.ranks_by_rating
        found = lists.ranked(fitted, request, purpose, sessions, thread_count(self))
        return arguments.listed(fitted, found, asked.labels if asked else _NOBODY, clip)

    @within_memory
    def recommend_users(
        self,
        items: OneId | ManyIds,
        n: int = 10,
        *,
        candidates: OneId | ManyIds | None = None,
        exclude: OneId | ManyIds | None = None,
        include_seen: bool = False,
        clip: bool = True,
    ) -> Recommendations:
        """The best users for one item or for many: whom to tell about it.

        A rating model ranks by the predicted rating. The others weigh each user's score by how
        active the user has been of late.

        Args:
            items: One id, or a sequence of them.
            n: The length of a list. One with fewer eligible users is shorter.
            candidates: The only users to consider.
            exclude: Users to leave out.
            include_seen: Whether a list may have users who have its item in their history.
            clip: As for `recommend`.

        Returns:
            The lists, in the order of `items`. Their `users` are the audience, and their `items`
            say whose list each row belongs to.

        Raises:
            DataError: The model does not know an item, a filter cannot be used, or the model has
                no histories to leave out.
        """
        fitted, threads = state(self), thread_count(self)
        codes = arguments.codes_of(fitted.items, items, "error")
        request = audiences.request(fitted, codes, n, candidates, exclude, include_seen, threads)
        return audiences.listed(fitted, request, self.ranks_by_rating, flag("clip", clip), threads)

    @within_memory
    def similar_items(
        self,
        item: OneId | ManyIds,
        n: int = 10,
        *,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
        where: Where = None,
        max_per: MaxPer = None,
        fill: bool = False,
    ) -> Recommendations:
        """The items that are most like an item.

        Args:
            item: One id, or a sequence of them.
            n: The length of a list.
            candidates, exclude, min_ratings: As for `recommend`, with `{item: items}` for each
                list's own.
            where, max_per: As for `recommend`.
            fill: Whether to pad a short list. `Recommender` first adds items with similar factors,
                and every model then adds the most popular. Added items score 0 or less.

        Returns:
            The lists. Their `users` are the items that were asked about.

        Raises:
            DataError: The model does not know an item, or a filter cannot be used.
        """
        fitted = state(self)
        asked = arguments.asked_for(fitted.items, item, "error")
        request = filters.request(
            fitted, asked, n, candidates, exclude, min_ratings, where=where, max_per=max_per
        )
        return similar(fitted, ITEMS, request, asked.labels, thread_count(self), flag("fill", fill))

    @within_memory
    def similar_users(self, user: OneId | ManyIds, n: int = 10) -> Recommendations:
        """The users who are most like a user.

        Args:
            user: One id, or a sequence of them.
            n: The length of a list.

        Returns:
            The lists. Their `items` are the similar users.

        Raises:
            DataError: The model does not know a user.
        """
        fitted = state(self)
        _, codes, labels = arguments.asked_for(fitted.users, user, "error")
        request = Request(codes, whole_number("n", n, 0, MAX_LIST))
        return similar(fitted, USERS, request, labels, thread_count(self))

    @within_memory
    def explain(
        self, user: OneId | Mapping[Any, float] | ManyIds, item: OneId, *, next: bool = False
    ) -> Explanation:
        """Which items in a user's history moved the score of an item, and by how much each did.

        The score is that of `recommend`, with `include_seen` for an item that the user has, or
        for someone new that of `recommend_for`.

        Args:
            user: One id, or the history of someone new, as `recommend_for` takes it.
            item: One id.
            next: Whether to explain the score of `recommend_next` instead. A history is then a
                session, oldest first.

        Returns:
            The contributions, those in favour first. With the base they add up to the score.

        Raises:
            DataError: An id is unknown, or the model is a `UserKNN`.
        """
        fitted = state(self)
        if not is_single(item):
            raise DataError("explain takes one user and one item")
        items = arguments.codes_of(fitted.items, item, "error")
        question: Question = "next" if flag("next", next) else "cart"
        if is_single(user):
            scorer, users = fitted.scorer, arguments.codes_of(fitted.users, user, "error")
            if not next:
                seen = fitted.histories.require("explain").take(users).rows.columns
                question = "any" if items[0] in seen else "new"
        else:
            session = newcomers.of_newcomer(fitted, user, self.ranks_by_rating, in_order=next)
            if not len(session.events.rows.columns):
                raise DataError(
                    "the history has no item that the model knows, so nothing explains a score"
                )
            scorer, users = continued(fitted, session, next, 1), NEWCOMER
        return arguments.explanation(fitted, scorer.answering(question), users, items)

    @within_memory
    def vectors(self) -> tuple[Floats, Floats]:
        """The users and the items for a vector index that searches by inner product.

        Returns:
            Two new matrices, with rows in the order of `user_ids_` and `item_ids_`. They hold the
            factors and then the biases, so that their products are the unclipped scores.

        Raises:
            DataError: The model's scores are no inner products.
        """
        return state(self).scorer.vectors()


def state(model: Serving) -> Fitted:
    """A call reads this once, since `update` may replace it at any moment."""
    if (fitted := model._state) is None:
        raise NotFittedError(f"this {type(model).__name__} is not fitted: call fit first")
    return fitted


def install(model: Serving, fitted: Fitted) -> None:
    """The one step in which a model changes, so that readers see all of a change or none of it."""
    model._state = fitted
