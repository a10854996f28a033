"""Lists against a sort of all scores."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import replay
from reference.ratings import generate

SEEDS = st.integers(0, 2**16)
LEVELS = st.sampled_from(replay.LEVELS)
ASKED = st.sampled_from([1, 5, 6, 7, 13, 95, 96, 97, 103, 192, 200]) | st.integers(1, 200)
"""Users are scored in groups of 6 and in tiles of 96."""
QUICK = {"epochs": 2, "learning_rate": 0.02, "regularization": 0.1}
MODELS = {
    lt.Baseline: {},
    lt.BiasedMF: QUICK | {"factors": 5, "init_scale": 0.5},
    lt.SVDpp: QUICK | {"factors": 9, "init_scale": 0.5},
    lt.BayesianMF: {"factors": 2, "epochs": 3},
    lt.ItemKNN: {"neighbors": 3},
    lt.UserKNN: {"neighbors": 3},
    lt.NeighborhoodModel: QUICK | {"neighbors": 5},
    lt.IntegratedModel: QUICK | {"neighbors": 5, "factors": 3},
}


def filters(items):
    """Item 0 is always known; two of the ids never are."""
    some = st.lists(st.integers(0, items + 1), max_size=items + 2)
    optional = {
        "candidates": some.map(lambda drawn: [*drawn, 0]),
        "exclude": some,
        "min_ratings": st.integers(0, 6),
        "include_seen": st.booleans(),
    }
    return st.fixed_dictionaries({"n": st.sampled_from([3, 1, 10, 17, 500])}, optional=optional)


def check(model, ratings, users, n, **options):
    counts, seen = Counter(i for _, i, _ in ratings), {(u, i) for u, i, _ in ratings}
    items = [
        i
        for i in model.item_ids_.tolist()
        if i in options.get("candidates", [i])
        and i not in options.get("exclude", [])
        and counts[i] >= options.get("min_ratings", 1)
    ]
    pairs = np.repeat(users, len(items)), np.tile(np.array(items, int), len(users))
    table = model.predict(*pairs, clip=False).reshape(len(users), len(items))
    (low, high), expected = model.settings_["scale"], []
    for u, scores in zip(users, table.tolist(), strict=True):
        scored = zip(items, scores, strict=True)
        left = [(i, s) for i, s in scored if options.get("include_seen") or (u, i) not in seen]
        best = sorted(left, key=lambda pair: -pair[1])[:n]
        expected += [(u, i, min(max(s, low), high), rank) for rank, (i, s) in enumerate(best, 1)]
    found = model.recommend(users, n, **options)
    columns = found.users, found.items, found.scores, found.ranks
    assert list(zip(*(column.tolist() for column in columns), strict=True)) == expected


def planted(random, rows, factors, style):
    """Biases and factors. Lengths vary, so that bounds on them skip some items and not others."""
    if style == "whole":
        values = random.integers(-1, 2, (rows, factors + 1))
    else:
        values = random.normal(size=(rows, factors + 1)) * random.lognormal(size=(rows, 1))
        values = values[random.integers(max(rows // 3, 1), size=rows)]
    if style == "nearly equal":
        values = values[0] * (1 + 1e-7 * random.integers(-3, 4, values.shape))
    return values[:, 0], values[:, 1:]


def planted_model(ratings, factors, style, seed, threads=1):
    model = lt.BiasedMF(**QUICK, factors=factors, threads=threads).fit(replay.as_ratings(ratings))
    random = np.random.default_rng(seed)
    for kind, ids in ("users", model.user_ids_), ("items", model.item_ids_):
        replay.plant(model, kind, *planted(random, len(ids), factors, style))
    return model


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=15)
@given(st.data(), st.integers(1, 20), st.integers(1, 40), ASKED, SEEDS, LEVELS)
def test_trained_models(kind, data, users, items, asked, seed, level):
    ratings = generate(users, items, 0.25, seed)
    model = kind(**MODELS[kind]).fit(replay.as_ratings(ratings))
    with_strangers = np.random.default_rng(seed).integers(users + 2, size=asked).tolist()
    with replay.simd_level(level):
        check(model, ratings, with_strangers, **data.draw(filters(items)))


@pytest.mark.parametrize("style", ["whole", "repeated", "nearly equal"])
@given(st.data(), ASKED, st.integers(1, 150), st.sampled_from(replay.FACTORS), SEEDS, LEVELS)
def test_ties_and_near_ties(style, data, users, items, factors, seed, level):
    ratings = generate(users, items, 0.05, seed)
    model = planted_model(ratings, factors, style, seed)
    with_strangers = np.random.default_rng(seed).permutation(users + 2)[:users].tolist()
    with replay.simd_level(level):
        check(model, ratings, with_strangers, **data.draw(filters(items)))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_job_large_enough_for_threads(threads):
    ratings = generate(200, 700, 0.02, 0)
    model = planted_model(ratings, 61, "repeated", 0, threads)
    check(model, ratings, list(range(200)), 10, min_ratings=3)


@pytest.mark.parametrize("kind", [lt.RegularizedMF, lt.PMF])
def test_without_biases_a_stranger_is_the_average_user(kind):
    ratings = generate(15, 40, 0.3, 0)
    model = kind(**QUICK, factors=5, init_scale=0.5, scale=(-99, 99))
    model.fit(replay.as_ratings(ratings))
    table = [model.predict(u, model.item_ids_, clip=False) for u in model.user_ids_]
    average, found = np.mean(table, 0), model.recommend(999, 7)
    best = np.argsort(-average)[:7]
    assert found.items.tolist() == model.item_ids_[best].tolist()
    assert found.scores == pytest.approx(average[best], abs=1e-5)


@pytest.mark.parametrize("kind", [lt.BiasedMF, lt.RegularizedMF])
@settings(max_examples=20)
@given(st.integers(3, 30), st.integers(3, 110), st.sampled_from([5, 1, 200]), SEEDS, LEVELS)
def test_similar_items_and_users(kind, users, items, n, seed, level):
    ratings = generate(users, items, 0.3, seed)
    model = kind(**QUICK, factors=11, init_scale=0.3).fit(replay.as_ratings(ratings))
    m = replay.parameters(model)
    for side, (similar, rows) in enumerate(
        [(model.similar_users, m.p), (model.similar_items, m.q)]
    ):
        # Without an offset, all rows share a direction that says nothing of taste.
        rows = np.array(rows) - (np.mean(rows, 0) if kind is lt.RegularizedMF else 0)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        counts = np.bincount([rating[side] for rating in ratings])
        table = rows @ rows.T * counts / (counts + replay.SUPPORT)
        np.fill_diagonal(table, -np.inf)
        with replay.simd_level(level):
            found = similar(range(len(rows)), n)
        best = -np.sort(-table)[:, : min(n, len(rows) - 1)]
        np.testing.assert_allclose(found.scores, best.ravel(), atol=1e-5)
        np.testing.assert_allclose(found.scores, table[found.users, found.items], atol=1e-5)
        assert len(set(zip(found.users, found.items, strict=True))) == len(found)
