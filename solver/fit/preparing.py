"""The first steps of every fit: read the table, and put it in the form that engines see."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from exactree.model.dataset import Dataset
from exactree.problem.fit.options import LearnOptions
from exactree.problem.fit.plans import best_pruning
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.training import Training
from exactree.problem.plan import Plan
from exactree.solver.fit.estimating.policies import with_scores
from exactree.solver.fit.estimating.teacher import Teacher
from exactree.solver.fit.search.sketch import Sketch
from exactree.solver.runtime.run import Run, Stopped, Unprepared

# Building and checking the answer takes about this long for each row.
_CHECK_SECONDS = 3e-7


def read_training(X: Any, y: Any, sample_weight: Any, options: LearnOptions, run: Run) -> Training:
    """Read and check the rows, and estimate what the loss is measured against, if it needs that.

    It also sets aside the time that checking a tree on the rows will take.
    """
    training = Training.of(X, y, sample_weight, options)
    run.reserve(_CHECK_SECONDS * training.data.height)
    try:
        return taught(with_scores(training, options, run), options, run)
    except Stopped:
        raise Unprepared(run) from None


def taught(training: Training, options: LearnOptions, run: Run) -> Training:
    """Give the rows with the teacher's predictions, if the options ask for a teacher."""
    if options.teacher != "ensemble":
        return training
    return replace(training, taught=Teacher(training, options, run).of_all_rows())


def prepared(training: Training, options: LearnOptions, penalty: float, run: Run) -> FitProblem:
    """Give the problem. If the run ends first, give one with no tests but a best leaf."""
    try:
        return FitProblem.of(training, options, penalty, run.poll, run.memory_bytes)
    except (Stopped, MemoryError) as stop:
        run.halt_after(stop)
        if options.top is not None:
            raise Unprepared(run) from None  # no single leaf begins with the given tests
        return without_tests(training, options, penalty)


def without_tests(training: Training, options: LearnOptions, penalty: float) -> FitProblem:
    bare = Dataset(training.data.domain, {}, training.data.height)
    # These options name columns, and a single leaf obeys them all.
    of_columns = dict.fromkeys(("thresholds", "subsets", "monotone", "top"))
    return FitProblem.of(
        replace(training, data=bare), options.model_copy(update=of_columns), penalty
    )


class Beginning(NamedTuple):
    problem: FitProblem
    plans: list[Plan]


def begun(training: Training, options: LearnOptions, penalty: float, run: Run) -> Beginning:
    """Give the problem with, for a large table, the tree of a sample to start from.

    If the run ends while all the rows are sorted, the problem has only that tree's tests.
    """
    rough = None
    with suppress(Stopped, MemoryError):
        if sketch := Sketch.of(training, options, penalty, run):
            few = FitProblem.of(training, options, penalty, run.poll, run.memory_bytes, [sketch])
            rough = Beginning(few, [best_pruning(few, sketch.plan_on(few))])
    if rough is None or sketch is None:
        return Beginning(prepared(training, options, penalty, run), [])
    try:
        problem = FitProblem.of(training, options, penalty, run.poll, run.memory_bytes)
    except (Stopped, MemoryError) as stop:
        run.halt_after(stop)
        return rough
    return Beginning(problem, [best_pruning(problem, sketch.plan_on(problem))])
