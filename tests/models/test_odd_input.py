"""Odd but legal data gives finite answers, and anything else gives one of our own errors."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from cases import ALL, LIST_MODELS, T, quick, ratings

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning", "error::RuntimeWarning")

IDS = st.integers(0, 5) | st.sampled_from([-(2**63), 2**63, 10**30, "a", " a", "0", "=1", "é"])
VALUES = st.integers(0, 5) | st.floats(-1e15, 1e15) | st.sampled_from([1e-30, 1e15, -1e15, 0.1])
ROWS = st.lists(st.tuples(IDS, IDS, VALUES), min_size=1, max_size=30)
JUNK = st.sampled_from(
    [
        *(None, True, -1, 0, 1, 10, 1.5, 2**70, float("nan"), float("inf"), "", "x", b"x", 1j),
        *([], [1], [1, 10], [[1, 10]], [[1], [2, 3]], [None], {}, {10: "x"}, {10: 5}, {1, 2}),
        *(np.zeros((2, 2)), np.zeros((2, 2, 2)), np.array(1), np.array([]), object(), range(3)),
        ratings(T),
    ]
)


@settings(max_examples=300)
@given(st.sampled_from(ALL), ROWS, ROWS)
def test_any_ratings_give_finite_answers(kind, rows, later):
    if kind is lt.NMF:
        rows, later = ([(user, item, abs(r)) for user, item, r in each] for each in (rows, later))
    model = quick(kind).fit(ratings(rows))
    for data in ratings(rows), ratings(later):
        try:
            model.update(data)
        except lt.DataError as error:
            assert "another scale" in str(error)
            return
        user, item = data.users[0], data.items[0]
        assert np.isfinite(model.predict(data, clip=False, unknown="error")).all()
        for found in (
            model.recommend(user),
            model.recommend_for({item: data.values[0]}),
            model.similar_items(item),
        ):
            assert np.isfinite(found.scores).all()
            assert item not in found.items.tolist()


@settings(max_examples=1500)
@given(st.sampled_from(ALL), st.data())
def test_junk_arguments_give_our_errors(kind, draws):
    model, data = quick(kind).fit(ratings(T)), ratings(T)
    lists = {"n": 2, "candidates": [10], "exclude": [11], "min_ratings": 1}
    extras = dict.fromkeys(["start", "item_features", "user_features", "interactions"])
    call, arguments = draws.draw(
        st.sampled_from(
            [
                (
                    model.fit,
                    {"data": data, "y": None, "validation": data, "callback": None} | extras,
                ),
                (model.predict, {"users": 1, "items": 10, "clip": True, "unknown": "error"}),
                (model.predict, {"users": [[1, 10]]}),
                (model.score, {"X": [[1, 10]], "y": [1]}),
                (model.recommend, {"users": 1, "include_seen": True, "unknown": "error"} | lists),
                (model.recommend_for, {"ratings": {10: 1}} | lists),
                (model.similar_users, {"user": 1, "n": 1}),
                (model.update, {"ratings": data}),
                (model.similar_items, {"item": 10} | lists),
                (model.recommend, {"users": 1, "diversity": 0, "clip": True}),
                (model.explain, {"user": 1, "item": 10}),
                (model.forget, {"users": 3, "items": 13}),
                (model.add_items, {"features": None}),
                (lt.read_features, {"path": "", "id": 0, "sep": ",", "encoding": None}),
                (lambda **given: model.set_params(**given).fit(data), model.get_params()),
                (lt.evaluate_ranking, {"model": model, "test": data, "n": 2, "threshold": 1}),
                (
                    lt.compare,
                    {
                        "models": [model],
                        "data": data,
                        "folds": 2,
                        "seed": 0,
                        "test": None,
                        "ranking": False,
                        "n": None,
                    },
                ),
                (lt.train_test_split, {"ratings": data, "test_size": 0.5, "by": "rating"}),
                (lt.complete, {"matrix": [[1, np.nan]], "factors": 1, "missing": 0, "model": None}),
                (lt.Ratings, {"users": [1], "items": [1], "values": [1], "times": [1]}),
                (lt.rmse, {"actual": [1], "predicted": [1]}),
                (lt.load, {"path": ""}),
                (lt.datasets.synthetic, {"users": 3, "items": 3, "ratings": 2, "seed": 0}),
            ]
        )
    )
    arguments[draws.draw(st.sampled_from(sorted(arguments)))] = draws.draw(JUNK)
    with contextlib.suppress(lt.LatentiaError):
        call(**arguments)
    assert np.isfinite(model.set_params(threads=1).predict(1, 10))


@settings(max_examples=500)
@given(st.sampled_from(LIST_MODELS), st.data())
def test_junk_arguments_of_list_models_give_our_errors(kind, draws):
    data = lt.Interactions(*zip(*T, strict=True), times=range(len(T)))
    model = quick(kind).fit(data)
    calls = [
        (model.fit, {"data": data, "callback": None}),
        (model.recommend, {"users": 1, "n": 2, "candidates": [10], "exclude": {1: [11]}}),
        (model.recommend_for, {"ratings": [10]}),
        (model.explain, {"user": 1, "item": 13}),
        (model.update, {"ratings": data}),
        (lambda **given: model.set_params(**given).fit(data), model.get_params()),
        (lt.Interactions, {"users": [1], "items": [1], "weights": [1], "times": [1]}),
    ]
    call, arguments = draws.draw(st.sampled_from(calls))
    arguments[draws.draw(st.sampled_from(sorted(arguments)))] = draws.draw(JUNK)
    with contextlib.suppress(lt.LatentiaError):
        call(**arguments)
    assert np.isfinite(model.set_params(threads=1).recommend("stranger").scores).all()
