"""Measures of predictions, on plain arrays, each with its 95% interval.

`truth` and `said` hold positions among the labels. Every measure takes weights,
 none of which is 0. The intervals take the rows for an independent sample that the
model has not seen, and so a weight says how much a row matters, not how often it was seen.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactree.polling import polled
from exactree.problem.results import Bin

Array = NDArray[Any]
_BINS = 10
_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Measured(NamedTuple):
    value: float
    low: float
    high: float


class RowShares(NamedTuple):
    """Row i has the probabilities `table[kinds[i]]`. A tree's table has a line for each leaf."""

    table: Array
    kinds: Array

    @classmethod
    def joined(cls, parts: list["RowShares"]) -> "RowShares":
        starts = np.cumsum([0, *(len(part.table) for part in parts)])
        kinds = [part.kinds + start for part, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate([part.table for part in parts]), np.concatenate(kinds))

    def take(self, rows: Array) -> "RowShares":
        used, kinds = np.unique(self.kinds[rows], return_inverse=True)
        return RowShares(self.table[used], kinds)

    def of_label(self, label: int) -> Array:
        return self.table[self.kinds, label]


def rate(holds: Array, weights: Array) -> Measured | None:
    """Give the weighted share of the rows for which something holds, or None if there are none."""
    if not len(weights):
        return None
    return wilson(float(np.average(holds, weights=weights)), effective_rows(weights))


def effective_rows(weights: Array) -> float:
    """Say how many rows of equal weight would give as sure a mean (Kish 1965)."""
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights @ weights))


def mean(numbers: Array, weights: Array) -> Measured | None:
    """Give a weighted mean with Student's interval, or None with fewer than two rows."""
    from scipy.special import stdtrit

    if len(numbers) < 2 or (rows := effective_rows(weights)) < 1.5:
        return None
    unit, value = float(np.abs(numbers).max()) or 1.0, float(np.average(numbers, weights=weights))
    margin = unit * _margin(numbers / unit, weights) / _Z * float(stdtrit(rows - 1, 0.975))
    return Measured(value, value - margin, value + margin)


def balanced_accuracy(truth: Array, said: Array, weights: Array) -> Measured:
    """Give the mean, over the labels that occur, of the share of their rows that get them."""
    masses, squares = np.bincount(truth, weights), np.bincount(truth, weights**2)
    present = masses > 0
    recalls = np.bincount(truth, weights * (truth == said))[present] / masses[present]
    rows = masses[present] ** 2 / squares[present]
    variance = float((recalls * (1 - recalls) / rows).sum()) / len(rows) ** 2
    return _share(float(recalls.mean()), variance, float(rows.min()))


def auc(truth: Array, shares: RowShares, weights: Array) -> Measured | None:
    """Give the chance that a row with a label gets a higher share of it than a row without.

    It is the mean over the labels that occur, and None if only one does. The variance is from
    each row's mean rank among the other side (DeLong, DeLong and Clarke-Pearson 1988).
    """
    rows = np.bincount(truth)
    if len(present := np.flatnonzero(rows)) < 2:
        return None
    # Rows with the same label and the same shares have the same rank.
    cells, cell_of = np.unique(shares.kinds * len(rows) + truth, return_inverse=True)
    (kinds, labels), masses = np.divmod(cells, len(rows)), np.bincount(cell_of, weights)
    areas, pulls = [], np.zeros(len(cells))
    for label in present[-1:] if shares.table.shape[1] == 2 else present:
        has = labels == label
        ranks = np.unique(shares.table[:, label], return_inverse=True)[1][kinds]
        beats = _share_below(ranks, masses * ~has)[has]
        beaten = 1 - _share_below(ranks, masses * has)[~has]
        areas.append(float(np.average(beats, weights=masses[has])))
        for side, own in ((has, beats), (~has, beaten)):
            pulls[side] += (own - areas[-1]) / masses[side].sum()
    influence = pulls[cell_of] * weights
    variance = float(influence @ influence) / len(areas) ** 2
    return _share(sum(areas) / len(areas), variance, int(rows[present].min()))


def concordance(durations: Array, events: Array, risks: Array, weights: Array) -> Measured | None:
    """Give Harrell's C: the chance that, of two rows, the one whose event came first is riskier.

    Only pairs whose order is known count, and a tie in risk counts as half.
    """
    # A row that is censored at the time of an event has outlasted it.
    times = 2 * np.unique(durations, return_inverse=True)[1] + (events == 0)
    ranks, size = np.unique(risks, return_inverse=True)[1], int(times.max()) + 2
    right, pairs = np.zeros(len(times)), np.zeros(len(times))  # with each row, in either role
    for rank in polled(range(ranks.max() + 1), 1):
        own = ranks == rank
        later = (
            np.cumsum(np.bincount(times[own], weights[own], size)[::-1])[::-1][times + 1] * events
        )
        earlier = np.cumsum(np.bincount(times[own] + 1, (weights * events)[own], size))[times]
        is_riskier = (np.sign(ranks - rank) + 1) / 2
        right += later * is_riskier + earlier * (1 - is_riskier)
        pairs += later + earlier
    if not (total := float(weights @ pairs)):
        return None
    value = float(weights @ right) / total
    influence = 2 * weights * (right - value * pairs) / total
    return _share(value, float(influence @ influence), float(events.sum()))


def brier(truth: Array, shares: RowShares, weights: Array) -> Measured:
    """Give the mean squared error of the shares: of one label's if there are two, else summed."""
    table, kinds = shares
    errors = (table**2).sum(axis=1)[kinds] - 2 * table[kinds, truth] + 1
    worst, errors = 1 if table.shape[1] == 2 else 2, errors.clip(0) / 2
    value, rows = float(np.average(errors, weights=weights)), effective_rows(weights)
    variance = float(np.average((errors - value) ** 2, weights=weights)) / rows
    return Measured(*(worst * number for number in _share(value, variance, rows)))


def calibration(truth: Array, shares: RowShares, positive: int, weights: Array) -> list[Bin]:
    has, share = truth == positive, shares.of_label(positive)
    bins = np.clip(share * _BINS, 0, _BINS - 1).astype(np.intp)
    sums = (np.bincount(bins, v).tolist() for v in (None, weights, weights * share, weights * has))
    return [
        Bin(rows=n, predicted=p / w, observed=o / w) for n, w, p, o in zip(*sums, strict=True) if n
    ]


def mae(target: Array, said: Array, weights: Array) -> Measured:
    from sklearn.metrics import mean_absolute_error

    value, errors = mean_absolute_error(target, said, sample_weight=weights), np.abs(target - said)
    unit = float(errors.max()) or 1.0
    margin = unit * _margin(errors / unit, weights)
    return Measured(value, max(0.0, value - margin), value + margin)


def r2(target: Array, said: Array, weights: Array) -> Measured | None:
    """Give R², or None if the target is constant. The interval is by the delta method."""
    from sklearn.metrics import r2_score

    if target.min() == target.max():
        return None
    centre = np.average(target, weights=weights)
    unit = max(np.abs(target - centre).max(), np.abs(target - said).max())
    target, said = (target - centre) / unit, (said - centre) / unit
    if (total := float(np.average(target**2, weights=weights))) < 1e-100:
        return None  # the ratio would be beyond all meaning
    value = float(r2_score(target, said, sample_weight=weights))
    margin = _margin((target - said) ** 2 - (1 - value) * target**2, weights) / total
    return Measured(value, value - margin, min(1.0, value + margin))


def deviance(amounts: Array, expected: Array, weights: Array, power: int) -> Measured | None:
    """Give the mean Poisson deviance for the power 1, or the Gamma deviance for 2.

    It is None where it is infinite, as when a row has a count and none at all was expected.
    """
    from scipy.special import xlogy

    if ((expected <= 0) & (amounts > 0)).any() or (expected < 0).any():
        return None
    ratios = np.divide(amounts, expected, np.ones(len(amounts)), where=expected > 0)
    halves = (
        xlogy(amounts, ratios) - amounts + expected if power == 1 else ratios - 1 - np.log(ratios)
    )
    value, margin = 2 * float(np.average(halves, weights=weights)), 2 * _margin(halves, weights)
    return Measured(value, max(0.0, value - margin), value + margin)


def _share_below(ranks: Array, weights: Array) -> Array:
    """For each row, give the share of these weights that ranks lower. A tie counts as half."""
    counts = np.bincount(ranks, weights)
    return ((np.cumsum(counts) - counts / 2) / counts.sum())[ranks]


def _margin(terms: Array, weights: Array) -> float:
    """Give half the width of the interval around the weighted mean of these terms."""
    pulls = (terms - np.average(terms, weights=weights)) * weights / weights.sum()
    rows = effective_rows(weights)
    return _Z * math.sqrt(float(pulls @ pulls) * rows / max(rows - 1, 1))


def _share(value: float, variance: float, fewest_rows: float) -> Measured:
    """Give the interval of a proportion of as many rows as would have this variance.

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
