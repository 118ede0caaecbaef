"""Minimise the reference trees and forests, other libraries' models, and trees on their rows."""

import json
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np

import exactree
from benchmarks.harness import Row, print_table, references
from benchmarks.minimize.born_again import born_again_seconds
from benchmarks.minimize.children import in_child, on_the_clock, solve
from benchmarks.minimize.costs import small, threads
from exactree.formats.tables import read_table
from exactree.solver import kernels


def against_reference(shared: Path, reference: Row, seconds: float) -> Row:
    row = in_child(solve, shared / "data" / reference["model"], {}, seconds)
    known = reference["smallest_size"]
    if known and not row["bound"] <= int(known) <= row["size"]:
        raise SystemExit(f"{reference['model']}: {row} disagrees with the reference, {known}")
    return {"model": Path(reference["model"]).stem, "reference": known or "open", **row}


def trees(shared: Path) -> None:
    rows = (against_reference(shared, row, 60) for row in references(shared, "minimize.csv"))
    printed = print_table("Trees", rows)
    print(f"\nProven: {sum(row['status'] == 'optimal' for row in printed)} of {len(printed)}")


def forests(shared: Path) -> None:
    def row_of(reference: Row) -> Row:
        theirs = born_again_seconds(reference)
        row = against_reference(shared, reference, 600)
        return row | {"Born-Again seconds": theirs, "ratio": theirs / row["seconds"]}

    rows = print_table(
        "Forests, beside Born-Again Trees",
        map(row_of, references(shared, "forests.csv")),
    )
    ratios = [row["ratio"] for row in rows if row["Born-Again seconds"] > 0.1]
    print(f"\nProven: {sum(row['status'] == 'optimal' for row in rows)} of {len(rows)}")
    print(f"Geometric mean where it takes over 0.1 s: {statistics.geometric_mean(ratios):.1f}")


def libraries(_: Path) -> None:
    """Forests as their libraries give them, in which every feature may be missing."""
    from lightgbm import LGBMClassifier
    from sklearn import clone, datasets
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBClassifier

    estimators = {
        "random forest, 5 of depth 3": RandomForestClassifier(5, max_depth=3, random_state=0),
        "XGBoost, 5 rounds of depth 2": XGBClassifier(n_estimators=5, max_depth=2),
        "LightGBM, 5 rounds of depth 2": LGBMClassifier(n_estimators=5, max_depth=2, verbose=-1),
    }

    def rows() -> Iterator[Row]:
        for table, name in product(("iris", "wine", "breast_cancer"), estimators):
            X, y = getattr(datasets, f"load_{table}")(return_X_y=True)
            model = json.loads(exactree.export(clone(estimators[name]).fit(X, y)))
            for missing in (True, False):
                row = in_child(solve, model, {"missing": missing})
                yield {"table": table, "model": name, "missing": missing, **row}

    print_table("Other libraries' forests", rows())


def raw_table(shared: Path, name: str) -> tuple[Any, Any]:
    """Without its columns of dates or names, which no library's tree takes as they are."""
    import pandas as pd

    table = pd.read_csv(shared / f"data/raw/{name}.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    texts = [column for column in X if not pd.api.types.is_numeric_dtype(X[column])]
    X = X.astype(dict.fromkeys(texts, "category"))
    return X.drop(columns=[column for column in texts if X[column].nunique() > len(X) / 4]), y


def categories(shared: Path) -> None:
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    shape = {"n_estimators": 5, "max_depth": 3, "learning_rate": 0.3}
    estimators = {
        "LightGBM": LGBMClassifier(**shape, verbose=-1),
        "XGBoost": XGBClassifier(**shape, enable_categorical=True),
    }

    def cases() -> Iterator[Row]:
        one_test = in_child(solve, shared / "faults/files/lightgbm-35-categories.txt", {})
        yield {"table": "35 categories", "model": "LightGBM, one test", **one_test}
        for table, name in product(("german", "credit", "adult"), estimators):
            X, y = raw_table(shared, table)
            model = exactree.export(estimators[name].fit(X, y.factorize()[0]))
            yield {"table": table, "model": name, **in_child(solve, model, {"missing": False})}

    print_table("Five rounds of depth 3 on tables with categories, none missing", cases())


def rows(shared: Path) -> None:
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    def row_of(path: Path) -> Row:
        X, y = raw_table(shared, path.stem)
        X, is_number = pd.get_dummies(X).astype(float), pd.api.types.is_numeric_dtype(y)
        cart = DecisionTreeRegressor if is_number else DecisionTreeClassifier
        model = exactree.export(cart(max_depth=5, random_state=0).fit(X, y))
        merged = exactree.minimize(model, time_limit=0).size
        row = in_child(solve, model, {"scope": "data", "data": X})
        return {"table": path.stem, "merged": merged, **row, "share": row["bound"] / row["size"]}

    paths = sorted((shared / "data/raw").glob("*.csv"))
    print_table("CART of depth 5, on the rows of its table", map(row_of, paths))


def knowledge(shared: Path) -> None:
    path = shared / "data/trees/compas-binary-full.json"
    names = list(exactree.load(path).domain.by_name)
    ages = pairwise(name for name in names if name.startswith("age"))
    rules: list[Row] = [{"never": [{"feature": a}, {"feature": b, "not": True}]} for a, b in ages]
    rules.append({"exactly_one": [name for name in names if name.startswith("priors")]})
    rows = read_table(shared / "data/osdt/compas-binary.csv")
    cases = {"nothing": {}, "constraints": {"constraints": rules}}
    cases["the rows"] = {"scope": "data", "data": rows}  # type: ignore[dict-item]
    print_table(
        "compas-binary-full, given what is known",
        ({"known": name, **in_child(solve, path, options)} for name, options in cases.items()),
    )


def grown_tree(size: int, is_binary: bool) -> Row:
    """A scikit-learn tree of that size on noisy data, as a tree file."""
    from sklearn.tree import DecisionTreeClassifier

    random = np.random.default_rng(0)
    X = random.random((12 * size, 30 if is_binary else 10), np.float32)
    X = X.round() if is_binary else X
    y = (X[:, :5].sum(axis=1) + random.normal(0, 0.7, len(X))) > 2.5
    fitted = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0).fit(X, y).tree_
    nodes: list[Row] = []
    for at, (low, high) in enumerate(zip(fitted.children_left, fitted.children_right, strict=True)):
        test = {"feature": f"x{fitted.feature[at]}", "le": float(fitted.threshold[at])}
        leaf = {"label": int(fitted.value[at].argmax())}
        nodes.append(leaf if low < 0 else test | {"if_true": int(low), "if_false": int(high)})
    features = [{"name": f"x{at}", "type": "real"} for at in range(X.shape[1])]
    return {"format": "exactree/1", "features": features, "nodes": nodes}


def chain(size: int) -> Row:
    nodes: list[Row] = []
    for at in range(size):
        nodes += [{"feature": f"x{at}", "if_true": 2 * at + 1, "if_false": 2 * at + 2}]
        nodes += [{"label": at % 2}]
    features = [{"name": f"x{at}", "type": "boolean"} for at in range(size)]
    return {"format": "exactree/1", "features": features, "nodes": [*nodes, {"label": size % 2}]}


def merged_size(document: Row) -> int:
    """The size after merging equal siblings. In scikit-learn, children come after parents."""
    nodes, numbers = document["nodes"], {}
    names, sizes = [0] * len(nodes), [0] * len(nodes)
    for at, node in reversed(list(enumerate(nodes))):
        low, high = node.get("if_true"), node.get("if_false")
        if low is None:
            names[at] = numbers.setdefault(node["label"], len(numbers))
        elif names[low] == names[high]:
            names[at], sizes[at] = names[low], sizes[low]
        else:
            key = node["feature"], node["le"], names[low], names[high]
            names[at], sizes[at] = (
                numbers.setdefault(key, len(numbers)),
                1 + sizes[low] + sizes[high],
            )
    return sizes[0]


def read_and_merge(text: str) -> Row:
    """With no time to search, `minimize` reads, merges and checks."""
    began = time.process_time()
    exactree.minimize(exactree.parse(text), time_limit=0)
    seconds = time.process_time() - began
    tracemalloc.start()
    exactree.minimize(exactree.parse(text), time_limit=0)
    return {"seconds": seconds, "peak MiB": tracemalloc.get_traced_memory()[1] // 2**20}


def large(_: Path) -> None:
    def shrunk(columns: str) -> Row:
        document = grown_tree(10_000, columns == "binary")
        return {
            "columns": columns,
            "merged": merged_size(document),
            **in_child(solve, document, {}),
        }

    print_table("10,000 nodes from scikit-learn", map(shrunk, ("real", "binary")))
    print_table("Chains", (in_child(solve, chain(size), {}) for size in (3000, 30_000)))
    print_table(
        "Reading, merging and checking",
        (
            {"nodes": size, **in_child(read_and_merge, json.dumps(grown_tree(size, False)))}
            for size in (10_000, 30_000, 100_000)
        ),
    )


def fit_alone(path: Path, options: Row) -> Row:
    table = read_table(path)
    kernels.warm()
    result = exactree.fit(*table.split_off(table.headers[-1]), **options)
    return {"status": result.status, "seconds": result.seconds}


def engines(shared: Path) -> None:
    def cells(case: Callable[..., Row], path: Path, **options: Any) -> Row:
        runs = {
            engine: in_child(case, path, options | {"engine": engine, "time_limit": 30})
            for engine in ("search", "sat", "cpsat")
        }
        return {e: r["seconds"] if r["status"] == "optimal" else "open" for e, r in runs.items()}

    small = sorted(references(shared, "minimize.csv"), key=lambda r: int(r["lower_bound"]))[:8]
    print_table(
        "Seconds to a proof, each engine alone, within 30 s",
        (
            {"model": Path(r["model"]).stem, "optimum": r["smallest_size"]}
            | cells(on_the_clock, shared / "data" / r["model"])
            for r in small
        ),
    )
    print_table(
        "The same for fit, with the penalty 0.01",
        (
            {"table": name, "max_depth": depth}
            | cells(fit_alone, shared / f"data/osdt/{name}.csv", penalty=0.01, max_depth=depth)
            for name, depth in [
                ("monk1-train", 3),
                ("monk1-train", None),
                ("monk2-train", 3),
                ("tic-tac-toe", 2),
                ("compas-binary", 2),
            ]
        ),
    )


PARTS = {
    part.__name__: part
    for part in (
        trees,
        forests,
        threads,
        small,
        libraries,
        categories,
        knowledge,
        rows,
        large,
        engines,
    )
}
