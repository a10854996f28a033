import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from latentia import DataError, DataWarning, Interactions, Ratings, read_interactions
from latentia.data.parsing.sources import as_feedback, as_pairs, as_ratings

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
SMALL = st.integers(1, 3)


def rows(data):
    columns = [data.users, data.items, data.weights, *([] if data.times is None else [data.times])]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def added_up(given):
    pairs = {}
    for user, item, weight, time in given:
        total, latest = pairs.get((user, item), (0, 0))
        pairs[user, item] = total + weight, max(latest, time)
    return sorted((*pair, *rest) for pair, rest in pairs.items())


@given(st.lists(st.tuples(SMALL, st.sampled_from("abc"), SMALL, SMALL), min_size=1), SMALL)
def test_weights_add_up_and_a_cut_comes_before_that(given, cut):
    data = pickle.loads(pickle.dumps(Interactions(*zip(*given, strict=True))))
    assert sorted(rows(data)) == added_up(given)
    assert list(data.events.to_pandas().itertuples(index=False, name=None)) == given
    if len(early := np.flatnonzero(data.events.times <= cut)):
        assert sorted(rows(data.take_events(early))) == added_up(r for r in given if r[3] <= cut)
    some = data.take(np.arange(0, len(data), 2))
    assert list(some.events.to_pandas().itertuples(index=False, name=None)) == [
        r for r in given if r[:2] in {s[:2] for s in rows(some)}
    ]


def test_weights_are_ones_unless_given():
    data = Interactions(["a", "b"], [1, 1])
    assert (data.weights.tolist(), data.weighted) == ([1, 1], False)
    assert data.weights is data.values
    assert Interactions(["a", "a"], [1, 1]).weighted


def test_other_rules_for_repeats():
    columns = [1, 1], [2, 2], [3, 1], [9, 8]
    assert rows(Interactions(*columns, duplicates="latest")) == [(1, 2, 3, 9)]
    assert rows(Interactions(*columns, duplicates="mean")) == [(1, 2, 2, 9)]
    with pytest.raises(DataError, match=r"row 1 .*more than once"):
        Interactions(*columns, duplicates="error")


def test_a_known_time_wins_over_a_missing_one():
    assert rows(Interactions([1, 1], [2, 2], times=[5, None])) == [(1, 2, 2, 5)]


@pytest.mark.parametrize(
    "users",
    [
        [7, None, 7, ""],
        np.array([7, np.nan, 7, np.nan]),
        pd.Series([7, None, 7, None], dtype="Int64"),
        pl.Series([7, None, 7, None]),
    ],
)
def test_guests_and_zeros_are_skipped_with_one_warning_each(users):
    with pytest.warns(DataWarning) as caught:
        assert rows(Interactions(users, [1, 1, 2, 2], [2, 1, 0, 0])) == [(7, 1, 2)]
    assert [str(warning.message) for warning in caught] == [
        "skipped 2 of 4 rows, which have no user",
        "skipped 1 of 4 rows, which have no weight other than zero",
    ]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (([], []), "no interactions"),
        ((["a"], [1], [0]), "every row has no weight"),
        (([None], [1]), "every row has no user"),
        (([None, 1.5], [1, 1]), "row 1 .*user id is 1.5"),
        (([1], [1], ["many"]), "the weight 'many'"),
    ],
)
def test_refusals(columns, cause):
    with pytest.raises(DataError, match=cause):
        Interactions(*columns)


PLAIN, HEAVY = [(7, "a", 1), (4, "b", 1)], [(7, "a", 3), (4, "b", 2)]
T, U = 881250949, 881250950


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("7,a\n4,b\n", {}, PLAIN),
        ("7 a click\n4 b buy\n", {}, [(7, "a", 1), (4, "b", 5)]),
        ("7 a click\n4 b buy\n", {"event": False}, PLAIN),
        ("7,a,3\n4,b,2\n", {}, HEAVY),
        (f"7,a,{T}\n4,b,{U}\n", {}, [(7, "a", 1, T), (4, "b", 1, U)]),
        (f"7,a,3,{T}\n4,b,2,{U}\n", {}, [(7, "a", 3, T), (4, "b", 2, U)]),
        (f"7,a,3,{T}\n4,b,2,{U}\n", {"weight": False}, [(7, "a", 1, T), (4, "b", 1, U)]),
        ("7,a,9,3\n4,b,9,2\n", {"weight": 3}, HEAVY),
        ("item,price,user\na,9.5,7\nb,3,4\n", {}, PLAIN),
        ("user,song,play_count\n7,a,3\n4,b,2\n", {}, HEAVY),
        ("user,item,Quantity\n7,a,3\n4,b,2\n", {"weight": False}, PLAIN),
        ("user,item,rating\n7,a,3\n4,b,2\n", {"weight": "rating"}, HEAVY),
        ("customer,thing\nx,a\ny,b\n", {"item": "thing"}, [("x", "a", 1), ("y", "b", 1)]),
    ],
)
def test_what_is_a_weight(tmp_path, text, options, expected):
    (tmp_path / "r.csv").write_text(text)
    assert rows(read_interactions(tmp_path / "r.csv", **options)) == expected


def test_doubts_about_weights_are_named(tmp_path):
    with pytest.warns(DataWarning, match="whatever its 'rating'.*weight=False"):
        assert not Interactions.from_frame({"user": [1], "item": [1], "rating": [2]}).weighted
    with pytest.raises(DataError, match="could be 'plays', 'clicks'"):
        Interactions.from_frame({"user": [1], "item": [1], "plays": [2], "clicks": [3]})
    with pytest.raises(DataError, match="no weight column for missing="):
        Interactions.from_frame({"user": [1], "item": [1]}, missing=0)
    (tmp_path / "r.csv").write_text(f"7,a,2520377,pv,{T}\n4,b,149192,buy,{U}\n")
    with pytest.raises(DataError, match="weight=False"):
        read_interactions(tmp_path / "r.csv")


def test_null_among_numbers_is_no_user(tmp_path):
    (tmp_path / "r.csv").write_text("user,item\n7,a\nNULL,c\n4,b\nNA,c\n")
    with pytest.warns(DataWarning, match="2 of 4 rows, which have no user"):
        assert rows(read_interactions(tmp_path / "r.csv")) == PLAIN


def test_zero_in_a_matrix_is_no_interaction():
    stored = sparse.coo_array(([1, 2, 0], ([0, 0, 1], [1, 1, 0])))
    for matrix in stored, [[0, 3], [0, 0]], [[np.nan, 3]]:
        assert rows(Interactions.from_matrix(matrix)) == [(0, 1, 3)]


def test_what_a_list_model_takes():
    pairs = {"user": [7, 4], "item": ["a", "b"]}
    for data in pairs, pd.DataFrame([(7, "a"), (4, "b")]), Interactions(*pairs.values()):
        assert rows(as_feedback(data)) == PLAIN
        assert [column.tolist() for column in as_pairs(as_feedback(data))] == [*pairs.values()]
        with pytest.raises(DataError, match="Recommender, ImplicitMF or EASE"):
            as_ratings(data)
    assert type(as_feedback(pairs | {"stars": [1, 2]})) is Ratings
    assert rows(as_feedback(pa.table(pairs).to_reader())) == PLAIN
    assert as_pairs(pa.table(pairs | {"note": [1, 2]}).to_reader())[0].tolist() == [7, 4]
    assert type(as_feedback(sparse.eye_array(2))) is Interactions


@pytest.mark.parametrize("kind", [Ratings, Interactions])
@pytest.mark.parametrize("convert", ["to_arrow", "to_pandas", "to_polars"])
@pytest.mark.parametrize("times", [None, [3, 4], ["2024-01-31", ""], ["soon", "2024-01-31"]])
def test_frames_read_back(kind, convert, times):
    data = kind(["007", "7"], [1, 2], [4.5, 1], times)
    again = kind.from_frame(getattr(data, convert)())
    assert repr(again.arrays()) == repr(data.arrays())
    assert list(data.arrays()) == ["user", "item", kind.role, "time"][: 3 + bool(times)]


def test_invoices(data):
    with pytest.warns(DataWarning) as caught:
        found = read_interactions(data / "online-retail/invoices.csv.xz")
    assert len(caught) == 1
    frame = pd.read_csv(data / "online-retail/invoices.csv.xz", parse_dates=["InvoiceDate"])
    frame = frame.groupby(["CustomerID", "StockCode"])
    expected = frame.agg({"Quantity": "sum", "InvoiceDate": "max"}).reset_index()
    assert sorted(rows(found)) == list(expected.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("lastfm/user_artists.dat", (92_834, 1892, 17_632, True)),
        ("citeulike/saves.csv.gz", (204_986, 5551, 16_980, False)),
    ],
)
def test_real_interactions(data, name, shape):
    found = read_interactions(data / name)
    assert (len(found), found.n_users, found.n_items, found.weighted) == shape
