"""Defaults against `Baseline` and a search by hand: python benches/defaults.py FIRST LAST [MODEL]

FIRST and LAST are seeds of `problems.py`. The search is slow, so its results are kept in the file
that LATENTIA_SEARCHED names, if any.
"""

import json
import os
import sys
from itertools import product
from pathlib import Path

import numpy as np

import latentia as lt
from latentia.models import MODELS
from problems import describe
from timing import header, row


def error(model, train, test):
    return lt.evaluate(model.set_params(threads=1).fit(train), test).rmse


def searched(train, test):
    """The test error of the `BiasedMF` in a grid that does best on a cut of the training rows."""
    part, held = lt.train_test_split(train, 0.15)
    dampings = product((0.3, 3, 30), repeat=2)
    damping = min(dampings, key=lambda pair: error(lt.Baseline(baseline_damping=pair), part, held))
    grid = [
        lt.BiasedMF(
            factors=factors,
            epochs=epochs,
            regularization=lt.ByCount(0.04, 3) * (strength * train.values.std()),
            bias_regularization=tuple(lt.ByCount(0, each * min(1, strength)) for each in damping),
        )
        for factors, epochs, strength in product((4, 16, 64), (30, 200), (3, 1, 0.3, 0.1, 0.02))
    ]
    return error(min(grid, key=lambda model: error(model, part, held)), train, test)


def main(first, last, *names):
    names, ratios = names or ("BiasedMF", "SVDpp"), []
    path = Path(name) if (name := os.environ.get("LATENTIA_SEARCHED")) else None
    known = json.loads(path.read_text()) if path and path.exists() else {}
    columns = [f"{name} / Baseline" for name in names] + [f"{names[0]} / searched"]
    header("Ratios of test RMSE", "Problem", *columns)
    for problem in map(describe, range(int(first), int(last) + 1)):
        train, test = problem.split()
        if str(problem) not in known:
            known[str(problem)] = searched(train, test)
            if path:
                path.write_text(json.dumps(known))
        errors = np.array([error(MODELS[name](), train, test) for name in names])
        baseline = error(lt.Baseline(), train, test)
        ratios.append([*errors / baseline, errors[0] / known[str(problem)]])
        row(problem, *(f"{ratio:.3f}" for ratio in ratios[-1]))
    for label, share in ("Median", 0.5), ("Nine in ten", 0.9), ("Worst", 1):
        row(label, *(f"{ratio:.3f}" for ratio in np.quantile(ratios, share, 0, method="higher")))


if __name__ == "__main__":
    main(*sys.argv[1:])
