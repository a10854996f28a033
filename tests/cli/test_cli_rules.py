"""Rules and audiences on the command line give what the Python calls do."""

import json

import pytest

import latentia as lt
from command_line import CommandLine, as_printed


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("latentia.cli.serving.ROWS", 1)
    made = lt.datasets.synthetic(30, 40, 400).to_pandas()
    made.to_csv("ratings.csv", index=False)
    rows = [f'{n},{n / 2},"{["mug", "a, b", "7"][n % 3]}",{n % 2 == 0}\n' for n in range(45)]
    (tmp_path / "items.csv").write_text("item,unit price,kind,stocked\n" + "".join(rows))
    (cli := CommandLine(capfd))("train ratings.csv -o model -m EASE --attributes items.csv")
    return cli


def test_lists(cli):
    model = lt.load("model")
    for options, where in {
        "--where 'unit price <= 7.5'": [("unit price", "<=", 7.5)],
        "--where kind=7 --where stocked!=true": [("kind", "=", "7"), ("stocked", "=", False)],
        """--where 'kind not in 7, "a, b"'""": [("kind", "=", "mug")],
        "--where 'unit price in (1,2.5, 3)'": [("unit price", "in", [1, 2.5, 3])],
        """--where '[[["kind", "=", "7"]], [["kind", "=", "mug"]]]'""": [("kind", "!=", "a, b")],
    }.items():
        options, rules = f"{options} --max-per kind=2", {"where": where, "max_per": {"kind": 2}}
        for line, expected in {
            "recommend model 1 2": model.recommend([1, 2], **rules),
            "similar model 1 2 --fill": model.similar_items([1, 2], fill=True, **rules),
        }.items():
            assert cli.rows(f"{line} {options}") == as_printed(expected) != []


def test_attributes_are_replaced_kept_and_forgotten(cli, tmp_path):
    (tmp_path / "new.csv").write_text("item,stock\n3,1\n99,1\n")
    line = "recommend model 1 --include-seen --where 'stock>0'"
    assert [row["item"] for row in cli.rows(f"{line} --attributes new.csv")] == [3]
    assert "--where names 'stock'" in cli(line, 1).err
    cli("update model --attributes new.csv")
    cli("train --start model -o model")
    cli("forget model --item 99")
    assert json.loads(cli("info model").out)["item_attributes"] == ["stock"]
    assert lt.load("model").item_attributes_.to_pylist() == [{"item": 3, "stock": 1}]
    cli("train ratings.csv -o model -m Popular")
    assert "give the model some with --attributes" in cli(line, 1).err


def test_faulty_rules(cli, tmp_path):
    for options in "--where kind", "--where 'kind<>7'", "--where '[1'", "--max-per kind":
        assert options.split()[0] in cli(f"recommend model 1 {options}", 2).err
    assert "holds numbers" in cli("recommend model 1 --where 'unit price<low'", 1).err
    (tmp_path / "typo.csv").write_text("item,price\n1,10\n2,#REF!\n3,4\n")
    err = cli("recommend model 1 --attributes typo.csv --where 'price<5'", 1).err
    assert "'#REF!' is no number" in err and "holds text" in err
    assert "for items" in cli("similar model 1 --users --max-per kind=1", 2).err


def test_faulty_attributes_are_refused_before_the_fit(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(lt.Recommender, "fit", lambda *_, **__: pytest.fail("it would fit"))
    (tmp_path / "twice.csv").write_text("item,price\n1,10\n1,4\n")
    assert "several rows" in cli("train ratings.csv -o model --attributes twice.csv", 1).err


def test_audiences(cli):
    model = lt.load("model")
    for options, expected in {
        "5 3 -n 4 --exclude 1,2": model.recommend_users([5, 3], 4, exclude=[1, 2]),
        "--all --include-seen --candidate 1,2": model.recommend_users(
            model.item_ids_, candidates=[1, 2], include_seen=True
        ),
    }.items():
        assert cli.rows(f"recommend-users model {options}") == as_printed(expected)
    assert "does not know the item" in cli("recommend-users model 777", 1).err
