"""What holds of every model that learns what people choose."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array

import latentia as lt
import list_protocol
from cases import LIST_MODELS, T, each, ratings

pytestmark = each(LIST_MODELS)
PERSONAL = [kind for kind in LIST_MODELS if kind is not lt.Popular]


def orders(**options):
    return list_protocol.generated(300, 200, 6000, **options)


def camps(rated):
    """Sixty users who each have two thirds of the twenty items of their own camp, of three."""
    rows = [(u, 20 * (u % 3) + i) for u in range(60) for i in range(20) if (u // 3 + i) % 3]
    frame = pd.DataFrame([*rows, *((u, 99) for u in range(60, 90))], columns=["user", "item"])
    return (
        frame.assign(rating=4 + (frame.user + frame.item) % 2 - 3 * (frame.index % 7 == 0))
        if rated
        else frame
    )


def answers(model):
    users, items = model.user_ids_[:40], model.item_ids_[:20]
    found = model.recommend([*users, "stranger"]), model.recommend_for(items[:3].tolist())
    found += model.similar_items(items), model.similar_users(users)
    return [(each.items.tolist(), each.scores.tolist()) for each in found]


def test_every_form_of_input_gives_one_model(kind, tmp_path):
    frame = orders()
    frame.to_csv(tmp_path / "orders.csv", index=False)
    expected = answers(kind().fit(frame))
    for data in (
        lt.read_interactions(tmp_path / "orders.csv"),
        lt.Interactions(frame.user, frame.item),
        coo_array((np.ones(len(frame)), (frame.user, frame.item))),
    ):
        assert answers(kind().fit(data)) == expected


def test_the_unit_of_weights_changes_no_list(kind):
    frame = orders().assign(plays=np.random.default_rng(0).geometric(0.2, 6000))
    lists = (
        kind().fit(frame.assign(plays=frame.plays * unit)).recommend(range(50))
        for unit in (1, 1024)
    )
    assert next(lists).items.tolist() == next(lists).items.tolist()


def test_one_wild_weight_moves_few_lists(kind):
    frame = orders().assign(plays=1)
    usual = kind().fit(frame).recommend(range(300))
    frame.loc[0, "plays"] = 10**12
    moved = kind().fit(frame).recommend(range(300))
    pairs = [set(zip(each.users, each.items, strict=True)) for each in (usual, moved)]
    assert len(pairs[0] & pairs[1]) > 0.9 * len(usual)


@pytest.mark.parametrize("rated", [False, True])
def test_files_and_copies_keep_the_whole_model(kind, rated, tmp_path):
    frame = orders(times=True)
    frame = frame.assign(rating=frame.user * frame.item % 5) if rated else frame
    model = kind(seed=2).fit(frame[:5000])
    model.save(tmp_path / "model")
    twins = [lt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    before, after = answers(model), answers(model.update(frame[5000:]))
    for twin in twins:
        assert (type(twin), twin.settings_, twin.history_) == (
            kind,
            model.settings_,
            model.history_,
        )
        assert answers(twin) == before
        assert answers(twin.update(frame[5000:])) == after != before


def test_a_file_without_histories(kind, tmp_path):
    model = kind().fit(orders(times=True))
    if kind.scores_from_histories:
        with pytest.raises(lt.DataError, match="with_ratings=True"):
            model.save(tmp_path / "model", with_ratings=False)
        return
    model.save(tmp_path / "model", with_ratings=False)
    loaded = lt.load(tmp_path / "model")
    for call in lambda m: m.recommend(1, include_seen=True), lambda m: m.recommend_for([1, 2]):
        assert call(loaded).scores.tolist() == call(model).scores.tolist()
    with pytest.raises(lt.DataError, match="with_ratings=False"):
        loaded.recommend(1)


def test_threads_change_no_byte(kind, tmp_path):
    frame, results = list_protocol.generated(2000, 500, 50_000, times=True), set()
    for threads in 1, 2, 5:
        model = kind(threads=threads).fit(frame)
        model.save(tmp_path / "model")
        results.add(
            ((tmp_path / "model").read_bytes(), model.recommend(range(500)).scores.tobytes())
        )
    assert len(results) == 1


@pytest.mark.parametrize("rated", [False, True])
def test_a_list_is_full_whatever_the_history(kind, rated):
    model = kind().fit(camps(rated))
    histories = [0], 0, [], {}, [99], {0: 1, 1: 1}
    for found in (
        model.recommend("stranger", 50),
        model.recommend(60, 50),
        *(model.recommend_for(h, 50) for h in histories),
    ):
        assert len(set(found.items)) == 50
        assert np.isfinite(found.scores).all()
        assert (np.diff(found.scores) <= 0).all()
    with pytest.warns(lt.DataWarning, match="unknown"):
        assert (
            model.recommend_for(["?"]).items.tolist() == model.recommend("stranger").items.tolist()
        )


def test_a_stranger_gets_the_most_popular_item_first(kind):
    # Not item 99, whose users have nothing else and so count as a burst of new accounts.
    rows = pd.concat([camps(False), pd.DataFrame({"user": range(40), "item": 98})])
    assert kind().fit(rows).recommend("stranger").items[0] == 98


@pytest.mark.parametrize("rated", [False, True])
def test_lists_neighbours_and_reasons_stay_in_a_camp(kind, rated):
    model = kind().fit(camps(rated))
    assert set(model.similar_items(25, 5).items // 20) == {1}
    assert set(model.similar_users(1, 5).items % 3) == {1}
    if kind in PERSONAL:
        for found in model.recommend(1, 5), model.recommend_for([20, 21, 22], 5):
            assert set(found.items // 20) == {1}
        model.update(camps(rated)[:13].assign(user="new"))
        assert set(model.recommend("new", 5).items // 20) == {0}
    best = model.recommend(1, 1)
    why = model.explain(1, best.items[0])
    assert why.prediction == pytest.approx(best.scores[0])
    assert (np.diff(why.contributions) <= 0).all()
    assert set(why.items // 20) == ({1} if kind in PERSONAL else set())


def test_a_disliked_item_pulls_in_less_than_a_liked_one(kind):
    model, taste = kind().fit(camps(rated=True)), {20: 5, 21: 5}
    liked, disliked = (model.recommend_for(taste | dict.fromkeys(range(4), r), 10) for r in (5, 1))
    assert kind not in PERSONAL or (set(liked.items // 20), set(disliked.items // 20)) == ({0}, {1})


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 1), (1, 2), (2, 2), (2, 3)],
        [(1, 1)],
        [(user, 1) for user in range(50)],
        [(user, user) for user in range(50)],
        [*((0, item) for item in range(50)), (1, 3)],
    ],
    ids=["two users", "one row", "one item", "one row each", "one user has all"],
)
def test_degenerate_data_fits(kind, rows):
    model = kind().fit(lt.Interactions(*zip(*rows, strict=True)))
    found = model.recommend([*model.user_ids_, "stranger"], 100, include_seen=True)
    assert len(found) == (len(model.user_ids_) + 1) * len(model.item_ids_)
    assert np.isfinite(found.scores).all()


def test_equal_ratings_are_choices(kind):
    frame = orders()
    expected = kind().fit(frame).recommend(range(20)).items
    assert np.mean(kind().fit(frame.assign(rating=1)).recommend(range(20)).items == expected) > 0.95


IDS = st.integers(0, 5) | st.sampled_from([-(2**63), 10**30, "a", "=1"])
VALUES = st.integers(1, 5) | st.floats(1e-15, 1e15) | st.sampled_from([1e-30, 1e15])
ROWS = st.lists(st.tuples(IDS, IDS, VALUES, st.integers(-5, 2**62)), min_size=1, max_size=30)


@pytest.mark.filterwarnings("ignore::latentia.DataWarning", "error::RuntimeWarning")
@settings(max_examples=60)
@given(ROWS, ROWS, st.sampled_from([lt.Interactions, lt.Ratings]))
def test_any_rows_give_finite_answers(kind, rows, later, form):
    model = kind().fit(form(*zip(*rows, strict=True)))
    *columns, times = zip(*later, strict=True)
    try:
        try:
            model.update(form(*columns, times))
        except lt.DataError as error:
            if "cannot be put in order" not in str(error):
                raise
            model.update(form(*columns))  # The times were in another unit.
    except lt.DataError as error:
        assert "another scale" in str(error)
    assert np.isfinite(np.concatenate([scores for _, scores in answers(model)])).all()


def test_calls_that_need_ratings_say_so(kind):
    model = kind().fit(orders())
    for call in (
        lambda: model.predict(1, 2),
        lambda: model.score(ratings(T)),
        lambda: lt.evaluate(model, ratings(T)),
    ):
        with pytest.raises(lt.DataError, match="BiasedMF"):
            call()
    with pytest.raises(lt.DataError, match="fitted on interactions"):
        model.update(ratings(T))
    with pytest.raises(lt.DataError, match="Recommender"):
        lt.BiasedMF().fit(orders())


def test_a_column_of_items_is_not_read_by_its_row_numbers(kind):
    frame = orders()
    model, own = kind().fit(frame), frame[frame.user == 1].item
    assert (
        model.recommend_for(own).items.tolist() == model.recommend_for(own.tolist()).items.tolist()
    )
    with pytest.raises(lt.DataError, match="list of items"):
        model.recommend_for(own.rename(None))


def test_a_fit_that_is_interrupted_leaves_the_model(kind, monkeypatch):
    model = kind().fit(orders())
    before = answers(model)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("latentia.models.base.model.install", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(orders(seed=1))
    assert answers(model) == before


def test_a_visitors_list_has_null_for_its_user(kind):
    lists = kind().fit(camps(rated=False)).recommend_for([1, 2], 2)
    assert lists.to_arrow()["user"].to_pylist() == lists.to_polars()["user"].to_list() == [None] * 2
