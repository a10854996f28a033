"""The check of the derived penalties of `EASE` and `ImplicitMF` on held-out rows."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import latentia as lt
import list_protocol
from cases import each

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
TRIAL = "latentia.training.trials.adjustments.list_trial"


def bundles():
    """Each user buys a few whole bundles of four items. Bundles share their popular items."""
    random = np.random.default_rng(0)
    chances = random.lognormal(0, 1, 300)
    members = [random.choice(300, 4, replace=False, p=chances / chances.sum()) for _ in range(250)]
    users = np.arange(3000).repeat(1 + random.poisson(4, 3000))
    items = np.array(members)[random.integers(250, size=len(users))].ravel()
    return pd.DataFrame({"user": users.repeat(4), "item": items}).drop_duplicates()


def faint_taste():
    random = np.random.default_rng(0)
    taste = 0.3 * random.normal(size=(3000, 4)) @ random.normal(size=(4, 800))
    best = np.argsort(-(taste + random.normal(size=800) + random.gumbel(size=taste.shape)))
    return pd.DataFrame({"user": np.arange(3000).repeat(18), "item": best[:, :18].ravel()})


def fashions():
    rows = list_protocol.generated(2500, 3000, 60_000, times=True)
    return list_protocol.cut("online-retail", rows)


def unchecked(kind, rows):
    with patch(TRIAL, return_value=None):
        return kind().fit(rows)


def penalty(model):
    return model.settings_["regularization"]


@pytest.mark.parametrize(
    ("kind", "rows", "is_weaker"),
    [(lt.EASE, bundles, True), (lt.ImplicitMF, bundles, True), (lt.ImplicitMF, faint_taste, False)],
)
def test_a_penalty_that_does_not_suit_the_data_is_moved(kind, rows, is_weaker):
    train, test = list_protocol.cut("generated", rows())
    checked, derived = kind().fit(train), unchecked(kind, train)
    assert (penalty(checked) < penalty(derived)) == is_weaker
    assert lt.evaluate_ranking(checked, test).ndcg > 1.1 * lt.evaluate_ranking(derived, test).ndcg


@each([lt.EASE, lt.ImplicitMF])
def test_a_given_penalty_is_not_checked(kind):
    with patch(TRIAL, side_effect=AssertionError):
        assert penalty(kind(regularization=500).fit(bundles())) == 500


@each([lt.EASE, lt.ImplicitMF])
def test_a_refit_keeps_the_choice_until_enough_has_changed(kind, tmp_path):
    rows = bundles()
    kind().fit(rows[rows.user >= 10]).save(tmp_path / "model")
    start = lt.load(tmp_path / "model")
    with patch(TRIAL, return_value=None) as trial:
        assert penalty(kind().fit(rows, start=start)) == pytest.approx(penalty(start), rel=0.01)
        assert not trial.called
        kind().fit(rows[rows.user < 2850], start=start)
        assert trial.called


@each([lt.EASE, lt.ImplicitMF])
def test_the_result_is_the_same_on_any_number_of_threads(kind):
    for rows in bundles(), fashions()[0]:
        one, three = (kind(threads=n).fit(rows).recommend(rows.user[:50]) for n in (1, 3))
        assert one.scores.tobytes() == three.scores.tobytes()


def test_the_trend_of_the_factors_outlives_a_file_deletions_updates_and_refits(tmp_path):
    train, test = fashions()
    late = train.time > train.time.quantile(0.99)
    lt.ImplicitMF().fit(train[~late]).save(tmp_path / "model")
    model = lt.load(tmp_path / "model").forget(items=train.item[0]).update(train[late])
    plain = lt.evaluate_ranking(unchecked(lt.ImplicitMF, train), test).ndcg
    assert lt.evaluate_ranking(model, test).ndcg > 1.3 * plain
    for _ in range(8):
        model = lt.ImplicitMF().fit(model.data_, start=model)
    fresh = lt.evaluate_ranking(lt.ImplicitMF().fit(train), test).ndcg
    assert lt.evaluate_ranking(model, test).ndcg > 0.95 * fresh
