"""Is there an equivalent tree that costs at most k?

Examples are boxes, not points, so a function is stated without listing its domain.
"""

from exactree.encodings.formula import TRUE, Formula
from exactree.encodings.template import Family, Template
from exactree.problem.minimize.problem import MinimizeProblem
from exactree.problem.minimize.targets import Boxes
from exactree.problem.options import Objective


def family_of(problem: MinimizeProblem) -> Family:
    return Family(problem.grid, problem.splits, len(problem.outputs), problem.max_depth)


class MinimizeEncoding:
    def __init__(self, formula: Formula, family: Family, nodes: int) -> None:
        self.template = Template(formula, family, nodes)
        self._examples = 0

    def each_example_reaches_only_its_label(self, boxes: Boxes) -> None:
        template = self.template
        for low, high, label in zip(*(array.tolist() for array in boxes[:3]), strict=True):
            for slot, (reaches, takes) in template.route(self._examples, low, high):
                leaf = template.is_leaf[slot]
                template.formula.clause(-reaches, -takes, -leaf, template.says[slot][label])
            self._examples += 1

    def costs_at_most(self, most: int, objective: Objective) -> int:
        """The literal to assume. The depth is bounded by the family instead."""
        template = self.template
        if objective == "depth":
            return TRUE
        if objective == "leaves" and template.arity > 2:
            return template.formula.at_most(template.extra_leaves(), most)
        if template.is_full_tree:
            return template.formula.at_most(template.used, most)
        return -template.used[most] if most < len(template.used) else TRUE
