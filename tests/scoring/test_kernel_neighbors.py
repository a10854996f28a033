"""The baseline, similarities, nearest neighbours and explanations against the reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import replay
from reference import baseline, knn, koren
from reference.ratings import by_item, by_user, generate, transposed

RATINGS = st.builds(
    generate, st.integers(3, 14), st.integers(3, 14), st.floats(0.2, 0.9), st.integers(0, 2**16)
)
LEVELS = st.sampled_from(replay.LEVELS)
SHRINKAGES = st.sampled_from([100, 3, 0])
DAMPING = (2, 1)
TIE = 1e-4
"""Similarities this close, as a share, may be ordered either way by rounding."""
measures = pytest.mark.parametrize("measure", ["baseline", "pearson", "cosine"])


def similarities(ratings, deviations, measure, shrinkage):
    columns = by_item(deviations if measure == "baseline" else ratings)
    return [[knn.similarity(a, b, measure, shrinkage) for b in columns] for a in columns]


def hangs_on_a_tie(row, among, k):
    ranked = [row[j] for j in knn.nearest(row, among, k + 1)]
    return len(ranked) > k and ranked[k] > ranked[k - 1] * (1 - TIE)


def check_nearest(found, row, itself, k):
    """Of tied neighbours, any will do."""
    expected = knn.nearest(row, [j for j in range(len(row)) if j != itself], k)
    assert len({itself, *found}) == len(found) + 1
    assert [row[j] for j in found] == pytest.approx([row[j] for j in expected], rel=TIE, abs=1e-6)


@given(RATINGS, st.sampled_from([(5, 3), (0.3, 8), (10, 25), (0, 2), 1.5]))
def test_baseline(ratings, damping):
    model = lt.Baseline(baseline_damping=damping).fit(replay.as_ratings(ratings))
    mu, b_user, b_item = baseline.fit(ratings, np.broadcast_to(damping, 2).tolist())
    actual = replay.parameters(model)
    assert actual.mu == pytest.approx(mu)
    assert actual.b_user + actual.b_item == pytest.approx(b_user + b_item, abs=2e-5)
    assert model.predict(0, 2, clip=False) == pytest.approx(mu + b_user[0] + b_item[2], abs=2e-5)


@measures
@pytest.mark.parametrize("kind", [lt.ItemKNN, lt.UserKNN])
@settings(max_examples=20)
@given(RATINGS, st.sampled_from([3, 1, 40]), SHRINKAGES, st.sampled_from([0.1, 0, 1.5]), LEVELS)
def test_knn_predictions(kind, measure, ratings, k, shrinkage, damping, level):
    model = kind(
        neighbors=k,
        similarity=measure,
        shrinkage=shrinkage,
        damping=damping,
        baseline_damping=DAMPING,
    ).fit(replay.as_ratings(ratings))
    mu, b_user, b_item = baseline.fit(ratings, DAMPING)
    flip = transposed if kind is lt.UserKNN else list
    deviations = flip(baseline.deviations(ratings, mu, b_user, b_item))
    table = similarities(flip(ratings), deviations, measure, shrinkage)
    votes = [
        (a, b, sum(term for _, term in knn.contributions(row, rated, k, damping)))
        for a, rated in enumerate(by_user(deviations))
        for b, row in enumerate(table)
        if not hangs_on_a_tie(row, [j for j, _ in rated], k)
    ]
    cases = np.array([(u, i, mu + b_user[u] + b_item[i] + v) for u, i, v in flip(votes)])
    users, items, expected = cases.reshape(-1, 3).T
    # One user's predictions for many items take another path than many users' do.
    with replay.simd_level(level):
        for asked in users >= 0, users == 0:
            actual = model.predict(users[asked], items[asked], clip=False)
            np.testing.assert_allclose(actual, expected[asked], atol=1e-4)


@measures
@pytest.mark.parametrize("kind", [lt.ItemKNN, lt.UserKNN])
def test_a_prediction_has_the_same_bits_whatever_is_asked_with_it(kind, measure):
    """The kernel goes by user, by item or through kept similarities, whichever is least work."""
    model = kind(similarity=measure, neighbors=5).fit(lt.datasets.synthetic(300, 150, 9000))
    users, items = np.meshgrid(model.user_ids_, model.item_ids_, indexing="ij")
    whole = model.predict(users.ravel(), items.ravel(), clip=False).reshape(users.shape)
    scattered = np.arange(0, 300, 7), np.arange(43) * 11 % 60
    for part in (0, slice(None)), (slice(None), -1), scattered, ([3], [4]), (0, slice(None)):
        assert model.predict(users[part], items[part], clip=False).tolist() == whole[part].tolist()


SURPRISE = {
    (lt.ItemKNN, "baseline"): "2.77556 3.96212 3.89674 1.76023 1.80269 3.28011 2.84547 3.98561",
    (lt.ItemKNN, "pearson"): "2.77590 3.98680 3.55350 2.32568 1.75944 3.43602 2.72682 3.89562",
    (lt.ItemKNN, "cosine"): "2.78911 3.97826 3.05238 2.71350 1.78655 3.17429 2.60433 3.76975",
    (lt.UserKNN, "baseline"): "2.81027 3.87125 3.33208 2.77857 2.45452 3.49324 3.71175 3.35689",
    (lt.UserKNN, "pearson"): "2.86520 3.70872 3.55468 2.84395 2.39688 3.57697 3.60469 3.91013",
    (lt.UserKNN, "cosine"): "3.69391 3.27553 3.49696 2.43091 2.36962 3.51988 3.22410 3.91585",
}
"""Surprise 1.1.5's unclipped `KNNBaseline(k=3)`, with `min_support=2`, and baselines by ALS with
`reg_u=5`, `reg_i=3` and 500 epochs. It shrinks only "pearson_baseline", by 100."""


@pytest.mark.parametrize(("kind", "measure"), SURPRISE)
def test_knn_without_damping_is_surprises(kind, measure):
    model = kind(
        neighbors=3,
        similarity=measure,
        shrinkage=100 if measure == "baseline" else 0,
        damping=0,
        baseline_damping=(5, 3),
    ).fit(replay.as_ratings(generate(14, 12, 0.8, 0)))
    actual = model.predict([0, 1, 1, 2, 3, 4, 5, 6], [2, 2, 9, 9, 2, 6, 4, 4], clip=False)
    assert actual == pytest.approx([float(x) for x in SURPRISE[kind, measure].split()], abs=1e-4)


@measures
@settings(max_examples=20)
@given(RATINGS, st.sampled_from([3, 1, 9, 40]), SHRINKAGES, LEVELS)
def test_neighbor_sets(measure, ratings, k, shrinkage, level):
    model = lt.NeighborhoodModel(
        neighbors=k, similarity=measure, shrinkage=shrinkage, baseline_damping=DAMPING, epochs=1
    )
    with replay.simd_level(level):
        model.fit(replay.as_ratings(ratings))
    deviations = baseline.deviations(ratings, *baseline.fit(ratings, DAMPING))
    table = similarities(ratings, deviations, measure, shrinkage)
    for item, found in enumerate(replay.neighbor_sets(model)):
        check_nearest(found, table[item], item, k)


@measures
@settings(max_examples=12)
@given(RATINGS, st.sampled_from([3, 1, 40]), SHRINKAGES)
def test_similar_items_and_users_without_factors(measure, ratings, n, shrinkage):
    model = lt.ItemKNN(similarity=measure, shrinkage=shrinkage, baseline_damping=DAMPING)
    model.fit(replay.as_ratings(ratings))
    deviations = baseline.deviations(ratings, *baseline.fit(ratings, DAMPING))
    for similar, flip in (model.similar_items, list), (model.similar_users, transposed):
        table = similarities(flip(ratings), flip(deviations), measure, shrinkage)
        result = similar(range(len(table)), n)
        for query, row in enumerate(table):
            own = result.users == query
            check_nearest(result.items[own].tolist(), row, query, n)
            assert result.scores[own] == pytest.approx(np.take(row, result.items[own]), abs=1e-4)


def test_uncorrelated_items_are_not_neighbors_however_far_from_the_mean():
    """Pearson's correlation of these two is exactly zero, wherever the other ratings lie."""
    pairs = [(4.5, 5), (5, 5), (4.5, 4.5), (5, 4.5)]
    ratings = [(u, i, r) for u, pair in enumerate(pairs) for i, r in enumerate(pair)]
    for others in range(1, 40):
        ratings.append((3 + others, 2, 1))
        model = lt.ItemKNN(similarity="pearson").fit(replay.as_ratings(ratings))
        assert len(model.similar_items(0)) == 0, f"with {others} other ratings"


def check_explanation(model, ratings, user, item, terms):
    """`terms` are the reference's, unless a tie leaves them open."""
    explanation = model.explain(user, item)
    total = explanation.base + explanation.contributions.sum()
    assert total == pytest.approx(model.predict(user, item, clip=False), abs=1e-5)
    assert (np.diff(explanation.contributions) <= 0).all()
    rated = dict(by_user(ratings)[user])
    assert explanation.ratings.tolist() == [rated[j] for j in explanation.items]
    if terms is not None:
        actual = dict(zip(explanation.items.tolist(), explanation.contributions, strict=True))
        none = dict.fromkeys(rated, 0)
        assert none | actual == pytest.approx(none | dict(terms), abs=1e-4)


@measures
@settings(max_examples=10)
@given(RATINGS, st.sampled_from([2, 40]), st.sampled_from([0.1, 0]))
def test_explaining_item_knn(measure, ratings, k, damping):
    model = lt.ItemKNN(
        neighbors=k, similarity=measure, shrinkage=3, damping=damping, baseline_damping=DAMPING
    ).fit(replay.as_ratings(ratings))
    deviations = baseline.deviations(ratings, *baseline.fit(ratings, DAMPING))
    rated = by_user(deviations)[1]
    for item, row in enumerate(similarities(ratings, deviations, measure, 3)):
        tied = hangs_on_a_tie(row, [j for j, _ in rated], k)
        terms = None if tied else knn.contributions(row, rated, k, damping)
        check_explanation(model, ratings, 1, item, terms)


@pytest.mark.parametrize("kind", [lt.NeighborhoodModel, lt.IntegratedModel])
@settings(max_examples=10)
@given(RATINGS, st.sampled_from([9, 2]))
def test_explaining_learned_weights(kind, ratings, k):
    model = kind(
        neighbors=k, baseline_damping=DAMPING, epochs=5, learning_rate=0.03, regularization=0.02
    ).fit(replay.as_ratings(ratings))
    deviations = baseline.deviations(ratings, *baseline.fit(ratings, DAMPING))
    m = replay.parameters(model)
    fixed = koren.Fixed(by_user(deviations), replay.neighbor_sets(model))
    for item in range(len(m.q)):
        terms = koren.contributions(m, fixed, 1, item)  # Factors add parts of their own.
        check_explanation(model, ratings, 1, item, None if m.q[0] else terms)


@measures
def test_one_user_who_rated_everything_counts_as_any_other(measure):
    """Their column is so long that only its entries that matter are looked up."""
    ratings = [*generate(6, 70, 0.05, 1), *((6, i, 1 + i * i % 5) for i in range(70))]
    model = lt.ItemKNN(similarity=measure, shrinkage=3, baseline_damping=DAMPING)
    found = model.fit(replay.as_ratings(ratings)).similar_items(range(70), 69)
    deviations = baseline.deviations(ratings, *baseline.fit(ratings, DAMPING))
    expected, actual = np.array(similarities(ratings, deviations, measure, 3)), np.zeros((70, 70))
    np.fill_diagonal(expected, 0)
    actual[found.users, found.items] = found.scores
    assert len(found) > 20
    np.testing.assert_allclose(actual, expected.clip(0), atol=1e-5)


def test_many_lists_in_blocks_have_the_bits_of_single_predictions(monkeypatch):
    monkeypatch.setattr("latentia.scoring.neighbors._LARGEST_TABLE", 3000)
    monkeypatch.setattr("latentia.scoring.neighbors._LISTS_AT_ONCE", 70)
    model = lt.ItemKNN(neighbors=5).fit(lt.datasets.synthetic(150, 120, 4000))
    users, items = model.user_ids_, model.item_ids_
    scores = model.predict(users.repeat(len(items)), np.tile(items, len(users)), clip=False)
    best = np.argsort(-scores.reshape(len(users), -1), kind="stable")[:, :7]
    found = model.recommend(users, 7, include_seen=True)
    assert found.items.tolist() == items[best].ravel().tolist()
    assert found.scores.tolist() == model.predict(found.users, found.items).tolist()
