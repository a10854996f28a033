"""`Recommender` on a cluster, beside its fit on one machine."""

import os
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cluster_tools import saved, start, write
from distributed import Client, WorkerPlugin

import latentia as lt
import list_protocol
from latentia.blend.terms.recent import RecentWeights
from latentia.distributed import blend, fit, recommend, regressions, shards, workers
from latentia.distributed.user_rows import user_rows, with_users
from latentia.models.base.serving import install, state
from latentia.training.data import TrainingData
from latentia.training.ease.regressions import Regressions, derive_config
from latentia.training.loop import Loop

pytestmark = pytest.mark.filterwarnings("ignore::latentia.DataWarning")
EVENTS = {"view": 1, "buy": 4, "gift": 2}


@pytest.fixture(scope="module")
def shop():
    """Baskets of several kinds of events, with repeats and refunds. One user has only refunds."""
    random, rows = np.random.default_rng(0), list_protocol.generated(500, 400, 14_000, times=True)
    rows = pd.concat([rows, rows.sample(frac=0.4, random_state=0).assign(time=1_740_000_000)])
    rows["time"] //= 100 * 86_400
    rows["event"] = random.choice(["view", "buy", "refund"], len(rows), p=[0.7, 0.28, 0.02])
    rows.loc[rows.user == 7, "event"] = "refund"
    return rows.reset_index(drop=True)


@pytest.fixture(scope="module")
def log(shop, tmp_path_factory):
    return write(tmp_path_factory.mktemp("shop") / "shop.parquet", shop)


@pytest.fixture(scope="module")
def local(log):
    return lt.Recommender().fit(lt.read_interactions(log, events=EVENTS))


@pytest.fixture(scope="module")
def fits():
    return {}


@pytest.fixture
def model(client, log, fits):
    """It is fitted once, but within a test, where the shards are small."""
    return fits.get("shop") or fits.setdefault("shop", on(client, log))


def on(client, log, **options):
    return fit(lt.Recommender(), log, client, events=EVENTS, **options)


def with_histories(model, local):
    """The weights of a cluster's model, as a model on one machine that has the same events."""
    fitted, copy = state(model), lt.Recommender()
    scorer = with_users(fitted.scorer, state(local).histories, user_rows(fitted.scorer))
    install(copy, replace(fitted, scorer=scorer))
    return copy


def lists(model, source, client, folder, **options):
    recommend(model, source, client, folder, **options)
    return pd.read_parquet(folder).sort_values(["user", "rank"], ignore_index=True)


def dense(rows):
    matrix = np.zeros((rows.size, rows.size))
    matrix[rows.rows(), rows.columns] = rows.values
    return matrix


@pytest.mark.parametrize("fade", [[], [1, 0.5, 0.25]])
def test_regressions_add_up_over_shards(client, ratings, monkeypatch, fade):
    """Over many blocks and passes. Sums of these weights are exact, so the bytes are equal."""
    monkeypatch.setattr(regressions, "_BLOCK", 30_000)
    monkeypatch.setattr(regressions, "_PASS", 15_000)
    data = TrainingData.of(ratings, 1)
    rows, weights = data.by_user.holding(np.zeros(data.count)), 1 + np.arange(600, dtype="f4") % 3

    def posed(users):
        config = replace(derive_config(data, 5.0, 20), user_weights=weights[users])
        return Regressions(rows.take(users), config, 50, np.array(fade, np.float32))

    parts = [workers.submit(client, lambda x: x, posed(np.arange(n, 600, 3))) for n in range(3)]
    found = regressions.solve_regressions(
        workers.Partitions(client, workers.addresses(client), 3), parts
    )
    expected = posed(np.arange(600)).solve(Loop(), 1).by_source
    assert len(expected.values) > 5000
    assert all(map(np.array_equal, found, expected))


def test_it_has_the_terms_and_the_mixes_of_one_machine(model, local):
    ours, theirs = state(model).scorer, state(local).scorer
    assert list(map(type, ours.terms)) == list(map(type, theirs.terms))
    assert len(ours.terms) == 12  # All but the liking.
    assert (ours.mix, ours.mixes) == (theirs.mix, theirs.mixes)
    assert dict(ours.histories.kind_weights) == dict(theirs.histories.kind_weights)
    for a, b in zip(ours.terms, theirs.terms, strict=True):
        if isinstance(a, RecentWeights):
            found, expected = dense(a.weights.by_source), dense(b.weights.by_source)
            assert np.abs(found - expected).sum() < 0.05 * np.abs(expected).sum()


def test_lists_are_those_of_the_same_weights_on_one_machine(client, model, local, log, tmp_path):
    users, items = local.user_ids_, local.item_ids_
    filters = {"exclude": {user: items[user % 9 :: 9] for user in users}, "min_ratings": 5}
    for name, own, same in (
        ("cluster", model, with_histories(model, local)),
        ("local", local, local),
    ):
        for number, options in enumerate(({}, filters | {"n": 4, "candidates": items[:300]})):
            found = lists(own, log, client, tmp_path / f"{name}{number}", **options)
            assert found.equals(same.recommend(users, **options).to_pandas())


def test_lists_keep_features_and_rules(client, shop, log, tmp_path):
    """Some users and some items have only features."""
    items = pd.DataFrame({"item": range(430), "tag": [f"t{n % 9}" for n in range(430)]})
    users = pd.DataFrame({"user": range(510), "age": [f"a{n % 4}" for n in range(510)]})
    model = lt.Recommender().fit(shop, item_features=items, user_features=users)
    rules = {"where": [("tag", "!=", "t1")], "max_per": {"tag": 2}}
    expected = model.set_item_attributes(items).recommend(range(510), **rules).to_pandas()
    assert (expected["item"] >= 400).any()
    pd.testing.assert_frame_equal(
        lists(model, log, client, tmp_path / "l", **rules), expected, check_exact=True
    )


def test_lists_of_ratings(client, shop, tmp_path):
    """With repeated pairs and a stray rating, and settings that are given."""
    rows = shop.drop(columns="event").assign(rating=1.0 + (shop.user + shop.index) % 5)
    rows.loc[len(rows) - 1, "rating"] = 99
    source, settings = write(tmp_path / "r.parquet", rows), {"liking": 1.5, "recency": 0.7}
    model, local = fit(lt.Recommender(**settings), source, client), lt.Recommender(**settings)
    local.fit(rows)
    assert settings.items() <= model.settings_.items()
    assert model.predict(rows[:99]).tolist() == local.predict(rows[:99]).tolist()
    expected = with_histories(model, local).recommend(local.user_ids_).to_pandas()
    assert lists(model, source, client, tmp_path / "lists").equals(expected)
    with pytest.raises(lt.DataError, match="fitted with times"):
        recommend(model, source, client, tmp_path / "other", time=False)
    with pytest.raises(lt.DataError, match="fitted on ratings"):
        recommend(model, source, client, tmp_path / "other", weight="rating")
    with pytest.raises(lt.DataError, match="recency has no effect"):
        fit(lt.Recommender(**settings), source, client, time=False)


def test_a_saved_model_serves_visitors(model, local, tmp_path):
    model.save(tmp_path / "model")
    loaded, same = lt.load(tmp_path / "model"), with_histories(model, local)
    items = local.item_ids_[[3, 90, 17, 3]].tolist()
    visit = pd.DataFrame({"user": -1, "item": items, "event": ["gift", "view", "buy", "view"]})
    for call in (
        lambda m: m.recommend_for(items[:3]),
        lambda m: m.recommend_next(after=items, include_seen=True),
        lambda m: m.recommend_next(after=visit),
        lambda m: m.similar_items(items[0], fill=True),
        lambda m: m.recommend([-1, -2]),
        lambda m: m.explain(items[:2], items[2], next=True),
    ):
        pd.testing.assert_frame_equal(call(loaded).to_pandas(), call(same).to_pandas())


def test_what_needs_a_users_events_is_refused(model, shop):
    for call in (
        lambda: model.recommend(1),
        lambda: model.recommend([-1, 1], include_seen=True),
        lambda: model.recommend(1, include_seen=True, candidates={1: [2]}),
        lambda: model.recommend_next(1, include_seen=True),
        lambda: model.recommend_next(1, after=[2]),
        lambda: model.recommend_users(2, include_seen=True),
        lambda: model.similar_users(1),
        lambda: model.explain(1, 2),
        lambda: model.update(shop[:5]),
    ):
        with pytest.raises(lt.DataError, match="needs the training data"):
            call()


@pytest.mark.parametrize("count", [1, 3])
def test_the_same_bytes_on_any_number_of_workers(model, log, tmp_path, count):
    with start(count) as cluster, Client(cluster, set_as_default=False) as other:
        assert saved(on(other, log), tmp_path) == saved(model, tmp_path)


@pytest.mark.parametrize("task", ["_add", "_improve", "_write"])
def test_a_killed_worker_changes_nothing(client, model, log, tmp_path, task):
    marker = tmp_path / "killed"

    class Killer(WorkerPlugin):
        def transition(self, key, start, finish, **kwargs):
            if finish == "executing" and str(key).startswith(task):
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    def result(name):
        if task == "_write":
            return lists(model, log, client, tmp_path / name).to_json()
        return saved(on(client, log) if name == "disturbed" else model, tmp_path)

    expected = result("calm")
    client.register_plugin(Killer(), name="killer")
    found = result("disturbed")
    client.wait_for_workers(2, timeout=120)
    client.unregister_worker_plugin("killer")
    assert marker.exists()
    assert found == expected


def test_a_source_that_changed_before_a_loss_is_noticed(client, shop, tmp_path):
    source = write(tmp_path / "log.parquet", shop)

    def change_and_lose(history):
        if len(history) == 1:
            write(source, shop.assign(time=shop.time + 1))
            client.restart_workers(workers.addresses(client)[:1])

    with pytest.raises(lt.DataError, match="source changed"):
        on(client, source, callback=change_and_lose)


def test_a_fit_resumes_from_its_checkpoint(client, model, log, shop, tmp_path, monkeypatch):
    def interrupt(history):
        if len(history) == 3:
            raise InterruptedError

    options, epochs, solved = {"checkpoint": tmp_path / "c", "checkpoint_every": 2}, [], []
    with pytest.raises(InterruptedError):
        on(client, log, callback=interrupt, **options)
    solve = regressions.solve_regressions
    monkeypatch.setattr(blend, "solve_regressions", lambda *a: solved.append(1) or solve(*a))
    for _ in "resumed", "already finished":
        resumed = on(client, log, callback=lambda history: epochs.append(len(history)), **options)
        assert saved(resumed, tmp_path) == saved(model, tmp_path)
        assert (epochs, len(solved)) == ([3, 4, 5, 6], 2)  # The neighbours came before the factors.
    with pytest.raises(lt.DataError, match="no checkpoint of this"):
        on(client, write(tmp_path / "later.parquet", shop.assign(time=shop.time + 1)), **options)


def test_the_sample_is_bounded_and_the_driver_gets_less(client, log, shop, monkeypatch):
    sizes, of_sample, gather = {}, blend.ClusterFitting.of_sample, client.gather
    monkeypatch.setattr(blend, "_SAMPLE", 4000)
    monkeypatch.setattr(blend.defaults, "SAMPLE_LISTS", 20)

    def noting_sample(self, call):
        sizes["sample"] = of_sample(self, lambda own: len(own.data.histories.log.whole.times))
        return of_sample(self, call)

    def noting_events(futures):
        results = gather(futures)
        events = sum(len(each.times) for each in results if isinstance(each, blend.Entries))
        sizes["driver"] = sizes.get("driver", 0) + events
        return results

    monkeypatch.setattr(blend.ClusterFitting, "of_sample", noting_sample)
    monkeypatch.setattr(client, "gather", noting_events)
    on(client, log)
    assert 0 < sizes["driver"] < 1500 < 3000 < sizes["sample"] <= 4000 < len(shop) / 4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["generated", "ml-latest-small", "lastfm"])
def test_ndcg_is_that_of_one_machine(client, tmp_path, monkeypatch, name):
    if name == "generated":  # Its mixes come from half of the users.
        monkeypatch.setattr(blend, "_SAMPLE", 50_000)
        train, test = list_protocol.cut(name, list_protocol.generated(2500, 1500, 110_000))
    elif (list_protocol.FOLDER / name).exists():
        train, test = list_protocol.split(name)
    else:
        pytest.skip(f"LATENTIA_DATA has no {name}")
    monkeypatch.setattr(shards, "_SHARD", 25_000)
    source, (users, ndcg) = (
        write(tmp_path / "train.parquet", train),
        list_protocol.judge(name, train, test),
    )
    found = lists(fit(lt.Recommender(), source, client), source, client, tmp_path / "lists")
    assert ndcg(found) > 0.97 * ndcg(lt.Recommender().fit(train).recommend(users).to_pandas())
