"""Every tree of a tiny table, judged by the definitions of the rules and the losses."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product
from math import prod
from random import Random
from typing import NamedTuple

from hypothesis import strategies as st

from tests.fit_brute_force import Case, _weights, leaf_loss, rates_of

RULES = ("monotone", "fairness", "max_columns", "top", "thresholds", "rates", "shape")
LOSSES = (
    "errors",
    "f1",
    "cost_columns",
    "brier",
    "log",
    "squared_error",
    "poisson",
    "gamma",
    "survival",
)
REGRESSIONS = LOSSES[5:]
RATES = ("sensitivity", "specificity", "precision", "npv", "share")
_KINDS = ([0, 1], [0, 2, 5], [0, 2, 5], [1, 3, None], ["a", "b", "c"])


class Listed(NamedTuple):
    """`function` gives the output at each point of the domain."""

    objective: Fraction
    function: tuple
    columns: frozenset
    is_plain: bool  # it has a row in every leaf, and no two sibling leaves are alike
    has_best_labels: bool


class Table:
    def __init__(self, case):
        self.case, self.options = case, (options := case.options)
        costs = options.get("cost_columns")
        unread = {
            options.get("fairness", {}).get("column"),
            *(costs or {}).values(),
            options.get("exposure"),
            options.get("event"),
            "arm",
        }
        self.names = [name for name in case.X if name not in unread]
        self.values = [sorted(set(case.X[n]), key=lambda v: (v is None, v)) for n in self.names]
        self.points = list(product(*self.values))
        rows = list(zip(*(case.X[name] for name in self.names), strict=True))
        self.point_of = [self.points.index(row) for row in rows]
        self.labels = sorted(costs or set(case.y))
        self.positive = self.labels.index(options.get("positive", self.labels[-1]))
        self.loss = "cost_columns" if costs else options.get("loss", "errors")
        self.weights = _weights(case._replace(y=case.y or [0] * len(rows)))
        self.leaf_loss = leaf_loss(case) if self.loss in LOSSES[3:] else None
        self.rates = rates_of(case) if self.loss in REGRESSIONS[1:] else None
        self.tests = list(self._tests())
        self.subtrees = cache(self._subtrees)
        self.leaves = cache(self._leaves)

    def _tests(self):
        for at, name in enumerate(self.names):
            known = [value for value in self.values[at] if value is not None]
            if known and isinstance(known[0], str):
                if self.options.get("splits") == "multiway":
                    groups = []
                    if len(known) > 1:
                        yield name, [self._where(at, [value]) for value in known]
                else:
                    groups = [
                        [value]
                        for value in known[: len(known) if len(known) > 2 else len(known) - 1]
                    ]
            else:
                cuts = self.options.get("thresholds", {}).get(name, known[:-1])
                groups = [[value for value in known if value <= cut] for cut in cuts]
            if None in self.values[at]:
                groups += [[*group, None] for group in [[], *groups]]
            for group in groups:
                inside = self._where(at, group)
                yield name, [inside, frozenset(range(len(self.points))) - inside]

    def _where(self, at, values):
        return frozenset(p for p, point in enumerate(self.points) if point[at] in values)

    def _leaves(self, box):
        """Each way to end here: the points, the rows, the output, the label and the loss."""
        rows = frozenset(row for row, point in enumerate(self.point_of) if point in box)
        weights, y = self.weights, self.case.y
        if len(rows) < self.options.get("min_samples_leaf", 0):
            return []
        if least := self.options.get("min_rows_per_arm"):
            arms = [self.case.X["arm"][row] for row in rows]
            if min(map(arms.count, self.labels)) < least:
                return []
        if self.leaf_loss is None:
            return [(box, rows, at, at, self._cost(rows, at)) for at in range(len(self.labels))]
        if not (mass := sum(weights[row] for row in rows)):
            return []
        if self.loss in REGRESSIONS[1:]:
            amount, exposure = (sum(weights[r] * each[r] for r in rows) for each in self.rates)
            if not exposure:
                return []
            rate = exposure / amount if self.loss == "gamma" else amount / exposure
            return [(box, rows, (rate,), 0, self.leaf_loss(rows))]
        if self.loss in REGRESSIONS:
            mean = sum(weights[row] * Fraction(y[row]) for row in rows) / mass
            return [(box, rows, (mean,), 0, self.leaf_loss(rows))]
        shares = [sum(weights[r] for r in rows if y[r] == label) / mass for label in self.labels]
        return [(box, rows, tuple(shares), shares.index(max(shares)), self.leaf_loss(rows))]

    def _cost(self, rows, at):
        if costs := self.options.get("cost_columns"):
            paid = self.case.X[costs[self.labels[at]]]
        else:
            paid = [label != self.labels[at] for label in self.case.y]
        return sum(self.weights[row] * Fraction(paid[row]) for row in rows) / sum(self.weights)

    def _subtrees(self, box, depth, first=None):
        """Each as its leaves with their depths, its columns, and whether siblings are alike."""
        found = [] if first else [(((*leaf, 0),), frozenset(), False) for leaf in self.leaves(box)]
        for name, parts in ([first] if first else self.tests) if depth else ():
            boxes = [box & part for part in parts]
            if sum(map(bool, boxes)) < 2:
                continue
            for sides in product(*(self.subtrees(each, depth - 1) for each in boxes)):
                leaves = tuple((*leaf[:5], leaf[5] + 1) for side in sides for leaf in side[0])
                repeats = len(leaves) == len(sides) and len({leaf[2] for leaf in leaves}) == 1
                repeats = (repeats and not first) or any(side[2] for side in sides)
                found.append((leaves, frozenset([name]).union(*(s[1] for s in sides)), repeats))
        return found

    def trees(self):
        options, first = self.options, None
        if top := options.get("top"):
            name = top["features"][0]["name"]
            inside = self._where(self.names.index(name), [0])
            first = name, (inside, frozenset(range(len(self.points))) - inside)
        everything = frozenset(range(len(self.points)))
        for leaves, columns, repeats in self.subtrees(everything, options["max_depth"], first):
            if len(leaves) > options.get("max_leaves", 99):
                continue
            if len(columns) > options.get("max_columns", 99):
                continue
            if not self._has_its_shape(leaves):
                continue
            by_point = {point: leaf for leaf in leaves for point in leaf[0]}
            function = tuple(by_point[point][2] for point in range(len(self.points)))
            selected = tuple(by_point[point][3] == self.positive for point in self.point_of)
            if (
                self._is_monotone(function)
                and self._is_fair(selected)
                and self._keeps_rates(selected)
            ):
                loss = self._f1(selected) if self.loss == "f1" else sum(leaf[4] for leaf in leaves)
                yield Listed(
                    loss + Fraction(options["penalty"]) * len(leaves),
                    function,
                    columns,
                    not repeats and all(leaf[1] for leaf in leaves),
                    all(leaf[4] == min(o[4] for o in self.leaves(leaf[0])) for leaf in leaves),
                )

    def _has_its_shape(self, leaves):
        shape, depth = self.options.get("shape", "tree"), max(leaf[5] for leaf in leaves)
        others = [leaf[5] for leaf in leaves if leaf[3] != self.positive]
        is_list = len(leaves) == depth + 1
        return shape == "tree" or (is_list and (shape == "list" or others in ([], [depth])))

    @cache  # noqa: B019
    def _is_monotone(self, function):
        for name, direction in self.options.get("monotone", {}).items():
            outputs, label = function, 0 if self.loss in REGRESSIONS else self.positive
            if isinstance(direction, dict):
                [(label, direction)] = direction.items()
                label = self.labels.index(label)
                outputs = [each == label for each in function]
            if self.leaf_loss is not None:
                outputs = [each[label] for each in function]
            at, sign = self.names.index(name), 1 if direction == "increasing" else -1
            for (a, low), (b, high) in combinations(zip(self.points, outputs, strict=True), 2):
                are_in_line = a[:at] + a[at + 1 :] == b[:at] + b[at + 1 :] and b[at] is not None
                if are_in_line and sign * (high - low) < 0:
                    return False
        return True

    @cache  # noqa: B019
    def _is_fair(self, selected):
        if not (rule := self.options.get("fairness")):
            return True
        groups = self.case.X[rule["column"]]
        truths = {"parity": [None], "opportunity": [True], "odds": [True, False]}[rule["measure"]]
        for truth in truths:
            rates = []
            for group in set(groups):
                rows = [row for row, own in enumerate(groups) if own == group]
                if truth is not None:
                    rows = [
                        row
                        for row in rows
                        if (self.case.y[row] == self.labels[self.positive]) == truth
                    ]
                mass = sum(self.weights[row] for row in rows)
                rates.append(sum(self.weights[row] for row in rows if selected[row]) / mass)
            if max(rates) - min(rates) > Fraction(str(rule["gap"])):
                return False
        return True

    @cache  # noqa: B019
    def _keeps_rates(self, selected):
        truth = [y == self.labels[self.positive] for y in self.case.y or selected]
        rows = list(zip(self.weights, truth, selected, strict=True))
        tp, fp, fn, tn = (
            sum(weight for weight, *cell in rows if tuple(cell) == wanted)
            for wanted in [(True, True), (False, True), (True, False), (False, False)]
        )
        parts = dict(
            zip(RATES, [(tp, fn), (tn, fp), (tp, fp), (tn, fn), (tp + fp, fn + tn)], strict=True)
        )
        return all(
            sign * (parts[rate][0] - Fraction(str(limit)) * sum(parts[rate])) >= 0
            for option, sign in (("at_least", 1), ("at_most", -1))
            for rate, limit in self.options.get(option, {}).items()
        )

    @cache  # noqa: B019
    def _f1(self, selected):
        rows = list(zip(self.weights, self.case.y, selected, strict=True))
        errors = sum(
            weight for weight, y, said in rows if (y == self.labels[self.positive]) != said
        )
        hits = sum(weight for weight, y, said in rows if y == self.labels[self.positive] and said)
        return errors / (2 * hits + errors)


@st.composite
def ruled_cases(draw, rules, losses=LOSSES):
    """Its first column has the value 0 and another, and every group has rows of both kinds."""
    random = Random(draw(st.integers(0, 2**32)))
    needs_labels = "fairness" in rules or "rates" in rules
    allowed = [loss for loss in losses if loss not in REGRESSIONS or not needs_labels]
    loss, rows = random.choice(allowed), random.randint(7, 14)
    depth = random.choice([1, 2, 2, 2, 2, 3, 4])
    kinds = [random.choice(_KINDS[:3]), *random.choices(_KINDS, k=random.randint(1, 2))]
    if depth > 2:
        kinds = [_KINDS[0], random.choice(_KINDS[:2]) if depth == 4 else _KINDS[1]]
    X = {f"c{at}": (own + random.choices(own, k=rows))[:rows] for at, own in enumerate(kinds)}
    for column in X.values():
        random.shuffle(column)
    labels = random.choice([2, 2, 3]) if prod(map(len, kinds)) <= 6 and depth < 3 else 2
    y = [0, labels - 1] * 3 + random.choices(range(labels), k=rows - 6)
    options = {"penalty": random.choice([0, 0.01, 0.04, 1 / rows]), "max_depth": depth}
    extras = {"max_leaves": random.randint(2, 4), "min_samples_leaf": random.randint(1, 3)}
    if "shape" in rules:
        options["shape"] = "list" if loss in REGRESSIONS else random.choice(["list", "checklist"])
    elif loss in LOSSES[:3] and depth < 2:
        extras["splits"] = "multiway"
    options |= {name: value for name, value in extras.items() if random.random() < 0.25}
    if "monotone" in rules:
        ordered = [name for name, own in zip(X, kinds, strict=True) if own[0] != "a"]
        names = random.sample(ordered, random.randint(1, min(len(ordered), 2)))
        options["monotone"] = {name: random.choice(["increasing", "decreasing"]) for name in names}
        if loss not in REGRESSIONS and random.random() < 0.4:
            label = random.choice([0, labels - 1])
            options["monotone"] = {name: {label: way} for name, way in options["monotone"].items()}
    if "rates" in rules:
        for _ in range(random.choice([1, 1, 2])):
            rate = "share" if loss == "cost_columns" else random.choice(RATES)
            option, limits = random.choice(
                [("at_least", [0.5, 0.6, 0.75, 1])] * 2 + [("at_most", [0, 0.3, 0.5])]
            )
            options.setdefault(option, {})[rate] = random.choice(limits)
    if "fairness" in rules:
        groups = random.choice(["uv", "uv", "uvw"])
        X["group"] = [groups[at // 2 % len(groups)] for at in range(6)]
        X["group"] += random.choices(groups, k=rows - 6)
        measures = ["parity"] if loss == "cost_columns" else ["parity", "opportunity", "odds"]
        gap = random.choice([0, 0.1, 0.25])
        options["fairness"] = {"column": "group", "measure": random.choice(measures), "gap": gap}
    if "max_columns" in rules:
        options["max_columns"] = random.choice([0, 1, 1, 1, 2])
    if "thresholds" in rules:
        options["thresholds"] = {"c0": [0]}
    if "top" in rules:
        split = {"feature": "c0", "le": 0, "if_true": 1, "if_false": 2}
        features = [{"name": "c0", "type": "integer"}]
        nodes = [split, {"label": 0}, {"label": 0}]
        options["top"] = {"format": "exactree/1", "features": features, "nodes": nodes}
    if loss == "cost_columns":
        X |= {f"cost{at}": [random.randint(-2, 6) / 2 for _ in y] for at in range(labels)}
        options["cost_columns"], y = {at: f"cost{at}" for at in range(labels)}, None
    elif loss == "squared_error":
        options["task"], y = "regression", [label + random.randint(0, 4) / 4 for label in y]
    elif loss == "poisson":
        y = [label * random.randint(1, 3) for label in y]
        X["time"], options["exposure"] = random.choices([0.5, 1, 3], k=rows), "time"
    elif loss == "gamma":
        y = [label + random.randint(1, 4) / 4 for label in y]
    elif loss == "survival":
        X["ended"], options["event"] = [1, *random.choices([0, 1], k=rows - 1)], "ended"
        y = [0, *(label + random.randint(0, 2) for label in y[1:])]
    if loss != "cost_columns":
        options["loss"] = loss
    weights = [random.randint(1, 4) for _ in range(rows)] if random.random() < 0.3 else None
    return Case(X, y, weights, options)
