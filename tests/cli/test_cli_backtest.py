"""`backtest`, and the cuts and filters of `compare` and `demo`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from command_line import CommandLine


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    users, items, hours = np.random.default_rng(0).integers([40, 30, 24 * 28], size=(600, 3)).T
    times = np.datetime64("2024-01-01T00:00:00") + 3600 * hours
    pd.DataFrame({"user": users, "item": items, "time": times}).to_csv("log.csv", index=False)
    return CommandLine(capfd)


def test_backtest(cli):
    pytest.importorskip("matplotlib")
    Path("shown.csv").write_text("user,item\n1,5\n2,6\n")
    options = "--every 3D --periods 2 -n 5 --exclude-file shown.csv --include-seen --plot a.png"
    log, filters = lt.read_interactions("log.csv"), {"exclude": {1: [5], 2: [6]}}
    wanted = lt.backtest(lt.EASE(), log, "3D", 2, n=5, include_seen=True, **filters)
    assert cli.rows(f"backtest log.csv -m ease {options}") == wanted.to_arrow().to_pylist()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "lower --periods or --every" in cli("backtest log.csv", 1).err


def test_compare_filters_and_says_how_it_cut(cli):
    line, log = "compare log.csv -m popular --ranking --folds 2", lt.read_interactions("log.csv")
    wanted = lt.compare(lt.Popular(), log, 2, ranking=True, candidates=[1, 2, 3])
    assert cli.rows(f"{line} --candidate 1,2,3")[0]["ndcg"] == wanted["Popular"].ndcg
    assert "later rows" in cli(line).err and "shuffled" in cli(f"{line} --by rating").err


def test_the_demo_tests_on_the_latest_rows(cli):
    assert "the latest by time" in cli("demo log.csv").err
    assert "at random" in cli("demo log.csv --by rating").err


def test_rules(cli):
    Path("items.csv").write_text("item,price\n1,2\n2,3\n3,9\n")
    line = "backtest log.csv -m popular --periods 1"
    ruled = cli.rows(f"{line} --attributes items.csv --where price<5")
    assert ruled == cli.rows(f"{line} --candidate 1,2")
