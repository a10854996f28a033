"""The short cuts that item regressions take on large data, here with their limits lowered."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import each
from latentia.models.base.serving import state
from latentia.training.ease import defaults
from list_protocol import generated, judge, validation


def weights(model):
    """As a dense matrix, by the ids of the source and of the target."""
    scorer, ids = state(model).scorer, model.item_ids_
    rows = (
        scorer.terms[1].scorer if isinstance(model, lt.Recommender) else scorer
    ).matrix.by_source
    dense = np.zeros((1 + ids.max(),) * 2, np.float32)
    dense[ids[rows.rows()], ids[rows.columns]] = rows.values
    return dense


def test_only_rare_items_are_estimated_and_only_on_default_settings(monkeypatch):
    rows = generated(3000, 1500, 40_000)
    fits = lt.EASE(threads=1), lt.EASE(threads=3), lt.EASE(neighbors=100)
    exact, literal = weights(fits[0].fit(rows)), weights(fits[2].fit(rows))
    monkeypatch.setattr(defaults, "SOLVED_ITEMS", 500)
    estimated, on_threads, still_literal = (weights(model.fit(rows)) for model in fits)
    counts = np.bincount(rows.item, minlength=len(exact))
    common = counts > np.sort(counts)[-500]
    assert (estimated[:, common] == exact[:, common]).all()
    assert 0 < np.linalg.norm(estimated - exact) < 0.2 * np.linalg.norm(exact)
    assert (estimated == on_threads).all()
    assert (literal == still_literal).all()


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("name", ["citeulike", "lastfm"])
def test_estimates_for_the_rarer_half_give_as_good_lists(name, monkeypatch):
    train, test = validation(name)
    users, score = judge(name, train, test)
    exact = score(lt.EASE().fit(train).recommend(users).to_pandas())
    monkeypatch.setattr(defaults, "SOLVED_ITEMS", train.item.nunique() // 2)
    assert score(lt.EASE().fit(train).recommend(users).to_pandas()) > 0.99 * exact


@pytest.fixture
def two_days(monkeypatch):
    """Twelve fans of item 5 choose the new item 1000, and the rows come in another order."""
    monkeypatch.setattr(defaults, "KEPT_FROM", 0)
    rows = generated(3000, 1000, 60_000)
    rows.loc[rows.item == rows.item.value_counts().index[400], "item"] = 5
    rows = rows.drop_duplicates()
    new = rows[rows.item == 5][:12].assign(item=1000)
    return rows, pd.concat([rows, new]).sample(frac=1, random_state=0)


@each([lt.EASE, lt.Recommender])
def test_a_refit_solves_for_a_new_item_and_its_neighbours_alone(kind, two_days):
    yesterday = kind().fit(two_days[0])
    warm, fresh = (weights(kind().fit(two_days[1], start=start)) for start in (yesterday, None))
    old = np.pad(weights(yesterday), (0, 1))
    kept = (warm == old).all(0)
    assert 0.6 < kept.mean() < 1
    np.testing.assert_allclose(warm[:, ~kept], fresh[:, ~kept], atol=0.003)
    assert warm[1000, 5] == pytest.approx(fresh[1000, 5], rel=0.02)
    assert fresh[1000, 5] > 0


def test_a_refit_keeps_no_weight_after_a_deletion_or_an_update(two_days):
    before, after = two_days
    yesterday = lt.EASE().fit(before)
    fewer = before[before.user != before.user.iloc[0]]
    assert (weights(lt.EASE().fit(fewer, start=yesterday)) == weights(lt.EASE().fit(fewer))).all()
    yesterday.update(after[after.item == 1000])
    assert (weights(lt.EASE().fit(after, start=yesterday)) == weights(lt.EASE().fit(after))).all()
