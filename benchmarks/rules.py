"""Fits under rules and F1 beside STreeD, counting beside PRAXIS, and rules on raw tables."""

import resource
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

import exactree
from benchmarks.fit import Solver, compare, named
from benchmarks.harness import ADDRESS_SPACE, Row, print_table, references, run_parts
from exactree.solver import kernels

F1_TABLES = ("anneal", "german-credit", "yeast")
# Beyond the reference counts, which take milliseconds: a table, a depth and the errors for a leaf.
LARGER_COUNTS = (
    ("osdt/tic-tac-toe", 5, 5),
    ("binary/anneal", 3, 4),
    ("binary/german-credit", 3, 5),
    ("binary/kr-vs-kp", 4, 16),
)
# For each table: the monotone columns, and the column whose groups are compared.
RULES = {
    "german": ({"credit_amount": "decreasing", "duration_in_month": "decreasing"}, "telephone"),
    "credit": ({"Income": "increasing", "Amount": "decreasing"}, "Records"),
    "adult": ({"education_num": "increasing", "capital_gain": "increasing"}, "sex"),
}


def f1(shared: Path) -> None:
    paths = (shared / f"data/binary/{name}.csv" for name in F1_TABLES)
    cases = [{"path": str(path), "max_depth": 3, "penalty": 0, "loss": "f1"} for path in paths]
    compare("streed", cases, "F1 beside")


def fairness(shared: Path) -> None:
    """STreeD stops at its limit on some, and the ratio is then a lower bound."""
    paths = sorted((shared / "data/fairness").glob("*.csv"))
    case = {"max_depth": 3, "penalty": 0, "gap": 0.01, "time_limit": 20}
    for measure in ("parity", "opportunity"):
        cases = [case | {"path": str(path), "fairness": measure} for path in paths]
        compare("streed", cases, f"A gap of 0.01 in {measure} beside")


def counting(shared: Path) -> None:
    """Neither builds a tree. PRAXIS counts more, as it allows two sibling leaves with one label."""
    larger = [
        {"data": f"{name}.csv", "max_depth": depth, "errors_per_leaf": errors, "within": 0.05}
        for name, depth, errors in LARGER_COUNTS
    ]

    def rows() -> Iterator[Row]:
        with closing(Solver("praxis")) as praxis, closing(Solver("exactree")) as ours:
            for row in references(shared, "alternatives.csv") + larger:
                path = shared / "data" / row["data"]
                penalty = int(row["errors_per_leaf"]) / (len(path.read_text().splitlines()) - 1)
                case = {"path": str(path), "penalty": penalty, "within": float(row["within"])}
                case["max_depth"] = int(row["max_depth"])
                theirs, found = praxis.solve(case), ours.solve(case)
                yield named(case) | {
                    "count": found.get("count"),
                    "the reference's": row.get("count", ""),
                    "PRAXIS's count": theirs.get("count"),
                    "PRAXIS": theirs["cpu_seconds"],
                    "exactree": found["cpu_seconds"],
                    "times faster": theirs["cpu_seconds"] / found["cpu_seconds"],
                }

    found = print_table("Counting beside PRAXIS, in CPU seconds", rows())
    print(f"\nGeometric mean: {statistics.geometric_mean(r['times faster'] for r in found):.1f}.")


def under_rules(path: Path, loss: str, is_fair: bool) -> Row:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2)
    kernels.warm("greedy", "core", "pairs", "screens", "listing", "lattice")
    frame, (monotone, group) = pd.read_csv(path), RULES[path.stem]
    options = {"penalty": 0.001, "max_depth": 3, "bins": 16, "loss": loss, "threads": 1}
    options |= {"monotone": monotone, "max_columns": 4}
    if is_fair:
        options |= {"fairness": {"column": group, "gap": 0.02}, "time_limit": 5}
    result = exactree.fit(frame.iloc[:, :-1], frame.iloc[:, -1], **options)
    return {
        "table": path.stem,
        "loss": loss,
        "fair": is_fair,
        "status": result.status,
        "leaves": result.leaves,
        "objective": result.objective,
        "bound": result.lower_bound,
        "without rules": result.unrestricted_objective,
        "seconds": round(result.seconds, 2),
        "peak MiB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def raw(shared: Path) -> None:
    kinds = (("errors", False), ("brier", False), ("errors", True))
    cases = [(shared / f"data/raw/{name}.csv", *kind) for name in RULES for kind in kinds]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = pool.map(under_rules, *zip(*cases, strict=True))
        print_table("Monotone in two columns and testing four, at depth 3 with 16 bins", rows, 4)


def timed_fit(X: Any, y: Any, **options: Any) -> tuple[float, exactree.FitResult]:
    began = time.process_time()
    result = exactree.fit(X, y, threads=1, memory_limit=3000, **options)
    return time.process_time() - began, result


def automatic(shared: Path) -> None:
    """The time under rules includes the second fit, without them, that gives their price."""

    def rows() -> Iterator[Row]:
        for name, (monotone, group) in RULES.items():
            frame = pd.read_csv(shared / f"data/raw/{name}.csv")
            X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
            free_seconds, free = timed_fit(X, y)
            rules = {"monotone": monotone, "max_columns": 4}
            rules["fairness"] = {"column": group, "gap": 0.02}
            for asked in [*({rule: value} for rule, value in rules.items()), rules]:
                seconds, result = timed_fit(X, y, **asked, time_limit=300)
                yield {
                    "table": name,
                    "rules": ", ".join(asked),
                    "status": result.status,
                    "depth proven": (result.chosen or {})["max_depth"],
                    "without rules": (free.chosen or {})["max_depth"],
                    "leaves": result.leaves,
                    "seconds": seconds,
                    "times as long": seconds / free_seconds,
                }

    kernels.warm()
    exactree.fit({"x": list(range(40))}, [0, 1] * 20)  # loads scikit-learn
    print_table("The automatic fit under rules, in CPU seconds", rows())


def costly(shared: Path) -> None:
    def row(name: str, frame: Any, **options: Any) -> Row:
        seconds, result = timed_fit(frame.iloc[:, :-1], frame.iloc[:, -1], **options)
        shown = "status", "objective", "lower_bound", "unrestricted_objective"
        return {"case": name, **result.model_dump(include=set(shown)), "seconds": seconds}

    def rows() -> Iterator[Row]:
        falling = pd.DataFrame({"x": range(20), "y": [1] * 8 + [0, 1, 0, 1] + [0] * 8})
        yield row("one column", falling, penalty=0.001, monotone={"x": "increasing"})
        bank = pd.read_csv(shared / "data/continuous/bank.csv")
        options = {"penalty": 0.005, "max_depth": 2, "min_samples_leaf": 50}
        yield row("bank", bank, **options, monotone={bank.columns[0]: "increasing"})
        adult = pd.read_csv(shared / "data/raw/adult.csv")
        for gap in (0.05, 0.02, 0.01):
            options = {"penalty": 0.001, "max_depth": 3, "bins": 16}
            yield row(f"adult, {gap}", adult, **options, fairness={"column": "sex", "gap": gap})

    kernels.warm()
    print_table("Rules that cost much, in CPU seconds", rows())


if __name__ == "__main__":
    parts = {"f1": f1, "fairness": fairness, "counting": counting, "raw": raw}
    run_parts(__doc__, parts | {"automatic": automatic, "costly": costly})
