"""`Recommender` and `Popular`: their scores against the reference, and what they choose."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
import list_protocol
import replay
from cases import T, medium, ratings
from latentia.blend.terms.factors import FactorTerm
from latentia.models.base.serving import state
from reference import blend
from reference.ratings import generate

MIXES = st.fixed_dictionaries(
    {
        "factor_share": st.sampled_from([0.3, 0, 1]),
        "popularity": st.sampled_from([2, 50]),
        "novelty": st.sampled_from([0.2, 0, -0.3]),
        "liking": st.sampled_from([0.7, 0, 3]),
        "recency": st.sampled_from([0.8, 0]),
        "trend": st.sampled_from([0.6, 0, 2]),
    }
)
SEEDS = st.integers(0, 2**16)


def timed_rows(users, items, seed):
    random = np.random.default_rng(seed)
    return [(*row, int(random.integers(40))) for row in generate(users, items, 0.3, seed)]


def table(model, users):
    """Every score, by user and item."""
    found = model.recommend(users, len(model.item_ids_), include_seen=True)
    scores = np.full((len(users), len(model.item_ids_)), np.nan)
    scores[np.searchsorted(users, found.users), found.items] = found.scores
    return scores


@settings(max_examples=15)
@given(MIXES, SEEDS)
def test_scores_are_the_references_mix_of_the_other_models(mix, seed):
    rows, users = timed_rows(9, 21, seed), np.arange(9)
    data = ratings(rows)
    with patch.multiple("latentia.blend.defaults", PENALTY_SHARE=1, FACTOR_PENALTY_SHARE=1):
        model = lt.Recommender(**mix).fit(data)
    with patch("latentia.training.ease.defaults.DISCOUNT", 0):
        ease = lt.EASE().fit(ratings([row[:3] for row in rows]))
    factors = table(lt.ImplicitMF().fit(data), users)
    biased, counts, trends = lt.BiasedMF().fit(data), blend.counts(rows, 21), blend.trends(rows, 21)
    balance, actual = state(model).scorer.term(FactorTerm).balance, table(model, users)
    for user in 0, 8:
        shares = blend.recencies([row for row in rows if row[0] == user], mix["recency"])
        for item in range(21):
            why = ease.explain(user, item)
            neighbors = sum(
                shares[j] * part for j, part in zip(why.items, why.contributions, strict=True)
            )
            like = blend.like(
                biased.predict(user, item, clip=False), data.values.mean(), data.values.std()
            )
            of_item = counts[item] / len(rows), counts[item], trends[item]
            expected = blend.score(neighbors, balance * factors[user, item], *of_item, like, mix)
            assert actual[user, item] == pytest.approx(expected, rel=2e-3)


@settings(max_examples=25)
@given(
    MIXES,
    st.integers(1, 40),
    st.integers(2, 90),
    st.integers(1, 12),
    SEEDS,
    st.sampled_from(replay.LEVELS),
)
def test_lists_are_a_sort_of_the_scores_of_all_pairs(mix, users, items, n, seed, level):
    rows = [*timed_rows(users, items, seed), (users, 0, 1, 50), (users, 1, 5, 51)]
    model, asked = lt.Recommender(**mix).fit(ratings(rows)), range(users + 2)
    with replay.simd_level(level):
        found = model.recommend(asked, n)
        expected = model.recommend(asked, n, candidates=dict.fromkeys(asked, model.item_ids_))
    assert found.to_arrow().equals(expected.to_arrow())


@given(SEEDS)
def test_popular_follows_the_references_trend(seed):
    rows = timed_rows(15, 12, seed)
    expected = np.multiply(blend.counts(rows, 12), blend.trends(rows, 12))
    assert table(lt.Popular().fit(ratings(rows)), [0])[0] == pytest.approx(expected, rel=2e-3)
    untimed = ratings([row[:3] for row in rows])
    assert table(lt.Popular().fit(untimed), [0])[0].tolist() == blend.counts(rows, 12)


def test_popular_follows_the_reference_with_a_crawler_and_throwaway_accounts():
    rows = [row for row in timed_rows(120, 30, 0) if row[1] > 2]
    rows += [(200, item, 1, 41) for item in range(300)] + [
        (300 + n, n % 2, 1, 40) for n in range(50)
    ]
    expected = np.multiply(blend.believed(rows, 300), blend.trends(rows, 300))
    # The kernel draws a sample of the crawler's rows, where the reference weighs them all.
    assert table(lt.Popular().fit(ratings(rows)), [0])[0] == pytest.approx(expected, rel=0.03)


def test_predictions_are_biased_mfs():
    train, test = medium()
    model, biased = lt.Recommender(seed=3).fit(train), lt.BiasedMF(seed=3).fit(train)
    assert model.predict(test).tolist() == biased.predict(test).tolist()
    assert lt.evaluate(model, test).rmse == lt.evaluate(biased, test).rmse == -model.score(test)
    assert model.update(test).predict(train).tolist() == biased.update(test).predict(train).tolist()


def test_given_weights_are_kept_and_the_chosen_ones_reproduce_the_model():
    rows = list_protocol.generated(500, 300, 12_000, times=True)
    model = lt.Recommender(factor_share=0.123).fit(rows)
    assert (model.settings_["factor_share"], model.settings_["liking"]) == (0.123, 0)
    again = lt.Recommender(**model.settings_).fit(rows)
    assert again.recommend([1, 2]).scores.tolist() == model.recommend([1, 2]).scores.tolist()


@pytest.mark.parametrize("name", ["trend", "recency", "liking", "scale"])
def test_a_weight_that_the_data_cannot_use_is_refused(name):
    model = lt.Recommender(**{name: (1, 5) if name == "scale" else 1})
    with pytest.raises(lt.DataError, match=f"{name} has no effect"):
        model.fit(lt.Interactions([1, 2], [1, 2]))


def test_the_trend_is_taken_up_only_where_there_is_one():
    rows = list_protocol.generated(2500, 400, 40_000, times=True)
    shuffled = rows.assign(time=np.random.default_rng(0).permutation(rows.time))
    chosen = [lt.Recommender().fit(each).settings_["trend"] for each in (rows, shuffled)]
    assert chosen[0] >= 0.3 > 0.15 > chosen[1]


@pytest.mark.parametrize("kind", [lt.Popular, lt.Recommender])
def test_an_update_moves_the_trend_at_once_and_one_wrong_time_does_not(kind):
    rows = list_protocol.generated(500, 300, 12_000, times=True)
    model, now = kind().fit(rows), rows.time.max()
    before = model.recommend("stranger").scores
    model.update(lt.Interactions([0], ["typo"], times=[50 * now]))
    assert model.recommend("stranger").scores == pytest.approx(before, rel=0.03)
    model.update(lt.Interactions(range(200), ["premiere"] * 200, times=now + np.arange(200)))
    assert model.recommend("stranger").items[0] == "premiere"


def test_an_update_moves_a_users_recent_taste_at_once():
    camps = [
        (user, 20 * (user % 2) + item, 1, 0)
        for user in range(60)
        for item in range(20)
        if (user + item) % 3
    ]
    old = [("ann", item, 1, 1 + item) for item in range(8)]
    new = [("ann", 20 + item, 1, 10 + item) for item in range(6)]

    def camp(recency):
        model = lt.Recommender(recency=recency, trend=0, factor_share=0)
        model.fit(lt.Interactions(*zip(*camps, *old, strict=True)))
        model.update(lt.Interactions(*zip(*new, strict=True)))
        return set(model.recommend("ann", 3).items // 20)

    assert (camp(0), camp(1)) == ({0}, {1})


@pytest.mark.parametrize("kind", [lt.Popular, lt.EASE, lt.Recommender])
def test_times_that_cannot_be_read_are_pointed_out(kind):
    with pytest.warns(lt.DataWarning, match="9 of 9 rows have a time that is"):
        kind().fit(ratings([(*row, "01/02/2024") for row in T]))


@pytest.mark.parametrize("times", [False, True])
def test_it_is_no_worse_than_its_parts_on_generated_data(times):
    kinds, totals = (lt.Recommender, lt.EASE, lt.ImplicitMF, lt.Popular), np.zeros(4)
    for seed in range(3):
        rows = list_protocol.generated(3000, 800, 70_000, times=times, seed=seed)
        train, test = list_protocol.cut("movietweetings" if times else "generated", rows)
        totals += [lt.evaluate_ranking(kind().fit(train), test).ndcg for kind in kinds]
    assert totals[0] > 0.99 * max(totals[1:])


def test_someone_who_loves_horror_is_offered_horror(data):
    genres = pd.read_csv(data / "ml-latest-small" / "movies.csv", index_col=0).genres
    model = lt.Recommender().fit(lt.read_ratings(data / "ml-latest-small" / "ratings.csv"))
    films = [1258, 1997, 1982, 8957, 1347, 1407, 5679, 1994]
    loved, hated = (
        genres[model.recommend_for(dict.fromkeys(films, rating)).items].str.contains("Horror").sum()
        for rating in (5, 0.5)
    )
    assert loved >= 7
    assert hated <= 1


def test_repeat_purchases_do_not_hide_the_trend():
    rows = list_protocol.generated(2500, 400, 40_000, times=True)
    habits = rows.sample(10_000, random_state=0).assign(time=rows.time.max() + 1)
    data = lt.Interactions.from_frame(pd.concat([habits, rows]))
    assert lt.Recommender().fit(data).settings_["trend"] >= 0.3


def test_an_item_that_came_after_the_fit_has_similar_items():
    camps = [(u, 20 * (u % 2) + i) for u in range(60) for i in range(20) if (u + i) % 3]
    model = lt.Recommender().fit(lt.Interactions(*zip(*camps, strict=True)))
    model.update(lt.Interactions(range(1, 60, 2), [99] * 30))
    assert (model.similar_items(99, 5).items // 20).tolist() == [1] * 5


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize(
    ("name", "target"),
    [("ml-100k", 0.480), ("ml-latest-small", 0.086), ("online-retail", 0.128), ("lastfm", 0.213)],
)
def test_defaults_meet_their_targets(name, target):
    train, test = list_protocol.split(name)
    users, ndcg = list_protocol.judge(name, train, test)
    assert ndcg(lt.Recommender().fit(train).recommend(users).to_pandas()) >= target
