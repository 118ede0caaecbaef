"""Weights and sums over rows as Python's integers, and the form in which the rules take a loss."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.statement import Statement
from exactree.polling import poll

Whole = NDArray[Any]  # of Python's integers
BITS = 50


class Ledger(NamedTuple):
    """A loss in the whole units that the rules work with.

    A tree loses at least `floor` + `unit` × Σ over its leaves of (their items' own - gain).

    With a `lattice`, what it loses beyond `floor` is a multiple of that.
    """

    criterion: str
    targets: Whole  # [item, column]
    weights: Whole  # [item]
    own: NDArray[np.float64]  # [item]: at least its gain in a leaf of its own
    scale: float  # a power of two, of which `own` holds whole multiples
    margin: float  # of the rules, in those multiples
    unit: Fraction
    floor: Fraction
    lattice: Fraction | None = None


def whole(numbers: NDArray[np.float64]) -> tuple[Whole, Fraction]:
    """Integers with no common factor, and what 1 stands for among them."""
    poll()
    distinct, at = np.unique(numbers, return_inverse=True)
    fractions, powers = np.frexp(distinct)
    least = int(powers.min())
    integers = np.ldexp(fractions, 53).astype(np.int64).astype(object) << (powers - least).tolist()
    factor = math.gcd(*integers) or 1
    return (integers // factor)[at.reshape(numbers.shape)], factor * Fraction(2) ** (least - 53)


def weights_of(statement: Statement, by_class: bool = True) -> Whole:
    rows = statement.rows
    weights = np.ones(rows.data.height, object) if rows.weights is None else whole(rows.weights)[0]
    if by_class and rows.labels and rows.target is not None and set(statement.class_weight) != {1}:
        common = math.lcm(*(weight.denominator for weight in statement.class_weight))
        by_label = np.array([int(weight * common) for weight in statement.class_weight], object)
        weights = weights * by_label[rows.target.astype(np.intp)]
    if not weights.any():
        raise Rejected("every row has the weight 0")
    return weights // math.gcd(*set(weights))


def summed(numbers: Whole, groups: NDArray[Any], size: int) -> Whole:
    poll()
    sums = np.zeros((size, *numbers.shape[1:]), object)
    np.add.at(sums, groups, numbers)
    return sums
