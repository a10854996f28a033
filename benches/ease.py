"""EASE against its peers, and by size: python benches/ease.py [SECTION ...]

Each fit is timed on data that is already in its library's own form.
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import latentia as lt
import list_peers
from list_peers import THREADS, chosen, load
from timing import header, race, row, run_sections

PEER_PENALTIES = {"ml-1m": (500, 1000, 2000), "citeulike": (15, 40)}
"""The dense peer gets the best of these on the test rows, which flatters it."""


def ease():
    return lt.EASE(threads=THREADS, progress=False)


def irspack():
    from irspack import DenseSLIMRecommender

    def fit_peer(matrix, penalty):
        with threadpool_limits(THREADS):
            return DenseSLIMRecommender(matrix, reg=penalty).learn()

    def top(peer, rows, length):
        return np.argsort(-np.asarray(peer.get_score_remove_seen(rows)), axis=1)[:, :length]

    columns = "Set", "Ours, s", "Peer, s", "Ratio", "Our NDCG", "Peer's"
    header("A fit, against irspack's dense EASE at its best penalty", *columns)
    for name, penalties in PEER_PENALTIES.items():
        own, times, quality = load(name), [], []
        for penalty in penalties:  # The penalty does not change the time, so each is a round.
            fits = partial(ease().fit, own.data), partial(fit_peer, own.matrix, penalty)
            seconds, (model, peer) = race(*fits, rounds=1)
            times.append(seconds)
            quality.append(own.peer_ndcg(partial(top, peer)))
            del peer
        ours, theirs = np.median(times, axis=0).tolist()
        row(name, ours, theirs, theirs / ours, own.ndcg(model), max(quality))


def implicit():
    list_peers.against_implicit(lt.EASE, chosen("gowalla"))


def scaling():
    list_peers.by_size(ease(), chosen("gowalla 1M 10M 50M 500k-items"))


def lists():
    header("Lists of 10, against implicit's default 100 factors", *list_peers.LIST_COLUMNS)
    for name in chosen("ml-1m gowalla 10M"):
        own = load(name)
        peer = list_peers.fit_implicit(own.matrix, iterations=1)
        list_peers.duel_of_lists(name, ease().fit(own.data), peer, own.matrix)


if __name__ == "__main__":
    run_sections([irspack, implicit, scaling, lists])
