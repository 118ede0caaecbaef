"""What a second thread gains, and what a call costs before any search."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import exactree
from benchmarks.harness import Row, print_table
from benchmarks.minimize.children import in_child, on_the_clock

_SLOW = ("seeds-1", "breast-cancer-1", "breast-cancer-3", "breast-cancer-2")
_SMALL = (
    "trees/balance-scale-depth5",
    "trees/car-evaluation-depth5",
    "trees/monk1-train-full",
    "trees/compas-binary-depth5",
    "forests/fico-3",
    "forests/htru2-1",
    "forests/compas-1",
)
_CALLS, _COMMANDS = 101, 5


def threads(shared: Path) -> None:
    """It needs two idle cores. `cores` shows how many the two threads had."""

    def row_of(name: str) -> Row:
        path = shared / f"data/forests/{name}.json"
        one, two = (in_child(on_the_clock, path, {"threads": n, "time_limit": 600}) for n in (1, 2))
        if (one["size"], one["status"]) != (two["size"], two["status"]):
            raise SystemExit(f"{name}: {one} disagrees with {two}")
        return {
            "model": name,
            "one thread, s": one["seconds"],
            "two threads, s": two["seconds"],
            "ratio": one["seconds"] / two["seconds"],
            "cores": two["CPU"] / two["seconds"],
            "CPU time of two / one": two["CPU"] / one["CPU"],
        }

    print_table("Two threads beside one", map(row_of, _SLOW))


def _warm_calls(path: Path) -> Row:
    model, seconds = exactree.load(path), []
    for _ in range(_CALLS):
        began = time.process_time()
        result = exactree.minimize(model)
        seconds.append(time.process_time() - began)
    return {"input": model.size, "size": result.size, "call, ms": 1e3 * statistics.median(seconds)}


def _command(path: Path) -> tuple[float, float]:
    began, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "exactree", "minimize", path]
    subprocess.run(command, check=True, capture_output=True, timeout=60)
    used = sum(os.times()[2:4]) - sum(before[2:4])
    return time.perf_counter() - began, used


def small(shared: Path) -> None:
    def row_of(name: str) -> Row:
        path = shared / f"data/{name}.json"
        calls = in_child(_warm_calls, path)
        runs = [_command(path) for _ in range(_COMMANDS)]
        wall, used = map(statistics.median, zip(*runs, strict=True))
        return {"model": name, **calls, "command, s": wall, "command, CPU s": used}

    print_table("Small models, default options: medians", map(row_of, _SMALL))
