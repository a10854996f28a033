import numpy as np
import pytest
from scipy import sparse

from latentia.data.parsing.matrices import dense_with_gaps
from latentia.data.ratings import Ratings
from latentia.errors import DataError, DataWarning

GAPPED = np.array([[0, np.nan], [1, 0]])
STORED = sparse.coo_array(([0, 1, 0], ([0, 1, 1], [0, 0, 1])))


@pytest.mark.parametrize(
    ("matrix", "missing"),
    [
        (GAPPED, None),
        (np.asfortranarray(GAPPED), np.nan),
        ([[0, None], [1, 0]], None),
        ([[0, 99], [1, 0]], 99),
        ([[0, np.inf], [1, 0]], np.inf),
        (np.array([[0, -0.1], [1, 0]], np.float32), -0.1),
        (np.ma.masked_invalid([[0, np.inf], [1, 0]]), None),
        (STORED, None),
        (sparse.csr_matrix(STORED), None),
        (STORED.tocsc(), None),
    ],
)
def test_zero_is_a_rating(matrix, missing):
    ratings = Ratings.from_matrix(matrix, missing)
    found = sorted(zip(ratings.users, ratings.items, ratings.values, strict=True))
    assert found == [(0, 0, 0), (1, 0, 1), (1, 1, 0)]
    dense = dense_with_gaps(matrix, missing)
    np.testing.assert_array_equal(dense, GAPPED)
    assert not np.shares_memory(dense, GAPPED)


def test_bare_zeros_raise_a_question():
    with pytest.raises(DataError, match="Is zero a gap"):
        Ratings.from_matrix([[5, 0]])
    assert [len(Ratings.from_matrix([[5, 0]], missing)) for missing in (0, np.nan)] == [1, 2]
    assert len(Ratings.from_matrix(STORED, 0)) == 1


def test_repeated_entries_are_not_added_up():
    matrix = sparse.coo_array(([5, 1], ([0, 0], [0, 0])))
    with pytest.warns(DataWarning, match="merged 1"):
        assert Ratings.from_matrix(matrix).values.tolist() == [1]
    with pytest.warns(DataWarning, match="merged 1"):
        assert dense_with_gaps(matrix, None).tolist() == [[1]]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([1, 2], "two dimensions"),
        ([[1, 2], [3]], "equally long"),
        ([[1, 2], [np.inf, 3]], r"cell \(1, 0\)"),
        ([[1, "x"]], r"cell \(0, 1\)"),
        (sparse.coo_array((10**8, 10**8)), "memory"),
    ],
)
def test_refusals(matrix, cause):
    with pytest.raises(DataError, match=cause):
        dense_with_gaps(matrix, None)
