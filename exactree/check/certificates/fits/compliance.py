"""Whether a fitted tree meets every option of its problem."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.monotone import is_monotone
from exactree.check.answers.rules import begins_with, has_shape
from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.exact import weights_of
from exactree.check.certificates.fits.family import cuts_of
from exactree.check.certificates.fits.losses import loss_of
from exactree.check.certificates.fits.statement import Statement
from exactree.formats import expect
from exactree.model.nodes import Split, Test
from exactree.model.tree import Tree
from exactree.polling import polled

# A gap of 0.01 means one hundredth, which no float is.
GAP_ROUNDING = Fraction(2, 10**12)


def value_of(statement: Statement, tree: Tree) -> Fraction:
    """The tree's objective. Raises Rejected if it breaks an option."""
    options, data = statement.options, statement.rows.data
    statement.require_own_features(tree, "the tree")
    if tree.task != options["task"] or (tree.labels or ()) != statement.rows.labels:
        raise Rejected("the tree's task or labels are not the problem's")
    reached = tree.leaf_indices(data.columns, data.height)
    for name, holds in _options_met(statement, tree, reached):
        if not holds:
            raise Rejected(f"the tree does not meet the option {name}")
    return loss_of(statement, tree, reached) + statement.penalty * tree.leaves


def _options_met(
    statement: Statement, tree: Tree, reached: NDArray[np.intp]
) -> Iterator[tuple[str, bool]]:
    options = statement.options
    yield "thresholds", all(len(statement.thresholds.get(name, [None])) for name in tree.tested)
    for test in polled({node.test for node in tree.nodes if isinstance(node, Split)}, 1):
        yield _is_allowed(statement, test)
    if (most := options["max_leaves"]) is not None:
        yield "max_leaves", tree.leaves <= most
    if (least := options["min_samples_leaf"]) is not None:
        yield "min_samples_leaf", np.count_nonzero(np.bincount(reached) >= least) == tree.leaves
    if (most := options["max_columns"]) is not None:
        yield "max_columns", len(tree.tested) <= most
    if statement.top is not None:
        yield "top", begins_with(tree, statement.top)
    if (directions := options["monotone"]) is not None:
        for name, way in directions.items():
            for direction in way.values() if isinstance(way, dict) else [way]:
                expect.choice(direction, "monotone", ("increasing", "decreasing"))
            yield "monotone", name not in tree.tested or not tree.domain.by_name[name].values
        share_of = None
        if statement.loss in ("brier", "log"):
            share_of = options.get("share_of", options["positive"])
        yield "monotone", is_monotone(tree, directions, share_of, options.get("order"))
    for option, sign in (("at_least", 1), ("at_most", -1)):
        for name, limit in (options.get(option) or {}).items():
            rate, limit = _rate(statement, tree, name), Fraction(expect.number(limit, option))
            yield option, rate is None or sign * (rate - limit) >= -GAP_ROUNDING
    if options["fairness"] is not None:
        column, gap, compared = statement.fairness
        yield "fairness", _widest_gap(statement, tree, column, compared) <= gap + GAP_ROUNDING
    if (shape := options.get("shape")) is not None:
        yield "shape", has_shape(tree, shape, options["positive"])
    for arm in range(len(statement.rows.labels) if statement.min_rows_per_arm else 0):
        is_enough = np.bincount(reached[statement.arms == arm]) >= statement.min_rows_per_arm
        yield "min_rows_per_arm", np.count_nonzero(is_enough) == tree.leaves
    if statement.loss in ("brier", "log"):
        shares, labels = tree.shares(), statement.rows.labels
        for at in np.unique(reached[weights_of(statement) > 0]):
            said = labels.index(getattr(tree.nodes[at], "label", None))
            yield "loss", shares[at, said] >= shares[at].max() - 1e-9  # the likeliest label


def _is_allowed(statement: Statement, test: Test) -> tuple[str, bool]:
    feature = statement.rows.data.domain.by_name[test.feature]
    if test.values is not None and test.feature in statement.subsets:
        asked, allowed = set(test.values), statement.subsets[test.feature]
        return "subsets", asked in allowed or set(feature.values) - asked in allowed
    if test.le is not None and test.feature in statement.thresholds:
        return "thresholds", test.le in statement.thresholds[test.feature]
    if test.le is None or statement.options["bins"] is None:
        return "splits", True
    codes = statement.rows.data.columns[test.feature]
    below, above = codes[codes <= test.le], codes[codes > test.le]
    return "bins", not (len(below) and len(above)) or below.max() in cuts_of(statement, feature)


def _rate(statement: Statement, tree: Tree, name: str) -> Fraction | None:
    """Give a rate of the positive label, or None if it has no rows."""
    rows, weights = statement.rows, weights_of(statement, by_class=False)
    picked = (
        tree.predict_codes(rows.data.columns, rows.data.height) == statement.options["positive"]
    )
    rates = {"share": (picked, np.ones_like(picked))}
    if rows.target is not None:
        has_label = rows.target == statement.positive
        rates |= {"sensitivity": (picked, has_label), "specificity": (~picked, ~has_label)}
        rates |= {"precision": (has_label, picked), "npv": (~has_label, ~picked)}
    counted, among = rates[expect.choice(name, "a rate", tuple(rates))]
    total = weights[among].sum()
    return Fraction(weights[counted & among].sum(), total) if total else None


def _widest_gap(statement: Statement, tree: Tree, column: str, compared: list[Any]) -> Fraction:
    """Between two groups' rates of the positive label. A row whose group is missing is in none."""
    rows, weights = statement.rows, weights_of(statement, by_class=False)
    groups = rows.data.columns[column]
    selected = (
        tree.predict_codes(rows.data.columns, rows.data.height) == statement.options["positive"]
    )
    widest = Fraction()
    for among in compared:
        members = (among & (groups == group) for group in polled(np.unique(groups), 1))
        cells = ((weights[each & selected].sum(), weights[each].sum()) for each in members)
        rates = [Fraction(part, weight) for part, weight in cells if weight]
        widest = max(widest, max(rates, default=widest) - min(rates, default=widest))
    return widest
