"""Each command against the API."""

import csv
import io
import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import latentia as lt
from command_line import CommandLine, as_printed
from latentia.cli.messages import in_options
from latentia.errors import Argument
from latentia.models import MODELS


def write_ratings(path, ratings):
    users = ["alice", "bob", *(f"{n:03}" for n in range(2, 60))]
    items = ["Heat", "Up", *(f"film {n}" for n in range(2, 40))]
    rows = zip(ratings.users, ratings.items, ratings.values, strict=True)
    lines = "".join(f"{users[user]},{items[item]},{value}\n" for user, item, value in rows)
    Path(path).write_text("user,item,rating\n" + lines)


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A fitted model, in a current folder with its file and its ratings."""
    monkeypatch.chdir(tmp_path)
    train, test = lt.train_test_split(lt.datasets.synthetic(60, 40, 1200))
    write_ratings("ratings.csv", train)
    write_ratings("test.csv", test)
    fitted = lt.BiasedMF(factors=4, epochs=10).fit(lt.read_ratings("ratings.csv"))
    fitted.save("model")
    return fitted


@pytest.fixture
def cli(model, capfd):
    return CommandLine(capfd)


@pytest.fixture
def rows(cli):
    return cli.rows


def test_version_and_help(cli):
    assert cli("--version").out == f"latentia {lt.__version__}\n"
    for command in "train", "predict", "evaluate", "compare", "recommend", "similar", "demo":
        assert command in cli("").out
        assert f"Usage: latentia {command}" in cli(f"{command} --help").out


@pytest.mark.parametrize("name", MODELS)
def test_train_writes_what_the_api_would(cli, name):
    out, err = cli(f"train ratings.csv -o got --model {name.upper()} --seed 3")
    MODELS[name](seed=3).fit(lt.read_ratings("ratings.csv")).save("wanted")
    assert Path("got").read_bytes() == Path("wanted").read_bytes()
    assert not out and err.splitlines()[1].startswith(f"wrote got: {name} of 60 users and 40 items")


def test_settings_and_validation(cli):
    err = cli(
        "train ratings.csv -o got --factors 3 --epochs 9 --learning-rate .02 --threads 1 "
        "--regularization 0.1,2e-1 --set decay=linear --set scale=-1,6 --set hogwild=FALSE "
        "--set init-scale=0.05 --set patience=2 --validation test.csv --without-ratings"
    ).err
    wanted = lt.BiasedMF(factors=3, epochs=9, learning_rate=0.02, regularization=(0.1, 0.2))
    wanted.set_params(decay="linear", scale=(-1, 6), init_scale=0.05, patience=2)
    test = lt.read_ratings("test.csv")
    wanted.fit(lt.read_ratings("ratings.csv"), validation=test).save("wanted", with_ratings=False)
    assert Path("got").read_bytes() == Path("wanted").read_bytes()
    assert f"validation RMSE {lt.evaluate(wanted, test).rmse:.4f}" in err


@pytest.mark.parametrize(
    ("options", "value"), [("--time-column d", 1), ("--no-time", 4), ("--duplicates mean", 2.5)]
)
def test_reader_options(cli, options, value):
    Path("odd").write_text("a!b!c!d\n1!Léon!x!20\n4!Léon!x!10\n", "cp1252")
    err = cli(
        "train odd -o got -m baseline --sep ! --encoding cp1252 --user-column c --item-column 1 "
        f"--rating-column a {options}"
    ).err
    assert lt.load("got").predict("x", "Léon", unknown="error") == value
    assert re.fullmatch("(warning: .*\n)?columns of .*\nwrote .*\n", err)


def test_other_kinds_of_file_and_a_number_for_no_rating(cli):
    table = pa.table({"user": ["a", "a", "b"], "item": ["x", "y", "x"], "rating": [4, -1, 2]})
    pq.write_to_dataset(table, "folder", partition_cols=["user"])
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, table.to_pylist())))
    for source in "folder", "rows.jsonl":
        assert "skipped 1 of 3" in cli(f"train {source} -o got -m baseline --missing -1").err
        assert lt.load("got").settings_["scale"] == (2, 4)
        assert cli(f"predict got {source}").out.count("\n") == 4


def test_every_argument_in_a_message_has_an_option():
    source = "".join(path.read_text("utf-8") for path in Path(lt.__file__).parent.rglob("*.py"))
    named = set(re.findall(r'(?<![.\w])Argument\(f?"(\w+[^"{]*)', source))
    only_in_python = {"X", "y", "values", "with_ratings=True", "sample_weight"}
    shown = {name: in_options(lt.DataError(Argument(name))) for name in named - only_in_python}
    positional = {name: text for name, text in shown.items() if not text.startswith("-")}
    assert positional == {"path": "the path", "fit on its data_": "leave out DATA"}
    assert (shown["scale="], shown["weight=False"]) == ("--set scale=...", "--no-weights")


def test_predict_a_file_in_its_order(rows, model, monkeypatch):
    monkeypatch.setattr("latentia.cli.serving.ROWS", 100)
    test = lt.read_ratings("test.csv")
    wanted = zip(test.users, test.items, model.predict(test.users, test.items), strict=True)
    assert [tuple(row.values()) for row in rows("predict model test.csv")] == list(wanted)


def test_predict_one_pair(cli, model):
    header = "user,item,prediction\n"
    assert cli("predict model 007 Up") == (f"{header}007,Up,{model.predict('007', 'Up')}\n", "")
    out, err = cli("predict model 7 Up --no-clip")
    assert out == f"{header}7,Up,{model.predict(7, 'Up', clip=False)}\n"
    assert err.startswith("warning: the model does not know the user '7'")


def test_predict_names_the_first_unknown_id(cli):
    _, err = cli("predict model bob Zardoz,Up,Big")
    assert "does not know the item 'Zardoz' (2 of 3 items are unknown)" in err


def test_predict_deviations(cli, rows):
    cli("train ratings.csv -o bayes -m bayesianmf --epochs 10")
    [row] = rows("predict bayes bob Up --std")
    assert (row["prediction"], row["std"]) == lt.load("bayes").predict("bob", "Up", return_std=True)


def test_evaluate(rows, model):
    test = lt.read_ratings("test.csv")
    errors = {"model": "BiasedMF"} | asdict(lt.evaluate(model, test))
    assert rows("evaluate model test.csv") == [errors]
    own, popular = rows("evaluate model test.csv -n 5 --threshold 4")
    wanted = lt.evaluate_ranking(model, test, 5, 4)
    assert (own["rmse"], popular["rmse"]) == (errors["rmse"], None)
    for name in "precision", "recall", "ndcg", "coverage":
        assert (own[name], popular[name]) == (getattr(wanted, name), getattr(wanted.popular, name))
    ranked = rows("evaluate model test.csv --ranking")
    assert ranked[0]["ndcg"] == lt.evaluate_ranking(model, test).ndcg


@pytest.mark.parametrize("name", ["lists.csv", "lists.jsonl", "lists.parquet"])
def test_a_file_of_lists_scores_as_its_model_does(cli, rows, name):
    cli(f"recommend model --all -o {name}")
    found = rows(f"evaluate {name} test.csv --train ratings.csv -n 5")
    wanted = rows("evaluate model test.csv -n 5")
    assert found[0].pop("model") == name and found[0]["ndcg"] > 0
    assert all(own.items() <= row.items() for own, row in zip(found, wanted, strict=True))
    assert "user, item and rank" in cli("evaluate test.csv test.csv --train ratings.csv", 1).err


def test_compare_gives_a_setting_to_the_models_that_have_it(rows):
    found = {row["model"]: row for row in rows("compare ratings.csv --folds 4 --epochs 5 --seed 1")}
    assert found.keys() == {name for name, kind in MODELS.items() if kind.ranks_by_rating}
    assert list(found) == sorted(found, key=lambda name: found[name]["rmse"])
    for model in lt.SVDpp(epochs=5, seed=1), lt.Baseline():
        wanted = lt.cross_validate(model, lt.read_ratings("ratings.csv"), 4, seed=1)
        assert found[type(model).__name__]["rmse"] == wanted.rmse


def test_lists(rows, model):
    Path("ids").write_text("\ufeffHeat\r\nfilm 2\r\n\r\nfilm 3\r\n", "utf-8", newline="")
    listed = ["Heat", "film 2", "film 3"]
    wanted = {
        "recommend model bob 007 -n 3": model.recommend(["bob", "007"], 3),
        "recommend model nobody": model.recommend("nobody"),
        "recommend model bob --min-ratings 30": model.recommend("bob", min_ratings=30),
        "recommend model bob --include-seen --candidates-file ids --candidate Up --exclude Heat": (
            model.recommend("bob", candidates=["Up", *listed[1:]], include_seen=True)
        ),
        "recommend model bob -n 99 --exclude-file ids": model.recommend("bob", 99, exclude=listed),
        "similar model Heat 'film 2'": model.similar_items(["Heat", "film 2"]),
        "similar model --users 007 -n 2": model.similar_users("007", 2),
    }
    for line, lists in wanted.items():
        assert rows(line) == as_printed(lists), line
    new = model.recommend_for({"Heat": 5, "Up": 1.5}, 4).to_arrow().drop_columns("user")
    assert rows("recommend model --rated Heat=5 --rated Up=1.5 -n 4") == new.to_pylist()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "PARQUET"])
def test_all_lists_are_streamed(cli, model, monkeypatch, suffix):
    monkeypatch.setattr("latentia.cli.serving.ROWS", 70)
    wanted = {
        "recommend model --all": model.recommend(model.user_ids_),
        "similar model --all": model.similar_items(model.item_ids_),
        "similar model --all --users": model.similar_users(model.user_ids_),
    }
    for line, lists in wanted.items():
        path = Path(f"lists.{suffix}")
        assert cli(f"{line} -o {path}") == ("", "")
        if suffix == "jsonl":
            found = list(map(json.loads, path.read_text().splitlines()))
        else:
            found = (pa.csv.read_csv if suffix == "csv" else pq.read_table)(path).to_pylist()
        assert found == as_printed(lists)
        assert suffix != "PARQUET" or pq.ParquetFile(path).num_row_groups > 5


def test_empty_lists_keep_their_columns(cli):
    line = "recommend model bob --min-ratings 999"
    assert cli(line).out == "user,item,score,rank\n"
    assert cli(f"{line} --format table").out == "user  item  score  rank\n"
    assert cli(f"{line} --format jsonl").out == ""


def test_integer_ids_stay_integers(cli, rows):
    big = 2**63 - 1
    lt.Baseline().fit(lt.Ratings([-7, big], [1, 2], [5, 5])).save("whole")
    assert rows(f"recommend whole {big}") == [{"user": big, "item": 1, "score": 5, "rank": 1}]
    assert cli("predict whole -- -7 2") == ("user,item,prediction\n-7,2,5.0\n", "")


FORMULAS = ["=1+1", "+x", "-2+3", "@SUM(A1)", '=A("b",c)']
PLAIN = [
    "007",
    "-5",
    "-1.5e3",
    "a,b",
    "a;=b",
    'a"b\\',
    "two\nlines",
    "[red]é",
    "a\x1b[2J\x9b\u202e",
]


@pytest.fixture
def odd(model):
    ids = FORMULAS + PLAIN
    lt.Baseline().fit(lt.Ratings(["u"] * len(ids), ids, np.ones(len(ids)))).save("odd")
    return "recommend odd u --include-seen -n 99"


def test_csv_escapes_formulas_only(cli, odd):

    out, err = cli(odd)
    found = {row["item"] for row in csv.DictReader(io.StringIO(out))}
    assert found == {*PLAIN, *(f"'{formula}" for formula in FORMULAS)}
    assert '"a;=b"' in out
    assert re.fullmatch("warning: put a ' before 5 ids .* formula.*\n", err)


def test_the_other_formats_leave_ids_unchanged(cli, rows, odd):
    assert {row["item"] for row in rows(odd)} == {*FORMULAS, *PLAIN}
    assert cli(f"{odd} -o lists.bin --format parquet") == ("", "")
    assert set(pq.read_table("lists.bin")["item"].to_pylist()) == {*FORMULAS, *PLAIN}


@pytest.mark.parametrize("option", ["", "--format csv", "--format jsonl"])
def test_a_terminal_gets_no_control_characters(cli, odd, monkeypatch, option):
    monkeypatch.setattr("latentia.cli.output.Output._terminal", True)
    lines = cli(f"{odd} {option}").out.splitlines()
    assert len(lines) == len(FORMULAS + PLAIN) + ("jsonl" not in option)
    assert all(map(str.isprintable, lines))
    if not option:
        assert len(set(map(len, lines))) == 1
        assert {"[red]é", r"a\x1b[2J\x9b\u202e", "=1+1"} < {line.split()[1] for line in lines}
        assert "not for a terminal" in cli(f"{odd} --format parquet", 2).err


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("trian", 2, "No such command"),
        ("train ratings.csv", 2, "--output"),
        ("train absent.csv -o new", 1, "there is no file absent.csv"),
        ("train absent.csv -o absent/new", 1, "cannot write absent/new"),
        ("train absent.csv -o .", 1, "not a regular file"),
        ("train absent.csv -o new -m svd", 2, "'svd' is none of Baseline, "),
        ("train absent.csv -o new --factors 0", 1, "--factors must be a whole number"),
        ("train absent.csv -o new --regularization much", 1, "--regularization must be"),
        ("train absent.csv -o new --set colour=red", 1, "Recommender has no setting 'colour'"),
        ("train absent.csv -o new --set decay", 2, "NAME=VALUE"),
        ("train absent.csv -o new -m userknn --without-ratings", 2, "scores from its training"),
        ("train absent.csv -o new --checkpoint here", 2, "needs --cluster"),
        ("train ratings.csv -o new --learning-rate 99", 1, "epoch"),
        ("train ratings.csv -o new --set patience=2", 1, "pass --validation"),
        ("train ratings.csv -o new --encoding x", 1, "--encoding 'x' is not"),
        ("train ratings.csv -o new --user-column who", 1, "--user-column 'who' fits none"),
        ("train ratings.csv -o ./ratings.csv", 1, "also an input"),
        ("train ratings.csv -o test.csv --validation test.csv", 1, "also an input"),
        ("train 'rat*.csv' -o ratings.csv", 1, "also an input"),
        ("train ratings.csv -o new --cluster '' --checkpoint ratings.csv", 1, "also an input"),
        ("train . -o ratings.csv", 1, "part of the input"),
        ("train ratings.csv -o new --duplicates first", 2, "'first' is not one of"),
        ("predict model test.csv -o link.csv", 1, "also an input"),
        ("predict model bob Up -o model --format csv", 1, "also an input"),
        ("predict model bob Up -o new.xlsx", 2, "--format"),
        ("predict model bob Up --std", 2, "needs a BayesianMF"),
        ("predict model bob Down --unknown error", 1, "does not know the item 'Down'"),
        ("predict test.csv bob Up", 1, "not a model"),
        ("evaluate model test.csv -o test.csv", 1, "also an input"),
        ("evaluate model test.csv --threshold 9", 1, "reaches --threshold 9"),
        ("evaluate test.csv test.csv --train ratings.csv --next", 2, "does not go with"),
        ("evaluate model test.csv --train ratings.csv -o ratings.csv", 1, "also an input"),
        ("compare ratings.csv -o ratings.csv", 1, "also an input"),
        ("compare ratings.csv -m ease", 2, "EASE predicts no ratings"),
        ("compare ratings.csv --duplicates sum", 2, "this needs ratings"),
        ("train ratings.csv -o new -m popular --validation test.csv", 2, "predicts no ratings"),
        ("train ratings.csv -o new --weight-column 2 --no-weights", 2, "does not go with"),
        ("compare ratings.csv --folds 1", 1, "--folds must be"),
        ("recommend model", 2, "give one of"),
        ("recommend model bob --all", 2, "give one of"),
        ("recommend model bob --exclude-file test.csv -o test.csv", 1, "also an input"),
        ("recommend model bob --exclude-file absent", 1, "absent"),
        ("recommend model --rated Heat", 2, "ITEM=RATING"),
        ("recommend model --rated Heat=4,5", 2, "'5' is not ITEM=RATING"),
        ("recommend model --rated Heat=5 --rated 'Heat =1'", 2, "more than once"),
        ("recommend model --rated Heat=5 --exclude-file test.csv", 1, "--exclude for someone new"),
        ("recommend model bob --candidate Down,Out", 1, "--candidate names none"),
        ("recommend model bob --candidate Up --candidates-file test.csv", 2, "not both"),
        ("recommend model bob --exclude-file model", 1, "--encoding"),
        ("train ratings.csv -o new -m pmf --set scale=2,4", 1, "outside --set scale=2.0,4.0:"),
        ("train ratings.csv -o new --set decay=fast", 1, "--set decay must be"),
        ("recommend model \udcff --unknown error", 1, r"'\udcff'"),
        ("predict model \udcff Up", 1, "not valid text"),
        ("recommend public bob", 1, "--include-seen turns off"),
        ("similar model", 2, "--all"),
        ("similar model 'a sep=b' -o new.csv", 1, "the item 'a sep=b'"),
        ("demo 'user=1/a\n\x1b.csv'", 1, r"there is no file user=1/a\n\x1b.csv"),
        ("demo model", 1, "--encoding"),
        ("demo ratings.csv --rating-column stars", 1, "--rating-column 'stars' fits none"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(cli, model, line, status, words):
    model.save("public", with_ratings=False)
    Path("link.csv").hardlink_to("test.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = cli(line, status)
    assert not out and re.fullmatch("(columns of .*\n)?error: .*\n", err) and words in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_demo(cli, monkeypatch):
    ratings = lt.read_ratings("ratings.csv")
    monkeypatch.setattr(lt.datasets, "synthetic", lambda: ratings)
    train, test = lt.train_test_split(ratings, 0.1)
    table, quality, listed = cli("demo").out.split("\n\n")
    shown = dict(line.split()[:2] for line in table.splitlines()[1:])
    names = ["Baseline", "BasicMF", "RegularizedMF", "BiasedMF", "SVDpp", "BayesianMF"]
    models = {name: MODELS[name]().fit(train) for name in names}
    assert shown == {name: f"{lt.evaluate(each, test).rmse:.4f}" for name, each in models.items()}
    model, user = lt.Recommender().fit(train), train.users[0]
    lists = lt.evaluate_ranking(model, test)
    assert re.findall(r"0\.\d+", quality) == [f"{lists.ndcg:.4f}", f"{lists.popular.ndcg:.4f}"]
    _, own, popular = zip(
        *(re.split("  +", row.strip()) for row in listed.splitlines()[2:]), strict=True
    )
    assert list(own) == model.recommend(user).items.tolist()
    counts = Counter(train.items[~np.isin(train.items, train.items[train.users == user])])
    assert [counts[item] for item in popular] == sorted(counts.values(), reverse=True)[:10]


def test_the_manual(cli):
    Path("in-stock.txt").write_text("Heat\nUp\nfilm 2\n")
    Path("shown.csv").write_text("user,item\nalice,Up\nbob,Heat\n")
    for name, source in ("orders.csv", "ratings.csv"), ("later.csv", "test.csv"):
        Path(name).write_text(Path(source).read_text().replace("rating", "quantity"))
    films = "".join(f"film {n},{['jazz', 'folk'][n % 2]}\n" for n in range(2, 45))
    Path("genres.csv").write_text(f"item,genre\n{films}")
    Path("films.csv").write_text("item,title\nHeat,Heat (1995)\nUp,Up (2009)\n")
    goods = "".join(f"film {n},{n % 7},mugs,true\n" for n in range(2, 45))
    Path("catalogue.csv").write_text(f"item,price,category,stocked\n{goods}")
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    blocks = "".join(re.findall("```console\n(.*?)```", page, re.DOTALL))
    lines = re.findall(r"^\$ latentia (.*)", blocks, re.MULTILINE)
    assert len(lines) == len(blocks.splitlines()) > 10
    for line in lines:
        out, err = cli(line)
        written = re.search(r"-o (\S+)", line)
        said = out.count("\n") > 1 or "wrote " in err
        assert Path(written[1]).stat().st_size if written else said, line
        assert "warning" not in err, line
