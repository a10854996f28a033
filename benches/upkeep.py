"""Months of weekly upkeep on online-retail, and attempts to take over the lists.

python benches/upkeep.py [weekly | takeover]
"""

import copy
import warnings

import numpy as np
import pandas as pd

import latentia as lt
import list_protocol
from daily import changed_share
from timing import header, row, run_sections

DAY = 86_400


def weeks_of_upkeep(rows, first_day=100, last_day=350):
    """For each week: its day, the model that was kept up, and the rows before and after the day."""
    days = (rows.time - rows.time.min()) // DAY
    model = lt.Recommender().fit(rows[days < first_day])
    for day in range(first_day + 7, last_day + 1, 7):
        model.update(rows[(days >= day - 7) & (days < day)])
        model = lt.Recommender().fit(model.data_, start=model)
        yield day, model, rows[days < day], rows[(days >= day) & (days < day + 21)]


def weekly():
    title = "NDCG at 10 on the next three weeks, and the share of entries that a week changed"
    header(title, "Day", "Kept up", "Fresh", "Ratio", "Changed, kept up", "Changed, fresh")
    ratios, before = [], None
    for day, model, train, test in weeks_of_upkeep(pd.concat(list_protocol.split("online-retail"))):
        models = copy.copy(model), lt.Recommender().fit(train)
        kept, fresh = (lt.evaluate_ranking(each, test).ndcg for each in (model, models[1]))
        pairs = zip(before or models, models, strict=True)
        changes = [changed_share(old, new, old.user_ids_[:500]) for old, new in pairs]
        row(day, kept, fresh, kept / fresh, *changes)
        ratios.append(kept / fresh)
        before = models
    print(f"\nThe ratio is {min(ratios):.3f} at least, and {np.mean(ratios):.3f} on average.")


def with_crawler(train, clicks=50_000):
    """One more user, who clicks at random after everyone else."""
    items = np.random.default_rng(0).choice(train.item.unique(), clicks)
    crawl = pd.DataFrame({"user": -1, "item": items, "time": train.time.max() + np.arange(clicks)})
    return pd.concat([train[["user", "item", "time"]], crawl])


def with_burst(train, accounts, items=1):
    """New accounts that all choose some rare items at the latest time; and the first such item."""
    counts = train.groupby("item").user.nunique()
    rare = counts[counts >= 2].nsmallest(items).index
    users = -1 - np.arange(accounts).repeat(items)
    burst = pd.DataFrame({"user": users, "item": np.tile(rare, accounts), "time": train.time.max()})
    return pd.concat([train, burst]), rare[0]


def share_of_lists(model, users, item):
    return np.count_nonzero(model.recommend(users).items == item) / len(users)


def takeover():
    header("NDCG at 10 on movietweetings as interactions", "Model", "Clean", "With a crawler")
    train, test = (part.drop(columns="rating") for part in list_protocol.split("movietweetings"))
    for kind in lt.Recommender, lt.Popular, lt.EASE, lt.ImplicitMF:
        fits = (kind().fit(each) for each in (train, with_crawler(train)))
        row(kind.__name__, *(lt.evaluate_ranking(model, test).ndcg for model in fits))
    title = "Share of online-retail's customers whose list has the item of a burst"
    header(title, "Accounts", "Items each", "Recommender", "Popular")
    train = list_protocol.split("online-retail")[0]
    for accounts, items in (100, 1), (100, 3), (5000, 1), (5000, 3):
        rows, item = with_burst(train, accounts, items)
        fits = (kind().fit(rows) for kind in (lt.Recommender, lt.Popular))
        row(accounts, items, *(share_of_lists(model, train.user.unique(), item) for model in fits))


if __name__ == "__main__":
    warnings.simplefilter("ignore", lt.DataWarning)
    run_sections([weekly, takeover])
