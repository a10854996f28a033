"""The sets that lists are judged on, their cuts and their NDCG. Nothing here uses the product.

A set is a pandas frame with the columns user and item and, where the protocol passes them, rating
or weight, and time in seconds. Frames are cached, so copy one before changing it.
"""

import functools
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(os.environ.get("LATENTIA_DATA", Path(__file__).parents[2] / "shared" / "data"))
RATING_SETS = ("ml-100k", "ml-1m", "filmtrust", "ml-latest-small", "movietweetings")
INTERACTION_SETS = ("online-retail", "lastfm", "citeulike", "gowalla")
SETS = RATING_SETS + INTERACTION_SETS
# Users, items and interactions. `split` and `validation` take these names too.
GENERATED = {
    "1M": (7_000, 10_700, 10**6),
    "10M": (70_000, 10_700, 10**7),
    "50M": (350_000, 10_700, 5 * 10**7),
    "500k-items": (200_000, 500_000, 10**7),
}


def _read(path, names, **options):
    return pd.read_csv(FOLDER / path, names=names, usecols=range(len(names)), **options)


def _invoices():
    lines = pd.read_csv(FOLDER / "online-retail/invoices.csv.xz", dtype={"StockCode": str})
    lines = lines[lines.CustomerID.notna() & (lines.Quantity > 0)]
    seconds = pd.to_datetime(lines.InvoiceDate).to_numpy("datetime64[s]").astype(np.int64)
    users = lines.CustomerID.astype(np.int64)
    return pd.DataFrame({"user": users, "item": lines.StockCode, "time": seconds})


def _whole(name):
    """All rows of a set that does not come already cut."""
    if name in GENERATED:
        users, items, count = GENERATED[name]
        return generated(users, items, count + count // 9)
    if name == "online-retail":
        return _invoices()
    pair, rated = ["user", "item"], ["user", "item", "rating"]
    path, names, options = {
        "ml-1m": ("ratings.csv.gz", rated, {"header": 0}),
        "filmtrust": ("ratings.txt", rated, {"sep": " "}),
        "ml-latest-small": ("ratings.csv", [*rated, "time"], {"header": 0}),
        "movietweetings": ("ratings.dat", [*rated, "time"], {"sep": "::", "engine": "python"}),
        "lastfm": ("user_artists.dat", [*pair, "weight"], {"header": 0, "sep": "\t"}),
        "citeulike": ("saves.csv.gz", pair, {"header": 0}),
    }[name]
    return _read(f"{name}/{path}", names, **options).drop_duplicates(pair, keep="last")


def cut(name, rows):
    """Training and test rows, cut the way that the set `name` is. Other names hold out a tenth."""
    order = np.random.RandomState(0).permutation(len(rows))
    if name in ("movietweetings", "online-retail"):
        held = rows.time > rows.time.quantile(0.9)
        parts = rows[~held], rows[held]
    elif name == "ml-latest-small":
        rows = rows.iloc[order].sort_values("time", kind="stable")
        users = rows.groupby("user").user
        held = (users.cumcount(ascending=False) < 5) & (users.transform("size") >= 10)
        parts = rows[~held].sort_index(), rows[held].sort_index()
    else:
        # The files of these two hold out a random fifth.
        count = len(rows) // (5 if name in ("ml-100k", "gowalla") else 10)
        parts = rows.iloc[order[count:]], rows.iloc[order[:count]]
    return tuple(part.reset_index(drop=True) for part in parts)


@functools.cache
def split(name):
    """The training and test rows of one of `SETS` or `GENERATED`."""
    if name == "ml-100k":
        names = ["user", "item", "rating"]
        return tuple(_read(f"{name}/u1.{part}", names, sep="\t") for part in ("base", "test"))
    if name == "gowalla":
        return tuple(pd.read_csv(FOLDER / name / f"{part}.csv.gz") for part in ("train", "test"))
    return cut(name, _whole(name))


@functools.cache
def validation(name):
    """The training rows of `split`, cut once more in the same way, to choose settings on."""
    return cut(name, split(name)[0])


def _plant(users, items, count, random):
    """Distinct pairs, as `user * items + item`, in random order."""
    topics = max(2, round(items**0.5))
    # An item is in two topics. Topic 0 holds every item, for the choices that ignore taste.
    topic_of = np.concatenate([np.zeros(items, int), random.integers(1, topics + 1, 2 * items)])
    members = np.argsort(topic_of, kind="stable") % items
    ends = np.cumsum(random.lognormal(0, 1.5, items)[members])
    bounds = np.append(0, ends)[np.append(0, np.bincount(topic_of, minlength=topics + 1).cumsum())]
    tastes = random.integers(1, topics + 1, (users, 6))
    tastes[:, 0] = 0
    activity = random.lognormal(0, 1, users)
    pairs, even_share = np.empty(0, np.int64), 0.0
    while len(pairs) < count:
        draws = min(2 * (count - len(pairs)) + 100, 10**7)
        user = np.repeat(np.arange(users), random.multinomial(draws, activity / activity.sum()))
        topic = tastes[user, random.choice(6, draws, p=[0.2, 0.3, 0.2, 0.15, 0.1, 0.05])]
        places = random.uniform(bounds[topic], bounds[topic + 1])
        item = members[np.searchsorted(ends, places).clip(max=len(ends) - 1)]
        item = np.where(random.random(draws) < even_share, random.integers(items, size=draws), item)
        merged = np.sort(np.append(pairs, user * items + item))
        merged = merged[np.append(True, merged[1:] != merged[:-1])]
        # Dense sets use up the likely pairs, and would never fill without the unlikely ones.
        if len(merged) - len(pairs) < draws / 10:
            even_share, activity = even_share + 0.1, activity**0.9
        pairs = merged
    return random.permutation(pairs)[:count]


def generated(users, items, count, *, times=False, seed=0):
    """`count` distinct interactions, with planted taste and skewed counts on both sides.

    With `times`, each item appears at some point of one year, and is chosen most soon after.
    """
    if count > users * items:
        raise ValueError(f"{users} users and {items} items do not make {count} pairs")
    cache = Path(tempfile.gettempdir()) / f"latentia-pairs-{users}-{items}-{count}-{seed}.npy"
    if cache.exists():
        pairs = np.load(cache)
    else:
        pairs = _plant(users, items, count, np.random.default_rng([seed, 0]))
        if count >= 10**6:
            partial = cache.with_suffix(f".{os.getpid()}.npy")
            np.save(partial, pairs)
            partial.replace(cache)
    rows = pd.DataFrame({"user": pairs // items, "item": pairs % items}, dtype=np.int32)
    if times:
        random = np.random.default_rng([seed, 1])
        launch = random.random(items)[rows.item]
        share = launch + (1 - launch) * random.random(count) ** 3
        rows["time"] = 1_700_000_000 + (share * 365 * 86_400).astype(np.int64)
    return rows


def list_length(name):
    """How many items of each list count."""
    return 20 if name == "gowalla" else 10


def _pairs(rows):
    return pd.MultiIndex.from_frame(rows[["user", "item"]])


def relevant(train, test):
    """The test pairs that a list should hold. Their users are the ones who need a list."""
    keep = test.user.isin(train.user) & ~_pairs(test).isin(_pairs(train))
    if "rating" in test:
        keep &= test.rating >= train.rating.mean()
    return test.loc[keep, ["user", "item"]].drop_duplicates()


def judge(name, train, test):
    """The users who need a list, and a function from their lists to the mean NDCG.

    It takes lists as `ndcg` does, and is the quicker way to score many.
    """
    wanted, length = relevant(train, test), list_length(name)
    pairs, counts = _pairs(wanted), wanted.groupby("user").size()
    gains = 1 / np.log2(np.arange(length) + 2)
    ideal = gains.cumsum()[counts.clip(upper=length) - 1]

    def score(lists):
        if not isinstance(lists, pd.DataFrame):
            rows = [(user, item) for user, items in lists.items() for item in items]
            lists = pd.DataFrame(rows, columns=["user", "item"])
        places = lists.groupby("user").cumcount().to_numpy()
        listed = _pairs(lists)
        hits = listed.isin(pairs) & ~listed.duplicated() & (places < length)
        found = pd.Series(gains[places[hits]]).groupby(lists.user.to_numpy()[hits]).sum()
        return float((found.reindex(counts.index, fill_value=0) / ideal).mean())

    return counts.index.to_numpy(), score


def ndcg(name, train, test, lists):
    """The mean NDCG over the users of `relevant`. One who has no list scores zero.

    `lists` is `{user: items}`, or a frame with the columns user and item, the best first.
    """
    return judge(name, train, test)[1](lists)


def most_rated(train, users, length):
    """For each user, the unseen items that the most users have."""
    pairs = train[["user", "item"]].drop_duplicates()
    ranked = pairs.item.value_counts().index.to_numpy()
    seen = pairs.groupby("user").item.agg(set)
    return {
        user: [item for item in ranked[: length + len(seen[user])] if item not in seen[user]][
            :length
        ]
        for user in users
    }
