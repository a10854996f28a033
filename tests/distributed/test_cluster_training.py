"""Training on a cluster."""

import pickle
import subprocess
import sys
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cluster_tools import SMALL, TWO_KINDS, assert_same, saved, start, table_of, write
from distributed import Client

import latentia as lt
from latentia.distributed import fit, pieces, rounds
from latentia.models.base.serving import state
from latentia.training.data import TrainingData
from latentia.training.sgd import grid
from latentia.training.sgd.config import SgdSettings
from latentia.training.sgd.rules import resolve


def test_the_file_is_the_same_on_1_2_and_3_workers(client, source, tmp_path):
    def both(client):
        return [saved(fit(kind(**SMALL), source, client), tmp_path) for kind in TWO_KINDS]

    files = [both(client)]
    with start(1) as cluster, Client(cluster, set_as_default=False) as other:
        for count in 1, 3:
            cluster.scale(count)
            other.wait_for_workers(count)
            files.append(both(other))
    assert files[0] == files[1] == files[2]


@pytest.mark.parametrize("kind", [lt.BasicMF, lt.RegularizedMF, lt.BiasedMF, lt.PMF, lt.NMF])
def test_each_model_is_the_one_machine_model(client, ratings, source, kind):
    model = kind(**SMALL)
    assert fit(model, source, client) is model
    assert_same(model, kind(**SMALL).fit(ratings))
    with pytest.raises(lt.DataError, match="trained on a cluster"):
        model.recommend(model.user_ids_[0])


def test_ml_1m_is_as_accurate_as_on_one_machine(client, data, tmp_path, monkeypatch):
    from protocol import split

    monkeypatch.undo()
    train, test = split("ml-1m")
    model = fit(lt.BiasedMF(), write(tmp_path / "train.parquet", table_of(train)), client)
    local = lt.BiasedMF().fit(train)
    assert lt.evaluate(model, test).rmse == pytest.approx(lt.evaluate(local, test).rmse, abs=0.002)


@pytest.mark.parametrize("form", ["glob", "folder", "frame"])
def test_text_ids_from_every_kind_of_source(client, ratings, tmp_path, form):
    table = pa.table(
        {
            "who": [f" u{user}" for user in ratings.users],
            "item": [
                f"e\u0301{item}" if n % 2 else f"é{item}" for n, item in enumerate(ratings.items)
            ],
            "rating": ratings.values,
        }
    )
    for name, part in ("b", table[9000:]), ("a", table[:9000]), ("empty", table[:0]):
        write(tmp_path / f"{name}.parquet", part)
    source = {"glob": str(tmp_path / "*.parquet"), "folder": tmp_path}.get(form)
    source = source or dd.read_parquet(tmp_path)
    local = lt.BiasedMF(**SMALL).fit(lt.Ratings.from_frame(table, user="who"))
    assert_same(fit(lt.BiasedMF(**SMALL), source, client, user="who"), local)


@pytest.mark.parametrize("options", [{}, {"time": False}, {"duplicates": "mean"}])
def test_repeats_and_gaps_across_files_count_as_on_one_machine(client, ratings, tmp_path, options):
    first = table_of(ratings).append_column("time", [np.full(len(ratings), 5)])
    again = first[:900].set_column(2, "rating", [np.resize([1, np.nan, 2, 4], 900)])
    again = again.set_column(3, "time", [np.resize([4, 5, 6], 900)])
    gaps = first[:3].set_column(2, "rating", [np.full(3, np.nan)])
    for name, part in enumerate((first, again, gaps)):
        write(tmp_path / f"{name}.parquet", part)
    with pytest.warns(lt.DataWarning) as here:
        whole = lt.Ratings.from_frame(pa.concat_tables([first, again, gaps]), **options)
    with pytest.warns(lt.DataWarning) as there:
        model = fit(lt.BiasedMF(**SMALL), tmp_path, client, **options)
    assert_same(model, lt.BiasedMF(**SMALL).fit(whole))
    said = [[str(w.message) for w in ws if w.category is lt.DataWarning] for ws in (here, there)]
    assert said[0] == said[1]


def test_a_folder_is_an_arrow_dataset(client, tmp_path):
    for folder, value in ("time=9", 1), ("time=10", 4), ("_temporary/time=11", 2):
        (tmp_path / folder).mkdir(parents=True)
        write(
            tmp_path / folder / "0.parquet",
            {"item": ["x", "y"], "user": [1, 2], "rating": [value, 5]},
        )
    with pytest.warns(lt.DataWarning, match="merged 2 repeated"):
        model = fit(lt.BiasedMF(**SMALL), tmp_path, client)
    assert_same(model, lt.BiasedMF(**SMALL).fit(lt.Ratings([1, 2], ["x", "y"], [4, 5])))


def test_gaps_and_stray_ratings_count_as_on_one_machine(client, ratings, tmp_path):
    values = ratings.values.copy()
    values[[5, 9000]], values[7777] = -1, 55
    path = write(tmp_path / "r.parquet", table_of(ratings).set_column(2, "rating", [values]))
    with pytest.warns(lt.DataWarning) as here:
        local = lt.BiasedMF(**SMALL).fit(lt.read_ratings(path, missing=-1))
    with pytest.warns(lt.DataWarning) as there:
        model = fit(lt.BiasedMF(**SMALL), path, client, missing=-1)
    assert_same(model, local)
    assert state(model).scale == state(local).scale and model.settings_["scale"] == (1, 5)
    said = [[str(w.message) for w in ws if w.category is lt.DataWarning] for ws in (here, there)]
    assert said[0] == said[1] and "the rating 55" in said[1][1]


def test_equal_ratings_are_refused(client, ratings, tmp_path):
    ones = table_of(ratings)[:100].set_column(2, "rating", [np.full(100, 0.1)])
    with pytest.raises(lt.DataError, match=r"all 100 ratings are 0\.1.*Recommender"):
        fit(lt.BiasedMF(), write(tmp_path / "r.parquet", ones), client)


def test_fewer_stripes_than_workers_and_ids_of_two_types(client, tmp_path):
    write(tmp_path / "a.parquet", {"user": [7, 8], "item": [1, 2], "rating": [1, 2]})
    write(tmp_path / "b.parquet", {"user": ["7", "x"], "item": [2.0, 1.0], "rating": [3, 4]})
    local = lt.BiasedMF(**SMALL).fit(lt.Ratings([7, 8, "7", "x"], [1, 2, 2, 1], [1, 2, 3, 4]))
    assert_same(fit(lt.BiasedMF(**SMALL), tmp_path, client), local)


def test_a_group_of_users_may_be_empty(client, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "group_count", lambda count, stripes: stripes)
    users = np.concatenate((np.zeros(3000, int), np.arange(1, 70)))
    lopsided = lt.Ratings(users, np.arange(len(users)) % 3000, users % 5)
    model = fit(lt.BiasedMF(**SMALL), write(tmp_path / "r.parquet", table_of(lopsided)), client)
    assert_same(model, lt.BiasedMF(**SMALL).fit(lopsided))


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        (("a", "y", np.inf, "2020-01-01"), {}, r"b.parquet, row 2 .*rating is inf"),
        ((None, "y", 1, "2020-01-01"), {}, r"b.parquet, row 2 .*user id is None"),
        (("a", "x", 2, "soon"), {}, r"b.parquet, row 2 .*the time 'soon'"),
        (("a", "x", 2, "soon"), {"duplicates": "error"}, r"b.parquet, row 2 .*'a' rated item 'x'"),
        (("a", "y", 2, "soon"), {"rating": "stars"}, r"\.parquet: rating='stars' fits none"),
    ],
)
def test_a_bad_row_is_named(client, tmp_path, monkeypatch, last, options, message):
    monkeypatch.setattr(pieces, "_PIECE", 1)
    rows = [("a", "x", 1.0, "2020-01-01"), ("b", "x", None, ""), ("c", "x", 1.0, ""), last]
    table = pa.table(list(zip(*rows, strict=True)), names=["user", "item", "rating", "time"])
    write(tmp_path / "a.parquet", table[:1])
    pq.write_table(table[1:], tmp_path / "b.parquet", row_group_size=1)
    with pytest.raises(lt.DataError, match=message):
        fit(lt.BiasedMF(), tmp_path, client, **options)


def test_a_bad_source_is_refused(client, ratings, tmp_path):
    (tmp_path / "text").write_text("user,item,rating\n1,2,3\n")
    for source, message in (
        (tmp_path / "*.parquet", "no Parquet file"),
        (tmp_path / "text", "cannot be read as Parquet"),
        (write(tmp_path / "empty", table_of(ratings)[:0]), "no ratings"),
        (ratings, "Parquet path or glob"),
    ):
        with pytest.raises(lt.DataError, match=message):
            fit(lt.BiasedMF(), source, client)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lt.SVDpp(), "not SVDpp"),
        (lt.ItemKNN(), "not ItemKNN"),
        (lt.BiasedMF(step="user"), "step='user'"),
        (lt.BiasedMF(hogwild=True), "hogwild=True"),
        (lt.PMF(patience=2), "patience=2"),
        (lt.BiasedMF(scale=(2, 5)), "outside scale"),
    ],
)
def test_what_a_cluster_cannot_train_is_refused(client, source, model, message):
    with pytest.raises(lt.DataError, match=message):
        fit(model, source, client)


def test_a_given_rate_is_checked_for_blowing_up(client, ratings, source):
    model = fit(lt.BiasedMF(learning_rate=0.01, **SMALL), source, client)
    with pytest.raises(lt.DivergenceError):
        fit(model.set_params(learning_rate=5), source, client)
    assert_same(model, lt.BiasedMF(learning_rate=0.01, **SMALL).fit(ratings))


def test_derived_rates_that_blow_up_are_slowed(client, ratings, source, tmp_path, monkeypatch):
    monkeypatch.setattr(lt.BiasedMF, "sgd_defaults", replace(lt.BiasedMF.sgd_defaults, rate=8))
    local = lt.BiasedMF(**SMALL).fit(ratings)
    assert local.settings_["learning_rate"] < 4
    for _ in "afresh", "resumed":
        assert_same(fit(lt.BiasedMF(**SMALL), source, client, checkpoint=tmp_path / "c"), local)


def test_a_callback_stops_at_its_epoch_though_the_next_is_running(client, ratings, source):
    options = {"callback": lambda history: len(history) == 2}
    model = fit(lt.BiasedMF(**SMALL), source, client, **options)
    assert_same(model, lt.BiasedMF(**SMALL).fit(ratings, **options))


def test_a_square_leaves_its_inputs_alone(ratings, monkeypatch):
    monkeypatch.setattr(rounds, "threads", lambda: 1)
    data = TrainingData.of(ratings, 1)
    trainer = grid.GridTrainer(data, resolve(lt.BiasedMF.sgd_defaults, SgdSettings(**SMALL), data))
    held = rounds.GroupState(trainer.users, trainer.items)
    inputs = trainer.plan, held, None, trainer.items, 0, 0, trainer.config.rates(0), 0
    before = pickle.dumps(inputs)
    assert pickle.dumps(rounds._meet(*inputs)) == pickle.dumps(rounds._meet(*inputs))
    assert pickle.dumps(inputs) == before


def test_groups_stay_at_home_and_past_epochs_are_forgotten(client, source):
    def squares(dask_scheduler):
        tasks = dask_scheduler.tasks.values()
        return [[*t.worker_restrictions] for t in tasks if t.prefix.name.endswith("meet")]

    def count(history):
        homes = client.run_on_scheduler(squares)
        assert len(homes) <= 4 * 4
        assert {home for (home,) in homes} == set(client.nthreads())

    fit(lt.BiasedMF(factors=6, epochs=8), source, client, checkpoint_every=99, callback=count)


def test_without_dask_the_import_gives_the_install_command():
    code = "import sys; sys.modules['distributed'] = None; import latentia.distributed"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'latentia[dask]'" in result.stderr


@pytest.fixture(scope="module")
def plays(ratings, tmp_path_factory):
    """With repeated pairs, a guest and a return."""
    counts = np.random.default_rng(0).geometric(0.3, len(ratings) + 500).tolist()
    users, items = ([*ids, *ids[:500]] for ids in (ratings.users, ratings.items))
    table = {"user": [*users, None, 1], "item": [*items, 1, 1], "plays": [*counts, 1, -1]}
    return write(tmp_path_factory.mktemp("plays") / "plays.parquet", table)


@pytest.mark.filterwarnings("ignore:skipped")
@pytest.mark.parametrize("settings", [{}, {"factors": 20, "confidence": 3}])
def test_implicit_mf_is_the_one_machine_model_but_for_rounding(
    client, source, plays, settings, monkeypatch
):
    # A cluster takes the derived penalty unchecked.
    monkeypatch.setattr("latentia.training.trials.adjustments.list_trial", lambda *_: None)
    for path, read in (plays, lt.read_interactions), (source, lt.read_ratings):
        model, local = fit(lt.ImplicitMF(**settings), path, client), lt.ImplicitMF(**settings)
        assert model.settings_ == pytest.approx(local.fit(read(path)).settings_)
        assert model.history_.loss == pytest.approx(local.history_.loss, rel=1e-4)
        scores = [m.user_factors_ @ m.item_factors_.T for m in (model, local)]
        np.testing.assert_allclose(*scores, atol=2e-3)
        assert not state(model).histories.has_rows
