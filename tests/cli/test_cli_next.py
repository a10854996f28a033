"""`--next`, `--after` and `--only-seen` give what the Python calls do."""

import pytest

import latentia as lt
from command_line import CommandLine


@pytest.fixture(scope="module")
def model():
    made = lt.datasets.synthetic(30, 40, 400)
    return lt.Recommender().fit(lt.Interactions(made.users, made.items, None, range(400)))


@pytest.fixture
def cli(model, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("latentia.cli.serving.ROWS", 1)
    model.save("model")
    (tmp_path / "test.csv").write_text("user,item\n1,5\n77,3\n77,4\n77,3\n")
    return CommandLine(capfd)


def test_lists(cli, model):
    for options, expected in {
        "1 2 --next": model.recommend_next([1, 2]),
        "--all --only-seen": model.recommend(model.user_ids_, only_seen=True),
        "--after 5,3 --after 5": model.recommend_next(after=[5, 3, 5]),
        "1 --after 5,3 --only-seen": model.recommend_next(1, after=[5, 3], only_seen=True),
        "--rated 5,3 --include-seen": model.recommend_for([5, 3], include_seen=True),
    }.items():
        table = expected.to_arrow()
        table = table.drop_columns("user") if expected.users[0] is None else table
        assert cli.rows(f"recommend model {options}") == table.to_pylist()
    score = model.recommend_next(after=[5, 3], candidates=[7]).scores[0]
    assert f"the score is {score:.4g}:" in cli("explain model 7 --rated 5,3 --next").err


def test_evaluate(cli, model):
    result = lt.evaluate_next(model, lt.read_interactions("test.csv"), 20)
    names = "ndcg", "hit_rate", "mrr", "cases"
    rows = cli.rows("evaluate model test.csv --next -n 20")
    assert (rows[0]["gain_low"], rows[0]["gain_high"]) == result.gain_interval
    assert [{name: row[name] for name in ("model", *names)} for row in rows] == [
        {"model": label} | {name: figures[name] for name in names}
        for label, figures in (("Recommender", result), ("most popular", result.popular))
    ]
    line = "evaluate model test.csv --next --no-include-seen --max-steps 2"
    assert "without seen items" in cli(line).err and cli.rows(line)[0]["cases"] < result.cases


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("recommend model --next", "give one of"),
        ("recommend model --all --after 3", "give one of"),
        ("recommend model 1,2 --after 3", "for one user"),
        ("recommend model --rated 3 --next", "does not go with"),
        ("evaluate model test.csv --max-steps 3", "go with --next"),
        ("evaluate model test.csv --next --threshold 3", "does not go with"),
    ],
)
def test_options_that_do_not_go_together(cli, line, words):
    assert words in cli(line, 2).err
