"""Does every verb of the table keep its limits, on a wide, a long and a deep input?

A call may take 1 s and 20% more than its limits. A verb that has no limits must end before the
cap on time. Each call has its own process, under a cap on address space. Linux only.
"""

import argparse
import gc
import multiprocessing
import random
import resource
import sys
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

import exactree
from benchmarks.cases import dimacs
from benchmarks.harness import ADDRESS_SPACE, Row, print_table
from exactree.formats.models import as_model
from exactree.model.table import Table
from exactree.solver.kernels import warm
from exactree.verbs import VERBS, Verb

SECONDS, MIB = 2, 400
SPARE_SECONDS, SPARE_MEMORY = 1, 0.2
CAP_SECONDS = 30
Document = dict[str, Any]


class Shape(NamedTuple):
    """Models on the columns of `rows`, whose last is the target."""

    tree: Document
    model: Document
    rows: Table


def full_nodes(depth: int, features: int, chance: random.Random) -> list[Document]:
    tests = [
        {"feature": f"x{chance.randrange(features)}", "le": chance.random()}
        | {"if_true": 2 * at + 1, "if_false": 2 * at + 2}
        for at in range(2**depth - 1)
    ]
    return tests + [{"label": chance.randrange(2)} for _ in range(2**depth)]


def declared(features: int, **kind: Any) -> Document:
    listed = [{"name": f"x{at}", **kind} for at in range(features)]
    return {"format": "exactree/1", "labels": [0, 1], "features": listed}


def with_labels(columns: Any) -> Table:
    noise = np.random.default_rng(1).random(columns.shape[1]) < 0.2
    y = ((columns[0] > 0.5) ^ (columns[1] > 0.3) ^ noise).astype(int)
    return Table((*(f"x{at}" for at in range(len(columns))), "y"), (*columns, y), len(y))


def on_reals(rows: int, features: int, depth: int) -> Shape:
    chance, head = random.Random(0), declared(features, type="real", min=0, max=1)
    trees = [{"nodes": full_nodes(depth, features, chance)} for _ in range(100)]
    table = with_labels(np.random.default_rng(0).random((features, rows)))
    tree = head | {"nodes": full_nodes(depth + 4, features, chance)}
    return Shape(tree, head | {"combine": "vote", "trees": trees}, table)


def chain(length: int) -> Shape:
    nodes: list[Document] = []
    for at in range(length):
        nodes += [{"feature": f"x{at}", "if_true": 2 * at + 1, "if_false": 2 * at + 2}]
        nodes += [{"label": at % 2}]
    tree = declared(length, type="boolean") | {"nodes": [*nodes, {"label": length % 2}]}
    return Shape(tree, tree, with_labels(np.random.default_rng(0).random((length, 100)) < 0.5))


SHAPES = {
    "wide": lambda: on_reals(2_000, 5_000, 6),
    "long": lambda: on_reals(1_000_000, 20, 8),
    "deep": lambda: chain(20_000),
}


def requests(verb: Verb, shape: Shape) -> Iterator[tuple[str, Document]]:
    """The verb's example with large inputs: alone, with rows, automatic, and certified."""
    takes = verb.options.model_fields
    features, _ = shape.rows.split_off("y")
    rows = shape.rows if "target" in takes else features
    wants_a_tree = not verb.is_job or "target" in takes
    levels = min(len(features.columns), 60)
    large = {
        "model": shape.tree if wants_a_tree and verb.name != "predict" else shape.model,
        "a": shape.model,
        "b": shape.tree,
        "data": rows,
        "target": "y",
        "row": {
            name: column[0].item() for name, column in zip(rows.headers, rows.columns, strict=True)
        },
        "claim": {"monotone": {"x0": "increasing"}},
        "penalty": 0.001,
        "shape": "(." * levels + "." + ")" * levels,
        "graph": dimacs(levels, [(at, at + 1) for at in range(1, levels)]),
    }
    request = {name: large.get(name, value) for name, value in verb.example.items()}
    if "certificate" in request:
        request["certificate"] = with_model(request["certificate"], shape)
    if not verb.is_job and "model" in request:
        request["model"] = as_model(request["model"])
    request |= {"time_limit": SECONDS, "memory_limit": MIB} if verb.is_job else {}
    request |= {"threads": 1} if "threads" in takes else {}
    yield "", request
    if "data" not in request and any(given.name == "data" for given in verb.inputs):
        about = {"scope": "data", "target": "y"}
        yield "rows", request | {"data": rows} | {k: v for k, v in about.items() if k in takes}
    if "penalty" in takes and not takes["penalty"].is_required():
        yield "no penalty", request | {"penalty": None}
    if "certificate" in takes:
        yield "certificate", request | {"certificate": True}


def with_model(certificate: Document, shape: Shape) -> Document:
    problem = certificate["problem"] | {"model": shape.model}
    return certificate | {"problem": problem, "tree": shape.tree, "lower_bound": "1000"}


def _status(key: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) // 1024


def _call(verb: Verb, request: Document, parent: Connection) -> None:
    cap = psutil.Process().memory_info().vms + ADDRESS_SPACE
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.getrlimit(resource.RLIMIT_AS)[1]))
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts afresh
    before, began, cpu = _status("VmRSS"), time.monotonic(), time.process_time()
    try:
        result = verb.call(request)
        said = getattr(result, "status", None) or getattr(result, "answer", "ended")
        said += f", by {by}" if (by := getattr(result, "stopped_by", None)) else ""
    except exactree.InputError as refusal:
        said = f"refused: {refusal.cause[:40]}"
    seconds = time.monotonic() - began, time.process_time() - cpu
    parent.send((*seconds, _status("VmHWM") - before, said))


def measure(verb: Verb, request: Document) -> Row:
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=_call, args=(verb, request, theirs))
    child.start()
    theirs.close()
    try:
        ours.poll(CAP_SECONDS)
        child.kill()
        seconds, cpu, grown, said = ours.recv()
    except EOFError:
        return {"s": "-", "CPU s": "-", "MiB": "-", "answer": "none", "holds": False}
    finally:
        child.join()
    holds = seconds <= SECONDS + SPARE_SECONDS and grown <= MIB * (1 + SPARE_MEMORY)
    measured = {"s": seconds, "CPU s": cpu, "MiB": grown, "answer": said}
    return measured | {"holds": holds or not verb.is_job}


def cases(verbs: list[str], shapes: list[str]) -> Iterator[Row]:
    for name in shapes:
        shape = SHAPES[name]()
        gc.freeze()  # or the first collection in each child would copy all of its parent
        for verb in map(VERBS.__getitem__, verbs):
            for variant, request in requests(verb, shape):
                yield {"input": name, "verb": verb.name, "with": variant} | measure(verb, request)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbs", nargs="+", choices=VERBS, default=list(VERBS))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()
    warm()
    for verb in VERBS.values():
        verb.takes("cancel")  # imports it
    title = f"Limits of {SECONDS} s and {MIB} MiB"
    rows = print_table(title, cases(arguments.verbs, arguments.shapes))
    failed = sum(not row["holds"] for row in rows)
    print(f"\n{failed} of {len(rows)} calls overran")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
