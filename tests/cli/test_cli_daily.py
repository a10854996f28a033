"""The commands that split data and keep a model current, with titles and features."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from command_line import CommandLine, as_printed

COMMAND = [sys.executable, "-m", "latentia"]


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rows = lt.datasets.synthetic(60, 40, 900).to_pandas()
    rows.assign(date=pd.date_range("2024-01-01", periods=900, freq="h")).to_csv(
        "all.csv", index=False
    )
    films = {"movieId": range(1, 42), "title": [f'"Film" {n}' for n in range(1, 42)]}
    pd.DataFrame(films).assign(genre=np.resize(["jazz", "folk"], 41)).to_csv(
        "films.csv", index=False
    )
    lt.BiasedMF(factors=4).fit(lt.read_ratings("all.csv")).save("model")
    return CommandLine(capfd)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(("size", "by"), [(0.25, "rating"), (2, "latest"), ("2024-02-01", "time")])
def test_split_writes_what_the_api_gives(cli, suffix, size, by):
    cli(f"split all.csv a.{suffix} b.{suffix} --test-size {size} --by {by}")
    for name, part in zip(
        "ab", lt.train_test_split(lt.read_ratings("all.csv"), size, by), strict=True
    ):
        assert lt.read_ratings(f"{name}.{suffix}").to_pandas().equals(part.to_pandas())


def test_update_forget_and_start_rewrite_the_model(cli):
    Path("day.csv").write_text("user,item,rating\nnew,3,5\n")
    expected = lt.load("model").update(lt.read_ratings("day.csv")).forget(users=[1, 2], items=4)
    cli("update model day.csv"), cli("forget model --user 1,2 --item 4")
    assert list(lt.load("model").recommend("new")) == list(expected.recommend("new"))
    facts = json.loads(cli("info model").out)
    assert (facts["users"], facts["items"], facts["ratings"]) == (59, 39, len(expected.data_))
    cli("train all.csv --start model -o model")
    warm = lt.BiasedMF(factors=4).fit(lt.read_ratings("all.csv"), start=expected)
    assert list(lt.load("model").recommend(1)) == list(warm.recommend(1))


def test_a_failed_command_leaves_the_model(cli):
    before = Path("model").read_bytes()
    Path("day.csv").write_text("user,item,rating\nnew,3,five\n")
    cli("update model day.csv", 1), cli("forget model", 2), cli("forget model --user 1 -o other")
    assert Path("model").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_updates_at_once_from_standard_input_all_arrive(cli):
    running = [
        subprocess.Popen([*COMMAND, "update", "model", "-"], stdin=subprocess.PIPE)
        for _ in range(3)
    ]
    for n, process in enumerate(running):
        process.stdin.write(f"user,item,rating\nnew{n},3,5\n".encode())
        process.stdin.close()
    assert [process.wait() for process in running] == [0, 0, 0]
    assert sorted(lt.load("model").user_ids_[60:]) == ["new0", "new1", "new2"]


def test_standard_input_brings_ids_and_is_named_in_errors(cli):
    def piped(text, *arguments):
        return subprocess.run([*COMMAND, *arguments], input=text, capture_output=True, text=True)

    assert piped("1\n2\n", "recommend", "model", "-").stdout == cli("recommend model 1 2").out
    assert (
        "standard input, line 2"
        in piped("user,item,rating\na,b,x\n", "update", "model", "-").stderr
    )


def test_titles_stand_beside_items(cli):
    for line in (
        "recommend model 1 -n 40 --include-seen",
        "similar model 3",
        "explain model 1 3",
        "predict model 1 0",
    ):
        for row in cli.rows(f"{line} --titles films.csv"):
            for name in {"item", "similar_item"} & row.keys():
                assert row[name.replace("item", "title")] == f'"Film" {row[name]}' * (row[name] > 0)


def test_an_export_gives_the_first_title_that_it_has_for_an_item(cli):
    Path("export.csv").write_text("Order,StockCode,Description\nA,3,\nA,4,Jam\nB,3,Tea\nC,3,Te\n")
    assert cli.rows("predict model 1 3 --titles export.csv")[0]["title"] == "Tea"


def test_rows_without_ratings_are_asked_only_for_the_column_that_they_lack(cli):
    Path("export.csv").write_text("customer,vin,date\nann,Morgon,2024-01-31\n")
    result = subprocess.run([*COMMAND, "train", "export.csv", "-o", "new"], capture_output=True)
    assert result.stderr.endswith(b"name it with --item-column\n")


def test_serving_options_reach_the_api(cli):
    model = lt.load("model")
    for line, expected in [
        ("explain model 1 3", model.explain(1, 3)),
        ("explain model 3 --rated 4=5,6=1", model.explain({4: 5, 6: 1}, 3)),
        (
            "recommend model 1 --diversity 0.7 --no-clip",
            model.recommend(1, diversity=0.7, clip=False),
        ),
        (
            "similar model 3 --exclude 1,2 --min-ratings 20",
            model.similar_items(3, exclude=[1, 2], min_ratings=20),
        ),
    ]:
        assert cli.rows(line) == as_printed(expected)


def test_compare_scores_lists_on_a_test_file_and_draws_them(cli):
    cli("split all.csv a.csv b.csv --by latest")
    rows = cli.rows("compare a.csv --test b.csv --ranking -m ease --plot lists.png")
    expected = lt.evaluate_ranking(
        lt.EASE().fit(lt.read_ratings("a.csv")), lt.read_ratings("b.csv")
    )
    assert {row["model"]: row["ndcg"] for row in rows}.keys() == {"EASE", "Popular"}
    assert expected.ndcg in [row["ndcg"] for row in rows]
    assert Path("lists.png").read_bytes().startswith(b"\x89PNG")


def test_features_and_interactions_come_from_files(cli):
    Path("views.csv").write_text("user,item\n1,41\n2,3\n")
    said = cli("train all.csv -o model --item-features films.csv --interactions views.csv").err
    assert "'title', since it looks like free text" in said
    Path("more.csv").write_text("movieId,genre\n99,folk\n")
    cli("update model --item-features more.csv")
    assert [row["item"] for row in cli.rows("recommend model 5 --candidate 99")] == [99]
    assert json.loads(cli("info model").out)["settings"]["item_features"] == {"genre": "categories"}
    assert 41 in lt.load("model").interactions_.items


def test_comparing_every_model_leaves_out_nmf_on_negative_ratings(cli):
    Path("jokes.csv").write_text("user,item,rating\n1,1,-3\n1,2,4\n2,1,-1\n2,2,2\n")
    names = {row["model"] for row in cli.rows("compare jokes.csv --folds 2 --epochs 3")}
    assert "BiasedMF" in names and "NMF" not in names
