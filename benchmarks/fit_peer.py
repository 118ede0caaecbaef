"""Time one solver on cases read from stdin, one JSON object a line, in the solver's own venv."""

import json
import resource
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

Case = dict[str, Any]
# On two labels, these two are one objective.
SQUARED = ("squared_error", "brier")
# Called after the clock stops: predictions, number of leaves, and whether the tree is proven.
Outcome = Callable[[], tuple[Any, int, bool]]


def exactree(X: Any, y: Any, case: Case) -> Outcome:
    from exactree import fit

    names = ("penalty", "max_depth", "time_limit", "memory_limit", "threads")
    options = {name: case[name] for name in names} | {"loss": case.get("loss")}
    if options["loss"] == "squared_error":
        options["task"] = "regression"
    if measure := case.get("fairness"):
        options["fairness"] = {"column": "x0", "measure": measure, "gap": case["gap"]}
    result = fit(X, y, **options)

    def said() -> Any:
        is_share = options["loss"] == "brier"
        return result.tree.predict_proba(X)[:, 1] if is_share else result.tree.predict(X)

    return lambda: (said(), result.leaves, result.status == "optimal")


def streed(X: Any, y: Any, case: Case) -> Outcome:
    from pystreed import STreeDClassifier, STreeDGroupFairnessClassifier, STreeDRegressor

    limits = {"max_depth": case["max_depth"] or X.shape[1], "time_limit": case["time_limit"]}
    if case.get("loss") in SQUARED:
        model = STreeDRegressor(
            "cost-complex-regression", cost_complexity=case["penalty"], **limits
        )
        y = y.astype(float)
    elif case.get("loss") == "f1":
        model = STreeDClassifier("f1-score", **limits)
    elif measure := case.get("fairness"):
        task = "group-fairness" if measure == "parity" else "equality-of-opportunity"
        model = STreeDGroupFairnessClassifier(task, discrimination_limit=case["gap"], **limits)
    else:
        task = "cost-complex-accuracy" if case["penalty"] else "accuracy"
        model = STreeDClassifier(task, cost_complexity=case["penalty"], **limits)
    model.fit(X, y)
    return lambda: (model.predict(X), model.get_n_leaves(), model.fit_result.is_optimal())


def contree(X: Any, y: Any, case: Case) -> Outcome:
    from pycontree import ConTree

    start = time.perf_counter()
    model = ConTree(
        max_depth=case["max_depth"], complexity_cost=case["penalty"], time_limit=case["time_limit"]
    )
    model.fit(X, y)
    in_time = time.perf_counter() - start < case["time_limit"]  # it reports no status
    return lambda: (model.predict(X), model.get_num_leaf_nodes(), in_time)


def imodels(X: Any, y: Any, case: Case) -> Outcome:
    from imodels import FastSmallTreeClassifier

    model = FastSmallTreeClassifier(regularization=case["penalty"], time_limit=case["time_limit"])
    model.fit(X, y)
    return lambda: (model.predict(X), model.n_leaves_, model.optimal_)


def gosdt(X: Any, y: Any, case: Case) -> Outcome:
    from gosdt import GOSDTClassifier, Status

    model = GOSDTClassifier(
        regularization=case["penalty"], allow_small_reg=True, time_limit=int(case["time_limit"])
    )
    model.fit(X, y)
    leaves = json.dumps(json.loads(model.result_.model)[0]).count('"prediction"')
    return lambda: (model.predict(X), leaves, model.result_.status == Status.CONVERGED)


def cart(X: Any, y: Any, case: Case) -> Outcome:
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(max_depth=case["max_depth"], random_state=0).fit(X, y)
    return lambda: (model.predict(X), model.get_n_leaves(), False)


SOLVERS = {solver.__name__: solver for solver in (exactree, streed, contree, imodels, gosdt, cart)}


def count_exactree(X: Any, y: Any, case: Case) -> int:
    from exactree import alternatives

    names = ("penalty", "max_depth", "within", "time_limit", "memory_limit", "threads")
    return alternatives(X, y, limit=0, **{name: case[name] for name in names}).count


def count_praxis(X: Any, y: Any, case: Case) -> int:
    from praxis import PRAXIS

    model, depth = PRAXIS(), case["max_depth"]
    exact = {"lookahead_k": depth - 1, "key_mode": "exact", "majority_leaf_only": True}
    model.fit(X, y, case["penalty"], depth, case["within"], **exact)
    return model.count_trees()


COUNTERS = {"exactree": count_exactree, "praxis": count_praxis}


def load(case: Case) -> tuple[Any, Any]:
    if "rows" in case:
        rng = np.random.default_rng(0)
        X = rng.integers(0, 2, (case["rows"], 50), dtype=np.uint8)
        noise = rng.random(case["rows"]) < 0.1
        return X, (np.where(X[:, 0], X[:, 1] ^ X[:, 2], X[:, 3]) ^ noise).astype(np.int64)
    with open(case["path"]) as file:
        table = np.loadtxt(file, delimiter=";" if ";" in file.readline() else ",")
    X, y = table[:, :-1], np.unique(table[:, -1], return_inverse=True)[1]
    return np.ascontiguousarray(X, dtype=np.int32 if np.isin(X, (0, 1)).all() else None), y


def loss(y: Any, said: Any, case: Case) -> float:
    if case.get("loss") in SQUARED:
        return np.mean((y - said) ** 2) / np.var(y)
    if case.get("loss") == "f1":
        return np.sum(said != y) / (np.sum(said) + np.sum(y))
    return np.mean(said != y)


def measure(name: str, case: Case) -> dict[str, Any]:
    solver: Any = COUNTERS[name] if "within" in case else SOLVERS[name]
    X, y = load(case)
    few = np.random.default_rng(0).permutation(len(y))[:200]
    few_labels = np.unique(y[few], return_inverse=True)[1]
    solver(X[few], few_labels, case | {"penalty": 0.2, "max_depth": 2})  # loads compiled code
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    runs: list[tuple[float, float]] = []
    while len(runs) < case["repeats"] and sum(wall for wall, _ in runs) < 1:
        wall, cpu = time.perf_counter(), time.process_time()
        outcome = solver(X, y, case)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    times = {"seconds": min(wall for wall, _ in runs), "cpu_seconds": min(cpu for _, cpu in runs)}
    if "within" in case:
        return times | {"count": outcome}
    predictions, leaves, proven = outcome()
    return times | {
        "objective": float(loss(y, predictions, case) + case["penalty"] * leaves),
        "leaves": int(leaves),
        "errors": int(np.sum(predictions != y)),
        "proven": bool(proven),
        "peak_mib": peak / 1024,
        "added_mib": (peak - before) / 1024,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print("\n" + json.dumps(measure(sys.argv[1], json.loads(line))), flush=True)
