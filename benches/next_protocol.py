"""The sets that the next item, click, basket and cart are judged on. Nothing here fits a model.

Each function gives the training rows, and a function from a fitted model to its figure.
"""

import numpy as np
import pandas as pd

from list_protocol import FOLDER, _invoices


def _ndcg(lists, wanted):
    """The mean NDCG at 10 over the users of `wanted`. Both are frames of users and items."""
    wanted = wanted[["user", "item"]].drop_duplicates()
    gains, counts = 1 / np.log2(np.arange(10) + 2), wanted.groupby("user").size()
    hits = lists.assign(gain=gains[lists.groupby("user").cumcount()]).merge(wanted)
    found = hits.groupby("user").gain.sum().reindex(counts.index, fill_value=0)
    return float((found / gains.cumsum()[counts.clip(upper=10) - 1]).mean())


def next_item(name, back=0):
    """`back` drops so many of each user's last rows first, to choose settings on."""
    if name == "ml-100k":
        rows = pd.read_csv(FOLDER / "ml-100k/u.data", sep="\t", names=["user", "item", "_", "time"])
        rows = rows.drop(columns="_").sort_values("time", kind="stable")
    else:
        rows = pd.read_csv(FOLDER / name / "order.csv.gz")
        rows["time"] = rows.groupby("user").cumcount()
    later = rows.groupby("user").cumcount(ascending=False)
    test = rows[later == back]
    return rows[later > back], lambda model: _ndcg(
        model.recommend_next(test.user).to_pandas(), test
    )


def next_click(name, back=0):
    """MRR at 20."""
    train, test = (
        pd.read_csv(FOLDER / name / f"{part}.csv.gz").rename(columns={"session": "user"})
        for part in ("train", "test")
    )
    if back:
        late = train.user.isin(train.user.unique()[-test.user.nunique() :])
        train, test = train[~late], train[late & train.item.isin(train.item[~late])]
    before, wanted = {}, {}
    for session, clicks in test.groupby("user").item.agg(list).items():
        for n in range(1, len(clicks)):
            before[f"{session}:{n}"], wanted[f"{session}:{n}"] = clicks[:n], clicks[n]

    def score(model):
        lists = model.recommend_next(n=20, after=before, include_seen=True).to_pandas()
        places = lists.groupby("user").cumcount()[lists.item == lists.user.map(wanted)]
        return float((1 / (places + 1)).sum() / len(wanted))

    return train.assign(time=np.arange(len(train))), score


def _baskets(name):
    if name == "online-retail":
        return _invoices().drop_duplicates()
    return pd.read_csv(FOLDER / name / "baskets.csv.gz").rename(columns={"basket": "time"})


def next_basket(name, back=0):
    rows = _baskets(name)
    for _ in range(back + 1):
        times = rows.groupby("user").time
        last = (rows.time == times.transform("max")) & (times.transform("nunique") > 1)
        rows, test = rows[~last], rows[last]
    users = test.user.unique()
    return rows, lambda m: _ndcg(m.recommend_next(users, include_seen=True).to_pandas(), test)


def _cut_by_time(name, back):
    rows = _baskets(name)
    for _ in range(back + 1):
        late = rows.time > rows.time.quantile(0.9)
        rows, test = rows[~late], rows[late]
    return rows, test


def cart(name, shown, back=0):
    train, test = _cut_by_time(name, back)
    test = test.iloc[np.random.RandomState(0).permutation(len(test))]
    baskets = [b for b in test.groupby(["user", "time"]).item.agg(list) if len(b) > shown]

    def frame(lists):
        pairs = [(n, item) for n, items in enumerate(lists) for item in items]
        return pd.DataFrame(pairs, columns=["user", "item"])

    def score(model):
        lists = (model.recommend_for(basket[:shown]).items for basket in baskets)
        return _ndcg(frame(lists), frame(basket[shown:] for basket in baskets))

    return train, score


def buy_again(name, back=0):
    """The figure is the NDCG over that of each user's own counts at their best half-life."""
    train, test = _cut_by_time(name, back)
    test = test.merge(train[["user", "item"]].drop_duplicates())

    def own_counts(days):
        ages = (train.time.max() - train.time) / 86_400
        sums = train.assign(score=0.5 ** (ages / days)).groupby(["user", "item"]).score.sum()
        lists = sums.sort_values(ascending=False, kind="stable").groupby("user").head(10)
        return _ndcg(lists.reset_index(), test)

    def score(model):
        lists = model.recommend(test.user.unique(), only_seen=True).to_pandas()
        return _ndcg(lists, test) / max(map(own_counts, (7, 15, 30, 60, 90, 120, 180, 365, 1e9)))

    return train, score


TARGETS = {
    "item beauty": (next_item, ("beauty",), 0.065),
    "item sports": (next_item, ("sports",), 0.040),
    "item ml-1m": (next_item, ("ml-1m",), 0.162),
    "item ml-100k": (next_item, ("ml-100k",), 0.138),
    "click diginetica": (next_click, ("diginetica",), 0.200),
    "basket online-retail": (next_basket, ("online-retail",), 0.302),
    "basket tafeng": (next_basket, ("tafeng",), 0.141),
    "cart of 1": (cart, ("online-retail", 1), 0.213),
    "cart of 3": (cart, ("online-retail", 3), 0.285),
    "again online-retail": (buy_again, ("online-retail",), 1.02),
}
