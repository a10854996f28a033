import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia.data.ratings import Ratings
from latentia.errors import DataError, DataWarning


@pytest.mark.parametrize("gap", [np.nan, None, ""])
def test_a_gap_leaves_no_trace(gap):
    with pytest.warns(DataWarning, match="skipped 1 of 3"):
        ratings = Ratings([1, 4, 2], [10, None, 10], [0, gap, 5], [3, 2, 1])
    assert (ratings.n_users, ratings.n_items) == (2, 1)
    assert (ratings.values.tolist(), ratings.times.tolist()) == ([0, 5], [3, 1])


@pytest.mark.parametrize("bad", [np.inf, "five", 10**400, [1]], ids=type)
def test_what_is_no_rating(bad):
    with pytest.raises(DataError, match="row 1 "):
        Ratings([1, 2], [1, 1], [5, bad])


def test_lengths_must_agree():
    with pytest.raises(DataError, match="2 users, 1 items"):
        Ratings([1, 2], [1], [5, 4])


def test_odd_arrays():
    table = np.asfortranarray(np.array([[1, 7, 5], [2, 8, 3]], ">i4"))[::-1]
    table.flags.writeable = False
    ratings = Ratings(*table.T)
    assert (ratings.users.tolist(), ratings.values.tolist()) == ([2, 1], [3, 5])


@pytest.mark.filterwarnings("ignore:merged")
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1))
def test_repeats_follow_a_dictionary(rows):
    def by_pair(ratings):
        assert len(ratings) == len({row[:2] for row in rows})
        pairs = zip(ratings.users, ratings.items, strict=True)
        return dict(zip(pairs, ratings.values, strict=True))

    columns = list(zip(*rows, strict=True))
    assert by_pair(Ratings(*columns[:3])) == {row[:2]: row[2] for row in rows}
    assert by_pair(Ratings(*columns)) == {r[:2]: r[2] for r in sorted(rows, key=lambda r: r[3])}
    means = {row[:2]: np.mean([r[2] for r in rows if r[:2] == row[:2]]) for row in rows}
    assert by_pair(Ratings(*columns, duplicates="mean")) == pytest.approx(means)
