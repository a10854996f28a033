"""`ImplicitMF` against its peers, and against itself by size: python benches/als.py [SECTION ...]

Every contender minimises the same loss, with the settings that `ImplicitMF` derives, for the same
number of epochs. Each is given the data in its own form, and the whole of its fit is timed.
"""

import ctypes
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from importlib import import_module
from io import StringIO
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import latentia as lt
import list_protocol
from timing import header, race, row, run_sections

TIMED = os.environ.get("LATENTIA_SETS", "ml-1m gowalla 10M").split()


@cache
def pairs(name):
    """The training pairs of a set, each with a weight of one: as ours, and as a SciPy matrix."""
    train = list_protocol.split(name)[0].drop_duplicates(["user", "item"])
    data = lt.Interactions(train.user.to_numpy(), train.item.to_numpy())
    codes = data.user_side.codes, data.item_side.codes
    return data, csr_matrix((np.ones(len(data), np.float32), codes))


@cache
def judge(name):
    return list_protocol.judge(name, *list_protocol.split(name))


def ndcg(name, model):
    users, score = judge(name)
    lists = model.recommend(users, list_protocol.list_length(name))
    return score(pd.DataFrame({"user": lists.users, "item": lists.items}))


def implicit_model(threads, **settings):
    from implicit.cpu.als import AlternatingLeastSquares

    return AlternatingLeastSquares(
        dtype=np.float32, num_threads=threads, random_state=0, **settings
    )


def holding(user_factors, item_factors, threads=2):
    """A model of `implicit` with these factors."""
    peer = implicit_model(threads, factors=user_factors.shape[1])
    peer.user_factors, peer.item_factors = np.array(user_factors), np.array(item_factors)
    return peer


def ndcg_of_factors(name, factors):
    (data, matrix), (users, score) = pairs(name), judge(name)
    codes, length = (
        pd.Index(data.user_side.ids.labels).get_indexer(users),
        list_protocol.list_length(name),
    )
    items = holding(*factors).recommend(codes, matrix[codes], length)[0].ravel()
    return score(
        pd.DataFrame({"user": users.repeat(length), "item": data.item_side.ids.labels[items]})
    )


def fit_implicit(confidences, threads, factors, epochs, regularization):
    peer = implicit_model(
        threads, factors=factors, iterations=epochs, regularization=regularization
    )
    peer.fit(confidences, show_progress=False)
    return peer.user_factors, peer.item_factors


def fit_irspack(weights, threads, factors, epochs, regularization):
    from irspack import IALSRecommender

    loss = {"alpha0": 1.0, "reg": regularization, "nu": 0.0, "loss_type": "ORIGINAL"}
    with redirect_stdout(StringIO()):  # Its progress bar.
        peer = IALSRecommender(
            weights, factors, n_threads=threads, train_epochs=epochs, **loss
        ).learn()
    return peer.get_user_embedding(), peer.get_item_embedding()


def training():
    for peer in "implicit.cpu.als", "irspack":
        import_module(peer)  # So that no fit is charged for it.
    columns = "Ours, s", "implicit, s", "irspack, s", "Ratio", "NDCG", "implicit's", "irspack's"
    header("A whole fit, against the faster peer", "Set", "Factors", "Threads", *columns)
    ratios = []
    for name in TIMED:
        data, matrix = pairs(name)
        derived = lt.ImplicitMF(factors=1, epochs=1).fit(data).settings_
        weights, confidences = (matrix * (derived["confidence"] + one) for one in (0, 1))
        for factors in 64, 256:
            shared = {"factors": factors, "epochs": 6, "regularization": derived["regularization"]}
            for threads in 1, 2:
                seconds, (ours, *theirs) = race(
                    partial(lt.ImplicitMF(threads=threads, progress=False, **shared).fit, data),
                    partial(fit_implicit, confidences, threads, **shared),
                    partial(fit_irspack, weights, threads, **shared),
                    rounds=3 if len(data) * factors < 10**8 else 1,
                )
                ratios.append(min(seconds[1:]) / seconds[0])
                if threads == 1:
                    quality = ndcg(name, ours), *(ndcg_of_factors(name, each) for each in theirs)
                row(name, factors, threads, *seconds, ratios[-1], *quality)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def defaults():
    names = "factors", "regularization", "confidence"
    header("Defaults", "Set", *names, "NDCG", "Ours, s", "implicit on its defaults, s")
    for name in list_protocol.SETS:
        train, model = list_protocol.split(name)[0], lt.ImplicitMF(threads=2, progress=False)
        data = (lt.Ratings if "rating" in train else lt.Interactions).from_frame(train)
        peer = partial(implicit_model(2).fit, pairs(name)[1], show_progress=False)
        seconds, _ = race(partial(model.fit, data), peer, rounds=1)
        row(name, *(model.settings_[each] for each in names), ndcg(name, model), *seconds)


def resident(field):
    """The megabytes of this process, as Linux counts them."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1e3


def measured_fit(name, factors):
    data = lt.Interactions.from_frame(list_protocol.generated(*list_protocol.GENERATED[name]))
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that the fit used again would not be counted.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, started = resident("VmRSS"), time.perf_counter()
    lt.ImplicitMF(factors=factors, threads=2, progress=False).fit(data)
    seconds, megabytes = time.perf_counter() - started, resident("VmHWM") - before
    return seconds, seconds / len(data) * 1e9, megabytes, megabytes * 1e6 / len(data)


def scaling():
    columns = "Seconds", "ns per interaction", "Peak MB over the data", "Bytes per interaction"
    header("Six epochs on two threads", "Set", "Factors", *columns)
    for name in list_protocol.GENERATED:
        for factors in 64, 256:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                row(name, factors, *fresh.submit(measured_fit, name, factors).result())


def duel_of_lists(name, factors, calls=300):
    data, seen = pairs(name)
    model = lt.ImplicitMF(factors=factors, threads=2, progress=False).fit(data)
    peer, codes = holding(model.user_factors_, model.item_factors_), np.arange(seen.shape[0])
    seconds, (ours, theirs) = race(
        lambda: model.recommend(model.user_ids_), lambda: peer.recommend(codes, seen), rounds=3
    )
    assert np.mean(ours.items == model.item_ids_[theirs[0]].ravel()) > 0.99
    row(name, factors, "all users", *seconds, seconds[1] / seconds[0])
    users, rows = model.user_ids_[:calls].tolist(), [seen[code] for code in range(calls)]
    seconds, _ = race(
        lambda: [model.recommend(user) for user in users],
        lambda: [peer.recommend(code, own) for code, own in enumerate(rows)],
    )
    row(name, factors, "one user", *(each / calls for each in seconds), seconds[1] / seconds[0])


def lists():
    header("Lists of 10", "Set", "Factors", "For", "Ours, s", "implicit, s", "Ratio")
    for name in TIMED:
        for factors in 64, 256:
            duel_of_lists(name, factors)


if __name__ == "__main__":
    # `implicit` is quickest with one thread of SciPy's BLAS, which must be loaded to be limited.
    import scipy.linalg  # noqa: F401

    with threadpool_limits(1, "blas"):
        run_sections([training, defaults, scaling, lists])
