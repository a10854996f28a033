"""A cluster weighs kinds and nets out as one machine does."""

import numpy as np
import pandas as pd
import pytest
from cluster_tools import SMALL, write

import latentia as lt
from latentia.distributed import fit, recommend

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
KINDS = ["view", "view", "buy", "refund", "impression", "zoom"]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    draw = np.random.default_rng(0).choice
    table = {"user": draw(300, 15_000), "item": draw(60, 15_000), "kind": draw(KINDS, 15_000)}
    table |= {"quantity": draw([1, 2, -1, 0, np.nan], 15_000), "is_new": draw(2, 15_000)}
    table["kind"][table["user"] == 7] = "refund"
    return write(tmp_path_factory.mktemp("log") / "log.parquet", table)


@pytest.mark.parametrize("options", [{}, {"events": {"buy": 2, "view": 0}}, {"event": False}])
def test_the_same_model(client, log, options):
    model = fit(lt.ImplicitMF(**SMALL), log, client, **options)
    local = lt.ImplicitMF(**SMALL).fit(lt.read_interactions(log, **options))
    assert model.settings_ == pytest.approx(local.settings_)
    scores = [m.user_factors_ @ m.item_factors_.T for m in (model, local)]
    np.testing.assert_allclose(*scores, atol=2e-3)


def test_the_same_warnings(client, log):
    with pytest.warns(lt.DataWarning) as caught:
        fit(lt.ImplicitMF(**SMALL), log, client)
    said = " ".join(str(each.message) for each in caught)
    assert "kind 'zoom'" in said and "rows of 'impression'" in said and "'is_new'" in said


def test_the_same_lists(client, log, tmp_path):
    model = lt.ImplicitMF(**SMALL).fit(lt.read_interactions(log, events={"view": 0}))
    recommend(model, log, client, tmp_path / "lists", 3)
    found = pd.read_parquet(tmp_path / "lists").sort_values(["user", "rank"])
    assert found["item"].tolist() == model.recommend(model.user_ids_, 3).items.tolist()


def test_refusals(client, log, tmp_path):
    with pytest.raises(lt.DataError, match="events= is for interactions"):
        fit(lt.BiasedMF(), log, client, events={"buy": 1})
    undone = write(tmp_path / "f.parquet", {"user": [1, 1], "item": [1, 1], "quantity": [2, -2]})
    with pytest.raises(lt.DataError, match="every pair net out"):
        fit(lt.ImplicitMF(), undone, client)
