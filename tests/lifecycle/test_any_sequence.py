"""After any mix of updates, deletions, files and refits, a model has the events of a plain list."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import latentia as lt
from cases import EVERY, LIST_MODELS, quick

WEIGHTS = {"view": 1, "purchase": 5, "refund": -5}
USERS, ITEMS = st.sampled_from([0, 1, 2, 3, "ann"]), st.sampled_from([0, 1, 2, 3, 4, "tea"])


class Event(NamedTuple):
    user: int | str
    item: int | str
    value: float
    time: int
    kind: str


EVENT = st.builds(
    Event, USERS, ITEMS, st.integers(1, 3), st.integers(0, 9), st.sampled_from(list(WEIGHTS))
)
EVENTS = st.lists(EVENT, min_size=1, max_size=5)
BACKGROUND = [
    Event(user, item, 1 + (user + item) % 3, user % 10, "view")
    for user in range(10, 40)
    for item in range(10 + user % 2, 16, 2)
]
"""Enough rows, which no step touches, for small updates to stay in the overlay for a while."""


def source(events):
    users, items, values, times, kinds = zip(*events, strict=True)
    if kinds[0] == "rating":
        return lt.Ratings(users, items, values, times)
    return lt.Interactions(users, items, values, times, kinds=kinds)


def events_of(data):
    if isinstance(data, lt.Ratings):
        return list(map(Event, *data.arrays().values(), ["rating"] * len(data)))
    return [] if data is None else list(map(Event, *data.events.arrays().values()))


def lists(model):
    return list(model.recommend_next([*model.user_ids_, "stranger"], 20, include_seen=True))


class Upkeep(RuleBasedStateMachine):
    def __init__(self, path):
        super().__init__()
        self.path, self.log = path, []

    def taken(self, events, are_ratings):
        """Add events to the plain list, in which the later of a pair's two ratings counts."""
        events = [event._replace(kind="rating") if are_ratings else event for event in events]
        for event in events:
            rivals = [
                e for e in self.log if e[:2] == event[:2] and e.kind == event.kind == "rating"
            ]
            if all(rival.time <= event.time for rival in rivals):
                self.log = [*(e for e in self.log if e not in rivals), event]
        return source(events)

    @initialize(
        kind=st.sampled_from(LIST_MODELS) | st.sampled_from(EVERY),
        rated=st.booleans(),
        events=EVENTS,
    )
    def fit(self, kind, rated, events):
        self.kind, self.are_ratings = kind, rated or kind.ranks_by_rating
        self.model = quick(self.kind).fit(self.taken(BACKGROUND + events, self.are_ratings))

    @rule(events=EVENTS, are_views=st.booleans())
    def update(self, events, are_views):
        are_ratings = self.are_ratings and not (are_views and self.kind.takes_interactions)
        self.model.update(self.taken(events, are_ratings))

    @rule(
        users=st.lists(USERS, max_size=1),
        items=st.lists(ITEMS, max_size=1),
        pairs=st.lists(st.tuples(USERS, ITEMS), min_size=1),
    )
    def forget(self, users, items, pairs):
        self.model.forget(users=users, items=items, pairs=pairs)
        self.log = [
            e
            for e in self.log
            if e.user not in users and e.item not in items and e[:2] not in pairs
        ]
        assert not set(users) & set(self.model.user_ids_)
        assert not set(items) & set(self.model.item_ids_)

    @rule(goes_on=st.booleans())
    def save_and_load(self, goes_on):
        self.model.save(self.path)
        loaded = lt.load(self.path)
        assert lists(loaded) == lists(self.model)
        self.model = loaded if goes_on else self.model

    @rule()
    def refit(self):
        self.model = quick(self.kind).fit(self.model.data_, start=self.model)

    @precondition(lambda self: not self.are_ratings)
    @rule()
    def fit_afresh(self):
        fits = [quick(self.kind).fit(rows) for rows in (self.model.data_, source(self.log))]
        assert lists(fits[0]) == lists(fits[1])

    @invariant()
    def it_has_the_events_and_lists_by_them(self):
        model, users = self.model, self.model.user_ids_.tolist()
        kept = events_of(model.data_) + events_of(model.interactions_)
        assert Counter(kept) == Counter(self.log)
        if not self.are_ratings:  # Each user's are in the order that they came.
            by_user = partial(sorted, key=lambda event: str(event.user))
            assert by_user(kept) == by_user(self.log)
        totals = Counter()
        for user, item, value, _, kind in self.log:
            totals[user, item] += value * WEIGHTS.get(kind, 10**6)  # Nothing cancels a rating.
        again = model.recommend(users, 20, only_seen=True)
        assert {row[:2] for row in again} == set(+totals)
        new = {(user, item) for user in users for item in model.item_ids_} - totals.keys()
        assert {row[:2] for row in model.recommend(users, 20)} == new
        assert {row[:2] for row in model.recommend_users(model.item_ids_, 50)} == new


@pytest.mark.filterwarnings("ignore::latentia.DataWarning")
def test_a_model_agrees_with_a_plain_list_of_events(tmp_path):
    steps = settings(max_examples=50, stateful_step_count=12)
    run_state_machine_as_test(lambda: Upkeep(tmp_path / "model"), settings=steps)
