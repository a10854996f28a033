"""`EASE` through its public calls."""

import dataclasses
import pickle
from itertools import product

import numpy as np
import pytest

import latentia as lt
from latentia import kernels
from latentia.models.base.serving import state
from list_protocol import generated, judge, split, validation
from reference import ease

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")


def interactions(histories):
    rows = [(user, item) for user, items in enumerate(histories) for item in items]
    return lt.Interactions(*zip(*rows, strict=True))


def planted(users=200, items=60, count=2000):
    rows = generated(users, items, count)
    return lt.Interactions(rows.user, rows.item, 1 + np.arange(count) % 7)


def scores(lists):
    return dict(zip(lists.items.tolist(), lists.scores.tolist(), strict=True))


def test_given_settings_are_the_textbook_whatever_the_weights():
    data = planted(items=25, count=2000)
    histories = [data.items[data.users == user].tolist() for user in np.unique(data.users)]
    weights = ease.closed_form(ease.gram(histories, 25, [1.0] * len(histories)), [7.0] * 25)
    model = lt.EASE(regularization=7, neighbors=24).fit(data)
    assert (model.settings_["regularization"], model.settings_["neighbors"]) == (7, 24)
    for user, history in zip(np.unique(data.users)[:9], histories, strict=False):
        expected = {i: ease.score(weights, [(j, 1) for j in history], i) for i in range(25)}
        found = scores(model.recommend(user, 25, include_seen=True))
        assert found == pytest.approx(expected, abs=1e-5)


def test_a_user_scores_the_same_alone_in_any_batch_among_candidates_and_as_a_newcomer():
    model, data = lt.EASE().fit(planted()), planted()
    users, items = model.user_ids_, model.item_ids_.tolist()
    expected = scores(model.recommend(user := users[3], 60))
    for batch in [users[5], user, users[5]], users:
        lists = model.recommend(batch, 60)
        own = lists.users == user
        assert dict(zip(lists.items[own], lists.scores[own], strict=True)) == expected
    some = {item: score for item, score in expected.items() if item in items[::3]}
    assert scores(model.recommend(user, 60, candidates=items[::3])) == some
    assert scores(model.recommend(user, 60, candidates={user: items[::3]})) == some
    own = data.users == user
    history = dict(zip(data.items[own].tolist(), data.values[own], strict=True))
    assert scores(model.recommend_for(history, 60)) == expected


def test_an_explanation_adds_up_to_the_score():
    model = lt.EASE().fit(interactions([[0, 1]] * 9 + [[1, 2]] * 3 + [[3, 4], [0, 2, 3]]))
    found = model.explain(13, 1)
    assert found.items.tolist()[:2] == [0, 2]
    assert found.prediction == pytest.approx(scores(model.recommend(13))[1])


def test_where_a_history_says_nothing_the_popular_items_come_first():
    model = lt.EASE().fit(interactions([["a", "b"]] + [["c"]] + [["d"]] * 5 + [["e"]] * 3))
    assert model.recommend_for(["a"]).items.tolist() == ["b", "d", "e", "c"]
    assert scores(model.recommend("stranger", 2)) == pytest.approx({"d": 0.5, "e": 0.3})
    own = {"stranger": ["e", "d"]}
    assert scores(model.recommend("stranger", candidates=own)) == scores(model.recommend(99, 2))


def test_an_update_counts_at_once_and_a_new_item_is_listed():
    model = lt.EASE().fit(interactions([["a", "b"]] * 3 + [["c", "d"]] * 5))
    model.update(lt.Interactions(["ann", "ann", "bo"], ["a", "new", "new"]))
    assert model.recommend("ann").items.tolist() == ["b", "c", "d"]
    assert model.recommend("bo").items.tolist() == ["c", "d", "a", "b"]
    assert model.recommend(0).items.tolist() == ["c", "d", "new"]
    assert len(model.similar_items("new")) == len(model.explain("bo", "a").items) == 0
    copy = pickle.loads(pickle.dumps(model))
    assert scores(copy.recommend("ann")) == scores(model.recommend("ann"))


def test_a_disliked_item_pulls_in_less_than_a_liked_one():
    rows = [(user, item, 2 + user % 4) for user in range(20) for item in ("ab", "cd")[user % 2]]
    model = lt.EASE().fit(lt.Ratings(*zip(*rows, strict=True)))
    assert model.recommend_for({"a": 5, "c": 2}).items.tolist() == ["b", "d"]
    assert model.recommend_for({"a": 2, "c": 5}).items.tolist() == ["d", "b"]


def test_similar_items_are_companions_and_not_bestsellers():
    baskets = [["kettle", "descaler", "milk"]] * 6 + [["kettle", "milk"]] * 4 + [["milk"]] * 2000
    model = lt.EASE().fit(interactions([*baskets, ["bolt", "nut"]]))
    assert model.recommend_for(["kettle"], 1).items.tolist() == ["milk"]
    assert model.similar_items("kettle").items.tolist() == ["descaler", "milk"]


@pytest.mark.parametrize("shape", [(40, 15, 150), (12, 90, 100)])
def test_similar_users_go_by_the_cosine_of_their_items(shape):
    data = planted(*shape)
    model = lt.EASE().fit(data)
    sets = {user: set(data.items[data.users == user]) for user in model.user_ids_}
    for user, own in sets.items():
        expected = {
            other: len(own & items) / (len(own) * len(items)) ** 0.5
            for other, items in sets.items()
            if other != user and own & items
        }
        assert scores(model.similar_users(user, 99)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "histories",
    [[[0]], [[0, 1], [1, 2]], [[0]] * 3, [[n] for n in range(99)], [range(5000), [1, 2]]],
    ids=["one pair", "two users", "one item", "one row each", "a user with every item"],
)
def test_odd_shapes_give_full_lists_of_finite_scores(histories):
    data = interactions(histories)
    for regularization, neighbors in product([None, 0, 1e36], [2] if len(data) > 99 else [None, 1]):
        model = lt.EASE(regularization=regularization, neighbors=neighbors).fit(data)
        lists = model.recommend(0, 200, include_seen=True)
        assert len(lists) == min(200, data.n_items) and np.isfinite(lists.scores).all()


def test_a_closed_form_that_cannot_fit_is_refused_at_once(monkeypatch):
    # A machine with 4 GB. Windows has no `sysconf` to replace.
    monkeypatch.setattr("os.sysconf", lambda name: 2**16, raising=False)
    data = lt.Interactions(np.arange(100_000), np.arange(100_000))
    with pytest.raises(lt.DataError, match=r"100,000 items .* GB of memory"):
        lt.EASE(neighbors=100_000).fit(data)
    # Below the closed form, items that share no users take no memory.
    assert len(lt.EASE(neighbors=50_000).fit(data).recommend(0)) == 10


@pytest.mark.parametrize("neighbors", [5, 59])
def test_the_bar_runs_to_its_end(capsys, neighbors):
    lt.EASE(neighbors=neighbors, progress=True).fit(planted())
    assert f"{kernels.REGRESSION_STEPS}/{kernels.REGRESSION_STEPS}" in capsys.readouterr().err


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_between_steps_leaves_the_model_as_it_was(monkeypatch, threads):
    def interrupted(*arguments):
        yield from range(3)
        raise KeyboardInterrupt

    model = lt.EASE(threads=threads).fit(interactions([[0, 1]]))
    monkeypatch.setattr("latentia.training.ease.regressions.counting", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(planted())
    assert model.item_ids_.tolist() == [0, 1]


def test_a_file_with_weights_out_of_order_is_refused(tmp_path):
    model = lt.EASE().fit(planted())
    fitted = state(model)
    rows = fitted.scorer.matrix.by_source
    damaged = dataclasses.replace(
        fitted.scorer.matrix, by_source=rows._replace(columns=rows.columns[::-1].copy())
    )
    scorer = dataclasses.replace(fitted.scorer, matrix=damaged)
    model._state = dataclasses.replace(fitted, scorer=scorer)
    model.save(tmp_path / "model")
    with pytest.raises(lt.ModelFileError):
        lt.load(tmp_path / "model")


def ndcg(model, name, train, test):
    users, of_lists = judge(name, train, test)
    model.fit(lt.Interactions(train.user, train.item, train.get("weight"), train.get("time")))
    return of_lists(model.recommend(users).to_pandas())


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("name", "tuned"),
    [
        ("lastfm", 0.204),
        ("citeulike", 0.246),
        ("online-retail", 0.089),
    ],
)
def test_defaults_are_within_two_percent_of_the_tuned_closed_form(name, tuned):
    assert ndcg(lt.EASE(), name, *split(name)) >= 0.98 * tuned


@pytest.mark.usefixtures("data")
def test_defaults_match_the_tuned_closed_form_on_earlier_invoices():
    rows = "online-retail", *validation("online-retail")
    assert ndcg(lt.EASE(), *rows) >= ndcg(lt.EASE(regularization=600, neighbors=9999), *rows)


def test_without_times_a_popular_item_counts_less_in_a_history():
    model = lt.EASE().fit(interactions([["a", "c"]] * 32 + [["b", "c"]]))
    weights = state(model).scorer.weighted_histories(np.array([0, 32], np.uint32), 1)[0]
    by_item = dict(zip(model.item_ids_[weights.columns], weights.values, strict=True))
    assert by_item["b"] / by_item["a"] == pytest.approx(32**0.2)


def test_users_of_long_ago_count_less():
    rows = [
        (user, item, user) for user in range(20) for item in ("tea", "rum" if user < 11 else "jam")
    ]
    users, items, times = zip(*rows, strict=True)
    models = (lt.EASE().fit(lt.Interactions(users, items, times=t)) for t in (None, times))
    assert [model.recommend_for(["tea"], 1).items[0] for model in models] == ["rum", "jam"]
