"""Threads, other processes, signals and exhausted resources."""

import copy
import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from inspect import CO_GENERATOR
from itertools import count
from threading import Thread

import numpy as np
import pytest

import latentia as lt
from cases import ALL, T, each, medium, quick, ratings, raw

linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


def python(code, *arguments):
    command = [sys.executable, "-c", "import latentia as lt\n" + textwrap.dedent(code), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@each(ALL)
def test_copies_predict_alike(kind):
    train, test = medium()
    model = quick(kind).fit(train)
    expected = raw(model, test).tolist(), model.recommend(0).items.tolist()
    for twin in pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert (raw(twin, test).tolist(), twin.recommend(0).items.tolist()) == expected
        assert not twin.user_ids_.flags.writeable


def large_batch(model):
    users = np.tile(model.user_ids_, 300)
    return model.predict(users, model.item_ids_[0]).sum(), model.recommend(users[:3000]).items.sum()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", pytest.param("fork", marks=linux)])
def test_other_processes_predict_alike(method):
    models = [quick(kind, threads=2).fit(medium()[0]) for kind in ALL]
    expected = list(map(large_batch, models))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(large_batch, models).get(120) == expected


def a_day(kind):
    """Every call of a working day, on enough rows to wake the threads."""
    data = lt.datasets.synthetic(900, 300, 20_000)
    tags = {"item": range(320), "tags": ["a|b", "b|c", "c", "d|a"] * 80}
    model = quick(kind, threads=2).fit(data, item_features=tags)
    model.add_items({"item": ["new"], "tags": ["a|c"]}).update(ratings([("late", "new", 4)]))
    model = quick(kind, threads=2).fit(model.forget(users=1).data_, start=model)
    lists = model.recommend(model.user_ids_, diversity=0.5)
    model.set_item_attributes(tags | {"price": range(320)}).forget(pairs=data.take(np.arange(9)))
    rules = {"where": [("price", ">", 9)], "max_per": {"tags": 2}}
    following = model.recommend_next(after=data.take(np.arange(3000)), **rules)
    audiences = model.recommend_users(model.item_ids_)
    return list(map(list, (lists, following, audiences, model.explain("late", 2))))


@linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_does_a_days_work_alike():
    kinds = lt.Recommender, lt.ImplicitMF, lt.NMF
    expected = list(map(a_day, kinds))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(a_day, kinds).get(120) == expected


@each([lt.BiasedMF, lt.ItemKNN, lt.BayesianMF])
def test_readers_see_whole_models_and_no_update_is_lost(kind):
    model = quick(kind).fit(medium()[0])

    def update(n):
        model.update(lt.Ratings([f"user {n}", 0], [f"item {n}"] * 2, [5, 1]))

    def read(n):
        found = model.recommend([0, 1, f"user {n}"], 5)
        assert len(found) == 15
        assert not any(isinstance(item, str) for item in found.items[:5])

    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(call, n) for n in range(30) for call in (read, update, read)]
        for job in jobs:
            job.result()
    assert {f"user {n}" for n in range(30)} <= set(model.user_ids_)


def test_sessions_rules_and_files_are_whole_while_threads_add_and_delete_events(tmp_path):
    made = medium()[0]
    model = lt.Recommender().fit(lt.Interactions(made.users, made.items, times=range(len(made))))

    def write(n):
        model.update(lt.Interactions(["ann"] * 2, [f"kept {n}", f"gone {n}"], kinds=["like"] * 2))
        model.set_item_attributes({"item": range(200), "shelf": (np.arange(200) + n) % 3})
        model.forget(pairs=[("ann", f"gone {n}")]).save(tmp_path / "model")

    def read(n):
        item = made.items[n]
        assert len(model.recommend_next(0, after=[item], max_per={"shelf": 1}, where=shelved)) == 3
        assert len(model.recommend_users(item, 5)) == len(
            lt.load(tmp_path / "model").recommend(0, 5)
        )

    shelved = [("shelf", ">=", 0)]
    write(0)
    with ThreadPoolExecutor(8) as pool:
        for job in [pool.submit(call, n) for n in range(1, 12) for call in (read, write)]:
            job.result()
    assert set(model.recommend("ann", 99, only_seen=True).items) == {f"kept {n}" for n in range(12)}


@linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_a_writer_that_it_left_behind():
    model, codes = lt.BiasedMF(epochs=1).fit(ratings(T)), []

    def fork():
        child = multiprocessing.get_context("fork").Process(
            target=model.forget, kwargs={"pairs": [(1, 10)]}
        )
        child.start()
        child.join(120)
        codes.append(child.exitcode)
        child.kill()

    model.fit(
        ratings(T), callback=lambda _: (thread := Thread(target=fork)).start() or thread.join()
    )
    assert codes == [0]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.update(lt.Interactions([1, 4], [13, 14], kinds=["like", "refund"])),
        lambda model: model.forget(users=3, pairs=[(1, 10)]),
    ],
    ids=["update", "forget"],
)
def test_ctrl_c_at_any_call_leaves_a_whole_model_that_takes_changes(change):
    def interrupt(frame, event, argument):
        # Python would swallow an exception in a generator that is being thrown away.
        if event == "call" and not frame.f_code.co_flags & CO_GENERATOR and next(calls) == at:
            raise KeyboardInterrupt

    def rows(model):
        return list(model.recommend([1, 2, 3, 4], include_seen=True))

    first = lt.EASE().fit(lt.Interactions(*zip(*T, strict=True), times=range(9)))
    before, after, kept = rows(first), rows(change(copy.copy(first))), []
    for at in count():
        model, calls = copy.copy(first), count()
        gc.disable()  # Or the interrupt could land in a finalizer, which would swallow it.
        sys.setprofile(interrupt)
        try:
            change(model)
            assert next(calls) <= at, "the interrupt was swallowed"
            break
        except KeyboardInterrupt as error:
            kept.append(error)  # As a notebook does, which keeps its frames from being cleaned up.
        finally:
            sys.setprofile(None)
            gc.enable()
        assert rows(model.set_item_attributes(None)) in (before, after)
    assert len(kept) > 100


@linux
@pytest.mark.parametrize(
    "call",
    [
        "lt.BiasedMF(epochs=10**7).fit(data)",
        "lt.BayesianMF(factors=1000, epochs=10**6, threads=1).fit(data)",
        "lt.ImplicitMF(epochs=10**7).fit(data)",
        "lt.NMF(epochs=10**7).fit(data, start=lt.NMF(epochs=1).fit(data))",
        "any(not als.recommend(data.users, 50, diversity=1) for _ in range(10**4))",
        "any(not knn.fit(knn.data_, start=knn).forget(items=data.items[0]) for _ in range(10**4))",
        "knn.predict(data.users.repeat(30), data.items.repeat(30))",
    ],
)
def test_ctrl_c_ends_a_call_that_would_run_for_minutes(call):
    result = python(f"""
        import signal
        data = lt.datasets.synthetic(20_000, 50, 400_000)
        knn = lt.UserKNN().fit(data)
        als = lt.ImplicitMF(factors=8, epochs=1).fit(data)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted", len(knn.recommend(0, 3, include_seen=True)))
    """)
    assert result.stdout == "interrupted 3\n", result.stderr


@linux
@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "killed"])
def test_a_failed_save_leaves_the_old_file(tmp_path, killed):
    path = tmp_path / "model"
    lt.Baseline().fit(ratings(T)).save(path)
    old = path.read_bytes()
    result = python(
        f"""
        import resource, signal, sys
        import hashlib
        model = lt.BiasedMF(epochs=1).fit(lt.datasets.synthetic())
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        model.save(sys.argv[1])
        """,
        str(path),
    )
    assert path.read_bytes() == old
    if killed:
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert "ModelFileError: cannot write" in result.stderr
        assert os.listdir(tmp_path) == ["model"]


@linux
def test_sizes_that_do_not_fit_are_refused():
    result = python("""
        import os, resource, numpy as np
        data = lt.datasets.synthetic(100_000, 50_000, 400_000)
        model = lt.BiasedMF(factors=4, epochs=1).fit(data)
        used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
        for call in (
            lambda: lt.BiasedMF(factors=4096).fit(data),
            lambda: lt.BayesianMF(factors=500).fit(data),
            lambda: lt.NeighborhoodModel(neighbors=10_000).fit(data),
            lambda: model.recommend(model.user_ids_, 2000),
            lambda: model.recommend(model.user_ids_, 10**9),
            lambda: model.similar_items(model.item_ids_, 10**5),
            lambda: lt.datasets.synthetic(10**6, 10**6, 10**8),
            lambda: lt.datasets.synthetic(10**9, 10**9, 4 * 10**9),
            lambda: lt.complete(np.broadcast_to(np.nan, (10**5, 10**5))),
            lambda: lt.ImplicitMF(factors=4096).fit(data),
            lambda: lt.EASE(neighbors=100_000).fit(data),
            lambda: lt.NMF(factors=4096).fit(data),
            lambda: model.recommend(np.tile(model.user_ids_, 10), 1000, diversity=0.5),
            lambda: model.recommend_users(model.item_ids_, 10**9),
            lambda: model.recommend_next(after=data, n=10**9),
        ):
            try:
                call()
            except lt.DataError as error:
                print("memory" in str(error))
    """)
    assert result.stdout.split() == ["True"] * 15, result.stderr


@linux
def test_a_million_clicks_and_a_thousand_conditions_fit_in_little_memory():
    result = python("""
        import os, resource, numpy as np
        made, ids = lt.datasets.synthetic(200, 100, 3000), np.arange(100_000)
        data = lt.Interactions(made.users, made.items, times=range(3000))
        model = lt.Recommender(threads=1).fit(data).set_item_attributes({"item": ids, "code": ids})
        model.recommend(0, where=[("code", "=", 0)])
        clicks = np.resize(model.item_ids_[:50], 10**6)
        session = lt.Interactions(0 * clicks, clicks, times=3000 + np.arange(10**6))
        used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")

        def allow(size):
            resource.setrlimit(resource.RLIMIT_AS, (used + size, resource.RLIM_INFINITY))

        allow(2**26)
        print(len(model.recommend("new", where=[[("code", "=", -n)] for n in range(1000)])))
        allow(2**28)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        print(len(model.recommend_next(n=99, after=clicks, only_seen=True)))
        print(len(model.recommend_for(clicks, 99, only_seen=True)))
        print(lt.evaluate_next(model, session, max_steps=20).cases)
        print(len(model.update(session).data_.events))
    """)
    assert result.stdout.split() == ["1", "50", "50", "20", "1003000"], result.stderr


@linux
def test_a_model_is_saved_with_no_memory_to_spare_and_then_too_large_to_load(tmp_path):
    code = """
        import os, resource, sys
        import hashlib, safetensors
        model = lt.ImplicitMF(factors=256, epochs=1, threads=1).fit(lt.datasets.synthetic(99_000))
        used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        for spare, call in (0.1, model.save), (0.5, lt.load), (1.3, lt.load):
            limit = used + int(spare * model.user_factors_.nbytes)
            resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            try:
                print(call(sys.argv[1]))
            except lt.LatentiaError as error:
                print("memory" in str(error))
    """
    result = python(code, str(tmp_path / "model"))
    assert result.stdout.split() == ["None", "True", "True"], result.stderr
    assert lt.load(tmp_path / "model").settings_["factors"] == 256


@linux
def test_small_work_wakes_no_thread_and_imports_little():
    result = python("""
        import os, sys
        before = len(os.listdir("/proc/self/task"))
        model = lt.BiasedMF(epochs=5000).fit(lt.Ratings([1, 1, 2], ["a", "b", "a"], [5, 3, 4]))
        model.recommend(2)
        print(len(os.listdir("/proc/self/task")) - before)
        print({"pyarrow", "pandas", "tqdm", "typer", "safetensors", "sklearn"} & set(sys.modules))
    """)
    assert result.stdout == "0\nset()\n", result.stderr


def test_the_threads_of_a_blas_change_no_byte(tmp_path, monkeypatch):
    code = """
        import sys
        model = lt.BayesianMF(factors=63, epochs=12).fit(lt.datasets.synthetic(300, 300, 9000))
        model.update(lt.Ratings(["new"], [1], [5])).save(sys.argv[1])
        print(model.recommend(model.user_ids_).scores.tobytes())
    """
    results = set()
    for threads in "1", "2", "4":
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", threads)
        lists = python(code, str(tmp_path / threads)).stdout
        results.add(((tmp_path / threads).read_bytes(), lists))
    assert len(results) == 1
