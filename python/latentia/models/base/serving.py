"""The calls that read a fitted model: lists, similar ids, explanations and vectors."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from latentia.checks.arguments import flag, whole_number
from latentia.checks.limits import MAX_LIST
from latentia.checks.memory import within_memory
from latentia.data.histories import ITEMS, USERS
from latentia.data.parsing.sequences import is_single
from latentia.errors import Argument, DataError, NotFittedError
from latentia.kernels.arrays import UNKNOWN, Floats
from latentia.lifecycle import arguments, filters
from latentia.lifecycle.arguments import ManyIds, OneId, Unknown
from latentia.lifecycle.fitted import Fitted
from latentia.lifecycle.newcomers import with_newcomer
from latentia.lifecycle.settings import Configurable, thread_count
from latentia.scoring.lists import Request
from latentia.scoring.results import Explanation, Recommendations
from latentia.scoring.scorer import NEWCOMER

_LEAVING_OUT = "leaving out seen items (which ", Argument("include_seen=True"), " turns off)"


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
        include_seen: bool = False,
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
            include_seen: Whether a list may have items that are in its user's history.
            unknown: An unknown user gets the list of an average user; or "error".
            diversity: From 0 to 1: how much of its score an entry may give up for being unlike
                those above it. It needs a model with factors.
            clip: Whether predicted ratings are kept within the scale, once they are ranked.

        Returns:
            The lists, in the order of `users`.

        Raises:
            DataError: An id or a filter cannot be used, or the model has no histories to leave out.
        """
        fitted = state(self)
        asked = arguments.asked_for(fitted.users, users, unknown)
        request = filters.request(
            fitted, asked, n, candidates, exclude, min_ratings, unknown, diversity
        )
        if not flag("include_seen", include_seen) and (
            fitted.histories.has_rows or (asked.codes != UNKNOWN).any()
        ):
            fitted.histories.require(*_LEAVING_OUT)
            request = request._replace(seen=fitted.histories)
        clip = flag("clip", clip) and self.ranks_by_rating
        return arguments.recommendations(fitted, request, asked.labels, clip, thread_count(self))

    @within_memory
    def recommend_for(
        self,
        ratings: Mapping[Any, float] | OneId | ManyIds,
        n: int = 10,
        *,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
        diversity: float = 0,
        clip: bool = True,
    ) -> Recommendations:
        """The best items for someone new. The model is not changed.

        Args:
            ratings: Their `{item: rating}`. A model of choices also takes a list of items, or
                `{item: weight}` if it was fitted on interactions. Unknown items are left out.
            n, candidates, exclude, min_ratings, diversity, clip: As for `recommend`.

        Returns:
            One list, whose `users` are None.

        Raises:
            DataError: A rating model knows none of the items, or a filter cannot be used.
        """
        fitted, threads = state(self), thread_count(self)
        request = filters.request(
            fitted, None, n, candidates, exclude, min_ratings, diversity=diversity
        )
        if alone := with_newcomer(fitted, ratings, self.ranks_by_rating, threads):
            fitted, request = alone, request._replace(seen=alone.histories)
        else:
            request = request._replace(users=np.array([UNKNOWN], np.uint32))
        clip = flag("clip", clip) and self.ranks_by_rating
        return arguments.recommendations(fitted, request, np.array([None]), clip, threads)

    @within_memory
    def similar_items(
        self,
        item: OneId | ManyIds,
        n: int = 10,
        *,
        candidates: filters.Items = None,
        exclude: filters.Items = None,
        min_ratings: int = 1,
    ) -> Recommendations:
        """The items that are most like an item.

        Args:
            item: One id, or a sequence of them.
            n: The length of a list.
            candidates, exclude, min_ratings: As for `recommend`, with `{item: items}` for each
                list's own.

        Returns:
            The lists. Their `users` are the items that were asked about.

        Raises:
            DataError: The model does not know an item, or a filter cannot be used.
        """
        fitted = state(self)
        asked = arguments.asked_for(fitted.items, item, "error")
        request = filters.request(fitted, asked, n, candidates, exclude, min_ratings)
        return arguments.similar(fitted, ITEMS, request, asked.labels, thread_count(self))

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
        return arguments.similar(fitted, USERS, request, labels, thread_count(self))

    @within_memory
    def explain(self, user: OneId | Mapping[Any, float] | ManyIds, item: OneId) -> Explanation:
        """Which items in a user's history moved the score of an item, and by how much each did.

        Args:
            user: One id, or the history of someone new, as `recommend_for` takes it.
            item: One id.

        Returns:
            The contributions, those in favour first. With the base they add up to the score.

        Raises:
            DataError: An id is unknown, or the model is a `UserKNN`.
        """
        fitted = state(self)
        if not is_single(item):
            raise DataError("explain takes one user and one item")
        items = arguments.codes_of(fitted.items, item, "error")
        if is_single(user):
            return arguments.explanation(
                fitted, arguments.codes_of(fitted.users, user, "error"), items
            )
        if (alone := with_newcomer(fitted, user, self.ranks_by_rating, 1)) is None:
            raise DataError(
                "the history has no item that the model knows, so nothing explains a score"
            )
        return arguments.explanation(alone, NEWCOMER, items)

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
