"""The quality and the cost of `Recommender`: python benches/recommender.py [SECTION ...]

With CHART set to a file name, `quality` is also drawn.
"""

import os
from statistics import geometric_mean

import numpy as np

import latentia as lt
import list_peers
from list_peers import THREADS, chosen, load
from list_protocol import SETS
from timing import header, row, run_sections

TUNED = (0.468, 0.299, 0.543, 0.069, 0.063, 0.091, 0.206, 0.265, 0.147)
"""For each of `SETS`, the better of ALS and dense EASE, each tuned on the test rows themselves.
They are reference figures for this protocol. Only citeulike's is measured here, by `ease.py`."""
TIMED = chosen("ml-1m citeulike gowalla 10M")


def quality():
    kinds = lt.Popular, lt.ImplicitMF, lt.EASE, lt.Recommender
    names = "Set", "implicit", "Tuned peers", *(kind.__name__ for kind in kinds)
    header("Test NDCG on defaults", *names, "Coverage", "Weights")
    found = {}
    for name, tuned in zip(SETS, TUNED, strict=True):
        own = load(name)
        peer = own.implicit_ndcg(list_peers.fit_implicit(own.matrix))
        models = [kind(progress=False).fit(own.data) for kind in kinds]
        lists = [own.lists(model) for model in models]
        scores, coverage = map(own.score, lists), lists[-1].item.nunique() / own.data.n_items
        found[name] = peer, tuned, *scores
        weights = {k: v for k, v in models[-1].settings_.items() if v and isinstance(v, float)}
        row(name, *found[name], coverage, weights)
    if chart := os.environ.get("CHART"):
        draw(found, chart)


def draw(found, path):
    from matplotlib.figure import Figure

    figure, table = Figure((8, 3.4), layout="constrained"), np.array([*found.values()])
    axes, places = figure.subplots(), np.arange(len(table))
    bars = {
        "implicit's ALS, defaults": (0, "#c8c8c8"),
        "The better of ALS and EASE, tuned": (1, "#808080"),
        "Recommender, defaults": (-1, "#1f6fb2"),
    }
    for n, (label, (column, color)) in enumerate(bars.items()):
        heights = table[:, column] / table[:, 1]
        drawn = axes.bar(places + 0.28 * (n - 1), heights, 0.28, label=label, color=color)
    axes.bar_label(drawn, fmt="%.2f", fontsize=8)
    axes.set_xticks(places, found, rotation=20, ha="right")
    axes.set(ylabel="NDCG over the tuned peer's", ylim=(0, 1.1 * heights.max()))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right", fontsize=8)
    figure.savefig(path, dpi=110)


def cost():
    costs = list_peers.against_implicit(lt.Recommender, TIMED)
    print(f"\nGeometric mean {geometric_mean(costs):.2f}")


def lists():
    header("Lists of 10, against implicit's default 100 factors", *list_peers.LIST_COLUMNS)
    for name in TIMED:
        own, model = load(name), lt.Recommender(threads=THREADS, progress=False)
        peer = list_peers.fit_implicit(own.matrix, iterations=1)
        list_peers.duel_of_lists(name, model.fit(own.data), peer, own.matrix)


if __name__ == "__main__":
    run_sections([quality, cost, lists])
