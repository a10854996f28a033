"""Any table that `csv.writer` writes reads back equal."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia.errors import DataError
from latentia.io.readers.files import read_ratings

TEXT = st.lists(st.sampled_from([*'ab1é,;|:# \n""', "::", ", ", "\r\n"]), max_size=6).map("".join)
IDS = TEXT.map(lambda text: f"x{text}".strip()) | TEXT.map(lambda text: f"{text}x".strip())
ROWS = st.lists(
    st.tuples(IDS, IDS, st.integers(-20, 20).map(lambda n: n / 2), TEXT.filter(bool)),
    min_size=1,
    max_size=8,
    unique_by=lambda row: row[:2],
)


def written(rows, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows([("user", "item", "rating", "note"), *rows])
    return text.getvalue().encode()


def read_back(path):
    ratings = read_ratings(path)
    columns = ratings.users.tolist(), ratings.items.tolist(), ratings.values.tolist()
    return list(zip(*columns, strict=True))


@settings(max_examples=150)
@given(
    ROWS,
    st.sampled_from(",\t;| "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["\r\n", "\n"]),
)
def test_any_table(tmp_path, rows, delimiter, quoting, end):
    path = tmp_path / "r.csv"
    path.write_bytes(written(rows, delimiter=delimiter, quoting=quoting, lineterminator=end))
    assert read_back(path) == [row[:3] for row in rows]


def test_two_megabytes_of_two_line_cells(tmp_path):
    rows = [(n, f'Heat, "{n % 7}"\npart two', 4.0, "first line\nsecond") for n in range(50_000)]
    (tmp_path / "r.csv").write_bytes(written(rows))
    assert read_back(tmp_path / "r.csv") == [row[:3] for row in rows]


@pytest.mark.parametrize("above", [[], ["user,item,rating"], ["7,Up,5", "8,Up,5"]])
@pytest.mark.parametrize("row", ['1,"Heat,4', '1,Heat,"4'])
@pytest.mark.parametrize("below", [0, 2, 300_000])
def test_an_open_quote_is_refused(tmp_path, above, row, below):
    (tmp_path / "r.csv").write_text("\n".join([*above, row, *["2,Alien,3"] * below]))
    with pytest.raises(DataError, match=f"line {len(above) + 1}: the quote .* never closed"):
        read_ratings(tmp_path / "r.csv")
