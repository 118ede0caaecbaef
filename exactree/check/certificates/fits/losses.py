"""Each loss in exact numbers: a tree's value, and the columns from which the rules bound it.

Sums over rows are Python's integers. Where they do not fit the rules' 50 bits they are cut short
in the direction that lowers every tree's cost.
"""

import decimal
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.deviances import (
    amounts_and_exposures,
    deviance_of,
    ledger_of_rates,
)
from exactree.check.certificates.fits.exact import BITS, Ledger, Whole, summed, weights_of, whole
from exactree.check.certificates.fits.statement import DEVIANCES, Statement
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.polling import poll

TOLERANCE = Fraction(1, 10**9)
_TOLERANCE_OF_A_DEVIANCE = Fraction(1, 10**7)
_EXACT_BITS = 36
_DECIMALS = 10**18  # to which a value that is not exact is rounded up
_DIGITS = decimal.Context(prec=80)
_LOG_ERROR = Fraction(1, 10**70)


def _masses(statement: Statement, groups: NDArray[Any]) -> Whole:
    """[group, label]: the weight of its rows that have the label."""
    if statement.teacher is not None:
        common = math.lcm(*(weight.denominator for weight in statement.class_weight))
        by_label = np.array([int(weight * common) for weight in statement.class_weight], object)
        by_row = whole(statement.teacher.T)[0] * weights_of(statement, by_class=False)[:, None]
        return summed(by_row * by_label, groups, int(groups.max()) + 1)
    labels, target = len(statement.rows.labels), np.array(statement.rows.target, np.intp)
    cells = (int(groups.max()) + 1) * labels
    return summed(weights_of(statement), groups * labels + target, cells).reshape(-1, labels)


def label_totals(statement: Statement) -> Whole:
    return _masses(statement, np.zeros(statement.rows.data.height, np.intp))[0]


def output_sums(statement: Statement, label: int) -> tuple[Whole, Whole]:
    """Give two numbers for each row, none negative. The output that a leaf takes from its own rows,
    or its share of the label, rises with the ratio of their sums."""
    if statement.loss in DEVIANCES:
        amounts, exposures, _ = amounts_and_exposures(statement)
        return (exposures, amounts) if statement.loss == "gamma" else (amounts, exposures)
    if statement.loss == "squared_error":
        numbers, weights = whole(statement.numbers)[0], weights_of(statement)
        return weights * (numbers - numbers.min()), weights
    masses = _masses(statement, np.arange(statement.rows.data.height))
    return masses[:, label], masses.sum(axis=1)


def _label_costs(statement: Statement, groups: NDArray[Any]) -> tuple[Whole, Fraction]:
    """[group, label]: what predicting the label loses on its rows; and the unit of that."""
    if statement.rows.costs is not None:
        (costs, unit), weights = whole(np.array(statement.rows.costs).T), weights_of(statement)
        return summed(costs * weights[:, None], groups, groups.max() + 1), unit / weights.sum()
    masses = _masses(statement, groups)
    if statement.options["cost_matrix"] is None:
        return masses.sum(axis=1, keepdims=True) - masses, Fraction(1, masses.sum())
    costs, unit = whole(statement.cost_matrix)
    by_label = [poll() or masses @ column for column in costs.T]  # type: ignore[func-returns-value]
    return np.column_stack(by_label), unit / masses.sum()


def _log(ratio: Fraction) -> Fraction:
    """Rounded up."""
    return Fraction(_DIGITS.ln(_DIGITS.divide(ratio.numerator, ratio.denominator))) + _LOG_ERROR


def _single_leaf(loss: str, totals: Whole) -> Fraction:
    """What one leaf loses under brier or log. A logarithm errs upwards, by `_LOG_ERROR` at most."""
    weight = totals.sum()
    if loss == "brier":
        return weight - Fraction((totals**2).sum(), weight)
    return sum((m * _log(Fraction(weight, m)) for m in totals if 0 < m < weight), Fraction())


def loss_of(statement: Statement, tree: Tree, reached: NDArray[np.intp]) -> Fraction:
    """The first term of the objective, from what the leaves say: exact, or else rounded up."""
    leaves, groups = np.unique(reached, return_inverse=True)
    said: Any = [
        node.label for node in map(tree.nodes.__getitem__, leaves) if isinstance(node, Leaf)
    ]
    if statement.loss == "squared_error":
        numbers = whole(np.append(statement.numbers, np.array(said, float)))[0]
        y, weights = numbers[: len(groups)], weights_of(statement)
        lost = weights @ (y - numbers[len(groups) :][groups]) ** 2
        single_leaf = weights @ y**2 - Fraction((weights @ y) ** 2, weights.sum())
    elif statement.loss in DEVIANCES:
        lost, single_leaf = deviance_of(statement, said, groups)
    elif statement.loss in ("brier", "log"):
        masses = _masses(statement, groups)
        lost = sum(map(_share_loss, [statement.loss] * len(leaves), masses, tree.shares()[leaves]))
        single_leaf = _single_leaf(statement.loss, masses.sum(axis=0))
        if statement.loss == "log":
            single_leaf -= 2 * _LOG_ERROR * masses.sum()
    else:
        labels = np.array([statement.rows.labels.index(label) for label in said])
        if statement.loss != "f1":
            costs, unit = _label_costs(statement, groups)
            return costs[np.arange(len(leaves)), labels].sum() * unit
        masses, positive = _masses(statement, groups), statement.positive
        hits, selected = (
            masses[labels == positive, positive].sum(),
            masses[labels == positive].sum(),
        )
        return 1 - Fraction(2 * hits, selected + masses[:, positive].sum())
    return Fraction(math.ceil(lost / single_leaf * _DECIMALS) if single_leaf > 0 else 0, _DECIMALS)


def _share_loss(loss: str, masses: Whole, given: NDArray[np.float64]) -> Fraction:
    poll()
    shares: list[Any] = list(map(Fraction, given))
    if abs((total := sum(shares)) - 1) > TOLERANCE:
        raise Rejected("a leaf's shares do not add up to 1")
    pairs = [(mass, share) for mass, share in zip(masses, shares, strict=True) if mass]
    if loss == "log":
        return sum((m * _log(total / share) for m, share in pairs if share < total), Fraction())
    squares = sum(share**2 for share in shares)
    return sum((mass * (1 - 2 * share + squares) for mass, share in pairs), Fraction())


def tolerance_of(statement: Statement, value: Fraction | None) -> Fraction:
    """Say by how much a tree of this value may be above the bound, and yet be called optimal.

    Costs have a unit of the user's choosing, so this follows what the tree pays beyond each row's
    cheapest label. A huge cost that the tree avoids does not widen it.
    """
    costs = statement.rows.costs
    if statement.loss in DEVIANCES:
        return _TOLERANCE_OF_A_DEVIANCE
    if statement.loss == "errors":
        size = label_totals(statement).sum() * max(whole(statement.cost_matrix)[0].max(), 1)
        if size.bit_length() <= _EXACT_BITS:
            return Fraction()
    elif costs is None:
        return TOLERANCE
    widest = statement.cost_matrix.max(initial=0) if costs is None else np.ptp(costs, axis=0).max()
    paid = Fraction() if value is None else value - least_loss(statement)
    return TOLERANCE * max(paid, Fraction(min(float(widest) or 1, 1)))


def least_loss(statement: Statement) -> Fraction:
    """What needs no proof: each row has its cheapest label."""
    if statement.rows.costs is None:
        return Fraction()
    (costs, unit), weights = whole(np.min(statement.rows.costs, axis=0)), weights_of(statement)
    return weights @ costs * unit / weights.sum()


def ledger_of(
    statement: Statement, items: NDArray[Any], ratio: Fraction | None, cap: Fraction | None
) -> Ledger:
    """Put the statement's loss into whole units.

    Under f1, a tree's loss here is (FP + FN - `ratio` × (2 TP + FP + FN)) / (TP + FN).

    Under label costs, a label counts as at most `cap` dearer than its item's best.
    """
    if statement.loss == "squared_error":
        return _of_numbers(statement, items)
    if statement.loss in DEVIANCES:
        return ledger_of_rates(statement, items)
    if statement.loss in ("brier", "log"):
        return _of_shares(statement.loss, _masses(statement, items))
    if ratio is None:
        return _of_labels(*_label_costs(statement, items), cap)
    masses, (part, of) = _masses(statement, items), ratio.as_integer_ratio()
    positives = masses[:, statement.positive]
    selected = (of - part) * (masses.sum(axis=1) - positives) - 2 * part * positives
    costs = np.column_stack([(of - part) * positives, selected])
    return _of_labels(costs, Fraction(1, of * positives.sum()))


def _surplus(numbers: Whole, bits: int = BITS) -> int:
    """The bits to drop, so that any sum of these has only so many."""
    return max(0, int(abs(numbers).sum()).bit_length() - bits)


def _of_labels(costs: Whole, unit: Fraction, cap: Fraction | None = None) -> Ledger:
    """Give the ledger of a loss by label costs.

    An item weighs what its worst label loses beyond its best. A label gains what it saves.
    """
    least = costs.min(axis=1)
    regrets = costs - least[:, None]
    if cap is not None:  # A bound on lowered costs still holds, and has more bits for the rest.
        regrets = np.minimum(regrets, math.ceil(cap / unit))
    step = math.gcd(*set(regrets.ravel())) or 1
    regrets //= step
    dropped = _surplus(regrets.max(axis=1), min(BITS, 52 - costs.shape[1].bit_length()))
    regrets >>= dropped
    weights, lattice = regrets.max(axis=1), step * unit
    gains, own = weights[:, None] - regrets, weights.astype(np.float64)
    rest = lattice * 2**dropped, least.sum() * unit, lattice
    return Ledger("greatest", gains, weights, own, 1, 0, *rest)


def _of_shares(loss: str, masses: Whole) -> Ledger:
    """Give the ledger of a loss on the shares of the labels.

    Less weight never loses more. Under brier a leaf loses its weight less its gain.
    """
    single_leaf, dropped = _single_leaf(loss, masses.sum(axis=0)), _surplus(masses)
    masses, unit = masses >> dropped, 2**dropped / single_leaf if single_leaf else Fraction()
    weights = masses.sum(axis=1)
    if loss == "brier":
        return _of_squares(masses, weights, weights.sum(), unit)
    labels, weight = masses.shape[1], float(weights.sum())
    scale = 2.0 ** (BITS - math.frexp(weight * math.log(labels + 1))[1])
    shares, sizes = masses.astype(np.float64), weights.astype(np.float64)
    gains = (shares * np.log(np.maximum(shares, 1) / np.maximum(sizes, 1)[:, None])).sum(axis=1)
    # A logarithm, a product and a sum each err by at most a unit in the last of 53 bits.
    error = scale * (labels + 8) * 2.0**-51
    own = np.ceil(scale * gains + error * (sizes - gains) * (shares.max(axis=1) < sizes)) / scale
    margin = error * weight * math.log(weight + 2)
    return Ledger("entropy", masses, weights, own, scale, margin, unit, -Fraction(own.sum()) * unit)


def _of_numbers(statement: Statement, items: NDArray[Any]) -> Ledger:
    """Give the ledger of squared error.

    A leaf loses the sum of its squares less its gain.

    A tree's gain is the squared length of a projection of z, the items' sums over the roots of
    their weights. Rounding moves z by a length e, and so a gain by at most 2 e |z| + e².
    """
    y, weights = whole(statement.numbers)[0], weights_of(statement)
    y = y - weights @ y // weights.sum()
    single_leaf = weights @ y**2 - Fraction((weights @ y) ** 2, weights.sum())
    dropped = _surplus(weights)
    unit = 2**dropped / single_leaf if single_leaf else Fraction()
    weights, size = weights >> dropped, items.max() + 1
    sums, masses = summed(weights * y, items, size), summed(weights, items, size)
    step = 1 << _surplus(sums)
    rounded, divisors = (sums + step // 2) // step, np.maximum(masses, 1)
    moved = (
        ((sums - step * rounded) ** 2 << 128) // divisors + (step > 1)
    ).sum()  # e², times 2^128
    length = ((step * rounded) ** 2 // divisors + 1).sum() << 128
    doubt = Fraction(2 * math.isqrt(moved * length) + 2 * (moved > 0) + moved, 2**128)
    squares = (weights @ y**2 - doubt) / step**2
    return _of_squares(rounded[:, None], masses, squares, unit * step**2)


def _of_squares(targets: Whole, weights: Whole, constant: Any, unit: Fraction) -> Ledger:
    squares, divisors = (targets**2).sum(axis=1), np.maximum(weights, 1)
    scale = Fraction(2) ** (BITS - math.frexp(max((squares / divisors).sum(), constant))[1])
    own = -(-squares * scale.numerator // (divisors * scale.denominator))
    floor, margin = (constant - own.sum() / scale) * unit, (targets.shape[1] + 8) / 2
    own = own.astype(np.float64) / float(scale)
    return Ledger("squares", targets, weights, own, float(scale), margin, unit, floor)
