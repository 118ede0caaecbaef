"""The rows, folds and teacher on which the automatic fit makes its choices."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from exactree.problem.fit.options import FitOptions
from exactree.problem.fit.training import Training
from exactree.solver.fit.automatic.learner import Attempt, Learner, telling_rows
from exactree.solver.fit.automatic.shortlist import scale_of
from exactree.solver.fit.automatic.trials import Trials
from exactree.solver.fit.estimating.teacher import Teacher, held_out_loss
from exactree.solver.fit.solving import solve
from exactree.solver.fit.validation.samples import Sample, folds_of, load_scikit_learn
from exactree.solver.runtime.run import Run

# The targets replace the teacher only if they do better by this many rows' worth of the loss.
_CLEARLY = 8


class Finding(NamedTuple):
    """The problem that was chosen, and the folds' trials of its kind."""

    attempt: Attempt
    trials: Trials
    notes: tuple[str, ...] = ()


class Study:
    """Each method is taught or not as the option `teacher` says that it is given."""

    def __init__(self, training: Training, options: FitOptions, run: Run) -> None:
        load_scikit_learn(run)
        self.training, self.run = training, run
        self.sample = Sample.of(training)
        self._folds = folds_of(self.sample.training)
        self._teacher = Teacher(training, options, run) if options.teacher == "ensemble" else None
        self._trials: dict[str, Trials] = {}

    def learner(self, options: FitOptions) -> Learner:
        teacher, rows = self._teacher_for(options), self.sample.training
        rows = replace(rows, taught=teacher.of_the_sample() if teacher else None)
        return Learner(rows, options, self.training.data.height, self.run)

    def trials(self, options: FitOptions) -> Trials:
        if (key := repr(options)) not in self._trials:
            rows = self.sample.training, self._folds, self._teacher_for(options)
            self._trials[key] = Trials(*rows, options, self.training.data.height, self.run)
        return self._trials[key]

    def proven(self, learner: Learner, penalty: float) -> Attempt:
        """Prove the learner's tree at a penalty. A sample hands that tree's tests to all rows."""
        attempt = learner.proven(penalty)
        if self.sample.is_whole:
            return attempt
        teacher = self._teacher_for(attempt.options)
        rows = replace(self.training, taught=teacher.of_all_rows() if teacher else None)
        options, begun = learner.on_all_rows(rows, penalty, learner.plan_of(attempt.solution))
        return Attempt(
            options, solve(begun.problem, self.run, "search", filter(None, [begun.plan]))
        )

    def best_size(
        self, options: FitOptions, may_drop_the_teacher: bool, keep: Callable[[Attempt], None]
    ) -> Finding:
        """Choose the penalty, and whether the targets are sharp enough to need no teacher.

        `keep` is given the first good tree, in case the run ends before the choice.
        """
        learner = self.learner(options).learn()
        if self.sample.is_whole:
            keep(
                learner.on_all_rows(learner.problem.training, learner.full_penalty(), learner.plan)
            )
        if not (trials := self.trials(options)).each:
            return Finding(self.proven(learner, learner.full_penalty()), trials)
        penalty = trials.best_penalty(learner.full_penalty())
        if self._teacher and may_drop_the_teacher:
            loss = trials.loss_of(trials.trees_at(penalty))
            if (untaught := self._without_the_teacher(self._teacher, options, loss)) is not None:
                return untaught
        return Finding(self.proven(learner, penalty), trials)

    def _without_the_teacher(
        self, teacher: Teacher, options: FitOptions, rival: float
    ) -> Finding | None:
        """Give the tree of the targets themselves, if it is exact or clearly beats a taught one."""
        options = options.model_copy(update={"teacher": "none"})
        learner = self.learner(options).learn(1)
        # Its leaves are charged twice here, since it is judged on its own rows.
        charged = learner.problem.with_penalty(2 * learner.least_penalty)
        if learner.plan is None or not (
            learner.is_exact or charged.objective(learner.plan) < held_out_loss(teacher, options)
        ):
            return None
        penalty, trials = learner.learn().least_penalty, self.trials(options)
        if not learner.is_exact:
            if not trials.each:
                return None
            penalty = trials.best_penalty(learner.full_penalty())
            margin = _CLEARLY * scale_of(learner.problem) / telling_rows(self.sample.training)
            if trials.loss_of(trials.trees_at(penalty)) > rival - margin:
                return None
        note = "It learnt from the targets themselves, as that did better than a teacher."
        return Finding(self.proven(learner, penalty), trials, (note,))

    def _teacher_for(self, options: FitOptions) -> Teacher | None:
        return self._teacher if options.teacher == "ensemble" else None
