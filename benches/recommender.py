"""The quality and the cost of `Recommender`: python benches/recommender.py [SECTION ...]

`peers` tunes the peers on validation rows, which is most of the cost of `quality` and `upcoming`.
With LATENTIA_PEERS set to a folder, their results are kept there for later runs. LATENTIA_SETS
names other sets. With CHART set to a file name, `quality` is also drawn.
"""

import os
from functools import partial
from statistics import geometric_mean

import numpy as np

import latentia as lt
import list_peers
import simple_rules
import tuned_peers
from list_peers import THREADS, chosen, load
from list_protocol import SETS, generated
from next_protocol import TARGETS
from timing import header, race, row, run_sections

JUDGED = chosen(" ".join(SETS))
GIVEN = {"pairs": "Bare pairs", "all": "With ratings, play counts and times"}
QUESTIONS = [name for name in TARGETS if name.split()[0] in simple_rules.RULES]
TIMED = chosen("ml-1m citeulike gowalla 10M")


def peers():
    header("Peers, tuned", "Set", "Peer", "Given", "Test figure", "CPU seconds", "Settings")
    for name in JUDGED:
        for peer in tuned_peers.PEERS:
            for given in GIVEN:
                found = tuned_peers.tuned(name, peer, given)
                row(name, peer, given, found["ndcg"], found["seconds"], found["settings"])
    for name in QUESTIONS:
        found = simple_rules.tuned(name)
        row(name, "rule", "all", found["figure"], found["seconds"], found["settings"])


def quality():
    columns = [f"{each}, {given}" for given in GIVEN for each in ("ALS", "EASE", "ours", "lead")]
    header("Test NDCG of tuned peers, and of Recommender on defaults", "Set", *columns)
    leads = {}
    for name in JUDGED:
        own, cells = load(name), []
        data = {"pairs": lt.Interactions(own.data.users, own.data.items), "all": own.data}
        for given in GIVEN:
            theirs = [tuned_peers.tuned(name, peer, given)["ndcg"] for peer in tuned_peers.PEERS]
            if given == "pairs" or len(own.data.columns) > 2:
                ours = own.ndcg(lt.Recommender(progress=False).fit(data[given]))
            cells += [*theirs, ours, ours / max(theirs)]
        leads[name] = cells[3::4]
        row(name, *cells)
    print("\nGeometric means of the leads:", *map(geometric_mean, np.transpose([*leads.values()])))
    if chart := os.environ.get("CHART"):
        draw(leads, chart)


def draw(leads, path):
    from matplotlib.figure import Figure

    figure, percents = (
        Figure((8, 3.4), layout="constrained"),
        100 * np.array([*leads.values()]) - 100,
    )
    axes, places = figure.subplots(), np.arange(len(leads))
    for n, (label, color) in enumerate(zip(GIVEN.values(), ("#a0a0a0", "#1f6fb2"), strict=True)):
        bars = axes.bar(places + 0.4 * n - 0.2, percents[:, n], 0.4, label=label, color=color)
        axes.bar_label(bars, fmt="%+.1f", fontsize=7)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(places, leads, rotation=20, ha="right")
    axes.set_title("Recommender on defaults, against the better of tuned ALS and EASE", size=10)
    axes.set_ylabel("Lead in NDCG, %")
    axes.margins(y=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=8, title="Both sides get", title_fontsize=8)
    figure.savefig(path, dpi=110)


def defaults():
    kinds = lt.Popular, lt.ImplicitMF, lt.EASE
    header("Test NDCG on defaults", "Set", "implicit", *(kind.__name__ for kind in kinds))
    for name in JUDGED:
        own = load(name)
        peer = own.implicit_ndcg(list_peers.fit_implicit(own.matrix))
        row(name, peer, *(own.ndcg(kind(progress=False).fit(own.data)) for kind in kinds))


def upcoming():
    header("What comes next, on the same rows", "Question", "Tuned rule", "Recommender", "Lead")
    for name in QUESTIONS:
        protocol, arguments, _ = TARGETS[name]
        (train, score), theirs = protocol(*arguments), simple_rules.tuned(name)["figure"]
        ours = score(lt.Recommender(progress=False).fit(train))
        row(name, theirs, ours, ours / theirs)


def scoring(users=10**6):
    """Scoring includes reading the frame, and fitting, listing and scoring `Popular`."""
    train, test = lt.train_test_split(generated(3 * users // 2, 10_700, 12 * users), 0.25)
    model = lt.Recommender(threads=THREADS, progress=False).fit(train)
    known = np.intersect1d(test.users, train.users)
    test = test.take(np.flatnonzero(np.isin(test.users, asked := known[:users])))
    (making,), (lists,) = race(partial(model.recommend, asked), rounds=1)
    (judging,), _ = race(
        partial(lt.evaluate_ranking, lists.to_pandas(), test, train=train), rounds=1
    )
    header("Lists of 10", "Users", "Making them, s", "Scoring them, s", "Ratio")
    row(len(asked), making, judging, making / judging)


def cost():
    costs = list_peers.against_implicit(lt.Recommender, TIMED)
    print(f"\nGeometric mean {geometric_mean(costs):.2f}")


def scaling():
    sets = "10M 10M+times 10M+times+ratings 10M+times+repeats 10M+times+repeats+baskets"
    list_peers.by_size(lt.Recommender(threads=THREADS, progress=False), chosen(sets))


def lists():
    header("Lists of 10, against implicit's default 100 factors", *list_peers.LIST_COLUMNS)
    for name in TIMED:
        own, model = load(name), lt.Recommender(threads=THREADS, progress=False)
        peer = list_peers.fit_implicit(own.matrix, iterations=1)
        list_peers.duel_of_lists(name, model.fit(own.data), peer, own.matrix)


if __name__ == "__main__":
    run_sections([peers, quality, defaults, upcoming, cost, scaling, lists, scoring])
