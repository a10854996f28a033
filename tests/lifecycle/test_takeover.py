"""One crawler, a burst of throwaway accounts or one wrong time moves nobody else's lists much."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
import list_protocol
import upkeep
from cases import LIST_MODELS, T, each, ratings

pytestmark = pytest.mark.filterwarnings("ignore:.*test rows:latentia.DataWarning")


def shop():
    rows = list_protocol.generated(2500, 3000, 60_000, times=True)
    return list_protocol.cut("online-retail", rows)


@each(LIST_MODELS)
@pytest.mark.parametrize("by_update", [False, True])
def test_a_crawler_costs_the_others_little(kind, by_update):
    train, test = shop()
    rows, clean = upkeep.with_crawler(train), kind().fit(train)
    before = lt.evaluate_ranking(clean, test).ndcg
    crawled = clean.update(rows[len(train) :]) if by_update else kind().fit(rows)
    assert lt.evaluate_ranking(crawled, test).ndcg > 0.97 * before


@each([lt.Popular, lt.Recommender])
@pytest.mark.parametrize(("accounts", "items"), [(100, 1), (3000, 2)])
@pytest.mark.parametrize("by_update", [False, True])
def test_a_burst_of_new_accounts_pushes_no_item_into_the_lists(kind, accounts, items, by_update):
    train = shop()[0]
    rows, item = upkeep.with_burst(train, accounts, items)
    model = kind().fit(train).update(rows[len(train) :]) if by_update else kind().fit(rows)
    assert upkeep.share_of_lists(model, train.user.unique(), item) < 0.02


@each([lt.Popular, lt.Recommender])
def test_a_hit_among_real_customers_still_rises(kind):
    train = shop()[0]
    buyers, item = train.user.unique()[:100], upkeep.with_burst(train, 1)[1]
    hit = pd.DataFrame({"user": buyers, "item": item, "time": train.time.max()})
    assert item in kind().fit(pd.concat([train, hit])).recommend("stranger").items


def test_where_every_visitor_has_one_row_all_of_them_count():
    rows = lt.Interactions(range(300), [*np.arange(250) % 2, *[7] * 50], times=range(300))
    assert lt.Popular().fit(rows).recommend("stranger").items[0] == 7


@pytest.mark.usefixtures("data")
def test_a_crawler_and_a_burst_do_little_harm_on_real_data():
    train, test = (part.drop(columns="rating") for part in list_protocol.split("movietweetings"))
    fits = (lt.Recommender().fit(each) for each in (train, upkeep.with_crawler(train)))
    clean, crawled = (lt.evaluate_ranking(model, test).ndcg for model in fits)
    assert crawled > 0.97 * clean
    rows, item = upkeep.with_burst(train := list_protocol.split("online-retail")[0], 100)
    assert upkeep.share_of_lists(lt.Recommender().fit(rows), train.user.unique(), item) < 0.02


NOW = 1_700_000_000


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (1000 * NOW, NOW, "Unix milliseconds and the new ones are Unix seconds"),
        (NOW, 1000 * NOW, "Unix seconds and the new ones are Unix milliseconds"),
        (10**9 * NOW, 10**6 * NOW, "nanoseconds and the new ones are Unix microseconds"),
        (NOW, 20240131, "seconds and the new ones are numbers such as"),
        ("2024-01-31", 1000 * NOW, "dates and the new ones are Unix milliseconds"),
    ],
)
def test_a_jump_of_units_is_refused(old, new, named):
    model = lt.Popular().fit(ratings([(*row, old) for row in T]))
    with pytest.raises(lt.DataError, match=named):
        model.update(ratings([(9, 10, 1, new)]))
    assert len(model.data_) == len(T)


@pytest.mark.parametrize("count", [6, 5000])
@pytest.mark.parametrize("in_the_fit", [True, False])
def test_one_row_dated_2099_does_not_set_the_clock(count, in_the_fit, tmp_path):
    times = np.datetime64("2024-01-01", "us") + np.arange(count) * np.timedelta64(1, "h")
    rows = pd.DataFrame({"user": np.arange(count) % 50, "item": np.arange(count), "time": times})
    wrong = pd.DataFrame({"user": 0, "item": [1, 2], "time": np.datetime64("2099-01-01", "us")})
    model = (
        lt.Popular().fit(pd.concat([rows, wrong]))
        if in_the_fit
        else lt.Popular().fit(rows).update(wrong)
    )
    for item in "first", "second":
        model.update(lt.Interactions([99], [item])).save(tmp_path / "model")
        model = lt.load(tmp_path / "model")
    stamps = model.data_.times[-2:]
    assert times[-1] < stamps[0] < stamps[1] < times[-1] + np.timedelta64(1, "s")


def test_the_clock_follows_once_many_rows_agree():
    model = lt.Popular().fit(lt.Interactions(range(50), range(50), times=range(50)))
    for time in range(5000, 5020):
        model.update(lt.Interactions([1], [2], times=[time]))
    assert model.update(lt.Interactions([99], [1])).data_.times[-1] > 5019
