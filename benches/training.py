"""Whole fits, ours and a peer's in turn: python benches/training.py [SECTION ...]

With CHART set to a file name, the comparison with LIBMF is also drawn.
"""

import os
from functools import partial
from itertools import product
from math import inf
from statistics import geometric_mean

import numpy as np

import latentia as lt
import peers
from latentia import kernels
from protocol import split, tenth
from timing import header, race, row, run_sections

COLUMNS = "Ours, s", "Peer, s", "Ratio", "Our RMSE", "Peer's RMSE"
BEST_LEVEL = kernels.simd_levels()[0]


def duel(label, model, data, peer_fit, peer_rmse, rounds=5):
    train, test = split(data)
    (ours, theirs), (_, peer) = race(lambda: model.fit(train), peer_fit, rounds=rounds)
    row(label, ours, theirs, theirs / ours, lt.evaluate(model, test).rmse, peer_rmse(peer))
    return theirs / ours


def libmf(level=BEST_LEVEL):
    header(f"BiasedMF against LIBMF, 20 epochs, {level}", "Work", *COLUMNS)
    ratios = {}
    for data in "ml-1m", "10M", "7M":
        peer, test = peers.Libmf(split(data)[0]), split(data)[1]
        for factors, threads in product((128,) if data == "7M" else (32, 128), (1, 2)):
            label = f"{data}, {factors} factors, {threads} thread{'s' * (threads > 1)}"
            ratios[label] = duel(
                label,
                lt.BiasedMF(factors=factors, epochs=20, threads=threads),
                data,
                partial(peer.fit, factors, 20, threads),
                partial(peers.Libmf.rmse, test=test),
                rounds=9 if data == "ml-1m" else 3,
            )
    print(f"\nGeometric mean: {geometric_mean(ratios.values()):.2f}")
    if level == BEST_LEVEL and (path := os.environ.get("CHART")):
        chart(ratios, path)


def nmf():
    header("NMF against LIBMF's, 64 factors, 20 epochs", "Work", *COLUMNS)
    for data, threads in product(("ml-100k", "ml-1m"), (1, 2)):
        train, test = split(data)
        penalty = lt.NMF().fit(train).settings_["regularization"]
        duel(
            f"{data}, {threads} thread{'s' * (threads > 1)}",
            lt.NMF(factors=64, epochs=20, threads=threads, regularization=penalty),
            data,
            partial(peers.Libmf(train).fit, 64, 20, threads, do_nmf=True),
            partial(peers.Libmf.rmse, test=test),
            rounds=7,
        )


def chart(ratios, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7.5, 3.2), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linestyle=":")
    axes.set(
        title="BiasedMF.fit: times as fast as LIBMF (dotted)", xlim=(0, 1.1 * max(ratios.values()))
    )
    axes.invert_yaxis()
    figure.savefig(path, dpi=100)


def avx2():
    """The same at the level that most machines have, where that is not the best here."""
    if "avx2" in kernels.simd_levels()[1:]:
        kernels.set_simd_level("avx2")
        try:
            libmf("avx2")
        finally:
            kernels.set_simd_level(BEST_LEVEL)


def time_to_error(goal=0.845):
    """Each side takes the settings that are quickest on validation ratings. Then it gets more and
    more epochs on all training ratings, until its test error has reached the goal."""
    train, test = split("ml-1m")
    fitting, validation = tenth(train, seed=1)

    def ours(ratings):
        def fit(epochs, factors, rate, penalty):
            settings = {"learning_rate": rate, "regularization": lt.ByCount(penalty, 1)}
            settings |= {"bias_learning_rate": 0.02, "bias_regularization": lt.ByCount(0, 3)}
            return lt.BiasedMF(factors=factors, epochs=epochs, decay="linear", **settings).fit(
                ratings
            )

        return fit, lambda model, held: lt.evaluate(model, held).rmse

    def theirs(ratings):
        peer = peers.Libmf(ratings)

        def fit(epochs, factors, rate, penalty):
            return peer.fit(factors, epochs, 2, penalty, eta=rate)

        return fit, peers.Libmf.rmse

    def reaching(side, settings, held, goal, patience=inf):
        (fit, error), before = side, inf
        for epochs in *range(3, 16), 17, 20, 25, 30, 40, 60:
            call = partial(fit, epochs, *settings)
            (seconds,), (model,) = race(call, rounds=1)
            if (reached := error(model, held)) <= goal:
                return call
            if seconds > patience or reached > before + 0.001 or reached == inf:
                break
            before = reached
        return None

    def quickest(make, rates, penalties):
        side, found = make(fitting), {}

        def search(grid):
            for settings in grid:
                # With a tenth fewer ratings to learn from, errors are a little higher.
                patience = 1.2 * min(found.values(), default=inf)
                if call := reaching(side, settings, validation, goal + 0.006, patience):
                    found[settings] = race(call, rounds=3)[0][0]

        search(product([32], rates, penalties))
        best = sorted(found, key=found.get)[:3]
        search((factors, *each[1:]) for factors in (16, 24, 48, 64, 128) for each in best)
        side = make(train)
        calls = (reaching(side, each, test, goal) for each in sorted(found, key=found.get))
        return next(filter(None, calls)), side[1]

    calls, errors = zip(
        quickest(ours, (0.08, 0.06, 0.1, 0.12, 0.045), (0.02, 0.035, 0.01)),
        quickest(theirs, (0.1, 0.15, 0.2, 0.07, 0.3), (0.05, 0.035, 0.02, 0.01)),
        strict=True,
    )
    seconds, results = race(*calls, rounds=15)
    header(f"Time to {goal} on ml-1m, 2 threads", "Epochs, factors, rate, penalty", *COLUMNS)
    reached = (error(result, test) for error, result in zip(errors, results, strict=True))
    row(f"{calls[0].args} and {calls[1].args}", *seconds, seconds[1] / seconds[0], *reached)


def cornac():
    import cornac

    train, test = split("ml-1m")
    columns = train.user_side.codes.tolist(), train.item_side.codes.tolist(), train.values.tolist()
    dataset = cornac.data.Dataset.from_uir(list(zip(*columns, strict=True)), seed=0)
    users, items = (np.argsort(list(ids)) for ids in (dataset.uid_map, dataset.iid_map))

    def error(mf):
        def predict(u, i):
            u, i = users[u], items[i]
            products = np.einsum("ij,ij->i", mf.u_factors[u], mf.i_factors[i])
            return mf.global_mean + mf.u_biases[u] + mf.i_biases[i] + products

        return peers.factor_rmse(train, test, predict)

    header("Against Cornac's MF, one thread", "Work", *COLUMNS)
    model = lt.BiasedMF(factors=100, epochs=20, threads=1)
    peer = partial(cornac.models.MF, k=100, max_iter=20, seed=0)
    duel("ml-1m, 100 factors", model, "ml-1m", lambda: peer().fit(dataset), error)


def surprise():
    from surprise import SVD, SVDpp

    header("Against Surprise, 20 epochs, one thread", "Work", *COLUMNS)
    cached = partial(SVDpp, cache_ratings=True)
    for model, peer, data, rounds in (
        (lt.BiasedMF(factors=100, epochs=20, threads=1), SVD, "ml-1m", 3),
        (lt.SVDpp(factors=20, epochs=20, threads=1), cached, "ml-100k", 3),
        (lt.SVDpp(factors=20, epochs=20, threads=1), cached, "ml-1m", 1),
    ):
        trainset, rows = peers.surprise_trainset(split(data)[0]), peers.triples(split(data)[1])
        duel(
            f"{type(model).__name__}, {data}",
            model,
            data,
            partial(peer(random_state=0).fit, trainset),
            lambda fitted, rows=rows: peers.surprise_rmse(fitted.test(rows)),
            rounds,
        )
    (seconds,), _ = race(lambda: lt.IntegratedModel(threads=1).fit(split("ml-1m")[0]), rounds=3)
    print(f"\nIntegratedModel() on ml-1m, one thread: {seconds:.3g} s")


def knn():
    from surprise import KNNBaseline

    train, test = split("ml-1m")
    trainset, rows = peers.surprise_trainset(train), peers.triples(test)
    header("Fit plus test against Surprise's KNNBaseline, ml-1m", "Model", *COLUMNS)
    for model in lt.ItemKNN(), lt.UserKNN():
        options = {"name": "pearson_baseline", "user_based": isinstance(model, lt.UserKNN)}
        peer = KNNBaseline(sim_options=options, verbose=False)
        seconds, (ours, theirs) = race(
            lambda model=model: lt.evaluate(model.fit(train), test),
            lambda peer=peer: peer.fit(trainset).test(rows),
            rounds=1,
        )
        row(model, *seconds, seconds[1] / seconds[0], ours.rmse, peers.surprise_rmse(theirs))


def myfm():
    from myfm import MyFMRegressor

    train, test = split("ml-1m")
    rows, groups = peers.one_hot(train, train), [train.n_users, train.n_items]
    peer = MyFMRegressor(rank=10, random_seed=0)
    models = lt.BayesianMF(factors=15, epochs=40, threads=1), lt.BayesianMF(threads=2)
    (theirs, *ours), _ = race(
        lambda: peer.fit(rows, train.values, n_iter=200, n_kept_samples=195, group_shapes=groups),
        *(partial(model.fit, train) for model in models),
        rounds=1,
    )
    error = lt.rmse(test.values, peer.predict(peers.one_hot(train, test)).clip(1, 5))
    header("Against myFM (rank 10, 200 sweeps) on ml-1m", "Model", *COLUMNS)
    for model, seconds in zip(models, ours, strict=True):
        row(model, seconds, theirs, theirs / seconds, lt.evaluate(model, test).rmse, error)


if __name__ == "__main__":
    run_sections([libmf, nmf, avx2, time_to_error, cornac, surprise, knn, myfm])
