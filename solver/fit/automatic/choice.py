"""Settles every option that the caller left open, in three steps: reading, tests, size."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from exactree.model.table import as_table
from exactree.problem.fit.options import WHOLE_TREE_RULES, FitOptions
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.restrictions.top import Top
from exactree.problem.fit.results import Estimate, FitResult
from exactree.problem.fit.training import Training
from exactree.problem.options import Options
from exactree.solver.fit.answers import result_of, watching
from exactree.solver.fit.automatic.columns import reading_of
from exactree.solver.fit.automatic.shortlist import shortlist
from exactree.solver.fit.automatic.size import Validation, penalties_for
from exactree.solver.fit.preparing import read_training
from exactree.solver.fit.solving import Watch, unsolved
from exactree.solver.fit.validation.folds import load_scikit_learn
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Run, Stopped

_MOST_LEAVES = 16
_DEPTH_UNDER_RULES = 3
# Depth serves new rows better than more tests do, and few tests keep a deep proof within reach.
_DEPTH, _MANY_ROWS = 5, 10_000  # from so many rows on, a tree may be a level deeper
# The fewest rows in a leaf, as multiples of the root of all rows. Large leaves give steadier
# shares, so small ones must be clearly better on held-out rows.
_LARGE_LEAF, _SMALL_LEAF = 1.5, 0.2
_LEAST_EVENNESS = 0.1
# Choices are made on a sample of at most so many rows and cells.
_SAMPLE_ROWS, _SAMPLE_CELLS = 40_000, 2_000_000
_CHOOSING_SHARE = 0.7  # of the time, at most
_TOPIC = "chosen"
_HOW_TO_RUN = {*Options.model_fields, "engine", "threads", "certificate", "certificate_rows"}


class Choice:
    """At every moment `options` is a whole problem, so a run that is stopped has an answer."""

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, given: Mapping[str, Any], run: Run
    ) -> None:
        self._given = given = {name: value for name, value in given.items() if value is not None}
        table, self._run = as_table(X), run
        reading, self._notes = reading_of(table, y, FitOptions.of(**given), given)
        self.options = FitOptions.of(**reading)
        self.training = read_training(table, y, sample_weight, self.options, run)
        self._choose(_shape(self.training, self.options, given))
        self._sample = _sample_of(self.training)
        self._bare = _without_tests(self.training, self.options)
        self._penalties = penalties_for(self._bare)
        self._choose({"penalty": self._penalties[len(self._penalties) // 2]})
        self._estimate: Estimate | None = None

    def settle(self, progress: OnProgress | None, run: Run) -> None:
        """Choices depend on the clock, so a team's leader makes them for all, and only once."""
        team = run.team
        while team and not (posted := team.take(_TOPIC)) and not (team.leads or run.is_over()):
            time.sleep(team.turn_seconds)
        if team and posted:
            options, estimate = json.loads(posted[0])
            self._choose(options, overrules=True)
            self._estimate = estimate and Estimate(**estimate)
        else:
            with run.stage() as alone:
                alone.team = None
                self._settle_alone(progress, alone)
            if team and team.leads and not run.is_over():
                estimate = self._estimate and self._estimate.model_dump()
                team.post(_TOPIC, json.dumps([self._chosen(), estimate]).encode())
        if self._estimate is None:
            self._notes.append(
                "There were too few rows, or too little time, to test it on unseen rows."
            )

    def _chosen(self) -> dict[str, Any]:
        return self.options.model_dump(exclude=_HOW_TO_RUN, exclude_none=True)

    def _settle_alone(self, progress: OnProgress | None, run: Run) -> None:
        open_options, tests = self.options, _tests_for(self.training)
        with suppress(Stopped, MemoryError):
            self._choose(shortlist(self._sample, open_options, tests, run), overrules=True)
            with run.stage(run.seconds_left * _CHOOSING_SHARE) as stage:
                waiting = self._waiting(progress)
                load_scikit_learn(run)
                best = Validation(self._sample, open_options, tests)
                self._validate(best, 0.65, stage, waiting)
                if "min_samples_leaf" not in self._given and open_options.min_samples_leaf:
                    small = {"min_samples_leaf": _leaf_size(self.training, _SMALL_LEAF)}
                    options = open_options.model_copy(update=small | {"max_depth": best.depth})
                    other = Validation(self._sample, options, tests, rival=best)
                    self._validate(other, 0.75, stage, waiting)
                    if other.beats(best, 1):
                        small |= shortlist(self._sample, options, tests, run)
                        self._choose(small, overrules=True)
                        best = other
                self._choose({"max_depth": best.depth})
                if (penalty := best.best_penalty()) is not None:
                    self._choose({"penalty": penalty})
                    self._estimate = best.estimate(penalty, stage)

    def explained(self, result: FitResult) -> FitResult:
        chosen, tree = self._chosen(), result.tree
        if tree is not None:  # the user's rules are recorded, and not the shortlist
            rules, own = dict(tree.rules or {}), self._given.get("thresholds", ())
            if cuts := {k: v for k, v in rules.pop("thresholds", {}).items() if k in own}:
                rules["thresholds"] = cuts
            tree = replace(tree, rules=rules or None)
        facts: dict[str, Any] = {"tree": tree, "chosen": chosen, "estimate": self._estimate}
        facts |= {"notes": tuple(self._notes), "covers": _covers(chosen) or result.covers}
        return result.model_copy(update=facts)

    def _choose(self, options: dict[str, Any], overrules: bool = False) -> None:
        kept = {} if overrules else {k: v for k, v in self._given.items() if k in options}
        self.options = FitOptions.of(**self.options.model_dump() | options | kept)

    def _validate(
        self, validation: Validation, share: float, run: Run, progress: Watch | None
    ) -> None:
        """A depth that the user gave, or that follows from what they gave, is not lowered."""
        is_set = self._given.keys() & {"max_depth", "max_leaves", "top"}
        with suppress(Stopped), run.stage(run.seconds_left * share) as stage:
            validation.run(self._penalties, validation.depth if is_set else 0, stage, progress)

    def _waiting(self, progress: OnProgress | None) -> Watch | None:
        """While the folds are under way, the answer is the best single leaf."""
        leaf = replace(
            unsolved(self._bare.with_penalty(self.options.penalty or 0)), is_closed=False
        )
        leaf, options = replace(leaf, bound=leaf.problem.loss.least), self.options
        watch = watching(
            progress, self._run, lambda s: self.explained(result_of(s, options, self._run))
        )
        return watch and (lambda _: watch(leaf))


def _shape(training: Training, options: FitOptions, given: Mapping[str, Any]) -> dict[str, Any]:
    """The loss, and the limits that keep a tree readable and its leaves trustworthy."""
    height, splits = training.data.height, given.get("splits", "subset")
    depth, leaves = _DEPTH + (height >= _MANY_ROWS), _MOST_LEAVES
    if any(name in given for name in WHOLE_TREE_RULES) or not options.loss_kind.is_additive:
        depth = _DEPTH_UNDER_RULES
    least: int | None = _leaf_size(training, _LARGE_LEAF)
    if top := Top.of(options.model_copy(update={"splits": splits}), training):
        depth, least = max(depth, top.tree.depth + 1), None
        leaves = max(leaves, top.tree.leaves)
    if options.max_leaves is not None:
        depth = max(depth, min(options.max_leaves - 1, height).bit_length())
    shape = {"splits": splits, "round_thresholds": True, "max_depth": depth, "max_leaves": leaves}
    if training.labels is None:
        shape["loss"] = "squared_error"
    elif options.cost_matrix is not None or options.fairness or options.at_least or options.at_most:
        shape["loss"] = "errors"  # the one under which a leaf may take an unlikely label
    elif options.cost_columns is None:
        shape["loss"] = "log"
    if options.leaf_exponent is None and splits != "multiway":
        shape["min_samples_leaf"] = least
    return shape


def _leaf_size(training: Training, multiple: float) -> int:
    """Where one label is rare, it takes more rows to see a few of it."""
    height, evenness = training.data.height, 1.0
    if training.labels is not None:
        commonest = np.bincount(training.target).max() / height
        evenness = 1 if commonest < 0.5 else max(4 * commonest * (1 - commonest), _LEAST_EVENNESS)
    size = min(multiple * math.sqrt(min(height, _SAMPLE_ROWS) / evenness), height / 10)
    return max(1, round(size))


def _tests_for(training: Training) -> int:
    """Each is a chance to follow noise, but a number or one of many labels says more in a row."""
    is_rich = training.labels is None or len(training.labels) > 2
    return 24 if is_rich else 16 if training.data.height >= _MANY_ROWS else 14


def _sample_of(training: Training) -> Training:
    height = training.data.height
    most = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(len(training.data.columns), 1)), 2000)
    if height <= most:
        return training
    return training.take(np.sort(np.random.default_rng(0).choice(height, most, replace=False)))


def _without_tests(training: Training, options: FitOptions) -> FitProblem:
    untested: dict[str, Any] = {
        "thresholds": {name: [] for name in training.data.columns},
        "subsets": None,
    }
    return FitProblem.of(training, options.model_copy(update=untested), 0)


def _covers(chosen: Mapping[str, Any]) -> str | None:
    if not chosen.get("thresholds") and not chosen.get("subsets"):
        return None
    return "a shortlist, which the result's `chosen` gives under thresholds and subsets"
