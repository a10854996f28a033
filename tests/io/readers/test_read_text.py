"""A file as people save it gives the ratings of a clean one."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from latentia.errors import DataError, DataWarning
from latentia.io.readers.files import read_pairs, read_ratings

pytestmark = pytest.mark.filterwarnings("error", "ignore:merged 3 ")
ROWS = [(3, 10, 4.5), (1, 11, 3.0), (3, 12, 0.0)]
BODY = "3,10,4.5\n1,11,3\n3,12,0\n"
CLEAN = "user,item,rating\n" + BODY


def rows(ratings):
    columns = ratings.users, ratings.items, ratings.values
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("text", [CLEAN, BODY])
@pytest.mark.parametrize("sep", [",", "\t", ";", "|", " ", "::", " \t  ", " , "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(save, text, sep, end):
    assert rows(read_ratings(save(text.replace(",", sep).replace("\n", end)))) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        BODY.rstrip(),
        "User, item and rating export\nMade on,2024-01-01\n\n" + CLEAN,
        "My ratings,,\n,,\n" + CLEAN + ",,\n  \n",
        "sep=,\n# saved 2024, by me\n" + BODY,
        "My ratings\n" + BODY.replace(",", " "),
        "# user item rating\n" + BODY.replace(",", " "),
        '"User-ID";"ISBN";"Book-Rating"\n"3";"10";"4,5"\n"1";"11";"3"\n"3";"12";"0"\n',
        "3;10;4,5\n1;11;3,0\n3;12;0,0\n",
        "3 10 4,5\n1 11 3,0\n3 12 0,0\n",
        '"3" 10 4.5\n  1 11   3 \n  3 12   0\n',
        '"3", "10" , "4.5"\n1,11,3\n\n3,12,0\n',
        "SCORE,title,movie_id,userId\n4.5,A,10,3\n3,B,11,1\n0,C,12,3\n",
        ",user,item,rating\n0,3,10,4.5\n1,1,11,3\n2,3,12,0\n",
        ",0,1,2\n0,3,10,4.5\n1,1,11,3\n2,3,12,0\n",
        '"user" "item" "rating"\n"1" 3 10 4.5\n"2" 1 11 3\n"3" 3 12 0\n',
        "user,item,rating\n" + BODY.replace("\n", ",\n"),
        "3.0,10.0,4.5\n1.0,11.0,3.0\n3.0,12.0,0.0\n",
        "".join(f"{u:.18e} {i:.18e} {r:.18e}\n" for u, i, r in ROWS),
        'user,item,rating,note\n3,10,4.5,"a,\n""b"""\n1,11,3,12" vinyl\n3,12,0,\n',
        "user,item,rating,date\n3,10,4.5,soon\n1,11,3,\n3,12,0,01/02/2024\n",
    ],
)
def test_as_people_save_it(save, text):
    assert rows(read_ratings(save(text))) == ROWS


def test_compressed_and_parquet(save, tmp_path):
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        save(module.compress(CLEAN.encode()), f"r.csv.{suffix}")
    save(pa.compress(CLEAN.encode(), "zstd", asbytes=True), "r.zst")
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.writestr("r.csv", CLEAN)
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
    frame.iloc[:, ::-1].to_parquet(tmp_path / "r.pq")
    assert [rows(read_ratings(path)) for path in tmp_path.iterdir()] == [ROWS] * 6


def test_options(save):
    path = save("wert~wer~was\n5~Zoë~1\n4~Al~2\n".encode("cp1252"))
    for choice in (
        {"user": "wer", "item": "Was", "rating": "wert"},
        {"user": 1, "item": 2, "rating": 0},
    ):
        ratings = read_ratings(path, sep="~", encoding="cp1252", **choice)
        assert rows(ratings) == [("Zoë", 1, 5), ("Al", 2, 4)]
    assert rows(read_ratings(save(CLEAN.encode("utf-16")), encoding="utf-16")) == ROWS


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["007", "7"], ["007", "7"]),
        (["7", "7.0"], ["7", "7.0"]),
        (["1", "0x1"], ["1", "0x1"]),
        (["NA", " null "], ["NA", "null"]),
        (["-1", str(2**53 + 1), str(10**20)], [-1, 2**53 + 1, 10**20]),
        (['Al "Weird" Y', '"a, ""b"""', 'c"'], ['Al "Weird" Y', 'a, "b"', 'c"']),
    ],
)
def test_ids_are_kept(save, written, ids):
    path = save("user,item,rating\n" + "".join(f"{id_},1,5\n" for id_ in written))
    assert read_ratings(path).users.tolist() == ids


def test_quotes_protect_any_separator(save):
    assert rows(read_ratings(save('1::"a::b"::5\n'))) == [(1, "a::b", 5)]
    assert rows(read_ratings(save('1  "a  b" 5\n'))) == [(1, "a  b", 5)]


def test_grouped_ids_are_pointed_out(save):
    with pytest.warns(DataWarning, match="thousands"):
        assert read_ratings(save("7;1;5\n1.200;1;4\n")).users.tolist() == ["7", "1.200"]


def test_text_ids_and_bad_ratings_after_the_first_block(save):
    text = "".join(f"{n // 9},{n % 9},3\n" for n in range(250_000))
    found = read_ratings(save(text + "zed,007,3.5\n"))
    assert rows(found.take(np.array([9, 250_000]))) == [("1", "0", 3), ("zed", "007", 3.5)]
    with pytest.raises(DataError, match="line 250002: the rating 'x'"):
        read_ratings(save(text + "\n1,1,x\n"))


def test_quoted_lines_across_blocks(save):
    note = '"' + '7,7,7,""\n' * 500 + '"'
    text = "user,item,rating,note\n" + "".join(f"{n},1,2,{note}\n" for n in range(600))
    assert read_ratings(save(text)).users.tolist() == list(range(600))
    with pytest.raises(DataError, match=f"line {600 * 501 + 2}: the user id"):
        read_ratings(save(text + ",1,2,\n"))


def test_gaps_are_counted_and_blank_rows_are_not(save):
    with pytest.warns(DataWarning, match="skipped 2 of 5") as caught:
        assert rows(read_ratings(save(CLEAN + "8,8,\n,,\n9,9,NA\n"))) == ROWS
    assert len(caught) == 1


def test_pairs_keep_every_row(save):
    for text in "b,1\na,2\nb,1\n", "item,user\n1,b\n2,a\n1,b\n", "b,1,\na,2,x\nb,1,5\n":
        users, items = (side.labels for side in read_pairs(save(text))[:2])
        assert (users.tolist(), items.tolist()) == (["b", "a", "b"], [1, 2, 1])


def test_pyarrow_is_imported_late_and_pandas_never(save):
    code = (
        "import sys, latentia.io.readers.files as f; assert 'pyarrow' not in sys.modules;"
        "f.read_ratings(sys.argv[1]); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, save('"a",b,1\n')], check=True)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("ml-100k/u.data", (100_000, 943, 1682)),
        ("ml-100k/movielens-943u1682m.txt", (100_000, 943, 1682)),
        ("ml-1m/ratings.csv.gz", (1_000_209, 6040, 3706)),
        ("ml-latest-small/ratings.csv", (100_836, 610, 9724)),
        ("jester/ratings.csv.gz", (1_810_455, 24_983, 100)),
        ("filmtrust/ratings.txt", (35_494, 1508, 2071)),
        ("movietweetings/ratings.dat", (100_000, 16_554, 10_506)),
    ],
)
def test_real_ratings(data, name, shape):
    ratings = read_ratings(data / name)
    assert (len(ratings), ratings.n_users, ratings.n_items) == shape


def test_ids_that_turn_to_text_in_a_later_batch_of_blocks_are_all_text(tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.io.readers.text_table._BATCH", 1)
    rows = [(str(n % 50_000), str(n // 50_000)) for n in range(250_000)] + [("x", "0")]
    (tmp_path / "r.csv").write_text("user,item,rating\n" + "".join(f"{u},{i},4\n" for u, i in rows))
    read = read_ratings(tmp_path / "r.csv")
    assert read.users.tolist() == [user for user, _ in rows]
    assert read.items.tolist() == [int(item) for _, item in rows]
