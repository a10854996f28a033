"""`ImplicitMF` through its public calls: its equations, its defaults, and real sets."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
import list_protocol
from reference import als as reference

LITERAL = {"factors": 4, "regularization": 2.0, "confidence": 1.5}


def plays(unit=1.0):
    rows = list_protocol.generated(25, 15, 120)
    weights = np.random.default_rng(0).integers(1, 9, len(rows)) * unit
    return lt.Interactions(rows.user, rows.item, weights)


def rows_of(model, data):
    """As the reference takes them, in the model's order, under the confidence of `LITERAL`."""
    users, items = model.user_ids_.tolist(), model.item_ids_.tolist()
    rows = [{} for _ in users]
    for user, item, weight in zip(data.users, data.items, data.values, strict=True):
        rows[users.index(user)][items.index(item)] = LITERAL["confidence"] * weight
    return rows


def ndcg(name, train, test):
    data = (lt.Ratings if "rating" in train else lt.Interactions).from_frame(train)
    users, score = list_protocol.judge(name, train, test)
    lists = lt.ImplicitMF().fit(data).recommend(users, list_protocol.list_length(name))
    return score(pd.DataFrame({"user": lists.users, "item": lists.items}))


def test_numbers_mean_what_the_equation_says():
    model = lt.ImplicitMF(epochs=9, **LITERAL).fit(plays())
    tables = model.user_factors_.tolist(), model.item_factors_.tolist()
    expected = reference.loss(rows_of(model, plays()), *tables, LITERAL["regularization"])
    assert len(model.history_.loss) == 9 and (np.diff(model.history_.loss) < 0).all()
    assert model.history_.loss[-1] == pytest.approx(expected, rel=1e-5)


def test_a_newcomer_and_an_update_are_solved_exactly():
    model, history = lt.ImplicitMF(**LITERAL).fit(plays()), {3: 2.0, 7: 30.0}
    items, factors = model.item_ids_.tolist(), model.item_factors_.astype(np.float64)
    row = {items.index(item): LITERAL["confidence"] * weight for item, weight in history.items()}
    scores = factors @ reference.solve(row, factors.tolist(), LITERAL["regularization"])
    listed = model.recommend_for(history, 20)
    expected = {item: scores[n] for n, item in enumerate(items) if item not in history}
    assert dict(zip(listed.items, listed.scores, strict=True)) == pytest.approx(expected, abs=1e-5)
    model.update(lt.Interactions([99, 99], list(history), list(history.values())))
    exact = reference.solve(row, model.item_factors_.tolist(), LITERAL["regularization"])
    assert model.user_factors_[-1] == pytest.approx(exact, abs=1e-5)


def test_an_explanation_has_the_exact_parts_and_adds_up_to_the_score():
    model = lt.ImplicitMF(epochs=30, **LITERAL).fit(plays())
    items, factors = model.item_ids_.tolist(), model.item_factors_.tolist()
    for user, row in zip(model.user_ids_, rows_of(model, plays()), strict=True):
        best = model.recommend(user, 1, include_seen=True)
        told = model.explain(user, best.items[0])
        target = items.index(best.items[0])
        expected = reference.contributions(row, factors, LITERAL["regularization"], target)
        parts = dict(zip(map(items.index, told.items), told.contributions, strict=True))
        assert parts == pytest.approx(expected, abs=1e-5)
        assert told.prediction == pytest.approx(best.scores[0]) and abs(told.base) < 0.01


def test_with_nothing_to_go_on_the_most_popular_items_come_first():
    pairs = [(user, item) for item in range(6) for user in range(item + 1)]
    data = lt.Interactions(*zip(*pairs, strict=True))
    assert lt.ImplicitMF().fit(data).recommend("stranger").items.tolist() == [5, 4, 3, 2, 1, 0]
    silenced = lt.ImplicitMF(regularization=1e12).fit(data)
    assert silenced.recommend(4).items.tolist() == [3, 2, 1, 0]


def test_default_weights_have_no_unit_and_no_single_one_takes_over():
    factors = lt.ImplicitMF().fit(plays()).item_factors_
    assert lt.ImplicitMF().fit(plays(1000)).item_factors_ == pytest.approx(factors, abs=1e-4)
    rows = list_protocol.generated(300, 200, 6000).assign(weight=1.0)
    typo = rows.assign(weight=np.where(rows.index == 0, 1e12, 1.0))
    plain, odd = (lt.ImplicitMF().fit(each).recommend(range(300), 1) for each in (rows, typo))
    assert np.mean(plain.items == odd.items) > 0.9


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 4), (1, 50, 50), (50, 1, 50), (9, 9, 81)])
def test_tiny_data_is_still_learned(shape):
    rows = list_protocol.generated(*shape)
    model, user = lt.ImplicitMF().fit(rows), rows.user[0]
    own = rows.item[rows.user == user].tolist()
    assert model.recommend(user, 1, candidates=own, include_seen=True).scores[0] > 0.2


@pytest.mark.parametrize("regularization", [1e-6, 1e12])
@pytest.mark.parametrize("confidence", [0, 1e7])
def test_extreme_settings_give_finite_scores(regularization, confidence):
    settings = {"regularization": regularization, "confidence": confidence}
    model = lt.ImplicitMF(factors=40, epochs=60, **settings).fit(plays())
    for lists in model.recommend(model.user_ids_), model.recommend_for([1, 2]):
        assert len(lists) and np.isfinite(lists.scores).all()


def test_settings_past_single_precision_are_refused():
    with pytest.raises(lt.DataError, match="regularization"):
        lt.ImplicitMF(regularization=0).fit(plays())
    with pytest.raises(lt.DataError, match="lower confidence"):
        lt.ImplicitMF(confidence=1e30).fit(plays())
    model = lt.ImplicitMF(**LITERAL).fit(plays())
    with pytest.raises(lt.DataError, match="lower confidence"):
        model.update(lt.Interactions([99], [1], [1e12]))
    assert 99 not in model.user_ids_


@pytest.mark.parametrize(
    ("shape", "gain", "seeds"),
    [
        ((1000, 200, 60_000), 1.2, 3),  # NumPy's releases draw different sets of this shape.
        ((2000, 2000, 60_000), 1.5, 1),
        ((10_000, 500, 45_000), 1.1, 1),
    ],
    ids=["dense", "sparse", "short histories"],
)
def test_defaults_find_planted_taste(shape, gain, seeds):
    gains = []
    for seed in range(seeds):
        train, test = list_protocol.cut("generated", list_protocol.generated(*shape, seed=seed))
        users, score = list_protocol.judge("generated", train, test)
        popular = score(list_protocol.most_rated(train, users, 10))
        gains.append(ndcg("generated", train, test) / popular)
    assert np.mean(gains) > gain


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("name", "published"), [("lastfm", 0.061), ("ml-latest-small", 0.036), ("ml-100k", 0.245)]
)
def test_the_protocol_gives_the_known_figure_of_the_most_rated_items(name, published):
    train, test = list_protocol.split(name)
    users, score = list_protocol.judge(name, train, test)
    assert score(list_protocol.most_rated(train, users, 10)) == pytest.approx(published, abs=5e-4)


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("name", "tuned"),
    [
        ("lastfm", 0.206),
        ("citeulike", 0.158),
        ("online-retail", 0.091),
    ],
)
def test_defaults_match_a_tuned_peer(name, tuned):
    assert ndcg(name, *list_protocol.split(name)) >= 0.98 * tuned
