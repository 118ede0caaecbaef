"""Checks a finished tree against each option that the user gave, on the raw rows.

A clause reads the option as it was given, and not what the engines made of it.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows
from exactree.check.answers.minimized import in_family
from exactree.check.answers.monotone import is_monotone
from exactree.model.columns.codes import encode, gaps_in
from exactree.model.feature import Feature
from exactree.model.nodes import Leaf, Multiway, Split, preorder
from exactree.model.table import as_column
from exactree.model.tree import Tree

# A limit of 0.01 means one hundredth, which no float is.
ROUNDING = 1e-12


def broken_option(tree: Tree, rows: RawRows, options: Mapping[str, Any]) -> str | None:
    """Name an option that the tree does not meet. `top` must be a tree on the table's features."""
    for name, clause in _CLAUSES.items():
        if options.get(name) is not None and not clause(tree, rows, options[name]):
            return name
    return None


def _fewest_rows(tree: Tree, rows: RawRows) -> int:
    sizes = np.bincount(rows.reached(tree), minlength=len(tree.nodes))
    return min(sizes[at] for at, node in enumerate(tree.nodes) if isinstance(node, Leaf))


def _has_allowed_thresholds(tree: Tree, rows: RawRows, allowed: Mapping[str, Any]) -> bool:
    if any(allowed.get(name) == [] for name in tree.tested):
        return False
    tests = {node.test for node in tree.nodes if isinstance(node, Split)}
    return all(
        is_allowed_cut(test.le, allowed[test.feature], tree.domain.by_name[test.feature])
        for test in tests
        if test.feature in allowed and test.le is not None
    )


def is_allowed_cut(cut: float, allowed: Any, feature: Feature) -> bool:
    """`allowed` is a list, or has a step. On whole numbers, a threshold of 2.5 is written as 2."""
    if isinstance(allowed, list):
        reading = Feature(feature.name, "date" if feature.type == "date" else "real")
        near = encode(reading, as_column(allowed)).tolist()
    else:
        near = [allowed["step"] * way(cut / allowed["step"]) for way in (math.floor, math.ceil)]
    return any(
        math.isclose(cut, other, rel_tol=1e-14) or (feature.is_whole and cut == math.floor(other))
        for other in near
    )


def _has_allowed_subsets(tree: Tree, rows: RawRows, allowed: Mapping[str, Any]) -> bool:
    for node in tree.nodes:
        if isinstance(node, Split) and node.test.values and node.feature in allowed:
            asked, sets = set(node.test.values), list(map(set, allowed[node.feature]))
            rest = set(tree.domain.by_name[node.feature].values) - asked
            if asked not in sets and rest not in sets:
                return False
    return True


def _is_monotone(tree: Tree, rows: RawRows, rule: Mapping[str, Any]) -> bool:
    """`rule` has the `directions`, and the label `share_of` if the output is a share."""
    return is_monotone(tree, rule["directions"], rule["share_of"], rows.order)


def _is_fair(tree: Tree, rows: RawRows, rule: Mapping[str, Any]) -> bool:
    if rule["column"] in tree.tested:
        return False
    groups = rows.column(rule["column"])
    picked = rows.positions(rows.predictions(tree)) == rows.positive
    is_positive = rows.truth == rows.positive
    compared: Any = {
        "parity": [True],
        "opportunity": [is_positive],
        "odds": [is_positive, ~is_positive],
    }
    members = [groups == name for name in set(groups[~gaps_in(groups)].tolist())]
    for among in compared[rule["measure"]]:
        masses = [rows.own_weights * (inside & among) for inside in members]
        rates = [mass @ picked / mass.sum() for mass in masses if mass.any()]
        if max(rates, default=0) - min(rates, default=0) > rule["gap"] + ROUNDING:
            return False
    return True


def rate_of(name: str, tree: Tree, rows: RawRows) -> float | None:
    """Give a rate of the positive label under the sample weights, or None if it has no rows."""
    picked = rows.positions(rows.predictions(tree)) == rows.positive
    has_label = rows.truth == rows.positive
    counted, among = {
        "sensitivity": (picked, has_label),
        "specificity": (~picked, ~has_label),
        "precision": (has_label, picked),
        "npv": (~has_label, ~picked),
        "share": (picked, np.ones(len(picked), np.bool_)),
    }[name]
    weights = rows.own_weights * among
    return float(weights @ counted / weights.sum()) if weights.any() else None


def _keeps_floors(tree: Tree, rows: RawRows, floors: Mapping[str, float]) -> bool:
    rates = ((rate_of(name, tree, rows), floor) for name, floor in floors.items())
    return all(rate is None or rate >= floor - ROUNDING for rate, floor in rates)


def _keeps_ceilings(tree: Tree, rows: RawRows, ceilings: Mapping[str, float]) -> bool:
    rates = ((rate_of(name, tree, rows), ceiling) for name, ceiling in ceilings.items())
    return all(rate is None or rate <= ceiling + ROUNDING for rate, ceiling in rates)


def has_shape(tree: Tree, shape: str, positive: Any) -> bool:
    leaves = [
        (n.label, depth)
        for at, depth in preorder(tree.nodes)
        if isinstance(n := tree.nodes[at], Leaf)
    ]
    tests = [node for node in tree.nodes if not isinstance(node, Leaf)]
    is_list = all(any(isinstance(tree.nodes[at], Leaf) for at in node.children) for node in tests)
    others = [depth for label, depth in leaves if label != positive]
    is_checklist = is_list and len(others) <= 1 and all(depth == tree.depth for depth in others)
    return {"tree": True, "list": is_list, "checklist": is_checklist}[shape]


def _has_shape(tree: Tree, rows: RawRows, shape: str) -> bool:
    labels = list(rows.class_weight)
    return shape == "tree" or has_shape(tree, shape, labels[rows.positive] if labels else None)


def _has_rows_of_each_arm(tree: Tree, rows: RawRows, least: int) -> bool:
    reached, leaves = (
        rows.reached(tree),
        [at for at, n in enumerate(tree.nodes) if isinstance(n, Leaf)],
    )
    arms = len(rows.class_weight)
    return all(
        np.bincount(rows.truth[reached == at], minlength=arms).min() >= least for at in leaves
    )


def begins_with(tree: Tree, top: Tree) -> bool:
    """Two nodes are one test if they part all the values of their feature alike."""
    pending = [(0, 0)]
    for wanted, at in pending:
        if isinstance(given := top.nodes[wanted], Leaf):
            continue
        if isinstance(node := tree.nodes[at], Leaf) or node.feature != given.feature:
            return False
        feature = tree.domain.by_name[node.feature]
        cuts = [n.test.le for n in (given, node) if isinstance(n, Split) and n.test.le is not None]
        values: Any = (
            [*cuts, feature.span[1]] if feature.is_numeric else range(len(feature.values) or 2)
        )
        codes = np.array([*values, *[np.nan] * feature.missing], np.float64)
        pairs = set(zip(*(_children(n, feature, codes) for n in (given, node)), strict=True))
        if not len(pairs) == len(given.children) == len(node.children):
            return False
        pending += pairs
    return True


def _children(node: Split | Multiway, feature: Feature, codes: NDArray[np.float64]) -> list[int]:
    if isinstance(node, Split):
        return np.where(node.test.holds(feature, codes), node.if_true, node.if_false).tolist()
    taken = [node.test_of(case).holds(feature, codes) for case in node.cases]
    return np.select(taken, list(node.children)).tolist()


_CLAUSES: dict[str, Callable[[Tree, RawRows, Any], bool]] = {
    "splits": lambda tree, _, splits: all(in_family(node, splits) for node in tree.nodes),
    "max_depth": lambda tree, _, most: tree.depth <= most,
    "max_leaves": lambda tree, _, most: tree.leaves <= most,
    "max_columns": lambda tree, _, most: len(tree.tested) <= most,
    "min_samples_leaf": lambda tree, rows, least: _fewest_rows(tree, rows) >= least,
    "leaf_exponent": lambda tree, rows, a: (
        _fewest_rows(tree, rows) >= len(rows.y) ** a * (1 - 1e-12)
    ),
    "thresholds": _has_allowed_thresholds,
    "subsets": _has_allowed_subsets,
    "monotone": _is_monotone,
    "fairness": _is_fair,
    "at_least": _keeps_floors,
    "at_most": _keeps_ceilings,
    "shape": _has_shape,
    "min_rows_per_arm": _has_rows_of_each_arm,
    "top": lambda tree, _, top: begins_with(tree, top),
}
