"""`Recommender`'s terms for what comes next, and the mix that each question gets."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pandas as pd
import pytest

import latentia as lt
import list_protocol
import next_protocol
import replay
from latentia import kernels
from latentia.blend import defaults
from latentia.blend.terms import again, factors, following, latest, neighbors, together
from latentia.data.sparse import Sparse
from latentia.models.base.serving import state
from reference import sequences as reference

ITEMS = 14


def shoppers(seed, sizes, users=25):
    """Each user's (item, time), in baskets, with repeats."""
    random = np.random.default_rng(seed)
    return [
        [
            (int(item), time)
            for time in range(random.integers(1, 9))
            for item in random.choice(ITEMS, random.integers(*sizes), replace=False)
        ]
        for _ in range(users)
    ]


def interactions(sequences):
    """The latest baskets come first, so that only the times tell the order."""
    rows = [(user, item, 1, time) for user, own in enumerate(sequences) for item, time in own]
    return lt.Interactions(*zip(*sorted(rows, key=lambda row: -row[3]), strict=True))


def dense(matrix):
    rows, result = matrix.by_source, np.zeros((ITEMS, ITEMS))
    result[rows.rows(), rows.columns] = rows.values
    return result


def all_pairs(users):
    return Sparse.of_lists(np.tile(np.arange(ITEMS, dtype=np.uint32), (users, 1)))


@pytest.mark.parametrize(("seed", "has_baskets"), [(0, True), (1, True), (2, False)])
def test_each_fade_of_each_term_scores_as_the_reference_does(seed, has_baskets, monkeypatch):
    monkeypatch.setattr(defaults, "FORWARD_NEGLIGIBLE", 0)
    monkeypatch.setattr("latentia.training.ease.defaults.NEGLIGIBLE_WEIGHT", 0)
    sequences = shoppers(seed, (2, 6) if has_baskets else (1, 4))
    blend = state(lt.Recommender().fit(interactions(sequences))).scorer
    counts = [sum(item in dict(own) for own in sequences) for item in range(ITEMS)]
    penalty = 15 * sqrt(sqrt(np.mean(np.square(counts))))
    forward = reference.forward(sequences, 20, penalty, ITEMS, has_baskets)
    baskets = pd.DataFrame([(u, *e) for u, own in enumerate(sequences) for e in own])
    as_users = lt.Interactions(10 * baskets[0] + baskets[2], baskets[1])
    base = lt.EASE().fit(as_users).settings_["regularization"]
    matrices = {
        following.ForwardTerm: forward,
        following.BackwardTerm: reference.backward(forward, counts, penalty),
        together.TogetherTerm: reference.together(sequences, 0.12 * base, ITEMS),
        again.AgainTerm: None,
        latest.LatestNeighborTerm: dense(blend.term(neighbors.NeighborTerm).scorer.matrix),
        latest.LatestFactorTerm: reference.folded(blend.item_factors.factors.tolist(), 0.3),
    }
    users = np.arange(len(sequences), dtype=np.uint32)
    if not has_baskets:
        del matrices[together.TogetherTerm]
    for kind, matrix in matrices.items():
        for fade in (term := blend.term(kind)).fades:
            weights = (
                reference.again(sequences, fade.rate_power, ITEMS) if matrix is None else matrix
            )
            expected = [
                sum((x * np.array(weights[j]) for j, x in own.items()), np.zeros(ITEMS))
                for own in (reference.faded(events, fade) for events in sequences)
            ]
            forms = replace(blend, mix=blend.mix | {fade.name: 2}).forms(users, 1, [term])
            actual = kernels.personal_scores(forms, all_pairs(len(users)), 1)
            assert actual == pytest.approx(2 * np.ravel(expected), rel=1e-3, abs=1e-5), fade


def test_the_factors_are_brought_to_the_size_of_the_neighbours():
    model = lt.Recommender().fit(list_protocol.generated(150, 60, 2000))
    blend = state(model).scorer
    seen = blend.histories.pairs.rows
    unseen = [
        np.setdiff1d(np.arange(60, dtype="u4"), own)
        for own in np.split(seen.columns, seen.starts[1:-1])
    ]
    scores = [
        [part.score(np.full(len(own), u, "u4"), own, 1).tolist() for u, own in enumerate(unseen)]
        for part in (
            blend.term(neighbors.NeighborTerm).scorer,
            blend.term(factors.FactorTerm).scorer,
        )
    ]
    assert blend.term(factors.FactorTerm).balance == pytest.approx(
        reference.balance(*scores, 20), rel=1e-4
    )


@pytest.mark.parametrize("level", replay.LEVELS)
def test_the_likelihood_and_its_slopes_are_the_references(level):
    random, lengths = np.random.default_rng(0), [5, 1, 19, 8] * 20
    inputs = random.normal(0.3, 1, (4, sum(lengths))).astype("f4")
    inputs[2] = np.abs(inputs[2]) + 0.1
    shares = np.concatenate([random.dirichlet(np.ones(n)) for n in lengths])
    shortlists = Sparse(np.cumsum([0, *lengths]), np.zeros(len(shares), "u4"), shares.astype("f4"))
    rows = [(x[:2], x[2], x[3:], share) for x, share in zip(inputs.T.tolist(), shares, strict=True)]
    cases = [rows[a : a + n] for a, n in zip(shortlists.starts, lengths, strict=False)]

    def expected(x):
        a, b, popularity, _, temperature = np.exp(x)
        return reference.log_likelihood(cases, (a, b), popularity, x[3:4], temperature)

    x = np.array([0.2, -0.5, -1, 0.4, 0.3])
    settings = np.array([*np.exp(x[:3]), x[3]], "f4")
    with replay.simd_level(level):
        one, two = (
            kernels.mix_likelihood(shortlists, inputs, settings, 2, 1, np.exp(x[4]), n)
            for n in (1, 2)
        )
    slopes = [(expected(x + step) - expected(x - step)) / 2e-6 for step in 1e-6 * np.eye(5)]
    assert one[:6] == pytest.approx([expected(x), *slopes], rel=1e-3)
    assert one.tolist() == two.tolist()
    # Scaling all three weights alike changes no chance, and every other direction does.
    sizes, axes = np.linalg.eigh(one[6:].reshape(5, 5))
    assert np.abs(axes[:, 0]) == pytest.approx(np.array([1, 1, 1, 0, 0]) / sqrt(3), abs=1e-4)
    assert abs(sizes[0]) < 1e-4 < sizes[1]


def shop(seed=0, users=600):
    """People go up a ladder of 60 items, buy each with its twin, and return to a staple."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        at, staple, start = random.integers(60), 200 + random.integers(20), random.integers(100)
        for step in range(random.integers(3, 9)):
            basket = (at + step) % 60, 100 + (at + step) % 60, staple, 300 + random.integers(50)
            rows += [(user, item, start + step) for item in random.permutation(basket)]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


@pytest.fixture(scope="module")
def model():
    return lt.Recommender().fit(shop())


def test_each_question_gets_its_own_answer(model):
    own = shop().query("user == 0").item
    assert model.recommend(0, 1, only_seen=True).items.tolist() == [own.mode()[0]]
    assert model.recommend_for([30], 1).items.tolist() == [130]
    after = pd.DataFrame(
        {"user": "ann", "item": [29, 129, 205, 30, 130, 205], "time": [1] * 3 + [2] * 3}
    )
    assert set(model.recommend_next(after=after, n=3, include_seen=True).items) == {31, 131, 205}


def test_an_update_counts_at_once_as_a_session_does():
    model = lt.Recommender().fit(shop())
    rows = pd.DataFrame({"user": 0, "item": [40, 140, 41, 141], "time": [200, 200, 201, 201]})
    before = model.recommend_next(after=rows, n=2).items.tolist()
    assert set(model.update(rows).recommend_next(0, n=2).items) == set(before) == {42, 142}
    model.update(pd.DataFrame({"user": 0, "item": 999, "time": range(202, 208)}))
    assert 999 in model.recommend_next(0, n=3, include_seen=True).items


@pytest.mark.parametrize("call", ["recommend", "recommend_next"])
@pytest.mark.parametrize("seen", [False, True])
def test_lists_are_exact_for_every_question(model, call, seen):
    users, ask = range(-1, 40), getattr(model, call)
    expected = ask(users, include_seen=seen, candidates=dict.fromkeys(users, model.item_ids_))
    assert ask(users, include_seen=seen).to_arrow().equals(expected.to_arrow())


def test_explanations_add_up_to_the_scores_of_their_question(model):
    for found, user, is_next in [
        (model.recommend_next(3), 3, True),
        (model.recommend_next(after=[5, 6]), [5, 6], True),
        (model.recommend_for([5, 6]), [5, 6], False),
        (model.recommend(3, only_seen=True), 3, False),
    ]:
        why = model.explain(user, found.items[0], next=is_next)
        assert why.base + why.contributions.sum() == pytest.approx(found.scores[0])
        assert why.contributions.sum() > 0.5 * found.scores[0]


def test_a_file_threads_and_forgetting_keep_every_question(model, tmp_path):
    def lists(model):
        asked = (
            model.recommend_next([1, 2]),
            model.recommend_for([7]),
            model.recommend(1, only_seen=True),
        )
        return [list(each) for each in asked]

    model.save(tmp_path / "model")
    assert lists(loaded := lt.load(tmp_path / "model")) == lists(model)
    assert lists(lt.Recommender(threads=1).fit(shop())) == lists(model)
    assert loaded.forget(items=[0, 1]).recommend_for([30], 1).items.tolist() == [130]


def test_a_refunded_item_is_not_one_to_buy_again():
    model = lt.Recommender().fit(shop())
    model.update(lt.Interactions(["ann"] * 12, [7, 219] * 6, times=np.arange(200, 206).repeat(2)))
    assert 219 in model.recommend_next("ann", 3, include_seen=True).items
    model.update(lt.Interactions(["ann"], [219], [-100], times=[206]))
    assert 219 not in model.recommend_next("ann", 3, include_seen=True).items


def test_terms_that_the_data_cannot_feed_are_left_out():
    def fades(rows):
        terms = state(lt.Recommender().fit(rows)).scorer.terms
        return {term.weight_names[0] for term in terms if term.weight_names}

    rows = list_protocol.generated(300, 100, 3000, times=True)
    assert fades(rows.drop(columns="time")) == set()
    assert fades(rows) == {"forward", "backward", "latest_neighbors", "latest_factors"}
    assert fades(shop()) == fades(rows) | {"together", "again_soon"}


@pytest.mark.parametrize("pairs", [60, 5000])
def test_one_account_that_repeats_two_items_does_not_link_them(pairs):
    bot = pd.DataFrame(
        {"user": -1, "item": [30, 7] * pairs, "time": np.linspace(0, 100, 2 * pairs)}
    )
    attacked = lt.Recommender().fit(pd.concat([shop(), bot]))
    assert 7 not in attacked.recommend_next(after=[29, 30], n=2).items


@pytest.mark.usefixtures("data")
def test_the_weights_do_not_swing_with_the_date():
    rows = list_protocol.split("online-retail")[0]
    cuts = (rows[rows.time <= rows.time.max() - days * 86_400] for days in (0, 3, 7))
    chosen = pd.DataFrame(lt.Recommender().fit(each).settings_ for each in cuts)
    assert chosen.popularity.max() < 3 * chosen.popularity.min()
    assert np.ptp(chosen.factor_share) < 0.25


@pytest.mark.usefixtures("data")
@pytest.mark.filterwarnings("ignore:.*unknown to the model")
@pytest.mark.parametrize(
    "name",
    ["item beauty", "item ml-100k", "basket online-retail", "cart of 3", "again online-retail"],
)
def test_defaults_come_within_one_percent_of_their_targets(name):
    protocol, arguments, target = next_protocol.TARGETS[name]
    train, score = protocol(*arguments)
    assert score(lt.Recommender().fit(train)) >= 0.99 * target
