"""Chooses the penalty, and so the tree's size, by the loss on held-out rows."""

import math
from dataclasses import dataclass, field

import numpy as np

from exactree.check.answers.losses import recount
from exactree.evaluation import measures
from exactree.model.errors import InputError
from exactree.model.tree import Tree
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.results import Estimate, Scores
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.problem.results import Bin
from exactree.solver.fit.answers import raw_rows, result_of
from exactree.solver.fit.automatic.shortlist import shortlist
from exactree.solver.fit.portfolio import Portfolio, portfolio
from exactree.solver.fit.search.engine import load_kernels
from exactree.solver.fit.solving import Watch, solve
from exactree.solver.fit.validation.cart import Cart
from exactree.solver.fit.validation.folds import deal
from exactree.solver.runtime.run import Run

FOLDS = 5
# A split on noise gains about 2 ln(tests) / n of a single leaf's loss, so penalties go down from
# well above that to well below it. These are multiples of 1 / n.
_HIGHEST, _LOWEST, _STEP = 24, 2, 1.6
_FIRST_PENALTY = 0.008, 0.3  # its least and its most
_LEAST_PENALTY = 0.0002  # a leaf that gains less is not worth reading, however sure the gain
_NOISE_SHARE = 0.1  # of a standard error, within which the smaller tree is taken
_LEAST_DEPTH = 3
_SMOOTHING = 0.3
_FITS_AT_THE_LAST_PENALTY = 2 * FOLDS  # as which the time is shared out


def penalties_for(problem: FitProblem) -> list[float]:
    """From the largest down. The middle one serves where there is no time to choose."""
    weights = problem.training.weights / problem.training.weights.max()
    rows = weights.sum() ** 2 / (weights @ weights)
    first = np.clip(_HIGHEST / rows, *_FIRST_PENALTY)
    last = np.clip(_LOWEST / rows, _LEAST_PENALTY, first * _LOWEST / _HIGHEST)
    penalties = np.geomspace(first, last, round(math.log(first / last, _STEP)) + 1)
    if problem.loss.criterion == "gains" and problem.loss.is_additive:
        # These losses are not relative to a single leaf's.
        penalties *= float(problem.loss_of(problem.single_leaf) - problem.loss.least) or 1
    return [float(f"{penalty:.2g}") for penalty in penalties]


@dataclass
class _Fold:
    kept: Training
    held: Training
    options: FitOptions
    problem: FitProblem
    engines: Portfolio = field(default_factory=portfolio)
    plan: Plan | None = None
    trees: dict[float, Tree] = field(default_factory=dict)


class Validation:
    """Each fold chooses its own tests, so that its held-out rows have had no say in its trees."""

    def __init__(
        self, training: Training, options: FitOptions, tests: int, rival: "Validation | None" = None
    ) -> None:
        """With a rival, it gives up once it has got as far and is no better."""
        self._training, self._options, self._tests, self._rival = training, options, tests, rival
        self._folds: list[_Fold] = []
        self._losses: dict[float, list[float]] = {}
        self.depth = options.max_depth or 0

    def run(
        self, penalties: list[float], least_depth: int, run: Run, progress: Watch | None
    ) -> None:
        """The depth falls until the folds can be proven, since the final fit is no easier."""
        self._prepare(run)
        seconds = run.seconds_left / _FITS_AT_THE_LAST_PENALTY
        while self._folds:
            must_prove = self.depth > max(least_depth, _LEAST_DEPTH)
            if self._descend(penalties, must_prove, seconds, run, progress):
                return
            self.depth -= 1
            self._losses.clear()
            for fold in self._folds:
                fold.problem = fold.problem.with_limits(depth=self.depth)
                fold.engines, fold.plan = portfolio(), None

    def _descend(
        self,
        penalties: list[float],
        must_prove: bool,
        seconds: float,
        run: Run,
        progress: Watch | None,
    ) -> bool:
        """The cheap, large penalties go first, until smaller ones stop helping or trees are full.

        False if a proof was out of reach while they still helped.
        """
        for penalty in penalties:
            for fold in self._folds:
                with run.stage(seconds) as stage:
                    problem, starts = fold.problem.with_penalty(penalty), filter(None, [fold.plan])
                    found = solve(
                        problem, stage, fold.options.engine, starts, progress, fold.engines
                    )
                    result, fold.plan = result_of(found, fold.options, run), found.plan
                run.poll()
                if result.tree is None:
                    return True
                is_full = result.leaves == self._options.max_leaves
                if must_prove and result.status != "optimal":
                    return bool(self._losses) and (is_full or self._rounds_without_gain() > 0)
                fold.trees[penalty] = result.tree
            self._losses[penalty] = [_loss(fold, fold.trees[penalty]) for fold in self._folds]
            full = sum(f.trees[penalty].leaves == self._options.max_leaves for f in self._folds)
            if 2 * full > len(self._folds) or self._rounds_without_gain() > 1:
                break
            rival = self._rival
            if rival and penalty <= (rival.best_penalty() or 0) and not self.beats(rival, 0):
                break
        return True

    def _rounds_without_gain(self) -> int:
        """Since the last of the best penalties. Trees often stay the same for a few rounds."""
        return int(np.mean(list(self._losses.values()), axis=1)[::-1].argmin())

    def best_penalty(self) -> float | None:
        if not self._losses:
            return None
        losses = np.array(list(self._losses.values()))
        excess = losses - losses[losses.mean(axis=1).argmin()]
        noise = excess.std(axis=1) / math.sqrt(max(len(self._folds) - 1, 1))
        return list(self._losses)[int(np.argmax(excess.mean(axis=1) <= _NOISE_SHARE * noise))]

    def beats(self, rival: "Validation", standard_errors: float) -> bool:
        ours, theirs = self.best_penalty(), rival.best_penalty()
        if ours is None or theirs is None or len(self._folds) != len(rival._folds):
            return False
        gains = np.subtract(rival._losses[theirs], self._losses[ours])
        return bool(gains.mean() > standard_errors * gains.std() / math.sqrt(FOLDS - 1))

    def estimate(self, penalty: float, run: Run) -> Estimate:
        ours, theirs = [], []
        for fold in self._folds:
            tree = fold.trees[penalty]
            ours.append(_scores(fold, tree))
            theirs.append(_scores(fold, Cart(fold.kept, self._options).tree(tree.leaves)))
        rows = sum(fold.held.data.height for fold in self._folds)
        return Estimate(
            tree=_means(ours),
            cart=_means(theirs),
            folds=len(ours),
            rows=rows,
            calibration=self._calibration(penalty),
        )

    def _calibration(self, penalty: float) -> list[Bin] | None:
        training = self._training
        if training.labels is None or training.row_costs is not None:
            return None
        truth = np.concatenate([fold.held.target for fold in self._folds])
        shares = np.concatenate([raw_rows(f.held).shares(f.trees[penalty]) for f in self._folds])
        return measures.calibration(truth, shares, training.positive % len(training.labels))

    def _prepare(self, run: Run) -> None:
        training = self._training
        if np.count_nonzero(training.weights) < 2 * FOLDS:
            return
        dealt = deal(training, FOLDS, 0)
        for fold in range(FOLDS):
            kept, held = (training.take(np.flatnonzero(a)) for a in (dealt != fold, dealt == fold))
            try:
                tests = shortlist(kept, self._options, self._tests, run)
                options = FitOptions.of(**self._options.model_dump() | tests)
                problem = FitProblem.of(kept, options, 0, run.poll)
            except InputError:
                continue  # a group or the positive label has all its rows in this fold
            load_kernels(problem, run)  # or the first fit would pay for that
            self._folds.append(_Fold(kept, held, options, problem))


def _loss(fold: _Fold, tree: Tree) -> float:
    """Shares are mixed with the table's. A leaf's own are too sure, and a log loss would then
    punish even the splits that rank new rows better."""
    loss, held = fold.problem.loss, fold.held
    if loss.name == "log":
        common = np.bincount(fold.kept.target, fold.kept.weights, len(held.labels or ()))
        common = np.maximum(common / common.sum(), 1 / fold.kept.data.height)[held.target]
        shares = raw_rows(held).shares(tree)[np.arange(held.data.height), held.target]
        surprises = -np.log((1 - _SMOOTHING) * shares + _SMOOTHING * common)
        return float(surprises @ held.weights / held.weights.sum())
    score = recount(loss.name, tree, raw_rows(held))
    return score.errors / held.weights.sum() if loss.is_additive else score.share


def _scores(fold: _Fold, tree: Tree) -> dict[str, float | None]:
    held = fold.held
    said, found = raw_rows(held).predictions(tree), {}
    if held.labels is None:
        found = {"r2": measures.r2(held.target, said), "mae": measures.mae(held.target, said)}
    elif held.row_costs is None:
        shares = raw_rows(held).shares(tree)
        found["accuracy"] = measures.accuracy(held.target, raw_rows(held).positions(said))
        found["auc"] = measures.auc(held.target, shares)
        found["brier"] = measures.brier(held.target, shares)
    loss = recount(fold.problem.loss.name, tree, raw_rows(held)).share
    return {"leaves": tree.leaves, "loss": loss} | {k: v and v.value for k, v in found.items()}


def _means(folds: list[dict[str, float | None]]) -> Scores:
    known = {name: [f[name] for f in folds if f[name] is not None] for name in folds[0]}
    return Scores(**{name: float(np.mean(np.array(v))) for name, v in known.items() if v})
