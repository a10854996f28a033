from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.data.ids import encode
from latentia.data.parsing.id_values import canonical
from latentia.errors import DataError
from latentia.kernels.arrays import UNKNOWN


def round_trip(column):
    ids, codes = encode(column, "user")
    assert ids.find(column).tolist() == codes.tolist()
    return ids.labels[codes].tolist()


def test_close_ids_stay_distinct():
    ids = [1, 2**32 + 1, 2**53, 2**53 + 1, 10**19 + 7, "007", "7", "NA"]
    assert round_trip(ids) == ids


def test_a_long_text_array():
    ids = ["bé", "a", "a\0b"] * 50_000
    assert round_trip(np.array(ids, ">U5")[::-1]) == ids[::-1]


def test_spellings_of_one_id():
    ids, _ = encode([7, "é"], "user")
    asked = [7.0, " 7", Decimal(7), "e\u0301", "07"]
    assert ids.find(asked).tolist() == [ids.find_one(v) for v in asked] == [0, 0, 0, 1, UNKNOWN]
    assert ids.find(["é", "x", " 7"]).tolist() == [1, UNKNOWN, 0]
    assert len(encode(["é", "e\u0301 ", "a"], "user")[0]) == 2


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda ids: pd.Series(ids, dtype="category"),
        lambda ids: pa.array([ids[1], *ids])[1:],
        lambda ids: pa.chunked_array([pa.array([id_]).dictionary_encode() for id_ in ids]),
    ],
)
@pytest.mark.parametrize("ids", [[2**53 + 1, 0, 2**53 + 1], ["b", "a", "b"]])
def test_columns(make, ids):
    assert round_trip(make(ids)) == ids


@pytest.mark.parametrize(
    "column",
    [
        *([1, bad] for bad in [1.5, np.nan, None, True, " ", 2.0**53, [1], b"x"]),
        np.array([1, 2**24], np.float32),
        pl.Series(["a", None], dtype=pl.Categorical),
        pd.Series([1, None], dtype="Int64"),
    ],
)
def test_what_is_no_id(column):
    with pytest.raises(DataError, match="row 1 "):
        encode(column, "user")


@given(st.lists(st.integers() | st.text().filter(str.strip), min_size=1))
def test_every_row_keeps_its_id(ids):
    assert list(map(str, round_trip(ids))) == [str(canonical(id_)) for id_ in ids]


@pytest.mark.parametrize(
    "make",
    [
        list,
        pd.Series,
        lambda ids: pl.Series(ids, dtype=pl.Object),
        lambda ids: pa.array([id_.bytes for id_ in ids], pa.uuid()),
    ],
)
def test_a_uuid_is_its_text(make):
    ids = [UUID(int=9), UUID(int=0), UUID(int=9)]
    assert round_trip(make(ids)) == list(map(str, ids))


def test_very_many_python_strings_name_the_same_ids_as_a_few():
    few = np.array([" a", "a", "e\u0301", "\xe9", "7", "bo"], object)
    (ids, codes), many = encode(few, "user"), np.tile(few, 30_000)
    for odd in "bo", 7, "\ud800":
        expected = encode(np.append(few, np.array([odd], object)), "user")
        found = encode(np.append(many, np.array([odd], object)), "user")
        assert found[0].labels.tolist() == expected[0].labels.tolist()
        assert found[1][-7:].tolist() == expected[1].tolist()
    assert np.array_equal(ids.find(many), np.tile(codes, 30_000))
    for wrong in None, b"bo", " ":
        with pytest.raises(DataError, match="row 180000"):
            encode(np.append(many, np.array([wrong], object)), "user")
