import pytest

import latentia as lt
from latentia.data.ids import encode
from latentia.data.leading_zeros import warn_of_lost_zeros

pytestmark = pytest.mark.filterwarnings(
    "error::latentia.DataWarning", "ignore:100% of the test rows"
)


@pytest.mark.parametrize(
    ("known", "new"), [(["0101", "0102"], [101, 102]), ([101, 102], ["0101", "0102"])]
)
def test_a_test_set_with_other_zeros(known, new):
    model = lt.Baseline().fit(lt.Ratings(["ann", "bo"], known, [1, 5]))
    for evaluate in lt.evaluate, lt.evaluate_ranking:
        with pytest.warns(lt.DataWarning, match=f"item {new[0]!r}, but it knows .*leading zeros"):
            evaluate(model, lt.Ratings(["bo", "ann"], new, [1, 5]))


@pytest.mark.parametrize("new", [["0101"], [7, 103], ["tea"]])
def test_known_and_truly_new_ids_get_no_warning(new, recwarn):
    warn_of_lost_zeros(encode(["0101", "7", "007"], "item")[0], encode(new, "item")[0])
    assert not recwarn
