"""The recall of audiences: python benches/audiences.py [validation | generated | test]

Constants are chosen on `validation` and `generated`. "Plain" sorts the scores of `recommend`.
"""

import warnings

import audience_protocol as protocol
import latentia as lt
import list_protocol
from timing import header, row, run_sections

MODELS = lt.Recommender, lt.EASE, lt.ImplicitMF, lt.Popular


def plain(model, items):
    users = model.user_ids_
    scores = model.recommend(users, len(items), candidates=items).to_pandas()
    return scores.sort_values("score", ascending=False).groupby("item").head(protocol.LENGTH)


def table(title, sets):
    header(title, "Set", "Items", "Recommender, plain", *(kind.__name__ for kind in MODELS))
    for name, (train, test) in sets.items():
        items, score = protocol.judge(train, test)
        models = [kind().fit(train) for kind in MODELS]
        recalls = [protocol.recall(model, train, test) for model in models]
        row(name, len(items), *(f"{x:.3f}" for x in (score(plain(models[0], items)), *recalls)))


def validation():
    sets = {}
    for name in protocol.TARGETS:
        rows = list_protocol.split(name)
        for number in 1, 2, 3:
            sets[f"{name}, cut {number}"] = rows = list_protocol.cut(name, rows[0])
    table("The training rows, cut again and again", sets)


def generated():
    shapes = (5000, 800, 100_000), (20_000, 500, 80_000), (2000, 1500, 200_000)
    rows = {str(shape): list_protocol.generated(*shape, times=True) for shape in shapes}
    table("Generated", {name: list_protocol.cut("online-retail", r) for name, r in rows.items()})


def test():
    table("Test rows", {name: list_protocol.split(name) for name in protocol.TARGETS})


if __name__ == "__main__":
    warnings.simplefilter("ignore", lt.DataWarning)
    run_sections([validation, generated, test])
