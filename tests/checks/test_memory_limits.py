"""The limits of control groups, read from made-up trees."""

import os

import pytest

import latentia as lt
from latentia.checks import memory

V1 = "31 25 0:27 {} /sys/fs/cgroup/memory rw,nosuid shared:9 - cgroup cgroup rw,memory"
V2 = "30 25 0:26 {} /sys/fs/cgroup rw,nosuid - cgroup2 cgroup2 rw,nsdelegate"
HYBRID = V2.replace("fs/cgroup", "fs/cgroup/unified").format("/") + "\n" + V1.format("/")
MAX, LIMIT = "memory.max", "memory.limit_in_bytes"
TREES = {
    "v2 container": ("0::/", V2.format("/"), {MAX: 5}, [5]),
    "v2 without a limit": ("0::/a", V2.format("/"), {f"a/{MAX}": "max"}, []),
    "v2 nested": (
        "0::/a/b/c",
        V2.format("/"),
        {f"a/{MAX}": 5, f"a/b/{MAX}": "max", f"a/b/c/{MAX}": 7, f"a/other/{MAX}": 1},
        [5, 7],
    ),
    "v1 container": ("4:memory:/docker/1", V1.format("/docker/1"), {f"memory/{LIMIT}": 5}, [5]),
    "v1 nested in a container": (
        "4:memory:/docker/1/job",
        V1.format("/docker/1"),
        {f"memory/{LIMIT}": 7, f"memory/job/{LIMIT}": 5},
        [5, 7],
    ),
    "both versions": (
        "5:cpu,cpuacct:/other\n4:memory:/a/b\n0::/",
        HYBRID,
        {f"memory/a/{LIMIT}": 5, f"memory/other/{LIMIT}": 1},
        [5],
    ),
}


@pytest.mark.parametrize("name", TREES)
def test_every_limit_above_the_process_is_found(name, tmp_path):
    groups, mounts, limits, expected = TREES[name]
    files = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts}
    files |= {f"sys/fs/cgroup/{path}": limit for path, limit in limits.items()}
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(f"{text}\n".encode())
    assert sorted(memory.cgroup_limits(tmp_path)) == expected


def test_a_system_without_control_groups_has_no_limits(tmp_path):
    assert list(memory.cgroup_limits(tmp_path)) == []


@pytest.mark.skipif(not hasattr(os, "sysconf"), reason="this system refuses allocations itself")
def test_the_lowest_limit_refuses_work(monkeypatch):
    monkeypatch.setattr(memory, "cgroup_limits", lambda root: [2**63 - 4096, 2 * 10**8])
    with pytest.raises(lt.DataError, match=r"may use 0\.2 GB"):
        lt.datasets.synthetic(10_000, 10_000, 5_000_000)
