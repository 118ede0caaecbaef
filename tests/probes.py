"""Rows at which two implementations of one model are most likely to differ."""

import numpy as np
import pandas as pd

from exactree.model.forest import trees_of
from exactree.model.nodes import Leaf, Split


def neighbours(threshold):
    """It, the float32 numbers and rounding points around it, and their float64 neighbours."""
    near = np.float32(np.clip(threshold, -1e38, 1e38))
    around = [float(np.nextafter(near, np.float32(way))) for way in (-np.inf, np.inf)]
    points = [float(near), *around, *((float(near) + x) / 2 for x in around)]
    points += [threshold] * (abs(threshold) < 1e38)
    return [y for x in points for y in (np.nextafter(x, -np.inf), x, np.nextafter(x, np.inf))]


def _candidates(feature, thresholds, unseen):
    if feature.type == "boolean":
        values = [False, True]
    elif feature.type == "categorical":
        values = [v for v in feature.values if v != feature.unseen_as]
        if feature.unseen_as is not None:
            values += ["new"] if isinstance(feature.unseen_as, str) else list(unseen)
    elif feature.type == "integer":
        values = [0, *(int(t) + step for t in thresholds for step in (-1, 0, 1))]
    else:
        values = [0.0, -0.0, 1e-36, -1e-36, *(x for t in thresholds for x in neighbours(t))]
    if feature.is_numeric:
        low, high = feature.span
        values = [v for v in values if low <= v <= high] or [low]
    return values + [None] * feature.missing * (1 + len(values) // 8)


def probes(model, unseen=(-1, -5, 77), height=400):
    """Random rows of such values, and for each test, rows that reach it and lie around it."""
    trees = trees_of(model)
    features, rng = model.domain.features, np.random.default_rng(0)
    splits = [node for tree in trees for node in tree.nodes if isinstance(node, Split)]
    cuts = {f.name: {s.test.le for s in splits if s.feature == f.name} - {None} for f in features}
    pools = {f.name: _candidates(f, sorted(cuts[f.name]), unseen) for f in features}
    rows = [{n: pool[rng.integers(len(pool))] for n, pool in pools.items()} for _ in range(height)]
    for tree in trees:
        stack = [(0, rows[0], pools)]
        while stack:
            at, row, left = stack.pop()
            node = tree.nodes[at]
            if isinstance(node, Leaf) or not isinstance(node, Split):
                continue
            name, feature = node.feature, model.domain.by_name[node.feature]
            own = [] if node.test.le is None else [node.test.le]
            rows += [row | {name: value} for value in _candidates(feature, own, unseen)]
            stand_in = feature.codes.get(feature.unseen_as)
            codes = [feature.codes.get(v, stand_in) if feature.values and v is not None else v
                     for v in left[name]]  # fmt: skip
            holds = node.test.holds(feature, np.array(codes, float))
            for outcome, child in ((True, node.if_true), (False, node.if_false)):
                if kept := [v for v, h in zip(left[name], holds, strict=True) if h == outcome]:
                    value = kept[rng.integers(len(kept))]
                    stack.append((child, row | {name: value}, left | {name: kept}))
    return pd.DataFrame(
        {
            f.name: pd.Series(
                [row[f.name] for row in rows], dtype=float if f.type == "real" else object
            )
            for f in features
        }
    )


def training(seed, labels, gaps=True, height=150):
    """Columns that are smooth, whole, mostly zero and huge. No labels means regression."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(height, 4))
    y = X @ rng.normal(size=4) + rng.normal(size=height)
    X[:, 1] = np.round(3 * X[:, 1])
    X[:, 2] *= rng.random(height) < 0.6
    X[:, 3] = 20180130 + np.round(5 * X[:, 3])
    if gaps:
        X[:, :3][rng.random((height, 3)) < 0.15] = np.nan
    return X, (y.argsort().argsort() * labels // height if labels else y)


def with_categories(seed, labels, values):
    X, y = training(seed, labels, height=400)
    rng = np.random.default_rng(seed)
    codes = (y.argsort(kind="stable").argsort() // 100 * 7 + rng.integers(0, 14, len(y))) % len(
        values
    )
    kinds = pd.Categorical([values[code] if rng.random() > 0.1 else None for code in codes])
    return pd.DataFrame({"a": X[:, 0], "kind": kinds, "b": X[:, 2]}), y
