"""Certificates: real tables within a minute, and the time they take beside solving.

Cases run with one thread, 4 GiB of address space and warm kernels. Times are CPU seconds.
"""

import json
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import exactree
from benchmarks.harness import ADDRESS_SPACE, Row, print_table, references, run_parts
from exactree.formats.tables import read_table
from exactree.solver import kernels

TIMEOUT = 1200
FASTEST, SLOWEST = 0.1, 10  # seconds of solving
LONG_ENOUGH = 300  # seconds, so that no ratio is cut short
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


def trees(shared: Path) -> None:
    cases = [(row["model"], {}) for row in references(shared, "minimize.csv")]
    _beside_solving("The reference trees", cases, shared)


def forests(shared: Path) -> None:
    cases = [
        (row["model"], {}) for row in references(shared, "forests.csv") if row["smallest_size"]
    ]
    _beside_solving("The reference forests", cases, shared)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (tables, fits, trees, forests)})
