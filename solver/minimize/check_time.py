"""Has the checker pass each minimised tree, and keeps time for that within the limit."""

from contextlib import suppress
from functools import partial

from exactree.check.answers.minimized import in_family, require_same_function, require_shape
from exactree.model.forest import Forest, tree_for, trees_of
from exactree.model.tree import Tree
from exactree.polling import poll, polling
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.options import Poll
from exactree.problem.plan import Plan
from exactree.solver.runtime.run import Run, Stopped

_TREE_SECONDS = 8e-5  # for each node of the answer and of the input
_FOREST_SECONDS = 1.5e-4  # for each step of the plan, and as much again for so many nodes:
_FOREST_NODES = 500
_ROW_SECONDS = 1.5e-6  # for each row, and as much again for so many trees:
_ROW_TREES = 10
# A check that is expected to take less is always finished, whatever the limits.
_QUICK_SECONDS = 0.3
# Checking trees so that progress can show them may take this long, and then this share of the run.
_SHOWING_SECONDS = 1.0
_SHOWING_SHARE = 0.2

# Stands for the input tree itself, which is an answer that needs neither a plan nor a check.
_AS_GIVEN: Plan = []


class Checks:
    """Checks plans against the model, and remembers the best that is safe to give.

    Only trees that cost less than `ceiling` are answers.
    """

    def __init__(self, problem: MinimizeProblem, ceiling: int, run: Run) -> None:
        self._problem, self._run = problem, run
        self._checked: tuple[Plan, Tree] | None = None
        self._reserved = self._seconds_showing = 0.0
        # The plan that can be given at any moment.
        self._safe = _AS_GIVEN if self._input_will_do(ceiling) else None

    def tree(self, plan: Plan | None) -> Tree | None:
        problem = self._problem
        if plan is None:
            return None
        if plan is _AS_GIVEN:
            return tree_for(problem.model, trees_of(problem.model)[0].nodes)
        if self._checked is None or self._checked[0] is not plan:
            tree = problem.tree(plan)
            require_same_function(problem.model, tree, problem.whole_output, poll)
            require_shape(tree, problem.splits, problem.max_depth)
            self._checked = plan, tree
        return self._checked[1]

    def cost(self, plan: Plan) -> int:
        problem = self._problem
        if plan is _AS_GIVEN:
            return getattr(problem.model, problem.objective) - problem.value_of(0)
        return problem.cost(plan) or 0

    def in_time(self, plan: Plan | None) -> Plan | None:
        """The plan or, if checking it would break a limit, the best that is safe to give."""
        # A cancel must not cost the only tree that there is. A second Ctrl-C still interrupts.
        return self._make_safe(plan, partial(self._run.poll_late, self._safe is not None))

    def to_show(self, plan: Plan | None, stage: Run) -> Plan | None:
        """What progress may promise: a plan that `in_time` is sure to give, or to beat."""
        if stage.is_over():
            return self.in_time(plan)
        began = stage.seconds
        allowed = _SHOWING_SECONDS + _SHOWING_SHARE * began - self._seconds_showing

        def look() -> None:
            if stage.is_over() or stage.seconds - began > 2 * allowed:
                raise Stopped

        if plan is not None and (self._is_quick(plan) or self._seconds_for(plan) <= allowed):
            self._make_safe(plan, look)
            self._seconds_showing += stage.seconds - began
        return self._safe

    def reserve_for(self, plan: Plan | None, stage: Run) -> None:
        """What an answer needs is known only once there is one, and falls with it."""
        if plan is None:
            return
        needed = 0.0 if plan is self._safe and not self._is_quick(plan) else self._seconds_for(plan)
        if needed >= stage.seconds_left + self._reserved:
            needed = 0  # only a smaller tree can help
        stage.reserve(needed - self._reserved)
        self._reserved = needed

    def _make_safe(self, plan: Plan | None, look: Poll) -> Plan | None:
        if plan is not None:
            with suppress(Stopped), polling(look):
                if not self._is_quick(plan):
                    self.tree(plan)
                self._safe = plan
        return self._safe

    def _input_will_do(self, ceiling: int) -> bool:
        problem, model = self._problem, self._problem.model
        return (
            isinstance(model, Tree)
            and self.cost(_AS_GIVEN) < ceiling
            and (problem.max_depth is None or model.depth <= problem.max_depth)
            and all(in_family(node, problem.splits) for node in model.nodes)
        )

    def _is_quick(self, plan: Plan) -> bool:
        """How long the walk of a forest takes cannot be foretold."""
        model = self._problem.model
        walks_a_forest = isinstance(model, Forest) and model.domain.rows is None
        return not walks_a_forest and self._seconds_for(plan) < _QUICK_SECONDS

    def _seconds_for(self, plan: Plan) -> float:
        model = self._problem.model
        if model.domain.rows is not None:
            for_a_row = _ROW_SECONDS * (1 + len(trees_of(model)) / _ROW_TREES)
            return for_a_row * len(model.domain.rows) + _TREE_SECONDS / 4 * (model.size + len(plan))
        if isinstance(model, Tree):
            return _TREE_SECONDS * (model.size + len(plan))
        return _FOREST_SECONDS * len(plan) * (1 + model.size / _FOREST_NODES)
