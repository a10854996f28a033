"""Latentia against itself, by threads, size and shape: python benches/scaling.py [SECTION ...]"""

import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import latentia as lt
from latentia.training.data import TrainingData
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.grid import GridTrainer
from latentia.training.sgd.rules import resolve
from protocol import split
from timing import header, race, row, run_sections


def threads():
    train, test = split("10M")
    header("Threads and hogwild, 10M ratings, 20 epochs", "Model", "Seconds", "RMSE")
    for kind, factors in (lt.BiasedMF, 32), (lt.BiasedMF, 128), (lt.SVDpp, 32):
        ways = {"threads": 1}, {"threads": 2}, {"threads": 2, "hogwild": True}
        models = [kind(factors=factors, epochs=20, **way) for way in ways]
        seconds, _ = race(*(partial(model.fit, train) for model in models), rounds=3)
        for model, each in zip(models, seconds, strict=True):
            row(model, each, lt.evaluate(model, test).rmse)


def epoch_seconds(model, ratings):
    stamps = []
    model.fit(ratings, callback=lambda history: stamps.append(time.perf_counter()))
    return np.diff(stamps)


def parallelism(ratings):
    """Total work over the critical path of the recursive schedule, counted in ratings."""
    data = TrainingData.of(ratings, 2)
    config = resolve(lt.BiasedMF.sgd_defaults, SgdSettings(factors=1), data)
    sizes = np.diff(GridTrainer(data, config).plan.starts)
    path = sizes
    while len(path) > 1:
        diagonal = np.maximum(path[::2, ::2], path[1::2, 1::2])
        path = diagonal + np.maximum(path[::2, 1::2], path[1::2, ::2])
    return len(sizes), float(sizes.sum() / path[0, 0])


def size():
    columns = "Ratings", "ns per update", "Peak bytes per rating", "Grid", "Parallelism"
    header("BiasedMF with 32 factors on two threads", *columns)
    for name in "10M", "100M":
        train, model = split(name)[0], lt.BiasedMF(factors=32, epochs=8, threads=2)
        nanoseconds = float(np.median(epoch_seconds(model, train))) / len(train) * 1e9
        tracemalloc.start()  # NumPy makes every array that grows with the ratings.
        model.fit(train)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        factors = model.user_factors_.nbytes + model.item_factors_.nbytes
        row(name, nanoseconds, (peak - factors) / len(train), *parallelism(train))


def shapes():
    usual = split("ml-1m")[0]
    everybody = lt.datasets.synthetic(300_000, 5000, 700_000)
    sets = {
        "ml-1m": usual,
        "ml-1m sorted by user": usual.take(np.argsort(usual.users, kind="stable")),
        "ml-1m sorted by item": usual.take(np.argsort(usual.items, kind="stable")),
        "jester, 100 items": split("jester")[0],
        "a million items, 4M ratings": lt.datasets.synthetic(50_000, 1_500_000, 4_000_000),
        "an item that everybody rated": lt.Ratings(
            np.append(everybody.users, np.arange(300_000)),
            np.append(everybody.items, np.full(300_000, -1)),
            np.append(everybody.values, np.full(300_000, 4)),
        ),
    }
    ranks = 5, 10, 32, 50, 100
    header("Whole fits of 20 epochs on one thread, ns per update", "Ratings", *ranks)
    for name, ratings in sets.items():
        fixed = {"epochs": 20, "threads": 1, "regularization": 0.1}  # So that no trial runs.
        fits = [partial(lt.BiasedMF(factors=k, **fixed).fit, ratings) for k in ranks]
        row(name, *(round(s / 20 / len(ratings) * 1e9, 1) for s in race(*fits, rounds=3)[0]))


def denormals():
    header("A penalty that drives the factors to zero", "Model", "Slowest tenth over the first")
    for kind in lt.BiasedMF, lt.SVDpp:
        model = kind(epochs=1001, learning_rate=0.02, regularization=0.5, threads=1)
        tenths = np.median(epoch_seconds(model, split("ml-100k")[0]).reshape(10, -1), axis=1)
        row(kind.__name__, float(tenths.max() / tenths[0]))


def small():
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from reference import train_regularized_mf

    matrix = [[5, 3, 0, 1], [4, 0, 0, 1], [1, 1, 0, 5], [1, 0, 0, 4], [0, 1, 5, 4]]
    ratings = lt.Ratings.from_matrix(matrix, missing=0)
    rows = [(u, i, r) for u, line in enumerate(matrix) for i, r in enumerate(line) if r]
    model = lt.RegularizedMF(factors=3, epochs=5000, learning_rate=0.0004, regularization=0.01)
    seconds, _ = race(lambda: model.fit(ratings), lambda: train_regularized_mf(rows, 5000, 3))
    header("5,000 epochs on a 5 x 4 matrix", "Ours, s", "Reference, s")
    row(*seconds)


def sweeps():
    header("BayesianMF with 31 factors", "Ratings", "Users x items", "ns per rating and sweep")
    for users, items, count in (
        (7000, 1070, 10**6),
        (21_000, 3200, 3 * 10**6),
        (70_000, 10_700, 10**7),
    ):
        ratings = lt.datasets.synthetic(users, items, count)
        seconds = np.median(epoch_seconds(lt.BayesianMF(factors=31, epochs=12), ratings))
        row(f"{count:,}", f"{users:,} x {items:,}", float(seconds) / count * 1e9)


def sparse():
    header("Tiny and very sparse data", "Ratings", "Model", "Seconds", "RMSE")
    for shape in (300, 400, 5500), (50_000, 450_000, 1_100_000):
        train, test = lt.train_test_split(lt.datasets.synthetic(*shape), 1 / 11)
        for model in lt.Baseline(), lt.BiasedMF(), lt.BayesianMF():
            (seconds,), _ = race(partial(model.fit, train), rounds=1)
            row(train, model, seconds, lt.evaluate(model, test).rmse)


def many_users():
    import resource

    train, test = lt.train_test_split(lt.datasets.synthetic(200_000, 10_000, 5_000_000), 50_000)
    (seconds,), (result,) = race(lambda: lt.evaluate(lt.UserKNN().fit(train), test), rounds=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    header("UserKNN: fit, then predict 50,000", "Ratings", "Seconds", "Process peak, GB", "RMSE")
    row(train, seconds, peak, result.rmse)


if __name__ == "__main__":
    run_sections([many_users, threads, shapes, denormals, small, sweeps, sparse, size])
