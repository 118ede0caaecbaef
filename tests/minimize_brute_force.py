"""The smallest equivalent tree by listing every point and every test. Reads tree files itself."""

from functools import cache
from itertools import combinations, product

import numpy as np

NUMBERS = {"integer": [0, 1, 2, 3], "real": [-1.0, 0.0, 1.0, 4.0], "boolean": [False, True]}
INFINITE = float("inf")


def holds(test, point):
    value = point[test["feature"]]
    if "is_missing" in test:
        outcome = value is None
    elif value is None:
        outcome = test["missing_as"]
    elif "le" in test:
        outcome = value <= test["le"]
    else:
        outcome = value in test["in"] if "in" in test else value
    return outcome != test.get("not", False)


def is_possible(point, constraints):
    for constraint in constraints:
        [(kind, body)] = constraint.items()
        if kind == "never":
            broken = all(holds(test, point) for test in body)
        else:
            true = sum(point[name] is True for name in body)
            broken = true > 1 or (kind == "exactly_one" and true == 0)
        if broken:
            return False
    return True


def values_of(feature):
    return feature.get("values") or NUMBERS[feature["type"]]


def points_of(document):
    features = document["features"]
    ranges = [values_of(f) + [None] * f.get("missing", False) for f in features]
    points = (dict(zip([f["name"] for f in features], p, strict=True)) for p in product(*ranges))
    return [point for point in points if is_possible(point, document.get("constraints", []))]


def leaf_at(nodes, point):
    node = nodes[0]
    while "feature" in node:
        value = point[node["feature"]]
        if "cases" not in node:
            node = nodes[node["if_true" if holds(node, point) else "if_false"]]
        elif value is None:
            node = nodes[next(case["child"] for case in node["cases"] if case.get("is_missing"))]
        else:
            node = nodes[next(c["child"] for c in node["cases"] if value in c.get("in", []))]
    return node


def output_at(document, point, keep="label"):
    if "nodes" in document:
        leaf = leaf_at(document["nodes"], point)
        label, scores = leaf["label"], leaf.get("scores", [])
    else:
        labels = document["labels"]
        totals = np.zeros(len(labels), document.get("precision", "float64"))
        for tree in document["trees"]:
            leaf = leaf_at(tree["nodes"], point)
            scores = leaf.get("scores") or [label == leaf["label"] for label in labels]
            totals += np.array(scores, totals.dtype)
        scores = (
            totals / (len(document["trees"]) if document["combine"] == "mean" else 1)
        ).tolist()
        label = labels[scores.index(max(scores))]
    return label if keep == "label" else (label, *scores)


def partitions(feature, splits):
    """Each test of the family, as the sets of values that go to each child."""
    values, missing = values_of(feature), [None] * feature.get("missing", False)
    if missing:
        yield [{None}, set(values)]
    if feature["type"] != "categorical":
        lows = [values[:end] for end in range(1, len(values))]
    elif splits == "multiway":
        yield [{value} for value in values + missing]
        return
    else:
        sizes = range(1, len(values) if splits == "subset" else 2)
        lows = [list(low) for size in sizes for low in combinations(values, size)]
    for low in lows:
        for side in (low, low + missing):
            yield [set(side), set(values + missing) - set(side)]


def optimum(document, points, splits="value", objective="size", max_depth=None, keep="label"):
    outputs = [output_at(document, point, keep) for point in points]
    tests = [
        [frozenset(i for i, p in enumerate(points) if p[feature["name"]] in side) for side in sides]
        for feature in document["features"]
        for sides in partitions(feature, splits)
    ]

    @cache
    def best(region, depth):
        if len({outputs[at] for at in region}) <= 1:
            return int(objective == "leaves")
        costs = [INFINITE]
        for sides in tests if depth != 0 else ():
            parts = [region & side for side in sides]
            if region not in parts:
                below = [best(part, depth and depth - 1) for part in parts]
                total = max(below) if objective == "depth" else sum(below)
                costs.append(total + (objective != "leaves"))
        return min(costs)

    return best(frozenset(range(len(points))), max_depth)
