"""Large calls run on thread pools, and no call may wait for another's.

Each case is a process of its own, since it ends while a call that would take hours still runs.
"""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches threads through /proc")

PRELUDE = """
import os, signal, threading, time
from pathlib import Path
import numpy as np
from latentia import kernels

SIZE = 1000
columns = np.tile(np.arange(SIZE, dtype=np.uint32), SIZE)
full = np.arange(SIZE + 1) * SIZE, columns, np.ones(SIZE * SIZE, np.float32)
similarity = kernels.Similarity(full, full, full, False, 0.0)

def endless(threads):
    kernels.nearest(similarity, np.zeros(5 * 10**6, np.uint32), kernels.ANYTHING, 1, threads)

def short(threads):
    "Is large enough to be given a pool, but all its rows except the first are empty."
    rows = np.array([0] + [SIZE] * 999, np.uint32)
    return kernels.nearest(similarity, rows, kernels.ANYTHING, 1, threads)[0][0, 0]

def workers():
    "The processor time that each thread of a pool has used, by thread id."
    stats = [path.read_text().split() for path in Path("/proc/self/task").glob("*/stat")]
    return {stat[0]: int(stat[13]) for stat in stats if stat[1].startswith("(latentia-")}

def start_endless(threads):
    caller = threading.Thread(target=endless, args=[threads], daemon=True)
    caller.start()
    while sum(used > 2 for used in workers().values()) < threads:
        time.sleep(0.01)
    return caller
"""


def output(code):
    program = PRELUDE + textwrap.dedent(code) + "os._exit(0)"
    command = [sys.executable, "-u", "-c", program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_short_call_ends_while_a_long_one_runs(threads):
    code = f"""
        caller = start_endless({threads})
        print(short({threads}), caller.is_alive())
    """
    assert output(code) == "1 True"


def test_calls_in_turn_use_the_same_threads_even_after_ctrl_c():
    code = """
        short(1)
        first = set(workers())
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            endless(1)
        except KeyboardInterrupt:
            print(short(1), len(first), set(workers()) == first)
    """
    assert output(code) == "1 1 True"


def test_a_forked_child_inherits_neither_a_busy_pool_nor_an_idle_one():
    code = """
        start_endless(1)
        short(2)
        if os.fork() == 0:
            signal.alarm(50)
            print(short(1), short(2))
        else:
            os.wait()
    """
    assert output(code) == "1 1"
