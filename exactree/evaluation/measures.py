"""Measures of predictions, on plain arrays, each with its 95% interval.

`truth` and `said` hold positions among the labels, and `shares` is [row, label]. The intervals
take the rows for an independent sample that the model has not seen.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.problem.results import Bin

Array = NDArray[Any]
_BINS = 10
_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Measured(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(truth: Array, said: Array) -> Measured:
    return wilson(float((truth == said).mean()), len(truth))


def balanced_accuracy(truth: Array, said: Array) -> Measured:
    """The mean, over the labels that occur, of the share of their rows that get them."""
    rows = np.bincount(truth)
    hits, rows = np.bincount(truth, truth == said)[rows > 0], rows[rows > 0]
    recalls = hits / rows
    variance = float((recalls * (1 - recalls) / rows).sum()) / len(rows) ** 2
    return _share(float(recalls.mean()), variance, int(rows.min()))


def auc(truth: Array, shares: Array) -> Measured | None:
    """The chance that a row with a label gets a higher share of it than a row without.

    It is the mean over the labels that occur, and None if only one does. The variance is from
    each row's mean rank among the other side (DeLong, DeLong and Clarke-Pearson 1988).
    """
    rows = np.bincount(truth)
    if len(present := np.flatnonzero(rows)) < 2:
        return None
    areas, influence = [], np.zeros(len(truth))
    for label in present[-1:] if shares.shape[1] == 2 else present:
        has = truth == label
        _, ranks = np.unique(shares[:, label], return_inverse=True)
        beats, beaten = _share_below(ranks, ~has)[has], 1 - _share_below(ranks, has)[~has]
        areas.append(float(beats.mean()))
        influence[has] += (beats - areas[-1]) / len(beats)
        influence[~has] += (beaten - areas[-1]) / len(beaten)
    variance = float(influence @ influence) / len(areas) ** 2
    return _share(sum(areas) / len(areas), variance, int(rows[present].min()))


def brier(truth: Array, shares: Array) -> Measured:
    """The mean squared error of the shares: of one label's if there are two, else summed."""
    errors = (shares**2).sum(axis=1) - 2 * shares[np.arange(len(truth)), truth] + 1
    worst = 1 if shares.shape[1] == 2 else 2
    errors = errors.clip(0) / 2
    found = _share(float(errors.mean()), float(errors.var()) / len(errors), len(errors))
    return Measured(*(worst * number for number in found))


def calibration(truth: Array, shares: Array, positive: int) -> list[Bin]:
    has, share = truth == positive, shares[:, positive]
    bins = np.clip(share * _BINS, 0, _BINS - 1).astype(np.intp)
    sums = (np.bincount(bins, values).tolist() for values in (None, share, has))
    return [
        Bin(rows=n, predicted=p / n, observed=o / n) for n, p, o in zip(*sums, strict=True) if n
    ]


def mae(target: Array, said: Array) -> Measured:
    errors = np.abs(target - said)
    unit = float(errors.max()) or 1.0
    mean, margin = float(errors.mean()), unit * _margin(errors / unit)
    return Measured(mean, max(0.0, mean - margin), mean + margin)


def r2(target: Array, said: Array) -> Measured | None:
    """None if the target is constant. The interval is by the delta method."""
    if target.min() == target.max():
        return None
    spread = target - target.mean()
    unit = max(np.abs(spread).max(), np.abs(target - said).max())
    errors, squares = ((target - said) / unit) ** 2, (spread / unit) ** 2
    if (total := float(squares.mean())) < 1e-100:  # the ratio would be beyond all meaning
        return None
    ratio = float(errors.mean()) / total
    margin = _margin(errors - ratio * squares) / total
    return Measured(1 - ratio, 1 - ratio - margin, min(1.0, 1 - ratio + margin))


def _share_below(ranks: Array, among: Array) -> Array:
    """For each row, the share of those rows that rank lower. A tie counts as half."""
    counts = np.bincount(ranks, among)
    return ((np.cumsum(counts) - counts / 2) / counts.sum())[ranks]


def _margin(terms: Array) -> float:
    return _Z * math.sqrt(float(terms.var()) / max(1, len(terms) - 1))


def _share(value: float, variance: float, fewest_rows: int) -> Measured:
    """As for a proportion of as many rows as would give this variance.

    Rows that show no variance, as under a perfect score, count as `fewest_rows`.
    """
    has_variance = variance > 1e-20 and 0 < value < 1
    return wilson(value, value * (1 - value) / variance if has_variance else fewest_rows)


def wilson(share: float, rows: float) -> Measured:
    """Wilson's (1927) score interval, which stays within 0 and 1."""
    pull = _Z**2 / rows
    middle = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * max(0.0, share * (1 - share)) + pull**2 / 4) / (1 + pull)
    return Measured(
        share, min(share, max(0.0, middle - margin)), max(share, min(1.0, middle + margin))
    )
