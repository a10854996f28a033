"""EASE against its peers, and by size: python benches/ease.py [SECTION ...]

Each fit is timed on data that is already in its library's own form.
"""

import ctypes
import multiprocessing
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import latentia as lt
from list_protocol import GENERATED, SETS, judge, list_length, split
from timing import header, race, row, run_sections

THREADS = 2
PEER_PENALTIES = {"ml-1m": (500, 1000, 2000), "citeulike": (15, 40, 100)}
"""The dense peer gets the best of these on the test rows, which flatters it."""


def feedback(rows):
    if "rating" in rows:
        return lt.Ratings(rows.user, rows.item, rows.rating)
    with warnings.catch_warnings(action="ignore", category=lt.DataWarning):
        return lt.Interactions(rows.user, rows.item, rows.get("weight"))


def fit(data):
    return lt.EASE(threads=THREADS, progress=False).fit(data)


def our_ndcg(name, model):
    users, ndcg = judge(name, *split(name))
    return ndcg(model.recommend(users, list_length(name)).to_pandas())


class PeerData:
    """A set's training rows as a matrix of ones, with ids in ascending order."""

    def __init__(self, name):
        from scipy.sparse import csr_matrix

        self.name, train = name, split(name)[0]
        users, self.users = pd.factorize(train.user, sort=True)
        items, self.items = pd.factorize(train.item, sort=True)
        self.matrix = csr_matrix((np.ones(len(users), np.float32), (users, items))).sign()

    def ndcg(self, top):
        """`top` takes rows of the matrix and a length, and gives the columns of their lists."""
        users, ndcg = judge(self.name, *split(self.name))
        lists = top(self.users.get_indexer(users), list_length(self.name))
        frame = {"user": users.repeat(lists.shape[1]), "item": self.items[lists.ravel()]}
        return ndcg(pd.DataFrame(frame))


def fit_irspack(matrix, penalty):
    from irspack import DenseSLIMRecommender
    from threadpoolctl import threadpool_limits

    with threadpool_limits(THREADS):
        return DenseSLIMRecommender(matrix, reg=penalty).learn()


def irspack_lists(model, rows, length):
    scores = np.asarray(model.get_score_remove_seen(rows))
    return np.argsort(-scores, axis=1)[:, :length]


def fit_implicit(matrix, **settings):
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(num_threads=THREADS, random_state=0, **settings)
        model.fit(matrix, show_progress=False)
    return model


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _measure(job, module):
    import_module(module)  # So that the job is not charged for it.
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that the job used again would not be counted.
    Path("/proc/self/clear_refs").write_text("5")  # Sets the peak back to what is in use now.
    before = _megabytes("VmRSS")
    job()
    return round(_megabytes("VmHWM") - before)


def peak_megabytes(job, module="latentia"):
    """The most memory that a job adds to a new process that holds its data. It needs Linux."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, job, module).result()


def accuracy():
    header("EASE on its defaults", "Set", "NDCG")
    for name in SETS:
        row(name, our_ndcg(name, fit(feedback(split(name)[0]))))


COLUMNS = "Set", "Ours, s", "Peer, s", "Ratio", "Our NDCG", "Peer's", "Our peak, MB", "Peer's"


def duel(name, module, peer, theirs, lists, rounds):
    ours = partial(fit, feedback(split(name)[0]))
    seconds, (model, other) = race(ours, theirs, rounds=rounds)
    quality = our_ndcg(name, model), peer.ndcg(partial(lists, other))
    peaks = peak_megabytes(ours), peak_megabytes(theirs, module)
    row(name, *seconds, seconds[1] / seconds[0], *quality, *peaks)


def irspack():
    header("A fit, against irspack's dense EASE at its best penalty", *COLUMNS)
    for name, penalties in PEER_PENALTIES.items():
        peer = PeerData(name)
        fits = [partial(fit_irspack, peer.matrix, penalty) for penalty in penalties]
        quality = [peer.ndcg(partial(irspack_lists, each())) for each in fits]
        rounds = 5 if len(peer.items) < 10_000 else 1  # A large inverse takes minutes.
        duel(name, "irspack", peer, fits[np.argmax(quality)], irspack_lists, rounds)


def implicit(names=("ml-1m", "citeulike", "gowalla", "10M")):
    header("A fit, against a default fit of implicit's ALS", *COLUMNS)
    for name in names:
        peer = PeerData(name)

        def lists(model, rows, length, seen=peer.matrix):
            return model.recommend(rows, seen[rows], length)[0]

        duel(name, "implicit.cpu.als", peer, partial(fit_implicit, peer.matrix), lists, rounds=3)


def scaling(names=tuple(GENERATED)):
    columns = "Set", "Items", "Seconds", "Seconds per million rows", "Peak, MB", "NDCG"
    header("A fit on generated interactions", *columns)

    def measure(label, train, quality):
        job = partial(fit, data := feedback(train))
        (seconds,), (model,) = race(job, rounds=3 if len(data) <= 10**7 else 1)
        per_million = seconds / len(data) * 1e6
        row(label, data.n_items, seconds, per_million, peak_megabytes(job), quality(model))

    for name in names:
        measure(name, split(name)[0], partial(our_ndcg, name))
        split.cache_clear()
    collector = pd.DataFrame({"user": -1, "item": np.arange(100_000)})
    measure(
        "1M and a user with 100,000 items", pd.concat((split("1M")[0], collector)), lambda _: ""
    )


def lists(names=("ml-1m", "gowalla", "10M"), calls=2000):
    from threadpoolctl import threadpool_limits

    header("Lists of 10, against implicit's ALS", "Work", "Ours, µs a list", "Peer", "Ratio")
    for name in names:
        peer, model = PeerData(name), fit(feedback(split(name)[0]))
        other, seen = fit_implicit(peer.matrix, factors=64, iterations=2), peer.matrix
        rows, ids = np.arange(len(peer.users)), peer.users.to_numpy()
        singles = [(n, ids[n], seen[n]) for n in rows[:calls]]
        contests = {
            "all users": (
                len(rows),
                partial(model.recommend, ids),
                partial(other.recommend, rows, seen),
            ),
            "one list": (
                len(singles),
                lambda model=model, singles=singles: [model.recommend(u) for _, u, _ in singles],
                lambda other=other, singles=singles: [other.recommend(n, x) for n, _, x in singles],
            ),
        }
        for label, (count, ours, theirs) in contests.items():

            def on_one_blas_thread(theirs=theirs):
                with threadpool_limits(1, "blas"):
                    return theirs()

            # The peer's time is the better of its two ways to use threads.
            seconds, _ = race(ours, theirs, on_one_blas_thread, rounds=3)
            own, best = seconds[0] / count * 1e6, min(seconds[1:]) / count * 1e6
            row(f"{name}, {label}", own, best, best / own)


if __name__ == "__main__":
    run_sections([accuracy, irspack, implicit, scaling, lists])
