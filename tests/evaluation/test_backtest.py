"""Cuts by time, in `backtest`, `compare` and `cross_validate`."""

import json
import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import latentia as lt

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
RANDOM = np.random.default_rng(0)
HOURS = np.append(RANDOM.integers(0, 24 * 28, 1998), [0, 24 * 28 - 1])
LOG = pd.DataFrame({"user": RANDOM.integers(80, size=2000), "item": RANDOM.zipf(1.3, 2000) % 60})
LOG["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(HOURS, "h")
SECONDS = (LOG.time - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def single_call(kind, start, end, **options):
    train, test = LOG[LOG.time < start], LOG[(LOG.time >= start) & (LOG.time < end)]
    return lt.evaluate_ranking(kind().fit(train), test, **options)


@pytest.mark.parametrize("options", [{}, {"n": 3, "exclude": [1, 2], "include_seen": True}])
def test_each_period_is_scored_as_the_single_calls_do(options):
    result = lt.backtest([lt.EASE()], LOG, periods=2, **options)
    table = result.to_pandas()
    assert table.start.tolist() == ["2024-01-15", "2024-01-22"] * 2
    for row in table.itertuples():
        wanted = single_call(getattr(lt, row.model), row.start, row.end, **options)
        assert (row.ndcg, row.users, row.mrr) == (wanted.ndcg, wanted.users, wanted.mrr)
        assert (row.gain_low, row.gain_high) == wanted.gain_interval
    assert result["EASE"].gain == pytest.approx(result["EASE"].ndcg - result["Popular"].ndcg)
    assert result.overall.to_pandas().model.tolist() == list(result)
    assert json.loads(json.dumps(result))["EASE"]["periods"][1] == ["2024-01-22", "2024-01-29"]
    assert pickle.loads(pickle.dumps(result)).to_pandas().equals(table)
    assert result.to_arrow().num_rows == 4


@pytest.mark.parametrize(
    ("times", "every"),
    [
        (LOG.time.astype(str), "1W"),
        (LOG.time, timedelta(7)),
        (LOG.time, pd.Timedelta("168h")),
        (LOG.time, np.timedelta64(7, "D")),
        (SECONDS, "7d"),
        (SECONDS * 1000, "7D"),
        (HOURS, 168),
    ],
)
def test_times_and_lengths_come_in_any_form(times, every):
    found = lt.backtest(lt.Popular(), LOG.assign(time=times), every, 2)
    assert found["Popular"].folds == lt.backtest(lt.Popular(), LOG, periods=2)["Popular"].folds


def test_one_wrong_time_does_not_move_the_periods():
    log = pd.concat([LOG, LOG[:1].assign(time=pd.Timestamp("2099-01-01"))])
    assert lt.backtest(lt.Popular(), log, periods=1).to_pandas().end.tolist() == ["2024-01-29"]


def test_a_period_with_nothing_to_score_is_left_out():
    log = LOG[(LOG.time < "2024-01-15") | (LOG.time >= "2024-01-22")]
    with pytest.warns(lt.DataWarning, match="from 2024-01-15 cannot be scored"):
        result = lt.backtest(lt.Popular(), log, periods=3)
    assert result.to_pandas().start.tolist() == ["2024-01-08", "2024-01-22"]


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (LOG.drop(columns="time"), {}, "needs rows with readable times"),
        (LOG, {"periods": 4}, "before 3 such periods, not 4"),
        (LOG, {"periods": 0}, "periods"),
        *((LOG, {"every": e}, "such as 2W") for e in ("1M", "0D", 7, None, np.timedelta64(1, "M"))),
        (LOG.assign(time=HOURS), {}, "a number in their unit"),
        (LOG.assign(time=HOURS), {"every": 0}, "above zero"),
        (LOG.assign(user=HOURS), {"periods": 2}, "no period has a relevant pair"),
        (LOG, {"periods": 2, "clip": False}, "none of the filters"),
    ],
)
def test_what_cannot_be_tested_is_refused(log, options, message):
    with pytest.raises(lt.DataError, match=message):
        lt.backtest(lt.Popular(), log, **options)


def test_the_picture_has_each_period_with_its_interval():
    pytest.importorskip("matplotlib").use("agg")
    result = lt.backtest({"_a $x^$": lt.EASE()}, LOG, periods=3)
    figure, folds = result.plot(), next(iter(result.values())).folds
    figure.canvas.draw()
    assert [text.get_text() for text in figure.legends[0].texts] == list(result)
    for axes, name in zip(figure.axes, ("ndcg", "gain"), strict=True):
        assert list(axes.lines[0].get_ydata()) == [fold[name] for fold in folds]
        bars = [tuple(bar[:, 1]) for bar in axes.collections[0].get_segments()]
        assert bars == [fold[f"{name}_interval"] for fold in folds]


def test_lists_are_compared_on_later_rows_if_there_are_times():
    result = lt.compare([lt.EASE()], LOG, 2, ranking=True, min_ratings=9)
    periods = result["EASE"].periods
    assert result.by == "time" and f"2 periods from {periods[0][0]}" in str(result)
    assert (LOG.time >= periods[0][0]).mean() == pytest.approx(0.5, abs=0.01)
    assert result["EASE"].folds == tuple(single_call(lt.EASE, *p, min_ratings=9) for p in periods)
    for log in LOG.drop(columns="time"), LOG.assign(time=1):
        assert lt.compare(lt.Popular(), log, ranking=True).by == "rating"
    for by in "rating", "per_user", "latest":
        assert lt.compare(lt.Popular(), LOG, ranking=True, by=by).by == by


def test_ratings_are_shuffled_unless_by_says_otherwise():
    ratings = lt.Ratings.from_frame(LOG.assign(rating=HOURS % 5))
    assert lt.cross_validate(lt.Baseline(), ratings).by == "rating"
    result = lt.cross_validate(lt.Baseline(), ratings, 1, by="time")
    train, test = lt.train_test_split(ratings, result.periods[0][0], "time")
    assert result.folds == (lt.evaluate(lt.Baseline().fit(train), test),)


def test_a_user_in_several_folds_counts_once_for_the_interval():
    result = lt.compare(lt.EASE(), LOG[:1500], test=LOG[1500:], ranking=True)["EASE"]
    twice = result.of(result.folds * 2, seconds=0, by="test", periods=())
    assert twice.ndcg_interval == pytest.approx(result.folds[0].ndcg_interval)
    assert twice.gain_interval == pytest.approx(result.folds[0].gain_interval)


@pytest.mark.parametrize(
    "options", [{"by": "time", "test": LOG}, {"by": "latest", "folds": 2}, {"exclude": [1]}]
)
def test_an_argument_without_effect_is_refused(options):
    with pytest.raises(lt.DataError, match="no effect"):
        lt.compare(lt.Baseline(), LOG.assign(rating=1), **options)


def test_rules_apply_to_every_model_and_to_popular():
    table = {"item": list(range(60)), "shelf": [item % 4 for item in range(60)]}
    rules = {"where": [("shelf", ">", 0)], "max_per": {"shelf": 1}}
    result = lt.backtest(lt.EASE(), LOG, periods=1, item_attributes=table, **rules)
    train, test = lt.train_test_split(LOG, "2024-01-22", "time")
    model = lt.EASE().fit(train).set_item_attributes(table)
    lists = model.recommend(np.unique(test.users), **rules)
    wanted = lt.evaluate_ranking(lists, test, train=train, item_attributes=table, **rules)
    assert result["EASE"].folds == (wanted,)
    assert result["Popular"].ndcg == wanted.popular.ndcg
    assert lt.compare(model, train, test=test, ranking=True, **rules)["EASE"].folds == (wanted,)
