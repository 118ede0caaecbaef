"""Recounts each loss from a finished tree's own predictions on the raw rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.check.answers.fitted import RawRows, Score
from exactree.model.tree import Tree

# A held-out row that its leaf thought impossible costs much, yet not infinity.
_LEAST_SHARE = 1e-15
_SUM_ERROR = 1e-13  # of a long sum in float64, as a share of its terms


def recount(loss: str, tree: Tree, rows: RawRows) -> Score:
    return _RECOUNTS[loss](tree, rows)


def _errors(tree: Tree, rows: RawRows) -> Score:
    said, errors, total = rows.positions(rows.predictions(tree)), 0.0, 0.0
    for truth, weights in rows.labelled():
        errors += float(weights @ rows.cost_matrix[truth, said])
        total += float(weights.sum())
    return Score(errors, total, _SUM_ERROR * errors / (total or 1))


def _row_costs(tree: Tree, rows: RawRows) -> Score:
    costs: Any = rows.row_costs
    paid, weights = (
        costs[np.arange(len(costs)), rows.positions(rows.predictions(tree))],
        rows.weights,
    )
    total = float(weights.sum())
    return Score(
        float(weights @ paid), total, _SUM_ERROR * float(weights @ abs(paid)) / (total or 1)
    )


def _f1(tree: Tree, rows: RawRows) -> Score:
    picked, errors, hits = rows.positions(rows.predictions(tree)) == rows.positive, 0.0, 0.0
    for truth, weights in rows.labelled():
        errors += float(weights @ ((truth == rows.positive) != picked))
        hits += float(weights @ ((truth == rows.positive) & picked))
    return Score(errors, 2 * hits + errors)


def _label_totals(rows: RawRows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Give each label's weight, and that of all the others."""
    size = len(rows.class_weight)
    totals = np.sum([np.bincount(truth, w, size) for truth, w in rows.labelled()], axis=0)
    return totals, np.array([np.delete(totals, at).sum() for at in range(size)])


def _brier(tree: Tree, rows: RawRows) -> Score:
    shares, reached, errors = rows.shares(tree), rows.reached(tree), 0.0
    losses = np.empty(shares.shape)  # of a row in each leaf, by its label
    for label, certain in enumerate(np.eye(shares.shape[1])):
        losses[:, label] = ((shares - certain) ** 2).sum(axis=1)
    for truth, weights in rows.labelled():
        errors += float(weights @ losses[reached, truth])
    totals, others = _label_totals(rows)
    return Score(errors, float(totals @ (others / (totals.sum() or 1))))


def _log(tree: Tree, rows: RawRows) -> Score:
    shares, reached, errors = rows.shares(tree), rows.reached(tree), 0.0
    for truth, weights in rows.labelled():
        given = shares[reached, truth]
        errors -= float(weights @ np.log(np.where(given > 0, given, _LEAST_SHARE)))
    totals, others = _label_totals(rows)
    single_leaf = float(totals[totals > 0] @ np.log1p(others[totals > 0] / totals[totals > 0]))
    return Score(errors + 0.0, single_leaf, 1e-15 * float(totals.sum()) / (single_leaf or np.inf))


def _squared_error(tree: Tree, rows: RawRows) -> Score:
    if not (counts := rows.weights > 0).any():
        return Score(0.0, 0.0)
    y, said, weights = rows.numbers[counts], rows.predictions(tree)[counts], rows.weights[counts]
    shifted = y - y[weights.argmax()]  # a constant target then has no error at all
    spread = shifted - np.average(shifted, weights=weights)
    # Squares of tiny targets would vanish, so those are measured in a power of two.
    largest = float(np.abs(spread).max())
    unit = 2.0 ** np.frexp(largest)[1] if largest < 1e-50 else 1.0
    errors, total, rounding = (
        float(weights @ (gaps / unit) ** 2) for gaps in (y - said, spread, np.spacing(said))
    )
    return Score(errors, total, rounding / (total or 1), unit * unit)


def _poisson(tree: Tree, rows: RawRows) -> Score:
    exposures = rows.sides.get("exposure", np.ones(len(rows.y)))
    return poisson_score(rows.numbers, exposures, rows.predictions(tree), rows.weights)


def _gamma(tree: Tree, rows: RawRows) -> Score:
    y, weights = rows.numbers, rows.weights
    return poisson_score(np.ones(len(y)), y, 1 / rows.predictions(tree), weights)


def _survival(tree: Tree, rows: RawRows) -> Score:
    durations, events, weights = rows.y.astype(np.float64), rows.sides["event"], rows.weights
    order = np.argsort(durations)
    times, ended = durations[order], (weights * events)[order]
    still_there = np.cumsum(weights[order][::-1])[::-1][np.searchsorted(times, times)]
    steps = np.divide(ended, still_there, np.zeros(len(order)), where=still_there > 0)
    hazards = np.empty(len(order))
    hazards[order] = np.cumsum(steps)[np.searchsorted(times, times, "right") - 1]
    counts = events if rows.taught is None else rows.taught
    return poisson_score(counts, hazards, rows.predictions(tree), weights)


def poisson_score(counts: Any, exposures: Any, rates: Any, weights: Any) -> Score:
    """Give the deviance of these rates, and that of one rate for all rows."""
    common = float(weights @ counts) / (float(weights @ exposures) or 1)

    def deviance(expected: NDArray[np.float64]) -> float:
        expected = np.where(expected > 0, expected, _LEAST_SHARE * counts)
        ratios = np.divide(counts, expected, out=np.ones(len(counts)), where=counts > 0)
        return 2 * float(weights @ np.maximum(counts * np.log(ratios) - counts + expected, 0))

    total, rounding = deviance(common * exposures), _SUM_ERROR * float(weights @ counts)
    if total <= 2 * rounding:  # every row has the same rate, but for rounding
        return Score(deviance(rates * exposures), 0.0)
    return Score(deviance(rates * exposures), total, rounding / 100 / total)


_RECOUNTS: dict[str, Callable[[Tree, RawRows], Score]] = {
    "errors": _errors,
    "cost_columns": _row_costs,
    "f1": _f1,
    "brier": _brier,
    "log": _log,
    "squared_error": _squared_error,
    "poisson": _poisson,
    "gamma": _gamma,
    "survival": _survival,
}
