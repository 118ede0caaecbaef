import os

import pytest

from exactree.solver.runtime import machine

MIB = 2**20
V2 = "30 25 0:26 {root} {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1 = """31 25 0:27 {root} {top}/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct
32 25 0:28 {root} {top}/memory ro - cgroup cgroup rw,memory"""
V2_FILES = {
    "cpu.max": "250000 100000",
    "memory.max": 300 * MIB,
    "memory.current": 150 * MIB,
    "memory.stat": f"anon 1\ninactive_file {20 * MIB}\nactive_file {30 * MIB}",
}
V1_FILES = {
    "cpu,cpuacct/cpu.cfs_quota_us": 250000,
    "cpu,cpuacct/cpu.cfs_period_us": 100000,
    "memory/memory.limit_in_bytes": 300 * MIB,
    "memory/memory.usage_in_bytes": 150 * MIB,
    "memory/memory.stat": f"total_inactive_file {20 * MIB}\ntotal_active_file {30 * MIB}",
}
UNLIMITED_V2 = {"cpu.max": "max 100000", "memory.max": "max"}
UNLIMITED_V1 = {"cpu,cpuacct/cpu.cfs_quota_us": -1, "memory/memory.limit_in_bytes": 2**63 - 4096}
IN_V1 = "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/"


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture
def limits_in(tmp_path, monkeypatch):
    def limits(cgroup, mounts, root, files):
        mountinfo = mounts.format(root=root, top=tmp_path)
        for name, content in (files | {"cgroup": cgroup, "mountinfo": mountinfo}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        monkeypatch.setattr(machine, "_PROC", tmp_path)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
        return machine.available_cores(), machine.available_memory()

    return limits


@pytest.mark.parametrize(
    "layout",
    [
        ("0::/", V2, "/", V2_FILES),
        ("0::/pod/app", V2, "/", below("pod", V2_FILES) | below("pod/app", UNLIMITED_V2)),
        (IN_V1, V1, "/docker/abc", V1_FILES),
    ],
    ids=["a container under v2", "a limit on the group above", "a container under v1"],
)
def test_the_defaults_follow_the_control_group(limits_in, layout):
    assert limits_in(*layout) == (3, 200 * MIB)


@pytest.mark.parametrize(
    "layout", [("0::/", V2, "/", UNLIMITED_V2), (IN_V1, V1, "/docker/abc", V1_FILES | UNLIMITED_V1)]
)
def test_a_group_without_limits_leaves_the_whole_machine(limits_in, layout):
    cores, memory = limits_in(*layout)
    assert (cores, memory > 300 * MIB) == (64, True)
