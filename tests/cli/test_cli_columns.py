"""Commands say which columns they took, and take the kinds of events."""

from pathlib import Path

import pandas as pd
import pytest

import latentia as lt
from command_line import CommandLine
from latentia.io.readers import json_lines

LOG = "what,customer,sku,t_dat\nbuy,ann,A,2024-01-05\nrefund,ann,A,2024-01-06\nzoom,bo,B,2024-01-07"


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG)
    Path("r.csv").write_text("ann,A,5\nbo,B,1\nbo,A,2\ncy,C,4")
    return CommandLine(capfd)


def test_the_columns_are_said(cli):
    said = "columns of log.csv: user='customer', item='sku', time='t_dat', event='what'"
    for line in "train log.csv -o m -m popular", "update m log.csv", "split log.csv a.csv b.csv":
        assert said in cli(line).err
    err = cli("train r.csv -o m -m svdpp --interactions log.csv").err
    assert said in err and "columns of r.csv: user=0, item=1, rating=2" in err
    assert "columns of r.csv: user=0, item=1\n" in cli("predict m r.csv").err


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ("", [0, 1]),
        ("--event-column what --event zoom=2 --event refund=-1", [4, 2]),
        ("--no-events", [2, 1]),
    ],
)
def test_kinds(cli, options, weights):
    err = cli(f"train log.csv -o m -m popular {options}").err
    data = lt.load("m").data_
    assert data.weights[data.items.argsort()].tolist() == weights
    assert ("'zoom' count as views" in err and "--event KIND=WEIGHT" in err) == (not options)


@pytest.mark.parametrize(
    "options", ["--event buy", "--event buy=x", "--event buy=1 --no-events", "--event a=1 -m pmf"]
)
def test_faulty_options(cli, options):
    assert "event" in cli(f"train log.csv -o m {options}", 2).err


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("1,501,7001,pv,1700000000\n1,502,93002,buy,1700000100", "--no-weights"),
        ("u1,2024-01-05T10:00:00Z,tea\nu1,2024-01-05T10:04:00Z,jam", "--item-column"),
        ("user,item,a,b\n1,2,2024-01-05,2024-01-06", "--time-column, or --no-time"),
    ],
)
def test_errors_about_ambiguous_columns_name_the_option(cli, text, option):
    Path("f.csv").write_text(text)
    assert option in cli("train f.csv -o m", 1).err


def test_a_folder_with_ratings_in_only_some_parts_points_to_no_weights(cli):
    Path("parts").mkdir()
    pd.DataFrame({"user": [1], "item": [1], "rating": [4]}).to_parquet("parts/a.parquet")
    pd.DataFrame({"user": [2], "item": [1]}).to_parquet("parts/b.parquet")
    assert "--no-weights" in cli("train parts -o m -m popular", 1).err
    cli("train parts -o m -m popular --no-weights")
    assert len(lt.load("m").data_) == 2


def test_a_price_is_no_rating(cli):
    Path("f.csv").write_text("user_id,product_id,quantity,value\nann,mug,1,4.5\nann,sofa,2,900")
    cli("train f.csv -o m -m popular")
    assert lt.load("m").data_.weights.tolist() == [1, 2]


def test_the_item_of_a_row_is_the_neighbour_and_scripts_keep_their_columns(cli):
    cli("train r.csv -o m -m biasedmf --epochs 2")
    found = lt.load("m").similar_items("A", exclude=["C"])
    assert [(row.query, row.item) for row in found] == [("A", "B")]
    assert found.items.tolist() == found.to_pandas()["item"].tolist() == ["B"]
    assert cli("similar m A --exclude C").out.startswith("item,similar_item,score,rank\nA,B,")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_split_writes_the_events(cli, suffix):
    rows = ["buy,ann,A,1", "view,bo,B,2", "view,bo,B,3", "refund,ann,A,4", "view,bo,C,5"]
    Path("log.csv").write_text("\n".join(["event,user,item,time", *rows]))
    err = cli(f"split log.csv a.{suffix} b.{suffix} --by time --test-size 1 --event buy=7").err
    train = lt.read_interactions(f"a.{suffix}")
    assert train.events.arrays()["event"].tolist() == ["buy", "view", "view", "refund"]
    assert train.weights.tolist() == [2, 7 - 5] and "wrote 4 rows" in err


def test_json_lines_without_ratings_are_parsed_once(cli, monkeypatch):
    parse, calls = json_lines.json_rows, []
    monkeypatch.setattr(json_lines, "json_rows", lambda *given: calls.append(1) or parse(*given))
    Path("log.jsonl").write_text('{"user": 1, "item": 1}\n{"user": 2, "item": 2}')
    assert "count as interactions" in cli("train log.jsonl -o m -m popular").err
    assert len(calls) == 1
