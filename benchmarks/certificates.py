"""Certificates: real tables within a minute, and the time they take beside solving.

Cases run with one thread, 4 GiB of address space and warm kernels. Times are CPU seconds.
"""

import gc
import json
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import pandas as pd

import exactree
from benchmarks.harness import ADDRESS_SPACE, Row, print_table, references, run_parts
from exactree.check.certificates import second_checker
from exactree.formats.tables import read_table
from exactree.solver import kernels

TIMEOUT = 1200
FASTEST, SLOWEST = 0.1, 10  # seconds of solving
USUAL_LIMIT = 60  # seconds
LONG_ENOUGH = 300  # seconds, so that no ratio is cut short
MOST_COLUMNS, MOST_GROUPS, EXPLAINED_ROWS = 3, 5, 5
ENSEMBLES_TABLES = {"rice": "continuous/rice.csv", "wdbc": "ensembles/wdbc.csv"}
PENALTIES = (0.005, 0)
MEMORY_LIMIT = 1700  # MiB, which with the libraries is less than 2 GiB


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    began = time.process_time()
    return call(*arguments, **options), time.process_time() - began


def measured(path: Path, options: Row, is_reference: bool) -> Row | None:
    """None for a reference case that takes too little or too much to solve."""
    if path.suffix == ".json":
        solve = partial(exactree.minimize, exactree.load(path))
    else:
        table = read_table(path)
        solve = partial(exactree.fit, *table.split_off(table.headers[-1]))
    solve = partial(solve, threads=1, memory_limit=MEMORY_LIMIT, **options)
    exactree.verify(solve(max_depth=1, certificate=True).certificate)  # imports all that is needed
    plain, solving = timed(solve, time_limit=4 * SLOWEST if is_reference else 60)
    if is_reference and not (plain.status == "optimal" and FASTEST <= solving <= SLOWEST):
        return None
    limits = {"time_limit": LONG_ENOUGH if is_reference else 60}
    result, certifying = timed(solve, certificate=True, **limits)
    text = json.dumps(result.certificate, separators=(",", ":"))
    checked, verifying = timed(exactree.verify, text, memory_limit=MEMORY_LIMIT, **limits)
    return {
        "optimal": checked.optimal,
        "solve, s": solving,
        "with certificate, s": certifying,
        "verify, s": verifying,
        "KiB": len(text) // 1024,
        "of it evidence": len(json.dumps(result.certificate["evidence"])) // 1024,
    } | (
        {}
        if is_reference
        else {"peak MiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}
    )


def _limit_and_warm() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    kernels.warm()


def new_child() -> Pool:
    return multiprocessing.get_context("spawn").Pool(1, _limit_and_warm)


def tables(shared: Path) -> None:
    def rows() -> Iterator[Row]:
        for path in sorted((shared / "data/raw").glob("*.csv")):
            table = read_table(path)
            is_number = len(set(table.columns[-1].tolist())) > 20
            for loss in ["squared_error"] if is_number else ["errors", "brier"]:
                for depth, bins in ((2, None), (3, 16)):
                    task = "regression" if is_number else "classification"
                    options = {"task": task, "loss": loss, "max_depth": depth, "bins": bins}
                    for penalty in PENALTIES:
                        case = path, options | {"penalty": penalty}, False
                        with new_child() as child:  # so that the peak is this case's own
                            row = child.apply_async(measured, case).get(TIMEOUT)
                        yield {"table": path.stem, "loss": loss, "depth": depth, "C": penalty} | row

    printed = print_table("Depth 2 with every threshold, and depth 3 with 16 bins", rows())
    print(f"\nVerified optimal: {sum(row['optimal'] for row in printed)} of {len(printed)}")
    for column in ("with certificate, s", "verify, s", "peak MiB"):
        print(f"Most {column}: {max(row[column] for row in printed):.3g}")


def _beside_solving(title: str, cases: list[tuple[str, Row]], shared: Path) -> None:
    def rows() -> Iterator[Row]:
        for name, options in cases:
            if row := child.apply_async(measured, (shared / "data" / name, options, True)).get(
                TIMEOUT
            ):
                case = " ".join(
                    [
                        Path(name).stem,
                        *(f"{'any' if value is None else value}" for value in options.values()),
                    ]
                )
                certify, verify = row["with certificate, s"], row["verify, s"]
                ratios = {"certify": certify / row["solve, s"], "verify": verify / row["solve, s"]}
                yield {"case": case, **row, **ratios}

    with new_child() as child:
        printed = print_table(title, rows())
    print(f"\nVerified optimal: {sum(row['optimal'] for row in printed)} of {len(printed)}")
    for ratio in ("certify", "verify"):
        mean = statistics.geometric_mean(row[ratio] for row in printed)
        print(f"{ratio} / solve: {mean:.2f} in geometric mean")


def fits(shared: Path) -> None:
    cases = [
        (
            row["data"],
            {
                "max_depth": int(row["max_depth"]) if row["max_depth"] else None,
                "penalty": float(row["penalty"]),
            },
        )
        for row in references(shared, "fit.csv")
    ]
    _beside_solving("The reference fits, with their depth and penalty", cases, shared)


def _rules_that_may_bind(X: Any, y: Any, free: Any) -> Iterator[tuple[str, Row]]:
    """Set each rule against the tree that was fitted without it."""
    tree = free.tree
    numbers = [n.feature for n in tree.nodes if getattr(getattr(n, "test", None), "le", None)]
    for name in numbers[-1:]:
        for way in ("increasing", "decreasing"):
            yield "monotone", {"monotone": {name: way}}
    yield "max_columns", {"max_columns": min(len(tree.tested) - 1, MOST_COLUMNS)}
    yield "list", {"shape": "list"}
    if tree.task == "regression":
        return
    yield "checklist", {"shape": "checklist"}
    picked, is_positive = tree.predict(X) == max(tree.classes), y == max(tree.classes)
    yield "at_least", {"at_least": {"sensitivity": round((1 + picked[is_positive].mean()) / 2, 3)}}
    yield "at_most", {"at_most": {"share": round(0.8 * picked.mean(), 3)}}
    groups = [name for name in X if X[name].nunique() == 2 and name not in tree.tested]
    groups = groups or [name for name in X if X[name].nunique() <= MOST_GROUPS]
    if groups:
        column = min(groups, key=lambda name: X[name].value_counts(normalize=True).max())
        yield "fairness", {"fairness": {"column": column, "gap": 0.01}}


def _beside(solve: Callable[..., Any], seconds: float = USUAL_LIMIT) -> tuple[Any, Row]:
    """Solve, certify and verify. A case that the solver does not prove is not certified."""
    plain, solving = timed(solve, threads=1, time_limit=seconds)
    if plain.status != "optimal":
        return plain, {}
    result, certifying = timed(solve, threads=1, time_limit=USUAL_LIMIT, certificate=True)
    text = json.dumps(result.certificate, separators=(",", ":"))
    checked, verifying = timed(exactree.verify, text)
    row = {"optimal": checked.optimal, "solve, s": solving, "KiB": len(text) // 1024}
    return result, row | {"certify": certifying / solving, "verify": verifying / solving}


def of_a_table(path: Path) -> list[Row]:
    X = pd.read_csv(path)
    y = X.pop(X.columns[-1])
    options: Row = {"penalty": 0.002, "max_depth": 3, "bins": 8}
    if y.nunique() > 20:
        options["task"] = "regression"
    elif exactree.fit(X, y, **options).leaves == 1:  # No rule binds a single leaf.
        options["class_weight"] = "balanced"
    free = exactree.fit(X, y, **options)
    result, row = _beside(partial(exactree.fit, X, y))
    said, seconds = timed(second_checker.verdict, json.dumps(result.certificate))
    print(f"The second checker on {path.stem}, in {seconds:.1f} s: {said[1].splitlines()[0]}")
    rows = [{"table": path.stem, "rule": "automatic", **row}]
    for rule, more in _rules_that_may_bind(X, y, free):
        result, row = _beside(partial(exactree.fit, X, y, **options, **more), SLOWEST)
        if not row:
            print(f"The solver does not prove {path.stem} under {more} in {SLOWEST} s.")
        elif result.objective > free.objective + 1e-9:
            rows.append({"table": path.stem, "rule": rule, **row})
    return rows


def _warm_imports() -> None:
    X, y = {"a": [0, 1, 2, 3] * 9, "b": [0, 0, 1] * 12}, [0, 1, 1, 0] * 9
    for options in ({}, {"penalty": 0.01, "max_depth": 3, "at_most": {"share": 0.3}}):
        exactree.verify(exactree.fit(X, y, certificate=True, **options).certificate)
    exactree.verify(exactree.explain("p(1,0)", {"p": True}, certificate=True).certificate)


def _summarised(title: str, work: Callable[[Path], list[Row]], paths: list[Path]) -> None:
    with new_child() as child:
        child.apply(_warm_imports)
        found = (child.apply_async(work, (path,)).get(TIMEOUT) for path in paths)
        printed = print_table(title, chain.from_iterable(found))
    print(f"\nVerified optimal: {sum(row['optimal'] for row in printed)} of {len(printed)}")
    kinds = {row.get("rule", "all"): None for row in printed}
    for kind in {"all": None} | kinds:
        own = [row for row in printed if kind in ("all", row.get("rule"))]
        print(f"{kind}, {len(own)} cases: {_spread(own, 'certify')}, {_spread(own, 'verify')}")


def _spread(rows: list[Row], ratio: str) -> str:
    ratios = [row[ratio] for row in rows]
    mean = statistics.geometric_mean(ratios)
    return f"{ratio} / solve {mean:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def rules(shared: Path) -> None:
    paths = [p for p in sorted((shared / "data/raw").glob("*.csv")) if "synthetic" not in p.stem]
    _summarised("The automatic fit, and depth 3 on 8 bins under each rule", of_a_table, paths)


def of_an_ensemble(path: Path) -> list[Row]:
    model, table = exactree.load(path), ENSEMBLES_TABLES[path.stem.partition("-")[0]]
    rows = pd.read_csv(path.parents[1] / table).to_numpy("float32")[:EXPLAINED_ROWS, :-1]
    found = []
    for at, row in enumerate(rows):
        gc.collect()  # A collection of the earlier rows' garbage would outlast a whole solve.
        solve = partial(exactree.explain, model, row, scale=1)
        found.append({"model": path.stem, "row": at} | _beside(solve)[1])
    return found


def explanations(shared: Path) -> None:
    paths = sorted((shared / "data/ensembles").glob("*.json"))
    _summarised("The nearest counterfactuals of each model's first rows", of_an_ensemble, paths)


def trees(shared: Path) -> None:
    cases = [(row["model"], {}) for row in references(shared, "minimize.csv")]
    _beside_solving("The reference trees", cases, shared)


def forests(shared: Path) -> None:
    cases = [
        (row["model"], {}) for row in references(shared, "forests.csv") if row["smallest_size"]
    ]
    _beside_solving("The reference forests", cases, shared)


if __name__ == "__main__":
    run_parts(
        __doc__,
        {part.__name__: part for part in (rules, explanations, tables, fits, trees, forests)},
    )
