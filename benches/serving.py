"""Lists, predictions, updates and start-up: python benches/serving.py [SECTION ...]"""

import copy
import gzip
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import latentia as lt
import list_protocol
import peers
from protocol import FOLDER, split
from timing import header, race, row, run_sections

COLUMNS = "Work", "Ours, s", "Peer, s", "Ratio"


def duel(label, ours, theirs, rounds=5, per=1):
    seconds, results = race(ours, theirs, rounds=rounds)
    row(label, seconds[0] / per, seconds[1] / per, seconds[1] / seconds[0])
    return results


@cache
def large_model():
    return lt.BiasedMF(factors=64).fit(split("10M")[0])


def implicit():
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    def against(label, model, train, users, calls):
        # The peer has no biases, so it gets the same scores from one more factor.
        with threadpool_limits(1):
            peer = AlternatingLeastSquares(factors=65, num_threads=2)
        ones = np.ones(train.n_users, np.float32)
        peer.user_factors = np.column_stack((model.user_factors_, ones))
        peer.item_factors = np.column_stack((model.item_factors_, model.item_biases_))
        seen = csr_matrix((train.values, (train.user_side.codes, train.item_side.codes)))
        codes, ids = np.arange(users), model.user_ids_[:users]
        ours, theirs = duel(
            f"{label}, {users:,} users at once",
            lambda: model.recommend(ids),
            lambda: peer.recommend(codes, seen[codes]),
            rounds=3,
        )
        assert np.mean(ours.items == model.item_ids_[theirs[0]].ravel()) > 0.999
        listed, rows = ids[:calls].tolist(), [seen[code] for code in range(calls)]
        duel(
            f"{label}, one user per call",
            lambda: [model.recommend(user) for user in listed],
            lambda: [peer.recommend(code, own) for code, own in enumerate(rows)],
            per=calls,
        )

    header("Top 10 against implicit, 64 factors, two threads", *COLUMNS)
    train = split("10M")[0]
    against("10,700 items", large_model(), train, train.n_users, 2000)
    train = lt.datasets.synthetic(50_000, 1_300_000, 6_000_000)
    against(f"{train.n_items:,} items", lt.BiasedMF(factors=64).fit(train), train, 1000, 50)


def surprise():
    import surprise
    from surprise.model_selection import train_test_split

    header("Against Surprise's SVD on ml-1m", *COLUMNS)
    train, test = split("ml-1m")
    model = lt.BiasedMF(factors=100).fit(train)
    peer = surprise.SVD().fit(peers.surprise_trainset(train))
    ours = partial(model.predict, test.users, test.items)
    duel("Predict the test set", ours, partial(peer.test, peers.triples(test)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.csv"
        path.write_bytes(gzip.decompress((FOLDER / "ml-1m" / "ratings.csv.gz").read_bytes()))

        def with_latentia():
            train, test = lt.train_test_split(lt.read_ratings(path), 0.1)
            return lt.evaluate(lt.BiasedMF().fit(train), test).rmse

        def with_surprise():
            reader = surprise.Reader(sep=",", skip_lines=1)
            train, test = train_test_split(surprise.Dataset.load_from_file(path, reader), 0.1)
            return peers.surprise_rmse(surprise.SVD().fit(train).test(test))

        duel("From the file to test RMSE, both on defaults", with_latentia, with_surprise, 3)


def filters():
    model, random = large_model(), np.random.default_rng(0)
    users, items = model.user_ids_, model.item_ids_
    header("Each user's own filter, against lists without one, for all users of 10M", *COLUMNS)
    for name, each in ("exclude", 20), ("candidates", 20), ("candidates", 200):
        pairs = {"user": users.repeat(each), "item": random.choice(items, each * len(users))}
        forms = {
            "table": pa.table(pairs),
            "dict": dict(zip(users.tolist(), pairs["item"].reshape(-1, each), strict=True)),
        }
        for form, given in forms.items():
            filtered = partial(model.recommend, users, **{name: given})
            duel(f"{name}, {each} each, as a {form}", filtered, partial(model.recommend, users))


def rules():
    train, random = list_protocol.split("online-retail")[0], np.random.default_rng(0)
    cases = {
        "plain": {},
        "where, half": {"where": [("price", "<", 50)]},
        "where, 5%": {"where": [("price", "<", 50), ("shelf", "in", [1, 2])]},
        "where, 0.5%": {"where": [("price", "<", 0.5)]},
        "max_per": {"max_per": {"shelf": 2}},
        "max_per, never full": {"max_per": {"sale": 2}},
    }

    def one_by_one(model, users, options):
        for user in users:
            model.recommend(user, **options)

    header("Microseconds for a list on online-retail", "Model", "Users in a call", *cases)
    for kind in lt.Recommender, lt.ImplicitMF, lt.Popular:
        items, users = (model := kind().fit(train)).item_ids_, model.user_ids_.tolist()
        price, shelf = random.uniform(0, 100, len(items)), random.integers(0, 20, len(items))
        model.set_item_attributes(
            {"item": items, "price": price, "shelf": shelf, "sale": price < 9}
        )
        for label, calls in (1, users), (len(users), [users]):
            seconds, _ = race(*(partial(one_by_one, model, calls, each) for each in cases.values()))
            row(kind.__name__, label, *(1e6 * each / len(users) for each in seconds))


def update():
    (train, test), model = split("10M"), large_model()
    new = test.take(np.arange(1000))
    header("Against a refit on 10M ratings", *COLUMNS)
    refit = partial(lt.BiasedMF().fit, train)
    duel("Add 1,000 ratings", lambda: copy.copy(model).update(new), refit)


def small_updates(steps=300):
    """Users, items and rows are all a hundred times as many in the large model."""
    columns = "Update, small", "Large", "Ratio", "Mean, large", "List, small", "Large"
    header(
        "Milliseconds for one new rating and then a list; 5,000 and 500,000 items",
        "Model",
        *columns,
    )
    sets = []
    for items in 5000, 500_000:
        some = lt.datasets.synthetic(items // 5, items, 6 * items)
        users, listed = (
            np.append(some.users, np.arange(items) // 5),
            np.append(some.items, np.arange(items)),
        )
        sets.append(
            lt.Ratings(users, listed, np.resize(some.values, len(users)), np.arange(len(users)))
        )
    for model in (
        lt.BiasedMF(epochs=3, regularization=0.1),
        lt.ImplicitMF(factors=64, epochs=2),
        lt.Recommender(),
    ):
        models, random = [copy.copy(model).fit(each) for each in sets], np.random.default_rng(0)
        seconds = np.zeros((2, 2, steps))
        for step in range(steps):
            for n, (fitted, data) in enumerate(zip(models, sets, strict=True)):
                # One rating in ten is of a new item.
                user, item = (
                    int(random.integers(data.n_users)),
                    int(random.integers(1.1 * data.n_items)),
                )
                calls = (
                    partial(fitted.update, lt.Ratings([user], [item], [4])),
                    partial(fitted.recommend, user),
                )
                seconds[:, n, step] = race(*calls, rounds=1)[0]
        updates, lists = 1000 * np.median(seconds, 2)
        row(
            type(model).__name__,
            *updates,
            updates[1] / updates[0],
            1000 * seconds[0, 1].mean(),
            *lists,
        )


def neighbors():
    train, test = split("10M")
    by_items, by_users = lt.ItemKNN().fit(train), lt.UserKNN().fit(train)
    users, pairs = by_items.user_ids_[:10_000], (test.users[:10_000], test.items[:10_000])
    (batch,), _ = race(partial(by_items.recommend, users), rounds=1)
    # No user is asked for twice. The first lists work out similarities that later ones reuse.
    singles = [race(partial(by_items.recommend, user), rounds=1)[0][0] for user in users[:100]]
    (predicting,), _ = race(partial(by_users.predict, *pairs), rounds=1)
    header("On 10M ratings", "Work", "Milliseconds")
    row("ItemKNN: each of 10,000 lists", 1000 * batch / len(users))
    row("Its first single list", 1000 * singles[0])
    row("The mean of its next 19", 1000 * np.mean(singles[1:20]))
    row("The mean of its next 80", 1000 * np.mean(singles[20:]))
    row("UserKNN: 10,000 pairs", 1000 * predicting)
    header("One user who has rated 10,000 items, or 40,000", "Work", "Seconds", "Seconds", "Ratio")
    others, sets = lt.datasets.synthetic(5000, 50_000, 100_000), []
    for count in 10_000, 40_000:
        columns = np.full(count, -1), np.arange(count), np.resize(others.values, count)
        rest = others.users, others.items, others.values
        sets.append(lt.Ratings(*map(np.append, rest, columns)))
    for name, work in (
        ("ItemKNN: a fit and their list", lambda data: lt.ItemKNN().fit(data).recommend(-1)),
        ("UserKNN: likewise", lambda data: lt.UserKNN().fit(data).recommend(-1)),
        ("NeighborhoodModel: a fit", lt.NeighborhoodModel(regularization=0.02).fit),
    ):
        (fewer, more), _ = race(*(partial(work, data) for data in sets), rounds=3)
        row(name, fewer, more, more / fewer)


def start_up():
    def importing(name):
        return partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True)

    header("A new process, against import numpy", *COLUMNS)
    duel("import latentia", importing("latentia"), importing("numpy"), rounds=31)


if __name__ == "__main__":
    run_sections([implicit, surprise, filters, rules, update, small_updates, neighbors, start_up])
