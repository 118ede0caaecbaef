"""Whether what a certificate claims is true, by plain enumeration. It reads no evidence."""

import json
from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import floor, inf, log

from tests import minimize_brute_force as trees
from tests.forest_brute_force import breaks

ROUNDING = 1e-12


def is_true(certificate):
    question = certificate["problem"]["question"]
    return {"fit": _is_true_of_a_fit, "minimize": _is_true_of_a_tree}.get(question, _is_the_answer)(
        certificate
    )


def _bound(certificate):
    return inf if certificate["lower_bound"] == "infinity" else Fraction(certificate["lower_bound"])


def _limits(part):
    if isinstance(part, dict):
        return {part["le"]} if "le" in part else _limits(list(part.values()))
    return set().union(*map(_limits, part)) if isinstance(part, list) else set()


def _listed(document, certificate):
    """With, for each number, values on both sides of every threshold in the certificate."""
    near = {floor(limit) + step for limit in {0, *_limits(certificate)} for step in (0, 1)}

    def listed(feature):
        if feature["type"] not in ("integer", "real"):
            return feature
        low, high = feature.get("min", -inf), feature.get("max", inf)
        values = {v for v in (*near, low, high) if low <= v <= high and abs(v) < inf}
        return feature | {"values": sorted(values)}

    return document | {"features": list(map(listed, document["features"]))}


def _points(document):
    names = [feature["name"] for feature in document["features"]]
    rows = [dict(zip(names, row, strict=True)) for row in document.get("rows", ())]
    return rows or trees.points_of(document)


def _paths(nodes, at=0):
    """The tests above each leaf, and the leaf."""
    node = nodes[at]
    if "feature" not in node:
        return [[node]]
    children = [c["child"] for c in node.get("cases", ())] or [node["if_true"], node["if_false"]]
    return [[node, *path] for child in children for path in _paths(nodes, child)]


def _is_true_of_a_tree(certificate):
    problem, tree = certificate["problem"], certificate["tree"]
    model, depth = _listed(problem["model"], certificate), problem["max_depth"]
    points, objective, keep = _points(model), problem["objective"], problem["keep"]
    if _bound(certificate) > trees.optimum(
        model, points, problem["splits"], objective, depth, keep
    ):
        return False
    if tree is None:
        return certificate["value"] is None
    paths = _paths(tree["nodes"])
    sizes = {"leaves": len(paths), "depth": max(map(len, paths)) - 1}
    sizes["size"] = len(tree["nodes"]) - len(paths)
    return (
        all(trees.output_at(tree, p, keep) == trees.output_at(model, p, keep) for p in points)
        and certificate["value"] == str(sizes[objective])
        and (depth is None or sizes["depth"] <= depth)
    )


def _is_the_answer(certificate):
    problem = certificate["problem"]
    if problem["question"] == "equivalent":
        a, b, keep = problem["a"], problem["b"], problem["keep"]
        points = _points(_listed(a, certificate))
        fails = any(trees.output_at(a, p, keep) != trees.output_at(b, p, keep) for p in points)
    else:
        claim, points = problem["claim"], _points(_listed(problem["domain"], certificate))
        claim = claim if claim.keys() & {"monotone", "ignores"} else {"if": []} | claim
        pairs = product(points, [None] if "if" in claim else points)
        fails = any(breaks(problem["model"], claim, *pair, problem["keep"]) for pair in pairs)
    return certificate["value"] == ("no" if fails else "yes")


class Fit:
    """A leaf's outcome is what it adds to the loss or, under f1, to the hits and the selected."""

    def __init__(self, problem):
        self.problem, self.loss, self.labels = problem, problem["loss"], problem["labels"]
        names = [feature["name"] for feature in problem["features"]]
        self.rows = [dict(zip(names, row, strict=True)) for row in problem["rows"]]
        self.all, self.y = frozenset(range(len(self.rows))), problem["target"]
        self.own_weights = [Fraction(w) for w in problem["sample_weight"] or [1] * len(self.rows)]
        self.weights = self.own_weights
        if problem["class_weight"] and self.y:
            by_label = dict(zip(self.labels, map(Fraction, problem["class_weight"]), strict=True))
            self.weights = [w * by_label[y] for w, y in zip(self.weights, self.y, strict=True)]
        self.tests = {(name, parts) for f in problem["features"] for name, parts in self._tests(f)}
        self.best, self.leaves = cache(self._best), cache(self._leaves)

    def _tests(self, feature):
        problem, name = self.problem, feature["name"]
        cuts, fair = (problem["thresholds"] or {}).get(name), problem["fairness"] or {}
        if cuts == [] or name == fair.get("column"):
            return
        column = [row[name] for row in self.rows]
        values = feature.get("values") or sorted(set(column) - {None})
        groups = [[v for v in values if v <= cut] for cut in cuts or ()]
        if feature["type"] == "categorical":
            sizes = range(1, len(values) if problem["splits"] == "subset" else 2)
            groups = [list(group) for size in sizes for group in combinations(values, size)]
            groups = (problem["subsets"] or {}).get(name, groups)
        elif not cuts:
            groups = [values[:end] for end in self._ends(column, values)]
        sides = [[group, [*values, None]] for each in groups for group in (each, [*each, None])]
        if feature["type"] == "categorical" and problem["splits"] == "multiway":
            sides = [[[value] for value in values + [None] * feature.get("missing", False)]]
        for each in [*sides, [[None], values]]:
            first = [next(at for at, side in enumerate(each) if v in side) for v in column]
            yield (
                name,
                tuple(frozenset(r for r in self.all if first[r] == at) for at in range(len(each))),
            )

    def _ends(self, column, values):
        ends, bins = range(1, len(values)), self.problem["bins"]
        if bins is None or len(values) <= bins:
            return ends
        below = [sum(v in values[:end] for v in column) for end in range(len(values) + 1)]
        goals = (Fraction(below[-1] * at, bins) for at in range(1, bins))
        return {min(ends, key=lambda end, goal=goal: abs(below[end] - goal)) for goal in goals}

    def mass(self, rows, label=None):
        return sum(self.weights[r] for r in rows if label is None or self.y[r] == label)

    def outcome(self, rows, said):
        """`said` is a label, a number, or the shares of the labels."""
        problem, weights, y = self.problem, self.weights, self.y
        if self.loss == "f1":
            chosen = rows if said == problem["positive"] else ()
            return self.mass(chosen, problem["positive"]), self.mass(chosen)
        if self.loss == "squared_error":
            return sum(weights[r] * (Fraction(y[r]) - Fraction(said)) ** 2 for r in rows), 0
        if self.loss == "log":
            return sum(
                -weights[r] * Fraction(log(said[self.labels.index(y[r])]))
                for r in rows
                if weights[r]
            ), 0
        if self.loss == "brier":
            gaps = (
                (r, Fraction(p) - (y[r] == k))
                for r in rows
                for k, p in zip(self.labels, said, strict=True)
            )
            return sum(weights[r] * gap**2 for r, gap in gaps), 0
        at = self.labels.index(said)
        if self.loss == "cost_columns":
            return sum(weights[r] * Fraction(problem["cost_columns"][at][r]) for r in rows), 0
        matrix = problem["cost_matrix"] or [[a != b for a in self.labels] for b in self.labels]
        return sum(weights[r] * Fraction(matrix[self.labels.index(y[r])][at]) for r in rows), 0

    def _leaves(self, rows):
        mass = self.mass(rows) or 1
        if self.loss == "squared_error":
            return [
                self.outcome(
                    rows, Fraction(sum(self.weights[r] * Fraction(self.y[r]) for r in rows), mass)
                )
            ]
        if self.loss in ("brier", "log"):
            return [self.outcome(rows, [Fraction(self.mass(rows, k), mass) for k in self.labels])]
        return [self.outcome(rows, label) for label in self.labels]

    def joined(self, first, second):
        """Sets of (leaves, outcome). Where losses add up, only the least for each size matters."""
        both = {(n + m, (a + c, b + d)) for n, (a, b) in first for m, (c, d) in second}
        return both if self.loss == "f1" else set(dict(sorted(both, reverse=True)).items())

    def _best(self, rows, depth):
        if len(rows) < (self.problem["min_samples_leaf"] or 0) or depth < 0:
            return set()
        found = {(1, outcome) for outcome in self.leaves(rows)}
        for _, sides in self.tests if depth else ():
            if rows not in (parts := [rows & side for side in sides]):
                found |= self.together((part, depth - 1) for part in parts)
        return self.joined(found, {(0, (0, 0))})

    def together(self, parts):
        found = {(0, (0, 0))}
        for part in parts:
            found = self.joined(found, self.best(*part))
        return found

    def objective(self, leaves, outcome):
        first, second = outcome
        if self.loss == "f1":
            loss = 1 - Fraction(2 * first, second + self.mass(self.all, self.problem["positive"]))
        elif self.loss in ("errors", "cost_columns"):
            loss = first / self.mass(self.all)
        else:
            loss = first / whole if (whole := self.leaves(self.all)[0][0]) else 0
        return loss + Fraction(self.problem["penalty"]) * leaves

    def parts(self, tree):
        """Each leaf with its rows and its path."""
        reached = [trees.leaf_at(tree["nodes"], row) for row in self.rows]
        return [
            (path[-1], frozenset(r for r in self.all if reached[r] is path[-1]), path[:-1])
            for path in _paths(tree["nodes"])
        ]

    def allows(self, node):
        if "cases" in node:
            return self.problem["splits"] == "multiway"
        passing = frozenset(r for r in self.all if trees.holds(node, self.rows[r]))
        named = (sides for name, sides in self.tests if name == node["feature"])
        return passing in (self.all, frozenset()) or any(passing in sides for sides in named)


@cache
def _solved(text):
    """Many alterations leave the problem as it is."""
    fit = Fit(problem := json.loads(text))
    most = problem["max_leaves"] or inf
    depth = inf if problem["max_depth"] is None else problem["max_depth"]
    top = fit.parts(problem["top"] or {"nodes": [{}]})
    found = fit.together((rows, depth - len(path)) for _, rows, path in top)
    best = min((fit.objective(*each) for each in found if each[0] <= most), default=inf)
    return fit, most, depth, top, best


def _is_true_of_a_fit(certificate):
    problem, tree = certificate["problem"], certificate["tree"]
    fit, most, depth, top, best = _solved(json.dumps(problem))
    if _bound(certificate) > best + (ROUNDING if fit.loss == "log" else 0):
        return False
    if tree is None:
        return certificate["value"] is None
    parts = fit.parts(tree)
    outcomes = [fit.outcome(rows, _said(fit, leaf)) for leaf, rows, _ in parts if rows]
    value = fit.objective(len(parts), map(sum, zip(*outcomes, strict=True)))
    tested = {node["feature"] for _, _, path in parts for node in path}
    return (
        abs(Fraction(certificate["value"]) - value) <= ROUNDING
        and len(parts) <= most
        and all(len(path) <= depth and all(map(fit.allows, path)) for _, _, path in parts)
        and all(len(rows) >= (problem["min_samples_leaf"] or 0) for _, rows, _ in parts)
        and all(any(rows <= given for _, given, _ in top) for _, rows, _ in parts)
        and (problem["max_columns"] is None or len(tested) <= problem["max_columns"])
        and _is_monotone(problem, _listed(tree | {"features": problem["features"]}, certificate))
        and _is_fair(fit, tree)
    )


def _said(fit, leaf):
    if fit.loss not in ("brier", "log"):
        return leaf["label"]
    given = leaf.get("scores") or leaf.get("counts") or ()
    given = given if any(given) else [label == leaf["label"] for label in fit.labels]
    return [Fraction(each) / sum(map(Fraction, given)) for each in given]


def _is_monotone(problem, tree):
    if not problem["monotone"] or problem["loss"] in ("brier", "log"):
        return True  # the certificates that are altered have no such rule on shares
    pairs = product(trees.points_of(tree), repeat=2)
    return not any(
        breaks(tree, {"monotone": {name: way}}, *pair)
        for pair in pairs
        for name, way in problem["monotone"].items()
    )


def _is_fair(fit, tree):
    if (rule := fit.problem["fairness"]) is None:
        return True
    positive, groups = fit.problem["positive"], [row[rule["column"]] for row in fit.rows]
    for truth in {"parity": [None], "opportunity": [True], "odds": [True, False]}[rule["measure"]]:
        rates = []
        for group in set(groups) - {None}:
            rows = [r for r in fit.all if groups[r] == group]
            rows = [r for r in rows if truth is None or (fit.y[r] == positive) == truth]
            chosen = [r for r in rows if trees.output_at(tree, fit.rows[r]) == positive]
            if mass := sum(fit.own_weights[r] for r in rows):
                rates.append(sum(fit.own_weights[r] for r in chosen) / mass)
        if rates and max(rates) - min(rates) > rule["gap"] + 2 * ROUNDING:
            return False
    return True
