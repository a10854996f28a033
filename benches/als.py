"""`ImplicitMF` against its peers, and against itself by size: python benches/als.py [SECTION ...]

Every contender minimises the same loss, with the settings that `ImplicitMF` derives, for the same
number of epochs. Each is given the data in its own form, and the whole of its fit is timed.
"""

from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from statistics import geometric_mean

import latentia as lt
import list_peers
from list_peers import THREADS, chosen, holding, load
from timing import header, race, row, run_sections

TIMED = chosen("ml-1m gowalla 10M")


def pairs(name):
    """Every training pair, with a weight of one."""
    return lt.Interactions(load(name).data.users, load(name).data.items)


def fit_implicit(confidences, threads, factors, epochs, regularization):
    settings = {"factors": factors, "iterations": epochs, "regularization": regularization}
    peer = list_peers.fit_implicit(confidences, threads, **settings)
    return peer.user_factors, peer.item_factors


def training():
    from irspack import IALSRecommender

    def fit_irspack(weights, threads, factors, epochs, regularization):
        loss = {"alpha0": 1.0, "reg": regularization, "nu": 0.0, "loss_type": "ORIGINAL"}
        with redirect_stdout(StringIO()):  # Its progress bar.
            peer = IALSRecommender(weights, factors, n_threads=threads, train_epochs=epochs, **loss)
            peer.learn()
        return peer.get_user_embedding(), peer.get_item_embedding()

    columns = "Ours, s", "implicit, s", "irspack, s", "Ratio", "NDCG", "implicit's", "irspack's"
    header("A whole fit, against the faster peer", "Set", "Factors", "Threads", *columns)
    ratios = []
    for name in TIMED:
        own, data = load(name), pairs(name)
        derived = lt.ImplicitMF(epochs=1).fit(data).settings_
        weights, confidences = (own.matrix * (derived["confidence"] + one) for one in (0, 1))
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
                    quality = own.ndcg(ours), *(own.implicit_ndcg(holding(*t)) for t in theirs)
                row(name, factors, threads, *seconds, ratios[-1], *quality)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


def scaling():
    model = lt.ImplicitMF(factors=64, threads=THREADS, progress=False)
    list_peers.by_size(model, chosen("1M 10M 50M 500k-items"))


def lists():
    header("Lists of 10, from the same factors", *list_peers.LIST_COLUMNS)
    for name in TIMED:
        for factors in 64, 256:
            model = lt.ImplicitMF(factors=factors, threads=THREADS, progress=False).fit(pairs(name))
            peer = holding(model.user_factors_, model.item_factors_)
            list_peers.duel_of_lists(f"{name}, {factors} factors", model, peer, load(name).matrix)


if __name__ == "__main__":
    run_sections([training, scaling, lists])
