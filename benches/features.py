"""New users and items from their features, and what features cost the known ones.

python benches/features.py [--validation]

The rows of the ids that are a multiple of 5 are the test set. With `--validation` they are left
out, and those of the next ids are tested.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

import latentia as lt
import list_protocol
from cluster import peak
from protocol import FOLDER, split


def _dat(name, columns):
    path = FOLDER / "ml-1m" / name
    return pd.read_csv(path, sep="::", engine="python", encoding="latin-1", names=columns)


def films():
    table = _dat("movies.dat", ["item", "title", "genres"])
    return table.assign(year=table.title.str[-5:-1].astype(int)).drop(columns="title")


def people():
    return _dat("users.dat", ["user", "sex", "age", "occupation", "zip"]).drop(columns="zip")


def papers():
    return FOLDER / "citeulike" / "tags.csv.gz"


def noise(kind, ids):
    random = np.random.default_rng(0)
    codes = random.integers(0, [[8], [200]], (2, len(ids))).astype(str)
    columns = {"a": np.char.add("a", codes[0]), "b": np.char.add("b", codes[1])}
    return pd.DataFrame({kind: ids, **columns, "c": random.normal(size=len(ids))})


def cold_split(data, kind, validation=False):
    rest = (data.users if kind == "user" else data.items) % 5
    return data.take(np.flatnonzero(rest > validation)), data.take(
        np.flatnonzero(rest == validation)
    )


def new_ratings(kind, model, validation=False):
    """The RMSE on the new films or the new users of ml-1m."""
    ratings = lt.read_ratings(FOLDER / "ml-1m" / "ratings.csv.gz")
    train, test = cold_split(ratings, kind, validation)
    features = {f"{kind}_features": people() if kind == "user" else films()}
    return lt.evaluate(model.fit(train, **features), test).rmse


def new_papers(model, validation=False):
    """The NDCG among the new papers of citeulike."""
    saves = lt.read_interactions(FOLDER / "citeulike" / "saves.csv.gz")
    train, test = cold_split(saves, "item", validation)
    model.fit(train, item_features=papers())
    return lt.evaluate_ranking(model, test, candidates=np.unique(test.items)).ndcg


def known(name, kind, train, test, **features):
    """Errors, lists and time, without the features and with them."""
    runs = []
    for given in [{}, features] * 2:
        started = time.perf_counter()
        runs.append((kind().fit(train, **given), time.perf_counter() - started))
    (plain, _), (model, _) = runs[:2]
    figures = [f"NDCG {lt.evaluate_ranking(each, test).ndcg:.4f}" for each in (plain, model)]
    if isinstance(train, lt.Ratings):
        figures += [f"RMSE {lt.evaluate(each, test).rmse:.4f}" for each in (plain, model)]
    new, seconds = model.item_ids_[len(plain.item_ids_) :], np.array([s for _, s in runs])
    share = np.isin(model.recommend(plain.user_ids_).items, new).mean()
    places = f"{len(new) / len(model.item_ids_):.1%} of the items are new, and take {share:.1%}"
    ratio = seconds[1::2].min() / seconds[::2].min()
    print(name, kind.__name__, *figures, places, f"{ratio:.2f} times as long", sep="; ")


def many_tags():
    """A million items with ten of 100,000 tags each. A tenth of the items have ratings."""
    random, count = np.random.default_rng(0), 10**6
    words = pa.array([f"tag {n}" for n in range(100_000)]).take(
        random.integers(0, 100_000, 10 * count)
    )
    table = pa.table(
        {"item": np.arange(count), "tags": pa.FixedSizeListArray.from_arrays(words, 10)}
    )
    ratings = lt.datasets.synthetic(20_000, count // 10, count)
    for model in lt.BiasedMF(), lt.Recommender():
        started = time.perf_counter()
        model.fit(ratings, item_features=table).recommend(1)
        print(f"{model} on tags: {time.perf_counter() - started:.0f} s, {peak() / 1e9:.1f} GB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", lt.DataWarning)
    validation = "--validation" in sys.argv
    for kind in "item", "user":
        print(f"new {kind}s of ml-1m: RMSE {new_ratings(kind, lt.BiasedMF(), validation):.4f}")
    print(f"new papers: NDCG {new_papers(lt.Recommender(), validation):.4f}")
    if not validation:
        train, test = split("ml-1m")
        real = {"item_features": films(), "user_features": people()}
        made_up = {
            f"{kind}_features": noise(kind, real[f"{kind}_features"][kind])
            for kind in ("item", "user")
        }
        for kind in lt.BiasedMF, lt.Recommender:
            known("ml-1m", kind, train, test, **real)
            known("ml-1m, noise", kind, train, test, **made_up)
        train, test = map(lt.Interactions.from_frame, list_protocol.split("citeulike"))
        for kind in lt.ImplicitMF, lt.Recommender:
            known("citeulike", kind, train, test, item_features=papers())
        many_tags()
