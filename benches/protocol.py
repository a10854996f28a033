"""The real rating sets, split as every published figure of this project is."""

import functools
import os
import warnings
from pathlib import Path

import numpy as np

import latentia as lt

FOLDER = Path(os.environ.get("LATENTIA_DATA", Path(__file__).parents[2] / "shared" / "data"))
FILES = {
    "ml-100k": "u.data",
    "ml-1m": "ratings.csv.gz",
    "jester": "ratings.csv.gz",
    "filmtrust": "ratings.txt",
    "movietweetings": "ratings.dat",
    "ml-latest-small": "ratings.csv",
}
GENERATED = {
    "7M": (90_000, 14_000, 7 * 10**6),
    "10M": (70_000, 10_700, 10**7),
    "100M": (480_000, 17_800, 10**8),
}
OWN_SPLITS = {"ml-100k": ("u1.base", "u1.test"), "flixster": ("train.csv", "test.csv")}


def tenth(ratings, seed=0):
    """The first tenth of a fixed permutation is the test set."""
    order = np.random.RandomState(seed).permutation(len(ratings))
    return ratings.take(order[len(order) // 10 :]), ratings.take(order[: len(order) // 10])


@functools.cache
def split(name):
    """Training and test ratings of a real set, or of a generated one."""
    if name in GENERATED:
        users, items, count = GENERATED[name]
        ratings = lt.datasets.synthetic(users, items, count + 10**6)
        return ratings.take(np.arange(count)), ratings.take(np.arange(count, len(ratings)))
    if name in OWN_SPLITS:
        return tuple(lt.read_ratings(FOLDER / name / part) for part in OWN_SPLITS[name])
    with warnings.catch_warnings(action="ignore", category=lt.DataWarning):
        return tenth(lt.read_ratings(FOLDER / name / FILES[name]))
