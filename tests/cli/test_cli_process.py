"""What needs a real process or a cluster: signals, pipes, full disks and imports."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import latentia as lt
from latentia.cli import run

COMMAND = [sys.executable, "-m", "latentia"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and devices")


@pytest.fixture(autouse=True)
def ratings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = lt.datasets.synthetic(500, 200, 5000)
    table = pa.table({"who": made.users, "item": made.items, "rating": made.values})
    pq.write_table(table, "ratings.parquet")
    lt.Baseline().fit(made).save("model")
    return made


def start(line, command=COMMAND, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command + line.split(), text=True, **(pipes | options))


@linux
def test_a_closed_pipe_ends_it_in_silence():
    with start("recommend model --all -n 100") as process:
        assert process.stdout.readline() == "user,item,score,rank\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 1)


@pytest.mark.parametrize(("platform", "quiet"), [("win32", True), ("linux", False)])
def test_windows_reports_a_closed_pipe_as_an_invalid_argument(monkeypatch, capfd, platform, quiet):
    def write(*arguments):
        monkeypatch.setattr(sys, "platform", platform)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("latentia.cli.formats.write", write)
    assert run(["recommend", "model", "--all"]) == 1
    assert (capfd.readouterr().err == "") == quiet


@linux
def test_sigterm_leaves_no_partial_file():
    lt.Baseline().fit(lt.datasets.synthetic(20_000, 5000, 100_000)).save("model")
    # As on systems where a file that is being written needs a name.
    code = "import latentia.cli as c, latentia.io.atomic as a; a._OPEN_FILES = ''; c.main()"
    line = "recommend model --all -n 5000 -o lists.csv"
    with start(line, [sys.executable, "-c", code]) as process:
        while not any(path.stat().st_size for path in Path().glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 143)
    assert sorted(os.listdir()) == ["model", "ratings.parquet"]


@linux
@pytest.mark.parametrize("line", ["--version", "recommend model --all --format parquet"])
def test_a_full_stdout(line):
    with open("/dev/full", "w") as full, start(line, stdout=full) as process:
        [message] = process.stderr.readlines()
        assert "No space left" in message and process.wait() == 1


@linux
def test_a_write_that_fails_leaves_the_old_file():
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    Path("lists.csv").write_text("old")
    with start("recommend model --all -o lists.csv", preexec_fn=limit) as process:
        assert process.stderr.read() == "error: cannot write lists.csv: File too large\n"
    assert process.returncode == 1 and Path("lists.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["lists.csv", "model", "ratings.parquet"]


@linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_training(number):
    line = "train ratings.parquet -o new --user-column who --epochs 9999999"
    line += " --set progress=true --regularization 0.1"
    with start(line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while "epoch/s" not in (seen := process.stderr.readline()) or "?" in seen:
            assert seen
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + number and not Path("new").exists()


def test_help_imports_no_large_library():
    code = "import sys, latentia.cli as c; c.run(['train', '--help']); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyarrow", "pandas", "rich", "tqdm", "distributed"} & set(imported)


def test_training_on_a_cluster():
    dask = pytest.importorskip("distributed")
    from latentia.distributed import fit

    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with dask.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        line = (
            "train rat*.parquet -o got --user-column who --factors 2 --epochs 2 --checkpoint kept"
        )
        assert run([*line.split(), "--cluster", cluster.scheduler_address]) == 0
        with dask.Client(cluster) as client:
            model = lt.BiasedMF(factors=2, epochs=2)
            fit(model, "ratings.parquet", client, user="who").save("wanted")
    assert Path("got").read_bytes() == Path("wanted").read_bytes()


def test_an_unreachable_scheduler(capfd):
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "100ms"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert run(["train", "ratings.parquet", "-o", "new", "--cluster", address]) == 1
    [message] = capfd.readouterr().err.splitlines()
    assert message.startswith(f"error: cannot reach a Dask scheduler at {address}")


def test_lists_and_predictions_do_not_wait_for_pandas_to_be_imported():
    for line in "recommend model --all", "predict model 1 1 --format table":
        with start(line, [sys.executable, "-X", "importtime", *COMMAND[1:]]) as process:
            imported = process.communicate()[1].split()
        assert (process.returncode, "pyarrow" in imported, "pandas" in imported) == (0, True, False)
