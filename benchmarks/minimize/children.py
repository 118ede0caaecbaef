"""Each case runs in a process of its own, with 4 GiB of address space and warm kernels."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import exactree
from benchmarks.harness import ADDRESS_SPACE, Row
from exactree.solver import kernels

TIMEOUT = 3600


def in_child(case: Callable[..., Row], *arguments: Any) -> Row:
    with multiprocessing.get_context("spawn").Pool(1, _limit_and_warm) as pool:
        return pool.apply_async(case, arguments).get(TIMEOUT)


def _limit_and_warm() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    kernels.warm("trees", "forests", "rows")
    for model in ("p(q(3,r(1,2)),r(q(0,1),2))", "p(q(1,0),q(1,0))"):
        exactree.minimize(model)


class _AfterCpuSeconds:
    def __init__(self, seconds: float) -> None:
        self._end = time.process_time() + seconds

    def is_set(self) -> bool:
        return time.process_time() >= self._end


def solve(model: Path | Row | str, options: Row, seconds: float = 60) -> Row:
    """On one thread, with the limit and the result in CPU time, so that other load matters less."""
    began = time.process_time()
    result = exactree.minimize(
        exactree.load(model) if isinstance(model, Path) else model,
        cancel=_AfterCpuSeconds(seconds),
        **{"threads": 1, "time_limit": TIMEOUT} | options,
    )
    return {
        "input": result.input_size,
        "size": result.size,
        "bound": result.lower_bound,
        "status": result.status,
        "seconds": time.process_time() - began,
        "peak MiB": _peak_kib() // 1024,
    }


def _peak_kib() -> int:
    """`getrusage` would count the parent's peak too."""
    facts = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(facts["VmHWM"].split()[0])


def on_the_clock(model: Path, options: Row) -> Row:
    """Where threads or child processes take part."""
    loaded, began = exactree.load(model), time.process_time()
    result = exactree.minimize(loaded, **options)
    used = time.process_time() - began
    return {"size": result.size, "status": result.status, "seconds": result.seconds, "CPU": used}
