"""Frames of lists, the metrics against trec_eval, groups of users, and the intervals' coverage."""

import json
import pickle
from math import log2

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.sparse import Sparse
from latentia.evaluation.list_metrics import ListQuality, Tally

TRAIN = lt.Interactions([1, 1, 1, 2, 2, 3], list("abcaba"))
"""`Popular` lists a, b, c."""
TEST = lt.Interactions([2, 2, 3, 3, 1, 9], ["c", "new", "c", "a", "a", "b"])
pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")


def frame(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "rank"])


def score(lists, **options):
    return lt.evaluate_ranking(lists, TEST, 3, train=TRAIN, **options)


def problem():
    train, test = lt.train_test_split(lt.datasets.synthetic(200, 80, 4000))
    return (lt.Interactions(each.users, each.items) for each in (train, test))


def test_a_frame_by_hand():
    # Ranks only give the order. User 2 is listed an item that only the test rows have.
    rows = (
        (2, "new", 7),
        (2, "a", 0),
        (3, "c", 1),
        (3, "?", 2),
        (3, "b", 3),
        (3, "a", 4),
        (9, "b", 1),
    )
    result, second = score(frame(*rows)), 1 / log2(3)
    assert result.per_user["user"].tolist() == [2, 3]
    assert result.per_user["ndcg"] == pytest.approx([second / (1 + second), 1])
    assert (result.hit_rate, result.mrr, result.recall, result.users) == (1, 0.75, 0.75, 2)
    assert (result.coverage, result.top_share) == (1, 1 / 5)
    assert result.popular.per_user["ndcg"] == pytest.approx([1 / (1 + second), second])
    assert result.gain == pytest.approx(result.ndcg - result.popular.ndcg)
    groups = result.by_history.to_pandas().set_index("history")
    assert groups.users.to_dict() == {"new": 1, "1": 1, "2-4": 1}
    assert groups.gain["new"] == pytest.approx(1 - second)


@pytest.mark.parametrize("form", ["to_pandas", "to_polars", "to_arrow", "arrays", "itself"])
def test_a_models_lists_score_as_the_model_does(form):
    train, test = problem()
    model = lt.EASE().fit(train)
    lists = model.recommend(model.user_ids_, 20)
    lists = lists if form == "itself" else getattr(lists, form)()
    lists = lists.sample(frac=1, random_state=0) if form == "to_pandas" else lists
    assert lt.evaluate_ranking(lists, test, train=train) == lt.evaluate_ranking(model, test)


def test_the_metrics_are_those_of_trec_eval():
    pytrec_eval = pytest.importorskip("pytrec_eval")
    train, test = problem()
    model, wanted, run = lt.EASE().fit(train), {}, {}
    for user, item in zip(test.users, test.items, strict=True):
        wanted.setdefault(str(user), {})[str(item)] = 1
    for row in model.recommend(np.unique(test.users), 5):
        run.setdefault(str(row.user), {})[str(row.item)] = -row.rank
    names = {"ndcg": "ndcg_cut_5", "precision": "P_5", "recall": "recall_5"}
    names |= {"hit_rate": "success_5", "mrr": "recip_rank"}
    theirs = pytrec_eval.RelevanceEvaluator(wanted, set(names.values())).evaluate(run)
    result = lt.evaluate_ranking(model, test, 5)
    assert result.users == len(theirs)
    for name, their_name in names.items():
        expected = [theirs[str(user)][their_name] for user in result.per_user["user"]]
        assert result.per_user[name] == pytest.approx(expected)
        assert result[name] == pytest.approx(np.mean(expected))


def test_gaps_and_repeats_in_a_frame_are_pointed_out():
    with pytest.warns(lt.DataWarning, match="1 of 2 known test users have no list"):
        assert score(frame((3, "c", 1))).ndcg == 0.5
    with pytest.warns(lt.DataWarning, match="1 entries repeat"):
        assert score(frame((3, "c", 1), (3, "c", 2), (2, "a", 1))).recall == 0.5


@pytest.mark.parametrize(
    ("lists", "options", "message"),
    [
        (frame((2, "c", 1)).drop(columns="rank"), {}, "user, item and rank"),
        (frame((2, "c", 1), (2, "a", 1)), {}, "user 2 has two entries of rank 1"),
        (frame((2, "c", None)), {}, "rank is missing"),
        (frame((2, "c", "first")), {}, "first"),
        (frame(("u2", "c", 1)), {}, "user ids"),
        (frame((2, "C", 1)), {}, "item ids"),
        (frame(), {}, "user ids"),
        (frame((2, "c", 1)), {"diversity": 0.5}, "no effect"),
        (frame((2, "c", 1)), {"exlude": ["a"]}, "exlude is no argument"),
        (lt.Popular().fit(TRAIN), {}, "train has no effect"),
    ],
)
def test_what_cannot_be_scored_is_refused(lists, options, message):
    with pytest.raises(lt.DataError, match=message):
        score(lists, **options)


def test_a_frame_needs_the_training_rows():
    with pytest.raises(lt.DataError, match="needs train="):
        lt.evaluate_ranking(frame((2, "c", 1)), TEST)


def test_only_seen_counts_repeats_and_a_filter_may_be_an_iterator():
    model = lt.Popular().fit(TRAIN)
    again = lt.evaluate_ranking(model, TEST, only_seen=True)
    assert (again.per_user["user"].tolist(), again.ndcg) == ([1, 3], 1)
    result = lt.evaluate_ranking(model, TEST, exclude=iter("c"))
    assert result.ndcg == result.popular.ndcg == 0


@pytest.mark.parametrize("evaluate", [lt.evaluate_ranking, lt.evaluate_next])
def test_the_baseline_is_popular_with_its_trend(evaluate):
    rows = [(n, "old", n) for n in range(300)] + [(n, "hit", n) for n in range(300, 400)]
    train = pd.DataFrame(
        [*rows, (0, "other", 0), (500, "other", 0)], columns=["user", "item", "time"]
    )
    test = lt.Interactions([500], ["hit"], times=[999])
    result, alone = (evaluate(kind().fit(train), test, 1) for kind in (lt.EASE, lt.Popular))
    assert result.popular.ndcg == alone.ndcg == 1
    assert alone.gain_interval == (0, 0)


def test_the_rows_of_users_travel_in_a_pickle_and_not_in_json():
    result = lt.evaluate_ranking(lt.Popular().fit(TRAIN), TEST)
    written = json.loads(json.dumps(result, allow_nan=False))
    assert "per_user" not in written and written["by_history"]["new"]["users"] == 1
    assert list(pickle.loads(pickle.dumps(result)).per_user) == list(result.per_user)


def simulated(random, users, chance, most_cases):
    """A case has one relevant item, at a random rank or absent. `Popular` finds half as many.

    A user's cases share their chance, which is why they cannot count as independent.
    """
    owners = np.arange(users).repeat(random.integers(1, most_cases + 1, users))
    chances = (2 * chance * random.integers(2, size=users))[owners]
    lists = np.tile(np.arange(1, 11, dtype=np.uint32), (2, len(owners), 1))
    draws = random.random(len(owners))
    for each, share in zip(lists, (1, 0.5), strict=True):
        found = np.flatnonzero(draws < share * chances)
        each[found, random.integers(10, size=len(found))] = 0
    lists[1][lists[1] > 0] += 10
    tally = Tally(np.arange(users), np.ones(users, int), np.ones(users, bool), np.ones(21), 10)
    relevant = Sparse.pattern(np.arange(len(owners) + 1), np.zeros(len(owners), np.uint32))
    tally.add(owners, *lists, relevant)
    return tally.result(ListQuality)


@pytest.mark.parametrize(
    ("users", "chance", "most_cases", "highest"),
    [
        (20, 0.05, 1, 1),
        (100, 0.02, 1, 1),
        (100, 0.4, 1, 0.985),
        (1000, 0.1, 1, 0.975),
        (300, 0.3, 9, 0.985),
    ],
)
def test_intervals_cover_the_truth_95_times_in_100(users, chance, most_cases, highest):
    random, truth = np.random.default_rng(0), chance * np.mean(1 / np.log2(np.arange(2, 12)))
    results = [simulated(random, users, chance, most_cases) for _ in range(600)]
    for name, value in ("ndcg_interval", truth), ("gain_interval", truth / 2):
        low, high = np.transpose([each[name] for each in results])
        assert 0.93 <= np.mean((low <= value) & (value <= high)) <= highest
