"""Read and encode a CSV, beside pandas: python benches/reading.py"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from latentia.io.readers.files import read_ratings
from timing import header, race, row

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


def main():
    title = f"10M rows; pandas {pd.__version__}, pyarrow {pa.__version__}"
    header(title, "Ids", "Ours, s", "pandas, s", "Ratio", "pyarrow's parse alone, s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        for kind in "integer", "text":
            write(path, 10**7, kind == "text")
            readers = read_ratings, with_pandas, csv.read_csv
            (ours, theirs, bare), _ = race(*(partial(reader, path) for reader in readers))
            row(kind, ours, theirs, theirs / ours, bare)


if __name__ == "__main__":
    main()
