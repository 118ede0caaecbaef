"""Recourse beside a loop over explain, on long tables, and beside treecf and DiCE.

Each case runs on one thread, in a process of its own with warm kernels. Times are CPU seconds.
"""

import argparse
import gc
import importlib
import json
import multiprocessing
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import exactree
from benchmarks.harness import ADDRESS_SPACE, Row, print_table
from benchmarks.recourse.cases import TABLES, Case, declined
from exactree.solver import kernels

TIMEOUT = 900
ONE_PIECE = {"label": 1, "count": 1, "threads": 1, "time_limit": TIMEOUT}
CLOSE = 1e-9


def in_child(measure: Callable[..., Row], *arguments: Any) -> Row:
    with multiprocessing.get_context("spawn").Pool(1, _limit_and_warm) as pool:
        return pool.apply_async(measure, arguments).get(TIMEOUT)


def _limit_and_warm() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    kernels.warm("points", "recourse")
    for importer in (
        "lightgbm",
        "pipelines",
    ):  # as the peers are imported before their clocks start
        importlib.import_module(f"exactree.formats.importers.{importer}")
    exactree.explain("p(q(1,0),0)", {"p": True, "q": True})
    exactree.recourse("p(q(1,0),0)", {"p": [False, True], "q": [True, True]}, label=1)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    gc.collect()  # or the case would pay for the garbage of the imports before it
    began = time.process_time()
    return work(), time.process_time() - began


def beside_a_loop(case: Case) -> Row:
    model, X = case.pipeline()
    people, options = declined(model, X, 50), {"data": X, "label": 1, "threads": 1}
    result, ours = timed(lambda: exactree.recourse(model, people, **ONE_PIECE | options))
    rows = [people.iloc[[at]] for at in range(len(people))]
    _, loop = timed(lambda: [exactree.explain(model, row, **options) for row in rows])
    times = {"recourse": ours, "loop over explain": loop, "share": ours / loop}
    return {"table": case.table, "proven": result.finished, **times}


def on_a_long_table(case: Case, count: int) -> Row:
    model, X = case.pipeline()
    people = declined(model, X, count)
    result, seconds = timed(lambda: exactree.recourse(model, people, data=X, **ONE_PIECE))
    return {
        "table": case.table,
        "people": count,
        "proven": result.finished,
        "seconds": seconds,
        "ms each": 1000 * seconds / count,
        "peak MiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def beside_the_peers(case: Case, given: argparse.Namespace) -> Row:
    model, X, actions = case.plain()
    people, spread = declined(model, X, given.people), (X.max() - X.min()).replace(0, 1)
    options = ONE_PIECE | {"actions": actions, "time_limit": given.seconds * given.people}
    result, seconds = timed(lambda: exactree.recourse(model, people, data=X, **options))

    def distances(rows: list[Any]) -> Any:
        """Recount each from its changed row. It is infinite unless that gets the label."""
        own = people.to_numpy()
        after = np.array([old if new is None else new for old, new in zip(own, rows, strict=True)])
        works = model.predict(pd.DataFrame(after, columns=X.columns)) == 1
        return np.where(works, (np.abs(after - own) / spread.to_numpy()).sum(axis=1), np.inf)

    def peer(name: str) -> tuple[float, Any, int]:
        asked = {"case": asdict(case), "people": given.people, "seconds": given.seconds}
        limits = ["timeout", str(TIMEOUT), "prlimit", f"--as={ADDRESS_SPACE}"]
        command = [*limits, given.peers, "-m", "benchmarks.recourse.peers", name, json.dumps(asked)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{name} failed on {case}:\n{done.stderr[-2000:]}")
        said = json.loads(done.stdout.splitlines()[-1])
        rows, proofs = zip(*said["answers"], strict=True)
        return said["seconds"], distances(list(rows)), sum(proofs)

    changed = zip(people.to_dict("records"), result.rows, strict=True)
    ours = distances(
        [[*(p | r.advice[0].changes).values()] if r.advice else None for p, r in changed]
    )
    (exact_seconds, exact, proven), (dice_seconds, dice, _) = peer("treecf"), peer("dice")
    found = np.isfinite(dice)
    return {
        "table": case.table,
        "may change": "every number" if case.is_free else f"{len(actions)}, one way",
        "ours s": seconds,
        "treecf s": exact_seconds,
        "times as fast": exact_seconds / seconds,
        "proven: ours, treecf": f"{result.finished}, {proven}",
        "ours nearer, farther": f"{sum(ours < exact - CLOSE)}, {sum(ours > exact + CLOSE)}",
        "DiCE s": dice_seconds,
        "advised: ours, DiCE": f"{np.isfinite(ours).sum()}, {found.sum()}",
        "median: ours": float(np.median(ours[found])),
        "median: DiCE": float(np.median(dice[found])),
    }


def loop(cases: list[Case], _: argparse.Namespace) -> None:
    print_table("50 people", (in_child(beside_a_loop, case) for case in cases[:2]))


def long(cases: list[Case], _: argparse.Namespace) -> None:
    sizes = [(case, count) for case in cases[:2] for count in (1000, 10_000)]
    print_table("Long tables", (in_child(on_a_long_table, *size) for size in sizes))


def peers(cases: list[Case], given: argparse.Namespace) -> None:
    both = [replace(case, is_free=is_free) for case in cases for is_free in (False, True)]
    measured = (in_child(beside_the_peers, case, given) for case in both)
    rows = print_table(f"{given.people} people, with {given.seconds} s for each", measured)
    mean = statistics.geometric_mean(row["times as fast"] for row in rows)
    print(f"\nGeometric mean: {mean:.3g} times as fast as treecf")


def main() -> None:
    parts = {part.__name__: part for part in (loop, long, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; default: all")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--imodels-data", type=Path, help="data_cleaned in csinva/imodels-data")
    parser.add_argument("--peers", default=".venv-recourse/bin/python", help="the peers' Python")
    parser.add_argument("--people", type=int, default=50, help="for the peers")
    parser.add_argument("--seconds", type=float, default=1, help="for each of those people")
    given = parser.parse_args()
    folders = dict.fromkeys(TABLES, given.shared / "data" / "raw") | {"fico": given.imodels_data}
    cases = [Case(name, str(folder / f"{name}.csv")) for name, folder in folders.items() if folder]
    for name in given.parts or parts:
        parts[name](cases, given)
