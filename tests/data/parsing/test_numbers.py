"""Decimal marks and thousands separators."""

import pytest

import latentia as lt


@pytest.fixture
def weights(tmp_path):
    def read(cells, sep="\t", price="3"):
        rows = [("user", "item", "quantity", "price")]
        rows += [("ann", f"item {n}", cell, price) for n, cell in enumerate(cells)]
        (tmp_path / "orders.csv").write_text("\n".join(map(sep.join, rows)), "utf-8")
        return lt.read_interactions(tmp_path / "orders.csv", sep=sep).weights.tolist()

    return read


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.250,50", "2,5", "1.250", "1,250"], [1250.5, 2.5, 1250, 1.25]),
        (["1,250.50", "2.5", "1.250", "1,250"], [1250.5, 2.5, 1.25, 1250]),
        (["1.250.000", "1.250", "7"], [1_250_000, 1250, 7]),
        (["1 250,5", "1\u202f250", "1'250.5"], [1250.5, 1250, 1250.5]),
        (["1,250", "0,125"], [1.25, 0.125]),
        (["1.250", "2"], [1.25, 2]),
    ],
)
def test_the_column_shows_what_its_marks_mean(weights, cells, numbers):
    assert weights(cells) == numbers


@pytest.mark.parametrize(
    ("cells", "sep", "price"),
    [
        (["2", "1.250"], ";", "2,5"),
        (["2", "1.250"], ";", "3"),
        (["2.000", "1.250"], "\t", "1.002,50 \u20ac"),
        (["2", "1.250"], ",", '"2,5"'),
        (["2,5", "1.250"], "\t", "3"),
        (["2.5", "1,250"], "\t", "3"),
        (["2", "1,250"], ";", "2,5"),
    ],
)
def test_a_number_that_reads_two_ways_is_refused(weights, cells, sep, price):
    with pytest.raises(lt.DataError, match=r"line \d: the weight '\d[.,]\d{3}' .* or thousands"):
        weights(cells, sep, price)


def test_semicolons_allow_decimal_points_that_show_as_such(weights):
    assert weights(["1.250", "2.5"], ";", "2,5") == [1.25, 2.5]
    assert weights(["1.250", "2"], ";", "2.5") == [1.25, 2]
    assert weights(["1.250", "2.000"], ";") == [1.25, 2]
