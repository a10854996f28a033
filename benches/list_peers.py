"""What the benchmarks of list models share: the sets in each library's form, peers, and duels."""

import ctypes
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before its threads can be limited.
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import latentia as lt
from list_protocol import GENERATED, generated, judge, list_length, split
from timing import header, race, row

THREADS = 2


def chosen(names):
    """These sets, unless LATENTIA_SETS names others."""
    return os.environ.get("LATENTIA_SETS", names).split()


class Set:
    """A set's training rows as ours and as a matrix of ones, and the NDCG of lists on it."""

    def __init__(self, name):
        train, test = split(name)
        self.data = data = (lt.Ratings if "rating" in train else lt.Interactions).from_frame(train)
        codes = data.user_side.codes, data.item_side.codes
        self.matrix = csr_matrix((np.ones(len(data), np.float32), codes))
        self.users, self.score = judge(name, train, test)
        self.length = list_length(name)

    def lists(self, model):
        return model.recommend(self.users, self.length).to_pandas()

    def ndcg(self, model):
        return self.score(self.lists(model))

    def peer_ndcg(self, top):
        """`top` takes rows of the matrix and a length, and gives the columns of their lists."""
        columns = top(pd.Index(self.data.user_side.ids.labels).get_indexer(self.users), self.length)
        items = self.data.item_side.ids.labels[columns.ravel()]
        return self.score(pd.DataFrame({"user": self.users.repeat(self.length), "item": items}))

    def implicit_ndcg(self, peer):
        return self.peer_ndcg(lambda rows, n: peer.recommend(rows, self.matrix[rows], n)[0])


load = cache(Set)


def implicit_model(threads=THREADS, **settings):
    with threadpool_limits(1, "blas"):
        return AlternatingLeastSquares(num_threads=threads, random_state=0, **settings)


def fit_implicit(matrix, threads=THREADS, **settings):
    """On one BLAS thread, as its authors advise."""
    model = implicit_model(threads, **settings)
    with threadpool_limits(1, "blas"):
        model.fit(matrix, show_progress=False)
    return model


def holding(user_factors, item_factors):
    """A model of `implicit` with these factors."""
    peer = implicit_model(factors=user_factors.shape[1])
    peer.user_factors, peer.item_factors = np.array(user_factors), np.array(item_factors)
    return peer


def against_implicit(kind, names):
    """Prints default fits of both, and returns our time in the peer's fits for each set."""
    header("A default fit", "Set", "Ours, s", "implicit, s", "Ours in its fits")
    costs = []
    for name in names:
        own, model = load(name), kind(threads=THREADS, progress=False)
        fits = partial(model.fit, own.data), partial(fit_implicit, own.matrix)
        seconds, _ = race(*fits, rounds=3 if len(own.data) < 10**6 else 1)
        costs.append(seconds[0] / seconds[1])
        row(name, *seconds, costs[-1])
    return costs


LIST_COLUMNS = "Set", "For", "Ours, µs a list", "implicit", "Ratio"


def duel_of_lists(label, model, peer, seen, users=20_000, calls=500):
    """The peer's time is the better of its two ways to use threads."""
    rows, ids = np.arange(seen.shape[0])[:users], model.user_ids_[:users]
    singles, single_ids = [(n, seen[n]) for n in range(calls)], ids[:calls].tolist()
    contests = {
        "all users": (partial(model.recommend, ids), partial(peer.recommend, rows, seen[rows])),
        "one user": (
            lambda: [model.recommend(user) for user in single_ids],
            lambda: [peer.recommend(*each) for each in singles],
        ),
    }
    for (work, (ours, theirs)), count in zip(contests.items(), (len(rows), calls), strict=True):
        seconds, _ = race(ours, theirs, threadpool_limits.wrap(1, "blas")(theirs), rounds=3)
        own, best = seconds[0] / count * 1e6, min(seconds[1:]) / count * 1e6
        row(label, work, own, best, best / own)


def _megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1e3


def _with_columns(name):
    """A set's name may go on with any of "times", "repeats", "baskets" and "ratings"."""
    name, *extras = name.split("+")
    timed = "times" in extras
    rows = generated(*GENERATED[name], times=timed) if name in GENERATED else split(name)[0]
    if "repeats" in extras:
        rows.iloc[::10, :2] = rows.iloc[1::10, :2].to_numpy()
    if "baskets" in extras:
        rows["time"] -= rows.time % (30 * 86_400)
    if "ratings" in extras:
        rows["rating"] = np.random.default_rng(0).integers(1, 4, len(rows)) + rows.item % 3
    return (lt.Ratings if "ratings" in extras else lt.Interactions).from_frame(rows), len(rows)


def _measured_fit(model, name):
    data, count = _with_columns(name)
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that the fit used again would not be counted.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, started = _megabytes("VmRSS"), time.perf_counter()
    model.fit(data)
    seconds, megabytes = time.perf_counter() - started, _megabytes("VmHWM") - before
    return seconds, seconds / count * 1e9, megabytes, megabytes * 1e6 / count


def by_size(model, names):
    """Each fit has a new process, whose memory Linux counts."""
    columns = "Seconds", "ns per interaction", "Peak MB over the data", "Bytes per interaction"
    header(f"{model}", "Set", *columns)
    for name in names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            row(name, *fresh.submit(_measured_fit, model, name).result())
