"""What `start=` and `diversity=` do: python benches/daily.py [SECTION ...]

MODELS may name some models, with spaces between them. All sections but `large` are on ml-1m.
"""

import os
import time
from functools import partial, wraps

import numpy as np

import latentia as lt
from list_protocol import GENERATED, generated
from protocol import FOLDER, split
from timing import header, race, row, run_sections

MODELS = os.environ.get("MODELS", "BiasedMF ImplicitMF Recommender").split()


def for_each_model(measure):
    @wraps(measure)
    def section():
        for name in MODELS:
            print(f"{measure.__name__}, {name}", end=": ")
            measure(getattr(lt, name), *split("ml-1m"))

    return section


def timed(call, *arguments, **options):
    started = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - started


def changed_share(before, after, users):
    old, new = ({row[:2] for row in model.recommend(users)} for model in (before, after))
    return 1 - len(old & new) / len(old)


@for_each_model
def refit(kind, train, test):
    """After 100 new ratings: the share of other users' top 10 that changes, and the time."""
    yesterday = kind().fit(train.take(np.arange(100, len(train))))
    others = np.setdiff1d(yesterday.user_ids_, train.users[:100])
    runs = [[timed(kind().fit, train, start=s) for s in (None, yesterday)] for _ in range(3)]
    fresh, warm = np.median([[seconds for _, seconds in run] for run in runs], axis=0)
    shares = [changed_share(yesterday, model, others) for model, _ in runs[0]]
    print(f"changed {shares[0]:.1%} fresh, {shares[1]:.1%} warm; {fresh / warm:.1f}x as fast")


def after_a_month(kind, train):
    """Thirty days that double the data. A fifth of the users and of the items come on the way."""
    random = np.random.default_rng(0)
    days = random.uniform(-50, 30, len(train))
    for side in train.user_side, train.item_side:
        days = np.maximum(days, random.uniform(-120, 30, len(side.ids))[side.codes])
    order, model, spent = np.argsort(days, kind="stable"), None, []
    for count in np.linspace(len(train) // 2, len(train), 31).astype(int):
        model, seconds = timed(kind().fit, train.take(np.sort(order[:count])), start=model)
        spent.append(seconds)
    return model, spent


@for_each_model
def month(kind, train, test):
    model, spent = after_a_month(kind, train)
    fresh, seconds = timed(kind().fit, train)
    for name, each in ("fresh", fresh), ("warm", model):
        rmse = lt.evaluate(each, test).rmse if isinstance(each, lt.RatingModel) else np.nan
        print(f"{name} RMSE {rmse:.4f}, NDCG {lt.evaluate_ranking(each, test).ndcg:.4f}", end="; ")
    print(f"the last days are {seconds / np.median(spent[-3:]):.1f}x as fast")


@for_each_model
def diversity(kind, train, test):
    """NDCG, and the number of genres in a top 10."""
    lines = (FOLDER / "ml-1m" / "movies.dat").read_text("latin-1").splitlines()
    genres = {int(line.split("::")[0]): line.split("::")[2].split("|") for line in lines}
    model = kind().fit(train)
    for amount in 0, 0.25, 0.5, 0.75, 1:
        lists = model.recommend(model.user_ids_, diversity=amount)
        pairs = {(row.user, genre) for row in lists for genre in genres[row.item]}
        ndcg = lt.evaluate_ranking(model, test, diversity=amount).ndcg
        print(
            f"{amount}: NDCG {ndcg:.3f}, {len(pairs) / len(model.user_ids_):.1f} genres", end="; "
        )
    print()


def large():
    """A refit on 10M rows, of which the last 10,000 are new. Generated times favour new items."""
    timed_rows = generated(*GENERATED["10M"], times=True).sort_values("time")
    sets = {
        "ratings": split("10M")[0],
        "pairs": lt.Interactions.from_frame(generated(*GENERATED["10M"])),
        "timed pairs": lt.Interactions.from_frame(timed_rows),
    }
    cases = [(lt.BiasedMF, {}, "ratings"), (lt.EASE, {}, "pairs"), (lt.ImplicitMF, {}, "pairs")]
    cases += [(lt.ImplicitMF, {"epochs": 3}, "pairs")]
    cases += [(lt.Recommender, {}, name) for name in sets]
    header("A refit with start= on 10M", "Model", "Rows", "Fresh, s", "Refit, s", "Ratio")
    for kind, settings, name in cases:
        data, make = sets[name], partial(kind, progress=False, **settings)
        before = data.take(np.arange(len(data) - 10_000))
        (fresh,), (start,) = race(partial(make().fit, before), rounds=1)
        (warm,), _ = race(partial(make().fit, data, start=start), rounds=1)
        row(kind(**settings), name, fresh, warm, fresh / warm)


if __name__ == "__main__":
    run_sections([refit, month, diversity, large])
