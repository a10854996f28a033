"""Every model sees the callers' ids and ratings as they were meant."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import latentia as lt
from cases import ALL, T_PAIRS, WITH_ARRAYS, WITH_MEAN, T, each, medium, quick, ratings, raw

pytestmark = each(ALL)


def predictions(model):
    return model.predict(*T_PAIRS, clip=False).tolist()


def test_an_id_is_the_same_in_any_spelling(kind):
    model = quick(kind).fit(ratings(T))
    expected = model.predict(1, 13, unknown="error")
    assert isinstance(expected, float)
    assert model.predict("1", " 13") == model.predict(1.0, np.int8(13)) == expected
    assert model.predict(["1"], [13.0]).tolist() == [expected]
    as_text = quick(kind).fit(ratings([(str(u), str(i), r) for u, i, r in T]))
    assert predictions(as_text) == predictions(model)
    assert as_text.recommend(1).items.tolist() == ["13"]


def test_ids_are_not_positions(kind):
    model = quick(kind).fit(ratings([({1: 2, 2: 0, 3: 1}[u], i, r) for u, i, r in T]))
    lists = model.recommend([2, 0, 1])
    assert (lists.users.tolist(), lists.items.tolist()) == ([2, 0, 1], [13, 12, 11])


def test_awkward_ids_stay_distinct_through_a_file(kind, tmp_path):
    ids = [1, 2**32 + 1, 2**53, 2**53 + 1, 10**19 + 7, "007", "7", "NA", 'é\n"', "\ud800"]
    rows = [(id_, id_, n % 5) for n, id_ in enumerate(ids)] + [(id_, "x", 1) for id_ in ids]
    model = quick(kind).fit(ratings(rows))
    model.save(tmp_path / "model")
    loaded = lt.load(tmp_path / "model")
    assert set(loaded.user_ids_.tolist()) == set(ids)
    assert loaded.predict(ids, ids, unknown="error").tolist() == model.predict(ids, ids).tolist()
    assert loaded.recommend(ids, 1).users.tolist() == ids


def test_a_gap_is_skipped(kind):
    with pytest.warns(lt.DataWarning) as caught:
        model = quick(kind).fit(ratings([*T, (4, 10, np.nan)]))
    assert len(caught) == 1
    assert predictions(model) == predictions(quick(kind).fit(ratings(T)))


def test_zero_is_a_rating(kind):
    matrix = coo_array(([0.0, 1.0, 0.0], ([0, 1, 1], [0, 0, 1])))
    for data in ratings([("a", "x", 0), ("b", "x", 1), ("b", "y", 0)]), matrix:
        assert quick(kind).fit(data).predict("new", "new") == pytest.approx(1 / 3)


def test_every_form_of_input_gives_one_model(kind):
    expected = predictions(quick(kind).fit(ratings(T)))
    table = np.array(T)
    frame = pd.DataFrame(table[:, [1, 2, 0]], columns=["item", "rating", "user"])
    assert predictions(quick(kind).fit(frame)) == expected
    read_only = table.copy()
    read_only.flags.writeable = False
    backwards, wide = table[::-1].copy()[::-1], np.repeat(table, 2, axis=1)[:, ::2]
    for array in table, np.asfortranarray(table), table.astype(">i4"), read_only, backwards, wide:
        assert predictions(quick(kind).fit(lt.Ratings(*array.T))) == expected
        model = quick(kind).fit(array[:, :2], array[:, 2])
        assert predictions(model) == expected
        assert model.predict(array[:, :2]).tolist() == model.predict(*table.T[:2]).tolist()
    with pytest.raises(lt.DataError):
        kind().fit(table)


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 1, 4)],
        [(1, 1, 4), (1, 2, 2)],
        [(u, i, 3) for u, i, _ in T],
        [(u, i, 0) for u, i, _ in T],
    ],
    ids=["one rating", "one user", "all equal", "all zero"],
)
def test_degenerate_ratings_fit(kind, rows):
    model = kind().fit(ratings(rows))
    users, items, values = zip(*rows, strict=True)
    assert model.predict(users, items, clip=False) == pytest.approx(values, abs=1.01)
    assert np.isfinite(model.recommend([1, 99]).scores).all()


def test_an_unknown_id_gets_the_mean_and_the_known_bias(kind):
    model = quick(kind).fit(ratings(T))
    assert model.predict(9, 99) == pytest.approx(31 / 9)
    if kind in WITH_ARRAYS:
        assert model.predict(9, 11) == pytest.approx(31 / 9 + model.item_biases_[1])
        assert model.predict(3, 99) == pytest.approx(31 / 9 + model.user_biases_[2])
    with pytest.raises(lt.DataError, match="item 99"):
        model.predict([1, 2], [10, 99], unknown="error")


def test_predictions_are_clipped_to_the_scale(kind):
    train, test = medium()
    model = quick(kind).fit(train)
    assert model.predict(test).tolist() == raw(model, test).clip(1, 5).tolist()
    assert quick(kind, scale=(0, 10)).fit(train).settings_["scale"] == (0, 10)
    with pytest.raises(lt.DataError, match="7"):
        kind(scale=(1, 5)).fit(ratings([*T, (4, 10, 7)]))


@pytest.mark.parametrize(("times", "plus"), [(1000, 0), (0.001, 0), (1, -3)])
def test_defaults_follow_the_scale(kind, times, plus):
    if plus and kind not in WITH_MEAN:
        plus, times = 0, 7
    moved = kind().fit(ratings([(u, i, r * times + plus) for u, i, r in T]))
    restored = (np.array(predictions(moved)) - plus) / times
    assert restored == pytest.approx(predictions(kind().fit(ratings(T))), abs=2e-3)


def test_calls_before_a_fit_say_so(kind):
    with pytest.raises(lt.NotFittedError):
        kind().predict(1, 1)
    assert not hasattr(kind(), "history_")
