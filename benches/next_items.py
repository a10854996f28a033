"""What comes next: `Recommender()` on the protocols of `next_protocol.py`, and what it costs.

`SASREC_PYTHON` names an interpreter that has RecTools with torch, which stay out of this project's
environment.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import latentia as lt
from next_protocol import TARGETS, next_click, next_item
from timing import Absent, header, race, row, run_sections

# A small model of the usual shape for ml-1m: a history of 200, with the softmax loss.
ONE_EPOCH = """
import sys, time, pandas as pd
from rectools.dataset import Dataset
from rectools.models import SASRecModel
rows = pd.read_csv(sys.argv[1], header=0, names=["user_id", "item_id", "datetime"])
data = Dataset.construct(rows.assign(datetime=pd.to_datetime(rows.datetime), weight=1))
model = SASRecModel(epochs=1, n_factors=64, n_heads=1, session_max_len=200, verbose=0)
started = time.perf_counter()
model.fit(data)
print(time.perf_counter() - started)
"""


def quality():
    header("Test figures", "Question and set", "Target", "Recommender", "Fit, s")
    for name, (protocol, arguments, target) in TARGETS.items():
        train, score = protocol(*arguments)
        (seconds,), (model,) = race(lambda train=train: lt.Recommender().fit(train), rounds=1)
        row(name, target, score(model), seconds)


def sasrec():
    if "SASREC_PYTHON" not in os.environ:
        raise Absent("SASREC_PYTHON is not set")
    train = next_item("ml-1m")[0]
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(path := Path(folder, "rows.csv"), index=False)
        command = os.environ["SASREC_PYTHON"], "-c", ONE_EPOCH, path
        epoch = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    users = train.user.unique()
    (ours,), _ = race(lambda: lt.Recommender().fit(train).recommend_next(users), rounds=3)
    header("ml-1m, seconds", "Our fit and all lists", "One epoch of SASRec")
    row(ours, float(epoch.split()[-1]))


def one_list():
    header("Microseconds for five items", "Set", "recommend_next", "recommend_for")
    for name, protocol in ("ml-1m", next_item), ("beauty", next_item), ("diginetica", next_click):
        model = lt.Recommender().fit(train := protocol(name)[0])
        sessions = train.item.to_numpy()[:10_000].reshape(-1, 5).tolist()
        seconds, _ = race(
            lambda m=model, s=sessions: [m.recommend_next(after=clicks) for clicks in s],
            lambda m=model, s=sessions: [m.recommend_for(clicks) for clicks in s],
        )
        row(name, *(1e6 * each / len(sessions) for each in seconds))


if __name__ == "__main__":
    run_sections([quality, sasrec, one_list])
