"""Splits by time, and `compare` on a test set and by lists."""

import datetime

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import medium

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
DAYS = pd.to_datetime(["2024-01-05", "2024-01-01", "2024-01-03", "2024-01-02", "2024-01-04"])
SECONDS = (DAYS - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def test_each_users_latest_rows_are_held_out():
    data = lt.Ratings(list("aaabc"), range(5), [1] * 5, DAYS)
    for size, items in (1, [0]), (5, [0, 2]), (0.5, [0, 2]):
        assert lt.train_test_split(data, size, "latest")[1].items.tolist() == items
    with pytest.raises(lt.DataError, match="needs rows with times"):
        lt.train_test_split(medium()[0], by="latest")


def test_the_seed_and_not_the_order_of_rows_decides_ties():
    data = lt.Ratings([0] * 9, range(9), [1] * 9, [0] + [1] * 8)
    held = {lt.train_test_split(data, 1, "latest", seed)[1].items[0] for seed in range(60)}
    assert held == set(range(1, 9))


def test_a_repeated_purchase_is_cut_before_it_is_added_up():
    parts = lt.train_test_split(
        lt.Interactions([1] * 3, ["x", "x", "y"], None, [1, 3, 2]), 1, "latest"
    )
    assert [part.items.tolist() for part in parts] == [["x", "y"], ["x"]]


@pytest.mark.parametrize("times", [DAYS, DAYS.astype(str), SECONDS, SECONDS * 1000])
@pytest.mark.parametrize(
    "first",
    [
        "2024-01-04",
        "4 Jan 2024",
        datetime.date(2024, 1, 4),
        np.datetime64("2024-01-03T12:00"),
        pd.Timestamp("2024-01-04 01:00+01:00"),
    ],
)
def test_a_date_is_the_first_moment_of_the_test_rows(times, first):
    data = lt.Ratings([1] * 5, range(5), [1] * 5, times)
    assert lt.train_test_split(data, first, "time")[1].items.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("times", "first", "by", "message"),
    [
        (DAYS, "2024-01-04", "rating", "only with by='time'"),
        (DAYS, "01/04/2024", "time", "a date such as"),
        (DAYS, "0.2", "time", "a date such as"),
        (DAYS, "2025-01-01", "time", "test set empty"),
        (range(5), "2024-01-04", "time", "neither dates nor Unix times"),
    ],
)
def test_a_date_that_cannot_cut_is_refused(times, first, by, message):
    with pytest.raises(lt.DataError, match=message):
        lt.train_test_split(lt.Ratings([1] * 5, range(5), [1] * 5, times), first, by)


def test_a_given_test_set_is_scored_as_the_single_calls_do():
    train, test = medium()
    errors = lt.compare([lt.Baseline(), lt.BiasedMF()], train, test=test)
    assert errors["BiasedMF"].folds == (lt.evaluate(lt.BiasedMF().fit(train), test),)
    assert list(errors.arrays()) == ["model", "rmse", "mae", "seconds"]
    lists = lt.compare([lt.Baseline(), lt.EASE()], train, test=test, ranking=True, n=5)
    assert lists["EASE"].ndcg == lt.evaluate_ranking(lt.EASE().fit(train), test, 5).ndcg
    assert set(lists) == {"Baseline", "EASE", "Popular"}
    assert (np.diff(lists.arrays()["ndcg"]) <= 0).all()


def test_the_picture_has_each_model_and_its_folds():
    pytest.importorskip("matplotlib").use("agg")
    result = lt.compare({"a $x^$": lt.EASE(), "mine": lt.Popular()}, medium()[0], 3, ranking=True)
    figure = result.plot()
    figure.canvas.draw()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == list(result)
    best = next(iter(result.values()))
    assert list(figure.axes[0].lines[0].get_xdata()) == [fold.ndcg for fold in best.folds]
    assert best.ndcg_std == pytest.approx(np.std([fold.ndcg for fold in best.folds], ddof=1))


def test_what_has_no_effect_or_no_meaning_is_refused():
    train, test = medium()
    for model, options, message in [
        (lt.EASE(), {}, "ranking=True"),
        (lt.Baseline(), {"folds": 3, "test": test}, "no effect"),
        (lt.Baseline(), {"n": 3}, "no effect"),
    ]:
        with pytest.raises(lt.DataError, match=message):
            lt.compare([model], train, **options)
