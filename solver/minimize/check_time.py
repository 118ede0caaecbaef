"""Has the checker pass each minimised tree, and keeps time for that within the limit."""

from contextlib import suppress

from exactree.check.answers.minimized import require_same_function, require_shape
from exactree.model.forest import Forest
from exactree.model.tree import Tree
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.options import Poll
from exactree.problem.plan import Plan
from exactree.solver.runtime.run import Run, Stopped

_TREE_SECONDS = 8e-5  # for each node of the answer and of the input
_FOREST_SECONDS = 1.5e-4  # for each step of the plan, and as much again for so many nodes:
_FOREST_NODES = 500
_GRACE_SECONDS = 0.5
# Checking a forest's trees for progress may take this long, and then this share of the run.
_SHOWING_SECONDS = 2.0
_SHOWING_SHARE = 0.25


class Checks:
    def __init__(self, problem: MinimizeProblem, run: Run) -> None:
        self._problem, self._run = problem, run
        self._checked: tuple[Plan, Tree] | None = None
        self._reserved = self._seconds_showing = 0.0

    def tree(self, plan: Plan | None, poll: Poll = lambda: None) -> Tree | None:
        if plan is None:
            return None
        if self._checked is None or self._checked[0] is not plan:
            problem, tree = self._problem, self._problem.tree(plan)
            require_same_function(problem.model, tree, problem.whole_output, poll)
            require_shape(tree, problem.splits, problem.max_depth)
            self._checked = plan, tree
        return self._checked[1]

    def in_time(self, plan: Plan | None) -> Plan | None:
        """The plan or, if checking it would break the time limit, the last one that passed."""

        def poll() -> None:
            if self._may_be_slow and self._run.seconds_left < -_GRACE_SECONDS:
                raise Stopped

        return self._last_passed(plan, poll)

    def to_show(self, plan: Plan | None, stage: Run) -> Plan | None:
        """What progress may promise: a plan that `in_time` is sure to give, or to beat."""
        if plan is None or not self._may_be_slow:
            return plan
        began = stage.seconds
        allowed = _SHOWING_SECONDS + _SHOWING_SHARE * began - self._seconds_showing

        def poll() -> None:
            if stage.is_over() or stage.seconds - began > 2 * allowed:
                raise Stopped

        shown = self._last_passed(plan if self._seconds_for(plan) <= allowed else None, poll)
        self._seconds_showing += stage.seconds - began
        return shown

    @property
    def _may_be_slow(self) -> bool:
        model = self._problem.model
        return isinstance(model, Forest) and model.domain.rows is None

    def _last_passed(self, plan: Plan | None, poll: Poll) -> Plan | None:
        with suppress(Stopped):
            self.tree(plan, poll)
        return self._checked and self._checked[0]

    def _seconds_for(self, plan: Plan) -> float:
        return _FOREST_SECONDS * len(plan) * (1 + self._problem.model.size / _FOREST_NODES)

    def reserve_for_input(self, steps: int) -> None:
        """No answer for a tree is larger than its first plan, of so many steps."""
        self._run.reserve(_TREE_SECONDS * (self._problem.model.size + steps))

    def reserve_for_incumbent(self, plan: Plan | None, stage: Run) -> None:
        """What a forest's answer needs is known only once there is one, and falls with it."""
        if plan is None or not self._may_be_slow:
            return
        needed = self._seconds_for(plan)
        if needed >= stage.seconds_left + self._reserved:
            needed = 0  # only a smaller tree can help
        stage.reserve(needed - self._reserved)
        self._reserved = needed
