"""Read and encode a CSV, beside pandas: python benches/reading.py [--rows N] [--repeats N]"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from latentia.data.files import read_ratings

USERS, ITEMS = 70_000, 10_700


def write(path, rows, text_ids):
    """Shaped like MovieLens 10M: skewed items, half stars, times, no pair twice. Shuffled."""
    random = np.random.default_rng(0)
    drawn = rows * 5 // 4
    items = (ITEMS * random.random(drawn) ** 2).astype(np.int64)
    pairs = np.sort(random.integers(0, USERS, drawn) * ITEMS + items)
    pairs = random.permutation(pairs[np.diff(pairs, prepend=-1) > 0])[:rows]
    users, items = np.divmod(pairs, ITEMS)
    if text_ids:
        users = pa.array([f"user_{n:07x}" for n in range(USERS)]).take(users)
        items = pa.array([f"B{n:09}" for n in range(ITEMS)]).take(items)
    columns = {
        "user": users,
        "item": items,
        "rating": random.integers(1, 11, len(pairs)) / 2,
        "timestamp": random.integers(900_000_000, 1_500_000_000, len(pairs)),
    }
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def with_pandas(path):
    frame = pd.read_csv(path)
    return frame, pd.factorize(frame["user"]), pd.factorize(frame["item"])


def medians(readers, path, repeats):
    """The readers take turns, so that a busy moment slows them alike."""
    seconds = [[] for _ in readers]
    for _ in range(repeats):
        for reader, taken in zip(readers, seconds, strict=True):
            start = time.perf_counter()
            reader(path)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print(f"up to {arguments.rows:,} rows; pandas {pd.__version__}, pyarrow {pa.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        for kind in "integer", "text":
            write(path, arguments.rows, kind == "text")
            ours, theirs = medians([read_ratings, with_pandas], path, arguments.repeats)
            print(f"{kind:8} Latentia {ours:.2f} s, pandas {theirs:.2f} s: {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
