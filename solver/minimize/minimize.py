"""The smallest tree that computes the same function as a tree or a forest."""

from typing import Any

from exactree.problem.minimize.options import DecideOptions, MinimizeOptions
from exactree.problem.minimize.problem import CEILING
from exactree.problem.minimize.results import DecideResult, MinimizeResult
from exactree.problem.plan import Plan
from exactree.problem.results import Status
from exactree.solver.minimize.minimizing import Minimizing
from exactree.solver.runtime.board import Board
from exactree.solver.runtime.progress import OnProgress
from exactree.solver.runtime.run import Cancel, Run
from exactree.solver.runtime.unprepared import unknown_if_unprepared


@MinimizeOptions.documents
@unknown_if_unprepared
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
        minimizing = Minimizing(model, data, settings, settings.objective, run)
        board = Board(minimizing.problem.cost, CEILING)

        def result(status: Status, plan: Plan | None, lower: int) -> MinimizeResult:
            tree = minimizing.checks.tree(plan)
            return MinimizeResult(
                status=status,
                tree=tree,
                size=tree and tree.size,
                leaves=tree and tree.leaves,
                depth=tree and tree.depth,
                lower_bound=None if status == "infeasible" else minimizing.problem.value_of(lower),
                input_size=minimizing.problem.model.size,
                minimized=settings.objective,
                **minimizing.facts(board),
            )

        return minimizing.solve(board, start, progress, result)


@DecideOptions.documents
@unknown_if_unprepared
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
        minimizing = Minimizing(model, data, settings, "size", run)
        board = Board(minimizing.problem.cost, min(settings.max_size + 1, CEILING), CEILING)

        def result(status: Status, plan: Plan | None, lower: int) -> DecideResult:
            refuted = status == "infeasible"
            return DecideResult(
                answer="yes" if plan is not None else "no" if refuted else "unknown",
                tree=minimizing.checks.tree(plan),
                lower_bound=settings.max_size + 1 if refuted else lower,
                max_size=settings.max_size,
                **minimizing.facts(board),
            )

        return minimizing.solve(board, start, progress, result)
