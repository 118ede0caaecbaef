"""Floors, policies, counts and survival: on new rows, and beside their peers on one thread."""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeRegressor

import exactree
from benchmarks.fit import PEERS_PYTHON, SLOW_PEER
from benchmarks.harness import ADDRESS_SPACE, Row, print_table

FLOOR = 0.95
TIMEOUT = 300


def floors(arguments: argparse.Namespace) -> None:
    def row(name: str) -> Row:
        frame = pd.read_csv(arguments.imodels_data / f"{name}_pecarn_pred.csv")
        X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
        said, results = np.zeros(len(y)), []
        for kept, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            results.append(exactree.fit(X.iloc[kept], y[kept], at_least={"sensitivity": FLOOR}))
            said[held] = results[-1].tree.predict(X.iloc[held])
        return {
            "table": name,
            "cases": int(y.sum()),
            "sensitivity": said[y == 1].mean(),
            "specificity": 1 - said[y == 0].mean(),
            "most leaves": max(result.leaves for result in results),
            "optimal": sum(result.status == "optimal" for result in results),
            "seconds": statistics.fmean(result.seconds for result in results),
        }

    print_table("Asking for 95% sensitivity, over five held-out folds", map(row, ("iai", "csi")))


EFFECTS = {
    "steps": lambda X: np.where(X[:, 0] > 0.5, np.where(X[:, 1] > 0.4, 2.0, 0.5), -0.5),
    "slope": lambda X: 3 * (X[:, 0] - 0.4),
}


def trial(kind: str, is_observed: bool, rows: int, seed: int) -> tuple[dict[str, Any], Any]:
    """Give a table and its outcomes. In observed data, the arm follows a cause of the outcome."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 6))
    arm = random.random(rows) < (0.2 + 0.6 * X[:, 2] if is_observed else 0.5)
    outcome = 2 * X[:, 2] + X[:, 3] + arm * EFFECTS[kind](X) + random.normal(size=rows)
    return {**{f"x{at}": column for at, column in enumerate(X.T)}, "arm": arm.astype(int)}, outcome


def one_policy(kind: str, is_observed: bool, seed: int, new: Any) -> Row:
    table, outcome = trial(kind, is_observed, 4000, seed)
    result = exactree.fit(table, outcome, treatment="arm", at_most={"share": 0.3})
    columns, effects = {f"x{at}": column for at, column in enumerate(new.T)}, EFFECTS[kind](new)
    treated, reached = result.tree.predict(columns) == 1, result.tree.apply(columns)
    best = np.sort(effects)[::-1][: round(0.3 * len(new))].clip(0).sum()
    low, high = result.estimate.tree.intervals["value"]
    leaves = [(at, result.tree.nodes[at].observed.effect) for at in np.unique(reached)]
    return {
        "share": treated.mean(),
        "within a point": treated.mean() <= 0.31,
        "share of the best gain": effects[treated].sum() / best,
        "value covered": low <= 1.5 + (effects * treated).mean() <= high,
        "effects covered": np.mean(
            [e.low <= effects[reached == at].mean() <= e.high for at, e in leaves]
        ),
        "optimal": result.status == "optimal",
        "seconds": result.seconds,
    }


def policies(arguments: argparse.Namespace) -> None:
    new = np.random.default_rng(10**6).random((200_000, 6))

    def rows() -> Iterator[Row]:
        for at, (kind, is_observed) in enumerate(product(EFFECTS, (False, True))):
            seeds = range(at, arguments.runs, 4)
            runs = [one_policy(kind, is_observed, seed, new) for seed in seeds]
            means = {name: statistics.fmean(run[name] for run in runs) for name in runs[0]}
            yield {"effect": kind, "observed": is_observed, "runs": len(runs)} | means

    print_table("Policies for 4,000 rows with a budget of 30%, on new rows", rows())


def capped() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2)


def cpu_seconds(call: Any) -> tuple[float, Any]:
    """Give the least time of three calls, or of one if it is long, and the answer."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        began = time.process_time()
        answer = call()
        times.append(time.process_time() - began)
    return min(times), answer


def beside_fastpolicytree(arguments: argparse.Namespace) -> None:
    def row(rows: int, columns: int, values: int, depth: int, arms: int) -> Row:
        random = np.random.default_rng(0)
        X = random.integers(0, values, (rows, columns))
        gains = (X[:, :3] / (values - 1) - 0.5) @ random.normal(size=(3, arms))
        rewards = (gains + 2 * random.normal(size=(rows, arms))).round(4)
        table = {f"x{at}": column for at, column in enumerate(X.T)}
        table |= {f"cost{arm}": -rewards[:, arm] for arm in range(arms)}
        options = {"penalty": 0, "max_depth": depth, "threads": 1, "time_limit": TIMEOUT}
        costs = {arm: f"cost{arm}" for arm in range(arms)}
        ours, result = cpu_seconds(partial(exactree.fit, table, cost_columns=costs, **options))
        with tempfile.NamedTemporaryFile("w") as file:
            np.savetxt(
                file.name, np.hstack([X, rewards]), "%.10g", header=" ".join(table), comments=""
            )
            command = [arguments.tailoring / "fpt", file.name, str(arms), "--depth", str(depth)]
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            said = subprocess.check_output(command, text=True, timeout=TIMEOUT, preexec_fn=capped)
            theirs = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        reward = float(said.lower().rpartition("reward:")[2].split()[0])
        return {
            **{"rows": rows, "columns": columns, "values": values, "depth": depth, "arms": arms},
            "as good": result.status == "optimal" and -result.errors >= reward - 1e-5 * abs(reward),
            "fastpolicytree": theirs,
            "exactree": ours,
            "times faster": theirs / ours,
        }

    shapes = ((2000, 30, 2, 4), (10_000, 60, 2, 3), (2000, 10, 10**6, 2), (500, 5, 10**6, 3))
    cases = (row(*shape, arms) for shape in shapes for arms in (2, 5, 20))
    summarise(print_table("Beside fastpolicytree, in CPU seconds", cases))


# STreeD's survival task minimises the same deviance, with the same hazards as exposures.
STREED = """
import json, sys, time
import numpy as np
from pystreed import STreeDSurvivalAnalysis
X, durations, events = (np.load(sys.argv[1])[name] for name in ("X", "durations", "events"))
# It indexes a list by each event, which NumPy 2 allows only of integers.
hazards = STreeDSurvivalAnalysis._compute_baseline_cumulative_hazard_function
STreeDSurvivalAnalysis._compute_baseline_cumulative_hazard_function = (
    lambda self, events, times: hazards(self, events.astype(int), times)
)
y = np.array(list(zip(events, durations)), [("event", bool), ("time", float)])
model = STreeDSurvivalAnalysis(max_depth=int(sys.argv[2]), time_limit=200)
began = time.process_time()
model.fit(X, y)
print(json.dumps([time.process_time() - began, model.predict(X).tolist()]))
"""


def survival(arguments: argparse.Namespace) -> None:
    def row(name: str, depth: int) -> Row:
        table = np.loadtxt(
            arguments.shared / f"data/binary/{name}.csv", int, delimiter=",", skiprows=1
        )
        X, random = table[:, :-1], np.random.default_rng(0)
        ends, leaves = (
            random.exponential(1 / (1 + 3 * table[:, -1])),
            random.exponential(size=len(X)),
        )
        durations, events = np.minimum(ends, leaves), ends <= leaves
        columns = {f"x{at}": column.astype(np.int32) for at, column in enumerate(X.T)}
        columns["ended"] = events
        options = {"loss": "survival", "event": "ended", "penalty": 0, "max_depth": depth}
        ours, result = cpu_seconds(partial(exactree.fit, columns, durations, threads=1, **options))
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, X=X.astype(np.int32), durations=durations, events=events)
            command = [PEERS_PYTHON, "-c", STREED, file.name, str(depth)]
            said = subprocess.check_output(command, text=True, timeout=TIMEOUT, preexec_fn=capped)
        theirs, risks = json.loads(said.splitlines()[-1])
        # Its leaves are scored by our loss, as a tree on one column that names them.
        named = {"leaf": np.unique(risks, return_inverse=True)[1], "ended": events}
        scored = exactree.fit(named, durations, **options | {"max_depth": None})
        return {
            "table": name,
            "depth": depth,
            "as good": result.status == "optimal" and result.objective <= scored.objective + 1e-9,
            "STreeD": theirs,
            "exactree": ours,
            "times faster": theirs / ours,
        }

    cases = product(("anneal", "german-credit", "kr-vs-kp", "yeast"), (3, 4))
    rows = print_table("Survival beside STreeD, in CPU seconds", (row(*case) for case in cases))
    summarise(rows)
    print(f"Of the cases that take STreeD over {SLOW_PEER} s:", end="")
    summarise([row for row in rows if row["STreeD"] > SLOW_PEER])


def claims(_arguments: argparse.Namespace) -> None:
    def row(rows: int, seed: int) -> Row:
        random = np.random.default_rng(seed)
        X, exposure = random.random((2 * rows, 8)), random.uniform(0.1, 1, 2 * rows)
        risk = (
            1.2 * (X[:, 0] < 0.15)
            + X[:, 1]
            + 0.8 * (X[:, 2] > 0.6) * (X[:, 3] > 0.5)
            - X[:, 4] ** 2
        )
        counts, kept = random.poisson(0.1 * np.exp(risk) * exposure), np.arange(2 * rows) < rows
        table = pd.DataFrame(X).add_prefix("x").assign(years=exposure)
        result = exactree.fit(table[kept], counts[kept], loss="poisson", exposure="years")
        cart = DecisionTreeRegressor(
            criterion="poisson", max_leaf_nodes=max(result.leaves, 2), min_samples_leaf=100
        )
        cart.fit(X[kept], (counts / exposure)[kept], sample_weight=exposure[kept])
        rates = {"exactree": result.tree.predict(table[~kept]), "CART": cart.predict(X[~kept])}
        expected = {name: each * exposure[~kept] for name, each in rates.items()}
        deviances = {name: mean_poisson_deviance(counts[~kept], e) for name, e in expected.items()}
        return {"rows": rows, "leaves": result.leaves} | deviances

    cases = (row(*case) for case in product((5000, 30_000), range(3)))
    print_table("Held-out Poisson deviance, beside a CART of as many leaves", cases, digits=5)


def summarise(rows: list[Row]) -> None:
    ratios = [row["times faster"] for row in rows]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f},", end=" ")
    print(f"from {min(ratios):.1f} to {max(ratios):.0f}.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {"floors": floors, "policies": policies, "fastpolicytree": beside_fastpolicytree}
    parts |= {"survival": survival, "claims": claims}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; default: all")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--imodels-data", type=Path, help="data_cleaned in csinva/imodels-data")
    parser.add_argument("--tailoring", type=Path, help="a built checkout of jcussens/tailoring")
    parser.add_argument("--runs", type=int, default=200, help="how many trials to simulate")
    given = parser.parse_args()
    needs = {"floors": given.imodels_data, "fastpolicytree": given.tailoring}
    for part in given.parts or parts:
        if needs.get(part, True) is None:
            print(f"\n{part} is left out: it needs a path, which --help names")
        else:
            parts[part](given)
