import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from latentia.data.parsing.columns import pick_columns
from latentia.data.parsing.sources import as_pairs, as_ratings
from latentia.data.ratings import Ratings
from latentia.errors import DataError, DataWarning
from latentia.io.readers.files import read_ratings

BIG = 2**53 + 1
COLUMNS = {"item": ["x", "y"], "rating": [4.5, 0.0], "user": [BIG, 2]}
FRAME = pd.DataFrame(COLUMNS)


def listed(*columns):
    return [c.tolist() if isinstance(c, np.ndarray) else c.to_pylist() for c in columns]


@pytest.mark.parametrize(
    "frame",
    [
        COLUMNS,
        FRAME,
        FRAME.astype("category"),
        FRAME.convert_dtypes(),
        FRAME.assign(note=[1, "mixed"], rating=["4,5", "0"]),
        FRAME.set_index(["user", "item"]),
        FRAME.to_records(),
        pd.DataFrame([(BIG, "x", 4.5), (2, "y", 0)]),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"item": pl.Categorical, "rating": pl.Decimal(4, 1)}),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
    ],
)
def test_frames(frame):
    ratings = as_ratings(frame)
    assert listed(ratings.users, ratings.items, ratings.values) == [[BIG, 2], ["x", "y"], [4.5, 0]]
    assert listed(*as_pairs(frame)) == listed(*as_pairs(ratings)) == [[BIG, 2], ["x", "y"]]


@pytest.mark.parametrize("dtype", ["Int64", "category", "str", object])
def test_null_ratings_are_gaps(dtype):
    frame = FRAME.assign(rating=pd.Series([None, 3], dtype=dtype))
    with pytest.warns(DataWarning, match="skipped 1"):
        assert Ratings.from_frame(frame).values.tolist() == [3]


@pytest.mark.parametrize(
    "pairs",
    [
        [(BIG, 1.0), [2.0, 3]],
        np.array([[BIG, 1], [2, 3]]),
        pd.DataFrame({"a": [BIG, 2], "b": [1.0, 3.0]}),
        pd.DataFrame({"movie": [1.0, 3.0], "who": [BIG, 2]}),
    ],
)
def test_pairs_are_never_rounded(pairs):
    ratings = as_ratings(pairs, [5, 4])
    assert listed(ratings.users, ratings.items) == [[BIG, 2], [1, 3]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([np.ones((3, 3))], "ambiguous"),
        (["ratings.csv"], "read_ratings"),
        ([None], "expected Ratings"),
        ([FRAME.drop(columns="user")], "no user column among 'item', 'rating'"),
        ([FRAME.iloc[:0]], "no ratings"),
        ([np.ones((1, 3)), [1]], "two columns"),
        ([[(1, 2), "ab"], [1, 2]], "row 1 "),
        ([FRAME[["user", "rating"]], [1, 2]], "no item column"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(DataError, match=cause):
        as_ratings(*arguments)


def test_names_alone_are_enough():
    names = ["overall", "reviewTime", "reviewerID", "asin", "reviewerName", "unixReviewTime"]
    assert pick_columns(names).used == [2, 3, 0, 5]
    assert pick_columns(["a", "b", "c"], user="c", item=0, rating="B").used == [2, 0, 1]


@pytest.mark.parametrize(
    ("columns", "item"),
    [
        ({"film_title": "aab", "film_id": "112"}, "film_id"),
        ({"title": "abc", "listing_id": "112", "review_id": "456"}, "listing_id"),
        ({"title": "abc", "parent_asin": "xxy"}, "parent_asin"),
        ({"movie_title": "aab", "imdbId": "112"}, "imdbId"),
        ({"title": "abc", "id": "778"}, "id"),
        ({"title": "abc", "id": "123"}, "title"),
        ({"title": "aab", "id": "749", "paid": "110"}, "title"),
        ({"title": "abc", "id": "749"}, None),
        ({"product_name": "aab", "supplier_id": "112"}, None),
    ],
)
def test_an_id_column_wins_over_a_title(tmp_path, columns, item):
    frame = pd.DataFrame({"user": [1, 2, 3], "rating": 5} | {k: [*v] for k, v in columns.items()})
    frame.to_csv(tmp_path / "r.csv", index=False)
    for read, source in (as_ratings, frame), (read_ratings, tmp_path / "r.csv"):
        if item is None:
            with pytest.raises(DataError, match=r"could be .*: pass item="):
                read(source)
        else:
            assert "".join(map(str, read(source).items)) == columns[item]


@pytest.mark.parametrize(
    "make", [np.array, list, pd.DataFrame, lambda y: pl.DataFrame(np.array(y))]
)
def test_y_may_be_one_column(make):
    assert as_ratings([(1, 2), (3, 4)], make([[5], [1]])).values.tolist() == [5, 1]


@pytest.mark.parametrize("pairs", [{(1, 2), (3, 4)}, {"ann": ["a", "b"], "bo": ["c", "d"]}])
def test_what_only_looks_like_pairs(pairs):
    with pytest.raises(DataError, match=r"in an order|no user"):
        as_pairs(pairs)


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(
    "column",
    [{1, 2}, {1: 5, 2: 4}, "12", b"12", FRAME[["user"]], pd.Series([1, 2], index=[1, 0])],
    ids=lambda column: type(column).__name__,
)
def test_a_column_is_never_given_another_meaning(place, column):
    columns = dict.fromkeys(["user", "item", "rating", "time"], pd.Series([1, 2]))
    columns[list(columns)[place]] = column
    cause = "a set has none|must be a sequence|one column|different indexes"
    with pytest.raises(DataError, match=cause):
        Ratings(*columns.values())
    with pytest.raises(DataError, match=cause):
        Ratings.from_frame(columns)
