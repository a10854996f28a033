import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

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
