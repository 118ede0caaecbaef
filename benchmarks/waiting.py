"""Where users wait outside the search: compiling, a small call, and a large forest's predictions.

The parts that compile need idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import exactree
from benchmarks.harness import Row, print_table, run_parts
from exactree.formats.models import as_model
from exactree.solver.kernels.numba_ext.targets import TARGETS

KERNELS = ["-m", "exactree.solver.kernels"]
TIMEOUT = 1200


def seconds_of(arguments: list[Any], cache: str, **settings: str) -> tuple[float, str]:
    """Run Python with this cache of kernels. Give the wall seconds, and all that it printed."""
    began, env = time.monotonic(), os.environ | settings | {"EXACTREE_CACHE_DIR": cache}
    said = subprocess.check_output(
        [sys.executable, *arguments], env=env, stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT
    )
    return time.monotonic() - began, said


def fit_command(shared: Path, *options: str) -> list[Any]:
    table = shared / "data/raw/credit.csv"
    target = table.read_text().partition("\n")[0].split(",")[-1]
    return ["-m", "exactree", "fit", table, "--target", target, *options]


def first_fit(shared: Path) -> None:
    def row(name: str, *options: str) -> Row:
        with tempfile.TemporaryDirectory() as cache:
            calls = [seconds_of(fit_command(shared, *options), cache) for _ in range(2)]
        (first, said), (second, said_again) = calls
        return {
            "fit": name,
            "first": first,
            "second": second,
            "more": first - second,
            "says that it compiles": "compiling" in said,
            "same tree": said.partition("├")[2] == said_again.partition("├")[2],
        }

    cases = [("automatic",), ("depth 3", "--penalty", "0.001", "--max-depth", "3")]
    print_table("The first fit after installing, in wall seconds", (row(*case) for case in cases))


def compiling(shared: Path) -> None:
    """A processor of another kind is played by naming its features to Numba."""
    with tempfile.TemporaryDirectory() as cache:
        every = ("this processor", []), ("the other kinds too", ["--every-processor"])
        rows = (
            {"for": name, "seconds": seconds_of(KERNELS + more, cache)[0]} for name, more in every
        )
        print_table("Compiling every kernel, in wall seconds", rows)
        files = set(Path(cache).rglob("*.code"))
        seconds, _ = seconds_of(KERNELS, cache, **TARGETS["avx2"].settings)
        seconds_of(fit_command(shared), cache, **TARGETS["avx2"].settings)
        more = len(set(Path(cache).rglob("*.code")) - files)
        print(f"\nA processor with AVX2 alone loads them in {seconds:.1f} s, and compiles {more}.")


def least_seconds(call: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(call, timer=time.process_time, repeat=repeats, number=1))


def small_calls(_shared: Path) -> None:
    """A stump takes next to no search, so its time is that of reading, laying out and checking."""

    def row(rows: int, columns: int, depth: int) -> Row:
        X = np.random.default_rng(0).integers(0, 2, (rows, columns))
        y = X[:, 0] ^ X[:, 1] | X[:, 2] & X[:, 3]
        call = partial(exactree.fit, X, y, penalty=0.01, max_depth=depth)
        return {
            "rows": rows,
            "columns": columns,
            "depth": depth,
            "ms": 1000 * least_seconds(call, 200),
        }

    cases = (100, 6, 1), (100, 6, 3), (1000, 50, 1), (1000, 50, 3)
    print_table("A whole warm call of fit, in CPU milliseconds", (row(*case) for case in cases))


def predicting(_shared: Path) -> None:
    from xgboost import XGBClassifier

    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 20))
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=len(X)) > 0
    booster = XGBClassifier(n_estimators=2000, max_depth=6, learning_rate=0.05, n_jobs=1).fit(X, y)
    forest = as_model(booster)

    def row(rows: int) -> Row:
        new = random.normal(size=(rows, 20))
        theirs, ours = (least_seconds(partial(each.predict, new), 5) for each in (booster, forest))
        is_same = np.array_equal(booster.predict(new), forest.predict(new))
        return {
            "rows": rows,
            "XGBoost": theirs,
            "exactree": ours,
            "share": ours / theirs,
            "same": is_same,
        }

    print_table("2,000 trees on one thread, in CPU seconds", map(row, (1, 30, 100, 1000, 30_000)))


if __name__ == "__main__":
    parts = {"first-fit": first_fit, "compiling": compiling, "small": small_calls}
    run_parts(__doc__, parts | {"predicting": predicting})
