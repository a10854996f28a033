"""The commands of a night's upkeep lose no change, and bring back no one who was forgotten."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest

import latentia as lt
from latentia.cli import run

ORDERS = """customer,product,event,day
ann,tea,view,2024-01-01
ann,tea,purchase,2024-01-02
bo,tea,view,2024-01-03
bo,jam,refund,2024-01-04
cy,rum,view,2024-01-05
cy,jam,view,2024-01-06
"""


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(ORDERS)
    Path("later.csv").write_text("customer,product,event,day\ndi,jam,view,2024-01-07\n")
    assert latentia("train orders.csv -o m --event view=0.5 --set popularity=2") == 0


def latentia(line):
    return run(line.split())


def test_a_refit_without_data_keeps_updates_deletions_and_settings(capfd):
    for line in "update m later.csv", "forget m --user cy", "train --start m -o m", "info m":
        assert latentia(line) == 0
    info = json.loads(capfd.readouterr().out)
    assert lt.load("m").user_ids_.tolist() == ["bo", "di", "ann"]
    assert (info["settings"]["popularity"], info["event_weights"]["view"]) == (2, 0.5)
    assert info["columns"] == {
        "user": "customer",
        "item": "product",
        "time": "day",
        "event": "event",
    }


def test_an_update_knows_the_models_kinds_of_events(capfd):
    Path("zooms.csv").write_text(ORDERS.replace("view", "zoom"))
    for line in "train zooms.csv -o m -m popular --event zoom=2", "update m zooms.csv":
        assert latentia(line) == 0
    assert "unknown kind" not in capfd.readouterr().err


def test_a_refit_on_an_old_export_says_what_it_lacks_and_brings(capfd):
    for line in "update m later.csv", "forget m --user cy", "train orders.csv --start m -o m":
        assert latentia(line) == 0
    said = capfd.readouterr().err
    assert "lacks at least 1 of the 3 pairs that --start has" in said and "leave out DATA" in said
    assert "brings 1 users that --start lacks" in said


@pytest.mark.parametrize("line", ["train -o m", "train --start m -o m --no-time", "forget m"])
def test_a_command_without_its_input_is_refused(line):
    assert latentia(line) == 2


def test_forgetting_nobody_fails_and_leaves_the_file(capfd):
    before = Path("m").stat().st_ino
    assert latentia("forget m --user anne") == latentia("forget m --pairs later.csv") == 1
    assert "nothing was deleted" in capfd.readouterr().err
    assert Path("m").stat().st_ino == before
    assert latentia("forget m --user anne --user ann") == 0


def test_pairs_are_forgotten_from_a_file():
    Path("pairs.csv").write_text("user,item\nann,tea\n")
    assert latentia("forget m --pairs pairs.csv") == 0
    assert "ann" not in lt.load("m").data_.users


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.parquet"])
def test_an_export_trains_the_same_model(name):
    assert latentia("update m later.csv") == latentia(f"export m -o {name}") == 0
    assert latentia(f"train {name} -o again --set popularity=2") == 0
    rows = [
        lt.load(each).data_.events.to_pandas().sort_values("time", ignore_index=True)
        for each in ("m", "again")
    ]
    assert len(rows[0]) == 7
    pd.testing.assert_frame_equal(*rows)


def test_the_interactions_beside_ratings_are_exported_on_request(capfd):
    Path("stars.csv").write_text("user,item,rating\nann,tea,5\nbo,jam,1\n")
    assert latentia("train stars.csv --interactions orders.csv -o m") == 0
    assert latentia("export m") == latentia("export m --interactions") == 0
    lines = capfd.readouterr().out.splitlines()
    assert (lines[0], len(lines)) == ("user,item,rating", 3 + 7)


@pytest.mark.skipif(sys.platform == "win32", reason="needs file locks")
@pytest.mark.parametrize("data", ["", "orders.csv"])
def test_no_change_is_lost_to_a_refit_that_runs_meanwhile(data, monkeypatch):
    others, fit = [], lt.Recommender.fit

    def fit_while_others_start(*arguments, **options):
        for line in "update m later.csv", "forget m --user cy":
            command = [sys.executable, "-m", "latentia", *line.split()]
            others.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        assert ["waiting for" in each.stderr.readline() for each in others] == [True, True]
        return fit(*arguments, **options)

    monkeypatch.setattr(lt.Recommender, "fit", fit_while_others_start)
    watchdog = threading.Timer(60, lambda: [each.kill() for each in others])
    watchdog.start()
    assert latentia(f"train {data} --start m -o m") == 0
    assert [(each.communicate(), each.returncode)[1] for each in others] == [0, 0]
    watchdog.cancel()
    assert set(lt.load("m").user_ids_) == {"ann", "bo", "di"}
