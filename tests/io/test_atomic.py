import errno
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import latentia as lt
from latentia.io import atomic

# The signal comes once all is written, and before the file is in its place.
SAVE = """
import os, sys, latentia as lt
os.fsync = lambda file: os.kill(os.getpid(), int(sys.argv[2]))
lt.Baseline().fit(lt.datasets.synthetic(20, 10, 100)).save(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_during_a_save_leaves_only_the_old_file(tmp_path, name):
    (path := tmp_path / "model").write_text("old")
    number = int(signal.Signals[name])
    assert subprocess.run([sys.executable, "-c", SAVE, path, str(number)]).returncode == -number
    assert (os.listdir(tmp_path), path.read_text()) == (["model"], "old")


@pytest.mark.parametrize("nameless", [True, False])
def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, nameless):
    if not nameless:
        monkeypatch.setattr(atomic, "_open_nameless", lambda folder: None)
    with atomic.replacing(path := tmp_path / "file") as temporary:
        Path(temporary).write_text("first")
    with pytest.raises(KeyboardInterrupt), atomic.replacing(path) as temporary:
        Path(temporary).write_text("second")
        raise KeyboardInterrupt
    assert (os.listdir(tmp_path), path.read_text()) == (["file"], "first")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a folder")
def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    synced = []

    def fsync(descriptor):
        synced.append((os.path.samestat(os.fstat(descriptor), tmp_path.stat()), path.exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    with atomic.replacing(path := tmp_path / "file") as temporary:
        Path(temporary).write_text("new")
    assert synced == [(False, False), (True, True)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no flock")
@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_the_lock_is_one_that_nfs_grants(tmp_path, monkeypatch, mode):
    import fcntl

    flock = fcntl.flock

    def flock_on_nfs(file, operation):
        if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(file, operation)

    def open_without_privileges(path, how):
        if "+" in how and not os.stat(path).st_mode & stat.S_IWUSR:
            raise PermissionError
        return open(path, how)

    monkeypatch.setattr(fcntl, "flock", flock_on_nfs)
    monkeypatch.setattr(atomic, "open", open_without_privileges, raising=False)
    (path := tmp_path / "model").write_text("old")
    path.chmod(mode)
    with atomic.exclusive(path), open(path) as other, pytest.raises(BlockingIOError):
        flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("old", mode)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    model = lt.Baseline().fit(lt.datasets.synthetic(20, 10, 100))
    model.save("~/m")
    assert os.listdir(tmp_path) == ["m"]
    assert lt.load(Path("~/m")).predict(1, 2) == model.predict(1, 2)
    if sys.platform != "win32":
        import fcntl

        with atomic.exclusive("~/m"), open(tmp_path / "m") as other, pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
