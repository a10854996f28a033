"""A file that cannot be read for sure is refused, with its cause."""

import contextlib
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia.errors import DataError
from latentia.io.readers.delimited import MAX_LINE
from latentia.io.readers.files import read_pairs, read_ratings

HEAD = "user,item,rating\n1,10,5\n"
REFUSED = [
    ("", "empty"),
    ("user,item,rating\n", "only a header"),
    (HEAD + "\n2,11\n3,12,4\n", "line 4: '2,11' has 2 cells"),
    (HEAD + "2,11,4,5\n", "line 3: '2,11,4,5' has 4 cells"),
    ("1,10\n2,11,4\n3,12,5\n", "line 1: '1,10'"),
    ("1, 10, 5\n2, 11 4\n3, 12, 5\n", "line 2"),
    ("1,10,five\n2,11,4\n3,12,5\n", "line 1: the rating 'five'"),
    (HEAD + "2,11,inf\n", "line 3: the rating is inf"),
    (HEAD + "2, ,4\n", "line 3: the item id"),
    (HEAD + '2,"Heat,4\n3,"Up",5\n', "line 3: the quote .* never closed"),
    (HEAD + "1.23457E+15,11,4\n", "line 3: .* rounded"),
    ("1.0,1,5\n9007199254740993.0,1,4\n", "line 2: the user id"),
    ("1;10;1,250\n2;11;3\n", "line 1: .* thousands"),
    ("wer,was,wert\n1,10,5\n", "'wer', 'was', 'wert'.*user=, item=, rating="),
    ("id,item,rating\n1,10,5\n", "no user column"),
    ("user,item,timestamp\n1,10,881250949\n", "no rating column"),
    ("user,item_id,movie_id,rating\n1,2,3,4\n", "could be 'item_id', 'movie_id': pass item="),
    ("1,10,881250949\n5,11,881250950\n", "holds times.*rating="),
    ("0,7,10,5\n1,7,11,4\n2,8,10,3\n", "number the rows.*user="),
    ("5,3,0,1,2\n4,0,0,1,1\n", "matrix"),
    ("Ratings of 2024\n" + "1 2 3\n" * 9, "line 1"),
    ("1~10~5\n", "sep="),
    (b"Zo\xeb,1,5\n", "encoding="),
    (HEAD.encode("utf-16-le"), "encoding="),
    (HEAD + "1," + "x" * MAX_LINE + ",5\n", "line 3: .* longer than"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_the_cause_is_named(save, content, cause):
    with pytest.raises(DataError, match=rf"r\.csv.*{cause}"):
        read_ratings(save(content))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"user": "who"}, "user='who' fits none"),
        ({"item": 7}, "item=7 fits none"),
        ({"user": 0, "item": 0}, "different columns"),
        ({"sep": ""}, "sep must"),
        ({"encoding": "klingon"}, "encoding="),
        ({"duplicates": "sum"}, "duplicates"),
        ({"duplicates": "error"}, "line 3: user 1 rated item 10"),
    ],
)
def test_options(tmp_path, options, cause):
    (tmp_path / "r.csv").write_text(HEAD + "1,10,4\n")
    with pytest.raises(DataError, match=cause):
        read_ratings(tmp_path / "r.csv", **options)


def test_missing_and_broken_files(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_ratings(tmp_path / "absent")
    for name in "r.gz", "r.bz2", "r.xz", "r.zip", "r.zst", "r.parquet", "r.xlsx":
        (tmp_path / name).write_bytes(gzip.compress(HEAD.encode())[:-9])
    for path in [*tmp_path.iterdir(), tmp_path, tmp_path / "absent", None]:
        with pytest.raises(DataError):
            read_ratings(path)


@pytest.mark.parametrize("encoding", [None, "latin-1"])
@pytest.mark.parametrize(
    "name", ["ml-100k/u.item", "ml-1m/movies.dat", "ml-latest-small/movies.csv"]
)
def test_titles_are_not_ratings(data, name, encoding):
    with pytest.raises(DataError):
        read_ratings(data / name, encoding=encoding)


PIECES = [*',,,;|\t \n\n\r""#012-.é\ufeff\x1f', "::", "user", "item", "rating", "1,2,3\n", "NA"]


@pytest.mark.filterwarnings("ignore::latentia.errors.DataWarning")
@settings(max_examples=400)
@given(st.sampled_from(["", HEAD, "1 2 3 4\n"]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_only_our_errors_come_out(tmp_path, head, pieces):
    (tmp_path / "r.csv").write_bytes((head + "".join(pieces)).encode())
    for read in read_ratings, read_pairs:
        with contextlib.suppress(DataError):
            read(tmp_path / "r.csv")
