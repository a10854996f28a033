"""A matrix with labels keeps them as its ids, and is never read as rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from latentia import DataError, Interactions, Ratings
from latentia.data.parsing.matrices import dense_with_gaps, relabelled
from latentia.data.parsing.sources import as_feedback, as_pairs, as_ratings

CELLS = {(5, 10): 4.0, (5, 30): 1.0, (6, 20): 2.0, (7, 10): 3.0, (7, 20): 5.0}
LONG = pd.DataFrame([(*pair, x) for pair, x in CELLS.items()], columns=["user", "item", "rating"])
WIDE = LONG.pivot(index="user", columns="item", values="rating")
POLARS = pl.from_pandas(LONG).pivot("item", index="user", values="rating", sort_columns=True)
PIVOTS = [
    WIDE,
    WIDE.rename_axis(index=None, columns=None),
    WIDE.reset_index(),
    WIDE.convert_dtypes(),
    LONG.set_index(["user", "item"]).unstack(),
    POLARS,
    POLARS.rename({"user": "who"}),
    POLARS.to_arrow(),
    POLARS.to_arrow().combine_chunks().to_batches()[0],
    pa.Table.from_pandas(WIDE.rename(columns=str)),
    pa.Table.from_pandas(WIDE.rename(columns=str), preserve_index=True),
]


def cells(data):
    pairs = zip(data.users.tolist(), data.items.tolist(), strict=True)
    return dict(zip(pairs, data.values.tolist(), strict=True))


@pytest.mark.parametrize("kind", [Ratings, Interactions])
@pytest.mark.parametrize(
    "pivot", [*PIVOTS, WIDE.T, {5: {10: 4, 30: 1}, 6: {20: 2, 30: None}, 7: {10: 3, 20: 5}}]
)
def test_labels_are_the_ids(kind, pivot):
    assert cells(kind.from_matrix(pivot)) == CELLS


def test_text_labels():
    table = {"name": ["ann", "bo"], "Heat": [5, 0], "Up": [1, 2]}
    for frame in pl.DataFrame(table), pd.DataFrame(table), pd.DataFrame(table).set_index("name"):
        expected = {("ann", "Heat"): 5, ("ann", "Up"): 1, ("bo", "Up"): 2}
        assert cells(Ratings.from_matrix(frame, missing=0)) == expected


def test_a_frame_without_labels_has_positions():
    expected = {(0, 0): 5, (0, 1): 1, (1, 0): 3, (1, 1): 2}
    for make in pd.DataFrame, pl.DataFrame:
        assert cells(Ratings.from_matrix(make(np.array([[5, 1], [3, 2]])))) == expected


@pytest.mark.parametrize(
    "pivot",
    [
        *PIVOTS,
        WIDE.set_axis(pd.Index([0, 1, 2], name="film"), axis=1).reset_index(drop=True).fillna(1),
        pd.DataFrame(np.ones((2, 3)), index=["ann", "bo"]),
        pd.DataFrame(np.ones((2, 3)), columns=[1, 2, 3]),
        {"ann": {"Heat": 5}, "bo": {"Up": 1}},
        {0: [1, 2], 1: [3, 4], 2: [5, 6]},
    ],
)
def test_a_pivot_is_never_read_as_rows(pivot):
    for read in as_ratings, as_feedback, as_pairs:
        with pytest.raises(DataError, match=r"wide table.*from_matrix"):
            read(pivot)


@pytest.mark.parametrize("pivot", PIVOTS)
def test_filled_cells_get_their_labels_back(pivot):
    dense = dense_with_gaps(pivot)
    np.testing.assert_array_equal(dense, WIDE.to_numpy())
    filled = relabelled(pivot, np.nan_to_num(dense, nan=9))
    assert type(filled) is type(pivot)
    gaps = dict.fromkeys([(5, 20), (6, 10), (6, 30), (7, 30)], 9)
    assert cells(Ratings.from_matrix(filled)) == CELLS | gaps
    assert relabelled(dense, dense) is dense


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (LONG, "from_frame"),
        (pl.DataFrame({"who": [1, 2], "Heat": [5, 3]}), "'who' may hold ids or cells"),
        (WIDE.set_axis([5, None, 7]), "label of row 1"),
        (WIDE.astype(object).fillna("?"), "column 10, row 1 "),
        ({"ann": [1, 2], "bo": [3, 4]}, "user: {item"),
        ([pd.Series({"Heat": 5}), pd.Series({"Up": 1})], "labels"),
    ],
)
def test_refusals(matrix, cause):
    with pytest.raises(DataError, match=cause):
        Ratings.from_matrix(matrix)


@pytest.mark.parametrize("make", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("form", ["coo", "csc", "csr", "dok", "lil", "bsr", "dia"])
def test_every_sparse_format(make, form):
    source = make([[5, 0, 0, 0], [1, 2, 0, 0], [0, 0, 0, 3], [0, 0, 4, 1]])
    matrix = source.tobsr((2, 2)) if form == "bsr" else source.asformat(form)
    expected = cells(as_ratings(source))
    assert len(expected) == 6
    assert cells(as_feedback(matrix)) == cells(Ratings.from_matrix(matrix, 0)) == expected
    if form in ("bsr", "dia"):
        with pytest.raises(DataError, match="padded with zeros"):
            as_ratings(matrix)
    else:
        assert cells(as_ratings(matrix)) == expected
