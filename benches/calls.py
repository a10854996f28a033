"""Every public call of every model: python benches/calls.py [small | usual | large | command_line]

Each size runs with integer and with text ids, on a shape that no default was tuned to. Times are in
milliseconds. A star marks a call of over 20 ms that spends most of its time in Python code.
MODELS may name some models, with spaces between them.
"""

import copy
import cProfile
import os
import pstats
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import latentia as lt
from latentia.models import MODELS
from timing import header, race, row, run_sections

SHAPES = {"small": (400, 700, 12_000), "usual": (23_000, 9000, 1_000_000)}
SHAPES["large"] = 230_000, 30_000, 10_000_000
FOLDER = tempfile.TemporaryDirectory()
RATINGS, MODEL = Path(FOLDER.name, "ratings.csv"), Path(FOLDER.name, "model.safetensors")


def table(size, text):
    data = lt.datasets.synthetic(*SHAPES[size], seed=7)
    ids = {"user": data.users, "item": data.items}
    if text:
        names = np.array([f"id-{n:x}" for n in range(SHAPES[size][0] + SHAPES[size][1])], object)
        ids = {kind: names[column] for kind, column in ids.items()}
    columns = ids | {"rating": data.values, "time": np.arange(len(data))}
    csv.write_csv(pa.table(columns), RATINGS, csv.WriteOptions(quoting_style="none"))
    return columns


def timed(call):
    """A quick call is timed again, warm, and profiled."""
    (seconds,), _ = race(call, rounds=1)
    mark = ""
    if seconds < 0.3:
        (seconds,), _ = race(call, rounds=3)
        if seconds > 0.02:
            with cProfile.Profile() as profile:
                call()
            stats = pstats.Stats(profile).stats
            # NumPy's indexing is booked to its caller, so only functions called often count.
            looped = sum(own for _, calls, own, *_ in stats.values() if calls > 5000)
            mark = "*" * (looped > 0.5 * sum(entry[2] for entry in stats.values()))
    return f"{seconds * 1000:.3g}{mark}" if seconds < 1 else f"{seconds * 1000:.0f}"


def data_calls(columns):
    ratings, frame = lt.Ratings(*columns.values()), pa.table(columns)
    side = int(len(ratings) ** 0.5)
    random = np.random.default_rng(0)
    matrix = random.normal(size=(side, 6)) @ random.normal(size=(6, side))
    matrix[random.random(matrix.shape) < 0.7] = np.nan
    return {
        "Ratings": lambda: lt.Ratings(*columns.values()),
        "from_frame": lambda: lt.Ratings.from_frame(frame),
        "from_matrix": lambda: lt.Ratings.from_matrix(matrix),
        "read_ratings": lambda: lt.read_ratings(RATINGS),
        **{
            f"split by {by}": partial(lt.train_test_split, ratings, by=by)
            for by in ("rating", "per_user", "time", "latest")
        },
        "rmse": lambda: lt.rmse(ratings.values, columns["rating"]),
        "cross_validate": lambda: lt.cross_validate(lt.Baseline(), ratings),
        "complete": lambda: lt.complete(matrix, factors=6),
    }


def model_calls(model, train, test):
    users, items = test.users, test.items
    user, item = train.users[0], train.items[0]
    some, rates = test.take(np.arange(200)), isinstance(model, lt.RatingModel)
    taste = dict(zip(items[:20].tolist(), test.values[:20], strict=True))
    ids, described = train.item_side.ids.labels, model.takes_features
    words = np.random.default_rng(0).integers(0, 500, (len(ids), 3)).astype(str)
    tags = pa.table({"item": ids, "tags": list(map("|".join, words))})
    shelves = {"item": ids, "shelf": np.arange(len(ids)) % 20}
    return {
        "fit": lambda: model.fit(train),
        "predict one": rates and (lambda: model.predict(user, item)),
        "predict many": rates and (lambda: model.predict(users, items)),
        "evaluate": rates and (lambda: lt.evaluate(model, test)),
        "list for one": lambda: model.recommend(user),
        "200 lists": lambda: model.recommend(users[:200]),
        "new user": lambda: model.recommend_for(taste),
        "similar_items": lambda: model.similar_items(item),
        "similar_users": lambda: model.similar_users(user),
        "similar, filled": lambda: model.similar_items(item, 200, fill=True),
        "attributes": lambda: model.set_item_attributes(shelves),
        "200 with where": lambda: model.recommend(users[:200], where=[("shelf", "<", 5)]),
        "200 with max_per": lambda: model.recommend(users[:200], max_per={"shelf": 1}),
        "audience": lambda: model.recommend_users(item, 200),
        "20 audiences": lambda: model.recommend_users(ids[:20], 200),
        "ranking of 200": lambda: lt.evaluate_ranking(model, some),
        "update 200": lambda: copy.copy(model).update(some),
        "save": lambda: model.save(MODEL),
        "load": lambda: lt.load(MODEL),
        "explain": not isinstance(model, lt.UserKNN) and (lambda: model.explain(user, item)),
        "start": lambda: copy.copy(model).fit(train, start=model),
        "forget": lambda: copy.copy(model).forget(users=user, items=item),
        "data_": lambda: model.data_,
        "vectors": hasattr(type(model), "item_factors_") and model.vectors,
        "200 diverse": described and (lambda: model.recommend(users[:200], diversity=0.5)),
        "fit with tags": described and (lambda: model.fit(train, item_features=tags)),
        "add 100 items": described and (lambda: copy.copy(model).add_items(tags[:100])),
    }


def library(size):
    for text in False, True:
        title = f"{size}, {'text' if text else 'integer'} ids"
        columns = table(size, text)
        calls = data_calls(columns)
        header(title, *calls)
        row(*map(timed, calls.values()))
        train, test = lt.train_test_split(
            lt.Ratings(*columns.values()), 1000 if size == "small" else 10_000
        )
        header(title, "Model", *model_calls(lt.Baseline(), train, test))
        for name in os.environ.get("MODELS", " ".join(MODELS)).split():
            kind = MODELS[name]
            # An epoch costs the same whichever it is, so a few show what all would take.
            model = kind(epochs=3) if "epochs" in kind().get_params() else kind()
            row(name, *(timed(c) if c else "" for c in model_calls(model, train, test).values()))


def small():
    library("small")


def usual():
    library("usual")


def large():
    library("large")


def command_line():
    commands = {
        "train": ["train", RATINGS, "-o", MODEL],
        "predict": ["predict", MODEL, RATINGS],
        "evaluate": ["evaluate", MODEL, RATINGS],
        "recommend --all": ["recommend", MODEL, "--all"],
        "similar --all": ["similar", MODEL, "--all"],
        "explain": ["explain", MODEL, "--rated", "{item}=3", "{item}"],
        "info": ["info", MODEL],
        "update": ["update", MODEL, RATINGS],
        "forget": ["forget", MODEL, "--item", "{item}"],
        "split": ["split", RATINGS, MODEL.with_name("a.csv"), MODEL.with_name("b.csv")],
        "compare two": ["compare", RATINGS, "--model", "Baseline", "--model", "BasicMF"],
    }
    header("The command line with Recommender, in seconds", "Ratings", *commands)
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    for size in SHAPES:
        for text in False, True:
            item = table(size, text)["item"][0]
            lines = ([str(word).format(item=item) for word in c] for c in commands.values())
            calls = (partial(run, [sys.executable, "-m", "latentia", *line]) for line in lines)
            row(f"{size}, {'text' if text else 'integer'} ids", *race(*calls, rounds=1)[0])


if __name__ == "__main__":
    warnings.simplefilter("ignore", lt.DataWarning)
    run_sections([small, usual, large, command_line])
