"""Audit Pipelines of real size, match the reference rows, and explain beside treecf and OCEAN.

Each case runs on one thread, in a process of its own with warm kernels. Times are CPU seconds.
"""

import copy
import gc
import json
import multiprocessing
import os
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import exactree
from benchmarks.forests import models
from benchmarks.forests.peers import explained
from benchmarks.harness import ADDRESS_SPACE, Row, print_table, references
from benchmarks.processes import scratch_folder
from exactree.formats.models import as_model
from exactree.model.nodes import Leaf
from exactree.solver import kernels
from tests.onnx_models import pipeline_to_onnx

PEERS = ".venv-explainers/bin/python"
TIME_LIMIT = int(os.environ.get("TIME_LIMIT", 30))
LABELS_LIMIT = 12  # by labels alone, the answer may never come
TIMEOUT = 900
ONE_THREAD = {"threads": 1, "time_limit": TIME_LIMIT}
WITHIN_ROUNDING = {"keep": "output", "tolerance": 1e-4}
# The reference distances are of peers that stop a float32 step short of a threshold, or past it.
CLOSE = 2e-6


def in_child(case: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1, _limit_and_warm) as pool:
        return pool.apply_async(case, arguments).get(TIMEOUT)


def _limit_and_warm() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    kernels.warm("points")
    exactree.explain("p(q(1,0),0)", {"p": True, "q": True})


def peer(task: str, case: Row) -> Row:
    limits = ["timeout", str(TIMEOUT), "prlimit", f"--as={4 * ADDRESS_SPACE}"]
    command = [*limits, PEERS, "-m", "benchmarks.forests.peers", task, json.dumps(case)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{task} failed on {case}:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def timed(verb: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    gc.collect()  # or the case would pay for the garbage of the imports before it
    began = time.process_time()
    return verb(*arguments, **options), time.process_time() - began


def answered(verb: Callable[..., Any], *arguments: Any, **options: Any) -> str:
    result, seconds = timed(verb, *arguments, **ONE_THREAD | options)
    return f"{result.answer}, {seconds:.1f}"


def peak_mib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def with_a_changed_leaf(model: Any) -> Any:
    """The last leaf of the middle tree gives the second label 0.3 more."""
    trees = list(model.trees)
    nodes = list(trees[middle := len(trees) // 2].nodes)
    at = max(at for at, node in enumerate(nodes) if isinstance(node, Leaf))
    nodes[at] = Leaf(None, scores=(nodes[at].scores[0], nodes[at].scores[1] + 0.3))
    trees[middle] = replace(trees[middle], nodes=tuple(nodes))
    return replace(model, trees=tuple(trees))


def compared(shared: Path, name: str, kind: str, pmml: Path) -> Row:
    X, y = models.table(shared, name)
    fitted, unscaled = (models.pipeline(kind, X, y, scaled=scaled) for scaled in (True, False))
    onnx = pipeline_to_onnx(unscaled, X).SerializeToString()
    changed, text = with_a_changed_leaf(as_model(fitted)), pmml.read_text()
    return {
        "itself": answered(exactree.equivalent, fitted, copy.deepcopy(fitted)),
        "PMML": answered(exactree.equivalent, fitted, text, **WITHIN_ROUNDING),
        "ONNX": answered(exactree.equivalent, unscaled, onnx, **WITHIN_ROUNDING),
        "PMML's labels": answered(exactree.equivalent, fitted, text, time_limit=LABELS_LIMIT),
        "ONNX's labels": answered(exactree.equivalent, unscaled, onnx, time_limit=LABELS_LIMIT),
        "changed leaf": answered(exactree.equivalent, fitted, changed, **WITHIN_ROUNDING),
        "its labels": answered(exactree.equivalent, fitted, changed),
        "peak MiB": peak_mib(),
    }


def equivalence(shared: Path) -> None:
    def rows() -> Iterator[Row]:
        for name, kind in product(models.RISING, models.KINDS):
            with scratch_folder() as folder:
                path = folder / "model.pmml"
                peer(
                    "pmml", {"shared": str(shared), "table": name, "kind": kind, "path": str(path)}
                )
                yield {"table": name, "model": kind, **in_child(compared, shared, name, kind, path)}

    print_table("Equivalence: the answer, and seconds with reading", rows())


def proven_monotone(shared: Path, name: str, kind: str, is_trained_so: bool) -> Row:
    X, y = models.table(shared, name)
    column = models.RISING[name]
    fitted = models.pipeline(kind, X, y, column if is_trained_so else None)
    claim = {"monotone": {column: "increasing"}}
    return {
        "label": answered(exactree.prove, fitted, claim),
        "score": answered(exactree.prove, fitted, claim, keep="output"),
        "label, with data": answered(exactree.prove, fitted, claim, data=X),
        "peak MiB": peak_mib(),
    }


def monotonicity(shared: Path) -> None:
    cases = product(models.RISING, models.KINDS, (True, False))
    print_table(
        "Monotonicity: the answer, and seconds with reading",
        (
            {"table": name, "model": kind, "trained so": "yes" if so else "no"}
            | in_child(proven_monotone, shared, name, kind, so)
            for name, kind, so in cases
            if kind != "forest" or not so
        ),
    )


def table_of(shared: Path, model: str) -> Path:
    is_rice = model.startswith("rice")
    return shared / "data" / ("continuous/rice.csv" if is_rice else "ensembles/wdbc.csv")


def matched(shared: Path, reference: Row) -> Row:
    model = exactree.load(shared / "data" / "ensembles" / reference["model"])
    value, options = float(reference["value"]), {"missing": False, **ONE_THREAD}
    if reference["question"] == "largest score":
        claims = [{"if": [], "at_most": value + step} for step in (10 * CLOSE, -10 * CLOSE)]
        answers, seconds = timed(
            lambda: [exactree.prove(model, c, **options).answer for c in claims]
        )
        status = "optimal" if answers == ["yes", "no"] else str(answers)
        found = {"ours": f"within {10 * CLOSE:g}", "bound": "", "status": status}
        return found | {"matches": status == "optimal", "seconds": seconds}
    row = pd.read_csv(table_of(shared, reference["model"])).iloc[int(reference["row"]), :-1]
    row = row.to_numpy(np.float32).astype(float)
    result, seconds = timed(
        exactree.explain, model, row, norm=reference["question"], scale=1, **options
    )
    is_close = abs(result.distance - value) <= CLOSE
    return {
        "ours": f"{result.distance:.7f}",
        "bound": f"{result.lower_bound:.7f}",
        "status": result.status,
        "matches": is_close and result.status == "optimal",
        "seconds": seconds,
    }


def known(shared: Path) -> None:
    rows = print_table(
        "The reference rows",
        (
            {key: row[key] for key in ("model", "question", "row", "value", "proven_by")}
            | in_child(matched, shared, row)
            for row in references(shared, "ensembles.csv")
        ),
    )
    if wrong := [row for row in rows if row["proven_by"] and not row["matches"]]:
        raise SystemExit(f"{len(wrong)} proven rows are not matched")


def our_explanation(case: Row) -> Row:
    model, _, row = explained(case)
    result, seconds = timed(exactree.explain, model, row, scale=1, missing=False, **ONE_THREAD)
    proven = result.status == "optimal" and result.reason_is_minimal
    return {"seconds": seconds, "distance": result.distance, "proven": proven}


def explanations(shared: Path) -> None:
    def measured(reference: Row) -> Row:
        name = reference["model"]
        case = {"table": str(table_of(shared, name)), "row": int(reference["row"])}
        path = None if "-rf" in name else str(shared / "data" / "ensembles" / name)
        case |= {"model": path, "time_limit": TIME_LIMIT}
        ours = in_child(our_explanation, case)
        row = {"model": name.removesuffix(".json"), "row": case["row"]}
        row |= {"seconds": ours["seconds"], "proven": ours["proven"]}
        for task in ("treecf", "ocean"):
            theirs = peer(task, case)
            ratio = theirs["seconds"] / ours["seconds"]
            row[f"{task} / ours"] = f"{'' if theirs['proven'] else '> '}{ratio:.1f}"
            row[f"{task}'s distance / ours"] = f"{theirs['distance'] / ours['distance']:.4f}"
        return row

    chosen = (row for row in references(shared, "ensembles.csv") if row["question"] == "l1")
    print_table("Explanations, from the library's own model to the answer", map(measured, chosen))


def imported(shared: Path) -> Row:
    from sklearn.ensemble import RandomForestClassifier

    X, y = models.table(shared, "adult")
    X = pd.get_dummies(X, dtype=float)
    fitted = RandomForestClassifier(70, random_state=0).fit(X, y)
    model, seconds = timed(as_model, fitted)
    ours, theirs = (timed(each.predict, X)[1] for each in (model, fitted))
    nodes = sum(len(tree.nodes) for tree in model.trees)
    return {"nodes": nodes, "import, s": seconds, "predict, s": ours, "scikit-learn's": theirs}


def reading(shared: Path) -> None:
    print_table("A deep random forest, and all the rows of adult", [in_child(imported, shared)])


PARTS = {p.__name__: p for p in (equivalence, monotonicity, known, explanations, reading)}
