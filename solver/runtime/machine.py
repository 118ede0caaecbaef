"""The cores and the memory that this process may use, inside a container as well as outside."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import psutil

_PROC = Path("/proc/self")
# A group's limit, its use, and the keys of the page cache in that use, which the kernel can drop.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ("inactive_file", "active_file")),  # cgroup v2
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),  # v1
)
_QUOTA_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
# A file is absent under the other version, and holds "max" where there is no limit.
_NO_LIMIT = (OSError, ValueError)
_LOOKS_IN_A_SECOND = 4


class Available(NamedTuple):
    cores: int
    memory: int


def lately_available() -> Available:
    """Reading the limits takes longer than solving a small problem, so calls share a reading."""
    return _available_at(os.getpid(), int(time.monotonic() * _LOOKS_IN_A_SECOND))


@lru_cache(1)
def _available_at(_process: int, _moment: int) -> Available:
    return Available(available_cores(), available_memory())


def this_process() -> psutil.Process:
    return _process_with(os.getpid())


_process_with = lru_cache(1)(psutil.Process)


def available_cores() -> int:
    """The least of the cores that it may run on and the CPU quotas of its control groups."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for group in _groups("cpu", _PROC):
        for names in _QUOTA_FILES:
            with suppress(*_NO_LIMIT):
                words = " ".join((group / name).read_text() for name in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def available_memory() -> int:
    """The least of the machine's free memory, the address space, and what its groups have left."""
    machine = psutil.virtual_memory()
    limits = [machine.available]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            limits.append(address_space - process.memory_info().vms)
    for group in _groups("memory", _PROC):
        for limit_file, use_file, droppable in _MEMORY_FILES:
            with suppress(*_NO_LIMIT):
                if (limit := int((group / limit_file).read_text())) < machine.total:
                    limits.append(limit)
                    counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    cached = sum(int(counts.get(key, 0)) for key in droppable)
                    used = int((group / use_file).read_text()) - cached
                    limits.append(max(0, limit - used))
    return min(limits)


@cache
def _groups(controller: str, proc: Path) -> list[Path]:
    """The folders of this process's control group and of those above it, which limit it too."""
    try:
        return list(_find_groups(controller, proc))
    except OSError:
        return []  # only Linux has them


def _find_groups(controller: str, proc: Path) -> Iterator[Path]:
    paths: dict[str, Path] = {}  # by controller; that of version 2 has no name
    for line in (proc / "cgroup").read_text(errors="replace").splitlines():
        _, names, path = line.split(":", 2)
        paths |= dict.fromkeys(names.split(","), Path(path))
    for line in (proc / "mountinfo").read_text(errors="replace").splitlines():
        fields = line.split(" ")
        root, mount, kind, options = fields[3], Path(fields[4]), fields[-3], fields[-1].split(",")
        if kind == "cgroup2" or (kind == "cgroup" and controller in options):
            own = paths.get("" if kind == "cgroup2" else controller, Path(root))
            # A container has its own group mounted as the top.
            below = own.relative_to(root) if own.is_relative_to(root) else Path()
            yield from (mount / folder for folder in (below, *below.parents))
