"""Fits under rules and F1 beside STreeD, counting beside PRAXIS, and rules on raw tables."""

import resource
import statistics
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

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
    kernels.warm("greedy", "core", "pairs", "screens", "listing")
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


if __name__ == "__main__":
    run_parts(__doc__, {"f1": f1, "fairness": fairness, "counting": counting, "raw": raw})
