"""Claims and counterfactuals by listing every point. Reads tree files itself."""

import math
from itertools import product

from hypothesis import strategies as st

from tests.minimize_brute_force import holds, is_possible, output_at, points_of, values_of
from tests.random_models import THRESHOLDS, features, forests, trees

ENGINES = ("search", "cpsat", "sat")


def models(listed=None):
    listed = features() if listed is None else listed
    return st.one_of(
        *(kind(listed, constrained=c) for kind in (forests, forests, trees) for c in (False, True))
    )


def labels_of(document):
    return sorted(document.get("labels") or {n["label"] for n in document["nodes"] if "label" in n})


def score_at(document, point):
    if "nodes" in document:
        return 1.0 if output_at(document, point) == labels_of(document)[1] else -1.0
    totals = dict(zip(document["labels"], output_at(document, point, "output")[1:], strict=True))
    return totals[max(totals)] - totals[min(totals)]


def breaks(document, claim, point, versus=None, keep="label"):
    output = score_at if keep == "output" else output_at
    if "if" in claim:
        if not all(holds(test, point) for test in claim["if"]):
            return False
        if "then" in claim:
            return output_at(document, point) != claim["then"]
        score = score_at(document, point)
        return not claim.get("at_least", score) <= score <= claim.get("at_most", score)
    changed = {name for name in point if point[name] != versus[name]}
    if not changed or not changed <= set(claim.get("ignores") or claim["monotone"]):
        return False
    before, after = output(document, point), output(document, versus)
    if "ignores" in claim:
        return before != after
    [name] = changed
    if None in (point[name], versus[name]) or point[name] > versus[name]:
        return False
    return after < before if claim["monotone"][name] == "increasing" else after > before


def claim_holds(document, claim, keep):
    points = points_of(document)
    pairs = product(points, [None] if "if" in claim else points)
    return not any(breaks(document, claim, *pair, keep) for pair in pairs)


def distance(document, row, point, norm):
    changes = []
    for feature in document["features"]:
        old, new = row[feature["name"]], point[feature["name"]]
        is_count = norm == "l0" or None in (old, new) or feature["type"] == "categorical"
        changes.append(float(old != new) if is_count else abs(new - old))
    return max(changes) if norm == "linf" else math.fsum(changes)


def points_around(document, row):
    """Every value that can be the nearest one with some outcome of the tests."""
    ranges = []
    for feature in document["features"]:
        values = values_of(feature)
        if feature["type"] == "real":
            planes = THRESHOLDS["real"]
            values = [*values, *planes, *(math.nextafter(plane, math.inf) for plane in planes)]
        ranges.append({*values, row[feature["name"]], *[None] * feature.get("missing", False)})
    names = [feature["name"] for feature in document["features"]]
    points = (dict(zip(names, values, strict=True)) for values in product(*ranges))
    return [point for point in points if is_possible(point, document.get("constraints", []))]
