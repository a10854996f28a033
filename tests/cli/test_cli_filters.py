"""Several ids in one argument, and every form of a file of items."""

import gzip
import json
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import latentia as lt
from command_line import as_printed
from latentia.cli import run

TITLES = np.array(["Heat", "Up", "Good", "Good, Bad", "a=1", *(f"film {n}" for n in range(5, 30))])


@pytest.fixture
def models(tmp_path, monkeypatch):
    """One with integer ids, and one whose items are titles. Each list is a chunk of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("latentia.cli.serving.ROWS", 1)
    made = lt.datasets.synthetic(12, 30, 200)
    titled = lt.Ratings(made.users, TITLES[made.item_side.codes], made.values)
    fitted = {"numbers": lt.Baseline().fit(made), "titles": lt.Baseline().fit(titled)}
    for name, model in fitted.items():
        model.save(name)
    return fitted


@pytest.fixture
def cli(models, capfd):
    def call(line, status=0):
        assert run([*shlex.split(line), "--format", "jsonl"]) == status, capfd.readouterr()
        out, err = capfd.readouterr()
        return list(map(json.loads, out.splitlines())), err.splitlines()

    return call


@pytest.fixture
def listed(cli):
    """The pairs that options let through, of all that there are for users 1 and 2."""

    def call(model, options):
        rows, said = cli(f"recommend {model} 1,2 -n 99 --include-seen {options}")
        assert all("does not know, and cannot list" in line for line in said)
        return {(row["user"], row["item"]) for row in rows}

    return call


def assert_filters(listed, model, candidates, exclude, pairs):
    assert listed(model, candidates) == pairs
    assert listed(model, exclude) == listed(model, "") - pairs


@pytest.mark.parametrize(
    ("model", "text", "items"),
    [
        ("numbers", "18,7", [18, 7]),
        ("numbers", "18; 7 3,", [18, 7, 3]),
        ("titles", "Heat, Up", ["Heat", "Up"]),
        ("titles", "Good, Bad", ["Good, Bad"]),
        ("titles", "Good,Good, Bad,Up", ["Good", "Good, Bad", "Up"]),
    ],
)
def test_commas_separate_ids_unless_an_id_has_them(listed, model, text, items):
    pairs = {(user, item) for user in (1, 2) for item in items}
    assert_filters(listed, model, f"--candidate '{text}'", f"--exclude '{text}'", pairs)


@pytest.mark.parametrize(
    ("model", "text", "items"),
    [
        ("numbers", "item\n18\n7\n", [18, 7]),
        ("numbers", "1,18,7", [1, 18, 7]),
        ("numbers", "18 7", [18, 7]),
        ("numbers", "18\n7,3\n", [18, 7, 3]),
        ("numbers", 'title;movieId\n"a;b";18\nc;7\n', [18, 7]),
        ("titles", 'Good, Bad\nGood, New\n"Up"\n', ["Good, Bad", "Up"]),
        ("titles", 'title\n"Good, Bad"\n', ["Good, Bad"]),
        ("titles", "Heat,Good, Bad", ["Heat", "Good, Bad"]),
    ],
)
def test_a_file_of_items(listed, model, text, items):
    Path("f").write_text(text)
    pairs = {(user, item) for user in (1, 2) for item in items}
    assert_filters(listed, model, "--candidates-file f", "--exclude-file f", pairs)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f", "1,18\n2,7\n2,3\n5,4\n"),
        ("f", "1 18\n2 7\n2 3\n"),
        ("f", "item\tuser\trating\n18\t1\t5\n7\t2\t5\n3\t2\t1\n"),
        ("f", '{"user":1,"item":18}\n{"user":2,"item":7}\n{"user":2,"item":3}\n'),
        ("f.gz", "user;item\n1;18\n2;7\n2;3\n"),
        ("f.parquet", None),
    ],
)
def test_a_file_of_pairs_is_each_users_own_filter(listed, name, text):
    if text is None:
        pq.write_table(pa.table({"user": [1, 2, 2], "item": [18, 7, 3]}), name)
    else:
        Path(name).write_bytes((gzip.compress if name == "f.gz" else bytes)(text.encode()))
    pairs = {(1, 18), (2, 7), (2, 3)}
    assert_filters(listed, "numbers", f"--candidates-file {name}", f"--exclude-file {name}", pairs)


def test_exclusions_of_every_form_add_up(listed):
    for name, text in ("a", "user,item\n1,18\n"), ("b", "user,item\n2,7\n"), ("c", "4\n"):
        Path(name).write_text(text)
    left = listed("numbers", "--exclude-file a --exclude-file b --exclude-file c --exclude 3")
    assert listed("numbers", "") - left == {(1, 18), (2, 7), (1, 3), (2, 3), (1, 4), (2, 4)}


@pytest.mark.parametrize(
    ("option", "text", "status", "words"),
    [
        ("--exclude 98,99", "", 0, "--exclude names none of the model's items"),
        ("--exclude 7,99", "", 0, "does not know the item '99'"),
        ("--exclude-file f", "98\n99\n", 0, "--exclude names none of the model's items"),
        ("--exclude-file f", "98,1\n99,2\n", 0, "--exclude names none of the model's users"),
        ("--candidates-file f", "1,7\n2,7\n", 0, "no entry for 10 of 12 users"),
        ("--exclude-file f", "1,7\n", 1, "a user and an item, or two items"),
    ],
)
def test_a_filter_in_doubt_says_so_once(cli, option, text, status, words):
    Path("f").write_text(text)
    [message] = cli(f"recommend numbers --all {option}", status)[1]
    assert words in message


def test_commas_between_ratings_and_between_queries(cli, models):
    model = models["titles"]
    new = model.recommend_for({"Heat": 5, "Good, Bad": 2, "a=1": 1}).to_arrow()
    rows, _ = cli("recommend titles --rated 'Heat=5,Good, Bad=2,a=1=1'")
    assert rows == new.drop_columns("user").to_pylist()
    wanted = as_printed(model.similar_items(["Heat", "Up"]))
    assert cli("similar titles Heat,Up") == (wanted, [])
    rows, _ = cli("predict titles 1,2 Up")
    assert [row["prediction"] for row in rows] == model.predict([1, 2], "Up").tolist()
