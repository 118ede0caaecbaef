"""Claims and counterfactuals by listing every point. Reads tree files itself."""

import math
from fractions import Fraction
from functools import partial
from itertools import product

from hypothesis import strategies as st

from tests.minimize_brute_force import holds, is_possible, output_at, points_of, values_of
from tests.random_models import THRESHOLDS, features, forests, randoms, trees

ENGINES = ("search", "cpsat", "sat")


def models(listed=None):
    listed = features() if listed is None else listed
    kinds = (forests, wide_forests, wide_forests, trees)
    return st.one_of(*(kind(listed, constrained=c) for kind in kinds for c in (False, True)))


def magnitude(random):
    return 10.0 ** random.randint(-9, 9)


@st.composite
def wide_forests(draw, listed=None, most_size=3, constrained=False):
    """Scores of one size or of many, from 1e-9 to 1e9, or else halves, whose sums are exact."""
    document, random = draw(forests(listed, most_size, constrained)), draw(randoms)
    sizes = [magnitude(random) for _ in range(random.choice([1, 2, 6]))]
    are_halves = random.random() < 0.25
    for leaf in (n for tree in document["trees"] for n in tree["nodes"] if "scores" in n):
        leaf["scores"] = [
            random.randint(0, 5) / 2 if are_halves else score * random.choice(sizes)
            for score in leaf["scores"]
        ]
    return document


class Units:
    """Another unit for each real feature, from 1e-9 to 1e9, which changes no answer.

    It restates a model, a claim or a point. Units are powers of two, so nothing rounds.
    """

    def __init__(self, random, document):
        reals = (f["name"] for f in document["features"] if f["type"] == "real")
        self.of = {name: 2.0 ** random.randint(-30, 30) for name in reals}

    def __call__(self, thing):
        if isinstance(thing, list):
            return list(map(self, thing))
        if not isinstance(thing, dict):
            return thing
        if "le" in thing and thing["feature"] in self.of:
            return thing | {"le": thing["le"] * self.of[thing["feature"]]}
        return {key: self(value) for key, value in thing.items()}

    def point(self, point, power=1):
        return point and {
            name: value * self.of[name] ** power if name in self.of and value is not None else value
            for name, value in point.items()
        }

    def back(self, point):
        return self.point(point, -1)


def whole_output_at(document, point):
    """The label, and each label's score."""
    label, *scores = output_at(document, point, "output")
    return label, dict(zip(document.get("labels", ()), scores, strict=True))


def labels_of(document):
    return sorted(document.get("labels") or {n["label"] for n in document["nodes"] if "label" in n})


def score_at(document, point, number=float):
    if "nodes" in document:
        return 1.0 if output_at(document, point) == labels_of(document)[1] else -1.0
    totals = dict(zip(document["labels"], output_at(document, point, "output")[1:], strict=True))
    return number(totals[max(totals)]) - number(totals[min(totals)])


def breaks(document, claim, point, versus=None, keep="label"):
    output = partial(score_at, number=Fraction) if keep == "output" else output_at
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
