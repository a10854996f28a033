"""A small update patches a model and copies none of its large arrays, which changes no answer."""

import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import latentia as lt
from cases import EVERY, each, medium, quick


def timed(users, items, count, text=False):
    some = lt.datasets.synthetic(users, items, count)
    names = [f"item {item}" for item in some.items] if text else some.items
    return lt.Ratings(some.users, names, some.values, np.arange(count))


def answers(model, user, item):
    users, items = [user, 3, "stranger"], [item, model.item_ids_[0], model.item_ids_[-1]]
    found = [
        model.recommend(user),
        model.recommend(model.user_ids_, 5, include_seen=True),
        model.recommend(users, candidates=items, include_seen=True),
        model.recommend(users, exclude=items, min_ratings=3),
        model.recommend_for({item: 5}),
        model.similar_items(items),
        model.similar_users(user),
    ]
    predicted = model.predict(users, items).tolist() if isinstance(model, lt.RatingModel) else None
    return [(each.items.tolist(), each.scores.tolist()) for each in found], predicted


@each(EVERY)
@pytest.mark.parametrize("text", [False, True])
def test_a_patched_model_answers_as_its_whole_copy_does(kind, text):
    """So many updates come that every patch is worked in at least once."""
    data, random = timed(60, 90, 700, text), np.random.default_rng(0)
    model = quick(kind, epochs=2).fit(data)
    whole = pickle.loads(pickle.dumps(model))
    for step in range(60):
        user = int(random.integers(70))
        item = random.choice(data.items) if step % 3 else f"new {step}" if text else 100 + step
        for twin in model, whole:
            twin.update(lt.Ratings([user], [item], [1 + step % 5], [700 + step]))
        whole = pickle.loads(pickle.dumps(whole))
        if step % 14 == 3:
            assert answers(model, user, item) == answers(whole, user, item)


@each([lt.BiasedMF, lt.SVDpp, lt.BayesianMF, lt.ImplicitMF, lt.EASE, lt.Popular, lt.Recommender])
def test_an_update_allocates_nothing_that_grows_with_the_catalogue(kind):
    items = np.arange(40_000)
    data = lt.Ratings(items % 8000, items, items % 5, items)
    model = kind(**{name: 2 for name in ("epochs", "factors") if name in kind().get_params()})
    model.fit(data).update(lt.Ratings([0], [1], [4]))
    tracemalloc.start()
    try:
        for user, item in (1, 2), (2, 50_000), (9000, 3):
            model.update(lt.Ratings([user], [item], [4]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(items)  # Which one copy of the counts would take.


@each([lt.BiasedMF, lt.Recommender, lt.Popular])
def test_what_an_updated_copy_caches_changes_no_answer_of_the_original(kind):
    train = medium()[0]
    model, untouched = (quick(kind).fit(train) for _ in range(2))
    rarest = model.item_ids_[np.bincount(train.item_side.codes).argmin()]
    later = copy.copy(model).update(lt.Ratings(["new", "newer"], [rarest] * 2, [5, 5]))
    lists = [
        [list(each.similar_items(each.item_ids_[:9], 200)), list(each.recommend(0, 200))]
        for each in (later, model, untouched)
    ]
    assert lists[0] != lists[1] == lists[2]
