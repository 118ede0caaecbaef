"""The smallest equivalent tree, in the integer form that engines see."""

from functools import cached_property

import numpy as np

from exactree.model.forest import Model, outputs_on, tree_for
from exactree.model.nodes import Leaf, Split, parents_first
from exactree.model.tree import Tree
from exactree.polling import polled
from exactree.problem.atomise import Atomiser, splits_used
from exactree.problem.minimize.options import SmallerTreeOptions
from exactree.problem.minimize.targets import RowsTarget, Target, TreeTarget
from exactree.problem.minimize.unfold import Step, plan_steps, unfold
from exactree.problem.options import Objective, Poll
from exactree.problem.plan import Plan, depth_of, leaves_of, size_of, to_nodes

# Above the cost of any tree that fits in memory.
CEILING = 1 << 30


class MinimizeProblem:
    """Find the plan of least `cost` that computes the model. A plan's leaves number `outputs`."""

    def __init__(self, model: Model, options: SmallerTreeOptions, objective: Objective) -> None:
        self.model = model
        self.objective = objective
        self.max_depth = options.max_depth
        self.whole_output = options.keep == "output"
        self.splits = options.splits or splits_used(model)
        self.atomiser = Atomiser(model)
        self.grid = self.atomiser.grid
        self.outputs: dict[Leaf, int] = {}

    def cost(self, plan: Plan) -> int | None:
        """The size, the depth, or the leaves less one. None if the plan is too deep."""
        if self.max_depth is not None and depth_of(plan) > self.max_depth:
            return None
        return cost_of(plan, self.objective)

    def value_of(self, cost: int) -> int:
        return cost + (self.objective == "leaves")

    def number(self, output: Leaf) -> int:
        return self.outputs.setdefault(output, len(self.outputs))

    def tree(self, plan: Plan) -> Tree:
        model = self.model
        nodes = to_nodes(plan, self.grid, list(self.outputs), self.splits == "multiway")
        return tree_for(model, nodes)

    def plan_of(self, tree: Tree, poll: Poll) -> Plan:
        """A tree over the same features, in the problem's split family and no larger than
        merging equal siblings makes it, if it was in that family."""
        steps: dict[int, Step[int]] = {}
        first_alike: dict[object, int] = {}
        stands_for: dict[int, int] = {}
        for at in reversed(parents_first(tree.nodes)):
            poll()
            node = tree.nodes[at]
            if isinstance(node, Leaf):
                steps[at] = self.number(node.output() if self.whole_output else Leaf(node.label))
                stands_for[at] = first_alike.setdefault(steps[at], at)
                continue
            children = tuple(stands_for[child] for child in node.children)
            # A feature without an axis is one on which the model does not depend.
            if len(set(children)) == 1 or node.feature not in self.atomiser.axis_of:
                stands_for[at] = children[0]
                continue
            tests = (node.test,) if isinstance(node, Split) else map(node.test_of, node.cases)
            stands_for[at] = first_alike.setdefault((*tests, children), at)

        def step(at: int) -> Step[int]:
            node = tree.nodes[at]
            if isinstance(node, Leaf):
                return steps[at]
            branches = [(atoms, stands_for[child]) for atoms, child in self.atomiser.branches(node)]
            return self.atomiser.axis_of[node.feature], branches

        return unfold(stands_for[0], step, self.grid, self.splits, poll)

    def target_of(self, plan: Plan) -> Target:
        """The function, given any plan that computes it."""
        return self.rows_target or TreeTarget(
            plan, self.grid, self.splits, self.atomiser.constraints()
        )

    def pruned(self, plan: Plan, target: Target, poll: Poll) -> Plan:
        """Give the plan without the branches that no point of the domain takes."""
        if target.is_total:
            return plan
        steps = plan_steps(plan, self.grid)
        return unfold(0, steps, self.grid, self.splits, poll, target.narrower(poll), target.held)

    @cached_property
    def rows_target(self) -> RowsTarget | None:
        model, domain = self.model, self.model.domain
        if domain.rows is None:
            return None
        columns, height = domain.row_columns, len(domain.rows)
        atoms = np.empty((height, len(self.grid)), np.int32)
        for at, axis in enumerate(polled(self.grid, 1)):
            atoms[:, at] = axis.atoms_of(columns[axis.feature.name])
        outputs = outputs_on(model, columns, height, self.whole_output)
        return RowsTarget(
            atoms, np.array([self.number(o) for o in polled(outputs)], np.int32), self.grid
        )


def cost_of(plan: Plan, objective: Objective) -> int:
    if objective == "depth":
        return depth_of(plan)
    return size_of(plan) if objective == "size" else leaves_of(plan) - 1
