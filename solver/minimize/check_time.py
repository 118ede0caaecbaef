"""Has the checker pass each minimised tree, and keeps time for that within the limit."""

from exactree.check.answers.minimized import require_same_function, require_shape
from exactree.model.forest import Forest
from exactree.model.tree import Tree
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.options import Poll
from exactree.problem.plan import Plan
from exactree.problem.results import Status
from exactree.solver.runtime.run import Run, Stopped

_TREE_SECONDS = 8e-5  # for each node of the answer and of the input
_FOREST_SECONDS = 1.5e-4  # for each step of the plan, and as much again for so many nodes:
_FOREST_NODES = 500
_GRACE_SECONDS = 0.5


class Checks:
    def __init__(self, problem: MinimizeProblem, run: Run) -> None:
        self._problem, self._run = problem, run
        self._checked: tuple[Plan, Tree] | None = None
        self._reserved = 0.0

    def tree(self, plan: Plan | None, poll: Poll = lambda: None) -> Tree | None:
        if plan is None:
            return None
        if self._checked is None or self._checked[0] is not plan:
            problem, tree = self._problem, self._problem.tree(plan)
            require_same_function(problem.model, tree, problem.whole_output, poll)
            require_shape(tree, problem.splits, problem.max_depth)
            self._checked = plan, tree
        return self._checked[1]

    def in_time(self, status: Status, plan: Plan | None) -> tuple[Status, Plan | None]:
        """A forest's tree can be so large that checking it would break the time limit."""

        def poll() -> None:
            if isinstance(self._problem.model, Forest) and self._run.seconds_left < -_GRACE_SECONDS:
                raise Stopped

        try:
            self.tree(plan, poll)
        except Stopped:
            return "unknown", None
        return status, plan

    def reserve_for_input(self, steps: int) -> None:
        """No answer for a tree is larger than its first plan, of so many steps."""
        self._run.reserve(_TREE_SECONDS * (self._problem.model.size + steps))

    def reserve_for_incumbent(self, plan: Plan | None, stage: Run) -> None:
        """What a forest's answer needs is known only once there is one, and falls with it."""
        model = self._problem.model
        if plan is None or isinstance(model, Tree) or model.domain.rows is not None:
            return
        needed = _FOREST_SECONDS * len(plan) * (1 + model.size / _FOREST_NODES)
        if needed >= stage.seconds_left + self._reserved:
            needed = 0  # only a smaller tree can help
        stage.reserve(needed - self._reserved)
        self._reserved = needed
