"""Workers that die or pause, and a driver that is killed."""

import os
import signal
import subprocess
import sys
import time

import pytest
from cluster_tools import BLOCK, SHARD, SMALL, TWO_KINDS, assert_same, saved, table_of, write
from distributed import WorkerPlugin, get_worker
from distributed.core import Status

import latentia as lt
from latentia.distributed import fit, workers


@pytest.mark.parametrize(
    ("kind", "task", "count"),
    [(lt.BiasedMF, "_meet", 1), (lt.BiasedMF, "_meet", 8), (lt.ImplicitMF, "_improve", 11)],
)
def test_a_worker_killed_in_mid_epoch_changes_nothing(client, source, tmp_path, kind, task, count):
    marker = tmp_path / "killed"

    class Killer(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **kwargs):
            self.started += finish == "executing" and str(key).startswith(task)
            if self.started == count:
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    settings = {"factors": 6, "epochs": 6}
    expected = saved(fit(kind(**settings), source, client), tmp_path)
    client.register_plugin(Killer(), name="killer")
    model = fit(kind(**settings), source, client, checkpoint_every=2)
    client.wait_for_workers(2, timeout=120)
    client.unregister_worker_plugin("killer")
    assert marker.exists()
    assert saved(model, tmp_path) == expected


def resume(client):
    """Let all workers go on, and give the status that each had."""

    def go_on(dask_worker):
        status, dask_worker.status = dask_worker.status, Status.running
        dask_worker.memory_manager.memory_pause_fraction = 0.8
        return status

    return client.run(go_on)


@pytest.mark.parametrize("task", ["_from_file", "_meet"])
def test_the_others_go_on_when_a_worker_pauses(client, ratings, source, monkeypatch, task):
    """It pauses for good, either before the tables are dealt out or after."""

    class Pauser(WorkerPlugin):
        def setup(self, worker):
            self.worker = worker

        def transition(self, key, start, finish, **kwargs):
            if self.worker.address == victim and str(key).startswith(task):
                self.worker.loop.add_callback(self.pause)

        def pause(self):
            if self.worker.memory_manager.memory_pause_fraction:
                # Its monitor would otherwise find the memory low, and let it go on.
                self.worker.memory_manager.memory_pause_fraction = False
                self.worker.status = Status.paused

    monkeypatch.setattr(workers, "_PATIENCE", 0.2)
    victim = workers.addresses(client)[0]
    client.register_plugin(Pauser(), name="pauser")
    try:
        model = fit(lt.BiasedMF(**SMALL), source, client)
    finally:
        client.unregister_worker_plugin("pauser")
        statuses = resume(client)
    assert statuses[victim] == Status.paused
    assert_same(model, lt.BiasedMF(**SMALL).fit(ratings))


def test_a_task_that_waits_on_a_paused_worker_moves(client, monkeypatch):
    def pause_self():
        worker = get_worker()
        while not worker.state.ready:
            time.sleep(0.01)
        worker.memory_manager.memory_pause_fraction = False
        worker.loop.add_callback(setattr, worker, "status", Status.paused)
        while worker.state.running:
            time.sleep(0.01)

    monkeypatch.setattr(workers, "_PATIENCE", 0.2)
    victim, other = workers.addresses(client)
    first = client.submit(pause_self, workers=victim, priority=9, pure=False)
    second = workers.submit(client, lambda: get_worker().address, on=victim)
    try:
        assert workers.gather(client, [first, second]) == [None, other]
    finally:
        resume(client)


DRIVER = f"""
import os, signal, sys
import latentia as lt
from distributed import Client
from latentia.distributed import fit, shards

lt.training.sgd.defaults.LEAST_BLOCK, shards._SHARD = {BLOCK}, {SHARD}
address, source, checkpoint, name = sys.argv[1:]
die = lambda history: len(history) == 3 and os.kill(os.getpid(), signal.SIGKILL)
model = getattr(lt, name)(**{SMALL})
fit(model, source, Client(address), checkpoint=checkpoint, checkpoint_every=2, callback=die)
"""


@pytest.mark.parametrize("kind", TWO_KINDS)
def test_a_killed_driver_resumes(client, source, tmp_path, kind):
    checkpoint, epochs = tmp_path / "checkpoint", []
    command = [sys.executable, "-c", DRIVER, client.scheduler.address, source, checkpoint]
    command.append(kind.__name__)
    assert subprocess.run(command, timeout=300).returncode == -signal.SIGKILL
    options = {"checkpoint": checkpoint, "callback": lambda history: epochs.append(len(history))}
    expected = saved(fit(kind(**SMALL), source, client), tmp_path)
    for _ in "resumed", "already finished":
        assert saved(fit(kind(**SMALL), source, client, **options), tmp_path) == expected
        assert epochs == [3, 4]


def test_a_checkpoint_of_something_else_is_refused(client, ratings, source, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    fit(lt.BiasedMF(**SMALL), source, client, checkpoint=checkpoint)
    written = checkpoint.read_bytes()
    shuffled = table_of(ratings).set_column(2, "rating", [ratings.values[::-1].copy()])
    for model, other in (
        (lt.BiasedMF(seed=1, **SMALL), source),
        (lt.BiasedMF(**SMALL), write(tmp_path / "other.parquet", shuffled)),
    ):
        with pytest.raises(lt.DataError, match="no checkpoint of this"):
            fit(model, other, client, checkpoint=checkpoint)
    assert checkpoint.read_bytes() == written
    checkpoint.write_bytes(written[:-1] + bytes([written[-1] ^ 1]))
    with pytest.raises(lt.ModelFileError, match="damaged"):
        fit(lt.BiasedMF(**SMALL), source, client, checkpoint=checkpoint)
