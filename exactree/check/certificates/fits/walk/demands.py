"""What the rules on rates and on outputs demand of a tree, as columns of whole numbers."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.fits.compliance import GAP_ROUNDING
from exactree.check.certificates.fits.exact import BITS, Whole, summed, weights_of
from exactree.check.certificates.fits.losses import output_sums
from exactree.check.certificates.fits.statement import Statement
from exactree.check.certificates.loops import Numbers
from exactree.formats import expect
from exactree.model.columns.codes import label_position, spelled_position
from exactree.polling import polled

_SIGNS = {"increasing": 1, "decreasing": -1}
_FLOAT_ERROR = 1e-14
_MOST_GROUPS = 50
# The hits and the misses of each rate. A pair says whether the rows have the positive label, and
# whether they are picked: whether the tree gives it to them.
_RATES = {
    "sensitivity": ([(1, 1)], [(1, 0)]),
    "specificity": ([(0, 0)], [(0, 1)]),
    "precision": ([(1, 1)], [(0, 1)]),
    "npv": ([(0, 0)], [(1, 0)]),
    "share": ([(0, 1), (1, 1)], [(0, 0), (1, 0)]),
}
Inequality = tuple[dict[int, Fraction], Fraction]  # factors of some cells, and a bound


class Inequalities(NamedTuple):
    """A *cell* is some of the rows. In a tree that complies, `factors` times the weights that it
    picks of the cells are at most `bounds`, even as floats work that out."""

    cells: Numbers  # [item, cell]
    factors: Numbers  # [inequality, cell]
    bounds: Numbers


def inequalities_of(statement: Statement, items: NDArray[Any]) -> Inequalities:
    cells, each = list[NDArray[np.bool_]](), list[Inequality]()
    weights = weights_of(statement, by_class=False)
    dropped = max(0, int(weights.sum()).bit_length() - BITS)
    each += _of_limits(statement, weights, cells)
    each += _of_fairness(statement, weights, cells)
    columns = np.zeros((items.max() + 1, len(cells)))
    for column, members in zip(columns.T, cells, strict=True):
        column += np.bincount(items, (weights >> dropped).astype(np.float64) * members)
    factors = np.zeros((len(each), len(cells)))
    for row, (own, _) in zip(factors, each, strict=True):
        row[list(own)] = [float(factor * 2**dropped) for factor in own.values()]
    bounds, sizes = np.array([float(bound) for _, bound in each]), np.abs(factors)
    # Each row's weight has lost less than 1, if any bits were dropped.
    lost = sizes.sum(axis=1) * len(items) * (dropped > 0)
    error = _FLOAT_ERROR * (sizes @ columns.sum(axis=0) + np.abs(bounds))
    return Inequalities(columns, factors, bounds + lost + error)


def _of_limits(statement: Statement, weights: Whole, cells: list[Any]) -> Iterator[Inequality]:
    """A rate is at least p if p × (hits + misses) - hits ≤ 0. The weights here total 1."""
    options, target = statement.options, statement.rows.target
    if not (options.get("at_least") or options.get("at_most")):
        return
    has_label = np.zeros(len(weights), np.bool_) if target is None else target == statement.positive
    cells += [~has_label, has_label]
    totals, whole = [weights[members].sum() for members in cells], weights.sum()
    for option, sign in (("at_least", 1), ("at_most", -1)):
        for name, given in (options.get(option) or {}).items():
            hits, misses = _RATES[
                expect.choice(name, option, ("share",) if target is None else _RATES)
            ]
            limit = Fraction(expect.number(given, option)) - sign * GAP_ROUNDING
            factors, bound = {0: Fraction(), 1: Fraction()}, Fraction()
            for cell, is_picked in hits + misses:
                factor = sign * (limit - ((cell, is_picked) in hits)) / whole
                factors[cell] += factor if is_picked else -factor
                bound -= 0 if is_picked else factor * totals[cell]
            yield factors, bound


def _of_fairness(statement: Statement, weights: Whole, cells: list[Any]) -> Iterator[Inequality]:
    """For each two groups that are compared, the first's rate less the second's ≤ the gap."""
    if statement.options["fairness"] is None:
        return
    column, gap, compared = statement.fairness
    groups = statement.rows.data.columns[column]
    for among in compared:
        shares = {}
        for group in polled(np.unique(groups)[:_MOST_GROUPS], 1):
            if total := weights[members := among & (groups == group)].sum():
                shares[len(cells)] = Fraction(1, total)
                cells.append(members)
        for a, b in permutations(shares, 2):
            yield {a: shares[a], b: -shares[b]}, gap + GAP_ROUNDING


class Order(NamedTuple):
    """The way in which the output must move along some columns.

    The output is its label's rank or else, with `ratios[item]`, the ratio of those two sums.
    """

    signs: dict[str, int]
    ranks: Numbers
    ratios: Numbers | None = None


def order_of(statement: Statement, items: NDArray[Any]) -> Order:
    """A direction about another output than the first one is left out, which only adds trees."""
    asked = list(_directions(statement))
    if not asked:
        return Order({}, np.zeros(len(statement.rows.labels) or 1))
    first, signs = asked[0][1], {}
    for name, ranks, sign in asked:
        if np.array_equal(ranks, first):
            signs[name] = sign
        elif len(ranks) == 2:  # One label's chance falls just as the other's rises.
            signs[name] = -sign
    if statement.has_free_labels:
        return Order(signs, first)
    above, below = (
        summed(each, items, items.max() + 1) for each in output_sums(statement, int(first.argmax()))
    )
    columns = [_in_few_bits(above, above.sum()), -_in_few_bits(-below, below.sum())]
    return Order(signs, first, np.column_stack(columns).astype(np.float64))


def _in_few_bits(numbers: Whole, total: int) -> Whole:
    """Scale numbers by a power of two, so that their total has `BITS` bits, and round them down."""
    return (numbers << BITS) >> int(total).bit_length()


def _directions(statement: Statement) -> Iterator[tuple[str, Numbers, int]]:
    """Give each column with what the labels stand for in its output, and with its sign."""
    options, labels = statement.options, statement.rows.labels
    for name, way in (options["monotone"] or {}).items():
        if statement.rows.data.domain.by_name[name].values:
            continue
        if isinstance(way, dict):
            for label, direction in way.items():
                at = spelled_position(labels, label, "monotone")
                yield name, np.eye(len(labels))[at], _SIGNS[direction]
        elif labels and not statement.has_free_labels:
            at = label_position(labels, options.get("share_of", options["positive"]))
            yield name, np.eye(len(labels))[at], _SIGNS[way]
        else:
            order = options.get("order") or labels
            yield name, np.array([order.index(x) for x in labels] or [0], np.float64), _SIGNS[way]
