"""Files other than plain delimited text, and layouts that need another call."""

import datetime as dt
import gzip
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from scipy import sparse

from latentia import DataError, DataWarning, Ratings, read_interactions, read_ratings
from latentia.io.readers.parquet import list_fragments, parquet_rows

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
ROWS = [(3, 10, 4.5), (1, 11, 3.0), (3, 12, 1.0)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])


def rows(data):
    return list(zip(data.users.tolist(), data.items.tolist(), data.values.tolist(), strict=True))


@pytest.mark.parametrize("name", ["r.jsonl", "r.json.gz", "r"])
def test_json_lines(tmp_path, name):
    FRAME.assign(tags=[[], ["a"], None]).to_json(tmp_path / name, orient="records", lines=True)
    assert rows(read_ratings(tmp_path / name)) == ROWS
    assert rows(read_interactions(tmp_path / name, weight="rating")) == ROWS


def test_json_lines_whose_keys_and_types_change_late(save):
    lines = [{"user": n, "item": "a", "rating": 4, "date": "2024-01-31"} for n in range(40_000)]
    lines += [{"rating": 0.5, "item": "b", "user": 0, "date": "", "new": 1}]
    text = "\n".join(map(json.dumps, lines))
    assert rows(read_ratings(save(text)))[-2:] == [(39_999, "a", 4), (0, "b", 0.5)]
    with pytest.raises(DataError, match="JSON object"):
        read_ratings(save(text + "\n{oops"))


def test_workbooks(tmp_path):
    pytest.importorskip("python_calamine")
    pytest.importorskip("openpyxl")
    path, day = tmp_path / "r.xlsx", dt.datetime(2024, 1, 31, 13, 5)
    FRAME.assign(date=day).to_excel(path, index=False, startrow=2, startcol=1)
    assert rows(found := read_ratings(path)) == ROWS
    assert found.times.tolist() == [day] * 3
    FRAME.assign(item=[10, "007", "a,b"]).to_excel(path, index=False)
    assert read_ratings(path).items.tolist() == ["10", "007", "a,b"]
    FRAME.assign(rating=[1, "x", 2]).to_excel(path, index=False)
    with pytest.raises(DataError, match="line 3: the rating 'x'"):
        read_ratings(path)
    with pd.ExcelWriter(path) as book:
        FRAME.to_excel(book, sheet_name="2023")
        FRAME.to_excel(book, sheet_name="2024")
    with pytest.warns(DataWarning, match="only '2023'"):
        assert rows(read_ratings(path)) == ROWS


def test_matrix_market(tmp_path):
    path, symmetric = tmp_path / "r.mtx", np.array([[0, 2.5], [2.5, 1]])
    for matrix in sparse.coo_array([[0, 5, 0], [1, 0, 2]]), sparse.coo_array(symmetric), symmetric:
        scipy.io.mmwrite(path, matrix)
        (tmp_path / "r.mtx.gz").write_bytes(gzip.compress(path.read_bytes()))
        expected = sorted(rows(Ratings.from_matrix(matrix, 0)))
        missing = None if sparse.issparse(matrix) else 0
        assert sorted(rows(read_ratings(path, missing=missing))) == expected
        assert sorted(rows(read_interactions(tmp_path / "r.mtx.gz"))) == expected
    with pytest.raises(DataError, match="no columns for user="):
        read_ratings(path, user=1)
    path.write_text("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 5\n")
    with pytest.raises(DataError, match="MatrixMarket"):
        read_ratings(path)


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), folder / name)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("date=2024-01-31", "date=2024-02-01"),
        ("date=31.01.2024", "date=01.02.2024"),
        ("time=2024-01-31 09%3A00%3A00", "time=2024-01-31 10%3A00%3A00"),
        ("timestamp=999", "timestamp=1000"),
        ("year=2024/month=9/day=30", "year=2024/month=10/day=1"),
    ],
)
def test_a_folder_partitioned_by_time_keeps_the_newer_rating(tmp_path, early, late):
    parts = {f"{early}/b.parquet": 1, f"{late}/a.parquet": 5, "_temporary/0/c.parquet": 3}
    write_parts(tmp_path, {k: {"user": [1], "item": [2], "rating": [x]} for k, x in parts.items()})
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").touch()
    with pytest.warns(DataWarning, match="merged 1 "):
        assert rows(read_ratings(tmp_path)) == [(1, 2, 5)]


def test_partitions_may_hold_ids(tmp_path):
    part = {"rating": [4]}
    write_parts(tmp_path, {f"user=007/item={2**40}/0": part, "user=7/item=2/0": part})
    assert sorted(rows(read_ratings(tmp_path))) == [("007", 2**40, 4), ("7", 2, 4)]
    fragments = list_fragments(str(tmp_path))
    assert fragments == list_fragments(f"{tmp_path}/*/*/*")
    assert sorted(parquet_rows(each, {}, [0]).users[0].as_py() for each in fragments) == [
        "007",
        "7",
    ]


def test_a_bad_row_in_a_folder_names_its_file(tmp_path):
    good, bad = {"user": [1, 2], "item": [1, 1]}, {"user": [3, None], "item": [1, 1]}
    write_parts(tmp_path, {"rating=1/a.parquet": good, "rating=2/b.parquet": bad})
    with pytest.raises(DataError, match=r"b\.parquet, row 1 .*user id"):
        read_ratings(tmp_path)


def test_uuids_in_parquet(tmp_path):
    id_ = uuid.UUID(int=7)
    users = pa.array([id_.bytes], pa.uuid())
    pq.write_table(pa.table({"user": users, "item": [1], "rating": [2]}), tmp_path / "r.parquet")
    assert rows(read_ratings(tmp_path / "r.parquet")) == [(str(id_), 1, 2)]


def test_the_header_of_unnamed_pandas_columns(save):
    with pytest.warns(DataWarning, match="skipped the line '0,1,2'"):
        assert rows(read_ratings(save("0,1,2\n3,10,4\n1,11,3\n"))) == [(3, 10, 4), (1, 11, 3)]
    with pytest.warns(DataWarning, match="skipped the line '0,1'"):
        assert rows(read_interactions(save("0,1\n0,0\n1,4\n"))) == [(0, 0, 1), (1, 4, 1)]
    with pytest.raises(DataError, match="line 1: '0,1,2' may be a row, or the header"):
        read_ratings(save("0,1,2\n0,5,4\n"))
    assert rows(read_ratings(save("0 1 2\n0 5 4\n"))) == [(0, 1, 2), (0, 5, 4)]


def test_typed_headers(save):
    text = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t2\t3\t4\n"
    assert rows(found := read_ratings(save(text))) == [(1, 2, 3)]
    assert found.times.tolist() == [4]


def test_a_number_may_stand_for_no_rating(save):
    frame = pd.concat([FRAME, pd.DataFrame({"user": [9], "item": [9], "rating": [-1]})])
    with pytest.warns(DataWarning, match="skipped 1 of 4"):
        assert rows(read_ratings(save(frame.to_csv(index=False)), missing=-1)) == ROWS
    with pytest.warns(DataWarning, match="skipped 1 of 4"):
        assert rows(Ratings.from_frame(frame, missing=-1)) == ROWS
    with pytest.raises(DataError, match="missing must be a number"):
        Ratings.from_frame(frame, missing="?")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1:\n1488844,3,2005-09-06\n822109,5,2005-05-13\n", "Netflix Prize.*movie,user,rating"),
        ("user,Heat,Up,Alien\nann,5,,1\nbo,,2,3\n", "wide table.*from_matrix"),
        ("userId,10,20,30\n7,5,4,1\n9,1,2,3\n", "wide table.*from_matrix"),
        (",10,20\n7,5,4\n9,1,2\n", "wide table.*from_matrix"),
        ("5,3,0,1,2\n4,0,0,1,1\n", "wide table.*from_matrix"),
        ('[{"user": 1, "item": 2, "rating": 3}]', "JSON lines"),
    ],
)
def test_other_layouts_are_named(save, text, cause):
    for read in read_ratings, read_interactions:
        with pytest.raises(DataError, match=cause):
            read(save(text))


@pytest.mark.parametrize("text", ["user,item\n1,2\n", "5,2\n3,4\n", "5,2,881250949\n"])
def test_a_file_without_ratings_points_to_read_interactions(save, text):
    with pytest.raises(DataError, match=r"read_interactions.*Recommender"):
        read_ratings(save(text))
