"""Fit beside STreeD, imodels, ConTree and GOSDT, on the reference cases and at scale.

Each solver runs in a process of its own, with 4 GiB of address space and warm code.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from itertools import pairwise, product
from pathlib import Path

from benchmarks.harness import ADDRESS_SPACE, Row, print_table, references, run_parts

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = {"exactree": Path(sys.executable), "gosdt": ROOT / ".venv-gosdt/bin/python"}
PEERS_PYTHON = ROOT / ".venv-peers/bin/python"
DEFAULTS = {"max_depth": None, "time_limit": 60, "memory_limit": 3000, "threads": 1, "repeats": 3}
TIMEOUT = 300  # peers overrun their limits, and imodels compiles on its first fit
SLOW_PEER = 0.1  # seconds
TOLERANCE = 1e-9
FAILED = {"proven": False} | dict.fromkeys(
    ("seconds", "cpu_seconds", "objective", "leaves", "errors", "peak_mib"), float("nan")
)


class Solver:
    """A process that runs `fit_peer.py`, started again if it dies."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._process: subprocess.Popen[str] | None = None

    def solve(self, case: Row) -> Row:
        process = self._process = self._process or self._start()
        assert process.stdin is not None
        assert process.stdout is not None
        print(json.dumps(DEFAULTS | case), file=process.stdin, flush=True)
        watchdog = threading.Timer(TIMEOUT, process.kill)
        watchdog.start()
        answer = next((line for line in process.stdout if line.startswith('{"seconds"')), None)
        watchdog.cancel()
        if answer is None:
            self.close()
        return FAILED if answer is None else json.loads(answer)

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def _start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [
                PYTHONS.get(self._name, PEERS_PYTHON),
                "-P",
                ROOT / "benchmarks/fit_peer.py",
                self._name,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2),
        )


def alone(name: str, case: Row) -> Row:
    with closing(Solver(name)) as solver:
        return solver.solve(case)


def reference_cases(shared: Path) -> list[Row]:
    return [
        {
            "path": str(shared / "data" / row["data"]),
            "max_depth": int(row["max_depth"]) if row["max_depth"] else None,
            "penalty": float(row["penalty"]),
            "objective": float(row["objective"]),
            "proven_by": row["proven_by"].split(),
        }
        for row in references(shared, "fit.csv")
    ]


def named(case: Row) -> Row:
    path = Path(case["path"])
    depth = case.get("max_depth") or "any"
    return {"table": f"{path.parent.name}/{path.stem}", "depth": depth, "C": case["penalty"]}


def verdict(ours: float, theirs: float) -> str:
    if abs(ours - theirs) <= TOLERANCE:
        return "equal"
    return f"{'lower' if ours < theirs else 'HIGHER'} by {abs(ours - theirs):.4f}"


def beside(peer: str, depths: set[int | None]) -> Callable[[Path], None]:
    def part(shared: Path) -> None:
        cases = [
            c
            for c in reference_cases(shared)
            if peer in c["proven_by"] and c["max_depth"] in depths
        ]
        compare(peer, cases)

    return part


def compare(peer: str, cases: list[Row], title: str = "Beside") -> None:
    rows = print_table(f"{title} {peer}, in CPU seconds", side_by_side(peer, cases))
    ratios = [row["times faster"] for row in rows if row[peer] > SLOW_PEER]
    print(f"\nGeometric mean over the {len(ratios)} cases that take {peer} over {SLOW_PEER} s:")
    print(f"{statistics.geometric_mean(ratios):.1f}, from {min(ratios):.1f} to {max(ratios):.0f}.")
    print(f"Slower in {sum(row['times faster'] < 1 for row in rows)} of all {len(rows)}.")


def squares(shared: Path) -> None:
    """The binary tables of up to 150 columns, beyond which STreeD takes minutes."""
    paths = sorted((shared / "data/binary").glob("*.csv"))
    paths = [path for path in paths if path.read_text().partition("\n")[0].count(",") <= 150]
    cases = [{"path": str(path), "max_depth": 4, "penalty": 0.005} for path in paths]
    for loss in ("squared_error", "brier"):
        compare("streed", [case | {"loss": loss} for case in cases], f"The loss {loss} beside")


def continuous(shared: Path) -> None:
    def rows() -> Iterator[Row]:
        with closing(Solver("exactree")) as solver:
            for depth, path in product((3, 4), sorted((shared / "data/continuous").glob("*.csv"))):
                case = {"path": str(path), "max_depth": depth, "penalty": 0, "time_limit": 280}
                found = solver.solve(case)
                yield named(case) | {
                    k: found[k] for k in ("proven", "errors", "cpu_seconds", "peak_mib")
                }

    print_table("Every threshold, with no penalty", rows())


def side_by_side(peer: str, cases: list[Row]) -> Iterator[Row]:
    with closing(Solver(peer)) as their_solver, closing(Solver("exactree")) as our_solver:
        for case in cases:
            theirs, ours = their_solver.solve(case), our_solver.solve(case)
            is_proven = ours["proven"] and theirs["proven"]
            yield named(case) | {
                peer: theirs["cpu_seconds"],
                "exactree": ours["cpu_seconds"],
                "times faster": theirs["cpu_seconds"] / ours["cpu_seconds"],
                "our objective": verdict(ours["objective"], theirs["objective"])
                + ("" if is_proven else ", not both proven"),
            }


def compas(shared: Path) -> None:
    case = {"path": str(shared / "data/osdt/compas-binary.csv"), "penalty": 0.005}
    found = ((name, alone(name, case)) for name in ("exactree", "imodels", "streed", "gosdt"))
    shown = ("cpu_seconds", "leaves", "errors", "proven")
    print_table(
        "COMPAS at C = 0.005, any depth",
        ({"solver": name} | {key: result[key] for key in shown} for name, result in found),
    )


def proven_rows(shared: Path) -> None:
    cases = [case for case in reference_cases(shared) if case["proven_by"]]
    with closing(Solver("exactree")) as solver:
        rows = [against_reference(case, solver.solve(case | {"repeats": 1})) for case in cases]
    differing = [row for row in rows if (row["proven"], row["to reference"]) != (True, "equal")]
    print_table(
        f"{len(rows) - len(differing)} of {len(rows)} proven rows match; the rest:", differing
    )


@cache
def open_result(shared: Path, at: int) -> Row:
    return alone("exactree", reference_cases(shared)[at] | {"repeats": 1})


def open_cases(shared: Path) -> Iterator[tuple[Row, Row]]:
    for at, case in enumerate(reference_cases(shared)):
        if not case["proven_by"]:
            yield case, open_result(shared, at)


def against_reference(case: Row, result: Row) -> Row:
    return named(case) | {
        "proven": result["proven"],
        "objective": f"{result['objective']:.6f}",
        "to reference": verdict(result["objective"], case["objective"]),
        "seconds": result["seconds"],
        "peak MiB": f"{result['peak_mib']:.0f}",
    }


def open_rows(shared: Path) -> None:
    found = (against_reference(case, result) for case, result in open_cases(shared))
    rows = print_table("The rows that no peer proved, on one thread", found)
    print(f"\nProven: {sum(row['proven'] for row in rows)} of {len(rows)}.")


def threads(shared: Path) -> None:
    def on_each(case: Row) -> Row:
        runs = [[alone("exactree", case | {"threads": n}) for n in (1, 2)] for _ in range(3)]
        one, two = (min(run["seconds"] for run in column) for column in zip(*runs, strict=True))
        return named(case) | {"one thread": one, "two threads": two, "times faster": one / two}

    slow = (c for c, result in open_cases(shared) if result["proven"] and result["cpu_seconds"] > 1)
    rows = print_table("Proofs of over a second, in wall seconds", map(on_each, slow))
    print(f"\nGeometric mean: {statistics.geometric_mean(r['times faster'] for r in rows):.2f}.")


def scaling(_shared: Path) -> None:
    """CART, which is linear in the rows, shows what the machine's caches add."""
    sizes = (100_000, 1_000_000)
    case = {"penalty": 0.001, "max_depth": 3, "repeats": 1}

    def measure(size: int) -> Row:
        ours = [alone("exactree", case | {"rows": size}) for _ in range(5)]
        carts = [alone("cart", case | {"rows": size}) for _ in range(3)]
        return {
            "rows": size,
            "exactree": statistics.median(run["cpu_seconds"] for run in ours),
            "exactree's MiB": round(statistics.median(run["added_mib"] for run in ours)),
            "CART": statistics.median(run["cpu_seconds"] for run in carts),
        }

    rows = print_table("50 binary columns at depth 3, in CPU seconds", map(measure, sizes))
    growth = ({key: after[key] / before[key] for key in after} for before, after in pairwise(rows))
    print_table("Each size over the one before", growth)


PARTS = {
    "compas": compas,
    "streed": beside("streed", {4, 5}),
    "imodels": beside("imodels", {None}),
    "contree": beside("contree", {3}),
    "squares": squares,
    "continuous": continuous,
    "proven": proven_rows,
    "open": open_rows,
    "threads": threads,
    "scaling": scaling,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
