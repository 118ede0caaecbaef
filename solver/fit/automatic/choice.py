"""Settles every option that the caller left open, and solves the problem that they make.

The steps are: read the table, grow a first tree, train the teacher, learn a tree, learn one in each
fold to choose its size and measure it, and prove the tree of that size. Each leaves a whole answer.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from exactree.evaluation.ensemble import fold_count
from exactree.model.table import as_table
from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.results import Estimate, FitResult
from exactree.problem.options import Options
from exactree.problem.results import StoppedBy
from exactree.solver import kernels
from exactree.solver.fit.answers import result_of, with_the_limits_asked_for
from exactree.solver.fit.automatic import limits as rates
from exactree.solver.fit.automatic.columns import reading_of
from exactree.solver.fit.automatic.defaults import (
    LEAST_ROWS_TO_SET_ASIDE,
    SET_ASIDE,
    defaults_for,
    leak_notes,
    sets_the_costs,
)
from exactree.solver.fit.automatic.estimate import estimate_of, on_the_rows_set_aside, speaks_for
from exactree.solver.fit.automatic.learner import Attempt, Learner
from exactree.solver.fit.automatic.study import Study
from exactree.solver.fit.preparing import read_training, without_tests
from exactree.solver.fit.solving import solve, unsolved
from exactree.solver.fit.validation.samples import Sample
from exactree.solver.runtime.run import Run, Stopped

_FIRST_ROWS = 4000  # of the sample that gives the first tree
_MOST_TAUGHT_ROWS = 100_000  # more rows have too little noise to repay predicting them all
_MOST_TAUGHT_LABELS = 30
_CHOOSING_SHARE = 0.85  # of the time, at most
_ANOTHER_TREE = "a full run may give another tree"
_HOW_TO_RUN = {*Options.model_fields, "engine", "threads", "certificate", "certificate_rows"}


class Choice:
    """At every moment `best` is a whole problem with its best tree, so a stopped run has an answer.

    `stopped_by` names the limit that cut the choosing short, if one did.
    """

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, given: Mapping[str, Any], run: Run
    ) -> None:
        self._given = given = {name: value for name, value in given.items() if value is not None}
        table, self._run, self._asked = as_table(X), run, FitOptions.of(**given)
        reading, self._notes = reading_of(table, y, self._asked, given)
        if self._asked.treatment and table.height >= LEAST_ROWS_TO_SET_ASIDE:
            reading.setdefault("set_aside", SET_ASIDE)
        options = FitOptions.of(**reading | {"teacher": "none"})
        self._training = training = read_training(table, y, sample_weight, options, run)
        self._options = options = FitOptions.of(
            **options.model_dump() | defaults_for(training, options, given)
        )
        untested: dict[str, Any] = {
            "thresholds": {name: [] for name in training.data.columns},
            "subsets": None,
        }
        bare = options.model_copy(update=untested | {"penalty": 0.01, "max_depth": 0})
        leaf = unsolved(without_tests(training.with_costs(options), options, 0.01))
        self.best = Attempt(
            bare, replace(leaf, plan=None if options.top else leaf.plan, is_closed=False)
        )
        self.stopped_by: StoppedBy | None = None
        self._estimate: Estimate | None = None
        self._tell: Callable[[], object] = lambda: None

    def settle(self, run: Run, tell: Callable[[], object] = lambda: None) -> None:
        """Choose and solve, and `tell` whenever `best` has changed.

        It uses one thread and no other worker, since those could end with another of equal trees.
        """
        self._tell = tell
        run.end_preparation()
        with run.stage(run.seconds_left * _CHOOSING_SHARE) as stage:
            stage.threads, stage.team = 1, None
            try:
                tell()
                self._choose(stage)
            except Stopped:
                self.stopped_by = stage.stopped_by or "time"
            except MemoryError:
                self.stopped_by = "memory"
        options, solution = self.best
        if not solution.is_closed and solution.problem.grid:
            with run.stage() as stage:
                stage.team = None
                starts = filter(None, [solution.plan])
                self.best = Attempt(options, solve(solution.problem, stage, options.engine, starts))
        elif self.stopped_by and not solution.problem.grid:
            self.best = Attempt(options, replace(solution, is_closed=False))

    def result(self, best: Attempt | None = None) -> FitResult:
        options, solution = best or self.best
        result, training = result_of(solution, options, self._run), solution.problem.training
        notes, estimate, tree = list(self._notes), self._estimate, result.tree
        if tree is not None:
            # The user's rules are recorded, and not the shortlist.
            rules, own = dict(tree.rules or {}), self._given.get("thresholds", ())
            if cuts := {k: v for k, v in rules.pop("thresholds", {}).items() if k in own}:
                rules["thresholds"] = cuts
            tree = with_the_limits_asked_for(replace(tree, rules=rules or None), self._asked)
            notes += leak_notes(Sample.of(self._training, _FIRST_ROWS).training, tree.tested)
            estimate = estimate and on_the_rows_set_aside(estimate, tree, training, options)
            estimate = estimate if estimate and speaks_for(estimate, tree) else None
        if limits := rates.limits_of(self._asked):
            notes += rates.notes_on(limits, estimate, self._training)
        if self.stopped_by:
            notes.append(f"The choosing was stopped by {self.stopped_by}; {_ANOTHER_TREE}.")
        elif estimate is None and self._estimate is not None:
            notes.append("It has no figures for unseen rows: the folds' trees were too unlike it.")
        elif estimate is None:
            notes.append("There were too few rows to test it on unseen ones.")
        facts = {
            "tree": tree,
            "chosen": options.model_dump(exclude=_HOW_TO_RUN, exclude_defaults=True)
            | {name: getattr(options, name) for name in ("task", "splits", "teacher")},
            "estimate": estimate,
            "notes": (*notes, *result.notes),
            "tests": sum(1 for _ in solution.problem.cuts()),
            "stopped_by": self.stopped_by or result.stopped_by,
            "covers": None,
        }
        return result.model_copy(update=facts)

    def _choose(self, run: Run) -> None:
        training, height = self._training, self._training.data.height
        kernels.expect(("greedy", "core", "screens"), run)
        first = Learner(Sample.of(training, _FIRST_ROWS).training, self._options, height, run)
        self._keep(first.on_all_rows(training, first.full_penalty(), first.plan))
        teacher = "ensemble" if self._may_be_taught() else "none"
        study = Study(
            training, options := self._options.model_copy(update={"teacher": teacher}), run
        )
        if limits := rates.limits_of(options):
            attempt, trials, notes = rates.kept_on_new_rows(
                study, options, sets_the_costs(training, self._given)
            )
        else:
            attempt, trials, notes = study.best_size(
                options, "teacher" not in self._given, self._keep
            )
        self._notes += notes
        self._keep(attempt)
        if trials.each:
            # CART gets the same costs, and labels its leaves so as to keep the user's limits.
            trees = trials.trees_at(attempt.options.penalty or 0)
            self._estimate = estimate_of(
                trials, trees, rates.with_limits(trials.options, limits), run
            )

    def _keep(self, attempt: Attempt) -> None:
        found = attempt.solution
        if found.plan is not None or found.is_closed or self.best.solution.plan is None:
            self.best = attempt
            self._tell()

    def _may_be_taught(self) -> bool:
        if "teacher" in self._given:
            return self._given["teacher"] == "ensemble"
        options, training = self._options, self._training
        # A certificate without the rows must not hold a prediction for each of them either.
        if options.cost_columns or (options.certificate and not options.certificate_rows):
            return False
        if fold_count(training.weights) == 1:
            return False
        most_labels = _MOST_TAUGHT_LABELS // (4 if options.treatment else 1)
        return (
            training.data.height <= _MOST_TAUGHT_ROWS and len(training.labels or ()) <= most_labels
        )
