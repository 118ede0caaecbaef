"""Checks the certificate of a fitted decision tree. It needs only Python 3.11 and NumPy.

    python check_certificate.py CERTIFICATE.json

A certificate states a problem (rows, a loss, a penalty for each leaf, the allowed tests, limits
and rules), a tree with its value, and a lower bound. This file checks two things:

1. The tree meets every option, and its loss + penalty x leaves is the stated value.
2. No tree that meets the options is below the bound. The evidence for that is either *steps*,
   each of which bounds the trees for some of the rows, or a *walk* through every tree that could
   be below the bound, none of which keeps the rules.

It works in floats, so a yes holds to within TOLERANCE. It exits with 0 for a yes, with 1 for a no,
and with 2 for a certificate that it does not cover. It shares no code with the solver or `verify`.
"""

import base64
import json
import sys
import zlib
from collections.abc import Iterator
from datetime import date
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from math import inf, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Array = Any  # of NumPy
TOLERANCE = 1e-8
NO_LIMIT, NO_TREE = 2**31 - 1, 2**52  # as a certificate writes them
LOSSES = ("errors", "cost_columns", "brier", "log", "squared_error")
RULES = ("monotone", "max_columns", "fairness", "at_least", "at_most", "shape", "min_rows_per_arm")
LIMITS = ("max_depth", "max_leaves", "min_samples_leaf", "bins")
OPTIONS = """loss penalty positive class_weight cost_matrix splits thresholds subsets ignore
    share_of order"""
OTHER_KEYS = """question task features rows labels target teacher estimated arms sample_weight
    cost_columns skip_unlabelled top"""
STEP_FIELDS = ("parent", "side", "depth", "leaves", "min_rows", "bound", "uses")


class Rejected(Exception):
    """The certificate does not show what it claims."""


class NotCovered(Exception):
    """This file cannot tell. `exactree verify` can."""


def require(holds: Any, cause: str) -> None:
    if not holds:
        raise Rejected(cause)


def cover(is_covered: Any, what: str) -> None:
    if not is_covered:
        raise NotCovered(what)


def require_sense(given: Any) -> None:
    """Refuse a problem whose parts do not fit together, since it could be read in two ways."""
    labels, loss = given["labels"] or [], given["loss"]
    for key in (*LIMITS, "max_columns", "min_rows_per_arm"):
        count = given.get(key) or 0
        require(type(count) is int and count >= 0, f"{key} is no count")
    for names in (labels, [feature["name"] for feature in given["features"]]):
        require(len(set(names)) == len(names), "a label or a column is there twice")
    for key in ("class_weight", "cost_matrix", "cost_columns", "teacher", "order"):
        require(not given.get(key) or len(given[key]) == (len(labels) or 1), f"{key} does not fit")
    require(all(len(row) == len(labels) for row in given["cost_matrix"] or ()), "a cost is amiss")
    columns = [given.get(key) for key in ("target", "sample_weight", "arms")]
    for column in filter(None, columns + (given.get("teacher") or given["cost_columns"] or [])):
        require(len(column) == len(given["rows"]), "a column does not have a value for each row")
    measures = {*(given.get("at_least") or ()), *(given.get("at_most") or ())}
    measures |= {given["fairness"]["measure"]} if given["fairness"] else set()
    suits = {
        "labels": bool(labels) != (loss == "squared_error"),
        "cost_matrix": not given["cost_matrix"] or loss == "errors",
        "cost_columns": not given["cost_columns"] or loss == "cost_columns",
        "class_weight": not given["class_weight"] or loss in ("errors", "brier", "log"),
        "teacher": not given.get("teacher") or loss != "cost_columns",
        "shape": given.get("shape") in (None, "list", "checklist"),
        "min_rows_per_arm": not given.get("min_rows_per_arm") or given.get("arms"),
        "a rate": not measures or (labels and (given["target"] or measures <= {"share", "parity"})),
    }
    for name, does_suit in suits.items():
        require(does_suit, f"{name} does not suit the rest of the problem")


class Column:
    """A feature's *points* stand for all of its values: each is a number, or NaN for missing.

    A test is the set of points that pass it, and `place` has each row's point.
    """

    def __init__(self, feature: Any, cells: Any, problem: Any, nodes: Any) -> None:
        self.feature, self.name, self.values = feature, feature["name"], feature.get("values")
        cover(not feature.keys() & {"min", "max"}, "a feature with min or max")
        self.listed = (problem["thresholds"] or {}).get(self.name)
        untested = [*(problem["ignore"] or ()), (problem["fairness"] or {}).get("column")]
        self.is_tested = self.listed != [] and self.name not in untested
        codes = np.array([np.nan if cell is None else self.code(cell) for cell in cells], float)
        require(feature.get("missing") or None not in cells, f"{self.name} may not be missing")
        self.cuts = self.find_cuts(codes[~np.isnan(codes)], problem["bins"])
        own = [self.code(n["le"]) for n in nodes if n.get("feature") == self.name and "le" in n]
        points = [*codes, *self.cuts, *own, inf]
        if self.values or feature["type"] == "boolean":
            points = [*range(len(self.values or "01"))]
        self.points = np.unique(points + [np.nan] * feature.get("missing", False))
        self.place, self.is_gap = self.points.searchsorted(codes), np.isnan(self.points)
        is_typed = bool(self.values) == (feature["type"] == "categorical")
        if not self.values and feature["type"] != "date":
            is_typed &= all(cell is None or cell == self.code(cell) for cell in cells)
        is_typed &= np.array_equal(self.points[self.place], codes, equal_nan=True)
        require(is_typed, f"the values of {self.name} are not of its type")

    def code(self, value: Any) -> float:
        if self.values:
            return self.values.index(value)
        if self.feature["type"] == "date":
            return date.fromisoformat(value).toordinal()
        return float(value) if self.feature["type"] == "real" else value // 1

    def find_cuts(self, codes: Array, bins: int | None) -> Array:
        """Give the listed thresholds, or those nearest to the quantiles, or one at each value."""
        if self.listed is not None or self.feature["type"] == "boolean":
            return np.unique([0] if self.listed is None else list(map(self.code, self.listed)))
        values, counts = np.unique(codes, return_counts=True)
        if bins is None or len(values) <= bins:
            return values[:-1]
        below = np.cumsum(counts)
        halfway = (below[:-2] + below[1:-1]) * bins
        return values[np.unique(halfway.searchsorted(2 * below[-1] * np.arange(1, bins)))]

    def runs_of_tests(self, problem: Any) -> list[list[Array]]:
        """Give every allowed test, in the runs by which a certificate numbers them."""
        gap, size = self.is_gap, len(self.values or ())
        if not self.values:
            cuts = [self.points <= cut for cut in self.cuts]
            return [cuts, [gap, *(cut | gap for cut in cuts)] if gap.any() else []]
        sets = [[value] for value in range(size)] if size > 1 else []
        if self.name in (problem["subsets"] or {}):
            sets = [list(map(self.values.index, each)) for each in problem["subsets"][self.name]]
        elif problem["splits"] == "subset":
            cover(size <= 14, "all the subsets of over 14 values")
            sets = [[v for v in range(size) if bits >> v & 1] for bits in range(1, 1 << size - 1)]
        tests = [np.isin(self.points, each) for each in sets]
        tests = [gap, *tests, *(test | gap for test in tests)] if gap.any() else tests
        return [[test] for test in tests]

    def test_at(self, node: Any, problem: Any) -> Array:
        """Give the test at a node of the tree, which must be an allowed one."""
        if "le" in node:
            test = self.points <= self.code(node["le"])
        elif "in" in node:
            test = np.isin(self.points, list(map(self.code, node["in"])))
        else:
            test = self.is_gap if node.get("is_missing") else self.points == 1
        test = test | self.is_gap & node.get("missing_as", False)
        # Where no threshold is listed, any one is allowed that parts the rows as a cut does.
        seen = slice(None) if self.listed or self.values else self.place
        allowed = [self.is_gap, *(each for run in self.runs_of_tests(problem) for each in run)]
        allowed.append(np.zeros_like(test))
        is_allowed = any(len(set(test[seen] ^ each[seen])) == 1 for each in allowed)
        require(self.is_tested and is_allowed, f"a test on {self.name} is not allowed")
        return test


class Leaf(NamedTuple):
    """`box` has, for each column that is tested above it, the points that reach it."""

    box: dict[str, Array]
    depth: int
    counts: Array  # its sums of `Problem.counts`
    label: int
    said: Array  # the share of each label, or a number


class Problem:
    def __init__(self, given: Any, nodes: Any) -> None:
        self.given, self.loss, self.labels = given, given["loss"], given["labels"] or []
        cells, height = zip(*given["rows"], strict=True), len(given["rows"])
        columns = zip(given["features"], cells, strict=True)
        self.columns = {f["name"]: Column(f, own, given, nodes) for f, own in columns}
        self.positive = self.labels.index(given["positive"]) if self.labels else -1
        self.has_free_labels = self.loss in ("errors", "cost_columns")
        self.weights = weights = np.array(given["sample_weight"] or [1] * height, float)
        require(weights.min() >= 0 and given["penalty"] >= 0, "a weight or the penalty is negative")
        one_hot = np.eye(len(self.labels))
        if self.loss == "cost_columns":
            self.terms = np.array(given["cost_columns"], float).T * weights[:, None] / weights.sum()
        elif self.loss == "squared_error":
            numbers = np.array((given.get("teacher") or [given["target"]])[0], float)
            self.centre = np.average(numbers, weights=weights)
            self.terms = weights[:, None] * (numbers - self.centre)[:, None] ** [0, 1, 2]
        else:
            own = one_hot[list(map(self.labels.index, given["target"]))]
            shares = np.array(given["teacher"], float).T if given.get("teacher") else own
            by_label = np.array([float(Fraction(w)) for w in given["class_weight"] or ["1"]])
            self.terms = shares * weights[:, None] * by_label
            require(self.terms.min() >= 0, "a share or a class weight is negative")
            self.terms /= self.terms.sum()
            if self.loss == "errors":
                self.terms = self.terms @ np.array(given["cost_matrix"] or 1 - one_hot, float)
        # What one leaf loses is the unit of every loss but those by label costs.
        self.whole = 1.0 if self.has_free_labels else self.least_loss(self.terms.sum(axis=0)) or inf
        inequalities = list(self.inequalities())
        self.bounds = np.array([bound for _, bound in inequalities])
        arms = np.equal.outer(self.labels, given["arms"]) if given.get("arms") else []
        # A row counts for each inequality if it is picked, then as one row, and then for its arm.
        self.counts = np.column_stack([*(own for own, _ in inequalities), np.ones(height), *arms])

    def least_loss(self, sums: Array) -> Array:
        """Give what a leaf with these sums of `terms` loses, if it says what suits it best."""
        if self.has_free_labels:
            return sums.min(axis=0)
        if self.loss == "squared_error":
            return sums[2] - sums[1] ** 2 / np.maximum(sums[0], 1e-300)
        shares = sums / np.maximum(sums.sum(axis=0), 1e-300)
        lost = 1 - shares if self.loss == "brier" else -np.log(np.maximum(shares, 1e-300))
        return (sums * lost).sum(axis=0)

    def loss_of(self, sums: Array, leaf: Leaf) -> float:
        """Give what a leaf with these sums of `terms` loses by what it does say."""
        if self.has_free_labels:
            return sums[leaf.label]
        if self.loss == "squared_error":
            said = leaf.said[0] - self.centre
            return sums @ [said**2, -2 * said, 1]
        is_likeliest = leaf.said[leaf.label] > leaf.said.max() - 1e-9
        require(is_likeliest or not sums.any(), "a leaf does not say its likeliest label")
        if self.loss == "brier":
            return sums @ (1 - 2 * leaf.said + leaf.said @ leaf.said)
        return -sums[sums > 0] @ np.log(leaf.said[sums > 0])

    def inequalities(self) -> Iterator[tuple[Array, float]]:
        """Give each rule on rates as a number for each row, and the most that those may add up to
        over the rows that are *picked*, which means that they get the positive label."""
        given, weights = self.given, self.weights / self.weights.sum()
        has = np.array([y == given["positive"] for y in given["target"] or given["rows"]], float)
        # For a row that is picked and one that is not: is it a hit, and does the rate count it?
        rates = {"sensitivity": (has, has, 0, has), "specificity": (0, 1 - has, 1 - has, 1 - has)}
        rates |= {"precision": (has, 1, 0, 0), "npv": (0, 0, 1 - has, 1), "share": (1, 1, 0, 1)}
        for option, sign in (("at_least", 1), ("at_most", -1)):
            for name, limit in (given.get(option) or {}).items():
                # A limit is kept to within 2e-12 of all the weight, so no row may be that light.
                cover(weights[weights > 0].min() > 1e-9, "a limit on a rate under extreme weights")
                hit, counted, other_hit, other_counted = rates[name]
                unpicked = sign * weights * (limit * other_counted - other_hit)
                yield sign * weights * (limit * counted - hit) - unpicked, -unpicked.sum()
        if rule := given["fairness"]:
            column = self.columns[rule["column"]]
            compared: Any = {"parity": [1], "opportunity": [has], "odds": [has, 1 - has]}
            for among in compared[rule["measure"]]:
                points = np.flatnonzero(~column.is_gap)
                groups = [weights * among * (column.place == point) for point in points]
                for a, b in permutations([each / each.sum() for each in groups if each.any()], 2):
                    yield a - b, rule["gap"]

    def broken_rule(self, leaves: list[Leaf], is_whole: bool, tie: float = 0) -> str | None:
        """Name a rule that the leaves break. They are a whole tree's, or else a subtree's."""
        given, depth, rates = self.given, max(leaf.depth for leaf in leaves), len(self.bounds)
        most = inf if given["max_columns"] is None else given["max_columns"]
        others = [leaf.depth for leaf in leaves if leaf.label != self.positive]
        fewest = np.min([leaf.counts[rates:] for leaf in leaves], axis=0)
        broken = {
            "max_columns": len({name for leaf in leaves for name in leaf.box}) > most,
            "min_samples_leaf": fewest[0] < (given["min_samples_leaf"] or 0),
            "min_rows_per_arm": (fewest[1:] < given.get("min_rows_per_arm", 0)).any(),
            "monotone": given["monotone"] and not self.is_monotone(leaves, tie),
            "shape": (given.get("shape") == "checklist" and others not in ([], [depth]))
            or (is_whole and given.get("shape") and len(leaves) != depth + 1),
            "a limit on rates": is_whole and (self.picked(leaves) > self.bounds + 2e-12).any(),
        }
        return next((name for name, is_broken in broken.items() if is_broken), None)

    def picked(self, leaves: list[Leaf]) -> Array:
        counts = sum(leaf.counts * (leaf.label == self.positive) for leaf in leaves)
        return np.array(counts)[: len(self.bounds)]

    def is_monotone(self, leaves: list[Leaf], tie: float) -> bool:
        """Two leaves must be in order if they share a point in every column but one."""
        for low, high in permutations(leaves, 2):
            apart = [n for n in low.box if not (low.box[n] & high.box.get(n, True)).any()]
            if len(apart) != 1 or apart[0] not in self.given["monotone"]:
                continue
            column, way = self.columns[apart[0]], self.given["monotone"][apart[0]]
            below, above = (column.points[x.box[column.name] & ~column.is_gap] for x in (low, high))
            if len(below) and len(above) and below[0] < above[0]:
                for label, direction in way.items() if isinstance(way, dict) else [(None, way)]:
                    rise = self.output(high, label) - self.output(low, label)
                    if {"increasing": 1, "decreasing": -1}[direction] * rise < -tie:
                        return False
        return True

    def output(self, leaf: Leaf, label: str | None) -> float:
        """Give what a direction is about. As a key of JSON, a label is spelled as text."""
        if label is not None:
            spelled = [str(each) for each in self.labels]
            cover(label in spelled, "a direction for a label that is spelled otherwise")
            return leaf.said[spelled.index(label)]
        if self.has_free_labels:
            return (self.given.get("order") or self.labels).index(self.labels[leaf.label])
        wanted = self.given.get("share_of", self.given["positive"])
        return leaf.said[self.labels.index(wanted) if self.labels else 0]


def value_of(problem: Problem, tree: Any) -> float:
    """Send the rows down the tree, check that it meets the options, and give its objective."""
    given, leaves, lost = problem.given, [], 0.0
    cover("link" not in tree.get("meta", {}), "a tree with a link")
    require(not tree.keys() & {"rows", "constraints"}, "the tree has a narrower domain")
    require((tree.get("labels") or []) == problem.labels, "the tree has other labels")
    pending: list[Any] = [(0, {}, 0, np.ones(len(problem.terms), bool))]
    for at, box, depth, rows in pending:
        node = tree["nodes"][at]
        require(len(pending) <= len(tree["nodes"]), "the nodes are no tree")
        if "feature" in node:
            column = problem.columns[node["feature"]]
            require(column.feature in tree["features"], "the tree has another feature")
            is_directed = column.name in (given["monotone"] or ())
            require(not (is_directed and column.values), "a category has no direction")
            test = column.test_at(node, given)
            for child, side in ((node["if_true"], test), (node["if_false"], ~test)):
                part = box | {column.name: side & box.get(column.name, True)}
                pending.append((child, part, depth + 1, rows & side[column.place]))
            continue
        label, said = 0, np.array([node["label"]])
        if problem.labels:
            label = problem.labels.index(node["label"])
            said = np.eye(len(problem.labels))[label]
            if not problem.has_free_labels and any(node.get("scores") or node.get("counts") or ()):
                said = np.array(
                    node.get("scores") or np.divide(node["counts"], sum(node["counts"]))
                )
                require(said.min() >= 0 and abs(said.sum() - 1) < 1e-9, "shares are no shares")
        leaves.append(Leaf(box, depth, problem.counts[rows].sum(axis=0), label, said))
        lost += problem.loss_of(problem.terms[rows].sum(axis=0), leaves[-1])
        require(given["max_depth"] is None or depth <= given["max_depth"], "the tree is too deep")
    require(given["max_leaves"] is None or len(leaves) <= given["max_leaves"], "too many leaves")
    broken = problem.broken_rule(leaves, is_whole=True)
    require(broken is None, f"the tree does not meet {broken}")
    return lost / problem.whole + given["penalty"] * len(leaves)


class Game:
    """A problem in the costs of a proof. An *item* is the rows that no test tells apart.

    A tree loses at least `floor` + `unit` x (its cost - `leaf_cost` x its leaves). That holds
    whatever unit and leaf cost the proof chooses. A *branch* is one side of a test.
    """

    def __init__(self, problem: Problem, proof: Any) -> None:
        self.problem, self.unit, self.leaf_cost = problem, proof["unit"], proof["leaf_cost"]
        require(0 < self.unit < inf and 0 <= self.leaf_cost < 2**53, "a price is out of range")
        columns = [column for column in problem.columns.values() if column.is_tested]
        runs = [(c, run) for c in columns for run in c.runs_of_tests(problem.given)]
        self.branches = [(c, side) for c, run in runs for test in run for side in (test, ~test)]
        self.is_alone = [len(run) == 1 for _, run in runs for _ in run]
        cover(len(self.branches) * len(problem.terms) <= 2**27, "so many tests and rows")
        taking = np.array([side[c.place] for c, side in self.branches], bool)
        taking = taking.reshape(len(self.branches), len(problem.terms))
        keys = np.packbits(np.vstack([taking, np.zeros(len(problem.terms), bool)]), axis=0)
        _, firsts, item_of = np.unique(keys, return_index=True, return_inverse=True, axis=1)
        self.taking, self.first_item = taking[:, firsts], item_of.ravel()[0]  # [branch, item]
        self.terms, self.counts = (
            np.array([np.bincount(item_of.ravel(), column) for column in each.T])
            for each in (problem.terms, problem.counts)
        )
        self.rows = self.counts[len(problem.bounds)]
        alone = problem.least_loss(self.terms) / problem.whole  # in a leaf of its own
        if problem.has_free_labels:
            extra = np.minimum(self.terms - alone, float(Fraction(proof.get("cap", 10**300))))
            self.costs = np.floor(extra / self.unit + 1e-3)
            require(self.costs.min() >= 0, "the cap is negative")  # Every rule below needs that.
            self.floor = (self.terms - self.unit * self.costs).min(axis=0).sum()
            self.worst = self.costs.max(axis=0)  # the most that an item can add to a tree's cost
        else:
            # No tree loses more than one leaf does, which is 1.
            self.worst = (2 / self.unit + 16 * len(alone)) * self.terms.any(axis=0)
            alone -= 16 * self.unit * self.terms.any(axis=0)  # the proof has rounded these down
            self.costs, self.floor = np.vstack([self.terms, alone]), alone.sum()
        # Floats may miss a cost by this much, which every node of a tree is therefore allowed.
        size = self.worst.sum() if problem.has_free_labels else 1 / self.unit
        self.slack = 1e-13 * (size + self.leaf_cost)
        require(size < (2**53 if problem.has_free_labels else 1e100), "the unit is too small")

    def cost_of_leaves(self, sums: Array) -> Array:
        if self.problem.has_free_labels:
            return sums.min(axis=0) + self.leaf_cost
        lost = self.problem.least_loss(sums[:-1]) / self.problem.whole - sums[-1]
        return lost / self.unit + self.leaf_cost

    def leaves(self, items: Array, sets: Array, min_rows: int) -> Array:
        """Give the cost of a leaf for each set, which is a row of flags for these items."""
        costs = self.cost_of_leaves(self.costs[:, items] @ sets.T)
        return np.where(sets @ self.rows[items] < min_rows, inf, costs)

    def stumps(self, items: Array, sets: Array, min_rows: int) -> Array:
        """Give for each of the items' branches the least cost of one test with two leaves."""
        columns, least = np.vstack([self.costs[:, items], self.rows[items]]), [np.zeros(0)]
        for first in range(0, len(sets), 128):
            sums = (columns[:, None] * sets[first : first + 128]) @ sets.T
            costs = np.where(sums[-1] < min_rows, inf, self.cost_of_leaves(sums[:-1]))
            least.append((costs[:, ::2] + costs[:, 1::2]).min(axis=1))
        return np.concatenate(least)

    def most_leaves(self, keeps_rules: bool) -> int:
        """A test that parts no rows can go or, under monotone, one that parts no points."""
        given, most = self.problem.given, float(len(self.rows))
        if keeps_rules and given["monotone"] and self.problem.has_free_labels:
            most = min(prod(len(column.points) for column in self.problem.columns.values()), 2**40)
        by_depth = inf if given["max_depth"] is None else 2 ** min(given["max_depth"], 64)
        if keeps_rules and given.get("shape") and given["max_depth"] is not None:
            by_depth = given["max_depth"] + 1
        by_rows = self.rows.sum() // given["min_samples_leaf"] if given["min_samples_leaf"] else inf
        return int(min(most, by_depth, by_rows, given["max_leaves"] or inf))


def unpacked(text: str, most: int) -> Array:
    """Read differences of 64 bits, lowest bytes first, that went through zlib and base64."""
    inflater = zlib.decompressobj()
    planes = inflater.decompress(base64.b64decode(text, validate=True), 8 * most + 1)
    require(inflater.eof, "a list is cut short, or swollen far beyond its size")
    return np.frombuffer(planes, np.uint8).reshape(8, -1).T.copy().view("<i8").cumsum()


def cost_by_steps(game: Game, proof: Any) -> float:
    """Check every step, and give the bound of those that are about the whole problem.

    A step says that no tree for its items, within its limits, costs less than its bound. Its items
    are one side of a test among those of its parent. The first step has all the items.
    """
    most = 2**20 + 2 * sum(map(len, proof["steps"].values()))
    steps = np.column_stack([unpacked(proof["steps"][field], most) for field in STEP_FIELDS])
    used = unpacked(proof["used"], 4 * most + 8 * len(proof["used"]))
    require(steps.min() >= 0 and used.min(initial=0) >= 0, "a step has a negative number")
    require(((steps[:, 3] <= 4096) | (steps[:, 3] == NO_LIMIT)).all(), "a step has too many leaves")
    require(steps[:, -1].sum() == len(used), "the steps do not use what is listed")
    cover(len(steps) * len(game.rows) <= 2**31, "so many steps")
    # A test that stands alone is numbered once, and turned so that few items pass it.
    numbered, seen = list[Array](), set()
    for passing, is_alone in zip(game.taking[::2], game.is_alone, strict=True):
        is_turned = 2 * (~passing).sum() + (not passing[game.first_item]) <= len(passing)
        passing = passing ^ (is_alone and is_turned)
        if not (is_alone and passing.tobytes() in seen):
            numbered += [passing, ~passing]
        seen |= {passing.tobytes()} if is_alone else set()
    members = np.ones((len(steps), len(game.rows)), bool)
    for number, (parent, side) in enumerate(steps[1:, :2], 1):
        require(parent < number, f"step {number} comes before its parent")
        members[number] = members[parent] & numbered[side]
    for number, uses in enumerate(np.split(used, steps[:-1, -1].cumsum())):
        holds = step_holds(game, steps[number], members[number], steps[uses], members[uses])
        require(holds, f"step {number} does not follow from the rules")
    given, [roots], bound = game.problem.given, proof["roots"], game.leaf_cost
    for root in roots:
        _, _, depth, leaves, min_rows, claim, _ = steps[root]
        is_as_free = depth >= (NO_LIMIT if given["max_depth"] is None else given["max_depth"])
        is_as_free &= min_rows <= (given["min_samples_leaf"] or 0)
        require(members[root].all() and is_as_free, "a root is about other rows or limits")
        bound = max(bound, claim if leaves >= proof["leaves"] else 0)
    return bound


def step_holds(game: Game, step: Array, items: Array, uses: Array, sets_used: Array) -> bool:
    """A step holds if its leaf reaches its bound, and so do the two sides of each test."""
    _, _, depth, leaves, min_rows, bound, _ = step.tolist()
    bound, price = inf if bound >= NO_TREE else bound - game.slack, game.leaf_cost
    [own_leaf] = game.leaves(items, np.ones((1, items.sum())), min_rows)
    if own_leaf < bound or own_leaf == inf or depth == 0 or leaves <= 1 or bound <= 2 * price:
        return own_leaf >= bound
    depth -= depth < NO_LIMIT
    # Each step rests on lighter ones only, so that there is no circle.
    if (sets_used @ game.worst >= items @ game.worst).any() or (uses[:, 2] < depth).any():
        return False
    sets, worst, rows = game.taking[:, items].astype(float), game.worst[items], game.rows[items]
    leaf, weight = game.leaves(items, sets, min_rows), sets @ worst
    # Rule 1. A side is a leaf, or pays for two. Each label that it says also costs it a leaf.
    larger = np.where(sets @ rows < 2 * min_rows, inf, 2.0 * price)
    if game.problem.has_free_labels:
        saved = weight - game.costs[:, items] @ sets.T
        larger = np.maximum(larger, weight - np.maximum(saved - price, 0).sum(axis=0))
    shares = [NO_LIMIT] if leaves == NO_LIMIT else range(1, leaves)  # of the leaves, for one side
    most_leaves = np.minimum(shares, 2 ** min(depth, 31))
    lower = np.where(most_leaves[:, None] == 1, leaf, np.minimum(leaf, larger))  # [share, branch]

    def carry_over(others: Array, bounds: Array, their_leaves: Any, their_rows: Any) -> None:
        """Rule 2. A side's tree also serves another set, and costs more there only by the items
        that the side lacks. So the set's bound carries over, if its limits allow that tree."""
        carried = bounds[:, None] - (others * worst) @ (1 - sets.T)
        if np.any(their_rows):
            kept_rows = min_rows - ((1 - others) * rows) @ sets.T
            carried[(their_rows > 0) & (their_rows > kept_rows)] = 0
        for share, most in enumerate(most_leaves):
            is_allowed = np.broadcast_to(their_leaves >= most, len(bounds))
            lower[share] = np.maximum(lower[share], carried[is_allowed].max(axis=0, initial=0))

    def is_closed() -> bool:
        """Rule 3. A test is needless if a side costs as much as its items could add to the other
        side's tree, which then serves all the items with fewer leaves."""
        passing, failing = lower[:, ::2], lower[::-1, 1::2]
        is_needless = (passing >= weight[::2]) | (failing >= weight[1::2])
        return bool((is_needless | (passing + failing >= bound)).all())

    bounds = np.where(uses[:, 5] >= NO_TREE, inf, uses[:, 5]) - (sets_used & ~items) @ game.worst
    carry_over(sets_used[:, items], bounds, uses[:, 3], uses[:, 4:5])
    # Rule 4. A side costs what its best leaf or stump does, or else it pays for three leaves.
    for least_rows in {min_rows, 0} if depth and not is_closed() else ():
        small = game.stumps(items, sets, least_rows)
        small = np.minimum(small, game.leaves(items, sets, least_rows))
        for part in (slice(first, first + 512) for first in range(0, len(sets), 512)):
            carry_over(sets[part], small[part], 2 if depth > 1 else NO_LIMIT, least_rows)
            carry_over(sets[part], np.minimum(small[part], 3 * price), NO_LIMIT, least_rows)
    return is_closed()


class Walk:
    """Looks for a tree that keeps the rules, and costs less than the proof's bound.

    A tree that keeps a rule on rates costs no more if we add its sum less its bound, times any
    multiplier that is not negative. With those costs, more trees can be ruled out unseen.
    """

    def __init__(self, game: Game, proof: Any) -> None:
        self.game, self.problem, self.given = game, game.problem, game.problem.given
        self.prices = np.array(proof["multipliers"] or np.zeros(len(self.problem.bounds)), float)
        if self.prices.any():
            is_in_range = min(self.prices) >= 0 and max(self.prices) < 1e100
            require(self.problem.has_free_labels and is_in_range, "a multiplier is out of range")
            game.costs[self.problem.positive] += self.prices @ game.counts[: len(self.prices)]
            game.slack += 1e-13 * self.prices.sum()
        self.bound = inf if proof["bound"] >= NO_TREE else proof["bound"] - game.slack
        affordable = self.bound / game.leaf_cost if game.leaf_cost else inf
        self.most = int(min(game.most_leaves(keeps_rules=True), proof["leaves"], affordable))
        cover(self.most <= 256, "a walk through trees of over 256 leaves")
        self.depth = min(self.most - 1, self.given["max_depth"] or self.most)
        self.directed = set(self.given["monotone"] or ())
        # Outputs that differ by less than this may be equal but for rounding.
        self.tie = 1e-12 * (1 if self.problem.labels else np.abs(self.given["target"]).max())
        self.least_costs = lru_cache(2**15)(self.find_least_costs)
        self.listed: dict[Any, Any] = {}

    def finds_a_tree(self) -> bool:
        budget = self.bound + self.prices @ (self.problem.bounds + 2e-12)
        return any(
            cost - self.prices @ self.problem.picked(tree) < self.bound
            and not self.problem.broken_rule(tree, True, self.tie)
            for leaves in range(1, self.most + 1)
            for cost, tree in self.subtrees(frozenset(), leaves, budget)
        )

    def shares(self, leaves: int) -> list[int]:
        """Give how many of a tree's leaves may pass its first test. A list has a leaf on a side."""
        return [k for k in range(1, leaves) if not self.given.get("shape") or k in (1, leaves - 1)]

    def find_least_costs(self, flags: bytes, depth: int) -> Array:
        """Give [leaves, branch]: the least cost of a tree on that side, with no rule but shape."""
        game, min_rows = self.game, self.given["min_samples_leaf"] or 0
        items, costs = np.frombuffer(flags, bool), np.full((self.most + 2, len(game.taking)), inf)
        sets = game.taking[:, items].astype(float)
        costs[1] = game.leaves(items, sets, min_rows)
        costs[2] = game.stumps(items, sets, min_rows) if depth == 2 else inf
        for branch in range(len(sets) if depth > 2 else 0):
            below = self.least_costs((items & game.taking[branch]).tobytes(), depth - 1)
            for leaves in range(2, min(self.most, 2 ** (depth - 1)) + 1):
                first = np.array(self.shares(leaves))
                costs[leaves, branch] = (below[first, ::2] + below[leaves - first, 1::2]).min()
        return costs

    def subtrees(self, path: frozenset[int], leaves: int, budget: float) -> list[Any]:
        """List the subtrees at the end of some branches that keep the rules, with their costs.

        Of those that look alike to the rest of the tree, only the cheapest is listed.
        """
        if (path, leaves) in self.listed and self.listed[path, leaves][0] >= budget:
            return self.listed[path, leaves][1]
        box: dict[str, Array] = {}
        for column, side in (self.game.branches[branch] for branch in path):
            box[column.name] = side & box.get(column.name, True)
        items, cheapest = self.game.taking[list(path)].all(axis=0), dict[Any, Any]()
        # A side with no rows is of use only to keep two leaves apart, and then it needs a point.
        may_be_empty = self.directed and self.problem.has_free_labels
        if not (all(map(np.any, box.values())) if may_be_empty else items.any()):
            return []
        if leaves == 1:
            found, budget = self.single_leaves(box, items, len(path)), inf
        else:
            found = self.splits(path, items, leaves, budget)
        for at, (cost, tree) in enumerate(found):
            looks = (
                self.given["max_columns"] and frozenset(n for leaf in tree for n in leaf.box),
                self.problem.picked(tree).round(14).tobytes(),
                self.given.get("shape") and all(x.label == self.problem.positive for x in tree),
                at if self.directed & box.keys() else None,  # Below a direction, all is seen.
            )
            is_cheaper = cost < cheapest.get(looks, [budget])[0]
            if is_cheaper and not self.problem.broken_rule(tree, False, self.tie):
                cheapest[looks] = cost, tree
        if len(self.listed) > 2**17:
            self.listed.clear()
        self.listed[path, leaves] = budget, sorted(cheapest.values(), key=lambda each: each[0])
        return self.listed[path, leaves][1]

    def single_leaves(self, box: Any, items: Array, depth: int) -> Iterator[Any]:
        """A leaf may say any label. Under the other losses it says what its own rows give, with
        the first of its likeliest labels, and under monotone it needs some weight for that."""
        sums, counts = self.game.costs @ items, self.game.counts @ items
        for label, said in enumerate(np.eye(len(self.problem.labels) or 1)):
            if self.problem.has_free_labels:
                yield sums[label] + self.game.leaf_cost, [Leaf(box, depth, counts, label, said)]
                continue
            weight = sums[: len(said)].sum()
            said = (sums[:-1] if self.problem.labels else sums[1:2]) / (weight or 1)
            if label == (said >= said.max() - self.tie).argmax() if weight else not self.directed:
                yield self.game.cost_of_leaves(sums), [Leaf(box, depth, counts, label, said)]

    def splits(self, path: Any, items: Array, leaves: int, budget: float) -> Iterator[Any]:
        if len(path) >= self.depth:
            return
        least, branches = (
            self.least_costs(items.tobytes(), self.depth - len(path)),
            self.game.branches,
        )
        tested, most = {branches[branch][0] for branch in path}, self.given["max_columns"]
        for k in self.shares(leaves):
            for test in np.flatnonzero(least[k, ::2] + least[leaves - k, 1::2] < budget).tolist():
                yes, no = 2 * test, 2 * test + 1
                if {yes, no} & path or (
                    most is not None and len(tested | {branches[no][0]}) > most
                ):
                    continue
                lefts = self.subtrees(path | {yes}, k, budget - least[leaves - k, no])
                rights = lefts and self.subtrees(path | {no}, leaves - k, budget - lefts[0][0])
                for cost, left in lefts:
                    for other, right in rights:
                        if cost + other >= budget:
                            break
                        yield cost + other, left + right


def bound_of(problem: Problem, evidence: Any, wanted: float) -> float:
    """Turn the proof's bound on the cost into one on the objective, for each number of leaves."""
    cover(len(evidence["proofs"]) <= 1, "several proofs")
    [proof] = evidence["proofs"]
    cover("unit" in proof, "a proof of an earlier release, which has no unit")
    game, is_walk = Game(problem, proof), evidence["kind"] == "walk"
    # Every tree's whole label costs are a multiple of this.
    step = np.gcd.reduce(game.costs.astype(np.int64), None) if problem.has_free_labels else 0
    require(not (is_walk and Walk(game, proof).finds_a_tree()), "a tree is below the bound")
    cost, bound = proof["bound"] if is_walk else cost_by_steps(game, proof), inf
    for leaves in range(1, game.most_leaves(is_walk) + 1):
        lost = inf if cost >= NO_TREE else cost - (game.leaf_cost + 2 * game.slack) * leaves
        lost = max(lost, 0) if leaves <= proof["leaves"] else 0
        lost = np.ceil(lost / step) * step if step else lost
        bound = min(bound, game.floor + game.unit * lost + problem.given["penalty"] * leaves)
        if bound < wanted or game.floor + problem.given["penalty"] * leaves >= wanted:
            break
    return bound


def check(certificate: Any) -> str:
    """Give in words what the certificate shows, or raise Rejected or NotCovered."""
    given, tree, evidence = (certificate[key] for key in ("problem", "tree", "evidence"))
    cover(certificate["format"] == "exactree-certificate/2", f"the format {certificate['format']}")
    cover(given["question"] == "fit", f"the question {given['question']}")
    cover(given["loss"] in LOSSES, f"the loss {given['loss']}")
    cover(given["splits"] in ("value", "subset"), f"the splits {given['splits']}")
    cover(given["top"] is None, "top")
    cover(isinstance(given["rows"], list), "a certificate without its rows")
    keys = (*OPTIONS.split(), *LIMITS, *RULES)
    for key in given:
        cover(key in keys or key in OTHER_KEYS.split(), f"the key {key}")
    require_sense(given)
    relaxed = {"walk": [], "search": [rule for rule in RULES if given.get(rule) is not None]}
    require(evidence["relaxed"] == relaxed[evidence["kind"]], "evidence.relaxed is wrong")
    problem, stated = Problem(given, tree["nodes"] if tree else []), certificate["lower_bound"]
    bound = inf if stated == "infinity" else float(Fraction(stated))
    least = problem.terms.min(axis=1).sum() if problem.has_free_labels else 0
    value, said = inf, "it holds no tree"
    require((tree is None) == (certificate["value"] is None), "a tree and a value go together")
    tolerance = TOLERANCE * max(1, abs(bound - least) if bound < inf else 0)
    if tree is not None:
        value, claimed = value_of(problem, tree), Fraction(certificate["value"])
        is_stated = abs(value - claimed) <= TOLERANCE * max(1, abs(float(claimed)))
        require(is_stated and value >= bound - tolerance, f"the tree's value is {value}")
        said = f"{'optimal: ' if value <= bound + tolerance else ''}the tree's value is {value:.9g}"
    if bound - tolerance > least + given["penalty"]:
        shown = bound_of(problem, evidence, bound - tolerance)
        require(shown >= bound - tolerance, "the evidence does not reach the stated lower bound")
    options = {key: given[key] for key in keys if given.get(key) not in (None, [])}
    trees = "tree"
    if evidence["kind"] == "walk" and not problem.has_free_labels:
        trees = "tree in which each leaf outputs what its own rows give"
    estimated = {*given.get("estimated", []), *["teacher"] * bool(given.get("teacher"))}
    return (
        f"{said}, and no {trees} is below {bound:.9g}, to within {tolerance:.1g}.\n"
        f"Rows: {len(given['rows'])}. Columns: {list(problem.columns)!a}.\n"
        f"Options: {options!a}, with any weights of rows that the certificate lists.\n"
        f"Estimated columns, of which nothing is proven: {sorted(estimated)!a}."
    )


def verdict(text: str | bytes) -> tuple[int, str]:
    """Give the exit status, and the answer in words."""
    try:
        with np.errstate(divide="ignore", over="raise", invalid="raise"):
            return 0, f"yes: {check(json.loads(text, parse_constant=int))}"
    except NotCovered as what:
        return 2, f"not covered: {ascii(str(what))[1:-1]}. `exactree verify` can check it."
    except MemoryError:
        return 2, "not covered: a proof that needs more memory than there is."
    except Rejected as cause:
        return 1, f"no: {ascii(str(cause))[1:-1]}"
    except Exception as fault:
        return 1, f"no: it could not be checked: {fault!a}"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    status, answer = verdict(Path(sys.argv[1]).read_bytes())
    print(answer)
    sys.exit(status)
