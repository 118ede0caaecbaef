"""The teacher: a seeded ensemble whose predictions stand in for a table's noisy targets.

An exact search fits noise exactly. Against smooth predictions, its exactness is a gain.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from exactree.evaluation.ensemble import Ensemble, Reals
from exactree.polling import polling
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.solver.fit.validation.samples import Sample, folds_of, load_scikit_learn, matrix_of
from exactree.solver.runtime.run import Run

# Predictions are rounded to this part of their range, so that every machine has the same ones.
_STEPS = 2**16
_BATCH = 20_000  # rows
_RANGES = 16


class Teacher:
    """It learns from the table's `sample`, whose rows are dealt into `folds`.

    It depends on the table, its weights and the kind of target, and on no limit on the tree.
    Its predictions are in the form of `Training.taught`.
    """

    def __init__(self, training: Training, options: LearnOptions, run: Run) -> None:
        load_scikit_learn(run)
        self._training, self._options, self._run = training, options, run
        self.sample = Sample.of(training)
        rows = self.sample.training
        self.folds, self._matrix = folds_of(rows), matrix_of(rows, options)
        values, weights = self._matrix.values(rows.data), rows.own_weights
        with polling(run.poll):
            if rows.row_costs is not None:  # It learns what each label costs beyond the first.
                lessons = (rows.row_costs[:, 1:] - rows.row_costs[:, :1]).T
                self._models = [Ensemble(values, each, weights, self.folds) for each in lessons]
            elif rows.labels is not None:
                self._models = [
                    Ensemble(values, rows.target, weights, self.folds, len(rows.labels))
                ]
            else:
                amounts, exposures = options.loss_kind.observed(rows)
                rates = np.divide(amounts, exposures, np.zeros(len(amounts)), where=exposures > 0)
                self._models = [Ensemble(values, rates, weights * exposures, self.folds)]
        self._by_fold = np.concatenate([model.by_fold for model in self._models], axis=2)

    def of_fold(self, fold: int) -> Reals:
        """Give what one fold's ensemble predicts, for every row of the sample."""
        return self._finished(self._by_fold[fold], self.sample.training)

    def of_held_out_rows(self) -> Reals:
        """For each row of the sample, give the prediction of the fold that held it out."""
        said = self._by_fold[self.folds, np.arange(len(self.folds))]
        return self._finished(said, self.sample.training)

    def of_the_sample(self) -> Reals:
        return self._finished(self._by_fold.mean(axis=0), self.sample.training)

    def of_all_rows(self) -> Reals:
        training, parts = self._training, []
        if self.sample.is_whole:
            return self.of_the_sample()
        with polling(self._run.poll):
            for first in range(0, training.data.height, _BATCH):
                rows = training.take(np.arange(first, min(first + _BATCH, training.data.height)))
                values = self._matrix.values(rows.data)
                parts.append(np.hstack([model.predict(values) for model in self._models]))
        return self._finished(np.concatenate(parts), training)

    def _finished(self, said: Reals, rows: Training) -> Reals:
        if rows.row_costs is not None:
            level = np.average(rows.row_costs[:, 0], weights=rows.own_weights)
            return _rounded(level + np.column_stack([np.zeros(len(said)), said]))
        if rows.labels is None:
            return _rounded(said[:, 0]) * self._options.loss_kind.observed(rows)[1]
        steps = np.rint(said * _STEPS)
        steps[np.arange(len(steps)), steps.argmax(axis=1)] += _STEPS - steps.sum(axis=1)
        return steps / _STEPS


def _rounded(numbers: Reals) -> Any:
    """Round each distance from the least number to single precision."""
    least, span = numbers.min(), np.ptp(numbers) or 1.0
    return least + ((numbers - least) / span).astype(np.float32).astype(np.float64) * span


def held_out_loss(teacher: Teacher, options: LearnOptions) -> float:
    """Give the teacher's own loss on rows that it has not seen, as the objective's first term.

    Rows with like predictions are taken as one leaf, since only a leaf's loss is defined. That
    flatters the teacher a little.
    """
    rows, said = teacher.sample.training, teacher.of_held_out_rows()
    if rows.row_costs is not None:
        keys = said.argmin(axis=1)
    elif said.ndim == 1:
        keys = _ranges(said / np.maximum(options.loss_kind.observed(rows)[1], 1e-300))
    else:
        keys = said.argmax(axis=1) * _RANGES + _ranges(said.max(axis=1))
    merged = np.unique(keys, return_inverse=True)[1]
    counts = np.bincount(merged)
    leaves = MergedRows(rows, (), np.empty((len(counts), 0)), counts, merged, None)
    loss, everyone = options.loss_kind.of(leaves, Fraction(0)), np.arange(len(counts))
    return float(
        loss.value(everyone, np.array([loss.best_leaf(np.array([at]))[0] for at in everyone]))
    )


def _ranges(numbers: Reals) -> Any:
    return np.searchsorted(np.quantile(numbers, np.arange(1, _RANGES) / _RANGES), numbers)
