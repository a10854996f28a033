"""Odd but legal data gives finite answers, and anything else gives one of our own errors."""

import contextlib
import copy
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from cases import ALL, EVERY, LIST_MODELS, T, each, quick, ratings
from latentia.models.base.serving import state

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning", "error::RuntimeWarning")

IDS = st.integers(0, 5) | st.sampled_from([-(2**63), 2**63, 10**30, "a", " a", "0", "=1", "é"])
VALUES = st.integers(0, 5) | st.floats(-1e15, 1e15) | st.sampled_from([1e-30, 1e15, -1e15, 0.1])
ROWS = st.lists(st.tuples(IDS, IDS, VALUES), min_size=1, max_size=30)
JUNK = [
    *(None, True, -1, 0, 1, 10, 1.5, 2**70, float("nan"), float("inf"), "", "x", b"x", 1j),
    *([], [1], [1, 10], [[1, 10]], [[1], [2, 3]], [None], {}, {10: "x"}, {10: 5}, {1, 2}),
    *(np.zeros((2, 2)), np.zeros((2, 2, 2)), np.array(1), np.array([]), object(), range(3)),
    ratings(T),
]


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


WEIGHTS = st.sampled_from([1, 2, 0.1, 1e15, 1e-30, 1e-38, 1e-44, 1e-50])
KINDS = st.sampled_from(["view", "purchase", "refund", "impression", "View", "odd", 7, None])
TIMES = [
    [None],
    [0, 1, -5, 0.5, 1e-300, 2**63 - 1, 1e300, -1e300],
    [1.7e9, 1.6e9, 4e9, None],
    ["2024-01-01", "2024-01-02 10:00", "1969-12-31", "0001-01-01", "9999-12-31"],
]
REFUSALS = "no interactions|net out|weighs 0|put in order|order of rows|no data|no ratings|fit anew"


@settings(max_examples=100)
@given(st.sampled_from(LIST_MODELS) | st.sampled_from(EVERY), st.sampled_from(TIMES), st.data())
def test_any_events_give_finite_answers_and_a_file_that_loads(tmp_path_factory, kind, times, draws):
    path = tmp_path_factory.getbasetemp() / "odd events"
    event = st.tuples(IDS, IDS, st.sampled_from([1, 1, -1]), WEIGHTS, st.sampled_from(times), KINDS)

    events = {"odd": draws.draw(st.sampled_from([1e-6, 1e6, -1e6]))}

    def drawn(are_ratings):
        rows = draws.draw(st.lists(event, min_size=3, max_size=12))
        users, items, signs, weights, when, kinds = zip(*rows, strict=True)
        when = None if times == [None] else when
        if are_ratings:
            weights = weights if kind.takes_weights else None
            return lt.Ratings(users, items, np.add(signs, 3), when, weights=weights)
        weights = np.multiply(signs, weights)
        return lt.Interactions(users, items, weights, when, kinds=kinds, events=events)

    def answers(model):
        lists = [
            model.recommend(model.user_ids_, only_seen=True),
            model.recommend_next(after=later, include_seen=True),
            model.recommend_users(model.item_ids_),
            model.similar_items(model.item_ids_, fill=True),
        ]
        assert all(np.isfinite(found.scores).all() for found in lists)
        return list(map(list, lists))

    try:
        model, later = quick(kind).fit(drawn(kind.ranks_by_rating)), drawn(kind.ranks_by_rating)
        model.update(later).forget(pairs=[(later.users[0], later.items[0])]).save(path)
        assert answers(lt.load(path)) == answers(model)
        answers(quick(kind).fit(model.data_, start=model))
    except lt.DataError as error:
        assert re.search(REFUSALS, str(error))


@each(LIST_MODELS)
@pytest.mark.parametrize("usual", [1, 1e-40])
def test_weights_that_have_decayed_to_almost_nothing_still_count(kind, usual, tmp_path):
    users, items, _ = zip(*T, strict=True)
    kind().fit(lt.Interactions(users, items, [1e-60] + [usual] * 8)).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    assert set(model.recommend(1, only_seen=True).items) == {10, 11, 12}
    assert model.data_.weights[0] == pytest.approx(1e-30, rel=1e-6, abs=0)


@pytest.mark.parametrize("weight", [1e-7, -1e-40, 1e7, 10**400, np.nan, "1"], ids=type)
def test_a_kinds_weight_is_zero_or_within_its_limits(weight):
    with pytest.raises(lt.DataError, match="events= must give 'tap' a number"):
        lt.Interactions([1], [1], kinds=["tap"], events={"tap": weight})


def test_too_many_kinds_are_refused_at_once_or_as_they_add_up():
    ids, model = np.arange(10_001), lt.Popular().fit(lt.Interactions([1], [1], kinds=["view"]))
    most = lt.Interactions(ids[1:], ids[1:], kinds=ids[1:])
    for call in lambda: lt.Interactions(ids, ids, kinds=ids), lambda: model.update(most):
        with pytest.raises(lt.DataError, match=r"10,001 kinds .* limit of 10,000"):
            call()
    assert len(model.data_) == 1


@each([lt.BiasedMF, lt.IntegratedModel, lt.Recommender])
@pytest.mark.parametrize("spread", [0, 1e-5])
def test_a_refit_takes_ratings_that_have_become_equal(kind, spread):
    rows = ratings([(user, item, 5 + spread * user) for user, item, _ in T])
    model = kind().fit(rows, start=kind().fit(ratings(T)))
    assert model.predict(1, 10, clip=False) == pytest.approx(5, abs=0.5)


@each([lt.SVDpp, lt.Recommender])
def test_a_refit_keeps_views_by_visitors_who_rated_nothing(kind):
    model = quick(kind).fit(ratings(T)).update(lt.Interactions(["visitor"], [10]))
    assert quick(kind).fit(model.data_, start=model).interactions_.users.tolist() == ["visitor"]


def varied(seed):
    random = np.random.default_rng(seed)
    return lt.Ratings(*random.integers(0, 10, (2, 30)), random.choice([1, 2, 5], 30))


@each([lt.PMF, lt.BiasedMF, lt.SVDpp])
def test_a_model_of_equal_ratings_takes_varied_ones(kind):
    first = quick(kind).fit(ratings([(user, item, 5) for user, item, _ in T]))
    for seed in range(10):
        model = copy.copy(first).update(varied(seed))
        assert np.abs(model.predict(0, range(10), clip=False) - 3).max() < 10


def test_an_update_that_would_give_nan_is_refused():
    rows = [(user, item, 5 + 1e-9 * user) for user in range(4) for item in range(4)]
    model = quick(lt.BayesianMF).fit(ratings(rows))
    with pytest.raises(lt.DataError, match="too unlike"):
        model.update(varied(0))
    assert len(model.data_) == 16


def test_forgetting_keeps_the_unit_of_weights_in_a_model_without_rows(tmp_path):
    model = lt.Baseline().fit(ratings(T).with_weights([500] * 9))
    model.save(tmp_path / "model", with_ratings=False)
    after = lt.Ratings(["new"], [10], [5], weights=[500])
    found = lt.load(tmp_path / "model").forget(users=3).recommend_next(after=after)
    assert list(found) == list(model.recommend_next(after=after))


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
    arguments[draws.draw(st.sampled_from(sorted(arguments)))] = draws.draw(st.sampled_from(JUNK))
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
    arguments[draws.draw(st.sampled_from(sorted(arguments)))] = draws.draw(st.sampled_from(JUNK))
    with contextlib.suppress(lt.LatentiaError):
        call(**arguments)
    assert np.isfinite(model.set_params(threads=1).recommend("stranger").scores).all()


@each([lt.Recommender, lt.BiasedMF])
def test_junk_in_each_argument_of_events_sessions_and_rules_gives_our_errors(kind, tmp_path):
    data = ratings([(*row, time) for time, row in enumerate(T)])
    fitted = quick(kind).fit(data).set_item_attributes({"item": [10, 13], "price": [1, 2]})
    rules = {"where": [("price", "<", 5)], "max_per": {"price": 1}, "only_seen": False}
    frame, one = data.to_pandas(), {"users": [1], "items": [10]}

    def calls(model):
        return [
            (model.recommend_next, {"users": 1, "after": [10]} | rules),
            (model.recommend_next, {"after": {1: [10]}}),
            (lambda own: model.recommend_next(after={1: own, "new": [10]}), {"own": [10]}),
            (
                lambda **parts: model.recommend(1, where=[tuple(parts.values())]),
                {"name": "price", "operator": "<", "value": 5},
            ),
            (lambda value: model.recommend(1, where=[("price", "in", value)]), {"value": [1]}),
            (lambda most: model.recommend(1, max_per={"price": most}), {"most": 1}),
            (model.recommend_users, {"items": 10, "n": 1, "candidates": [1], "exclude": [2]}),
            (model.set_item_attributes, {"table": None}),
            (lambda cell: model.set_item_attributes({"item": [10], "a": [cell]}), {"cell": 1}),
            (model.forget, {"pairs": [(1, 10)]}),
            (model.predict, one | {"times": [1]}),
            (model.save, {"path": tmp_path / "model", "metadata": {}}),
            (lt.Ratings, one | {"values": [1], "weights": [1]}),
            (lt.Interactions, one | {"kinds": ["view"], "events": {"view": 1}}),
            (lt.evaluate_next, {"model": model, "test": data, "include_seen": True}),
            (lt.evaluate_ranking, {"model": model.recommend(1), "test": frame, "train": data}),
            (lt.backtest, {"models": [lt.Popular()], "data": data, "every": 3, "periods": 1}),
        ]

    for number, (_, arguments) in enumerate(calls(fitted)):
        for name, junk in product(arguments.keys() - {"path"}, JUNK):
            model = copy.copy(fitted)
            try:
                calls(model)[number][0](**arguments | {name: junk})
            except lt.LatentiaError:
                assert state(model) is state(fitted)
