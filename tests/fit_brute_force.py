"""The optimal sparse tree by plain enumeration, and small random tables to try it on."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import inf, log, log1p
from random import Random
from typing import NamedTuple

from hypothesis import strategies as st


class Case(NamedTuple):
    """`fit(case.X, case.y, sample_weight=case.sample_weight, **case.options)`."""

    X: dict
    y: list
    sample_weight: list | None
    options: dict


def optimum(case):
    """The least objective as a Fraction, or None if no tree meets the options."""
    depth, leaves = case.options.get("max_depth"), case.options.get("max_leaves")
    limits = inf if depth is None else depth, inf if leaves is None else leaves
    min_rows = case.options.get("min_samples_leaf") or 0
    value = subproblems(case, min_rows)(frozenset(range(len(case.y))), *limits)
    return None if value == inf else value


def subproblems(case, min_rows):
    """Gives the least objective on a frozenset of rows, within a depth and a number of leaves."""
    options = case.options
    loss = leaf_loss(case)
    penalty = Fraction(options["penalty"])
    tests = {
        tuple(parts)
        for name, column in case.X.items()
        if name not in (options.get("exposure"), options.get("event"))
        for parts in _partitions(column, options.get("splits", "value"))
    }

    @cache
    def best(rows, depth, leaves):
        if len(rows) < min_rows or leaves < 1:
            return inf
        found = [loss(rows) + penalty]
        for test in tests if depth > 0 else ():
            parts = tuple(rows & part for part in test)
            if rows not in parts:
                found.append(best_of_parts(parts, depth - 1, leaves))
        return min(found)

    @cache
    def best_of_parts(parts, depth, leaves):
        if len(parts) == 1:
            return best(parts[0], depth, leaves)
        shares = [(inf, inf)] if leaves == inf else [(k, leaves - k) for k in range(1, leaves)]
        if options.get("shape") == "list":
            shares = [(1, leaves - 1), (leaves - 1, 1)]
        costs = (best(parts[0], depth, a) + best_of_parts(parts[1:], depth, b) for a, b in shares)
        return min(costs, default=inf)

    return best


def objective(case, tree):
    """A classification tree's objective, as a Fraction."""
    weights, matrix, labels = _weights(case), _matrix(case), sorted(set(case.y))
    errors = sum(
        weight * matrix[labels.index(true)][labels.index(said)]
        for weight, true, said in zip(weights, case.y, tree.predict(case.X).tolist(), strict=True)
    )
    return errors / sum(weights) + Fraction(case.options["penalty"]) * tree.leaves


def _partitions(column, splits):
    def rows_with(values):
        return frozenset(at for at, value in enumerate(column) if value in values)

    values = sorted({value for value in column if value is not None})
    everything, missing = frozenset(range(len(column))), rows_with([None])
    yield missing, everything - missing
    if values and isinstance(values[0], str):
        if splits == "multiway":
            yield [rows_with([value]) for value in values] + [missing] * bool(missing)
            return
        sizes = range(1, len(values)) if splits == "subset" else [1]
        groups = [group for size in sizes for group in combinations(values, size)]
    else:
        groups = [values[:end] for end in range(1, len(values))]
    for group in groups:
        for side in (rows_with(group), rows_with(group) | missing):
            yield side, everything - side


def _weights(case):
    weights = [Fraction(weight) for weight in case.sample_weight or [1] * len(case.y)]
    given = case.options.get("class_weight") or {}
    if given == "balanced":
        given = dict.fromkeys(case.y, 0)
        for weight, label in zip(weights, case.y, strict=True):
            given[label] += weight
        given = {label: 1 / total for label, total in given.items() if total}
    return [w * Fraction(given.get(label, 1)) for w, label in zip(weights, case.y, strict=True)]


def _matrix(case):
    labels = range(len(set(case.y)))
    matrix = case.options.get("cost_matrix") or [[i != j for j in labels] for i in labels]
    return [[Fraction(cost) for cost in row] for row in matrix]


def leaf_loss(case):
    """Gives the first term of the objective for one leaf, from a frozenset of its rows."""
    if case.options.get("loss") in ("poisson", "gamma", "survival"):
        return _poisson_loss(case)
    if case.options.get("loss") in ("brier", "log"):
        return _share_loss(case)
    return _squared_loss(case) if case.options.get("task") == "regression" else _label_loss(case)


def _share_loss(case):
    weights = _weights(case)

    def loss(rows):
        masses = [sum(weights[r] for r in rows if case.y[r] == label) for label in set(case.y)]
        masses = [mass for mass in masses if mass]
        if case.options["loss"] == "brier":
            return sum(mass * (1 - mass / sum(masses)) for mass in masses)
        return sum(mass * Fraction(log1p(sum(masses) / mass - 1)) for mass in masses)

    total = loss(range(len(case.y))) or Fraction(1)
    return cache(lambda rows: loss(rows) / total)


def rates_of(case):
    """Each row's amount and exposure. A leaf gives their ratio, upside down under gamma."""
    options, weights, y = case.options, _weights(case), list(map(Fraction, case.y))
    if options["loss"] == "gamma":
        return [Fraction(1)] * len(y), y
    if options["loss"] == "poisson":
        column = options.get("exposure")
        return y, list(map(Fraction, case.X[column] if column else [1] * len(y)))
    events = case.X[options["event"]]
    at_risk = [sum(w for w, other in zip(weights, y, strict=True) if other >= t) for t in y]
    steps = [w * e / (risk or 1) for w, e, risk in zip(weights, events, at_risk, strict=True)]
    return events, [sum(s for s, other in zip(steps, y, strict=True) if other <= t) for t in y]


def _poisson_loss(case):
    weights, (y, exposures) = _weights(case), rates_of(case)

    def deviance(rows):
        count, exposure = (sum(weights[r] * each[r] for r in rows) for each in (y, exposures))
        counted = [r for r in rows if weights[r] * y[r]]
        return sum(
            weights[r] * y[r] * _log(y[r] * exposure / exposures[r] / count) for r in counted
        )

    total = deviance(range(len(y))) or Fraction(1)
    return cache(lambda rows: deviance(rows) / total)


def _log(ratio):
    return Fraction(log1p(ratio - 1) if ratio > 0.5 else log(ratio))


def _label_loss(case):
    weights, matrix, labels = _weights(case), _matrix(case), sorted(set(case.y))
    costs = [
        [weight * cost / sum(weights) for cost in matrix[labels.index(label)]]
        for weight, label in zip(weights, case.y, strict=True)
    ]
    return cache(lambda rows: min(sum(costs[r][j] for r in rows) for j in range(len(labels))))


def _squared_loss(case):
    weights, y = _weights(case), [Fraction(value) for value in case.y]

    def squared_error(rows):
        mean = sum(weights[r] * y[r] for r in rows) / (sum(weights[r] for r in rows) or Fraction(1))
        return sum(weights[r] * (y[r] - mean) ** 2 for r in rows)

    total = squared_error(range(len(y))) or Fraction(1)
    return cache(lambda rows: squared_error(rows) / total)


_COLUMN_VALUES = (
    [False, True],
    [False, True],
    [False, True, None],
    [0, 2, 3, 7],
    [-1.5, 0.25, 0.5, 2.0, 3.5, None],
    ["a", "b", "c"],
    ["a", "b", "c", "d", None],
)


@st.composite
def cases(
    draw,
    max_rows=14,
    max_columns=3,
    regression=False,
    loss=None,
    kinds=_COLUMN_VALUES,
    shapes=False,
):
    """Every type of column, with and without each weight and limit."""
    random = Random(draw(st.integers(0, 2**32)))
    rows = max(random.randint(1, max_rows), random.randint(1, max_rows))
    kinds = random.choices(kinds, k=random.randint(1, max_columns))
    X = {f"c{at}": random.choices(values, k=rows) for at, values in enumerate(kinds)}
    y = random.choices(range(random.choice([2, 2, 3, 4])), k=rows)
    labels = sorted(set(y))
    options = {"penalty": random.choice([0, 1e-18, 0.01, 0.03, 0.07, 1 / 3, 1 / rows, 0.5 / rows])}
    extras = {
        "splits": random.choice(["subset", "multiway"]),
        "max_depth": random.randint(0, 4),
        "max_leaves": random.randint(1, 6),
        "min_samples_leaf": random.randint(1, 4),
    }
    if regression:
        options["task"], y = "regression", [label + random.randint(0, 8) / 4 for label in y]
    else:
        by_label = {label: random.randint(1, 4) for label in labels}
        extras["class_weight"] = random.choice(["balanced", by_label])
        extras["cost_matrix"] = [
            [random.randint(0, 3 * (i != j) + 1) for j in labels] for i in labels
        ]
    if loss:
        options["loss"], _ = loss, extras.pop("cost_matrix", None)
    if loss == "poisson":
        y = [random.choice([0, 0, 1, 2, count]) for count in y]
        if random.random() < 0.7:
            X["time"], options["exposure"] = random.choices([0.1, 0.5, 1, 3, 40], k=rows), "time"
    if loss == "gamma":
        y = [amount + 0.5 for amount in y]
    if loss == "survival":
        X["ended"], options["event"] = [1, *random.choices([0, 1], k=rows - 1)], "ended"
    if extras["splits"] != "multiway" and random.random() < 0.2 and shapes:
        options["shape"] = "list"
    options |= {name: value for name, value in extras.items() if random.random() < 0.3}
    weights = [1] + [random.randint(0, 5) for _ in y[1:]] if random.random() < 0.3 else None
    return Case(X, y, weights, options)
