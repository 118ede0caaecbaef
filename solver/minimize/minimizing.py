"""What `minimize` and `decide` share: load, reduce, race, check, report."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from exactree.check.answers.minimized import same_function
from exactree.check.answers.regions import Space
from exactree.model.errors import InputError, placed
from exactree.model.forest import Forest, on_domain
from exactree.model.tree import Tree
from exactree.polling import poll
from exactree.problem.atomise import splits_used
from exactree.problem.minimize.options import DecideOptions, SmallerTreeOptions
from exactree.problem.minimize.problem import CEILING, MinimizeProblem
from exactree.problem.options import Objective
from exactree.problem.plan import Plan
from exactree.problem.results import Result, Status, StoppedBy, Uncertified
from exactree.solver import kernels
from exactree.solver.certificates.shortfall import BY_LIMIT
from exactree.solver.inputs import (
    constrained,
    read_model,
    require_a_point,
    scoped,
    start_tree,
)
from exactree.solver.minimize.check_time import Checks
from exactree.solver.minimize.portfolio import PORTFOLIO
from exactree.solver.minimize.shared import SharedTarget
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.engine import entrants
from exactree.solver.runtime.progress import OnProgress, Progress
from exactree.solver.runtime.race import race, settled_at_once
from exactree.solver.runtime.run import Run, Stopped

_SMALL_MODEL = 100  # tests
_OUT_OF_REACH = "the exact tree is out of reach, since this forest unfolds into billions of nodes"
_INSTEAD = (
    "frontier finds small trees that come close, and equivalent, prove and explain need no tree"
)

R = TypeVar("R", bound=Result)
# The verb's answer for a status, a plan and a lower bound.
Answering = Callable[[Status, Plan | None, int], R]


class Minimizing:
    def __init__(
        self, model: Any, data: Any, options: SmallerTreeOptions, objective: Objective, run: Run
    ) -> None:
        self.problem = minimize_problem(model, data, options, objective, run)
        most = options.max_size + 1 if isinstance(options, DecideOptions) else CEILING
        self.checks = Checks(self.problem, most, run)
        self._options, self._run = options, run
        self._certified: dict[str, Any] = {}
        self._notes: list[str] = []

    def solve(
        self, board: Board, start: Any, progress: OnProgress | None, result: Answering[R]
    ) -> R:
        run = self._run
        shared = self._shared(self._reduce(board, start), board)
        stopped_by = self._race(shared, board, progress, result)
        status, best, lower = board.snapshot()
        if (plan := self.checks.in_time(best)) is not best:
            status = self._status(plan, lower)
            run.halt(stopped_by or "time")
        if self._options.certificate:
            from exactree.solver.minimize.certifying.certified import certified  # slow to import

            tree = self.checks.tree(plan)
            self._certified["certificate"], shown = certified(
                shared, tree, lower, self._options, run
            )
            if shown < lower:
                proved = None if lower == CEILING else self.problem.value_of(lower)
                self._certified["uncertified"] = Uncertified(
                    status=status, lower_bound=proved, reason=BY_LIMIT[run.stopped_by or "memory"]
                )
                status, lower = self._status(plan, shown), shown
        run.stopped_by = None if self._is_answer(status) else run.stopped_by or stopped_by
        if status == "unknown" and isinstance(self.problem.model, Forest):
            self._notes = [_OUT_OF_REACH, _INSTEAD] if shared.is_out_of_reach else [_INSTEAD]
        return result(status, plan, lower)

    def facts(self, board: Board) -> dict[str, Any]:
        """The fields that the answers of both verbs have."""
        return {
            "engine": board.engine_for(self._options.engine),
            "seconds": self._run.seconds,
            "stopped_by": self._run.stopped_by,
            "scope": "domain" if self.problem.model.domain.rows is None else "data",
            "splits": self.problem.splits,
            "statistics": self._run.tally.statistics(),
            "keep": self._options.keep,
            "notes": self._notes,
            **self._certified,
        }

    def _reduce(self, board: Board, start: Any) -> Plan | None:
        """Post the trees that are known. Gives a plan that computes the model, if one is."""
        problem, run, model = self.problem, self._run, self.problem.model
        known = [model] if isinstance(model, Tree) else []
        if start is not None:
            with placed("start"), suppress(Stopped):
                given = start_tree(start, model.domain)
                if not same_function(model, given, problem.whole_output, poll):
                    raise InputError("it is not equivalent to the model")
                known.append(given)
        plans = []
        for tree in known:
            # Within its own family this is linear, and worth going a little past a limit.
            in_family = problem.splits in (splits_used(tree), "subset")
            with suppress(Stopped):
                plans.append(problem.plan_of(tree, poll if in_family else run.poll))
                board.offer(plans[-1])
        if not plans or not isinstance(model, Tree):
            return None
        return min(plans, key=len)

    def _shared(self, plan: Plan | None, board: Board) -> SharedTarget:
        """Give the target for the race. A small model is first tried here, and may be settled."""
        options, run = self._options, self._run
        is_small = (
            self.problem.model.size <= _SMALL_MODEL and self.problem.model.domain.rows is None
        )
        is_ready = kernels.is_loaded("trees") and not board.closed
        if is_small and is_ready and options.engine in ("auto", "search"):
            tried = SharedTarget(self.problem, plan, options.certificate)
            [entrant] = entrants(PORTFOLIO, tried, "search", run)
            if settled_at_once(entrant, board, run):
                return tried
        return SharedTarget(self.problem, plan, options.certificate)

    def _race(
        self, shared: SharedTarget, board: Board, progress: OnProgress | None, result: Answering[R]
    ) -> StoppedBy | None:
        problem, run = self.problem, self._run

        def report() -> None:
            status, best, lower = board.snapshot()
            self.checks.reserve_for(best, stage)
            if progress is None:
                return
            if (plan := self.checks.to_show(best, stage)) is not best:
                status = self._status(plan, lower)
            cost = None if plan is None else self.checks.cost(plan)
            if self._options.certificate:
                # The answer's bound will be the certificate's, and none is derived yet.
                status, lower = self._status(plan, 0), 0
            value = None if cost is None else problem.value_of(cost)
            so_far = partial(result, status, plan, lower)
            if status != "infeasible":
                progress(Progress(run.seconds, value, problem.value_of(lower), so_far))

        with run.stage() as stage:
            race(entrants(PORTFOLIO, shared, self._options.engine, stage), board, stage, report)
        return stage.stopped_by

    def _status(self, plan: Plan | None, lower: int) -> Status:
        """Give the status of a plan and a bound that are not the board's."""
        if plan is None:
            return "unknown"
        return "optimal" if self.checks.cost(plan) <= lower else "feasible"

    def _is_answer(self, status: Status) -> bool:
        any_tree_will_do = isinstance(self._options, DecideOptions)
        return status in ("optimal", "infeasible") or (status == "feasible" and any_tree_will_do)


def minimize_problem(
    model: Any, data: Any, options: SmallerTreeOptions, objective: Objective, run: Run
) -> MinimizeProblem:
    if data is not None and options.scope != "data":
        raise InputError('the rows are used only with the scope "data"', "data")
    model = read_model(model, options, data)
    domain = scoped(
        constrained(model.domain, options.constraints), options.scope, data, options.missing
    )
    if domain.constraints:
        with suppress(Stopped):
            require_a_point(Space(domain, run.poll))
    model = model if domain is model.domain else on_domain(model, domain)
    return MinimizeProblem(model, options, objective)
