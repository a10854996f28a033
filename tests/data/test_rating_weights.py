"""The weights of ratings, from columns, frames and files."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.weights import MOST_WEIGHT, scaled_weights, unit_of

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
COLUMNS = {
    "user": [1, 1, 2, 3],
    "item": [7, 8, 7, 9],
    "rating": [5, 3, 4, 2],
    "weight": [2, 0.5, 1, 0],
}
ROWS = [COLUMNS[name] for name in ("user", "item", "rating")]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
    "folder": lambda frame, path: frame.to_parquet(path, partition_cols=["user"]),
}


def test_a_weight_of_zero_is_no_rating():
    data = lt.Ratings(*ROWS, weights=COLUMNS["weight"])
    assert (data.n_users, data.n_items, data.weights.tolist()) == (2, 2, [2, 0.5, 1])
    assert data.to_pandas().to_dict("list") == {name: rows[:3] for name, rows in COLUMNS.items()}
    assert lt.Ratings(*ROWS).weights is None
    with pytest.raises(lt.DataError, match="every weight is 0"):
        lt.Ratings(*ROWS, weights=[0] * 4)


@pytest.mark.parametrize(
    ("weight", "problem"),
    [(-1, "is -1"), (None, "is missing"), (np.nan, "is missing"), (np.inf, "is inf"), ("x", "'x'")],
)
def test_a_faulty_weight_is_named_with_its_row(weight, problem):
    with pytest.raises(lt.DataError, match=f"row 2.*the weight {problem}"):
        lt.Ratings(*ROWS, weights=[1, 1, weight, 1])


def test_weights_must_line_up_but_a_gap_needs_none():
    with pytest.raises(lt.DataError, match="3 weights"):
        lt.Ratings(*ROWS, weights=[1, 1, 1])
    with pytest.warns(lt.DataWarning, match="skipped 1 of 4"):
        data = lt.Ratings(*ROWS[:2], iter([5, None, 4, 2]), weights=iter([1, None, 0, 3]))
    assert data.weights.tolist() == [1, 3]


@pytest.mark.parametrize(("rule", "expected"), [("latest", (5, 1)), ("mean", (2, 2))])
def test_a_repeated_pair(rule, expected):
    with pytest.warns(lt.DataWarning, match="merged 1"):
        data = lt.Ratings([1] * 3, [7] * 3, [1, 5, 3], weights=[3, 1, 0], duplicates=rule)
    assert (*data.values, *data.weights) == expected


@pytest.mark.parametrize("by", ["rating", "per_user", "time", "latest"])
def test_splits_keep_them(by):
    rows = lt.datasets.synthetic(20, 20, 200)
    data = lt.Ratings(rows.users, rows.items, rows.values, range(200), weights=range(1, 201))
    for part in lt.train_test_split(data, by=by):
        assert part.weights.tolist() == (part.times + 1).tolist()


@pytest.mark.parametrize("form", ["dict", "frame", *WRITERS])
def test_a_column_is_used_only_if_it_is_chosen(form, tmp_path):
    read, source = lt.Ratings.from_frame, COLUMNS if form == "dict" else pd.DataFrame(COLUMNS)
    if form in WRITERS:
        WRITERS[form](source, path := tmp_path / f"ratings.{form}")
        read, source = lt.read_ratings, path
    data = read(source, weight="weight")
    assert (data.weights.tolist(), data.columns["weight"]) == ([2, 0.5, 1], "weight")
    assert read(source, weight=False).weights is None
    with pytest.warns(lt.DataWarning, match="weight='weight'"):
        assert read(source).weights is None
    with pytest.raises(lt.DataError, match="weight='trust' fits none"):
        read(source, weight="trust")


def test_a_file_without_a_header_and_its_faulty_line(tmp_path):
    (path := tmp_path / "ratings.csv").write_text("5,7,4,0.5\n1,8,3,2\n")
    data = lt.read_ratings(path, weight=3)
    assert (data.weights.tolist(), data.times) == ([0.5, 2], None)
    path.write_text("5,7,4,0.5\n1,8,3,-2\n")
    with pytest.raises(lt.DataError, match=r"line 2.*weight is -2"):
        lt.read_ratings(path, weight=3)


def test_sample_weight_goes_with_the_rows_of_a_frame():
    model = lt.Baseline().fit(COLUMNS, sample_weight=[0, 1, 2, 3])
    assert model.data_.weights.tolist() == [1, 2, 3]
    with pytest.raises(lt.DataError, match="sample_weight"):
        model.fit(model.data_, sample_weight=[1, 2, 3])


@pytest.mark.parametrize("count", [1, 99, 100, 101, 5000])
@pytest.mark.parametrize("spread", [0.5, 8])
def test_scaled_weights_have_a_mean_of_one_and_a_limit(count, spread):
    weights = np.random.default_rng(count).lognormal(0, spread, count)
    scaled = scaled_weights(weights, unit_of(weights))
    assert scaled.mean() == pytest.approx(1, rel=1e-5)
    assert 0 < scaled.min() <= scaled.max() <= MOST_WEIGHT
