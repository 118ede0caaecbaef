"""The losses poisson, gamma and survival, in exact numbers.

Each row has an *amount* and an *exposure*. At the rate r, rows with the amount A and the exposure
E lose r E - A log r, plus a constant for each row that makes its own best rate lose nothing.
"""

import decimal
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.fits.exact import (
    BITS,
    Ledger,
    Whole,
    summed,
    weights_of,
    whole,
)
from exactree.check.certificates.fits.statement import Statement
from exactree.polling import polled

_DIGITS = decimal.Context(prec=40)
_LOG_ERROR = Fraction(1, 10**34)  # for each unit of amount
_MARGIN = 8


def _per_row(statement: Statement) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give each row's amount and exposure, before its weight."""
    rows, ones = statement.rows, np.ones(statement.rows.data.height)
    amounts, exposures = statement.numbers, rows.sides.get("exposure", ones)
    if statement.loss == "gamma":
        amounts, exposures = ones, amounts
    elif statement.loss == "survival":
        # The exposure is the Nelson–Aalen hazard of all rows, as floats add it up in this order.
        weights, events = ones if rows.weights is None else rows.weights, rows.sides["event"]
        places = np.unique(np.array(rows.target), return_inverse=True)[1]
        at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
        hazards = np.bincount(places, weights * events) / np.where(at_risk > 0, at_risk, 1)
        exposures = np.cumsum(hazards)[places]
        amounts = events if statement.teacher is None else amounts
    is_counted = weights_of(statement) > 0
    if amounts.min() < 0 or not np.isfinite(exposures).all() or exposures.min() < 0:
        raise Rejected("an amount or an exposure is negative")
    if ((amounts > 0) & (exposures == 0) & is_counted).any() or not exposures[is_counted].any():
        raise Rejected("a row with an amount has no exposure")
    return amounts, exposures


def amounts_and_exposures(statement: Statement) -> tuple[Whole, Whole, Fraction]:
    """Give them for each row with its weight, and the real rate that 1 stands for among them."""
    (amounts, of_amount), (exposures, of_exposure) = map(whole, _per_row(statement))
    weights = weights_of(statement)
    return amounts * weights, exposures * weights, of_amount / of_exposure


def _log(ratio: Fraction) -> Fraction:
    return Fraction(_DIGITS.ln(_DIGITS.divide(*ratio.as_integer_ratio())))


def _gain(amounts: Whole, exposures: Whole) -> Fraction:
    """Add up A log(A / E), to within `_LOG_ERROR` for each unit of amount."""
    by_rate: dict[tuple[int, int], int] = {}
    for amount, exposure in polled(zip(amounts, exposures, strict=True)):
        if amount:
            factor = math.gcd(amount, exposure)
            rate = amount // factor, exposure // factor
            by_rate[rate] = by_rate.get(rate, 0) + amount
    with decimal.localcontext(decimal.Context(prec=60)):
        logs = (a * _DIGITS.ln(_DIGITS.divide(*rate)) for rate, a in polled(by_rate.items(), 64))
        return Fraction(sum(logs))


def _of_rows(statement: Statement) -> tuple[Fraction, Fraction, Fraction]:
    """Give the rows' own gains, what one leaf loses, and how far any such sum may be off."""
    if "deviance" not in statement.worked_out:
        amounts, exposures, _ = amounts_and_exposures(statement)
        own, totals = (
            _gain(amounts, exposures),
            (amounts.sum(keepdims=True), exposures.sum(keepdims=True)),
        )
        error = 2 * _LOG_ERROR * amounts.sum()
        statement.worked_out["deviance"] = own, own - _gain(*totals), error
    return statement.worked_out["deviance"]


def deviance_of(statement: Statement, said: Any, groups: NDArray[Any]) -> tuple[Fraction, Fraction]:
    """Give at least what leaves that say these numbers lose, and at most what one leaf does."""
    amounts, exposures, unit = amounts_and_exposures(statement)
    own, single_leaf, error = _of_rows(statement)
    lost = own - amounts.sum() + error
    sums = (summed(each, groups, len(said)) for each in (amounts, exposures))
    for number, amount, exposure in polled(zip(said, *sums, strict=True), 16):
        if number < 0 or (number == 0 and (amount or statement.loss == "gamma")):
            raise Rejected("a leaf says a number that its rows make impossible")
        rate = (1 / Fraction(number) if statement.loss == "gamma" else Fraction(number)) / unit
        lost += rate * exposure - (amount and amount * _log(rate))
    return lost, single_leaf - error


class _Rounded(NamedTuple):
    """Numbers in units of `size`, with a total of about 2 ** 49, and each rounded up."""

    real: Whole
    size: Fraction
    rounded: Whole

    @classmethod
    def of(cls, real: Whole) -> "_Rounded":
        bits = int(real.sum()).bit_length() + 1
        return cls(real, Fraction(2) ** (bits - BITS), -((-real << BITS) >> bits))

    @property
    def raised(self) -> Fraction:
        return self.rounded.sum() - self.real.sum() / self.size


def _doubt(amounts: _Rounded, exposures: _Rounded) -> Fraction:
    """Bound what rounding takes from a tree's gain. A unit of exposure takes at most the highest
    rate, and one of amount at most 1 + the widest logarithm of a rate."""
    if not (has_amount := amounts.real > 0).any():
        return Fraction()
    above, below = exposures.size.as_integer_ratio()
    rates = amounts.rounded[has_amount] * above // (exposures.real[has_amount] * below)
    highest = int(rates.max()) + 1
    least = amounts.real[has_amount].min() / amounts.size / 2**BITS
    widest = max(_log(Fraction(highest)), -_log(least))
    return exposures.raised * highest + amounts.raised * (2 + widest)


def ledger_of_rates(statement: Statement, items: NDArray[Any]) -> Ledger:
    """Give the ledger of a deviance. A leaf gains A log(A / E)."""
    of_rows, single_leaf, error = _of_rows(statement)
    amounts, exposures = (
        _Rounded.of(summed(each, items, items.max() + 1))
        for each in amounts_and_exposures(statement)[:2]
    )
    a, e = amounts.rounded.astype(np.float64), exposures.rounded.astype(np.float64)
    gains = a * np.log(np.maximum(a, 1) / np.maximum(e, 1))
    scale = 2.0 ** (BITS - math.frexp(np.abs(gains).sum() + a.sum() + e.sum())[1])
    own = np.ceil(scale * (gains + (np.abs(gains) + a) * 2.0**-50)) / scale
    # In the new units every rate has another factor, which adds this to the rows' own gains.
    of_rows += amounts.real.sum() * _log(exposures.size / amounts.size) - 2 * error
    unit = amounts.size / (single_leaf + error) if single_leaf > error else Fraction()
    floor = (of_rows / amounts.size - Fraction(own.sum()) - _doubt(amounts, exposures)) * unit
    targets = amounts.rounded[:, None]
    return Ledger("rate", targets, exposures.rounded, own, scale, _MARGIN, unit, floor)
