"""A seeded blend of a booster, extra trees and a linear model, fitted once for every fold.

Each fold's members learn from the rows that it keeps, and the held-out rows decide the blend. It is
the teacher of a fit, and gives a policy its models of the outcome and of the arm received.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.polling import poll

Reals = NDArray[np.float64]

_ROUNDS, _TREES = 60, 24  # of the booster and of extra trees, in each fold
_MOST_TRIED = 24  # columns, at a node of an extra tree
_MOST_BOOSTED_LABELS = 8  # a booster grows a tree for each label in each round
_EVEN_SHARE = 0.4  # of the blend, which all members get alike, as held-out rows are noisy too
_LEAST_ROWS, _FEW_ROWS = 10, 2000
_LEAST_WORTH = 0.1
_MOST_STRETCH = 1.5
_POWERS, _SHIFTING_ROUNDS, _LEAST_SHARE = (1, 1.1, 1.2, 1.35, 1.5, 1.7, 2), 12, 1e-6
_RANGES = 10  # of a number, of which each fold gets its share


def fold_count(weights: Reals, labels: NDArray[Any] | None = None) -> int:
    """Say into how many folds rows are dealt. With 1, there are too few to hold any out."""
    if (rows := np.count_nonzero(weights)) < _LEAST_ROWS:
        return 1
    worth = 1.0 if labels is None else _worth_of_a_row(labels, weights)
    return 5 if rows * worth < _FEW_ROWS else 3


def deal(target: NDArray[Any], weights: Reals, folds: int, seed: int = 0) -> NDArray[np.intp]:
    """Give each row's fold. Every fold gets its share of each label, or each range of numbers.

    With one fold, every row gets -1, and none is held out.
    """
    from sklearn.model_selection import KFold, StratifiedKFold

    dealt, strata = np.full(len(target), -1), target
    if folds == 1:
        return dealt
    if target.dtype.kind == "f":
        strata = np.searchsorted(np.quantile(target, np.arange(1, _RANGES) / _RANGES), target)
    strata = np.where(weights > 0, strata + 1, 0)
    # scikit-learn stratifies only where some stratum has a row for every fold.
    kind = StratifiedKFold if np.bincount(strata).max() >= folds else KFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = kind(folds, shuffle=True, random_state=seed).split(dealt, strata)
        for fold, (_, held) in enumerate(splits):
            dealt[held] = fold
    return dealt


class Ensemble:
    """It learns a number, or with `labels` a label's position, from the rows that have weight.

    `by_fold[fold, row, label]` is what each fold's blend predicts, with one label for a number.
    A `doubting` one may fall back on a constant, and follows the held-out rows alone.
    """

    def __init__(
        self,
        values: Any,
        target: NDArray[Any],
        weights: Reals,
        folds: NDArray[np.intp],
        labels: int = 0,
        doubting: bool = False,
    ) -> None:
        self._labels, self._folds, self._doubting = labels, folds, doubting
        self._low, self._span = 0.0, 1.0
        if not labels:  # a number is scaled to lie between 0 and 1
            self._low, self._span = target[weights > 0].min(), np.ptp(target[weights > 0]) or 1.0
            target = (target - self._low) / self._span
        weights = weights / weights[weights > 0].mean()
        self._members = []
        for fold in range(max(folds.max(), 0) + 1):
            kept = (folds != fold) & (weights > 0)
            self._members.append(
                list(self._fitted(values[kept], target[kept], weights[kept], fold))
            )
        said = self._of_each(values)
        self._blend = self._best_blend(said, target, weights)
        self._mean, self._stretch = 0.0, 1.0
        self._shifts = np.zeros(labels)
        if not doubting and folds.min() >= 0:
            held_out = np.tensordot(said[folds, :, np.arange(len(folds))], self._blend, (1, 0))
            if labels:
                self._calibrate_shares(held_out, target, weights)
            else:
                self._calibrate(held_out[:, 0], target, weights)
        self.by_fold = self._blended(said)

    @property
    def held_out(self) -> Reals:
        """[row, label]: for each row, the prediction of the blend that did not learn from it."""
        return self.by_fold[self._folds, np.arange(len(self._folds))]

    def predict(self, values: Any) -> Reals:
        """Give [row, label], as the mean over the folds."""
        return self._blended(self._of_each(values)).mean(axis=0)

    def _fitted(self, values: Any, target: Any, weights: Reals, seed: int) -> Iterator[Any]:
        from threadpoolctl import threadpool_limits

        constant = _constant(target, weights, not self._labels)
        if self._doubting:
            yield constant
        worth = _worth_of_a_row(target, weights) if self._labels else 1.0
        for model in _members(len(values), values.shape[1], worth, self._labels, seed):
            poll()
            if not (values.size and np.ptp(target)):
                yield constant
                continue
            # A column with no value at all is an error to the booster.
            values[:, np.isnan(values).all(axis=0)] = 0
            # More threads would add numbers in another order, and so give other predictions.
            with threadpool_limits(1), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                model.fit(values, target, sample_weight=weights if np.ptp(weights) else None)
            yield model

    def _of_each(self, values: Any) -> Reals:
        """Give [fold, member, row, label]."""
        from threadpoolctl import threadpool_limits

        shape = len(self._members), len(self._members[0]), len(values), self._labels or 1
        said = np.zeros(shape)
        with threadpool_limits(1):
            for fold, member in np.ndindex(shape[:2]):
                poll()
                model, own = self._members[fold][member], said[fold, member]
                if self._labels:
                    own[:, model.classes_] = model.predict_proba(values)
                else:
                    own[:, 0] = np.clip(model.predict(values), 0, 1)
        return said

    def _blended(self, said: Reals) -> Reals:
        blended = np.tensordot(said, self._blend, (1, 0))
        if self._stretch != 1 and self._labels:
            blended = _sharpened(blended, self._stretch, self._shifts)
        elif self._stretch != 1:
            stretched = self._mean + self._stretch * (blended - self._mean)
            # It goes at most halfway to either end, so that a rate stays above 0.
            blended = np.clip(stretched, blended / 2, (blended + 1) / 2)
        return self._low + self._span * blended

    def _calibrate(self, held_out: Reals, target: Reals, weights: Reals) -> None:
        """Find how far to stretch the numbers about their mean, which a blend draws them to."""
        self._mean = float(np.average(target, weights=weights))
        said = held_out - np.average(held_out, weights=weights)
        if (spread := weights @ said**2) > 0:
            slope = weights @ (said * (target - self._mean)) / spread
            self._stretch = round(float(np.clip(slope, 1 / _MOST_STRETCH, _MOST_STRETCH)), 2)

    def _calibrate_shares(self, held_out: Reals, target: Any, weights: Reals) -> None:
        """Find the power of the shares that suits the held-out rows best, from 1 up.

        Smooth members understate the highest risks. Each label's mean share stays as it was.
        """
        means, rows = np.average(held_out, 0, weights), np.arange(len(target))
        least = np.inf
        for power in _POWERS:
            shifts = np.zeros(self._labels)
            for _ in range(_SHIFTING_ROUNDS):
                shares = _sharpened(held_out, power, shifts)
                shifts += np.log((means + _LEAST_SHARE) / np.average(shares, 0, weights))
            loss = -weights @ np.log(_sharpened(held_out, power, shifts)[rows, target])
            if loss >= least:
                break
            least, self._stretch, self._shifts = loss, power, np.round(shifts, 3)

    def _best_blend(self, said: Reals, target: Any, weights: Reals) -> Reals:
        """Weigh the members by least squares on the held-out rows."""
        from scipy.optimize import nnls

        even, rows = np.full(said.shape[1], 1 / said.shape[1]), np.arange(len(target))
        if self._folds.min() < 0:
            return np.eye(len(even))[0] if self._doubting else even
        errors = said[self._folds, :, rows]  # [row, member, label]
        if self._labels:
            errors[rows, :, target] -= 1
        else:
            errors[:, :, 0] -= target[:, None]
        errors = (
            (errors * np.sqrt(weights)[:, None, None]).transpose(0, 2, 1).reshape(-1, len(even))
        )
        # The last row asks that the weights add up to 1. Its size only scales them all.
        size = float(np.linalg.norm(errors)) or 1.0
        wanted = np.append(np.zeros(len(errors)), size)
        best = nnls(np.vstack([errors, np.full(len(even), size)]), wanted)[0]
        shared = 0 if self._doubting else _EVEN_SHARE
        blend = np.round((1 - shared) * best / best.sum() + shared * even, 2)
        return blend / blend.sum()


def _sharpened(shares: Reals, power: float, shifts: Reals) -> Reals:
    scores = (shares + _LEAST_SHARE) ** power * np.exp(shifts)
    return scores / scores.sum(axis=-1, keepdims=True)


def _worth_of_a_row(labels: NDArray[Any], weights: Reals) -> float:
    """Give the bits that a row's label holds, up to 1. They are few where a label is rare."""
    shares = np.bincount(labels, weights) / weights.sum()
    return float(np.clip(-shares[shares > 0] @ np.log2(shares[shares > 0]), _LEAST_WORTH, 1))


def _members(height: int, columns: int, worth: float, labels: int, seed: int) -> Iterator[Any]:
    """Give the unfitted members. The more their rows tell, the more closely they may follow."""
    from sklearn import ensemble, linear_model

    rows = height * worth
    boosting = {
        "learning_rate": float(np.clip(0.15 * (rows / 10_000) ** 0.3, 0.05, 0.2)),
        "max_iter": _ROUNDS,
        "max_leaf_nodes": int(np.clip(rows**0.33, 4, 24)),
        "min_samples_leaf": int(np.clip(rows / 50, 2, 20) / worth**0.5),
        "l2_regularization": 1.0,
        "max_features": 0.5,
        "early_stopping": False,
        "random_state": seed,
    }
    extra = {
        "n_estimators": _TREES,
        "min_samples_leaf": int(np.clip(rows**0.5 / 10, 2, 20) / worth**0.5),
        "max_features": min(max(round(0.4 * columns), 1), _MOST_TRIED),
        "random_state": seed,
    }
    if not labels:
        yield ensemble.HistGradientBoostingRegressor(**boosting)
        yield ensemble.ExtraTreesRegressor(**extra)
        yield _Standardised(linear_model.Ridge(alpha=10))
        return
    if labels <= _MOST_BOOSTED_LABELS:
        yield ensemble.HistGradientBoostingClassifier(**boosting)
        yield _Standardised(linear_model.LogisticRegression(C=0.05, max_iter=60))
    yield ensemble.ExtraTreesClassifier(**extra)


def _constant(target: Any, weights: Reals, is_regression: bool) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    if not len(target):
        target, weights = np.zeros(1, target.dtype), np.ones(1)
    return (DummyRegressor if is_regression else DummyClassifier)().fit(target, target, weights)


class _Standardised:
    """A linear model on standard scores, with gaps at the mean and far values drawn in."""

    _FARTHEST = 4

    def __init__(self, model: Any) -> None:
        self._model = model

    def fit(self, values: Any, target: Any, sample_weight: Any) -> None:
        from sklearn.preprocessing import StandardScaler

        self._scaler = StandardScaler().fit(values)
        self._model.fit(self._scores(values), target, sample_weight=sample_weight)
        self.classes_ = getattr(self._model, "classes_", None)

    def predict(self, values: Any) -> Any:
        return self._model.predict(self._scores(values))

    def predict_proba(self, values: Any) -> Any:
        return self._model.predict_proba(self._scores(values))

    def _scores(self, values: Any) -> Reals:
        scores = np.nan_to_num(self._scaler.transform(values).astype(np.float64))
        return np.clip(scores, -self._FARTHEST, self._FARTHEST)
