"""Which model and which kind of data the command line takes, and what list models give."""

import json
import os
import sys
from pathlib import Path

import pytest

import latentia as lt
from command_line import CommandLine


def write(path, header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    Path(path).write_text("\n".join([header, *rows]))


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    train, test = lt.train_test_split(lt.datasets.synthetic(60, 40, 900))
    for name, rows in ("train", train), ("test", test):
        write(f"{name}.csv", "user,item,rating", rows.users, rows.items, rows.values)
        write(f"{name}-plays.csv", "user,item,plays", rows.users, rows.items, rows.values)
        write(f"{name}-ones.csv", "user,item,rating", rows.users, rows.items, [1] * len(rows))

    return CommandLine(capfd)


@pytest.fixture
def rows(cli):
    return cli.rows


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("", "Recommender"),
        ("--seed 1 --threads 1 --set progress=false", "Recommender"),
        ("--learning-rate 0.01", "BiasedMF"),
        ("--factors 2", "BiasedMF"),
        ("--factors 2 --no-weights", "BiasedMF"),
        ("-m recommender --validation test.csv --set novelty=0", "Recommender"),
        ("--set decay=linear", "BiasedMF"),
        ("--validation test.csv", "BiasedMF"),
        ("--without-ratings", "BiasedMF"),
    ],
)
def test_the_default_model(cli, options, name):
    err = cli(f"train train.csv -o got {options}").err
    assert type(lt.load("got")).__name__ == name and f"wrote got: {name} of" in err
    assert ("(Recommender has no " in err) == (name == "BiasedMF")


@pytest.mark.parametrize("file", ["train-plays.csv", "train-ones.csv"])
def test_a_factor_model_of_interactions_is_implicit_mf(cli, file):
    for options in "--factors 2", "--epochs 2 --regularization 3", "--without-ratings":
        assert "wrote got: ImplicitMF of" in cli(f"train {file} -o got {options}").err
        cli(f"train {file} -o wanted -m implicitmf {options}")
        assert Path("got").read_bytes() == Path("wanted").read_bytes()
    assert "--model" in cli("train train-plays.csv -o got --factors 2 --learning-rate 0.1", 1).err


def test_weights_do_not_turn_a_factor_models_ratings_into_interactions(cli):
    write("f.csv", "user,item,rating,trust", [1, 1, 2], [1, 2, 1], [5, 1, 4], [1, 2, 3])
    cli("train f.csv -o got --factors 2 --weight-column trust")
    assert lt.load("got").data_.values.tolist() == [5, 1, 4]
    assert lt.load("got").data_.weights.tolist() == [1, 2, 3]


def test_split_tests_on_the_latest_interactions_unless_it_is_given_a_seed(cli):
    write("log.csv", "user,item,time", [1, 2] * 10, range(20), range(20))
    assert "the latest by time" in cli("split log.csv a.csv b.csv").err
    assert lt.read_interactions("b.csv").items.tolist() == [16, 17, 18, 19]
    assert "drawn at random" in cli("split log.csv a.csv b.csv --seed 0").err
    assert lt.read_interactions("b.csv").items.min() < 16


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("f.csv", {}),
        ("f.csv --no-weights", {"weight": False}),
        ("f.csv --weight-column price", {"weight": "price"}),
        ("f.csv --duplicates latest --missing 5", {"duplicates": "latest", "missing": 5}),
    ],
)
@pytest.mark.filterwarnings("ignore:skipped")
def test_a_file_without_ratings_is_interactions(cli, line, arguments):
    write("f.csv", "user,item,plays,price", "aabbca", "xyxzzx", [1, 2, 5, 4, 1, 7], range(1, 7))
    cli(f"train {line} -o got")
    lt.Recommender().fit(lt.read_interactions("f.csv", **arguments)).save("wanted")
    assert Path("got").read_bytes() == Path("wanted").read_bytes()


def test_equal_ratings_are_interactions(cli):
    assert "every rating in train-ones.csv is 1" in cli("train train-ones.csv -o got").err
    lt.Recommender().fit(lt.read_interactions("train-ones.csv", weight=False)).save("wanted")
    assert Path("got").read_bytes() == Path("wanted").read_bytes()
    assert "use Recommender" in cli("train train-ones.csv -o got -m pmf", 1).err


def test_what_needs_ratings_says_what_to_use(cli):
    err = cli("train train-plays.csv -o got --learning-rate 0.1", 1).err
    assert "--rating-column. Without ratings, use --model Recommender" in err
    assert "with --ranking" in cli("compare train-plays.csv", 1).err
    for line, cause in ("train-plays.csv", "interactions"), ("train.csv -m popular", "only ranks"):
        cli(f"train {line} -o got")
        assert f"{cause}" in (err := cli("predict got 1 2", 1).err) and "no ratings" in err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd")
@pytest.mark.parametrize("option", ["", "--no-weights"])
def test_a_pipe_is_read_only_once(cli, option):
    out, into = os.pipe()
    os.write(into, b"user,item\na,x\nb,y\n")
    os.close(into)
    err = cli(f"train /dev/fd/{out} -o got -m popular {option}").err
    os.close(out)
    assert "2 users and 2 items" in err


@pytest.mark.parametrize(
    ("training", "test", "has_errors"),
    [
        ("train.csv", "test.csv", True),
        ("train.csv -m ease", "test.csv", False),
        ("train.csv -m baseline", "test-plays.csv", False),
        ("train-plays.csv", "test-plays.csv", False),
    ],
)
def test_evaluate_scores_lists(cli, rows, training, test, has_errors):
    cli(f"train {training} -o got")
    own, popular = rows(f"evaluate got {test}")
    data = (lt.read_interactions if "plays" in test else lt.read_ratings)(test)
    wanted = lt.evaluate_ranking(lt.load("got"), data)
    assert (own["ndcg"], popular["ndcg"]) == (wanted.ndcg, wanted.popular.ndcg)
    assert own["trained_on"] == 0 and ("known_rmse" in own) == has_errors


def test_evaluate_points_out_training_rows(cli):
    cli("train train.csv -o got")
    out, err = cli("evaluate got train.csv --format jsonl")
    assert json.loads(out)["trained_on"] == 720
    assert "training error" in err and "the lists were not scored" in err


@pytest.mark.parametrize("training", ["train.csv", "train-plays.csv", "train.csv -m implicitmf"])
def test_someone_new_needs_no_ratings(cli, rows, training):
    cli(f"train {training} -o got")
    model = lt.load("got")
    for options, history in ("3,7 --rated 9", [3, 7, 9]), ("3=5,7=1", {3: 5, 7: 1}):
        wanted = model.recommend_for(history).to_arrow().drop_columns("user")
        assert rows(f"recommend got --rated {options}") == wanted.to_pylist()
    assert "as the others are" in cli("recommend got --rated 3=5,7", 2).err
    assert rows("recommend got --all") == model.recommend(model.user_ids_).to_arrow().to_pylist()


@pytest.mark.parametrize("name", ["train-plays.csv", "train-ones.csv"])
def test_demo_without_ratings(cli, name):
    out = cli(f"demo {name}").out
    assert "RMSE" not in out and out.count("most popular") == 2


def test_demo_where_every_user_has_one_rating(cli):
    numbers = range(300)
    write("f.csv", "user,item,rating", numbers, [n % 37 for n in numbers], [n % 5 for n in numbers])
    out, err = cli("demo f.csv")
    assert "BayesianMF" in out and out.count("most popular") == 1
    assert err.count("100% of the test rows") == 1 and "cannot be scored" in err
