"""`recommend_next` and `only_seen` in every model, and the events that a scorer is handed."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest

import latentia as lt
from cases import ALL, EVERY, LIST_MODELS, WITH_FEATURES, each, quick
from latentia.lifecycle import newcomers
from latentia.lifecycle.sessions import continued
from latentia.models.base.serving import state

PLAIN = [kind for kind in EVERY if kind is not lt.Recommender]
"""Their next list is their ordinary one."""
TINY = lt.datasets.synthetic(20, 40, 300)


@cache
def fitted(kind):
    times = np.arange(len(TINY))
    if kind.ranks_by_rating:
        return quick(kind).fit(lt.Ratings(TINY.users, TINY.items, TINY.values, times))
    return quick(kind).fit(lt.Interactions(TINY.users, TINY.items, None, times))


def history(user):
    own = np.flatnonzero(TINY.users == user)
    return dict(zip(TINY.items[own].tolist(), TINY.values[own].tolist(), strict=True))


def unseen(user):
    return sorted(set(TINY.items.tolist()) - set(history(user)))


def assert_same(found, *expected):
    assert found.items.tolist() == [item for each in expected for item in each.items.tolist()]
    scores = np.concatenate([each.scores for each in expected])
    assert found.scores == pytest.approx(scores, rel=1e-4, abs=1e-5)


def handed(model, users, after):
    """The log of the scorer that `recommend_next` ranks by."""
    sessions = newcomers.of_after(state(model), users, after, "fallback", False)[1]
    return continued(state(model), sessions, True, 1).histories.log.whole


@each(PLAIN)
def test_other_models_give_the_ordinary_list_of_the_joined_history(kind):
    model, new, rated = fitted(kind), unseen(3)[:2], next(iter(history(3)))
    liked = (TINY.values.mean() + TINY.values.max()) / 2
    visitor, joined = new, [*history(3), new[0], rated, new[1], new[0]]
    if kind.ranks_by_rating:
        visitor = dict.fromkeys(new, liked)
        joined = history(3) | visitor
    before = model.recommend([3, 4, "who"])
    assert_same(model.recommend_next([3, 4, "who"]), before)
    assert_same(model.recommend_next(after=new), model.recommend_for(visitor))
    found = model.recommend_next(3, after=[new[0], rated, new[1], new[0]])
    assert_same(found, model.recommend_for(joined))
    assert set(found.users) == {3}
    assert list(model.recommend([3, 4, "who"])) == list(before)


@each(EVERY)
@pytest.mark.parametrize("count", [6, 20, 45], ids=["fewer", "as many", "more than the users"])
@pytest.mark.parametrize("options", [{}, {"include_seen": True}, {"only_seen": True}], ids=str)
def test_a_batch_equals_its_single_calls(kind, count, options):
    model, random = fitted(kind), np.random.default_rng(count)
    users = [5, 2, *(f"guest {n}" for n in range(count - 3)), 9]
    after = {user: random.choice(TINY.items, random.integers(1, 6)).tolist() for user in users}
    after |= {7: [], "idle": []}
    exclude = {user: random.choice(TINY.items, 5).tolist() for user in after}
    found = model.recommend_next(n=4, after=after, exclude=exclude, **options)
    singles = [
        model.recommend_next(user, 4, after=own, exclude=exclude[user], **options)
        for user, own in after.items()
    ]
    assert_same(found, *singles)
    assert found.users.tolist() == [user for each in singles for user in each.users.tolist()]
    assert_same(singles[-2], model.recommend_next(7, 4, exclude=exclude[7], **options))


@each([lt.Recommender, lt.ImplicitMF, lt.BiasedMF])
def test_every_form_of_many_sessions_gives_the_same_lists(kind):
    a, b, c = unseen(3)[:3]
    columns = {"user": [99, 3, 99, 3, 99], "item": [a, c, b, a, a]}
    shuffled = pd.DataFrame(columns).assign(time=range(5)).iloc[[4, 3, 0, 2, 1]]
    model = fitted(kind)
    expected = model.recommend_next(after={99: [a, b, a], 3: [c, a]})
    for after in (
        columns,
        pl.DataFrame(columns),
        shuffled,
        lt.Interactions.from_frame(shuffled),
        pd.DataFrame(columns).groupby("user", sort=False).item.agg(list),
    ):
        assert_same(found := model.recommend_next(after=after), expected)
        assert found.users.tolist() == [99] * 10 + [3] * 10


@pytest.mark.parametrize("start", [0, 1.7e9, 1.7e18, 2.0**31 - 1e-6, np.datetime64("2024-01-01")])
def test_each_item_is_an_event_after_the_one_before_and_the_stored_ones(start):
    model = lt.Popular().fit(lt.Interactions([1, 1, 2], list("abc"), None, np.full(3, start)))
    log = handed(model, 1, list("cacaccab"))
    assert model.item_ids_[log.rows.columns].tolist() == list("abcacaccab")
    assert (np.diff(log.times[1:]) > 0).all()
    assert (np.diff(handed(model, None, list("aab")).times) > 0).all()


def test_a_table_keeps_its_times_and_ties_after_the_stored_events():
    model = lt.Popular().fit(lt.Interactions([1, 1, 2], list("abc"), None, [10, 50, 90]))
    rows = lt.Interactions([1] * 4 + [8] * 2, list("cabcba"), None, [70, 20, 20, 30, 5, 4])
    log = handed(model, None, rows)
    assert model.item_ids_[log.rows.columns].tolist() == list("ababcc" + "ab")
    assert 50 < log.times[2] == log.times[3] < log.times[4] < 50.001
    assert log.times[5:].tolist() == [70, 4, 5]


def test_a_model_without_times_gets_the_order_of_a_table():
    model = lt.Popular().fit(lt.Interactions([1, 1, 2], list("abc")))
    log = handed(model, None, lt.Interactions([2] * 2, list("ab"), None, [9, 3]))
    assert log.times is None and model.item_ids_[log.rows.columns].tolist() == list("cba")


@each(ALL)
def test_a_rating_in_after_replaces_the_stored_one(kind):
    model, item = fitted(kind), next(iter(history(3)))
    found = model.recommend_next(after=lt.Ratings([3], [item], [1]), clip=False)
    assert_same(found, model.recommend_for(history(3) | {item: 1}, clip=False))


def test_kinds_count_as_in_an_update_also_those_that_the_model_lacks():
    # By default EASE discounts items by their counts, which an update moves and a session does not.
    model = lt.EASE(regularization=10)
    model.fit(lt.Interactions(TINY.users, TINY.items, kinds=["purchase"] * len(TINY)))
    old, new = next(iter(history(3))), unseen(3)[0]
    rows = lt.Interactions([3, 3], [old, new], kinds=["refund", "view"])
    found = model.recommend_next(after=rows, n=99, only_seen=True)
    assert set(found.items) == set(history(3)) - {old} | {new}
    assert_same(found, copy.copy(model).update(rows).recommend(3, 99, only_seen=True))


@each(WITH_FEATURES)
def test_a_known_users_features_count_as_in_an_update(kind):
    data = lt.datasets.synthetic(150, 40, 3000)
    tastes = pd.Series(data.values).groupby(data.users).mean()
    table = pd.DataFrame({"user": [*tastes.index, 900, 901], "taste": [*tastes, 1.0, 5.0]})
    model, item = quick(kind).fit(data, user_features=table), np.bincount(data.items).argmax()
    rows = lt.Ratings([901, 777, 900], [item] * 3, [4] * 3)
    found = model.recommend_next(after=rows, clip=False)
    if kind is not lt.Recommender:  # An update also changes its items' counts.
        assert_same(found, copy.copy(model).update(rows).recommend([901, 777, 900], clip=False))
    assert found.scores[:10].tolist() != found.scores[10:20].tolist()


def test_a_model_without_its_rows_serves_visitors_only(tmp_path):
    model = quick(lt.BiasedMF).fit(lt.Ratings(TINY.users, TINY.items, TINY.values - 3))
    model.save(tmp_path / "public", with_ratings=False)
    public, given = lt.load(tmp_path / "public"), dict(zip(unseen(3), [-2, 0, 2], strict=False))
    assert_same(public.recommend_for(given), model.recommend_for(given))
    assert_same(public.recommend_next(after=list(given)), model.recommend_next(after=list(given)))
    assert not len(public.recommend("who", only_seen=True))
    with pytest.raises(lt.DataError, match="after for a known user needs the training data"):
        public.recommend_next(3, after=list(given))
    with pytest.raises(lt.DataError, match="only_seen=True needs the training data"):
        public.recommend(3, only_seen=True)


def test_unknown_items_are_left_out_with_a_warning():
    model, item = fitted(lt.EASE), unseen(3)[0]
    with pytest.warns(lt.DataWarning, match="1 of 2 items, such as 'new', are unknown"):
        assert_same(model.recommend_next(after=["new", item]), model.recommend_next(after=item))
    with pytest.warns(lt.DataWarning, match="1 of 2 rows, which have no item"):
        found = model.recommend_next(after={"a": [None], "b": [item]})
    assert_same(found, model.recommend("a"), model.recommend_for([item]))
    with pytest.warns(lt.DataWarning, match="unknown"):
        found = fitted(lt.BiasedMF).recommend_next(3, after=["new"])
    assert_same(found, fitted(lt.BiasedMF).recommend(3))
    with pytest.raises(lt.DataError, match="nothing to go on"):
        fitted(lt.BiasedMF).recommend_next(after=["new"])


def test_nobody_and_a_length_of_zero_give_no_rows():
    assert not len(fitted(lt.EASE).recommend_next(after={}))
    assert not len(fitted(lt.EASE).recommend_next(n=0, after={3: unseen(3), 4: []}))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "give users, after or both"),
        ({"users": [1, 2], "after": [3]}, "is for one user"),
        ({"users": 1, "after": {1: [3]}}, "names its own users"),
        ({"after": {3, 4}}, "a set has no order"),
        ({"after": {1: {3, 4}}}, "a set has no order"),
        ({"after": {3: 5.0}}, "takes a list of items for each"),
        ({"after": {"who": [3]}, "unknown": "error"}, "does not know the user 'who'"),
        ({"after": [3], "unknown": "skip"}, "unknown must be"),
        ({"after": [3], "only_seen": "yes"}, "only_seen must be"),
        ({"after": {"user": [1, 1], "item": [3, 4], "time": [1, None]}}, "order of rows is needed"),
    ],
)
def test_odd_arguments_are_refused(arguments, words):
    with pytest.raises(lt.DataError, match=words):
        fitted(lt.EASE).recommend_next(**arguments)


@each(EVERY)
def test_only_seen_is_the_seen_part_of_the_full_list_under_every_filter(kind):
    model, items = fitted(kind), np.unique(TINY.items).tolist()
    for options in (
        {},
        {"candidates": items[::2], "exclude": {3: items[:9]}},
        {"candidates": {3: items[5:] * 2, 4: items[:20]}, "exclude": items[::3], "min_ratings": 7},
    ):
        full = model.recommend([3, 4, 3], 99, include_seen=True, **options)
        found = model.recommend([3, 4, 3], 99, only_seen=True, **options)
        expected = [row for row in full if row.item in history(row.user)]
        assert expected and [row[:2] for row in found] == [row[:2] for row in expected]
        assert found.scores == pytest.approx([row.score for row in expected], rel=1e-4, abs=1e-5)
    assert not len(model.recommend("who", only_seen=True))
    assert set(model.recommend_for(history(3), 99, only_seen=True).items) == set(history(3))
    assert len(model.recommend_for(history(3), 99, include_seen=True)) == len(items)


def test_only_seen_goes_with_diversity():
    model = fitted(lt.ImplicitMF)
    found = model.recommend(3, 5, only_seen=True, diversity=0.9)
    own = {3: list(history(3))}
    assert_same(found, model.recommend(3, 5, candidates=own, include_seen=True, diversity=0.9))
    assert found.items.tolist() != model.recommend(3, 5, only_seen=True).items.tolist()


@each(LIST_MODELS)
def test_what_was_returned_in_full_is_not_to_buy_again(kind):
    rows = [(1, "a", 2), (1, "b", 2), (1, "a", -2), (1, "b", -1), (2, "a", 1), (2, "c", 1)]
    model = kind().fit(lt.Interactions(*zip(*rows, strict=True)))
    assert model.recommend(1, only_seen=True).items.tolist() == ["b"]


@each([kind for kind in EVERY if kind is not lt.UserKNN])
def test_an_explanation_has_the_score_of_its_list(kind):
    model, clicks = fitted(kind), [*unseen(3)[:3], unseen(3)[0]]
    for user, is_next, found in (
        (3, False, model.recommend(3, clip=False)),
        (3, False, model.recommend(3, only_seen=True, clip=False)),
        (history(3), False, model.recommend_for(history(3), clip=False)),
        (3, True, model.recommend_next(3, clip=False)),
        (clicks, True, model.recommend_next(after=clicks, clip=False)),
    ):
        why = model.explain(user, found.items[0], next=is_next)
        assert why.prediction == pytest.approx(found.scores[0], rel=1e-4)


def test_each_call_asks_its_question(monkeypatch):
    model, asked = fitted(lt.EASE), []
    scorer = type(state(model).scorer)
    monkeypatch.setattr(scorer, "answering", lambda self, question: asked.append(question) or self)
    old, new = next(iter(history(3))), unseen(3)[0]
    for question, call in (
        ("new", lambda: model.recommend(3)),
        ("new", lambda: model.explain(3, new)),
        ("new", lambda: lt.evaluate_ranking(model, lt.Interactions([3], [new]))),
        ("any", lambda: model.recommend(3, include_seen=True)),
        ("any", lambda: model.recommend(3, only_seen=True)),
        ("any", lambda: model.explain(3, old)),
        ("next", lambda: model.recommend_next(3, only_seen=True)),
        ("next", lambda: model.recommend_next(after=[new])),
        ("next", lambda: model.explain([old], new, next=True)),
        ("next", lambda: lt.evaluate_next(model, lt.Interactions([3], [new]))),
        ("cart", lambda: model.recommend_for([new], include_seen=True)),
        ("cart", lambda: model.explain([old], new)),
    ):
        call()
        assert (asked.pop(), asked) == (question, [])
