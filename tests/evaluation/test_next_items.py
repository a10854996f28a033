"""`evaluate_next`, against figures worked out by hand and a plain loop of `recommend_next`."""

import json
from math import log2

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import each, quick

pytestmark = pytest.mark.filterwarnings("ignore:.*unknown to the model")


def frame(rows):
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def popular():
    """Its order is a, b, c, d. User 0 has all four, and user 3 only a."""
    rows = [(user, item) for user in range(4) for item in "abcd"[: 4 - user]]
    return lt.Popular().fit(lt.Interactions(*zip(*rows, strict=True)))


def test_figures_by_hand():
    # User 3 is listed b c, and then b d. The session's first step is no case, and then it gets b c.
    test = frame([(3, "c", 1), (3, "new", 2), (3, "b", 2), (9, "a", 1), (9, "d", 2)])
    result = lt.evaluate_next(popular(), test, 2)
    assert (result.cases, result.users, result.n, result.include_seen) == (3, 2, 2, False)
    assert (result.hit_rate, result.mrr) == pytest.approx((2 / 3, (1 / 2 + 1) / 3))
    assert result.ndcg == pytest.approx((1 / log2(3) + 1 / (1 + 1 / log2(3))) / 3)
    assert result.popular.ndcg == result.ndcg
    assert result.to_pandas().lists.tolist() == ["model", "popular"]
    assert json.loads(json.dumps(result))["popular"]["cases"] == 3


def test_repeats_count_where_the_data_has_them_and_refunds_never():
    test = lt.Interactions([9] * 4, list("aaba"), [1, 1, -1, 1])
    result = lt.evaluate_next(popular(), test)
    assert (result.include_seen, result.cases, result.mrr) == (True, 2, 1)
    with pytest.raises(lt.DataError, match="no test step follows"):
        lt.evaluate_next(popular(), test, include_seen=False)
    repeating = popular().update(lt.Interactions([3], ["a"]))
    assert lt.evaluate_next(repeating, lt.Interactions([3], ["b"])).include_seen


def test_a_long_session_is_cut_with_a_warning():
    test = lt.Interactions(np.full(50_000, 9), ["a", "b"] * 25_000)
    with pytest.warns(lt.DataWarning, match="1 of 1 test users have more steps than max_steps=200"):
        assert lt.evaluate_next(popular(), test).cases == 199


def test_test_events_from_before_the_stored_ones_are_pointed_out():
    model = lt.Popular().fit(frame([(1, "a", 5), (2, "b", 5)]))
    with pytest.warns(lt.DataWarning, match="earlier than their user's last"):
        lt.evaluate_next(model, frame([(1, "b", 4)]))


@each([lt.Recommender, lt.EASE, lt.ImplicitMF, lt.BiasedMF, lt.ItemKNN])
@pytest.mark.parametrize("include_seen", [False, True])
def test_it_equals_a_loop_of_recommend_next(kind, include_seen, monkeypatch):
    monkeypatch.setattr("latentia.evaluation.next_items._BATCH", 2000)
    made, random = lt.datasets.synthetic(30, 40, 400), np.random.default_rng(0)
    train = frame({"user": made.users, "item": made.items, "time": random.integers(0, 9, 400)})
    model = quick(kind).fit(train.assign(rating=made.values) if kind.ranks_by_rating else train)
    test = frame(random.integers([20, 1, 10], [45, 46, 15], (150, 3)))
    figures = []
    for user, own in test.groupby("user"):
        for time, step in own.groupby("time"):
            before, stored = own[own.time < time], train.item[train.user == user]
            relevant = set(step.item) - (set() if include_seen else {*before.item, *stored})
            if relevant and len(before) + len(stored):
                asked = {"after": before} if len(before) else {"users": user}
                found = model.recommend_next(n=5, include_seen=include_seen, **asked)
                ranks = [row.rank for row in found if row.item in relevant]
                ideal = sum(1 / log2(rank + 2) for rank in range(min(5, len(relevant))))
                gain = sum(1 / log2(rank + 1) for rank in ranks)
                figures.append((gain / ideal, bool(ranks), 1 / min(ranks, default=np.inf)))
    result = lt.evaluate_next(model, test, 5, include_seen=include_seen)
    assert result.cases == len(figures)
    assert (result.ndcg, result.hit_rate, result.mrr) == pytest.approx(np.mean(figures, 0))
