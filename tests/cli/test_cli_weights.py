"""`--weight-column` weighs ratings where ratings are read, and otherwise says "interactions"."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from cases import medium
from command_line import CommandLine

WEIGHTED = "--rating-column rating --weight-column weight"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, part in zip(("train.csv", "test.csv"), medium(), strict=True):
        part.with_weights(1 + np.arange(len(part)) % 7).to_pandas().to_csv(name, index=False)
    return CommandLine(capfd)


def read(name):
    return lt.read_ratings(name, weight="weight")


def test_a_rating_model_is_trained_scored_updated_and_exported_with_them(cli):
    cli("train train.csv -o m -m baseline --weight-column weight")
    model = lt.Baseline().fit(read("train.csv"))
    [row] = cli.rows("evaluate m test.csv --weight-column weight")
    assert row["rmse"] == pytest.approx(lt.evaluate(model, read("test.csv")).rmse, rel=1e-4)
    cli("update m test.csv --weight-column weight")
    cli("export m -o all.csv")
    assert read("all.csv").to_pandas().equals(model.update(read("test.csv")).data_.to_pandas())


def test_alone_the_option_still_says_interactions(cli):
    cli("train train.csv -o m --weight-column weight")
    assert isinstance(lt.load("m").data_, lt.Interactions)
    cli("train train.csv -o m -m baseline --no-weights")
    pd.read_csv("test.csv").drop(columns="rating").to_csv("clicks.csv", index=False)
    assert "ndcg" in cli.rows("evaluate m clicks.csv --weight-column weight")[0]


def test_beside_a_rating_column_it_weighs_ratings(cli):
    assert "BiasedMF" in cli(f"train train.csv -o m {WEIGHTED}").err
    assert lt.load("m").data_.weights.sum() == read("train.csv").weights.sum()
    cli(f"split train.csv a.csv b.csv {WEIGHTED}")
    assert (
        read("a.csv").weights.sum() + read("b.csv").weights.sum() == read("train.csv").weights.sum()
    )
    assert "takes no weights" in cli(f"train train.csv -o m -m ease {WEIGHTED}", 1).err


def test_compare_leaves_out_the_models_that_take_none(cli):
    rows = cli.rows("compare train.csv --test test.csv --weight-column weight --set epochs=2")
    assert len(rows) > 3
    assert all(getattr(lt, row["model"]).takes_weights for row in rows)


def test_an_unused_column_gets_a_warning(cli):
    assert "--weight-column 'weight'" in cli("train train.csv -o m -m baseline").err
    assert "--weight-column" not in cli("train train.csv -o m -m baseline --no-weights").err
