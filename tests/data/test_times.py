import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from latentia.data.ratings import Ratings
from latentia.data.times import Times
from latentia.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore::latentia.errors.DataWarning")
MOMENT = dt.datetime(2024, 1, 31, 13, 5)


@pytest.mark.parametrize(
    "written",
    [
        MOMENT,
        "2024-01-31T13:05",
        "2024-01-31T14:05:00+01:00",
        "2024/1/31 13:05:00.000 UTC",
        "31.01.2024 13:05",
        "1/31/24 1:05 PM",
        "31-Jan-2024 13:05",
        "January 31st, 2024 at 1:05pm",
        "Wed, 31 Jan 2024 08:05:00 -0500",
    ],
)
def test_spellings(written):
    assert Times([written]).values().tolist() == [MOMENT]


def test_columns_of_dates():
    zoned = pd.Series([MOMENT]).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for column in zoned, pl.Series([MOMENT]), np.array([MOMENT], "M8[s]"):
        assert Times(column).values()[0] == np.datetime64(MOMENT)


def test_numbers_are_exact():
    written = ["9", str(2**60 + 1), "10.0", "964,982,703"]
    assert Times(written).values().tolist() == [9, 2**60 + 1, 10, 964982703]


@pytest.mark.parametrize(("other", "latest"), [("13/01/2024", 5), ("01/13/2024", 1)])
def test_the_whole_column_says_which_comes_first(other, latest):
    ratings = Ratings([1, 1, 2], [1, 1, 1], [5, 1, 3], ["01/02/2024", "02/01/2024", other])
    assert ratings.values.tolist() == [latest, 3]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01/02/2024", "02/01/2024"], "'01/02/2024' is ambiguous"),
        (["13/01/2024", "01/13/2024"], "ambiguous"),
        (["24-01-15", "24-01-16"], "ambiguous"),
        (["2024-01-01", ""], "row 1 .* missing"),
        (np.array([1.0, np.nan]), "missing"),
        (pl.Series([MOMENT, None]), "missing"),
        (["2024-01-01", "2024-02-30"], "'2024-02-30' cannot be read"),
        (["soon", "later"], "'soon' cannot be read"),
    ],
)
def test_a_bad_time_stops_only_what_needs_it(times, cause):
    ratings = pickle.loads(pickle.dumps(Ratings([1, 2], [1, 1], [5, 1], times)))
    assert len(Ratings([1, 1], [1, 1], [5, 5], times)) == 1
    assert len(Ratings([1, 1], [1, 1], [5, 1], times, duplicates="mean")) == 1
    with pytest.raises(DataError, match=cause):
        _ = ratings.times
    with pytest.raises(DataError, match=cause):
        Ratings([1, 1], [1, 1], [5, 1], times)


def test_two_time_columns_are_a_doubt():
    frame = {"user": [1, 1], "item": [1, 1], "rating": [5, 1], "date": [2, 1], "time": [1, 2]}
    with pytest.raises(DataError, match="pass time="):
        Ratings.from_frame(frame)
    assert Ratings.from_frame(frame, time="date").values.tolist() == [5]
    assert Ratings.from_frame(frame, time=False).values.tolist() == [1]


DAY = 1706659200  # 2024-01-31 in Unix seconds.


@pytest.mark.parametrize(
    ("times", "seconds", "dated"),
    [
        ([3, 1], [3, 1], False),
        (pa.array(["3", "1 "]), [3, 1], False),
        (pl.Series([3, None]), [3, -np.inf], False),
        (np.array([0.5, np.nan]), [0.5, -np.inf], False),
        (np.array(["2024-01-31", "NaT"], "M8[ns]"), [DAY, -np.inf], True),
        (["2024-01-31", "soon"], [DAY, -np.inf], True),
        (["01/02/2024", "02/01/2024"], [-np.inf] * 2, True),
        (pl.Series(["2024-01-31", None], dtype=pl.Categorical), [DAY, -np.inf], True),
        (pa.array(["2024-01-31"] * 2, pa.string_view()), [DAY] * 2, True),
        (pd.Series([dt.datetime(2024, 1, 31)] * 2, dtype="category"), [DAY] * 2, True),
        (pa.array([b"\xff", b"\xfe"]), [-np.inf] * 2, False),
    ],
)
def test_sortable_times_never_fail(times, seconds, dated):
    found = Ratings([1, 2], [1, 1], [5, 1], times).sortable_times()
    assert (found[0].tolist(), found[1]) == (seconds, dated)
    assert Ratings([1], [1], [5]).sortable_times() is None
