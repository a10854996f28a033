"""What times add to predicted ratings, and their cost: python benches/timed_ratings.py [SECTION]"""

import warnings
from time import perf_counter

import numpy as np

import latentia as lt
from protocol import FILES, FOLDER, split
from timing import header, row, run_sections

SETS = "ml-100k", "ml-latest-small", "movietweetings"
DAY = 86_400


def errors():
    header("Test RMSE, without and with times", "Model", *SETS)
    for kind in lt.Baseline, lt.ItemKNN, lt.BiasedMF, lt.SVDpp, lt.BayesianMF:
        results = [lt.evaluate(kind().fit(train), test) for train, test in map(split, SETS)]
        row(kind.__name__, *(f"{each.rmse:.4f}, {each.timed_rmse:.4f}" for each in results))


def variants(ratings):
    """The same ratings with their own times, and with times that say less."""
    times = ratings.times
    for label, changed in {
        "as given": times,
        "dates only": (times // DAY).astype("M8[D]"),
        "all tied": np.zeros(len(times)),
        "shuffled": np.random.default_rng(0).permutation(times),
    }.items():
        yield label, lt.Ratings(ratings.users, ratings.items, ratings.values, changed)


def cuts(kinds=(lt.Baseline, lt.BiasedMF)):
    ways = "rating", "time", "latest"
    header("Change of test RMSE by times, %", "Set", "Times", "Model", *(f"by {w}" for w in ways))
    for name in SETS:
        for label, ratings in variants(lt.read_ratings(FOLDER / name / FILES[name])):
            usable = ways[:1] if label == "all tied" else ways
            parts = [lt.train_test_split(ratings, 0.1, by) for by in usable]
            for kind in kinds:
                results = [lt.evaluate(kind().fit(train), test) for train, test in parts]
                changes = [f"{100 * (each.timed_rmse / each.rmse - 1):+.2f}" for each in results]
                row(name, label, kind.__name__, *changes, *[""] * (len(ways) - len(usable)))


def milliseconds(call, *arguments, **options):
    started = perf_counter()
    call(*arguments, **options)
    return 1e3 * (perf_counter() - started)


def cost():
    train, test = split("ml-100k")
    user, item, time = test.users[0], test.items[0], test.times[0]
    calls = "Fit", "First timed call", "One pair", "with a time", "20,000 pairs", "with times"
    header("Milliseconds on ml-100k, one thread", "Model", *calls)
    for kind in lt.Baseline, lt.ItemKNN, lt.BiasedMF, lt.BayesianMF:
        model, rounds = kind(threads=1), []
        for _ in range(3):
            first = (
                milliseconds(model.fit, train),
                milliseconds(model.predict, user, item, times=time),
            )
            model.predict(user, item)
            one = [milliseconds(model.predict, user, item, times=t) for t in (None, time)]
            many = [milliseconds(model.predict, test, times=t) for t in (None, test.times)]
            rounds.append([*first, *one, *many])
        row(kind.__name__, *(f"{best:.3g}" for best in np.min(rounds, 0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", lt.DataWarning)
    run_sections([errors, cuts, cost])
