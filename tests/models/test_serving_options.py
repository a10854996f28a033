"""Diversity, explanations, vectors, filters of similar items, and the forms of results."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import replay
from cases import ALL, EVERY, WITH_FEATURES, T, each, numbered, quick, ratings
from reference import serving

TRAIN, TEST = numbered(), ratings([(1, 190, 4), (2, 191, 2), (3, 189, 5)])
BIASED = lt.BiasedMF(factors=6, epochs=20, learning_rate=0.05, regularization=0.1).fit(TRAIN)


@settings(max_examples=20)
@given(st.integers(0, 290), st.sampled_from([0.2, 0.6, 1]), st.sampled_from(replay.LEVELS))
def test_a_diverse_list_is_the_references(user, diversity, level):
    pool = [(row.item, row.score) for row in BIASED.recommend(user, 100, clip=False)]
    vectors = (BIASED.item_factors_ - BIASED.item_factors_.mean(0)).tolist()
    with replay.simd_level(level):
        found = BIASED.recommend(user, 8, diversity=diversity, clip=False)
    assert found.items.tolist() == serving.diversified(pool, vectors, diversity, 8)
    assert found.scores.tolist() == [dict(pool)[item] for item in found.items]


@each(EVERY)
def test_diverse_lists_obey_their_filters_or_name_the_models_that_have_them(kind):
    model = quick(kind).fit(TRAIN)
    if kind not in WITH_FEATURES:
        with pytest.raises(lt.DataError, match="ImplicitMF, BiasedMF"):
            model.recommend(1, diversity=0.5)
        return
    plain, diverse = (model.recommend(range(30), exclude=range(100), diversity=d) for d in (0, 0.8))
    assert len(diverse) == 300 and diverse.items.min() >= 100
    assert diverse.items[::10].tolist() == plain.items[::10].tolist()
    assert set(diverse) != set(plain)
    few = model.recommend_for({1: 5}, candidates=[1, 2, 3], diversity=1)
    assert sorted(few.items) == [2, 3]


@each([kind for kind in EVERY if kind is not lt.UserKNN])
def test_an_explanation_adds_up_for_a_user_and_for_someone_new(kind):
    model, history = quick(kind).fit(TRAIN), {3: 5, 8: 1, 20: 4, 31: 2}
    for who, found in (
        (7, model.recommend(7, 3, clip=False)),
        (history, model.recommend_for(history, 3, clip=False)),
    ):
        for row in found:
            why = model.explain(who, row.item)
            assert why.prediction == pytest.approx(row.score, abs=1e-4)
            assert (np.diff(why.contributions) <= 0).all()
    assert set(why.items) <= set(history)


@each([lt.Baseline, lt.BiasedMF, lt.SVDpp, lt.BayesianMF, lt.PMF, lt.RegularizedMF])
def test_a_newcomers_base_does_not_depend_on_their_ratings(kind):
    """So the contributions account for all that the ratings do."""
    model = quick(kind).fit(TRAIN)
    found = [model.explain({3: r, 8: 2, 20: 4}, 50) for r in (1, 5)]
    assert found[0].base == pytest.approx(found[1].base, abs=1e-4)
    assert abs(found[0].prediction - found[1].prediction) > 1e-4


def test_contributions_are_the_references():
    history, m = {3: 5, 8: 1, 20: 4, 31: 2}, replay.parameters(BIASED)
    targets, penalty = (
        [r - m.mu - m.b_item[j] for j, r in history.items()],
        4 * 0.1 + 1 / (20 * 0.05),
    )
    parts = serving.contributions([m.q[j] for j in history], targets, penalty, penalty, m.q[50])
    found = {row.item: row.contribution for row in BIASED.explain(history, 50)}
    assert found == pytest.approx(dict(zip(history, parts, strict=True)), abs=1e-5)


@each(EVERY)
def test_vectors_give_the_lists_or_name_the_models_that_have_them(kind):
    model = quick(kind).fit(TRAIN).update(ratings([(999, 999, 5), (999, 3, 1)]))
    if not hasattr(model, "item_factors_"):
        with pytest.raises(lt.DataError, match="ImplicitMF, BiasedMF"):
            model.vectors()
        return
    users, items = model.vectors()
    assert users.dtype == items.dtype == np.float32
    best = np.sort(users @ items.T)[:, ::-1][:, :10]
    found = model.recommend(model.user_ids_, include_seen=True, clip=False)
    assert found.scores == pytest.approx(best.ravel(), abs=1e-4)


@each(EVERY)
def test_filtered_similar_items_are_the_rest_of_the_whole_list(kind):
    model = quick(kind).fit(TRAIN)
    whole, own = [row[:2] for row in model.similar_items([1, 2], 199)], {1: range(90), 2: [1, 2, 7]}
    counts, pairs = np.bincount(TRAIN.items), [(q, i) for q in own for i in own[q]]
    for options, allowed in [
        ({"candidates": range(100)}, lambda _, item: item < 100),
        ({"exclude": range(100)}, lambda _, item: item >= 100),
        ({"min_ratings": 30}, lambda _, item: counts[item] >= 30),
        ({"exclude": own}, lambda query, item: item not in own[query]),
        ({"candidates": pd.DataFrame(pairs, columns=["item", "other"])}, lambda q, i: i in own[q]),
    ]:
        found = [row[:2] for row in model.similar_items([1, 2], 199, **options)]
        # A Recommender falls back on its factors where a filter leaves it no neighbour.
        found = [pair for pair in found if pair in whole or kind is not lt.Recommender]
        assert found == [pair for pair in whole if allowed(*pair)]


def test_lists_can_be_unclipped():
    model = lt.Baseline(baseline_damping=0).fit(ratings([(1, 1, 5), (2, 1, 3), (2, 2, 5)]))
    assert [model.recommend(1, clip=clip).scores[0] for clip in (True, False)] == pytest.approx(
        [5, 7], abs=1e-3
    )


def test_results_iterate_as_named_rows_of_plain_values():
    first = next(iter(BIASED.recommend(1)))
    assert list(map(type, first)) == [int, int, float, int]
    assert json.loads(json.dumps(first._asdict())).keys() == {"user", "item", "score", "rank"}
    assert next(iter(BIASED.similar_items(1)))._fields[:2] == ("query", "item")
    assert [row.epoch for row in BIASED.history_] == list(range(1, 21))


@each(ALL)
def test_settings_go_through_json_and_back(kind):
    model = quick(kind).fit(TRAIN)
    again = kind(**json.loads(json.dumps(model.settings_, allow_nan=False))).fit(TRAIN)
    assert again.settings_ == model.settings_


def test_evaluations_go_into_json():
    compared = [lt.compare(lt.Baseline(), TRAIN, 2, ranking=ranking) for ranking in (False, True)]
    for result in lt.evaluate(BIASED, TEST), lt.evaluate_ranking(BIASED, TEST), *compared:
        assert json.loads(json.dumps(result, allow_nan=False)).keys() == result.keys()
        assert dict(pickle.loads(pickle.dumps(result))) == dict(result)
        with pytest.raises(TypeError):
            result["rmse"] = 0
    assert json.loads(json.dumps(compared[0]))["Baseline"]["rmse"] == compared[0]["Baseline"].rmse


def test_notebook_tables_escape_what_users_wrote():
    text = "<script>alert(1)</script>"
    data = ratings([(text if u == 1 else u, text if i == 10 else i, r) for u, i, r in T])
    model = lt.BiasedMF().fit(data)
    for shown in (
        data,
        model.recommend(text),
        model.explain(2, 11),
        lt.compare({text: model}, data, 2),
    ):
        assert "&lt;script&gt;" in shown._repr_html_() and "<script" not in shown._repr_html_()
    assert "9 ratings by 3 users" in model._repr_html_()
    assert "not fitted" in lt.Recommender()._repr_html_()
    assert TRAIN._repr_html_().count("<tr>") == 11
