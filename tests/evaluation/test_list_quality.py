"""`evaluate_ranking` against its definition, worked out in sets and lists."""

from collections import Counter
from math import log2

import numpy as np
import pytest

import latentia as lt
from cases import EVERY, LIST_MODELS, T, each, quick, ratings, rows
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN
from latentia.training.trials.list_quality import ndcg

pytestmark = pytest.mark.filterwarnings("ignore:the model was trained on")


def problem():
    """The test rows have training pairs, a new user and a new item among them."""
    train, test = lt.train_test_split(lt.datasets.synthetic(60, 40, 900), 0.3)
    return train, ratings([*rows(test), *rows(train)[:50], (999, 3, 5), (3, 999, 5)])


def choices(data):
    return lt.Interactions(data.users, data.items)


def by_definition(model, train, test, least, n=5, **filters):
    seen = set() if filters.get("include_seen") else {row[:2] for row in rows(train)}
    wanted = {}
    for user, item, value in rows(test):
        if user in train.users and (user, item) not in seen and value >= least:
            wanted.setdefault(user, set()).add(item)
    figures = []
    for user, items in wanted.items():
        listed = model.recommend([user], n, **filters).items.tolist()
        gains = [1 / log2(place + 2) for place, item in enumerate(listed) if item in items]
        ideal = sum(1 / log2(place + 2) for place in range(min(n, len(items))))
        figures.append((len(gains) / n, len(gains) / len(items), sum(gains) / ideal))
    return pytest.approx((*np.mean(figures, axis=0), len(wanted)))


def figures(result):
    return result.precision, result.recall, result.ndcg, result.users


def test_ndcg_of_codes_by_hand():
    owners, items = np.array([[0, 0, 1], [1, UNKNOWN, 2]], np.uint32)
    relevant = Sparse.group(owners, items, np.zeros(3), 3, 1)
    lists, second = np.array([[UNKNOWN, 1], [2, 1], [1, 2]], np.uint32), 1 / log2(3)
    assert ndcg(lists, relevant, 10) == pytest.approx([second / (1 + second), 1, 0])
    assert ndcg(lists, relevant, 1).tolist() == [0, 1, 0]


@each(EVERY)
def test_a_model_of_ratings_follows_the_definition(kind):
    train, test = problem()
    model = quick(kind).fit(train)
    with pytest.warns(lt.DataWarning, match="trained on 50 of"):
        result = lt.evaluate_ranking(model, test, 5)
    assert figures(result) == by_definition(model, train, test, train.values.mean())
    assert result.trained_on == 50
    result = lt.evaluate_ranking(model, choices(test), 5)
    assert figures(result) == by_definition(model, train, test, 0)


@each(LIST_MODELS)
def test_a_model_of_interactions_follows_the_definition(kind):
    train, test = problem()
    model = quick(kind).fit(choices(train))
    for given, threshold in (choices(test), None), (test, None), (test, 4):
        result = lt.evaluate_ranking(model, given, 5, threshold)
        assert figures(result) == by_definition(model, train, test, threshold or 0)
        assert result.threshold == threshold


class MostRated:
    """Ties go to the lower id."""

    def __init__(self, train):
        self.counts, self.seen = Counter(train.items.tolist()), {row[:2] for row in rows(train)}

    def recommend(self, users, n, candidates=None, exclude=(), min_ratings=1, include_seen=False):
        def own(items):
            return items[users[0]] if isinstance(items, dict) else items

        items = set(own(candidates or list(self.counts))) - set(own(exclude))
        items = [i for i in items if include_seen or (users[0], i) not in self.seen]
        items = [i for i in items if self.counts[i] >= min_ratings]
        listed = sorted(items, key=lambda item: (-self.counts[item], item))[:n]
        return type("Listed", (), {"items": np.array(listed)})


OWN = {user: list(range(user % 3, 40, 3)) for user in range(61)}
FILTERS = [{}, {"candidates": [4, 9, 30]}, {"candidates": OWN}, {"exclude": list(range(20))}]
FILTERS += [{"exclude": OWN, "min_ratings": 12}, {"include_seen": True}]


@pytest.mark.parametrize("filters", FILTERS, ids=lambda filters: " ".join(filters))
def test_filters_apply_to_the_models_lists_and_to_the_popular_ones(filters):
    train, test = problem()
    model = quick(lt.BiasedMF).fit(train)
    result = lt.evaluate_ranking(model, test, 5, 4, **filters)
    assert figures(result) == by_definition(model, train, test, 4, **filters)
    assert figures(result.popular) == by_definition(MostRated(train), train, test, 4, **filters)


def test_what_has_no_meaning_is_refused():
    model = lt.Baseline().fit(ratings(T))
    with pytest.raises(lt.DataError, match="trained on every test pair"):
        lt.evaluate_ranking(model, ratings(T))
    with pytest.raises(lt.DataError, match="no test user"):
        lt.evaluate_ranking(model, ratings([(9, 10, 5)]))
    with pytest.raises(lt.DataError, match="threshold is for ratings"):
        lt.evaluate_ranking(model, lt.Interactions([1], [13]), threshold=1)


def test_rows_that_cannot_be_judged_are_pointed_out():
    model = lt.Baseline().fit(ratings(T))
    with pytest.warns(lt.DataWarning, match="50% of the test rows"):
        assert lt.evaluate_ranking(model, ratings([(9, 10, 5), (1, 13, 5)])).users == 1
    with pytest.warns(lt.DataWarning, match="no rating column"):
        assert lt.evaluate_ranking(model, {"user": [1], "item": [13], "x": [1]}).recall == 1
