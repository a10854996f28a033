"""A model that is updated by day and refitted by night loses nothing on the way."""

import numpy as np
import pandas as pd
import pytest

import features
import latentia as lt
import list_protocol
import upkeep
from cases import EVERY, LIST_MODELS, WITH_FEATURES, T, each, medium, quick, ratings

pytestmark = pytest.mark.filterwarnings("ignore:.*test rows:latentia.DataWarning")


def test_the_mix_follows_the_data_from_refit_to_refit():
    """The trend is of no use in the first rows, and decides the later ones."""
    rows = list_protocol.generated(2500, 400, 60_000, times=True).sort_values("time")
    first = rows[:25_000].assign(time=np.random.default_rng(0).permutation(rows.time[:25_000]))
    model = lt.Recommender().fit(first)
    assert model.settings_["trend"] < 0.15
    for start in range(25_000, 45_000, 500):
        model = lt.Recommender().fit(model.update(rows[start : start + 500]).data_, start=model)
    assert model.settings_["trend"] >= 0.3


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_months_of_weekly_upkeep_end_near_a_fresh_fit():
    *_, (_, model, train, test) = upkeep.weeks_of_upkeep(
        list_protocol.split("online-retail")[0], 100, 303
    )
    kept, fresh = (lt.evaluate_ranking(m, test).ndcg for m in (model, lt.Recommender().fit(train)))
    assert kept > 0.95 * fresh


def test_settings_are_chosen_anew_once_a_window_of_one_size_has_moved_on():
    rows, epochs = (
        lt.datasets.synthetic(400, 200, 30_000).to_pandas().sample(frac=1, random_state=0),
        [],
    )
    model = lt.BiasedMF().fit(rows[:8000])
    for first in range(800, 22_000, 800):
        epochs.append(len((model := lt.BiasedMF().fit(rows[first:][:8000], start=model)).history_))
    assert min(epochs) < max(epochs) == len(lt.BiasedMF().fit(rows[:8000]).history_)


@each(EVERY)
def test_a_start_supplies_the_settings_that_were_left_alone(kind, tmp_path):
    given = {"popularity": 7} if kind is lt.Recommender else {}
    model = quick(kind, seed=3, **given).fit(ratings(T))
    for _ in range(2):
        kind().fit(model.data_, start=model).save(tmp_path / "model")
        model = lt.load(tmp_path / "model")
    assert model.get_params() == quick(kind, seed=3, **given).get_params()


def test_a_setting_that_is_named_wins_even_at_its_default():
    model = lt.BiasedMF(step="batch", factors=3).fit(ratings(T))
    refit = lt.BiasedMF(step="rating").set_params(factors=None).fit(model.data_, start=model)
    assert (refit.settings_["step"], refit.settings_["factors"]) == ("rating", 64)


def test_a_limit_on_epochs_is_not_carried_over_without_its_validation():
    train, test = medium()
    model = lt.BiasedMF(epochs=5000, patience=2, learning_rate=0.05).fit(train, validation=test)
    assert len(lt.BiasedMF().fit(train, start=model).history_) < 100


@each([lt.SVDpp, lt.Recommender])
def test_a_start_supplies_its_interactions_but_not_those_of_a_user_who_is_gone(kind):
    views = lt.Interactions([1, 2, 9], [13, 12, 10], kinds=["view", "click", "view"])
    model = quick(kind).fit(ratings(T), interactions=views)
    kept = quick(kind).fit(model.data_, start=model).interactions_.events.to_pandas()
    assert kept.equals(views.events.to_pandas())
    with pytest.warns(lt.DataWarning, match="the data lacks at least 4 of the 12 pairs"):
        later = quick(kind).fit(ratings([row for row in T if row[0] != 2]), start=model)
    assert later.user_ids_.tolist() == [1, 3, 9]


def test_a_start_supplies_the_weights_of_kinds():
    rows = {"user": [1, 1, 2], "item": [1, 2, 2], "event": ["view", "purchase", "view"]}
    model = lt.EASE().fit(lt.Interactions.from_frame(rows, events={"view": 0.5, "purchase": 9}))
    assert lt.EASE().fit(rows, start=model).data_.weights.tolist() == [0.5, 9, 0.5]
    again = lt.EASE().fit(lt.Interactions.from_frame(rows, events={"view": 2}), start=model)
    assert again.data_.weights.tolist() == [2, 9, 2]


@each(WITH_FEATURES)
def test_an_item_whose_words_are_all_unknown_stays(kind):
    table = {"item": [10, 11, 12, 13], "genre": ["jazz", "folk"] * 2}
    model = quick(kind).fit(ratings(T), item_features=table)
    with pytest.warns(lt.DataWarning, match="no feature that the fit had"):
        model.add_items({"item": [99], "genre": ["polka"]})
    assert 99 in quick(kind).fit(model.data_, start=model).item_ids_


def camps():
    """Forty tastes with a tag each. Items from 800 on are new, and their rows are the test set."""
    random = np.random.default_rng(0)
    users = np.arange(2000).repeat(12)
    rows = pd.DataFrame(
        {"user": users, "item": users % 40 + 40 * random.integers(25, size=len(users))}
    )
    table = {"item": range(1000), "tag": [f"tag {item % 40}" for item in range(1000)]}
    new = rows[rows.item >= 800]
    first = new.drop_duplicates("item")
    # The one row that each new item gets is a stray one, so only its tag says who wants it.
    return rows[rows.item < 800], first.assign(user=first.user.values[::-1]), new, table


@each([lt.Recommender, lt.ImplicitMF])
@pytest.mark.parametrize("from_start", [True, False])
def test_features_keep_helping_an_item_with_one_row_through_a_refit(kind, from_start):
    train, one_each, test, table = camps()
    model = kind().fit(train, item_features=table).update(one_each)
    refit = kind().fit(model.data_, **{"start": model} if from_start else {"item_features": table})
    before, after = (
        lt.evaluate_ranking(m, test, candidates=range(800, 1000)).ndcg for m in (model, refit)
    )
    assert after > 0.9 * before > 0.3


@pytest.mark.usefixtures("data")
def test_features_keep_helping_real_papers_through_a_refit():
    saves = lt.read_interactions(list_protocol.FOLDER / "citeulike" / "saves.csv.gz")
    train, test = features.cold_split(saves, "item")
    first = np.unique(test.items, return_index=True)[1]
    model = lt.Recommender().fit(train, item_features=features.papers()).update(test.take(first))
    refit, new = lt.Recommender().fit(model.data_, start=model), np.unique(test.items)
    before, after = (lt.evaluate_ranking(m, test, candidates=new).ndcg for m in (model, refit))
    assert after > 0.95 * before


@each(LIST_MODELS)
@pytest.mark.parametrize("with_ratings", [True, False])
def test_a_bare_item_has_the_typical_weight(kind, with_ratings, tmp_path):
    rows, lists = list_protocol.generated(300, 100, 3000), []
    for weight in 1, 60_000:
        kind().fit(rows.assign(weight=weight)).save(
            tmp_path / "m", with_ratings or kind.scores_from_histories
        )
        lists.append(lt.load(tmp_path / "m").recommend_for([3, 4]))
    assert lists[1].items.tolist() == lists[0].items.tolist()
    assert lists[1].scores == pytest.approx(lists[0].scores, rel=1e-4)


def test_an_update_without_weights_is_pointed_out_where_they_are_huge():
    model = lt.ImplicitMF().fit(list_protocol.generated(30, 20, 200).assign(weight=60_000))
    with pytest.warns(lt.DataWarning, match="weigh 1, and the model's typically 60000"):
        model.update(lt.Interactions([1], [2]))


@each(LIST_MODELS)
def test_a_newcomers_negative_item_is_seen_and_pulls_nothing_in(kind):
    model = kind().fit(list_protocol.generated(300, 100, 3000))
    best = model.recommend_for({3: 1}).items[0]
    assert list(model.recommend_for({3: 1, best: -1})) == list(
        model.recommend_for({3: 1}, exclude=best)
    )


@pytest.mark.parametrize("change", ["update", "recommend_for"])
def test_ids_that_lost_their_zeros_are_pointed_out(change):
    model = lt.EASE().fit(lt.Interactions(["a", "a"], ["0101", "0102"]))
    with pytest.warns(lt.DataWarning) as caught:
        getattr(model, change)(lt.Interactions(["a"], [101]) if change == "update" else [101])
    assert "leading zeros" in str(caught[0].message)
