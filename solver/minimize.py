"""The smallest tree that computes the same function as a tree or a forest."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from exactree.checker.shrunk import require_same_function, require_shape, same_function
from exactree.formats.models import as_model
from exactree.model.errors import InputError
from exactree.model.forest import Forest
from exactree.model.tree import Tree
from exactree.problem.atomise import splits_used
from exactree.problem.options import DecideOptions, MinimizeOptions, Objective, ShrinkOptions
from exactree.problem.plan import Plan
from exactree.problem.regions import Poll
from exactree.problem.results import DecideResult, MinimizeResult, Result, Status
from exactree.problem.shrink import CEILING
from exactree.solver.board import Board
from exactree.solver.certify.issue import SOLVING_SHARE, Issued, for_shrink
from exactree.solver.engines.shrink.portfolio import entrants
from exactree.solver.engines.shrink.task import Task
from exactree.solver.inputs import shrink_problem
from exactree.solver.progress import OnProgress, Progress
from exactree.solver.race import race
from exactree.solver.run import Cancel, Run, Stopped

R = TypeVar("R", bound=Result)

# Checking a tree takes about this long for each node of it and of the input.
_CHECK_SECONDS = 8e-5
_FOREST_CHECK_SECONDS = 1.5e-4  # for each step of the plan, against a small forest
_SMALL_FOREST = 500  # nodes
_GRACE_SECONDS = 0.5


@MinimizeOptions.documents
def minimize(
    model: Any,
    *,
    data: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    start: Any = None,
    **options: Any,
) -> MinimizeResult:
    """Find the smallest tree that agrees with a model, and prove that none is smaller.

    `data` gives the rows for `scope="data"`, and `start` is an equivalent tree to go on from.
    """
    settings = MinimizeOptions.of(**options)
    with Run(settings, cancel) as run:
        attempt = _Attempt(model, data, settings, settings.objective, run)
        board = Board(attempt.problem.cost, CEILING)

        def result(status: Status, plan: Plan | None, lower: int) -> MinimizeResult:
            tree = attempt.checked(plan)
            return MinimizeResult(
                status=status,
                tree=tree,
                size=tree and tree.size,
                leaves=tree and tree.leaves,
                depth=tree and tree.depth,
                lower_bound=None if status == "infeasible" else attempt.problem.value_of(lower),
                input_size=attempt.problem.model.size,
                minimized=settings.objective,
                **attempt.facts(board),
            )

        return attempt.solve(board, start, progress, result)


@DecideOptions.documents
def decide(
    model: Any,
    *,
    data: Any = None,
    progress: OnProgress | None = None,
    cancel: Cancel | None = None,
    start: Any = None,
    **options: Any,
) -> DecideResult:
    """Is there a tree with at most `max_size` internal nodes that agrees with a model?

    `data` and `start` are as for `minimize`.
    """
    settings = DecideOptions.of(**options)
    with Run(settings, cancel) as run:
        attempt = _Attempt(model, data, settings, "size", run)
        board = Board(attempt.problem.cost, min(settings.max_size + 1, CEILING), CEILING)

        def result(status: Status, plan: Plan | None, lower: int) -> DecideResult:
            refuted = status == "infeasible"
            return DecideResult(
                answer="yes" if plan is not None else "no" if refuted else "unknown",
                tree=attempt.checked(plan),
                lower_bound=settings.max_size + 1 if refuted else lower,
                max_size=settings.max_size,
                **attempt.facts(board),
            )

        return attempt.solve(board, start, progress, result)


class _Attempt:
    """What the two verbs share: load, reduce, race, check, report."""

    def __init__(
        self, model: Any, data: Any, options: ShrinkOptions, objective: Objective, run: Run
    ) -> None:
        self.problem = shrink_problem(model, data, options, objective, run)
        self._options = options
        self._any_tree_will_do = isinstance(options, DecideOptions)
        self._run = run
        self._certificate: dict[str, Any] | None = None
        self._checked: tuple[Plan, Tree] | None = None

    def solve(
        self,
        board: Board,
        start: Any,
        progress: OnProgress | None,
        result: Callable[[Status, Plan | None, int], R],
    ) -> R:
        problem, run = self.problem, self._run
        task = Task(problem, self._reduce(board, start))

        reserved = 0.0

        def checked_result(status: Status, plan: Plan | None, lower: int) -> R:
            status, plan = self._checked_in_time(status, plan)
            return result(status, plan, lower)

        def report() -> None:
            nonlocal reserved
            status, plan, lower = board.snapshot()
            needed = self._seconds_to_check(plan)
            # If that is more than there is, only a smaller tree can help.
            needed *= needed < stage.seconds_left + reserved
            stage.reserve(needed - reserved)
            reserved = needed
            if progress is not None:
                cost = None if plan is None else problem.value_of(problem.cost(plan) or 0)
                bound = problem.value_of(lower)
                so_far = partial(checked_result, status, plan, lower)
                progress(Progress(run.seconds, cost, bound, so_far))

        share = SOLVING_SHARE if self._options.certificate else 1
        with run.stage(run.seconds_left * share) as stage:
            race(entrants(task, self._options.engine, stage), board, stage, report)
        status, best, lower = board.snapshot()
        status, plan = self._checked_in_time(status, best)
        if plan is not best:
            run.halt(stage.stopped_by or "time")
        if self._options.certificate:
            self._certificate, shown = self._certify(task, plan, lower)
            if shown is not None:  # claim no more than the certificate shows
                status = "unknown" if plan is None else "feasible"
                lower = int(shown) - problem.value_of(0)
        is_answered = status == "infeasible" or (plan is not None and self._any_tree_will_do)
        run.stopped_by = (
            None if is_answered or status == "optimal" else run.stopped_by or stage.stopped_by
        )
        return result(status, plan, lower)

    def _seconds_to_check(self, plan: Plan | None) -> float:
        model = self.problem.model
        if plan is None or isinstance(model, Tree) or model.domain.rows is not None:
            return 0  # `_reduce` has set that aside
        return _FOREST_CHECK_SECONDS * len(plan) * (1 + model.size / _SMALL_FOREST)

    def _checked_in_time(self, status: Status, plan: Plan | None) -> tuple[Status, Plan | None]:
        """A forest's tree can be so large that checking it would break the time limit."""

        def poll() -> None:
            if isinstance(self.problem.model, Forest) and self._run.seconds_left < -_GRACE_SECONDS:
                raise Stopped

        try:
            self.checked(plan, poll)
        except Stopped:
            return "unknown", None
        return status, plan

    def _certify(self, task: Task, plan: Plan | None, lower: int) -> Issued:
        problem = self.problem
        reference = None if task.plan is None else problem.tree(task.plan)
        cost = math.inf if lower == CEILING else lower
        by_sat = self._options.engine == "sat"
        return for_shrink(problem, self.checked(plan), reference, cost, by_sat, self._run)

    def checked(self, plan: Plan | None, poll: Poll = lambda: None) -> Tree | None:
        if plan is None:
            return None
        if self._checked is None or self._checked[0] is not plan:
            problem, tree = self.problem, self.problem.tree(plan)
            require_same_function(problem.model, tree, problem.whole_output, poll)
            require_shape(tree, problem.splits, problem.max_depth)
            self._checked = plan, tree
        return self._checked[1]

    def facts(self, board: Board) -> dict[str, Any]:
        named = self._options.engine
        return {
            "engine": (board.engine or "search") if named == "auto" else named,
            "seconds": self._run.seconds,
            "stopped_by": self._run.stopped_by,
            "scope": "domain" if self.problem.model.domain.rows is None else "data",
            "splits": self.problem.splits,
            "keep": self._options.keep,
            "certificate": self._certificate,
        }

    def _reduce(self, board: Board, start: Any) -> Plan | None:
        """Post the trees that are known. Gives a plan that computes the model, if one is."""
        problem, run, model = self.problem, self._run, self.problem.model
        known = [model] if isinstance(model, Tree) else []
        if start is not None:
            known.append(self._start_tree(start))
        plans = []
        for tree in known:
            # Within its own family this is linear, and no limit may cost us the input.
            in_family = problem.splits in (splits_used(tree), "subset")
            with suppress(Stopped):
                plans.append(problem.plan_of(tree, (lambda: None) if in_family else run.poll))
                board.offer(plans[-1])
        run.reserve(_CHECK_SECONDS * (model.size + min(map(len, plans), default=0)))
        return min(plans, key=len) if plans and isinstance(model, Tree) else None

    def _start_tree(self, start: Any) -> Tree:
        problem, tree = self.problem, as_model(start)
        if not isinstance(tree, Tree):
            raise InputError("expected a tree, not a forest", "start")
        ours = problem.model.domain
        if any(ours.by_name.get(name) != tree.domain.by_name[name] for name in tree.tested):
            raise InputError("its features are not the model's", "start")
        tree = replace(tree, domain=ours)
        if not same_function(problem.model, tree, problem.whole_output):
            raise InputError("it is not equivalent to the model", "start")
        return tree
